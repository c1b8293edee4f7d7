from agents.conversations.purposes.shape import Prompt, Purpose
from decisions.questions import Choice

ACCEPTS, DECLINES = "accepts", "declines"


def prompt(*, proposal: str, reply: str) -> Prompt:
    """`proposal` is the task itself. Nothing is clipped: the words left out could be the ones that take it back."""
    options = {
        ACCEPTS: "Yes, go ahead.",
        DECLINES: "No, don't.",
        "undecided": "Maybe, it depends.",
        "neither": "Something else.",
    }
    state = {"proposal": f"Shall I take this on? {proposal}", "reply": reply}
    return state, {"assent": Choice("What does the `reply` to the `proposal` mean?", options)}


PURPOSE = Purpose(
    name="commitment_assent",
    title="Commitment assent",
    decides="Does the reply accept or decline the proposal?",
    threshold=0.90,
    cautious_path="stayed proposed",
    actions={ACCEPTS: "opened the commitment", DECLINES: "dropped the proposal"},
    prompt=prompt,
    sample={"proposal": "Book a room", "reply": "Please do."},
)
