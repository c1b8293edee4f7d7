"""Sums a call up for the ledger's pages: as a badge, as a sentence, as a row of the list, and by its cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.apps import apps
from django.contrib.auth.models import User
from django.db.models import CharField, F, Func, IntegerField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import In
from django.template.defaultfilters import pluralize
from django.urls import NoReverseMatch, reverse
from django.utils.text import Truncator

from agents.ledger.distributions import Distribution
from agents.ledger.listing import ACCEPTED, BELOW_THRESHOLD, INTERRUPTED, NOT_ACCEPTED
from agents.ledger.names import is_by_position, read_names
from agents.models import Token
from agents.web import figures
from decisions.errors import ErrorKind
from decisions.models import Call, Outcome, Verdict
from decisions.questions import Choice

LONGEST_OPTION = 60


class Badge(NamedTuple):
    """How a call turned out, in a word or two. `style` is the CSS class to show them in."""

    style: str
    words: str


def leading_first(call: Call) -> list[Verdict]:
    """Returns a call's verdicts, led by the one on its first question, or else by the first that was accepted."""
    first = call.answers[0]["id"] if call.answers else None
    return sorted(call.verdicts.all(), key=lambda verdict: (verdict.question != first, not verdict.accepted))


def badge_of(call: Call, verdicts: Sequence[Verdict]) -> Badge:
    if call.error_kind == ErrorKind.INTERRUPTED:
        return Badge("interrupted", INTERRUPTED)
    if call.outcome != Outcome.ANSWERED:
        return Badge(call.outcome, call.outcome)
    if not verdicts:
        return Badge("plain", call.outcome)
    if verdicts[0].accepted:
        return Badge("accepted", ACCEPTED)
    return Badge("below", BELOW_THRESHOLD if _fell_short(verdicts[0]) else NOT_ACCEPTED)


def sentence_of(call: Call, verdicts: Sequence[Verdict], distributions: Sequence[Distribution]) -> str:
    """Says in one sentence who asked, what won, against which threshold, and what followed."""
    count = len(distributions)
    what = f"{count} question{pluralize(count)}" if count else "a decision"
    purpose = call.purpose if call.version_id else call.purpose.replace("_", " ")
    if call.version_id:
        # A named decision's options go by name, even one that ends in a digit. Only a score's levels have none.
        distributions = [
            replace(each, labels={level: words for level, words in each.labels.items() if level.isdigit()})
            for each in distributions
        ]
    asked = f"{call.agent.name} asked{'' if count else ' for'} {what} ({purpose})"
    if call.outcome == Outcome.PENDING:
        return f"{asked} and is waiting for the answer."
    if call.outcome != Outcome.ANSWERED:
        return f"{asked}, but the call {_how_it_ended(call)}{_what_followed(verdicts)}."
    if verdicts:
        return f"{asked}: {_judged(verdicts[0], distributions)}{_what_followed(verdicts)}."
    if not (distributions and (answer := distributions[0].answer)):
        return f"{asked}, and it was answered."
    won = "the model declined" if answer.refused else _won(distributions[0].labels, answer.choice, answer.probability)
    return f"{asked}: {'on the first, ' * (count > 1)}{won}; no threshold was applied here."


def _how_it_ended(call: Call) -> str:
    if call.error_kind == ErrorKind.INTERRUPTED:
        return "was interrupted"
    return "was refused and never sent" if call.outcome == Outcome.REFUSED else "failed"


def _judged(verdict: Verdict, distributions: Sequence[Distribution]) -> str:
    judged = next((each for each in distributions if each.name == verdict.question), None)
    if judged is None and verdict.probability is not None:
        # Several answers were combined, as a finder's conditions are, so no option won.
        won = f"“{verdict.question}” came to {figures.probability(verdict.probability, verdict.threshold)}"
    else:
        won = _won(judged.labels if judged else {}, verdict.choice or None, verdict.probability, verdict.threshold)
        won = f"on “{verdict.question}”, {won}" if len(distributions) > 1 else won
    return f"{won}, {_against_threshold(verdict)}"


