"""Says which examples an applied lesson was fitted on. The model has seen their answers, so they count in no figure."""

import re
from collections.abc import Callable, Iterable

from agents.named.models import NamedDecision

# Each gives the digests of the examples behind the lesson that is applied to a question. Lessons are made in a
# package above this one, which adds its function here.
LOOKUPS: list[Callable[[NamedDecision, str], set[str]]] = []

_NOT_A_WORD = re.compile(r"[\W_]+")


def fitted_texts(decision: NamedDecision, questions: Iterable[str]) -> dict[str, set[str]]:
    """Returns, for each of these taught questions, the `gist` of every example that its lesson was fitted on."""
    texts = {}
    for question in questions:
        digests = {digest for lookup in LOOKUPS for digest in lookup(decision, question)}
        texts[question] = set(map(gist, decision.examples.filter(digest__in=digests).values_list("text", flat=True)))
    return texts


def gist(text: str) -> str:
    """Returns the same for texts that differ only in letter case, spacing and punctuation."""
    return _NOT_A_WORD.sub(" ", text.casefold()).strip()
