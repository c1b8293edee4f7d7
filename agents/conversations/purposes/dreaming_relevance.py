from collections.abc import Mapping

from agents.conversations.purposes.shape import Prompt, Purpose, excerpt
from decisions.questions import YES, YesNo


def prompt(*, items: Mapping[str, str]) -> Prompt:
    """`items` are messages and memories by id, such as "m12" and "r3"."""
    state = {"items": {name: excerpt(text, 150) for name, text in items.items()}}
    question = "Does `items.{}` state a fact, decision or preference that is worth remembering later?"
    return state, {name: YesNo(question.format(name)) for name in items}


PURPOSE = Purpose(
    name="dreaming_relevance",
    title="Dreaming relevance",
    decides="Which messages and memories should a dream consolidate?",
    threshold=0.80,
    cautious_path="left out",
    actions={YES: "taken into the dream"},
    prompt=prompt,
    sample={"items": {"item": "We meet on Mondays."}},
    any_wording=True,
    itemised=True,
    background=True,
)
