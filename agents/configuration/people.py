"""Settings, People: inviting people, and changing what they may do."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import SignedInRequest, require_administrator
from agents.invitations import VALID_FOR, invitation_path
from agents.live import EVERYONE, announce
from agents.models import Agent, Event, Membership, Role
from agents.web.forms import EditForm

ROLE_CHOICES = [
    ("", "No access"),
    (Role.MEMBER, "Member: only talks to it"),
    (Role.AUDITOR, "Auditor: reads"),
    (Role.OPERATOR, "Operator: reads and acts"),
]


class LastAdministrator(Exception):
    def __init__(self, person: User) -> None:
        super().__init__(f"{person.username} is the last administrator who can sign in. Appoint another one first.")


class AccessForm(forms.Form):
    """Sets whether someone is an administrator, and their role on each agent."""

    administrator = forms.BooleanField(
        required=False, help_text="Does everything on every agent, changes the installation's settings, grants roles."
    )

    def __init__(self, data: Mapping[str, Any] | None = None, *, person: User | None = None) -> None:
        super().__init__(data, initial={"administrator": person and person.is_superuser})
        held = dict(person.memberships.values_list("agent", "role")) if person else {}
        self.agents = {f"role_{agent.slug}": agent for agent in Agent.objects.all()}
        for name, agent in self.agents.items():
            self.fields[name] = forms.ChoiceField(
                label=f"Role on {agent.name} ({agent.slug})",
                choices=ROLE_CHOICES,
                required=False,
                initial=held.get(agent.pk, ""),
            )

    @transaction.atomic
    def grant(self, person: User, *, by: User) -> None:
        _set_administrator(person, self.cleaned_data["administrator"], by=by)
        for name, agent in self.agents.items():
            # An agent made after the page was drawn is not in the data, and its roles stay.
            if name in self.data:
                _set_role(person, agent, self.cleaned_data[name], by=by)
        announce(EVERYONE)


class PersonForm(EditForm, AccessForm):
    """Changes what an existing person may do."""


class InviteForm(AccessForm):
    username = UsernameField(max_length=150, validators=[User.username_validator])
    field_order = ["username"]

    def __init__(self, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data)
        self.fields["username"].widget.attrs["autocomplete"] = "off"

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise ValidationError("Someone already has this username. Their page can make them a new link.")
        return username

    @transaction.atomic
    def invite(self, *, by: User) -> tuple[User, str]:
        """Creates the person. Returns them and the path of their one-time link."""
        person = User.objects.create_user(self.cleaned_data["username"])
        Event.log(by, "invited someone", person.username)
        self.grant(person, by=by)
        return person, invitation_path(person)


@transaction.atomic
def new_link(person: User, *, by: User | None) -> str:
    Event.log(by, "made a one-time link", f"For {person.username}.")
    return invitation_path(person)


@transaction.atomic
def deactivate(person: User, *, by: User) -> None:
    """Stops someone signing in. Their sessions, tokens and links end for good, even if they are reactivated."""
    _keep_an_administrator_besides(person)
    if not User.objects.filter(pk=person.pk, is_active=True).update(is_active=False):
        return
    person.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
    person.invitations.all().delete()
    sessions = Session.objects.all()
    theirs = [session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) == str(person.pk)]
    Session.objects.filter(pk__in=theirs).delete()
    Event.log(by, "deactivated someone", person.username)
    announce(EVERYONE)


def _set_administrator(person: User, wanted: bool, *, by: User) -> None:
    if wanted == person.is_superuser:
        return
    if not wanted:
        _keep_an_administrator_besides(person)
    User.objects.filter(pk=person.pk).update(is_superuser=wanted, is_staff=wanted)
    Event.log(by, "appointed an administrator" if wanted else "removed an administrator", person.username)


def _set_role(person: User, agent: Agent, role: str, *, by: User) -> None:
    memberships = Membership.objects.filter(user=person, agent=agent)
    held = memberships.values_list("role", flat=True).first() or ""
    if role == held:
        return
    if role:
        Membership.objects.update_or_create(user=person, agent=agent, defaults={"role": role})
    else:
        memberships.delete()
    Event.log(by, "changed a role", f"{person.username}: {held or 'no access'} → {role or 'no access'}", agent=agent)


def _keep_an_administrator_besides(person: User) -> None:
    """Raises LastAdministrator unless another administrator can sign in."""
    # The lock makes two administrators who remove each other take turns.
    administrators = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").select_for_update()
    everyone = list(administrators)
    others = [user for user in everyone if user != person and user.has_usable_password()]
    if person in everyone and not others:
        raise LastAdministrator(person)


@require_http_methods(["GET", "HEAD", "POST"])
def people_list(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    form = InviteForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return _show_link(request, *form.invite(by=request.user))
    everyone = User.objects.order_by("-is_active", "username").prefetch_related("memberships__agent")
    return render(request, "settings/people.html", {"people": everyone, "form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def person_page(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    if request.method == "POST":
        # The administrators are locked in the same step, or two who change each other could deadlock.
        locked = User.objects.filter(Q(pk=id) | Q(is_superuser=True)).order_by("pk").select_for_update()
        person = {user.pk: user for user in locked}[id]
    form = PersonForm(request.POST if request.method == "POST" else None, person=person)
    if form.is_valid():
        try:
            form.grant(person, by=request.user)
        except LastAdministrator as refusal:
            form.add_error("administrator", str(refusal))
        else:
            messages.success(request, f"Saved what {person.username} may do.")
            return redirect("settings" if person == request.user else "settings-people")
    return render(request, "settings/person.html", {"person": person, "form": form})


@require_POST
def new_link_page(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    if not person.is_active:
        messages.error(request, f"Reactivate {person.username} first.")
        return redirect("settings-person", id)
    return _show_link(request, person, new_link(person, by=request.user))


@require_POST
def deactivate_person(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    try:
        deactivate(person, by=request.user)
        messages.success(request, f"{person.username} can no longer sign in, and their tokens are revoked.")
    except LastAdministrator as refusal:
        messages.error(request, str(refusal))
    return redirect("settings-person", id)


@require_POST
@transaction.atomic
def reactivate_person(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    if User.objects.filter(pk=person.pk, is_active=False).update(is_active=True):
        Event.log(request.user, "reactivated someone", person.username)
    if person.has_usable_password():
        messages.success(request, f"{person.username} can sign in again.")
    else:
        messages.warning(request, f"{person.username} is active, but has no password yet. Make them a new link.")
    return redirect("settings-person", id)


def _person(request: SignedInRequest, id: int) -> User:
    require_administrator(request.user)
    return get_object_or_404(User, pk=id)


def _show_link(request: SignedInRequest, person: User, path: str) -> HttpResponse:
    """Shows a one-time link. Only its hash is stored, so it cannot be shown again."""
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    return render(request, "settings/link.html", {"person": person, "secret": link, "days": VALID_FOR.days})
