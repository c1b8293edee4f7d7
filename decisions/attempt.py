"""Sends one request and checks its reply. `door.decide` also records it; the connection test does not."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from decisions.errors import CallFailed, ErrorKind
from decisions.providers.systemone import check_refusals
from decisions.providers.transport import exchange
from decisions.providers.usage import Usage, label, read_usage
from decisions.questions import Answer, Questions, Readable
from decisions.routing import Route


@dataclass
class Attempt:
    """Everything that came back from one request, even if it failed."""

    answers: dict[str, Answer] = field(default_factory=dict)
    failure: CallFailed | None = None
    status: int | None = None
    body: bytes | None = None
    usage: Usage = field(default_factory=Usage)
    latency_ms: int | None = None
    shortened: bool = False  # The model says that it read only part of the state.

    @property
    def turned_away(self) -> bool:
        """Whether the provider said no before doing any work that it could bill."""
        return self.status is not None and 300 <= self.status < 500


def encode_for(route: Route, state: Readable, questions: Questions) -> bytes:
    """Returns the bytes that ask these questions on a route."""
    return route.wire.encode(route, state, questions)


async def send(
    route: Route, request: bytes, questions: Questions, *, read_start: bool = False, refusable: Collection[str] = ()
) -> Attempt:
    """
    Sends the request once. A failure is not raised but returned in the attempt, beside what did come back.

    A reply which says that the model cut the state short is a failure, unless `read_start` allows that. So is the
    model's refusal of a question that is not `refusable`.
    """
    attempt, started = Attempt(), time.perf_counter()
    try:
        reply = await exchange(route.url, key=route.key, deadline=route.deadline, body=request, direct=route.builtin)
        attempt.status, attempt.body = reply.status, reply.body
        attempt.usage = Usage(request_id=label(reply.request_id))
        document = reply.json_object()
        usage = read_usage(document)
        attempt.usage = replace(usage, request_id=attempt.usage.request_id or usage.request_id)
        match document:
            case {"usage": {"truncated": True}} if read_start:
                attempt.shortened, document = True, document | {"usage": {}}
        attempt.answers = check_refusals(route.wire.read_answers(document, questions), refusable)
    except CallFailed as failure:
        restarting = route.builtin and (failure.kind is ErrorKind.UNREACHABLE or attempt.status == 503)
        attempt.failure = (
            CallFailed(ErrorKind.INTERRUPTED, "The built-in model was stopped.") if restarting else failure
        )
    attempt.latency_ms = round((time.perf_counter() - started) * 1000)
    return attempt
