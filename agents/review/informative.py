"""
Chooses the decision whose label would teach the most: one that the model was unsure of, and unlike those labelled.

Texts are compared by their words, so this needs no model and works on every route.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from agents.models import Agent
from agents.review.borrowing import WORD
from agents.review.labels import current_labels, waiting
from agents.review.models import Label, Via
from agents.review.subjects import texts_of
from agents.subjects import Subject
from decisions.models import Verdict

# The least sure decisions are weighed so many at a time, until one is found that repeats no labelled one.
WEIGHED_AT_ONCE, MOST_WEIGHED = 200, 1000
LABELS_COMPARED = 300
CHARACTERS_COMPARED = 2000
# The share of two texts' words that both have, from which one is a near-duplicate of the other.
NEAR_DUPLICATE = 0.7
LEAST_DOUBT = 0.01


@dataclass(frozen=True)
class Candidate:
    """An unlabelled decision: its words, the model's choice, and how unsure that was, from 0 to 1."""

    words: frozenset[str]
    choice: str
    doubt: float


def most_informative(subject: Subject, agents: QuerySet[Agent], model: str) -> Verdict | None:
    """Returns the next decision to label, or None when all the unsure ones nearly repeat one that has a label."""
    labels = current_labels(subject=subject.key, verdict__call__agent__in=agents)
    latest = labels.filter(verdict__call__pruned_at=None).select_related("verdict__call").order_by("-id")
    known = [words_of(text) for text in texts_of([label.verdict for label in latest[:LABELS_COMPARED]]).values()]
    taught = Counter(labels.filter(wording=subject.wording).values_list("option", flat=True))
    # Exact repeats are dropped here, so that a flood of one request cannot use up what is weighed.
    repeats = Label.objects.filter(
        subject=subject.key,
        verdict__call__agent__in=agents,
        verdict__question=OuterRef("question"),
        verdict__call__request_sha256=OuterRef("call__request_sha256"),
    ).exclude(verdict__call__request_sha256="")
    unsure = waiting(subject, agents, Via.TEACH, model).filter(~Exists(repeats)).select_related("call__agent")
    for start in range(0, MOST_WEIGHED, WEIGHED_AT_ONCE):
        verdicts = list(unsure[start : start + WEIGHED_AT_ONCE])
        texts = texts_of(verdicts)
        readable = [verdict for verdict in verdicts if verdict.pk in texts]
        candidates = [Candidate(words_of(texts[each.pk]), each.choice, _doubt(subject, each)) for each in readable]
        if (best := best_of(candidates, known, taught)) is not None:
            return readable[best]
        if len(verdicts) < WEIGHED_AT_ONCE:
            break
    return None


def best_of(candidates: Sequence[Candidate], known: Sequence[frozenset[str]], taught: Counter[str]) -> int | None:
    """
    Returns the position of the best candidate, or None if each nearly repeats one of the `known` texts. A candidate
    gains by its doubt, by having few words of any known text, and by a choice that few labels have `taught`.
    """
    scores = {}
    for position, candidate in enumerate(candidates):
        nearest = max((likeness(candidate.words, words) for words in known), default=0)
        if nearest < NEAR_DUPLICATE:
            scores[position] = candidate.doubt * (1 - nearest) / (1 + taught[candidate.choice]) ** 0.5
    return max(scores, key=scores.__getitem__, default=None)


def words_of(text: str) -> frozenset[str]:
    """Returns a text's words. All numbers count as one, since a template's copies differ by little else."""
    return frozenset(WORD.findall(re.sub(r"\d+", "0", text[:CHARACTERS_COMPARED].casefold())))


def likeness(first: frozenset[str], second: frozenset[str]) -> float:
    """Returns the share of two texts' words that both have."""
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if first or second else 1


def _doubt(subject: Subject, verdict: Verdict) -> float:
    if verdict.probability is None:
        return LEAST_DOUBT if verdict.choice else 1
    return max(LEAST_DOUBT, 1 - abs(verdict.probability - (subject.cut_off or 0)))
