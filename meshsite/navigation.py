"""The links in the masthead and the tabs of Settings. Each person sees only those that they may open."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from agents.access import Need, has_role
from agents.models.identities import may_use_password

# A label, the name of a URL, and what a person must be able to do on some agent. None admits anyone who is signed in.
Pages = list[tuple[str, str, Need | None]]

SITE: Pages = [
    ("Runs", "runs", Need.READ),
    ("Folders", "folders", Need.READ),
    ("Finders", "finders", Need.READ),
    ("Decisions", "named:list", Need.READ),
    ("Conversations", "conversations", Need.SEE),
    ("Ledger", "admin:decisions_call_changelist", Need.READ),
    ("Review", "review", Need.READ),
    ("Playground", "playground", Need.READ),
    ("Settings", "settings", None),
]
SETTINGS: Pages = [
    ("Models", "settings-models", Need.READ),
    ("Thresholds", "thresholds", Need.READ),
    ("Agents", "settings-agents", Need.READ),
    ("People", "settings-people", Need.ADMINISTER),
    ("Alerts", "alerts", Need.ADMINISTER),
    ("Webhooks", "webhooks", Need.ADMINISTER),
    ("Erasure", "erasures", Need.ADMINISTER),
    ("Tokens", "settings-tokens", None),
    ("Password", "settings-password", None),
    ("Event log", "settings-events", Need.READ),
]
# The pages that belong to a link although their addresses do not begin with its own.
ALSO_UNDER = {"Decisions": ["/agents/"], "Ledger": ["/admin/"]}


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool


def navigation(request: HttpRequest) -> dict[str, Any]:
    """A context processor. Its values are functions, so that a fragment, which shows no links, makes no query."""
    allowed = cache(lambda need: need is None or has_role(request.user, need))

    @cache
    def links(*pages: tuple[str, str, Need | None]) -> list[Link]:
        urls = {label: reverse(name) for label, name, need in pages if allowed(need)}
        if "Password" in urls and request.user.is_authenticated and not may_use_password(request.user):
            del urls["Password"]
        return [
            Link(label, url, request.path.startswith((url, *ALSO_UNDER.get(label, ())))) for label, url in urls.items()
        ]

    return {"site_links": partial(links, *SITE), "settings_links": partial(links, *SETTINGS)}
