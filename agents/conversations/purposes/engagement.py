from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import YES, YesNo


def prompt(*, message: str, agent: str, author: str = "", previous: str = "") -> Prompt:
    """`previous` is the line before, as "Name: text"."""
    speaker = author or "Someone"
    lines = [excerpt(previous, 80), f"{speaker}: {excerpt(message, 200)}"]
    question = YesNo(
        f"In the last line of the `chat`, is {speaker} asking {agent} for something?",
        yes=f"{speaker} is talking to {agent}",
        no=f"{speaker} is talking to someone else",
    )
    return {"ai_assistant": agent, "chat": [line for line in lines if line]}, {"wanted": question}


PURPOSE = Purpose(
    name="engagement",
    title="Engagement",
    decides="Does this room message want the agent?",
    threshold=0.70,
    cautious_path="stayed silent",
    actions={YES: "took the turn"},
    prompt=prompt,
    sample={"message": "What time is it?", "agent": "Assistant"},
    any_wording=True,
)
