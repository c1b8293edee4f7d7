"""Settings, Tokens and Password: the pages on which people manage their own account."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import Need, SignedInRequest, agents_for, is_administrator
from agents.configuration.forms import one_line
from agents.live import EVERYONE, announce
from agents.models import Event, Token
from agents.models.credentials import MOST_TOKEN_DAYS, digest_of
from agents.models.identities import may_use_password, tokens_lapse_at
from agents.web.forms import AgentField


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=100, validators=[one_line])
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=MOST_TOKEN_DAYS,
        help_text="Leave it empty for a token that does not expire.",
    )

    def __init__(self, data: Mapping[str, Any] | None = None, *, user: User) -> None:
        super().__init__(data)
        self.user = user
        agents = agents_for(user, Need.OPERATE).filter(archived=False)
        # A limit that was asked for is never dropped, also if the person has just lost the agent.
        if agents or self.data.get("ask_only"):
            self.fields["ask_only"] = AgentField(
                agents,
                label="Limit to asking on",
                required=False,
                empty_label="No limit: all that I may do",
                help_text="A limited token can ask through that agent and report outcomes, and nothing else.",
            )
        if is_administrator(user) or self.data.get("metrics_only"):
            self.fields["metrics_only"] = forms.BooleanField(
                label="Limit to metrics",
                required=False,
                help_text="For Prometheus. It reads /metrics and nothing else.",
            )

    def clean_metrics_only(self) -> bool:
        limited: bool = self.cleaned_data["metrics_only"]
        if limited and not is_administrator(self.user):
            raise forms.ValidationError("Only an administrator can read the metrics.")
        if limited and self.cleaned_data.get("ask_only"):
            raise forms.ValidationError("Choose one limit: asking or metrics.")
        return limited


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def tokens(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST if request.method == "POST" else None, user=request.user), None
    if form.is_valid():
        secret = Token.issue(request.user, **form.cleaned_data)
        token = request.user.tokens.get(digest=digest_of(secret))
        Event.log(request.user, "created a token", f"Token {token.pk}", agent=token.ask_only)
        form = TokenForm(user=request.user)
    own = request.user.tokens.select_related("ask_only").order_by(F("revoked_at").desc(nulls_first=True), "-id")
    lapse = {"lapses_at": tokens_lapse_at(request.user), "lapse_days": settings.LAPSE_DAYS}
    return render(request, "settings/tokens.html", {"form": form, "secret": secret, "tokens": own, **lapse})


@require_POST
@transaction.atomic
def revoke(request: SignedInRequest, id: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=id)
    if Token.objects.filter(pk=id, revoked_at=None).update(revoked_at=timezone.now()):
        Event.log(request.user, "revoked a token", f"Token {token.pk}", agent=token.ask_only)
    messages.success(request, f"“{token.name}” is revoked.")
    return redirect("settings-tokens")


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@transaction.atomic
def password(request: SignedInRequest) -> HttpResponse:
    if not may_use_password(request.user):
        raise PermissionDenied("Your account has no password here. People sign in through the identity provider.")
    form = PasswordChangeForm(request.user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "settings/password.html", {"form": form})
    user = form.save(commit=False)
    user.save(update_fields=["password"])
    update_session_auth_hash(request, user)
    request.user.invitations.all().delete()
    Event.log(request.user, "changed their password")
    announce(EVERYONE)
    messages.success(request, "Your password is changed, and your other sessions are signed out.")
    return redirect("settings-password")
