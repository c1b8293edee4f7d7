"""
What to review next.

Every decision holds a lottery ticket, a hash of its identity, and the random sample takes them in the order of their
tickets. It passes over none, not even one that was labelled as a hard case, and a label from anywhere else never adds
to it. So wherever a reviewer stops, and whatever else they reviewed first, what it has reached is a fair draw.
"""

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import MD5

from agents.conversations.models import Judgement, Kind
from agents.conversations.purposes import task_capture
from agents.models import Agent
from agents.review.labels import CASE_OF_VERDICT
from agents.review.models import Label, Via
from agents.review.subjects import Subject
from decisions.models import Verdict

LANES = (Via.SAMPLE, Via.SHADOW, Via.CLOSE)
# In odds, since 0.85 is as near to a threshold of 0.95 as 0.25 is to one of 0.50.
CLOSE_WITHIN_ODDS = 3
NARROW_WIN = 0.6
MOST_COUNTED = 99


def waiting(subject: Subject, agents: QuerySet[Agent], lane: Via) -> QuerySet[Verdict]:
    """In the order of review. Without its body a decision cannot be judged, and a screened one was never read."""
    readable = subject.verdicts(agents).filter(call__pruned_at=None, screened=False).alias(case=CASE_OF_VERDICT)
    labels = Label.objects.filter(case=OuterRef("case"))
    if lane == Via.SAMPLE:
        return readable.filter(~Exists(labels.filter(via=Via.SAMPLE))).order_by(MD5("case"))
    hard = _differs_from_what_happened(subject) if lane == Via.SHADOW else _close(subject)
    return readable.filter(hard, ~Exists(labels)).order_by("-id")


def _differs_from_what_happened(subject: Subject) -> Q:
    """In shadow the cautious path is what happens, though the agent's own turn may then propose the task."""
    would_act = subject.acting & Q(accepted=True)
    if subject.key != task_capture.PURPOSE.name:
        return Q(shadow=True) & would_act
    proposed = Q(Exists(Judgement.objects.filter(verdict=OuterRef("pk"), message__replies__kind=Kind.PROPOSAL)))
    return Q(shadow=True) & ((would_act & ~proposed) | (~would_act & proposed))


def _close(subject: Subject) -> Q:
    bar, odds = F("threshold"), CLOSE_WITHIN_ODDS
    near = Q(probability__gte=bar / (bar + odds * (1 - bar)), probability__lte=odds * bar / (odds * bar + 1 - bar))
    if subject.is_finder:
        return near
    return (subject.acting & near) | Q(probability__lt=NARROW_WIN)


def backlog(subject: Subject, agents: QuerySet[Agent]) -> dict[Via, str]:
    """How many wait in each lane, counted no further than anyone would review in a sitting."""
    counts = {lane: waiting(subject, agents, lane).order_by()[: MOST_COUNTED + 1].count() for lane in LANES}
    return {lane: f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count) for lane, count in counts.items()}
