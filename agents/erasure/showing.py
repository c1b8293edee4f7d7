"""
Prepares matches for an administrator, under the rules that hold for the same text elsewhere.

An excerpt from other people's conversation is shown only while the administrator is inspecting that conversation,
and one from a call's bodies is logged as a reading of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Q, QuerySet

from agents.conversations.access import begin_inspection, log_inspection, readable_now
from agents.conversations.models import Conversation
from agents.erasure.matching import Certainty, Excerpt
from agents.erasure.models import Erasure, Match
from agents.erasure.places import PLACES
from agents.erasure.places.base import Location, Place
from agents.erasure.places.calls import Calls
from agents.ledger.bodies import log_reading
from agents.models import Agent


@dataclass(frozen=True)
class Shown:
    """A match as it stands now. `location` is None if it has been deleted since, and `excerpts` None if withheld."""

    match: Match
    location: Location | None
    excerpts: list[Excerpt] | None

    @property
    def place(self) -> Place:
        return PLACES[self.match.place]

    @property
    def goes_with(self) -> list[str]:
        return self.place.goes_with(self.match.key) if self.location else []


@dataclass(frozen=True)
class Tally:
    """How many matches a place has, and how many of those are ticked."""

    place: Place
    found: int
    ticked: int


def tallies(erasure: Erasure) -> list[Tally]:
    counts = erasure.matches.values_list("place").annotate(Count("pk"), on=Count("pk", filter=Q(ticked=True)))
    by_name = {name: Tally(PLACES[name], found, ticked) for name, found, ticked in counts}
    return [by_name[name] for name in PLACES if name in by_name]


def unticked_at_first(erasure: Erasure) -> dict[str, int]:
    """Counts the matches that are `partial`, and the files that are `unread`."""
    unsure = (Certainty.PARTIAL, Certainty.UNREAD)
    return erasure.matches.aggregate(**{each.name.lower(): Count("pk", filter=Q(certainty=each)) for each in unsure})


def count_holding(erasure: Erasure) -> int:
    """Counts the matches in which the text was found, and so not the files that could not be searched."""
    return erasure.matches.exclude(certainty=Certainty.UNREAD).count()


def located(matches: Sequence[Match]) -> Iterator[tuple[Match, Location | None]]:
    names = {match.place for match in matches}
    found = {name: PLACES[name].locate([each.key for each in matches if each.place == name]) for name in names}
    return ((match, found[match.place].get(match.key)) for match in matches)


def shown_to(user: User | None, matches: Sequence[Match], *, through: str, inspect: bool = False) -> list[Shown]:
    """Returns the matches with their excerpts. With `inspect`, none is withheld, and each inspection is logged."""
    conversations = {match.conversation_id for match in matches if match.conversation_id}
    if inspect:
        log_inspections(user, conversations, through=through)
    elif user:
        conversations = set(readable_now(user).filter(pk__in=conversations).values_list("pk", flat=True))
    else:
        conversations = set()
    shown = []
    for match, location in located(matches):
        readable = location is not None and match.conversation_id in (None, *conversations)
        shown.append(Shown(match, location, match.excerpts if readable else None))
    quoted = (each for each in shown if each.excerpts is not None and each.match.place == Calls.name)
    log_calls(user, {each.match.key: each.location for each in quoted}, through=through, only="excerpts")
    return shown


def log_calls(user: User | None, locations: Mapping[str, Location | None], *, through: str, only: str = "") -> None:
    """Logs a reading of the bodies of the calls with these keys."""
    calls = defaultdict[Agent, list[int]](list)
    for key, location in locations.items():
        if location and location.agent:
            calls[location.agent].append(int(key))
    log_reading(calls, by=user, through=through, only=only)


def log_inspections(user: User | None, conversation_ids: Iterable[Any], *, through: str) -> None:
    others = Conversation.objects.filter(pk__in=conversation_ids).exclude(members=user.pk if user else 0)
    for agent in Agent.objects.filter(conversations__in=others).distinct():
        ids = list(others.filter(agent=agent).order_by("pk").values_list("pk", flat=True))
        log_inspection(user, agent, ids, through=through)


def withheld_from(user: User, erasure: Erasure) -> QuerySet[Conversation]:
    """Returns the conversations with matches that the person is neither in nor inspecting."""
    return Conversation.objects.filter(pk__in=erasure.matches.values("conversation_id")).exclude(
        pk__in=readable_now(user)
    )


@transaction.atomic
def inspect_all(user: User, erasure: Erasure) -> None:
    for conversation_id in withheld_from(user, erasure).order_by("pk").values_list("pk", flat=True):
        begin_inspection(user, conversation_id)
