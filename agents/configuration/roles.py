"""Changes what a person may do, and puts each change on the event log. `why` ends the event's detail."""

from django.contrib.auth.models import User

from agents.models import Agent, Event, Membership


def set_administrator(person: User, wanted: bool, *, by: User, why: str = "") -> bool:
    """Returns whether anything changed."""
    if wanted == person.is_superuser:
        return False
    User.objects.filter(pk=person.pk).update(is_superuser=wanted, is_staff=wanted)
    Event.log(by, "appointed an administrator" if wanted else "removed an administrator", person.username + why)
    return True


def set_role(person: User, agent: Agent, role: str, *, by: User, why: str = "") -> bool:
    """Takes a blank role for no access. Returns whether anything changed."""
    memberships = Membership.objects.filter(user=person, agent=agent)
    held = memberships.values_list("role", flat=True).first() or ""
    if role == held:
        return False
    if role:
        Membership.objects.update_or_create(user=person, agent=agent, defaults={"role": role})
    else:
        memberships.delete()
    change = f"{held or 'no access'} → {role or 'no access'}"
    Event.log(by, "changed a role", f"{person.username}: {change}{why}", agent=agent)
    return True
