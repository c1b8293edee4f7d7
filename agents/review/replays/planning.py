"""Which calls a replay asks again, in what pieces, and what that may cost."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Exists, OuterRef, QuerySet

from agents.ledger.recorded import Asked, recover
from agents.models import Agent
from agents.review.copies import REPLAY
from agents.review.models import Label
from decisions import spending
from decisions.attempt import encode_for
from decisions.catalog import passes_for
from decisions.models import Call, CallBody, Outcome
from decisions.questions import Question
from decisions.routing import Route

MAX_CALLS = 1000
USUAL_BYTES_A_TOKEN = 4


@dataclass
class Quote:
    """A cost is None where the source has no known price, and `passes` counts only on the built-in model."""

    calls: int = 0
    pruned: int = 0
    requests: int = 0
    questions_left_out: int = 0
    passes: int = 0
    likely_cost: Decimal | None = None
    highest_cost: Decimal | None = None


def replayable(agent: Agent, *, purpose: str = "", labelled: bool = False) -> QuerySet[Call]:
    """Newest first."""
    calls = Call.objects.filter(agent=agent, outcome=Outcome.ANSWERED).exclude(purpose=REPLAY).order_by("-id")
    calls = calls.filter(purpose=purpose) if purpose else calls
    return calls.filter(Exists(Label.objects.filter(verdict__call=OuterRef("pk")))) if labelled else calls


def asked_in(call: Call) -> Asked | None:
    """None once pruned. The text goes to a model, not before a person's eyes."""
    request = CallBody.objects.filter(call=call).values_list("request", flat=True).first()
    return None if request is None else recover(call, bytes(request))


def split_for(route: Route, asked: Asked) -> list[Asked]:
    """
    Every piece has the whole state, so that each question sees what it saw before. A question that the route would
    refuse even alone is left out: with fewer options it would be another question.
    """
    pieces: list[dict[str, Question]] = []
    for name, question in asked.questions.items():
        if not _is_allowed(route, Asked(asked.state, {name: question})):
            continue
        if pieces and _fits(route, Asked(asked.state, pieces[-1] | {name: question})):
            pieces[-1][name] = question
        else:
            pieces.append({name: question})
    return [Asked(asked.state, questions) for questions in pieces]


def quote_for(route: Route, calls: list[Call]) -> Quote:
    quote, size, highest = Quote(), 0, Decimal(0)
    for call in calls:
        asked = asked_in(call)
        if asked is None:
            quote.pruned += 1
            continue
        pieces = split_for(route, asked)
        requests = [encode_for(route, piece.state, piece.questions) for piece in pieces]
        quote.calls += bool(pieces)
        quote.requests += len(pieces)
        quote.questions_left_out += len(asked.questions) - sum(len(piece.questions) for piece in pieces)
        quote.passes += sum(map(_passes, pieces)) if route.builtin else 0
        size += sum(map(len, requests))
        highest += sum(spending.most_it_can_cost(route, request) for request in requests)
    if route.price is not None:
        tokens = quote.requests * spending.FIXED_TOKENS + size // USUAL_BYTES_A_TOKEN
        quote.likely_cost, quote.highest_cost = route.price * tokens / spending.MILLION, highest
    return quote


def _is_allowed(route: Route, piece: Asked) -> bool:
    return route.limits.objection(piece.questions, len(encode_for(route, piece.state, piece.questions))) is None


def _fits(route: Route, piece: Asked) -> bool:
    return _is_allowed(route, piece) and (route.limits.passes is None or _passes(piece) <= route.limits.passes)


def _passes(piece: Asked) -> int:
    return sum(map(passes_for, piece.questions.values()))
