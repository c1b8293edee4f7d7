from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import YES, YesNo


def prompt(*, question: str, reply: str) -> Prompt:
    state = {"chat": [f"A: {excerpt(question, 120)}", f"B: {excerpt(reply, 220)}"]}
    return state, {"answered": YesNo("In the `chat`, does B answer A's question?")}


PURPOSE = Purpose(
    name="human_answer",
    title="Human answer",
    decides="Does this message answer the question that a commitment waits on?",
    threshold=0.90,
    cautious_path="kept waiting",
    actions={YES: "resumed the commitment"},
    prompt=prompt,
    sample={"question": "Which room?", "reply": "Room 2."},
)
