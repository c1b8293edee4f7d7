import pytest
from playwright.sync_api import expect

from agents.finders.models import Finder
from tests.agents.finders.running import COLUMNS, FEES, reads_on
from tests.agents.finders.test_saved_folders import POOL
from tests.agents.finders.test_table import MINUTES
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


@pytest.fixture
def finder(decision_model):
    decision_model.judge = reads_on
    return Finder.objects.create(slug="fees", name="Fees", columns=COLUMNS, **FEES)


def choose(page, name, text):
    page.locator("#pick-files").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#chosen")).to_contain_text(name)


def open_the_result(page):
    expect(page.locator("#summary")).to_have_attribute("data-status", "finished")
    page.get_by_role("link", name="Result", exact=True).click()


def test_a_folder_is_saved_run_again_asked_and_deleted(finder, worker, page, operator):
    sign_in(page, operator)
    page.goto("/folders/new/")
    page.get_by_label("Name").fill("Club papers")
    choose(page, "minutes.md", MINUTES)
    page.get_by_role("button", name="Save the folder").click()
    page.get_by_label("Or run a finder").select_option("fees")
    page.get_by_role("button", name="Run", exact=True).click()
    open_the_result(page)
    page.locator(".finding", has=page.locator(".quote", has_text="Tea")).first.get_by_text("Wrong").click()
    expect(page.locator("#taken-out")).to_be_visible()

    page.get_by_role("link", name="Club papers").click()
    page.get_by_role("button", name="Add the files").click()
    expect(page.locator("#estimate")).to_contain_text("Choose a folder or a zip first.")
    choose(page, "july.md", POOL)
    page.get_by_role("button", name="Add the files").click()
    expect(page.locator(".series")).to_contain_text("1 file changed since")
    assert layout_faults(page) == []
    page.goto("/folders/")
    assert layout_faults(page) == []
    page.go_back()
    page.get_by_role("button", name="Run again").click()
    open_the_result(page)
    expect(page.locator(".since h2")).to_have_text("Since last time: 1 new, nothing gone")
    expect(page.locator("[data-label=Now] a")).to_have_text(["£5", "£12"])
    assert layout_faults(page) == []

    page.get_by_role("link", name="Club papers").click()
    page.get_by_label("Ask this folder").fill("Which fees go up?")
    page.keyboard.press("Enter")
    open_the_result(page)
    page.get_by_role("link", name="Save as a finder").click()
    page.get_by_label("Name").fill("Rises")
    page.keyboard.press("Enter")
    expect(page.locator(".series h2")).to_have_text(["Rises", "Fees"])

    page.get_by_role("link", name="Delete july.md").click()
    expect(page.locator(".loss")).to_contain_text("in the 2 runs that had it")
    assert layout_faults(page) == []
    page.get_by_role("button", name="Delete the file and its text").click()
    expect(page.locator("#files")).not_to_contain_text("july.md")
    page.get_by_role("link", name="Delete folder").click()
    page.get_by_role("button", name="Delete the folder and its text").click()
    expect(page.locator(".empty")).to_contain_text("No folder has been saved yet.")
