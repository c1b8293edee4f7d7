from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import Choice

SIMPLE = "simple"


def prompt(*, message: str) -> Prompt:
    options = {SIMPLE: "a greeting or a quick fact", "complex": "careful analysis, planning or long writing"}
    return {"message": excerpt(message, 200)}, {"complexity": Choice("What does the `message` call for?", options)}


PURPOSE = Purpose(
    name="model_routing",
    title="Model routing",
    decides="How complex is this turn?",
    threshold=0.50,
    cautious_path="kept the primary model",
    actions={SIMPLE: "chose the fast model"},
    prompt=prompt,
    sample={"message": "What time is it?"},
    native_only=True,
)
