import re

import pytest
from playwright.sync_api import expect

from agents.conversations.models import Commitment, Conversation, Message
from agents.conversations.thread import say
from agents.models import Agent, Event
from agents.review.models import Label, Replay
from decisions.models import DecisionSettings
from decisions.questions import Choice
from decisions.secrets import seal
from tests.agents.review.records import captured
from tests.agents.review.tickets import as_the_text_says, asked
from tests.support.browser import sign_in
from tests.support.installation import eventually
from tests.support.layout import layout_faults
from tests.support.named import make_decision

# The model is right whenever it gives 0.88, which the default threshold of 0.95 would waste.
SAID = {"Task": 0.88, "Hint": 0.6, "Chat": 0.1}
MESSAGES = [f"{kind} {n}" for kind, count in {"Task": 20, "Hint": 4, "Chat": 6}.items() for n in range(count)]


def all_handled():
    return not Message.objects.filter(status="pending").exists()


def test_from_shadow_capture_through_labels_and_a_threshold_to_turning_it_on(
    page, worker, decision_model, administrator
):
    decision_model.judge = lambda name, question, state: SAID[state["message"].split()[0]]
    sign_in(page, administrator)
    page.goto("/settings/agents/assistant/")
    page.get_by_role("heading", name="Conversations").click()
    page.get_by_label("Task capture").select_option("shadow")
    page.get_by_label("Commitments").check()
    page.get_by_role("button", name="Save", exact=True).click()
    assistant = eventually(Agent.objects.filter(capture="shadow").first)
    conversation = Conversation.objects.create(agent=assistant, kind="direct")
    for text in MESSAGES:
        say(conversation, author="Dana", text=text, user=administrator)
    eventually(all_handled)
    assert not Commitment.objects.exists()

    page.get_by_role("link", name="Review", exact=True).click()
    page.get_by_role("link", name="Label Task capture").click()
    expect(page.locator(".case .bars")).to_be_hidden()
    for done in range(1, len(MESSAGES) + 1):
        page.keyboard.press("y" if "Task" in page.locator("[data-part=message] dd").inner_text() else "2")
        expect(page.get_by_text(f"{done} so far")).to_be_visible()
    page.get_by_role("link", name="See the calibration").click()
    expect(page.get_by_role("region", name="Random sample")).to_contain_text("87% (70 to 95%, n = 30)")

    page.get_by_role("link", name="What if").click()
    expect(page.get_by_text("No threshold can be shown to meet that.")).to_be_visible()
    page.get_by_label("For a precision of at least").select_option("80")
    expect(page.get_by_text("Suggested threshold: 0.88")).to_be_visible()
    page.get_by_role("slider", name="Threshold").fill("0.55")
    expect(page.get_by_text("At 0.55, 24 of 30 recent decisions")).to_be_visible()
    page.get_by_role("link", name="Try 0.88").click()
    expect(page.get_by_text("At 0.88, 20 of 30 recent decisions")).to_be_visible()
    page.get_by_role("button", name="Show the text").first.click()
    expect(page.locator("#examples")).to_contain_text("Task 19")
    page.get_by_role("button", name="Apply 0.88").click()

    page.get_by_role("link", name="turn it on").click()
    page.get_by_label("Task capture").select_option("on")
    page.get_by_role("button", name="Save", exact=True).click()
    eventually(Agent.objects.filter(capture="on").exists)
    say(conversation, author="Dana", text="Task at last", user=administrator)
    assert eventually(Commitment.objects.first).text == "Task at last"
    assert Event.objects.get(action="changed a threshold").detail == "task_capture: 0.95 to 0.88"
    assert Label.objects.filter(author="ada", via="sample").count() == 30


def test_the_playground_and_a_replay_each_send_once(page, worker, decision_model, operator):
    sign_in(page, operator)
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Playground").click()
    page.get_by_role("button", name="Ask with the options reordered").dblclick(delay=40)
    expect(page.get_by_text("It moved by 0.94")).to_be_visible()
    page.get_by_role("button", name="Edit as JSON").click()
    expect(page.get_by_role("button", name="Edit as a form")).to_be_focused()
    expect(page.get_by_text("It moved by 0.94")).to_be_visible()
    assert layout_faults(page) == []
    page.reload()
    assert len(decision_model.posts) == 2

    page.goto("/review/replays/")
    page.get_by_role("button", name="Estimate").click()
    expect(page.get_by_text("The full text of 2 calls")).to_be_visible()
    assert layout_faults(page) == []
    send = page.get_by_role("button", name="Send to Self-hosted")
    # As if its reply had been lost, the same form has already reached the server.
    send.evaluate("async ({ form }) => { await fetch(form.action, { method: 'POST', body: new FormData(form) }) }")
    send.dblclick(delay=40)
    expect(page.get_by_role("region", name="Comparison")).to_contain_text("100%")
    assert layout_faults(page) == []
    assert (Replay.objects.get().status, len(decision_model.posts)) == ("finished", 4)


