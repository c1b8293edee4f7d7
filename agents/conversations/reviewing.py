"""Offers a conversation's decisions to Review, with each purpose as a subject."""

from dataclasses import replace

from django.db.models import Exists, OuterRef, Q

from agents.conversations.models import Judgement, MessageKind
from agents.conversations.purposes import PURPOSES, Purpose, model_routing, set_threshold, task_capture
from agents.conversations.purposes.shape import ANY, NONE
from agents.conversations.purposes.thresholds import all_thresholds
from agents.conversations.teaching import teachable_of
from agents.subjects import NO_VERDICT, Card, Conclusion, DecisionKind, Subject, Teachable
from decisions.ledger import recorded_answers
from decisions.models import Call, Verdict
from decisions.questions import Answer

SHADOW_SWITCHES = {task_capture.PURPOSE.name: "capture", model_routing.PURPOSE.name: "model_selection"}


class ConversationDecisions(DecisionKind):
    def subjects(self) -> list[Subject]:
        return [_subject(PURPOSES[name], threshold) for name, threshold in all_thresholds().items()]

    def teachable(self, key: str) -> Teachable | None:
        return teachable_of(PURPOSES[key]) if key in PURPOSES else None

    def reviews(self, call: Call, question: str) -> bool:
        return call.purpose in PURPOSES

    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        """Asks the reviewer what the purpose decides, since its prompt is worded for the model."""
        purpose = PURPOSES[call.purpose]
        if as_asked is None or purpose.itemised or len(call.answers) > 1:
            return as_asked
        return replace(as_asked, question=purpose.decides, wording=as_asked.question)

    def taught_as(self, call: Call, question: str) -> str:
        return PURPOSES[call.purpose].taught_as(question)

    def compare(self, verdict: Verdict, replayed: list[Answer]) -> tuple[Conclusion, Conclusion]:
        def conclude(answer: Answer) -> Conclusion:
            acts = PURPOSES[verdict.call.purpose].acts_on(answer, verdict.threshold)
            return Conclusion(answer.choice, answer.probability, acts)

        return conclude(recorded_answers(verdict.call)[verdict.question]), conclude(replayed[0])


def _subject(purpose: Purpose, threshold: float) -> Subject:
    # While task capture is in shadow, the agent's own turn may still propose the task.
    proposed = Exists(Judgement.objects.filter(verdict=OuterRef("pk"), message__replies__kind=MessageKind.PROPOSAL))
    return Subject(
        key=purpose.name,
        title=purpose.title,
        decides=purpose.decides,
        threshold=threshold,
        set_threshold=lambda user, value: set_threshold(user, purpose.name, value),
        cautious_path=purpose.cautious_path,
        lowest_threshold=purpose.lowest_threshold,
        purpose=purpose.name,
        acting=~Q(choice__in=["", NONE]) if ANY in purpose.actions else Q(choice__in=list(purpose.actions)),
        itemised=purpose.itemised,
        shadow_switch=SHADOW_SWITCHES.get(purpose.name, ""),
        acted_anyway=Q(proposed) if purpose is task_capture.PURPOSE else NO_VERDICT,
    )
