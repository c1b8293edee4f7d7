from agents.conversations.purposes.shape import Prompt, Purpose
from decisions.questions import YES, YesNo


def prompt(*, request: str, reply: str) -> Prompt:
    """Nothing is clipped: the words left out could be the ones that refuse."""
    # Only the reply is named: beside the request, the built-in model is never sure of a yes.
    question = 'Does the `reply` mean "Sure, that is fine with me"?'
    return {"request": request, "reply": reply}, {"granted": YesNo(question)}


PURPOSE = Purpose(
    name="consent",
    title="Consent",
    decides="Did the person grant the permission just asked for?",
    threshold=0.90,
    cautious_path="permission not granted",
    actions={YES: "shared the memory"},
    prompt=prompt,
    sample={"request": "May I share this?", "reply": "You may."},
)
