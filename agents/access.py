"""Who may do what with an agent. Every page, route and socket asks here."""

from enum import IntEnum

from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from agents.models import Agent, Role
from decisions.database import in_db_thread
from decisions.queries import lookup

Person = AbstractBaseUser | AnonymousUser


class Need(IntEnum):
    READ = 1
    OPERATE = 2
    ADMINISTER = 3


ROLES_THAT_MAY = {Need.READ: [Role.AUDITOR, Role.OPERATOR], Need.OPERATE: [Role.OPERATOR], Need.ADMINISTER: []}


class SignedInRequest(HttpRequest):
    """What a view receives once sign-in or a token has been checked."""

    user: User


def agents_for(person: Person, need: Need = Need.READ) -> QuerySet[Agent]:
    return _agents(_active_id(person), is_administrator(person), need)


def _agents(user_id: int | None, administrator: bool, need: Need) -> QuerySet[Agent]:
    """The rule itself. An administrator may do everything; anyone else, what their role on each agent allows."""
    if administrator:
        return Agent.objects.all()
    if user_id is None:
        return Agent.objects.none()
    return Agent.objects.filter(memberships__user=user_id, memberships__role__in=ROLES_THAT_MAY[need])


@lookup
def _agent_at_work(slug: str, user_id: int, administrator: bool) -> QuerySet[Agent]:
    return _agents(user_id, administrator, Need.OPERATE).filter(slug=slug, archived=False)


def _active_id(person: Person) -> int | None:
    return person.pk if isinstance(person, User) and person.is_active else None


def agent_for(person: Person, slug: str, need: Need = Need.READ) -> Agent:
    """Raises Http404 for an agent that the person may not see, and PermissionDenied for a missing permission."""
    if "\0" in slug:
        raise Http404("No such agent.")
    if agent := agents_for(person, need).filter(slug=slug).first():
        return agent
    if agents_for(person).filter(slug=slug).exists():
        role = "an operator of this agent" if need is Need.OPERATE else "an administrator"
        raise PermissionDenied(f"Only {role} can do this.")
    raise Http404("No such agent.")


def active_agent_for(person: Person, slug: str) -> Agent:
    """For starting new work, which takes an operator and an agent that is not archived."""
    agent = agent_for(person, slug, Need.OPERATE)
    if agent.archived:
        raise PermissionDenied("This agent is archived, so it takes no new work.")
    return agent


async def aactive_agent_for(person: Person, slug: str) -> Agent:
    """The same, with a short way for the usual case. The long way says what is wrong."""
    user_id = _active_id(person)
    agent = user_id and "\0" not in slug and await _agent_at_work(slug, user_id, is_administrator(person))
    return agent or await in_db_thread(active_agent_for)(person, slug)


def may(person: Person, agent: Agent, need: Need) -> bool:
    return agents_for(person, need).filter(pk=agent.pk).exists()


def has_role(person: Person, need: Need = Need.READ) -> bool:
    """On any agent. What belongs to the whole installation, such as its finders, goes by this."""
    return agents_for(person, need).exists()


def require_role(person: Person, need: Need = Need.READ) -> None:
    if not has_role(person, need):
        who = "an operator" if need is Need.OPERATE else "someone with a role on an agent"
        raise PermissionDenied(f"Only {who} can do this.")


def is_administrator(person: Person) -> bool:
    return isinstance(person, User) and person.is_active and person.is_superuser


def require_administrator(person: Person) -> None:
    if not is_administrator(person):
        raise PermissionDenied("Only an administrator can do this.")
