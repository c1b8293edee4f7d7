"""Calls for the ledger's tests: asked through the door, or written straight onto the ledger."""

import html
import re

from django.urls import reverse
from django.utils import timezone

from decisions.models import Call, Verdict
from tests.support.cast import signed_in

LEDGER = "/admin/decisions/call/"


def row(agent, **fields):
    usual = {"purpose": "finder", "outcome": "answered", "requested_model": "jev-latest", "provider": "TypeSafe"}
    return Call.objects.create(agent=agent, abandoned_after=timezone.now(), **usual | fields)


def judge(call, **fields):
    usual = {"question": "next", "choice": "reply", "probability": 0.96, "threshold": 0.5, "accepted": True}
    return Verdict.objects.create(call=call, **usual | {"followed": "replied"} | fields)


def page_of(call, user):
    return signed_in(user).get(reverse("admin:decisions_call_change", args=[call.pk]))


def link(page, words):
    """The address of the page's first link whose text begins with these words."""
    return html.unescape(re.search(rf'<a href="([^"]*)"[^>]*>{re.escape(words)}', page.text)[1])
