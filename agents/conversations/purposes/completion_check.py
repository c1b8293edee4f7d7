from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import YES, YesNo


def prompt(*, commitment: str, evidence: str) -> Prompt:
    """`evidence` is an operator's observation, or a finished run's objective, coverage and findings."""
    state = {"task": excerpt(commitment, 100), "evidence": excerpt(evidence, 240)}
    return state, {"met": YesNo("Does the `evidence` show that the whole `task` has been completed?")}


PURPOSE = Purpose(
    name="completion_check",
    title="Completion check",
    decides="Does the evidence meet the commitment?",
    threshold=0.90,
    cautious_path="stayed open",
    actions={YES: "completed the commitment"},
    prompt=prompt,
    sample={"commitment": "Book a room", "evidence": "Room 2 is booked."},
    background=True,
)
