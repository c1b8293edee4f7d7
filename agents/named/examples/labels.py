"""Finds the option that a label means, however a person or a spreadsheet has spelt it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache

from decisions.providers.strict_json import InvalidRequest, Path
from decisions.questions import NO, YES, Question, Questions, Score, YesNo

MOST_OPTIONS_LISTED = 10
LONGEST_QUOTE = 40
YES_OR_NO = {**dict.fromkeys(["y", "true", "1"], YES), **dict.fromkeys(["n", "false", "0"], NO)}

_SEPARATORS = re.compile(r"(?<=\w)-(?=\w)|[\s_\u200b]+")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")


class UnknownLabel(ValueError):
    """A label names none of its question's options. The message quotes it, and says what would do."""


def folded(name: str) -> str:
    """Returns the same text for "Card arrival" as for "card_arrival.", and for "2.0" as for "2"."""
    plain = " ".join(_SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).casefold()).split())
    plain = plain.rstrip(".,;:") or plain
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(plain)) else plain


class Spellings:
    """The ways in which one question's options may be written."""

    def __init__(self, question: Question) -> None:
        self.options = question.option_names
        self._meanings: dict[str, set[str]] = defaultdict(set)
        for spelling, option in (*zip(self.options, self.options, strict=True), *_other_names(question)):
            self._meanings[folded(spelling)].add(option)
        # A file has the same few labels over and over.
        self.find = lru_cache(maxsize=1024)(self._find)
        self._hint = lru_cache(maxsize=1024)(self._hint_for)

    def option(self, label: str) -> str:
        """Returns the option's name. Raises UnknownLabel."""
        if found := self.find(label):
            return found
        raise UnknownLabel(f"{quoted(label)} is not one of the options. {self._hint(label[: 2 * LONGEST_QUOTE])}")

    def nearest(self, label: str) -> str | None:
        close = get_close_matches(folded(label), self._meanings, n=1)
        return min(self._meanings[close[0]]) if close else None

    def _find(self, label: str) -> str | None:
        if label in self.options:
            return label
        meanings = self._meanings.get(folded(label), set())
        return next(iter(meanings)) if len(meanings) == 1 else None

    def _hint_for(self, label: str) -> str:
        if len(self.options) <= MOST_OPTIONS_LISTED:
            return f"They are: {', '.join(self.options)}."
        nearest = self.nearest(label)
        return f"The nearest is {quoted(nearest)}." if nearest else f"None of the {len(self.options)} is like it."


class Labeller:
    """Checks the labels that a program sends for a set of questions."""

    def __init__(self, questions: Questions) -> None:
        self._spellings = {name: Spellings(question) for name, question in questions.items()}

    def labels(self, given: Mapping[str, str | bool | int], path: Path = ("labels",)) -> dict[str, str]:
        """Returns the labels as options' names. Raises InvalidRequest, with a path that begins with `path`."""
        labels = {}
        for name, label in given.items():
            if name not in self._spellings:
                raise InvalidRequest((*path, name), f"is not one of the questions: {', '.join(self._spellings)}")
            try:
                labels[name] = self._spellings[name].option(str(label))
            except UnknownLabel as error:
                raise InvalidRequest((*path, name), str(error).removesuffix(".")) from None
        return labels


def quoted(text: str) -> str:
    line = " ".join(text[: 2 * LONGEST_QUOTE].split())
    return f"“{line}”" if len(line) <= LONGEST_QUOTE else f"“{line[:LONGEST_QUOTE]}…”"


def _other_names(question: Question) -> Iterable[tuple[str, str]]:
    if isinstance(question, YesNo):
        return YES_OR_NO.items()
    levels = enumerate(question.levels) if isinstance(question, Score) else ()
    # A level that is described as "1" could not be told from the level at position 1.
    return [(level, str(place)) for place, level in levels if isinstance(level, str) and not folded(level).isdigit()]
