"""
Gives back the names of an outside client's questions and options, which the ledger holds only as positions ("#1").

A named decision's are in its version. Any others are in the call's request, so they can be shown for as long as that is
kept, and showing them is logged.
"""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from typing import Any

from django.contrib.auth.models import User
from django.db.models.functions import Length

from agents.ledger.bodies import log_reading, recover
from agents.models import Agent
from agents.named.models import Version
from decisions.ledger import recorded_answers
from decisions.models import Call, CallBody, Verdict
from decisions.names import Names as Names
from decisions.questions import Answer, Asked

# A list leaves a longer request unread, so that no page reads more than a few megabytes.
LONGEST_FOR_A_LIST = 100_000
BODIES_AT_ONCE = 50


def is_by_position(answers: list[dict[str, Any]]) -> bool:
    return any(answer["id"].startswith("#") for answer in answers)


def version_of(call: Call) -> Version | None:
    """Returns the version of a named decision that made the call, unless that decision has been deleted."""
    return versions_by_id([call.version_id]).get(call.version_id)


def versions_by_id(ids: Iterable[int | None]) -> dict[int | None, Version]:
    return Version.objects.select_related("decision__agent").in_bulk(set(ids) - {None})


def names_of(call: Call, asked: Asked | None) -> Names:
    """Returns the names behind a call's positions, from its version or else from what it `asked`."""
    version = version_of(call)
    return version.names if version else _names_in(call, asked)


def named_answers(call: Call, names: Names) -> dict[str, Answer]:
    return recorded_answers(Call(answers=[names.restore(answer) for answer in call.answers]))


def named_verdict(verdict: Verdict, names: Names) -> Verdict:
    """Returns a copy of a verdict to show, with names in place of positions. It must not be saved."""
    named = copy(verdict)
    named.question, named.choice = names.question(verdict.question), names.option(verdict.question, verdict.choice)
    return named


def read_names(
    call_ids: Iterable[int], *, by: User, through: str, longest: int | None = LONGEST_FOR_A_LIST
) -> dict[int, Names]:
    """
    Returns the names for each of these calls. One that has no version gets none if its request is gone or past
    `longest` bytes. Reading requests is logged, as one event for each agent. The caller checks access.
    """
    names = {pk: Names() for pk in call_ids}
    version_ids = dict(Call.objects.filter(pk__in=names).exclude(version_id=None).values_list("pk", "version_id"))
    versions = versions_by_id(version_ids.values())
    defined = {pk: versions[version_id].names for pk, version_id in version_ids.items() if version_id in versions}
    ids, read = sorted(names.keys() - defined.keys()), defaultdict[Agent, list[int]](list)
    bodies = CallBody.objects.select_related("call__agent").defer("response").order_by("call_id")
    if longest:
        bodies = bodies.alias(size=Length("request")).filter(size__lte=longest)
    for start in range(0, len(ids), BODIES_AT_ONCE):
        for body in bodies.filter(call__in=ids[start : start + BODIES_AT_ONCE]):
            names[body.call_id] = _names_in(body.call, recover(body.call, bytes(body.request)))
            read[body.call.agent].append(body.call_id)
    log_reading(read, by=by, through=through, only="names")
    return names | defined


def _names_in(call: Call, asked: Asked | None) -> Names:
    if asked and is_by_position(call.answers) and len(asked.questions) == len(call.answers):
        return Names.of(asked.questions)
    return Names()
