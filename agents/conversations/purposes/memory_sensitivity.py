from agents.conversations.purposes.shape import Prompt, Purpose
from decisions.questions import Choice

SHAREABLE = "shareable"


def prompt(*, memory: str) -> Prompt:
    """Nothing is clipped: the words left out could be the secret."""
    options = {
        "credential": "a password, code, key or account number",
        "private": "someone's personal life, health, pay or job",
        "confidential": "a confidential business plan",
        SHAREABLE: "a routine office fact",
    }
    return {"memory": memory}, {"sensitivity": Choice("What kind of information is the `memory`?", options)}


PURPOSE = Purpose(
    name="memory_sensitivity",
    title="Memory sensitivity",
    decides="May this memory be used outside its conversation?",
    threshold=0.90,
    cautious_path="kept private",
    actions={SHAREABLE: "made shareable"},
    prompt=prompt,
    sample={"memory": "We meet on Mondays."},
)
