"""Reads and erases the stored request and response of a call. They can quote people, so both are logged."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from agents.access import Need, agent_for
from agents.models import Agent, Event
from agents.sealing.checks import changed_bodies
from decisions.maintenance import erase_bodies
from decisions.models import Call, CallBody
from decisions.providers.failures import explanation_in
from decisions.providers.wires import WIRES
from decisions.questions import Asked

SIDES = ("request", "response")
READ_A_BODY = "read a call's bodies"
LONGEST_INDENTED_BYTES = 200_000


def read_body(call: Call, *, by: User, through: str) -> CallBody | None:
    """Returns a call's bodies and logs who read them, or None once they are pruned. The caller checks access."""
    body = CallBody.objects.filter(call=call).first()
    if body:
        log_reading({call.agent: [call.pk]}, by=by, through=through)
    return body


@transaction.atomic
def erase(call: Call, *, by: User, through: str) -> bool:
    """Erases a call's bodies, if the person operates its agent, and logs that. Returns False if they already were."""
    agent_for(by, call.agent.slug, Need.OPERATE)
    # Once the bodies are gone, verifying can no longer show that they were changed.
    faults = "".join(f". Until then: {problem}" for problem in changed_bodies([call.pk]))
    if erased := erase_bodies(Call.objects.filter(pk=call.pk)):
        Event.log(by, "erased a call's bodies", f"Call {call.pk}, through {through}{faults}", agent=call.agent)
    return bool(erased)


def read_references(call_ids: Iterable[int], *, by: User, through: str) -> dict[int, str]:
    """Returns the caller's reference for each of these calls that has one, and logs that. The caller checks access."""
    bodies = CallBody.objects.filter(call__in=call_ids).exclude(reference="").order_by("call_id")
    rows = list(bodies.values_list("call", "call__agent", "reference"))
    agents, read = Agent.objects.in_bulk({agent for _, agent, _ in rows}), defaultdict[Agent, list[int]](list)
    for call, agent, _ in rows:
        read[agents[agent]].append(call)
    log_reading(read, by=by, through=through, only="references")
    return {call: reference for call, _, reference in rows}


def log_reading(call_ids: Mapping[Agent, list[int]], *, by: User | None, through: str, only: str = "") -> None:
    """Logs that calls' bodies were read, or `only` one part of them, as one event for each agent."""
    how = f"{only} only, through {through}" if only else f"through {through}"
    for agent, ids in call_ids.items():
        which = f"Call{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
        Event.log(by, READ_A_BODY, f"{which}, {how}", agent=agent)


def explanation_of(call: Call, body: CallBody | None) -> str:
    """Returns the provider's own words about a failed call. They are in its response, and so go when that does."""
    return explanation_in(bytes(body.response)) if call.error and body and body.response else ""


def recover(call: Call, request: bytes) -> Asked | None:
    """Returns what a call asked, decoded by the wire that it names, or None for bytes that are no request of ours."""
    try:
        return WIRES[call.wire].decode(json.loads(request), {answer["id"]: answer["type"] for answer in call.answers})
    except (ValueError, LookupError, TypeError):
        return None


@dataclass(frozen=True)
class ShownBody:
    """A request or a response as a page or the API shows it. `content` is None where there is none to show."""

    side: str
    sha256: str
    content: bytes | None

    @property
    def text(self) -> str | None:
        return None if self.content is None else self.content.decode(errors="replace")

    @property
    def indented(self) -> str:
        """The body as indented JSON. Blank for one that is not JSON, or is too long to read through."""
        if not self.content or len(self.content) > LONGEST_INDENTED_BYTES:
            return ""
        try:
            indented = json.dumps(json.loads(self.content), indent=2, ensure_ascii=False)
        except (ValueError, RecursionError):
            return ""
        return indented.encode(errors="replace").decode()


def shown(call: Call, body: CallBody | None) -> tuple[ShownBody, ShownBody]:
    request = bytes(body.request) if body else None
    response = bytes(body.response) if body and body.response is not None else None
    return ShownBody("request", call.request_sha256, request), ShownBody("response", call.response_sha256, response)
