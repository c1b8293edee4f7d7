"""Finds or creates the account of someone whom the provider vouches for, and gives it the roles of their groups."""

import re
from dataclasses import dataclass
from itertools import count

from django.contrib.auth.models import User
from django.db import connection, transaction

from agents.configuration.roles import set_administrator, set_role
from agents.live import EVERYONE, announce
from agents.models import Agent, Event, Identity, Invitation, Role
from meshsite.sign_on.config import ADMINISTRATOR, EVERY, Rule, SignOn

# A person has one role on an agent. Of several, they get the last in this list.
RANKED_ROLES = [Role.MEMBER, Role.AUDITOR, Role.OPERATOR]
LONGEST_USERNAME = 60
BY_GROUPS = ", by their groups"


@dataclass(frozen=True)
class Claims:
    """What the provider says of a person. `groups` is None if it did not mention them."""

    subject: str
    name: str
    groups: frozenset[str] | None


class SignOnFailed(Exception):
    """A sign-in that cannot go on. The message is for the person, and holds no secret and nothing about them."""

    def __init__(self, message: str, *, status: int = 502) -> None:
        super().__init__(message)
        self.status = status


class KeptOut(SignOnFailed):
    """The provider knows the person, but they may not come in. `logged` says why, for the event log."""

    def __init__(self, message: str, *, account: User | None, logged: str) -> None:
        super().__init__(message, status=403)
        self.account, self.logged = account, logged


def admit(claims: Claims, sign_on: SignOn) -> User:
    """Returns the person's account, or raises KeptOut. Roles that they have lost are taken away in either case."""
    rules = [rule for rule in sign_on.rules if rule.group == EVERY or rule.group in (claims.groups or ())]
    administrator, roles = any(rule.role == ADMINISTRATOR for rule in rules), _roles(rules)
    welcome = administrator or any(roles.values()) or not sign_on.rules
    with transaction.atomic():
        with connection.cursor() as cursor:  # Two first sign-ins at once must not choose the same name.
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('sign_on.people'))")
        known = User.objects.filter(identity__issuer=sign_on.issuer, identity__subject=claims.subject)
        account = known.select_for_update(of=["self"]).first()
        if account is None and welcome:
            account = _create_account(claims, sign_on)
        if account and sign_on.rules:
            _grant(account, administrator, roles)
    if account and not account.is_active:
        raise KeptOut(
            "Your account here is deactivated. Ask an administrator to reactivate it.",
            account=account,
            logged="The account is deactivated.",
        )
    if not (account and welcome):
        raise KeptOut(_why_no_role(claims, rules, sign_on), account=account, logged="No group gives them a role.")
    return account


def _roles(rules: list[Rule]) -> dict[Agent, str]:
    """Returns the role that the rules give on each agent, which is blank for none."""
    roles = {}
    for agent in Agent.objects.all():
        given = {rule.role for rule in rules if rule.agent in (EVERY, agent.slug)}
        roles[agent] = next((role.value for role in reversed(RANKED_ROLES) if role in given), "")
    return roles


def _create_account(claims: Claims, sign_on: SignOn) -> User:
    """Names it after the person, with a number if that name is taken. Events keep the name, so it is no address."""
    name = User.normalize_username(claims.name).partition("@")[0]
    name = re.sub(r"[^\w.+-]+", "-", name)[:LONGEST_USERNAME].strip("-") or "person"
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    account = User.objects.create_user(next(n for n in names if not User.objects.filter(username__iexact=n).exists()))
    Identity.objects.create(user=account, issuer=sign_on.issuer, subject=claims.subject)
    Event.log(account, "joined through sign-on")
    return account


def _grant(account: User, administrator: bool, roles: dict[Agent, str]) -> None:
    changes = [set_administrator(account, administrator, by=account, why=BY_GROUPS)]
    changes += [set_role(account, agent, role, by=account, why=BY_GROUPS) for agent, role in roles.items()]
    if administrator and account.is_active:
        # The link for a first administrator would work again if this one lost their group.
        Invitation.objects.filter(user=None).delete()
    if any(changes):
        announce(EVERYONE)


def _why_no_role(claims: Claims, rules: list[Rule], sign_on: SignOn) -> str:
    if rules:
        slugs = ", ".join(sorted({rule.agent for rule in rules}))
        return f"Your groups give you a role only on agents that do not exist: {slugs}. Check MESHSITE_OIDC_ROLES."
    if claims.groups is None:
        return (
            f"The identity provider sent no “{sign_on.groups_claim}” claim, so you have no role here. If you are in a "
            "group that should give one, an administrator should check that the provider sends groups, and "
            "MESHSITE_OIDC_SCOPES and MESHSITE_OIDC_GROUPS_CLAIM."
        )
    return "None of your groups gives you a role here. Ask an administrator which group you need."