@pytest.fixture
def three_tasks(assistant, decision_model):
    decision_model.judge = lambda *asked: 0.88
    for n in range(3):
        captured(assistant, f"Task {n}")


def test_labelling_and_what_if_survive_double_clicks_back_and_a_phone(three_tasks, page, operator):
    sign_in(page, operator)
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto("/review/")
    assert layout_faults(page, may_scroll="pre") == []
    page.get_by_role("link", name="Label Task capture").click()
    page.get_by_role("button", name="yes").dblclick(delay=250)
    expect(page.get_by_text("1 so far")).to_be_attached()
    expect(page.locator(".case")).to_be_focused()
    assert layout_faults(page) == []
    page.get_by_role("link", name="Change it").click()
    page.get_by_role("button", name="no", exact=True).click()
    expect(page.get_by_text("Last one: you said no")).to_be_visible()
    waiting = page.locator(".case").get_attribute("data-verdict")
    page.reload()
    expect(page.locator(".case")).to_have_attribute("data-verdict", waiting)
    assert [label.option for label in Label.objects.all()] == ["yes", "no"]

    page.get_by_role("link", name="What if").click()
    page.get_by_role("slider", name="Threshold").fill("0.55")
    tried = page.get_by_text("At 0.55, 3 of 3 recent decisions")
    expect(tried).to_be_visible()
    assert layout_faults(page, sizes=[(390, 844)], may_scroll="pre") == []
    for name, value in (("Period", "7"), ("For a precision of at least", "80")):
        with page.expect_navigation(url=re.compile(f"={value}")):
            page.get_by_label(name).select_option(value)
        expect(tried).to_be_visible()
    page.get_by_role("slider", name="Threshold").fill("0.6")
    expect(page).to_have_url(re.compile("threshold=0.6"))
    page.locator("#examples a").first.click()
    expect(page.get_by_role("heading", name="Request")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="Task capture")).to_be_visible()
    expect(page.get_by_role("slider", name="Threshold")).to_have_value("0.6")
    expect(page.get_by_label("Period")).to_have_value("7")


@pytest.fixture
def five_waiting(decision_model, agent, settings):
    # A self-hosted server is assumed to take fewer options.
    settings.TYPESAFE_URL = decision_model.url
    DecisionSettings.objects.update(source="typesafe", sealed_typesafe_key=seal("a-key-for-tests"))
    things = ["card", "transfer", "refund", "top_up", "cash", "pin", "fee", "account", "rate", "café"]
    faults = ["lost", "late", "declined", "doubled", "unknown", "blocked", "changed", "wrong", "limit", "query"]
    options = {f"{thing}_{fault}": None for thing in things for fault in faults} | {"pin_lost": "Forgot the code"}
    decision_model.judge = as_the_text_says
    decision = make_decision(agent, questions={"queue": Choice("What is wrong?", options)}, thresholds={"queue": 0.9})
    for choice in ("card_lost", "fee_late", "cash_limit", "rate_wrong", "refund_late"):
        asked(decision, f"{choice} 0.6")
    return decision


def test_a_hundred_options_are_labelled_by_typing(five_waiting, page, operator):
    sign_in(page, operator)
    page.goto(five_waiting.get_absolute_url())
    box = page.get_by_role("combobox", name="Type to find")
    # A stray Enter labels nothing, even before the page's script has arrived.
    page.route("**/js/review*.js", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="5 waiting for a person").click()
    box.press("Enter")
    page.reload()

    def label(typed, *keys, gives):
        expect(box).to_be_focused()
        page.keyboard.type(typed)
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_text(f"you said {gives},")).to_be_visible()

    page.keyboard.press("Enter")
    label("dec top", "Enter", gives="top_up_declined")
    label("", "ArrowDown", "Enter", gives="fee_late")
    label("cafe l", "ArrowDown", "Enter", gives="café_late")
    label("forgot", "Enter", gives="pin_lost")
    page.keyboard.type("nothing like it")
    expect(page.get_by_text("No option has those words.")).to_be_visible()
    page.set_viewport_size({"width": 375, "height": 700})
    assert not layout_faults(page)
    label("", "Enter", "Escape", "0", gives="cannot tell")
    assert Label.objects.filter(via="waiting").count() == 5

    page.get_by_role("link", name="See the calibration").click()
    page.get_by_text("Hard cases and marks").click()
    expect(page.get_by_role("row", name="top_up_declined")).to_contain_text("card_lost ×1")
    assert not layout_faults(page)
