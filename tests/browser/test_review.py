from playwright.sync_api import expect

from agents.conversations.models import Commitment, Conversation, Message
from agents.conversations.thread import say
from agents.models import Agent, Event
from agents.review.models import Label, Replay
from tests.support.browser import sign_in
from tests.support.installation import eventually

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


def test_a_playground_call_is_replayed_by_the_worker(page, worker, decision_model, operator):
    sign_in(page, operator)
    page.get_by_role("link", name="Playground").click()
    page.get_by_role("button", name="Ask with the options reordered").click()
    expect(page.get_by_text("It moved by 0.94")).to_be_visible()

    page.goto("/review/replays/")
    page.get_by_role("button", name="Estimate").click()
    expect(page.get_by_text("The full text of 2 calls")).to_be_visible()
    page.get_by_role("button", name="Send to Self-hosted").click()
    expect(page.get_by_role("region", name="Comparison")).to_contain_text("100%")
    assert Replay.objects.get().status == "finished"
