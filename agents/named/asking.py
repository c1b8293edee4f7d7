"""Asks a named decision. The API, the gateway and Measure all come through here."""

import re

from django.db import DEFAULT_DB_ALIAS

from agents.named.models import NamedDecision, Version
from agents.teaching import with_lessons
from decisions.askers import Asker, Cause
from decisions.database import fetch_row
from decisions.door import Decision, decide
from decisions.ledger import Filing
from decisions.models import DecisionSettings
from decisions.providers.strict_json import InvalidRequest
from decisions.questions import Readable
from decisions.routing import Route, route_if_reachable

LONGEST_REFERENCE = 200
CONTROL_CHARACTER = re.compile("[\0-\x1f\x7f]")

# Every ask waits for this, so it does without the ORM and its thread, as the ledger's two statements do.
ASKED_COLUMNS = ("id", "decision_id", "number", "questions_json", "thresholds", "read_start")
CURRENT_VERSION = f"""
    SELECT {", ".join(f"version.{column}" for column in ASKED_COLUMNS)}
    FROM named_version version JOIN named_nameddecision decision ON decision.id = version.decision_id
    WHERE decision.agent_id = %s AND decision.name = %s ORDER BY version.number DESC LIMIT 1
"""


async def current_version(agent_id: int, name: str) -> Version | None:
    """Returns the version to ask, with all that `ask` reads of it, or None if the agent has no such decision."""
    if not (row := await fetch_row(CURRENT_VERSION, [agent_id, name])):
        return None
    version = Version.from_db(DEFAULT_DB_ALIAS, ASKED_COLUMNS, row)
    version.decision = NamedDecision(pk=version.decision_id, agent_id=agent_id, name=name)
    return version


def checked_reference(reference: str) -> str:
    """Returns a caller's reference as it is stored, without spaces around it. Raises InvalidRequest."""
    reference = reference.strip()
    if len(reference) > LONGEST_REFERENCE or CONTROL_CHARACTER.search(reference):
        raise InvalidRequest(("reference",), f"must be one line of at most {LONGEST_REFERENCE} characters")
    return reference


async def ask(
    asker: Asker,
    version: Version,
    state: Readable,
    *,
    reference: str = "",
    cause: Cause | None = None,
    route: Route | None = None,
    role: DecisionSettings | None = None,
    native_only: bool = False,
    patient: bool = False,
    purpose: str | None = None,
    lessons: bool = True,
) -> Decision:
    """
    Asks a version's questions about `state`, and records a verdict on each. `version.decision` must be loaded.

    Meshsite's own trials give their `purpose`. Such a call names the version, but has no verdicts and is not among the
    decision's calls. `role` saves reading the settings again. The other arguments, and the errors, are those of
    `decisions.door.decide`.
    """
    # The route carries the lessons, so it is needed before the call.
    route = route or await route_if_reachable(asker, role=role, native_only=native_only)
    thresholds = None if purpose else [version.threshold(question) for question in version.questions]
    return await decide(
        asker,
        purpose=purpose or version.decision.name,
        state=state,
        questions=with_lessons(version.questions, route if lessons else None, version.decision.lesson_key),
        cause=cause,
        route=route,
        native_only=native_only,
        patient=patient,
        foreign_names=True,
        read_start=version.read_start,
        filing=Filing(version.pk, reference, thresholds),
    )
