"""Asks for a purpose's decision, and writes its verdicts on the ledger."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from agents.conversations.purposes.lessons import with_purpose_lessons
from agents.conversations.purposes.shape import Purpose
from agents.conversations.purposes.thresholds import Thresholds
from decisions.askers import Asker, Cause
from decisions.database import in_db_thread
from decisions.door import decide
from decisions.errors import CallFailed, DecisionError, ModelLoading, NoRoute, is_our_interruption
from decisions.models import DecisionSettings, Verdict
from decisions.questions import Answer, Answers
from decisions.routing import Route, route_for

NO_ANSWER = Answer(None, {})


@dataclass
class PurposeResult:
    """What came of asking. With an `error` there are no answers, and with NoRoute there is no call either."""

    purpose: Purpose
    threshold: float
    questions: list[str]
    shadow: bool = False
    call_id: int | None = None
    answers: Answers = field(default_factory=dict)
    error: DecisionError | None = None
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def action(self) -> str | None:
        """The option to act on. None means the cautious path, which is all that a shadow call ever takes."""
        return None if self.shadow else self.purpose.action(self.answers, self.threshold)

    @property
    def items(self) -> list[str]:
        """The items to act on, for an itemised purpose."""
        acted_on = [name for name, answer in self.answers.items() if self.purpose.acts_on(answer, self.threshold)]
        return [] if self.shadow else acted_on

    def verdict_on(self, question: str) -> Verdict:
        """Returns the unsaved verdict for one question: its answer, the threshold, and what follows."""
        answer = self.answers.get(question, NO_ANSWER)
        deciding = {question: answer} if self.purpose.itemised else self.answers
        words = self.purpose.words_for(self.purpose.action(deciding, self.threshold)) or self.purpose.cautious_path
        return Verdict(
            call_id=self.call_id,
            question=question,
            choice=answer.choice or "",
            probability=answer.probability,
            threshold=self.threshold,
            accepted=answer.reaches(self.threshold),
            shadow=self.shadow,
            screened=answer.screened,
            followed=f"if on: {words}" if self.shadow else words,
        )


Ruling = PurposeResult  # Its released name.


async def consult(
    purpose: Purpose,
    asker: Asker,
    inputs: Mapping[str, Any],
    *,
    cause: Cause | None = None,
    shadow: bool = False,
    act: Callable[[PurposeResult], object] = lambda result: None,
) -> PurposeResult:
    """
    Asks once, then writes the verdicts and runs `act` in one transaction, so that a verdict exists only if what it
    says followed did. A provider's failure is in the result. ModelLoading and our own interruptions are raised, since
    the caller should come back and ask again.
    """
    state, questions = purpose.prompt(**inputs)
    thresholds = Thresholds.of(purpose, await DecisionSettings.aload())
    result = PurposeResult(purpose, thresholds.untaught, list(questions), shadow)
    try:
        route = await _route(purpose, asker)
        decision = await decide(
            asker,
            purpose=purpose.name,
            state=state,
            questions=with_purpose_lessons(purpose, questions, route),
            cause=cause,
            route=route,
            native_only=purpose.native_only,
            patient=purpose.background,
        )
        result.call_id, result.answers = decision.call.pk, decision.answers
        result.threshold = thresholds.for_answers(decision.answers)
    except (NoRoute, CallFailed) as error:
        if isinstance(error, ModelLoading) or is_our_interruption(error):
            raise
        result.call_id, result.error = error.call_id, error
    await in_db_thread(_record)(result, act)
    return result


async def _route(purpose: Purpose, asker: Asker) -> Route | None:
    """Finds the route before the call is made, so that a loading model leaves no failed call on the ledger."""
    try:
        return await route_for(asker, native_for=purpose.native_for)
    except ModelLoading:
        raise
    except CallFailed:
        # `decide` meets the same failure, and records it.
        return None


@transaction.atomic
def _record(result: PurposeResult, act: Callable[[PurposeResult], object]) -> None:
    if result.call_id is not None:
        result.verdicts = Verdict.objects.bulk_create(map(result.verdict_on, result.questions))
    act(result)
