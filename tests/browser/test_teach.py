"""
The how-to in docs/teach-a-decision.md, step by step. The site, the worker and the model each have their own home.

To walk it on the full-size model and see the figures, set WALK_MODEL=google/flan-t5-large and pass `-n 0 -s`.
"""

import os
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from agents.named.examples import sample
from decisions.models import BuiltinServer
from tests.support.browser import installation_on_test_database, sign_in
from tests.support.builtin import SMALL_MODEL
from tests.support.installation import free_port
from tests.support.layout import layout_faults

MODEL = os.environ.get("WALK_MODEL", SMALL_MODEL)
TICKET = "The card reader beeps twice and then switches itself off."


@pytest.fixture
def machines(db, small_model):
    with ExitStack() as stack:
        first, second = (stack.enter_context(installation_on_test_database(MESHSITE_MODEL=MODEL)) for _ in "12")
        first.start("worker")
        server = second.start("modelserver", port=free_port())
        server.wait_until(BuiltinServer.objects.filter(state="ready").exists)
        yield


def import_the_tickets(page):
    page.goto("/decisions/")
    page.get_by_role("button", name="Load the sample tickets").click()
    expect(page.get_by_role("heading", name="240 examples")).to_be_visible()


def try_a_ticket(page):
    page.get_by_role("link", name="Overview", exact=True).click()
    page.get_by_label("Text, or JSON").fill(TICKET)
    page.get_by_role("button", name="Ask", exact=True).click()
    choice = page.locator("#trial strong").first.inner_text()
    page.locator("#trial").get_by_role("link", name="Call").click()
    return choice


def test_from_import_to_a_taught_decision(page, machines, operator):
    sign_in(page, operator)
    began = time.monotonic()
    import_the_tickets(page)
    page.get_by_role("link", name="Teach", exact=True).click()
    page.get_by_role("button", name="Teach").dblclick()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Lesson")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("row", name="Accuracy")).to_contain_text("n = 240", timeout=900_000)
    print(f"After {time.monotonic() - began:.0f} s:", page.get_by_role("region", name="Question queue").inner_text())
    page.get_by_label("Can be automated with at most").select_option("20")
    page.wait_for_url("**/?error=20")
    expect(page.get_by_role("row", name="Can be automated")).to_contain_text("at a threshold of")
    assert layout_faults(page) == []

    lesson = page.url.partition("?")[0]
    page.get_by_role("button", name="Apply").dblclick()
    expect(page.get_by_text("New calls use it.")).to_be_visible()
    page.get_by_role("link", name=sample.NAME).click()
    expect(page.get_by_role("region", name="Lessons").get_by_role("link")).to_have_count(1)
    assert layout_faults(page) == []

    assert try_a_ticket(page) == "hardware"
    page.locator("dt:text-is('Lesson') + dd a").click()
    page.wait_for_url(lesson)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("is no longer applied")).to_be_visible()
    try_a_ticket(page)
    expect(page.get_by_role("heading", name="Route and usage")).to_be_visible()
    expect(page.locator("dt:text-is('Lesson')")).to_have_count(0)
