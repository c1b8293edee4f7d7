"""
What Review needs to know about a kind of decision, such as a finder's or a conversation's.

To make a kind reviewable, subclass `DecisionKind` and list it in `agents.review.subjects.KINDS`. To let the built-in
model learn it from labels, also give its `teachable`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet, When
from django.dispatch import Signal

from agents.models import Agent
from agents.web.bars import Bars
from decisions.models import Call, Outcome, Verdict
from decisions.questions import Answer, Asked, Question, Questions, Readable

EVERY_VERDICT, NO_VERDICT = Q(), Q(pk__in=[])

# Sent by a kind's own page, with `verdict`, `option` and `by`, for Review to store as a label.
label_given = Signal()


@dataclass(frozen=True)
class Wording:
    """One way in which a subject's question has been put. Answers to one say nothing of another."""

    digest: str
    title: str
    calls: Q  # The calls that put it so.
    only: Q  # The verdicts that answer it.
    names: Mapping[str, str]  # Its options' names, by the positions that verdicts and labels hold.


@dataclass(frozen=True)
class Subject:
    """
    Something with a threshold of its own, and so with its own pages in Review: a finder, a purpose, or one question
    of a named decision.
    """

    key: str  # Names it in addresses and in stored labels.
    title: str
    decides: str
    threshold: float
    set_threshold: Callable[[User, float], None]
    cautious_path: str  # What happens below the threshold.
    purpose: str  # Of its calls on the ledger.
    acting: Q  # The verdicts whose choice causes an action, once it reaches the threshold.
    itemised: bool = True  # False if it acts only when all the questions of a call agree.
    only: Q = EVERY_VERDICT  # Its own verdicts, where it shares the purpose with other subjects.
    wording: str = ""  # A digest of its questions, if they can be edited. Labels on another wording do not count.
    badge: str = ""
    applies_to: str = "every agent"
    # Where the model only gives a probability and chooses no option, accuracy is measured at this cut-off.
    cut_off: float | None = None
    lowest_threshold: float = 0  # Any lower one would have the same effect, and so cannot be applied.
    narrow_win: float = 0.6  # A choice that wins with less is a close call.
    shadow_switch: str = ""  # The agent's field that can put it in shadow, where it decides but does not act.
    acted_anyway: Q = NO_VERDICT  # The verdicts in shadow whose action came about by other means.
    teach_key: str = ""  # The key of its `Teachable`, if that is not its own key.
    # The one agent that has it, whose operators set its threshold. Without one it holds for all of them.
    agent: Agent | None = None
    url: str = ""  # Its own page, outside Review. Subjects that share one are questions of the same decision.
    wordings: tuple[Wording, ...] = ()  # Where earlier ones can be reviewed too: all of them, the latest first.
    waits: bool = False  # True if an answer under the threshold waits for a person.
    retired: bool = False  # True once it is no longer asked, and so has no threshold to apply.
    # Returns the option that the caller says was right, by verdict, for those of the verdicts that have one.
    outcomes: Callable[[QuerySet[Verdict]], dict[int, str]] | None = None
    has_outcome: Q = NO_VERDICT

    def calls(self, agents: QuerySet[Agent]) -> QuerySet[Call]:
        calls = Call.objects.filter(agent__in=agents, purpose=self.purpose, outcome=Outcome.ANSWERED)
        return calls.filter(*(wording.calls for wording in self.wordings if wording.digest == self.wording))

    def verdicts(self, agents: QuerySet[Agent], *, every_wording: bool = False) -> QuerySet[Verdict]:
        answered = Q(call__agent__in=agents, call__purpose=self.purpose, call__outcome=Outcome.ANSWERED)
        others = [wording.only for wording in self.wordings if every_wording]
        return Verdict.objects.filter(answered, reduce(or_, others, self.only))

    def option_name(self, option: str, wording: str | None = None) -> str:
        """Returns the name of an option as a verdict or a label holds it, under this or the given wording."""
        digest = self.wording if wording is None else wording
        return next((each.names.get(option, option) for each in self.wordings if each.digest == digest), option)


@dataclass(frozen=True)
class Card:
    """One decision as a reviewer sees it: a question about some passages, and each option with its meaning."""

    question: str
    passages: dict[str, str]
    options: dict[str, str]
    bars: Bars | None
    wording: str = ""  # How the model was asked, where that differs from `question`.
    names: Mapping[str, str] = field(default_factory=dict)  # Of the options that a label holds by position.

    @property
    def choices(self) -> list[tuple[str, str, str]]:
        """Each option as a label holds it, with its name and its meaning."""
        return [(option, self.names.get(option, option), meaning) for option, meaning in self.options.items()]


