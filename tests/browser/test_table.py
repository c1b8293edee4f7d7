import pytest
from playwright.sync_api import expect

from tests.agents.finders.running import reads_on
from tests.agents.finders.test_table import run_on
from tests.support.browser import sign_in
from tests.support.layout import layout_faults

pytestmark = pytest.mark.usefixtures("without_a_reading_process")


@pytest.fixture
def run(agent, decision_model, tmp_path):
    decision_model.judge = reads_on
    return run_on(agent, tmp_path)


def test_a_table_is_read_and_corrected_in_place(run, page, operator):
    sign_in(page, operator)
    page.goto(f"/runs/{run.pk}/result/")
    table = page.get_by_role("table", name="The table")
    hall, now = table.locator(".finding").first, table.locator("[data-label=Now] a")
    expect(now).to_have_text(["£12", "£2", "£4"])
    expect(hall.locator(".judgement")).to_be_hidden()
    hall.get_by_text("Why?").click()
    expect(hall.locator(".pick .winner .bar-label")).to_have_text(["£10", "£12", "1 July"])
    assert layout_faults(page) == []

    page.locator(".finding", has=page.locator(".quote", has_text="Tea")).first.get_by_text("Wrong").click()
    expect(now).to_have_text(["£12"])
    page.locator(".missed", has=page.locator(".quote", has_text="The gate")).get_by_text("Right").click()
    expect(now).to_have_text(["£12", "£3"])

    now.first.click()
    expect(page.locator("dialog #quote")).to_have_text("£12")
    page.locator("dialog label", has_text="Lunch was good.").click()
    page.get_by_role("button", name="Add to the table").click()
    expect(table.locator(".quote").last).to_have_text("Lunch was good.")

    hall.get_by_role("link", name="Correct").click()
    assert layout_faults(page) == []
    page.get_by_label("Now").first.fill("£13")
    page.get_by_label("Note").fill("Ann says so.")
    page.get_by_role("button", name="Save").click()
    expect(hall).to_contain_text("“Now” corrected by otto. The model had “£12”.")
    expect(hall.locator(".note")).to_have_text("otto: Ann says so.")
