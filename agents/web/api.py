"""What every API route shares: token authentication, and the shapes of bodies and errors."""

from typing import Any

from django.http import HttpRequest
from ninja import Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer
from pydantic import ConfigDict

from agents.access import SignedInRequest
from agents.models import Token
from decisions.providers.strict_json import InvalidRequest


class TokenRequest(SignedInRequest):
    auth: Token


class TokenAuth(HttpBearer):
    """Signs a request in as its token's owner. It refuses a token that is limited to asking."""

    openapi_description = "Paste a token from Settings, Tokens. One that is limited to asking does not work here."

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = Token.find(token)
        if not found:
            raise AuthenticationError(message=Token.why_refused(token))
        if found.ask_only_id and not self.admits_limited(request, found):
            raise HttpError(403, "This token is limited to asking on one agent.")
        request.user = found.user
        return found

    def admits_limited(self, request: HttpRequest, token: Token) -> bool:
        return False


class AskingTokenAuth(TokenAuth):
    """Also admits a token that is limited to asking, on the agent that the address names."""

    openapi_description = "Any token, also one that is limited to asking on this agent."

    def admits_limited(self, request: HttpRequest, token: Token) -> bool:
        assert request.resolver_match
        return token.ask_only is not None and token.ask_only.slug == request.resolver_match.kwargs["slug"]


class Problem(Schema):
    detail: str


class Input(Schema):
    """The base of request bodies. It refuses unknown fields, so that a misspelt one is not silently ignored."""

    model_config = ConfigDict(extra="forbid")


def refusal(error: InvalidRequest, where: str = "body") -> ValidationError:
    """Returns a 422 error that names the field at fault, in the body or `where` else it is."""
    return ValidationError([{"type": "value_error", "loc": [where, *error.path], "msg": error.reason}])


def invalid(errors: dict[str, Any]) -> ValidationError:
    """Returns a 422 error that names each field. Takes a form's `errors`, or a field's name and one message."""
    return ValidationError(
        [
            {"type": "value_error", "loc": ["body", field], "msg": message}
            for field, messages in errors.items()
            for message in ([messages] if isinstance(messages, str) else messages)
        ]
    )