@dataclass(frozen=True)
class Conclusion:
    """What a decision came to. `acts` is None where no threshold was applied."""

    choice: str | None
    probability: float | None
    acts: bool | None = None


@dataclass(frozen=True)
class Labelled:
    """A person's latest label on a decision in Review."""

    verdict: Verdict
    option: str
    wording: str  # As `filed_under` gave it.
    asked: Callable[[], Asked | None]  # Reads what the verdict's call asked, which is None once its text is gone.


@dataclass(frozen=True)
class Example:
    """One question about one state, with the option that is right."""

    # Stays the same for as long as the example exists, and holds no one's words, as "call 12 m3" does. Examples of
    # different questions about the same state may share it.
    source: str
    name: str  # Which of its teachable's questions it is an example of.
    state: Readable
    question: Question  # As it is asked of this state.
    option: str
    call_id: int | None = None  # The call that its text came from.
    shipped: bool = False  # It comes with Meshsite.


@dataclass(frozen=True)
class Teachable:
    """Questions that the built-in model is taught together: a named decision's, a purpose's or a finder's."""

    key: str  # Names it in addresses, and to `agents.teaching`.
    title: str
    url: str  # Its own page.
    questions: Questions  # A lesson goes stale when its question here changes.
    # Returns the examples so far, always in the same order. It is given Review's labels on the subject with this key.
    examples: Callable[[Iterable[Labelled]], Iterable[Example]]
    examples_url: str  # Where a person adds examples.
    thresholds: Mapping[str, float] = field(default_factory=dict)
    agent: Agent | None = None  # None if its lessons hold for every agent, and so take an administrator.
    teach_url: str = ""  # Its Teach page, if that is not among a subject's pages in Review.
    shipped: Mapping[str, str] = field(default_factory=dict)  # The digests of the lessons that come with Meshsite.
    any_wording: bool = False  # The wording varies from call to call, so `questions` only stand for it.
    any_options: bool = False  # So do the options.
    logged_as: str = ""  # What events call it, if its title can name a person: they are kept for good.


class DecisionKind(ABC):
    """The defaults suit a kind that writes one verdict for each question, and whose purposes are its subjects' keys."""

    # What a label may hold, if not the options of the question that was asked.
    options: tuple[str, ...] = ()
    # A case is what one label is about, usually one verdict. This names the case where several verdicts share it.
    shared_case: When | None = None
    # False if its calls are laid out for their route, so that a lesson would not fit another route's record.
    replays_with_lessons = True

    @abstractmethod
    def subjects(self) -> list[Subject]:
        """Returns the kind's subjects, with the thresholds that are in force."""

    @abstractmethod
    def reviews(self, call: Call, question: str) -> bool:
        """Says whether a verdict on this question is of this kind, and one that a person can label."""

    @abstractmethod
    def card(self, call: Call, question: str, as_asked: Card | None) -> Card | None:
        """Returns what to show a reviewer. `as_asked` shows the question as the call's request has it, if it does."""

    @abstractmethod
    def compare(self, verdict: Verdict, replayed: list[Answer]) -> tuple[Conclusion, Conclusion]:
        """Returns what the decision came to, and what it comes to with other answers to `questions_behind`."""

    def subject(self, key: str) -> Subject | None:
        return next((subject for subject in self.subjects() if subject.key == key), None)

    def texts(self, verdicts: Iterable[Verdict]) -> dict[int, str] | None:
        """Returns the text that each verdict is about, by its id, or None if that is the state of its call."""
        return None

    def labelled(self, verdict: Verdict, option: str, by: User) -> None:  # noqa: B027
        """Is told of a new label, in its transaction. `option` is blank when the person could not tell."""

    def questions_behind(self, verdict: Verdict) -> list[str]:
        """Returns the questions of the verdict's call whose answers it rests on."""
        return [verdict.question]

    def taught_as(self, call: Call, question: str) -> str:
        """Returns which of its teachable's questions one of a call's is, and so whose lesson answers it."""
        return question

    def filed_under(self, verdict: Verdict) -> tuple[str, str]:
        """Returns the subject's key and wording to store with a label on the verdict."""
        return verdict.call.purpose, ""

    def teachables(self) -> list[Teachable]:
        """Returns the kind's decisions that the built-in model can be taught."""
        return []

    def teachable(self, key: str) -> Teachable | None:
        """Returns one of `teachables`. A kind that has many can find it by its key instead."""
        return next((teachable for teachable in self.teachables() if teachable.key == key), None)
