from agents.conversations.purposes.shape import NONE, Prompt, Purpose, excerpt
from decisions.questions import Choice

PLAIN_TICK = "✓"
EMOJI = {"money": "💰", "writing": "📝", "research": "🔍", "scheduling": "📅", "repair": "🔧", "people": "🤝"}


def prompt(*, commitment: str) -> Prompt:
    options = {
        "money": "money, prices or payments",
        "writing": "writing a text",
        "research": "searching for information",
        "scheduling": "dates, meetings or travel",
        "repair": "fixing software or equipment",
        "people": "hiring, thanking or helping people",
        NONE: "a household chore, or something else",
    }
    return {"task": excerpt(commitment, 100)}, {"topic": Choice("What is the `task` about?", options)}


PURPOSE = Purpose(
    name="reaction_topic",
    title="Reaction topic",
    decides="Which emoji marks this completion?",
    threshold=0.50,
    cautious_path="marked it with a plain tick",
    actions={topic: f"marked it with {emoji}" for topic, emoji in EMOJI.items()},
    prompt=prompt,
    sample={"commitment": "Book a room"},
    background=True,
)
