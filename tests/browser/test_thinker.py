import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.agents.thinkers.running import THREAT, install, opens_everything
from tests.faults.traps import Gate
from tests.support.browser import installation_on_test_database, sign_in
from tests.support.layout import layout_faults


@pytest.fixture(scope="module")
def installation(migrated, tmp_path_factory):
    packages = install(tmp_path_factory.mktemp("packages"), angry="tests.support.inbox:thinker")
    with installation_on_test_database(PYTHONPATH=f"{packages}{os.pathsep}{Path(__file__).parents[2]}") as installation:
        yield installation


@pytest.fixture(scope="module")
def site(installation):
    return installation.web()


def test_a_plug_ins_thinker_from_the_form_to_a_marked_result(page, installation, decision_model, operator):
    decision_model.judge = opens_everything
    gate = Gate(decision_model, lambda request: THREAT.encode() in request.body)
    worker = installation.start("worker")
    sign_in(page, operator)
    page.goto("/runs/new/")
    page.get_by_role("link", name="Angry customers").click()
    page.get_by_label("Input").fill("support")
    page.get_by_role("button", name="Start the run").click()
    page.get_by_label("Pace").select_option("No wait")
    expect(page.locator("#mode")).to_have_text("Live · turn 5")

    page.get_by_role("button", name="Cancel run").click()
    gate.open()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#summary")).to_contain_text("It found 1 among the 5 messages")
    page.keyboard.press("End")
    expect(page.locator("#found li")).to_be_visible()
    assert layout_faults(page, may_scroll=".steps") == []
    worker.stop()

    page.locator("#found a").click()
    page.locator("#m4").get_by_role("button", name="Right").click()
    expect(page.locator("#m4")).to_contain_text("Marked right by otto")
    page.set_viewport_size({"width": 360, "height": 740})
    assert layout_faults(page) == []
