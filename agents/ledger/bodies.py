"""Reads the stored request and response of a call. They can quote people, so showing them to someone is logged."""

import json
from dataclasses import dataclass

from django.contrib.auth.models import User

from agents.models import Event
from decisions.models import Call, CallBody
from decisions.providers.wires import WIRES
from decisions.questions import Asked

SIDES = ("request", "response")
READ_A_BODY = "read a call's bodies"
LONGEST_INDENTED_BYTES = 200_000


def read_body(call: Call, *, by: User, through: str) -> CallBody | None:
    """Returns a call's bodies and logs who read them, or None once they are pruned. The caller checks access."""
    body = CallBody.objects.filter(call=call).first()
    if body:
        Event.log(by, READ_A_BODY, f"Call {call.pk}, through {through}", agent=call.agent)
    return body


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
