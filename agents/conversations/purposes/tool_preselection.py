from collections.abc import Sequence

from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import NO, YesNo

# Tools are judged by kit, so that a turn costs three passes however many tools there are.
KITS = {
    "memory": "remembering, recalling or sharing something",
    "commitments": "a task to take on, ask about or follow up",
    "finder": "searching files or documents",
}


def prompt(*, message: str, kits: Sequence[str] = tuple(KITS)) -> Prompt:
    questions = {kit: YesNo(f"Could the `message` involve {KITS[kit]}?") for kit in kits}
    return {"message": excerpt(message, 150)}, questions


PURPOSE = Purpose(
    name="tool_preselection",
    title="Tool preselection",
    decides="Which tools will this turn not need?",
    threshold=0.80,
    cautious_path="offered",
    actions={NO: "withheld"},
    prompt=prompt,
    sample={"message": "What time is it?"},
    itemised=True,
)
