import re
import shutil
import threading
from itertools import pairwise

import pytest
from django.db.models import Max
from playwright.sync_api import expect

from agents.finders.kind import ANSWERS_ON_THE_PAGE
from agents.finders.models import Run
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.support.browser import sign_in
from tests.support.layout import layout_faults

NOT_FOUND = "Nothing here"


@pytest.fixture
def gate(decision_model):
    """Each release lets the model answer one more call."""
    calls = threading.Semaphore(0)
    decision_model.judge = reads_on
    decision_model.on_request = lambda request: calls.acquire() and None
    yield calls
    calls.release(1000)


@pytest.fixture
def large_run(agent, decision_model, tmp_path):
    """More answers than the page quotes, and more files than its map has room for. It must come before `page`."""
    decision_model.judge = reads_on
    files = {f"{number:03}.txt": f"The fee rises to £{number}.".encode() for number in range(400)}
    return carried_out(new_run(agent, write(tmp_path, files)))


def turn_numbers(page):
    return page.locator("[data-show]").evaluate_all("steps => steps.map(step => Number(step.dataset.show))")


def stage_faults(page):
    """The list of turns is a strip that scrolls sideways on a narrow screen."""
    expect(page.locator(".turn.showing")).to_be_visible()
    return layout_faults(page, may_scroll=".steps")


def test_turns_arrive_live_and_show_exactly_once_after_a_reload(page, gate, worker, operator):
    sign_in(page, operator)
    page.get_by_role("button", name="Run the demo").click()
    page.get_by_label("Pace").select_option("No wait")
    expect(page.locator("#turn-2 .unanswered").first).to_be_visible()
    gate.release(3)
    expect(page.locator("#turn-2.done .bar.winner")).to_have_count(1)
    expect(page.locator("#mode")).to_have_text("Live · turn 5")
    assert Run.objects.get().status == "running"
    assert stage_faults(page) == []

    page.reload()
    assert turn_numbers(page) == [1, 2, 3, 4, 5]
    gate.release(1000)
    expect(page.locator("#mode")).to_contain_text("Ended")
    live = page.locator("#stage").inner_text()
    assert turn_numbers(page) == list(range(1, Run.objects.get().turn_count + 1))
    page.reload()
    assert turn_numbers(page) == list(range(1, Run.objects.get().turn_count + 1))
    assert page.locator("#stage").inner_text() == live
    expect(page.locator(".legend .refused")).to_have_text("5 refused")
    assert stage_faults(page) == []
    page.locator(".step:has(.step-found) button").first.click()
    expect(page.locator(".turn.showing .statements .winner")).to_be_visible()
    assert stage_faults(page) == []

    quote = page.locator("#found q").first
    quote.click()
    expect(page.locator("dialog mark")).to_have_text(quote.inner_text())
    page.keyboard.press("Escape")

    page.locator("[data-show='1']").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#mode")).to_contain_text("Paused · turn 2 of")
    expect(page.locator(".legend .unopened")).to_have_text("31 unopened")
    expect(page.locator("#found li:visible")).to_have_count(0)
    page.get_by_label("Pace").select_option("10 s a turn")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#mode")).to_contain_text("Replay")
    page.get_by_role("button", name="Pause").click()
    for button, after_space in (
        ("Replay from the first turn", "Paused"),
        ("Next turn", "Replay"),
        ("Present", "Paused"),
    ):
        page.get_by_role("button", name=button).click()
        page.keyboard.press("Space")
        expect(page.locator("#mode")).to_contain_text(after_space)
    page.wait_for_function("() => document.fullscreenElement")
    page.locator(".turn.showing").get_by_role("link", name=re.compile("^call")).click()
    expect(page.locator("body")).to_contain_text("scripted-1")


