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
    ("Review", "review", Need.READ),
    ("Playground", "playground", Need.READ),
    ("Ledger", "admin:decisions_call_changelist", Need.READ),
    ("Settings", "settings", None),
]
# The menu has every link, with what it is for. The masthead's own row leaves out those that other pages lead to.
PURPOSES = {
    "Runs": "Watch an agent at work",
    "Folders": "Search your files",
    "Finders": "Say what to look for",
    "Decisions": "Connect an app",
    "Conversations": "Talk to an agent",
    "Review": "Check and teach the model",
    "Playground": "Try a question",
    "Ledger": "Audit every call",
}
MAIN = [page for page in SITE if page[0] not in ("Finders", "Playground")]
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

    @property
    def purpose(self) -> str:
        return PURPOSES.get(self.label, "")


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

    rows = {"main_links": MAIN, "site_links": SITE, "settings_links": SETTINGS}
    return {name: partial(links, *pages) for name, pages in rows.items()}
