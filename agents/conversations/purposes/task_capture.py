from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import YES, YesNo


def prompt(*, message: str) -> Prompt:
    question = YesNo(
        "Does the `message` hand over a task?",
        yes="a request to do a task",
        no="a remark, a question, a report of what someone said, a joke or a polite phrase",
    )
    return {"message": excerpt(message, 250)}, {"task": question}


PURPOSE = Purpose(
    name="task_capture",
    title="Task capture",
    decides="Does this message hand over a task?",
    threshold=0.95,
    cautious_path="treated it as an ordinary turn",
    actions={YES: "captured a commitment"},
    prompt=prompt,
    sample={"message": "Book a room."},
)