def _against_threshold(verdict: Verdict) -> str:
    if not verdict.threshold:
        return "with no threshold to reach"
    threshold = f"the threshold of {figures.exact(verdict.threshold)}"
    if verdict.probability is None:
        return f"so {threshold} did not apply"
    return f"{'below' if _fell_short(verdict) else 'reaching'} {threshold}"


def _won(labels: dict[str, str], choice: str | None, probability: float | None, threshold: float | None = None) -> str:
    if choice is None:
        return "the model was unsure"
    # An id or a level's position says nothing without its description.
    option = labels.get(choice, choice) if choice[-1:].isdigit() else choice
    written = figures.probability(probability, threshold)
    how = f"with no probability ({written})" if probability is None else f"at {written}"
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


@dataclass(frozen=True)
class Origin:
    """What a call was made for, such as a run or a token. A call outlives its cause, which may be `deleted`."""

    words: str
    url: str = ""
    deleted: bool = False


def origin_of(call: Call) -> Origin | None:
    if call.cause_id is None:
        return None
    describe = {"token": _token, "user": _user}.get(call.cause_kind)
    origin = describe(call.cause_id) if describe else _page(call.cause_kind, call.cause_id)
    return origin or Origin(f"{call.cause_kind} {call.cause_id}", deleted=True)


def _token(pk: int) -> Origin | None:
    token = Token.objects.select_related("user").filter(pk=pk).first()
    if token is None:
        return None
    return Origin(f"the token “{token.name}” of {token.user.username}{', since revoked' * bool(token.revoked_at)}")


def _user(pk: int) -> Origin | None:
    user = User.objects.filter(pk=pk).first()
    return Origin(user.username) if user else None


def _page(kind: str, pk: int) -> Origin | None:
    """Describes any other cause, whose kind is the name of both a model and the URL of its page."""
    model = next((model for model in apps.get_models() if model._meta.model_name == kind), None)
    if model and not model._default_manager.filter(pk=pk).exists():
        return None
    try:
        return Origin(f"{kind} {pk}", reverse(kind, args=[pk]))
    except NoReverseMatch:
        return Origin(f"{kind} {pk}")


@dataclass(frozen=True)
class CallRow:
    call: Call
    badge: Badge
    verdict: Verdict | None
    choice: str
    probability: float | None
    further_answers: int


def rows_of(ids: list[int], *, by: User) -> list[CallRow]:
    """Returns the list's rows. A call can hold hundreds of answers and verdicts, and only one of each is read."""
    counted = Func("answers", function="jsonb_array_length", output_field=IntegerField())
    calls = Call.objects.select_related("agent").defer("answers").annotate(first=F("answers__0"), count=counted)
    listed = list(calls.filter(pk__in=ids).order_by("-created_at", "-pk"))
    verdicts = _leading_verdicts({call.pk: call.first["id"] if call.first else "" for call in listed})
    # A yes, a no and a score's level are stored as they are, so only a choice needs its request.
    choices = [call for call in listed if call.first and call.first["type"] == Choice.kind]
    unnamed = [call.pk for call in choices if is_by_position([call.first])]
    names = read_names(unnamed, by=by, through="the ledger's list")
    rows = []
    for call in listed:
        choice, probability = "", None
        if verdict := verdicts.get(call.pk):
            choice = names[call.pk].option(verdict.question, verdict.choice) if call.pk in names else verdict.choice
            probability = verdict.probability
        elif call.first:
            first = names[call.pk].restore(call.first) if call.pk in names else call.first
            choice = first["choice"] or ""
            probability = dict(first["probabilities"]).get(choice)
        badge = badge_of(call, [verdict] if verdict else [])
        rows.append(CallRow(call, badge, verdict, choice, probability, max(0, call.count - 1)))
    return rows


def _leading_verdicts(first_questions: dict[int, str]) -> dict[int, Verdict]:
    """What `leading_first` would put first, for a page of calls at once."""
    pair = Concat("call_id", Value(" "), "question", output_field=CharField())
    on_first = In(pair, [f"{pk} {question}" for pk, question in first_questions.items()])
    verdicts = Verdict.objects.filter(call__in=first_questions).annotate(on_first=on_first)
    return {each.call_id: each for each in verdicts.order_by("call", "-on_first", "-accepted", "pk").distinct("call")}
