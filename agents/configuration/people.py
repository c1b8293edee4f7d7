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
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import SignedInRequest, require_administrator
from agents.configuration.roles import set_administrator, set_role
from agents.invitations import VALID_FOR, invitation_path
from agents.live import EVERYONE, announce
from agents.models import Agent, Event, Role
from agents.models.identities import can_sign_in, may_use_password, roles_come_from_groups, signs_on, tokens_lapse_at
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
        if person.is_superuser and not self.cleaned_data["administrator"]:
            _keep_an_administrator_besides(person)
        set_administrator(person, self.cleaned_data["administrator"], by=by)
        for name, agent in self.agents.items():
            # An agent made after the page was drawn is not in the data, and its roles stay.
            if name in self.data:
                set_role(person, agent, self.cleaned_data[name], by=by)
        announce(EVERYONE)


class PersonForm(EditForm, AccessForm):
    """Changes what an existing person may do."""


class NewPersonForm(forms.Form):
    username = UsernameField(max_length=150, validators=[User.username_validator])

    def __init__(self, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data)
        self.fields["username"].widget.attrs["autocomplete"] = "off"

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=username).exists():
            raise ValidationError("Someone already has this username. Their page can make them a new link.")
        return username


class InviteForm(NewPersonForm, AccessForm):
    field_order = ["username"]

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
    return invitation_path(person, from_server=by is None)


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


def _keep_an_administrator_besides(person: User) -> None:
    """Raises LastAdministrator unless another administrator can sign in."""
    # The lock makes two administrators who remove each other take turns.
    administrators = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").select_for_update()
    everyone = list(administrators)
    others = [user for user in everyone if user != person and can_sign_in(user)]
    if person in everyone and not others:
        raise LastAdministrator(person)


@require_http_methods(["GET", "HEAD", "POST"])
def people_list(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    if request.method == "POST" and not settings.PASSWORDS:
        raise PermissionDenied("Passwords are turned off, so nobody is invited. People join by signing in.")
    form = InviteForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return _show_link(request, *form.invite(by=request.user))
    everyone = User.objects.order_by("-is_active", "username").select_related("identity")
    context = {
        "people": [_described(person) for person in everyone.prefetch_related("memberships__agent")],
        "form": form if settings.PASSWORDS else None,
        "sign_on": settings.SIGN_ON,
        "known_agents": ["*", *Agent.objects.values_list("slug", flat=True)],
    }
    return render(request, "settings/people.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def person_page(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    if request.method == "POST" and roles_come_from_groups(person):
        raise PermissionDenied(f"The roles of {person.username} come from their groups at the identity provider.")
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
    return render(request, "settings/person.html", {**_described(person), "form": form})


@require_POST
def new_link_page(request: SignedInRequest, id: int) -> HttpResponse:
    person = _person(request, id)
    if not may_use_password(person):
        raise PermissionDenied(f"{person.username} may have no password. In an emergency, run `meshsite link`.")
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
    if can_sign_in(person):
        messages.success(request, f"{person.username} can sign in again.")
    elif not settings.PASSWORDS:
        messages.warning(request, f"{person.username} is active, but cannot sign in while passwords are turned off.")
    else:
        messages.warning(request, f"{person.username} is active, but has no password yet. Make them a new link.")
    return redirect("settings-person", id)


def _person(request: SignedInRequest, id: int) -> User:
    require_administrator(request.user)
    return get_object_or_404(User, pk=id)


def _described(person: User) -> dict[str, Any]:
    """Returns what the pages say of how a person signs in, and of where their roles come from."""
    lapses_at = tokens_lapse_at(person)
    return {
        "person": person,
        "signs_on": signs_on(person),
        "from_groups": roles_come_from_groups(person),
        "may_use_password": may_use_password(person),
        "can_sign_in": can_sign_in(person),
        "lapses_at": lapses_at,
        "lapsed": lapses_at is not None and lapses_at <= timezone.now(),
    }


def _show_link(request: SignedInRequest, person: User, path: str) -> HttpResponse:
    """Shows a one-time link. Only its hash is stored, so it cannot be shown again."""
    link = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    return render(request, "settings/link.html", {"person": person, "secret": link, "days": VALID_FOR.days})
