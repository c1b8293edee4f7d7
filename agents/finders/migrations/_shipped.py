"""Lets a migration improve a finder that ships with Meshsite, unless somebody has edited it."""

from importlib import import_module
from typing import Any

# What decides a finder's answer. Renaming a finder, or changing when its runs stop, does not count as editing it.
COMPARED = ("objective", "topic", "conditions", "threshold")

# Each finder as it has ever been shipped, oldest first. A migration that rewords one adds the new version here.
VERSIONS: dict[str, list[dict[str, Any]]] = {
    finder["slug"]: [{"topic": ""} | finder]
    for finder in import_module("agents.finders.migrations.0002_first_finders").FINDERS
}

COLUMNS = {
    "price-changes": [
        {"name": "Was", "kind": "amount", "question": "What was the old price?"},
        {"name": "Now", "kind": "amount", "question": "What is the new price?"},
        {"name": "From", "kind": "date", "question": "When does the change take effect?"},
    ],
    "actions": [
        {"name": "Who", "kind": "name", "question": "Who has to do the task?"},
        {"name": "By when", "kind": "date", "question": "When is the task due?"},
    ],
}

PRICES_IN_CONTEXT = {
    "conditions": [
        "Is `statement` about a change of a price or fee?",
        "Does `context` say on what date the change takes effect?",
        "Is the change going ahead? (`outcome`)",
    ],
    "threshold": 0.7,
}
VERSIONS["price-changes"].append(VERSIONS["price-changes"][0] | PRICES_IN_CONTEXT)


def upgrade(apps: Any, slug: str, **fields: Any) -> None:
    """Sets these fields on the finder with this slug, if it is still one of the versions that were shipped."""
    finders = apps.get_model("finders", "Finder").objects.filter(slug=slug)
    for version in VERSIONS[slug]:
        finders.filter(**{name: version[name] for name in COMPARED}).update(**fields)
