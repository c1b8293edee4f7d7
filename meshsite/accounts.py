"""Signing in: by password, by a one-time link, and what becomes of a form that was opened before a sign-in."""

from datetime import timedelta
from typing import Any

from axes.utils import reset as forget_failed_sign_ins
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from agents.configuration.people import NewPersonForm
from agents.invitations import open_invitations
from agents.models import Event
from agents.models.identities import may_use_password

BACKEND = "django.contrib.auth.backends.ModelBackend"
# Only a sign-in tells us that someone has left or lost a group, so those without a password sign in each working day.
BRIEF_SESSION = timedelta(hours=12)


class PasswordRule:
    """Stops a password from being checked at all, if passwords are off or the account is the identity provider's."""

    def authenticate(self, request: HttpRequest | None, username: str | None = None, **credentials: Any) -> None:
        account = User.objects.filter(username=username).first()
        if not may_use_password(account):
            User().set_password(credentials.get("password"))  # A quicker refusal would show that the account exists.
            raise PermissionDenied


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        provider = settings.SIGN_ON and settings.SIGN_ON.name
        return super().get_context_data(provider=provider, passwords=settings.PASSWORDS, **context)


def sign_in_briefly(request: HttpRequest, user: User) -> None:
    """Starts a session that ends at a fixed time, however much it is used."""
    login(request, user, backend=BACKEND)
    request.session.set_expiry(BRIEF_SESSION)


@login_not_required
@transaction.atomic
def welcome(request: HttpRequest, secret: str) -> HttpResponse:
    """
    Lets a person set their password, or creates the first administrator.
    Someone who may have no password is only signed in.
    """
    invitation = open_invitations(secret).select_for_update(of=["self"]).first()
    with_password = may_use_password(invitation.user if invitation else None)
    if invitation is None or not (with_password or invitation.from_server):
        return render(request, "accounts/link_used.html", status=410)
    data, invited = request.POST if request.method == "POST" else None, invitation.user
    form: Any
    if with_password:
        form = SetPasswordForm(invited, data) if invited else UserCreationForm(data)
    else:
        form = forms.Form(data) if invited else NewPersonForm(data)
    if not form.is_valid():
        return render(request, "accounts/welcome.html", {"form": form, "invited": invited, "password": with_password})

    user: User = form.save() if with_password else invited or User.objects.create_user(form.cleaned_data["username"])
    if invited is None:
        user.is_superuser = user.is_staff = True
        user.save()
        Event.log(user, "became the first administrator")
    elif with_password:
        Event.log(user, "set a password")
    invitation.delete()
    forget_failed_sign_ins(username=user.username)
    if with_password:
        login(request, user, backend=BACKEND)
    else:
        sign_in_briefly(request, user)
    return redirect("home")


def page_out_of_date(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answers a form that fails the CSRF check. Signing in changes the token, so that other open tabs fail it."""
    if request.path != reverse("sign-in") or not request.user.is_authenticated:
        return render(request, "accounts/out_of_date.html", status=403)
    messages.info(request, f"You had already signed in as {request.user.get_username()} in another tab.")
    return redirect(LoginView(request=request).get_success_url())
