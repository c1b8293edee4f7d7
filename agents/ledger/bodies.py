"""A call's bodies can quote people, so showing them to someone is itself on record."""

import json
from dataclasses import dataclass

from django.contrib.auth.models import User

from agents.models import Event
from decisions.models import Call, CallBody

SIDES = ("request", "response")
READ_A_BODY = "read a call's bodies"
LONGEST_INDENTED_BYTES = 200_000


def read_body(call: Call, *, by: User, through: str) -> CallBody | None:
    """None once pruned. The caller has checked that the person may see the call."""
    body = CallBody.objects.filter(call=call).first()
    if body:
        Event.log(by, READ_A_BODY, f"Call {call.pk}, through {through}", agent=call.agent)
    return body


@dataclass(frozen=True)
class ShownBody:
    side: str
    sha256: str
    content: bytes | None

    @property
    def text(self) -> str | None:
        return None if self.content is None else self.content.decode(errors="replace")

    @property
    def indented(self) -> str:
        """Blank for a body that is not JSON, or is too long to read through."""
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
