"""The second demo, and with it the tree, as a presenter and an audience see them."""

from playwright.sync_api import expect

from agents.runs.models import Run
from agents.runs.viewers import make_link
from tests.faults.traps import Gate
from tests.support.browser import sign_in
from tests.support.layout import layout_faults

WAY = ["Welcome to the Longview", "The front desk", "Pets"]


def looks_for_the_cat(name, question, state):
    if question["type"] == "choice":
        lines = question["criteria"].items()
        return next((option for option, line in lines if line.partition(":")[0] in WAY), None)
    sentence = name.partition("_")[0]
    return 0.99 if "Gagarin" in state["sentences"][sentence] and "cat" in state["objective"] else 0.01


def taken(page):
    return page.locator(".turn.showing .taken > .node b")


def test_a_question_grows_a_tree_that_follows_playback_and_ends_in_a_quote(page, decision_model, worker, operator):
    decision_model.judge = looks_for_the_cat
    gate = Gate(decision_model, lambda request: b"Gagarin" in request.body)
    sign_in(page, operator)
    assert layout_faults(page) == []
    page.get_by_label("Your question").fill("Who is the <b>cat</b>?")
    page.keyboard.press("Enter")
    page.get_by_label("Pace").select_option("No wait")
    expect(page.locator("#mode")).to_have_text("Live · turn 4")
    expect(page.locator("h1")).to_have_text("Who is the <b>cat</b>?")
    expect(taken(page)).to_have_text(WAY)

    audience = page.context.browser.new_page(viewport={"width": 390, "height": 844})
    audience.goto(page.url.partition("/runs/")[0] + make_link(Run.objects.get(), by=operator))
    gate.open()
    for viewer in (page, audience):
        expect(viewer.locator(".turn.showing .node.in-answer")).to_contain_text("Gagarin")
        expect(viewer.locator(".turn.showing path.fruitful")).to_have_count(3)
    assert layout_faults(page, may_scroll=".steps") == []

    page.reload()
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    expect(taken(page)).to_have_text(WAY[:2])
    expect(page.locator(".turn.showing .taken-now .chance")).to_have_text("0.96")
    expect(page.locator(".turn.showing .branch:not(.taken) .chance")).to_have_text(["0.01"] * 6)
    expect(page.locator(".turn.showing .node.in-answer")).to_have_count(0)
    page.keyboard.press("t")
    page.reload()
    expect(page.locator(".turn.showing .asked")).to_be_visible()
    expect(page.locator(".turn.showing .tree")).to_be_hidden()
    page.get_by_role("button", name="Tree").click()
    expect(page.locator(".turn.showing path.fruitful")).to_have_count(3)

    with audience.expect_popup() as opened:
        audience.locator("#found a").click()
    expect(opened.value.locator("mark")).to_contain_text("Gagarin")
    assert layout_faults(opened.value) == []

    page.goto("/")
    page.get_by_role("button", name="Is there a church?").click()
    expect(page.locator("#found")).to_contain_text("It found none.", use_inner_text=True)
    assert layout_faults(page, may_scroll=".steps, .tree-panel .scroller") == []
