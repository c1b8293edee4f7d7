"""What can be calibrated: each purpose of a conversation and each finder, since each has a threshold of its own."""

import hashlib
import json
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404

from agents.conversations.purposes import PURPOSES, Purpose, set_threshold
from agents.conversations.purposes.shape import ANY, NONE
from agents.finders.models import Finder, Run
from agents.models import Agent, Event
from decisions.models import Call, DecisionSettings, Outcome, Verdict
from decisions.questions import YES

FINDER = "finder"


@dataclass(frozen=True)
class PurposeSubject:
    purpose: Purpose
    threshold: float

    is_finder = False
    wording = ""

    @property
    def key(self) -> str:
        return self.purpose.name

    @property
    def title(self) -> str:
        return self.purpose.title

    @property
    def decides(self) -> str:
        return self.purpose.decides

    @property
    def cautious_path(self) -> str:
        return self.purpose.cautious_path

    @property
    def itemised(self) -> bool:
        return self.purpose.itemised

    @property
    def acting(self) -> Q:
        """The verdicts whose choice causes an action, once it reaches the threshold."""
        return ~Q(choice__in=["", NONE]) if ANY in self.purpose.actions else Q(choice__in=list(self.purpose.actions))

    def acts_on(self, option: str) -> bool:
        return self.purpose.words_for(option or None) is not None

    def calls(self, agents: QuerySet[Agent]) -> QuerySet[Call]:
        return Call.objects.filter(agent__in=agents, purpose=self.key, outcome=Outcome.ANSWERED)

    def verdicts(self, agents: QuerySet[Agent]) -> QuerySet[Verdict]:
        return Verdict.objects.filter(call__agent__in=agents, call__purpose=self.key, call__outcome=Outcome.ANSWERED)

    def apply(self, user: User, threshold: float) -> None:
        set_threshold(user, self.key, threshold)


@dataclass(frozen=True)
class FinderSubject:
    """Only runs that asked what the finder asks today count: other conditions give other probabilities."""

    finder: Finder

    is_finder = True
    itemised = True
    cautious_path = "left out"
    acting = Q(choice=YES)

    @property
    def key(self) -> str:
        return finder_key(self.finder.pk)

    @property
    def title(self) -> str:
        return str(self.finder)

    @property
    def decides(self) -> str:
        return self.finder.objective

    @property
    def threshold(self) -> float:
        return self.finder.threshold

    @property
    def wording(self) -> str:
        return wording_of(self.finder)

    def acts_on(self, option: str) -> bool:
        return option == YES

    def calls(self, agents: QuerySet[Agent]) -> QuerySet[Call]:
        return Call.objects.filter(agent__in=agents, purpose=FINDER, outcome=Outcome.ANSWERED)

    def verdicts(self, agents: QuerySet[Agent]) -> QuerySet[Verdict]:
        """The latest verdict on each statement."""
        finder = self.finder
        runs = finder.runs.filter(agent__in=agents, objective=finder.objective, conditions=finder.conditions)
        return Verdict.objects.filter(statements__run__in=runs)

    @transaction.atomic
    def apply(self, user: User, threshold: float) -> None:
        before = Finder.objects.select_for_update().get(pk=self.finder.pk).threshold
        if threshold != before:
            Finder.objects.filter(pk=self.finder.pk).update(threshold=threshold)
            Event.log(user, "changed a threshold", f"finder {self.finder.slug}: {before:g} to {threshold:g}")


Subject = PurposeSubject | FinderSubject


def all_subjects() -> dict[str, Subject]:
    chosen = DecisionSettings.load().thresholds
    subjects: list[Subject] = [FinderSubject(finder) for finder in Finder.objects.all()]
    subjects += [PurposeSubject(purpose, chosen.get(name, purpose.threshold)) for name, purpose in PURPOSES.items()]
    return {subject.key: subject for subject in subjects}


def subject_named(key: str) -> Subject:
    if subject := all_subjects().get(key):
        return subject
    raise Http404("No such purpose or finder.")


def finder_key(finder_id: int | None) -> str:
    return f"{FINDER}-{finder_id}" if finder_id else ""


def wording_of(search: Finder | Run) -> str:
    return hashlib.sha256(json.dumps([search.objective, search.conditions]).encode()).hexdigest()
