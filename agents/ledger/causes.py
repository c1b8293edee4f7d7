"""What a call was made for. A call outlives its cause, so the cause may be gone."""

from dataclasses import dataclass

from django.apps import apps
from django.contrib.auth.models import User
from django.urls import NoReverseMatch, reverse

from agents.models import Token
from decisions.models import Call


@dataclass(frozen=True)
class Origin:
    words: str
    url: str = ""
    deleted: bool = False


def origin_of(call: Call) -> Origin | None:
    if call.cause_id is None:
        return None
    describe = {"token": _token, "user": _user}.get(call.cause_kind)
    origin = describe(call.cause_id) if describe else _page(call.cause_kind, call.cause_id)
    return origin or Origin(f"{call.cause_kind} {call.cause_id}", deleted=True)


def _token(pk: int) -> Origin | None:
    token = Token.objects.select_related("user").filter(pk=pk).first()
    if token is None:
        return None
    return Origin(f"the token “{token.name}” of {token.user.username}{', since revoked' * bool(token.revoked_at)}")


def _user(pk: int) -> Origin | None:
    user = User.objects.filter(pk=pk).first()
    return Origin(user.username) if user else None


def _page(kind: str, pk: int) -> Origin | None:
    """Any other kind of cause is the name of a model and of the URL of its page."""
    model = next((model for model in apps.get_models() if model._meta.model_name == kind), None)
    if model and not model._default_manager.filter(pk=pk).exists():
        return None
    try:
        return Origin(f"{kind} {pk}", reverse(kind, args=[pk]))
    except NoReverseMatch:
        return Origin(f"{kind} {pk}")
