"""Prepares decisions for the page: a card for each call, and the answer to "Why?" for a memory or a commitment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from agents.conversations.models import Commitment, Judgement, Memory, Message, MessageKind, MessageStatus
from agents.conversations.purposes import PURPOSES, Purpose, task_capture
from agents.conversations.purposes.reaction_topic import EMOJI
from agents.conversations.purposes.shape import ANY
from agents.web.bars import Bar, Bars, bars_of
from agents.web.figures import exact, probability
from decisions.ledger import recorded_answers
from decisions.models import Call, Outcome, Verdict
from decisions.questions import Answer

# An option with more than this is the likeliest, whatever the others have.
LIKELIEST_ABOVE = 0.5
TOPIC_LABELS = {topic: f"{emoji} {topic}" for topic, emoji in EMOJI.items()}
# Paths from a memory or a commitment that an explanation reads, for `prefetch_related`.
PREFETCH = ("judgements__verdict__call", "source__judgements__verdict__call")


@dataclass(frozen=True)
class DecisionCard:
    """One call and its verdicts. `labels` gives the text for ids among its questions and options, such as "c7"."""

    call: Call
    verdicts: list[Verdict]
    labels: Mapping[str, str]

    @property
    def purpose(self) -> Purpose:
        return PURPOSES[self.call.purpose]

    @property
    def failed(self) -> bool:
        return self.call.outcome != Outcome.ANSWERED

    @property
    def verdict(self) -> Verdict:
        """The verdict that prevented an action if there is one, or else the first."""
        return next((verdict for verdict in self.verdicts if not self._acts(verdict)), self.verdicts[0])

    @property
    def acted(self) -> bool:
        combine = any if self.purpose.itemised else all
        return combine(map(self._acts, self.verdicts))

    @property
    def unsure(self) -> bool:
        return not self.purpose.itemised and not all(verdict.accepted for verdict in self.verdicts)

    @property
    def followed(self) -> str:
        """What the agent did as a result, in words."""
        outcomes = [verdict.followed for verdict in self.verdicts]
        if not self.purpose.itemised or len(outcomes) == 1:
            return outcomes[0]
        if len(set(outcomes)) == 1:
            return f"all {outcomes[0]}"
        return ", ".join(f"{outcomes.count(words)} {words}" for words in dict.fromkeys(outcomes))

    @property
    def charts(self) -> list[Bars]:
        """The probability bars. There are none for a text classifier's label that came without probabilities."""
        answers = recorded_answers(self.call)
        weighed = [(v, answer) for v in self.verdicts if (answer := answers.get(v.question)) and answer.probabilities]
        if self.purpose.itemised and weighed:
            return [Bars([self._item_bar(*pair) for pair in weighed], [])]
        return [self._option_bars(*pair) for pair in weighed]

    @property
    def why(self) -> str:
        verdict = self.verdict
        if self.failed:
            return f"The call failed, which is not a “no”. {self.call.error}"
        if not verdict.choice:
            return "The model gave no answer either way."
        chose = (
            f"The model chose “{self._label(verdict.choice)}” ({probability(verdict.probability, verdict.threshold)})"
        )
        needed = exact(verdict.threshold)
        if self._acts(verdict):
            return f"{chose}, which meets the threshold of {needed}."
        if self.purpose.words_for(verdict.choice):
            return f"{chose}, short of the threshold of {needed}."
        options = " or ".join("a commitment" if name == ANY else f"“{name}”" for name in self.purpose.actions)
        if verdict.threshold <= LIKELIEST_ABOVE:
            return f"{chose}. Acting takes {options} to be the likeliest option."
        return f"{chose}. Acting takes {options} at {needed} or more."

    def _acts(self, verdict: Verdict) -> bool:
        return verdict.accepted and self.purpose.words_for(verdict.choice) is not None

    def _label(self, name: str) -> str:
        return self.labels.get(name) or TOPIC_LABELS.get(name, name)

    def _item_bar(self, verdict: Verdict, answer: Answer) -> Bar:
        chance = answer.probabilities.get(next(iter(self.purpose.actions)), 0)
        return Bar(self._label(verdict.question), chance, winner=self._acts(verdict), threshold=verdict.threshold)

    def _option_bars(self, verdict: Verdict, answer: Answer) -> Bars:
        thresholds = {name: verdict.threshold for name in answer.probabilities if self.purpose.words_for(name)}
        bars = bars_of(answer.probabilities, answer.choice, thresholds=thresholds)
        return Bars(self._relabelled(bars.shown), self._relabelled(bars.folded))

    def _relabelled(self, bars: list[Bar]) -> list[Bar]:
        return [replace(bar, label=self._label(bar.label)) for bar in bars]


def cards_for(judgements: Iterable[Judgement], labels: Mapping[str, str] | None = None) -> list[DecisionCard]:
    by_call = groupby((judgement.verdict for judgement in judgements), key=lambda verdict: verdict.call)
    return [DecisionCard(call, list(verdicts), labels or {}) for call, verdicts in by_call]


@dataclass(frozen=True)
class Explanation:
    """What "Why?" opens: a sentence, the decisions that were made, and the message where it began."""

    sentence: str
    decisions: list[DecisionCard]
    source: Message | None


def explain_memory(memory: Memory) -> Explanation:
    decisions, sentence = cards_for(memory.judgements.all()), memory.reason
    if not (sentence or decisions):
        pending = memory.source and memory.source.status == MessageStatus.PENDING
        sentence = f"It {'has not been judged yet' if pending else 'could not be judged'}, and a memory starts private."
    return Explanation(sentence, decisions, memory.source)


def explain_commitment(commitment: Commitment) -> Explanation:
    source = commitment.source
    judgements: list[Judgement] = list(commitment.judgements.all())
    if source and source.kind == MessageKind.SAID:
        captured = [j for j in source.judgements.all() if j.verdict.call.purpose == task_capture.PURPOSE.name]
        return Explanation(f"{commitment.person} handed it over.", cards_for(captured + judgements), source)
    proposer = source.username if source and source.username else commitment.conversation.agent.name
    return Explanation(
        f"{proposer} proposed it, and it opens only with {commitment.person}’s assent.", cards_for(judgements), source
    )
