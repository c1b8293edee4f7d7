"""Who is asking, and what."""

import asyncio
import sys
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.db import Error
from django.http import HttpRequest
from ninja.errors import HttpError, ValidationError
from ninja.security import HttpBearer

from agents.access import aactive_agent_for
from agents.ledger.incoming import MAX_BYTES, InvalidRequest, parse_request
from agents.ledger.recorded import Asked
from agents.models import Token
from decisions.askers import Asker, Cause
from decisions.models import DecisionSettings

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A longer request would hold up the other calls on the event loop while it is checked.
PARSED_ON_THE_LOOP_BYTES = 32 * 1024


@dataclass(frozen=True)
class Client:
    asker: Asker
    cause: Cause
    role: DecisionSettings


class ClientRequest(HttpRequest):
    auth: Client


class AskingTokenAuth(HttpBearer):
    """Takes an operator's token, also one that is limited to asking on this agent."""

    async def authenticate(self, request: HttpRequest, token: str) -> Client | None:
        assert request.resolver_match
        try:
            return await _client(token, request.resolver_match.kwargs["slug"])
        except Error:
            raise HttpError(503, "The database could not be read, so nothing was sent.") from None


async def _client(secret: str, slug: str) -> Client | None:
    if not (token := await Token.afind(secret)):
        return None
    agent = await aactive_agent_for(token.user, slug)
    if token.ask_only_id not in (None, agent.pk):
        raise PermissionDenied("This token is limited to asking on another agent.")
    return Client(agent.asker, Cause("token", token.pk), await DecisionSettings.aload())


async def asked_in(request: HttpRequest) -> Asked:
    body = _decoded(request.body, request.headers.get("Content-Encoding", "identity").strip().lower())
    try:
        if len(body) > PARSED_ON_THE_LOOP_BYTES:
            return await asyncio.to_thread(parse_request, body)
        return parse_request(body)
    except InvalidRequest as error:
        raise ValidationError([{"type": "value_error", "loc": ["body", *error.path], "msg": error.reason}]) from None


def _decoded(body: bytes, encoding: str) -> bytes:
    """The official client compresses any body from 1 KiB wherever zstd is installed."""
    if encoding == "identity":
        return body
    if encoding != "zstd":
        raise HttpError(415, "Send the body uncompressed, or compressed with zstd.")
    try:
        unpacked = zstd.ZstdDecompressor().decompress(body, max_length=MAX_BYTES + 1)
    except zstd.ZstdError:
        raise HttpError(400, "The body is not valid zstd.") from None
    if len(unpacked) > MAX_BYTES:
        raise RequestDataTooBig
    return unpacked
