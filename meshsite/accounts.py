"""Signing in: the page behind a one-time link, and what becomes of a form that was opened before a sign-in."""

from typing import Any

from axes.utils import reset as forget_failed_sign_ins
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm, UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from agents.invitations import open_invitations
from agents.models import Event


@login_not_required
@transaction.atomic
def welcome(request: HttpRequest, secret: str) -> HttpResponse:
    """Lets a person set their password, or creates the first administrator."""
    invitation = open_invitations(secret).select_for_update(of=["self"]).first()
    if invitation is None:
        return render(request, "accounts/link_used.html", status=410)
    data = request.POST if request.method == "POST" else None
    form: Any = SetPasswordForm(invitation.user, data) if invitation.user else UserCreationForm(data)
    if not form.is_valid():
        return render(request, "accounts/welcome.html", {"form": form, "invited": invitation.user})

    user: User = form.save(commit=False)
    if invitation.user is None:
        user.is_superuser = user.is_staff = True
    user.save()
    Event.log(user, "set a password" if invitation.user else "became the first administrator")
    invitation.delete()
    forget_failed_sign_ins(username=user.username)
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect("home")


def page_out_of_date(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answers a form that fails the CSRF check. Signing in changes the token, so that other open tabs fail it."""
    if request.path != reverse("sign-in") or not request.user.is_authenticated:
        return render(request, "accounts/out_of_date.html", status=403)
    messages.info(request, f"You had already signed in as {request.user.get_username()} in another tab.")
    return redirect(LoginView(request=request).get_success_url())
