"""Reads the environment variables of sign-on. The settings import this, so it imports no models."""

import os
import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from meshsite.home import InstallationError

ADMINISTRATOR = "administrator"
# Stands for every group, or every agent.
EVERY = "*"
DISCOVERY_PATH = "/.well-known/openid-configuration"
# A group's name can hold spaces, commas and equals signs, as a directory's names do.
RULE = re.compile(
    r"(?P<group>.*\S)\s*=\s*(?:administrator|(?P<role>operator|auditor|member)\s*:\s*(?P<agent>[\w-]+|\*))"
)
MOST_DAYS = 3650


class Rule(NamedTuple):
    """Gives those in a group a role on the agent with this slug. An administrator's rule names no agent."""

    group: str
    role: str
    agent: str


@dataclass(frozen=True)
class SignOn:
    """The identity provider, and what its groups mean here. With no rules, roles are granted on the People page."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    scopes: str
    groups_claim: str
    rules: tuple[Rule, ...]


def read_sign_on() -> SignOn | None:
    """Returns None if no provider is set. Raises InstallationError, naming the variable, for a mistake."""
    issuer = os.environ.get("MESHSITE_OIDC_ISSUER", "").strip()
    client_id = os.environ.get("MESHSITE_OIDC_CLIENT_ID", "").strip()
    client_secret = os.environ.get("MESHSITE_OIDC_CLIENT_SECRET", "").strip()
    rules = _rules(os.environ.get("MESHSITE_OIDC_ROLES", ""))
    needed = {"ISSUER": issuer, "CLIENT_ID": client_id, "CLIENT_SECRET": client_secret}
    if not (rules or any(needed.values())):
        return None
    if missing := [f"MESHSITE_OIDC_{name}" for name, value in needed.items() if not value]:
        raise InstallationError(f"Sign-on also needs {' and '.join(missing)}.")
    if not is_protected(issuer) or re.search(r"[\s?#@]", issuer):
        raise InstallationError(
            "MESHSITE_OIDC_ISSUER takes an https address such as https://login.example.org/realms/staff. "
            "Plain http is only for a provider on this machine."
        )
    scopes = (os.environ.get("MESHSITE_OIDC_SCOPES") or "profile email").replace(",", " ").split()
    return SignOn(
        issuer=issuer.removesuffix(DISCOVERY_PATH).rstrip("/"),
        client_id=client_id,
        client_secret=client_secret,
        name=os.environ.get("MESHSITE_OIDC_NAME", "").strip() or "your company account",
        scopes=" ".join(dict.fromkeys(["openid", *scopes])),
        groups_claim=os.environ.get("MESHSITE_OIDC_GROUPS_CLAIM", "").strip() or "groups",
        rules=rules,
    )


def read_passwords(sign_on: SignOn | None) -> bool:
    """Says whether people may sign in with a password."""
    given = os.environ.get("MESHSITE_PASSWORDS", "").strip().lower() or "on"
    if given not in ("on", "off"):
        raise InstallationError("MESHSITE_PASSWORDS takes on or off.")
    if given == "off" and not sign_on:
        raise InstallationError("MESHSITE_PASSWORDS=off needs MESHSITE_OIDC_ISSUER, or nobody could sign in.")
    return given == "on"


def read_lapse_days() -> int:
    given = os.environ.get("MESHSITE_OIDC_LAPSE_DAYS", "").strip() or "30"
    if not (given.isdecimal() and len(given) < 9 and 1 <= int(given) <= MOST_DAYS):
        raise InstallationError(f"MESHSITE_OIDC_LAPSE_DAYS takes a whole number from 1 to {MOST_DAYS}.")
    return int(given)


def is_protected(url: str) -> bool:
    """Says whether what is sent to this URL is safe from the network: it is encrypted, or stays on this machine."""
    try:
        parts = urlsplit(url)
        if parts.scheme == "http":
            return parts.hostname == "localhost" or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname)


def _rules(listed: str) -> tuple[Rule, ...]:
    rules = []
    for entry in filter(None, map(str.strip, re.split(r"[;\n]", listed))):
        # The second test catches rules that were parted by commas or spaces, which would pass for one long group.
        if not (parts := RULE.fullmatch(entry)) or RULE.match(parts["group"]):
            raise InstallationError(
                f"MESHSITE_OIDC_ROLES cannot read “{entry}”. It takes GROUP=administrator, or GROUP=ROLE:AGENT with "
                "the role operator, auditor or member, and semicolons between them."
            )
        rules.append(Rule(parts["group"], parts["role"] or ADMINISTRATOR, parts["agent"] or ""))
    return tuple(rules)
