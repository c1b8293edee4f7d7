"""A call in a word, and in a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from agents.ledger.distributions import Distribution
from decisions.errors import ErrorKind
from decisions.models import Call, Outcome, Verdict

LONGEST_OPTION = 60


class Standing(NamedTuple):
    badge: str
    words: str


def leading_first(call: Call) -> list[Verdict]:
    """The verdict that speaks for a call is the one on its first question, else the first that was accepted."""
    first = call.answers[0]["id"] if call.answers else None
    return sorted(call.verdicts.all(), key=lambda verdict: (verdict.question != first, not verdict.accepted))


def standing_of(call: Call, verdicts: Sequence[Verdict]) -> Standing:
    if call.error_kind == ErrorKind.INTERRUPTED:
        return Standing("interrupted", "interrupted")
    if call.outcome != Outcome.ANSWERED:
        return Standing(call.outcome, call.outcome)
    if not verdicts:
        return Standing("plain", call.outcome)
    if verdicts[0].accepted:
        return Standing("accepted", "accepted")
    return Standing("below", "below threshold" if _fell_short(verdicts[0]) else "not accepted")


def sentence_of(call: Call, verdicts: Sequence[Verdict], distributions: Sequence[Distribution]) -> str:
    """Who asked, what won, against which threshold, and what followed."""
    count = len(distributions)
    what = f"{count} question{pluralize(count)}" if count else "a decision"
    asked = f"{call.agent.name} asked{'' if count else ' for'} {what} ({call.purpose.replace('_', ' ')})"
    if call.outcome == Outcome.PENDING:
        return f"{asked} and is waiting for the answer."
    if call.outcome != Outcome.ANSWERED:
        return f"{asked}, but the call {_how_it_ended(call)}{_what_followed(verdicts)}."
    if verdicts:
        return f"{asked}: {_judged(verdicts[0], distributions)}{_what_followed(verdicts)}."
    if not (distributions and (answer := distributions[0].answer)):
        return f"{asked}, and it was answered."
    won = _won(distributions[0].labels, answer.choice, answer.probability)
    return f"{asked}: {'on the first, ' * (count > 1)}{won}; no threshold was applied here."


def _how_it_ended(call: Call) -> str:
    if call.error_kind == ErrorKind.INTERRUPTED:
        return "was interrupted"
    return "was refused and never sent" if call.outcome == Outcome.REFUSED else "failed"


def _judged(verdict: Verdict, distributions: Sequence[Distribution]) -> str:
    judged = next((each for each in distributions if each.name == verdict.question), None)
    if judged is None and verdict.probability is not None:
        # Several answers were combined, as a finder's conditions are, so no option won.
        won = f"“{verdict.question}” came to {verdict.probability:.2f}"
    else:
        won = _won(judged.labels if judged else {}, verdict.choice or None, verdict.probability)
        won = f"on “{verdict.question}”, {won}" if len(distributions) > 1 else won
    return f"{won}, {_against_threshold(verdict)}"


def _against_threshold(verdict: Verdict) -> str:
    if not verdict.threshold:
        return "with no threshold to reach"
    threshold = f"the threshold of {verdict.threshold:.2f}"
    if verdict.probability is None:
        return f"so {threshold} did not apply"
    if not _fell_short(verdict):
        return f"reaching {threshold}"
    rounded_up = round(verdict.probability, 2) >= round(verdict.threshold, 2)
    return f"{'just ' * rounded_up}below {threshold}"


def _won(labels: dict[str, str], choice: str | None, probability: float | None) -> str:
    if choice is None:
        return "the model was unsure"
    # An id or a level's position says nothing without its description.
    option = labels.get(choice, choice) if choice[-1:].isdigit() else choice
    how = "with no probability (uncalibrated)" if probability is None else f"at {probability:.2f}"
    return f"“{Truncator(option).chars(LONGEST_OPTION)}” won {how}"


def _what_followed(verdicts: Sequence[Verdict]) -> str:
    if not verdicts:
        return ""
    first, *rest = verdicts
    words = first.followed.rstrip(".")
    followed = f"; it ran in shadow, so nothing followed ({words})" if first.shadow else f"; what followed: {words}"
    if not rest:
        return followed
    accepted = sum(verdict.accepted for verdict in rest)
    return f"{followed} ({accepted} of {len(rest)} further verdict{pluralize(len(rest))} accepted)"


def _fell_short(verdict: Verdict) -> bool:
    return verdict.probability is not None and verdict.probability < verdict.threshold
