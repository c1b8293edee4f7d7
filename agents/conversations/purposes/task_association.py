from collections.abc import Mapping

from agents.conversations.purposes.shape import ANY, NONE, Prompt, Purpose, excerpt
from decisions.questions import Choice


def prompt(*, message: str, commitments: Mapping[str, str]) -> Prompt:
    """`commitments` are their texts by id, such as "c7". The ids are the options."""
    options = {name: excerpt(text, 50) for name, text in commitments.items()} | {NONE: "something else"}
    return {"message": excerpt(message, 150)}, {"about": Choice("Which task is the `message` about?", options)}


PURPOSE = Purpose(
    name="task_association",
    title="Task association",
    decides="Which open commitment is this message about?",
    threshold=0.80,
    cautious_path="left it unattached",
    actions={ANY: "attached it to the commitment"},
    prompt=prompt,
    sample={"message": "Is the room booked?", "commitments": {"c1": "Book a room"}},
    any_options=True,
)
