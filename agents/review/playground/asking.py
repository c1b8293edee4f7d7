"""Asks what someone wrote in the playground, and measures how much the order of the options mattered."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from agents.ledger.distributions import Distribution
from agents.ledger.recorded import Asked
from agents.models import Agent
from agents.review.copies import PLAYGROUND, ask_again, digest_of
from agents.web.bars import Bars
from decisions.askers import Cause
from decisions.door import decide
from decisions.models import Call, Outcome
from decisions.questions import NO, YES, Choice, Question, Readable, Score, YesNo
from decisions.routing import Route, resolve_route


@dataclass(frozen=True)
class Shift:
    """`distance` is the share of the probability that went to other options, and None where there was none to move."""

    bars: Bars | None
    choice: str | None
    distance: float | None
    changed_its_choice: bool


async def ask(user: User, agent: Agent, asked: Asked, *, opened: Call | None, both_orders: bool) -> list[Call]:
    """`opened` is the call that the text was taken from. Raises DecisionError."""
    route = (await resolve_route(agent.asker)).patient()
    if not both_orders:
        return [await _ask(user, agent, asked, route, opened)]
    first = opened if opened and _has_just_answered(opened, route, asked) else None
    first = first or await _ask(user, agent, asked, route, opened)
    return [first, await _ask(user, agent, reordered(asked), route, first)]


def reordered(asked: Asked) -> Asked:
    """Last option first. Only a choice has an order to change, so any other question is put as one."""
    questions: dict[str, Question] = {
        name: Choice(question.instructions, dict(reversed(_options(question).items())))
        for name, question in asked.questions.items()
    }
    return Asked(asked.state, questions)


def shift_between(first: Distribution, second: Distribution) -> Shift | None:
    if not (first.answer and second.answer):
        return None
    before, after = first.answer.probabilities, second.answer.probabilities
    distance = None
    if before and before.keys() == after.keys():
        distance = sum(abs(before[option] - after[option]) for option in before) / 2
    return Shift(second.bars, second.answer.choice, distance, first.answer.choice != second.answer.choice)


def _options(question: Question) -> dict[str, Readable | None]:
    match question:
        case Choice():
            return dict(question.options)
        case YesNo():
            return {YES: question.yes, NO: question.no}
        case Score():
            return dict(zip(question.option_names, question.levels, strict=True))


def _has_just_answered(call: Call, route: Route, asked: Asked) -> bool:
    """An older call may have been served by another model, whose answer would be taken for an effect of order."""
    return (call.purpose, call.outcome, call.request_sha256) == (PLAYGROUND, Outcome.ANSWERED, digest_of(route, asked))


async def _ask(user: User, agent: Agent, asked: Asked, route: Route, original: Call | None) -> Call:
    cause = Cause("user", user.pk)
    if original:
        decision = await ask_again(
            original, agent.asker, asked, purpose=PLAYGROUND, cause=cause, route=route, foreign_names=True
        )
    else:
        decision = await decide(
            agent.asker,
            purpose=PLAYGROUND,
            state=asked.state,
            questions=asked.questions,
            cause=cause,
            route=route,
            foreign_names=True,
        )
    return decision.call