def test_an_audience_watches_an_uploaded_folder_until_its_link_is_revoked(page, gate, worker, operator, tmp_path):
    folder = write(tmp_path / "papers")
    sign_in(page, operator)
    page.goto("/runs/new/")
    page.locator("#pick-files").set_input_files(shutil.make_archive(tmp_path / "zipped", "zip", folder))
    expect(page.locator("#chosen")).to_have_text("zipped.zip: 4 files")
    page.locator("#pick-folder").set_input_files(write(folder, {"more.txt": b"More.", ".DS_Store": b"x"}))
    expect(page.locator("#estimate")).to_contain_text("for 5 files")
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("link", name="Share").click()
    page.get_by_role("button", name="Make a link").click()

    link = page.locator("#link").inner_text()
    page.reload()
    page.get_by_label("Who is it for?").fill("The board")
    page.get_by_role("button", name="Make a link").dblclick()
    other_link = page.locator("#link").inner_text()
    rows = page.locator("form", has_text="Revoke")
    expect(rows.locator("b")).to_have_text([re.compile(r"^Link \d+$"), re.compile(r"^Link \d+: The board$")])
    assert layout_faults(page) == []

    audience, result, other = (page.context.browser.new_page() for _ in range(3))
    audience.goto(link)
    audience.get_by_label("Pace").select_option("No wait")
    gate.release(3)
    expect(audience.locator("#found q")).to_contain_text("rises to £5")
    result.goto(f"{link}result/")
    other.goto(f"{other_link}documents/1/")

    rows.first.get_by_role("button", name="Revoke").click()
    for emptied in (audience, result):
        expect(emptied.locator("h1")).to_have_text(NOT_FOUND)
        assert "£5" not in emptied.content()
    expect(other.locator("main")).to_contain_text("£5")
    gate.release(1000)
    page.goto(Run.objects.get().get_absolute_url())
    expect(page.locator("#mode")).to_contain_text("Ended")
    assert turn_numbers(audience) == []

    page.get_by_role("link", name="Result", exact=True).click()
    page.locator("#threshold").fill("0.02")
    expect(page.locator("#findings h2").first).to_have_text("2 rows at a match of 0.02 or more")
    with page.expect_download() as download:
        page.get_by_role("button", name="Answer as CSV").click()
    assert "The fee may rise." in download.value.path().read_text()

    own_tab = page.context.new_page()
    own_tab.goto(page.url)
    page.goto(Run.objects.get().get_absolute_url())
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    for emptied in (own_tab, other):
        expect(emptied.locator("h1")).to_have_text(NOT_FOUND)


def test_a_page_whose_socket_is_closed_normally_reconnects_and_sees_the_run_cancelled(page, gate, worker, operator):
    sockets = []
    page.route_web_socket(re.compile("/live/"), lambda socket: sockets.append((socket, socket.connect_to_server())))
    sign_in(page, operator)
    page.get_by_role("button", name="Run the demo").click()
    expect(page.locator("#mode")).to_have_text("Live · turn 2")
    expect(page.get_by_role("button", name="Delete")).to_be_hidden()

    # As daphne does to a socket that has been open for a day.
    for end in sockets.pop():
        end.close(code=1000)
    Run.objects.get().cancel()
    expect(page.locator("#step-2")).to_contain_text("Cancelled")
    expect(page.locator(".turn.showing")).to_contain_text("cancelled in this turn")
    expect(page.locator("#connection")).to_be_hidden()
    assert len(sockets) == 1
    assert stage_faults(page) == []


def test_playback_of_a_large_folder_counts_every_answer_and_shows_every_file(large_run, page, operator):
    sign_in(page, operator)
    page.set_viewport_size({"width": 1024, "height": 600})
    page.goto(large_run.get_absolute_url())
    expect(page.locator("#found-count")).to_have_text("400")
    expect(page.locator(".file.holds-answer")).to_have_count(400)
    tiles = page.locator(".file").evaluate_all("tiles => tiles.map(tile => tile.getBoundingClientRect().toJSON())")
    rows = sorted({(tile["top"], tile["bottom"]) for tile in tiles})
    assert len(rows) > 1
    assert all(bottom <= top for (_, bottom), (top, _) in pairwise(rows))

    last_but_one = large_run.statements.aggregate(turn=Max("judged_turn"))["turn"] - 1
    by_then = large_run.statements.filter(judged_turn__lte=last_but_one).count()
    assert ANSWERS_ON_THE_PAGE < by_then < 400
    page.locator(f"[data-show='{last_but_one}']").click()
    expect(page.locator("#found-count")).to_have_text(str(by_then))
    expect(page.locator(".file.holds-answer")).to_have_count(by_then)
    expect(page.locator(f"#turn-{last_but_one}.showing")).to_be_visible()

    # Turns are fetched as playback reaches them, and dropped as it leaves them behind.
    assert large_run.turn_count > 20
    page.get_by_label("Pace").select_option("0.4 s a turn")
    page.evaluate("""() => {
        window.shown = new Set();
        document.addEventListener("stage:drawn", () => shown.add(document.querySelector(".turn.showing")?.id));
    }""")
    page.keyboard.press("Home")
    page.wait_for_function("() => shown.has('turn-8')")
    page.keyboard.press("Space")
    assert page.evaluate("[...shown].filter(Boolean)")[:8] == [f"turn-{number}" for number in range(1, 9)]
    expect(page.locator("#turn-1.turn")).to_have_count(0)
    assert page.locator(".turn").count() < 10
    page.locator(".file").last.click()
    expect(page.locator("dialog")).to_contain_text("The fee rises to £399.")
