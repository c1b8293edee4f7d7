import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from agents.finders.folders import local_folder
from agents.finders.models import Finder, Run
from agents.finders.starting import create_run, delete_run
from tests.agents.finders.running import carried_out, reads_on, write
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


@pytest.fixture
def run(agent, decision_model, tmp_path):
    """A run at a threshold of 0.104, with a statement just under it. It must come before `page`."""
    decision_model.judge = reads_on
    finder = Finder.objects.create(slug="fees", name="Hall fees", objective="Find the fees.", threshold=0.104)
    run = carried_out(create_run(agent=agent, finder=finder, folder=local_folder(write(tmp_path / "papers"))))
    run.statements.filter(text="Lunch was good.").update(probability=0.102, conditions=[0.102])
    run.statements.filter(text="Ms. Lee was late.").update(probability=0.2, conditions=[0.2])
    return run


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def check_exports(page, count):
    quotes = page.locator(".finding:not(.missed) .quote")
    expect(quotes).to_have_count(count)
    rows = csv.DictReader(io.StringIO(download(page, "Answer as CSV")))
    answer = json.loads(download(page, "Record as JSON"))["run"]["answer"]
    for exported in (rows, answer):
        assert [" ".join(one["text"].replace("**", "").split()) for one in exported] == quotes.all_text_contents()


def test_a_result_keeps_its_threshold_in_exports_and_after_back_and_empties_when_deleted(run, page, operator):
    sign_in(page, operator)
    page.goto(f"/runs/{run.pk}/result/")
    check_exports(page, 3)
    page.get_by_label("Order").select_option("By document")
    expect(page.locator("#findings h3").first).to_be_visible()
    expect(page.locator("#findings h2").first).to_have_text("3 rows")
    check_exports(page, 3)
    assert layout_faults(page) == []

    page.get_by_label("Threshold slider").fill("0.1")
    check_exports(page, 4)
    page.get_by_role("link", name="What was not read").click()
    with page.expect_event("load"):
        page.go_back()
    expect(page.locator("h1")).to_have_text("Hall fees")
    expect(page.get_by_label("Threshold slider")).to_have_value("0.1")
    expect(page.locator("#findings h2").first).to_have_text("4 rows at a match of 0.10 or more")

    document = page.context.new_page()
    document.goto(f"/runs/{run.pk}/documents/1/")
    assert layout_faults(document) == []
    delete_run(run, by=operator)
    for tab in (page, document):
        expect(tab.locator("body")).to_contain_text("does not exist")
        assert "Ms. Lee" not in tab.content()


def test_a_run_starts_once_however_it_is_repeated_and_the_lists_follow(run, page, operator, tmp_path):
    sign_in(page, operator)
    home, runs = page.context.new_page(), page.context.new_page()
    home.goto("/")
    runs.goto("/runs/")
    page.get_by_role("button", name="Run the demo").dblclick(delay=20)
    page.wait_for_url(re.compile(r"/runs/\d+/"))
    assert Run.objects.count() == 2

    page.goto("/runs/new/")
    # Django keeps an upload of this size in a temporary file, and a smaller one in memory.
    page.locator("#pick-files").set_input_files(write(tmp_path, {"large.txt": b"Lunch. " * 400_000}) / "large.txt")
    expect(page.locator("#estimate")).to_contain_text("for 1 file")
    assert layout_faults(page) == []
    network = page.context.new_cdp_session(page)
    lose = {"errorReason": "ConnectionReset"}
    network.on(
        "Fetch.requestPaused", lambda reply: network.send("Fetch.failRequest", lose | {"requestId": reply["requestId"]})
    )
    network.send("Fetch.enable", {"patterns": [{"urlPattern": "*/runs/new/", "requestStage": "Response"}]})
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#connection")).to_contain_text("No reply came")
    uploaded = Run.objects.get(folder_name="large.txt")
    network.send("Fetch.disable")
    page.get_by_role("button", name="Start the run").dblclick(delay=20)
    page.wait_for_url(re.compile(uploaded.get_absolute_url()))
    assert Run.objects.count() == 3

    uploaded.cancel()
    for tab in (home, runs):
        expect(tab.locator("#run-table .badge")).to_have_text(["cancelled", "queued", "finished"])
        assert layout_faults(tab, may_scroll=":not(*)") == []
    runs.once("dialog", lambda dialog: dialog.accept())
    runs.get_by_role("button", name="Delete").first.click()
    expect(runs.locator("main")).to_contain_text(f"Run {uploaded.pk} is deleted")
    expect(home.locator("#run-table .badge")).to_have_text(["queued", "finished"])


def test_a_trial_names_an_invalid_field_and_says_when_it_is_out_of_date(run, page, operator):
    sign_in(page, operator)
    page.goto("/finders/fees/edit/")
    page.get_by_label("Sentences").fill("The fee rises.")
    page.get_by_role("button", name="Try these sentences").click()
    expect(page.locator(".tried .winner")).to_contain_text("Match")
    expect(page.locator("#outdated")).to_be_hidden()
    assert layout_faults(page) == []

    page.get_by_label("Threshold", exact=True).fill("7")
    expect(page.locator("#outdated")).to_be_visible()
    page.get_by_role("button", name="Try these sentences").click()
    expect(page.locator("#trial")).to_have_text("Threshold: Ensure this value is less than or equal to 1.")
    expect(page.locator("#outdated")).to_be_hidden()
