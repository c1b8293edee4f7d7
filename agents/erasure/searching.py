"""
Reads every searched column, a few rows at a time, and saves the matches together with how far it has got.

The comparing is done here and not by the database, which would be sent the text and might log it.
"""

import json
import time
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from agents.background.lease import Lease
from agents.erasure.columns import OUT_OF_REACH
from agents.erasure.matching import Certainty, Hit, Needle
from agents.erasure.models import Erasure, Match
from agents.erasure.places import PLACES
from agents.erasure.places.base import Place, Source
from agents.finders.reading_process import ReadingProcess
from decisions.secrets import seal

SECONDS_A_STEP = 1
MOST_HITS_A_STEP = 500


class Part(NamedTuple):
    """One table's part of the search. Without a `place`, what it finds is only counted."""

    title: str
    source: Source
    place: Place | None = None


PARTS = {
    **{
        f"{place.name} {source.model._meta.label}": Part(place.title, source, place)
        for place in PLACES.values()
        for source in place.sources
    },
    **{title: Part(title, source) for title, source in OUT_OF_REACH.items()},
}


def begin(lease: Lease[Erasure]) -> None:
    sizes = {name: part.source.rows().count() for name, part in PARTS.items()}
    lease.set(position=[next(iter(PARTS)), None], done=0, total=sum(sizes.values()), out_of_reach={})


def search_on(lease: Lease[Erasure], needle: Needle, position: list[Any], process: ReadingProcess) -> bool:
    """Searches on from a saved position for about a second, or until it has hits to save. Returns whether it ended."""
    (name, last), deadline = position, time.monotonic() + SECONDS_A_STEP
    following = dict(pairwise(PARTS))
    hits: dict[Any, Hit] = {}
    count = 0
    while name and time.monotonic() < deadline and len(hits) < MOST_HITS_A_STEP:
        part = PARTS[name]
        if rows := part.source.after(last):
            last, count = rows[-1][0], count + len(rows)
            hits |= {pk: hit for pk, *values in rows if (hit := part.source.find(needle, values, process))}
        if len(rows) < part.source.at_once:
            name, last = following.get(name), None
            if hits:
                break
    with lease.commit() as erasure:
        if hits and part.place:
            _save(erasure, part.place, part.source, hits)
        elif whole := sum(hit.certainty is Certainty.WHOLE for hit in hits.values()):
            erasure.out_of_reach[part.title] = erasure.out_of_reach.get(part.title, 0) + whole
        # With no part left, a worker that takes over now begins again.
        erasure.position, erasure.done, erasure.interruptions = [name, last], erasure.done + count, 0
    return name is None


def _save(erasure: Erasure, place: Place, source: Source, hits: Mapping[Any, Hit]) -> None:
    """Keeps the surest hit on each thing. One that was left in an earlier round stays unticked."""
    surest: dict[str, Hit] = {}
    for pk, key in source.keys_of(list(hits)):
        surest[str(key)] = max(surest.get(str(key), hits[pk]), hits[pk], key=lambda hit: hit.certainty)
    known = erasure.matches.filter(place=place.name, key__in=surest)
    known.update(round=erasure.round)
    certainties = dict(known.values_list("key", "certainty"))
    better = [key for key, hit in surest.items() if hit.certainty > certainties.get(key, -1)]
    locations = place.locate(better)
    matches = [
        Match(
            erasure=erasure,
            place=place.name,
            key=key,
            certainty=surest[key].certainty,
            ticked=surest[key].certainty is Certainty.WHOLE,
            round=erasure.round,
            within=locations[key].within,
            conversation_id=locations[key].conversation_id,
            sealed_excerpts=seal(json.dumps(surest[key].excerpts)),
        )
        for key in better
        if key in locations
    ]
    Match.objects.bulk_create(
        matches,
        update_conflicts=True,
        unique_fields=["erasure", "place", "key"],
        update_fields=["certainty", "ticked", "sealed_excerpts"],
    )
