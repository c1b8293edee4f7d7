"""Says in words what each version of a decision changed."""

from collections.abc import Iterable, Iterator

from agents.named.models import Version
from agents.web import figures
from decisions.questions import Choice, Question

MOST_LISTED = 5


def changes(before: Version | None, after: Version) -> list[str]:
    """Returns a phrase for each difference between a version and the one before it."""
    if before is None:
        return [f"defined with {quoted(after.questions)}"]
    old, new = before.questions, after.questions
    found = list(_membership(old, new, "question"))
    for name, question in new.items():
        if name in old:
            found += [f"{name}: {change}" for change in _question_changes(old[name], question)]
        if (was := before.thresholds.get(name)) != (now := after.thresholds.get(name)):
            found.append(f"{name}: threshold from {_threshold(was)} to {_threshold(now)}")
    if before.read_start != after.read_start:
        found.append("text that is too long " + ("is read from its start" if after.read_start else "fails the call"))
    return found


def quoted(names: Iterable[str]) -> str:
    """Returns the first few names in quotation marks, and a count of the rest."""
    names = list(names)
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(f"“{name[:60]}”" for name in names[:MOST_LISTED]) + more


def _question_changes(old: Question, new: Question) -> Iterator[str]:
    if old.kind != new.kind:
        yield f"changed from {old.kind} to {new.kind}".replace("noul", "yes or no")
        return
    if old.instructions != new.instructions:
        yield "reworded"
    if isinstance(old, Choice) and isinstance(new, Choice):
        yield from _membership(old.options, new.options, "option")
        if described := [name for name, meaning in new.options.items() if old.options.get(name, meaning) != meaning]:
            yield f"changed the meaning of {quoted(described)}"
    elif vars(old) | {"instructions": None} != vars(new) | {"instructions": None}:
        yield "changed its levels" if new.kind == "score" else "changed its meanings or its topic"


def _membership(old: Iterable[str], new: Iterable[str], noun: str) -> Iterator[str]:
    """Describes what was added to a list of names, what was removed, and whether the rest were reordered."""
    old, new = list(old), list(new)
    added, removed = [name for name in new if name not in old], [name for name in old if name not in new]
    for verb, names in (("added", added), ("removed", removed)):
        if names:
            yield f"{verb} the {noun}{'s' * (len(names) > 1)} {quoted(names)}"
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield f"reordered the {noun}s"


def _threshold(threshold: float | None) -> str:
    return "none" if threshold is None else figures.exact(threshold)
