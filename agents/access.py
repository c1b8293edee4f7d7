"""Who may do what with an agent. Every page, route and socket asks here."""

from enum import IntEnum

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest

from agents.models import Agent, Role
from decisions.database import in_db_thread
from decisions.providers.strict_json import UNSTORABLE

Person = AbstractBaseUser | AnonymousUser


class Need(IntEnum):
    """What someone wants to do with an agent."""

    READ = 1  # Read its settings, runs, ledger and events.
    OPERATE = 2
    ADMINISTER = 3
    TALK = 4  # Speak to it, in one's own conversations.
    SEE = 5  # Know that it exists, and what it is called.


ROLES_THAT_MAY = {
    Need.SEE: [Role.MEMBER, Role.AUDITOR, Role.OPERATOR],
    Need.TALK: [Role.MEMBER, Role.OPERATOR],
    Need.READ: [Role.AUDITOR, Role.OPERATOR],
    Need.OPERATE: [Role.OPERATOR],
    Need.ADMINISTER: [],
}
WHO_MAY = {
    Need.TALK: "a member or an operator of this agent",
    Need.READ: "an auditor or an operator of this agent",
    Need.OPERATE: "an operator of this agent",
    Need.ADMINISTER: "an administrator",
}


class SignedInRequest(HttpRequest):
    """What a view receives once sign-in or a token has been checked."""

    user: User


def bearer_secret(request: HttpRequest) -> str:
    """Returns the token that the request's Authorization header carries, or "" if it has none."""
    scheme, _, secret = str(request.META.get("HTTP_AUTHORIZATION", "")).partition(" ")
    return secret if scheme.lower() == "bearer" else ""


def agents_for(person: Person, need: Need = Need.READ) -> QuerySet[Agent]:
    """
    Returns the agents on which the person may do what `need` says. This is the one access rule: an administrator may
    do everything, and anyone else what their role on each agent allows.
    """
    if is_administrator(person):
        return Agent.objects.all()
    if not (isinstance(person, User) and person.is_active):
        return Agent.objects.none()
    return Agent.objects.filter(memberships__user=person.pk, memberships__role__in=ROLES_THAT_MAY[need])


def agent_for(person: Person, slug: str, need: Need = Need.READ) -> Agent:
    """Returns the agent. Raises Http404 if the person may not see it, and PermissionDenied if their role is too low."""
    if UNSTORABLE.search(slug):
        raise Http404("No such agent.")
    if agent := agents_for(person, need).filter(slug=slug).first():
        return agent
    if agents_for(person, Need.SEE).filter(slug=slug).exists():
        raise PermissionDenied(f"Only {WHO_MAY[need]} can do this.")
    raise Http404("No such agent.")


def active_agent_for(person: Person, slug: str, need: Need = Need.OPERATE) -> Agent:
    """Returns an agent to which the person may give new work: their role allows it, and it is not archived."""
    agent = agent_for(person, slug, need)
    if agent.archived:
        raise PermissionDenied("This agent is archived, so it takes no new work.")
    return agent


async def aactive_agent_for(person: Person, slug: str) -> Agent:
    return await in_db_thread(active_agent_for)(person, slug)


def may(person: Person, agent: Agent, need: Need) -> bool:
    return agents_for(person, need).filter(pk=agent.pk).exists()


def people_who_may(agent: Agent, need: Need) -> QuerySet[User]:
    """Returns everyone for whom `may` is true."""
    holders = agent.memberships.filter(role__in=ROLES_THAT_MAY[need]).values("user")
    return User.objects.filter(Q(is_superuser=True) | Q(pk__in=holders), is_active=True)


def has_role(person: Person, need: Need = Need.READ) -> bool:
    """Says whether the person may do this on any agent, which decides access to what all share, such as finders."""
    return agents_for(person, need).exists()


def require_role(person: Person, need: Need = Need.READ) -> None:
    if not has_role(person, need):
        who = "an operator" if need is Need.OPERATE else "an auditor or an operator"
        raise PermissionDenied(f"Only {who} can do this.")


def is_administrator(person: Person) -> bool:
    return isinstance(person, User) and person.is_active and person.is_superuser


def require_administrator(person: Person) -> None:
    if not is_administrator(person):
        raise PermissionDenied("Only an administrator can do this.")
