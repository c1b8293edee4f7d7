"""Finds the parts of the state that a question names in backticks, and turns them into text for the model."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from decisions.builtin_limits import MAX_TOKENS
from decisions.questions import PATH_STEP, Choice, Question, Score, YesNo, part_at

# No token is this long, so a text of this many characters is past the reader's limit anyway.
MAX_CHARACTERS = MAX_TOKENS * 32
REFERENCE = re.compile(r"(?P<article>\b[Tt]he )?`(?P<path>[^`]+)`")
POINTER = re.compile(r" ?\(`[^`]+`(?:(?:, and |, ?| and | )`[^`]+`)*\)")
ID = re.compile(r"[A-Za-z]{0,2}[-_]?\d+")


@dataclass(frozen=True)
class Excerpt:
    """What the model reads for one question: the named `texts`, joined as a `passage`, and the reworded `question`."""

    texts: tuple[str, ...]
    passage: str
    question: str


class State:
    """A request's state, whose parts are each turned into text once, however many questions name them."""

    def __init__(self, value: object) -> None:
        self._value = value
        self._texts: dict[str, str | None] = {}

    @cached_property
    def whole(self) -> str:
        return flatten(self._value)

    def part(self, path: str) -> str | None:
        """Returns the text at a path such as `order.items[0]`, or None where there is nothing."""
        if path not in self._texts:
            try:
                self._texts[path] = flatten(part_at(self._value, path.strip("`")))
            except LookupError:
                self._texts[path] = None
        return self._texts[path]

    def excerpt_for(self, instructions: object) -> Excerpt:
        """Returns the parts that a question names, or the whole state if it names none."""
        question = flatten(instructions)
        named = {path: self.part(path) for _, path in REFERENCE.findall(question)}
        parts = {path: text for path, text in named.items() if text is not None}
        labels = _labels(list(parts))
        texts = tuple(parts.values()) or (self.whole,)
        headings = [label[:1].upper() + label[1:] for label in labels.values()] or ["Text"]
        passage = "\n".join(f'{heading}: "{text}"' for heading, text in zip(headings, texts, strict=True))
        return Excerpt(texts, passage[: 2 * MAX_CHARACTERS], _reworded(question, labels))


def flatten(value: object) -> str:
    """Turns any JSON value into one line of plain words."""
    return " ".join(_words(value).split())[:MAX_CHARACTERS]


def option_texts(question: Question) -> dict[str, str]:
    """Returns each option's description, or a choice's name where it has none. Yes and no may stay blank."""
    match question:
        case Choice():
            return {name: flatten(description) or flatten(name) for name, description in question.options.items()}
        case Score():
            return dict(zip(question.option_names, map(flatten, question.levels), strict=True))
        case YesNo():
            return dict(zip(question.option_names, map(flatten, (question.yes, question.no)), strict=True))


def as_words(option: str) -> str:
    """Spells a name such as `card_arrival` as words, which the screen knows far better."""
    return option if " " in option else option.replace("_", " ")


def _words(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case list():
            return _joined([_words(item) for item in value])
        case dict():
            return _joined([f"{key.replace('_', ' ')}: {_words(item)}" for key, item in value.items()])
        case _:
            return json.dumps(value)


def _joined(items: list[str]) -> str:
    """Joins items with punctuation between them, because the model sees no line breaks."""
    items = [item.strip() for item in items if item.strip()]
    return " ".join([*(item if item[-1] in ".?!;" else f"{item};" for item in items[:-1]), *items[-1:]])


def _labels(paths: list[str]) -> dict[str, str]:
    """Names each part without its id, so that the same text gives the same prompt wherever it sits."""
    if len(paths) == 1:
        return {paths[0]: "text"}
    keys = [_key(path) for path in paths]
    totals, seen = Counter(keys), Counter[str]()
    labels = {}
    for path, key in zip(paths, keys, strict=True):
        seen[key] += 1
        labels[path] = key if totals[key] == 1 else f"{key} {seen[key]}"
    return labels


def _key(path: str) -> str:
    names = [step for step in PATH_STEP.findall(path) if not ID.fullmatch(step)]
    return names[-1].replace("_", " ") if names else "text"


def _reworded(question: str, labels: dict[str, str]) -> str:
    """Replaces each path in a question by its label, and drops a path that only stands in brackets."""

    def without_pointer(pointer: re.Match[str]) -> str:
        return "" if any(path in labels for _, path in REFERENCE.findall(pointer[0])) else pointer[0]

    def by_label(reference: re.Match[str]) -> str:
        if reference["path"] not in labels:
            return reference[0]
        return (reference["article"] or ("the " if reference.start() else "The ")) + labels[reference["path"]]

    return REFERENCE.sub(by_label, POINTER.sub(without_pointer, question).strip())
