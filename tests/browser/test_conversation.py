from playwright.sync_api import expect

from agents.conversations import deletion, memories
from agents.conversations.rendering import PAGE
from tests.agents.conversations.talking import EVERYTHING_ON, Models, Talk, configure
from tests.support.browser import sign_in


def test_a_room_shows_its_decisions_live_and_says_why(page, worker, decision_model, operator):
    models = Models(decision_model)
    configure(**EVERYTHING_ON)
    sign_in(page, operator)
    page.goto("/conversations/")
    page.get_by_role("button", name="New room").click()
    thread, rail, text = page.locator("#thread"), page.locator("#rail"), page.get_by_label("Text", exact=True)

    def send(words):
        text.fill(words)
        text.press("Enter")
        expect(text).to_have_value("")

    page.get_by_role("button", name="Small talk").click()
    expect(thread.locator("[data-purpose=engagement] .bar.winner")).to_contain_text("0.99")
    thread.get_by_text("Why?").click()
    expect(thread.get_by_text("Acting takes “yes” at 0.70 or more.")).to_be_visible()

    page.get_by_role("button", name="A secret").click()
    expect(thread.locator("[data-purpose=memory_sensitivity]")).to_contain_text("Kept private")
    rail.get_by_text("Why?").click()
    rail.get_by_role("button", name="Ask to share").click()
    expect(thread.get_by_text("Waiting for Ana")).to_be_visible()
    models.acts("consent")
    send("Yes, you may.")
    expect(rail.get_by_text("Shared by consent")).to_be_visible()
    expect(rail.get_by_text("meets the threshold of 0.90")).to_be_visible()
    expect(thread.get_by_text("No reply was written")).to_be_visible()

    configure(**models.account)
    for purpose in ("task_capture", "completion_check", "reaction_topic"):
        models.acts(purpose)
    models.will_write("On <b>it</b>.")
    send("@Mesh please find the price changes.")
    expect(thread.get_by_text("On <b>it</b>.")).to_be_in_viewport()
    page.get_by_label("Observe").check()
    send("The price changes are in the report.")
    expect(rail.locator("[data-commitment]")).to_contain_text("💰 Done")
    expect(thread.get_by_text("Working")).to_have_count(0)

    live = thread.text_content()
    page.reload()
    assert thread.text_content().split() == live.split()


def test_a_long_page_keeps_its_first_message_through_a_deletion(page, operator):
    chat = Talk(operator)
    for number in range(PAGE + 5):
        chat.send(f"Number {number}.")
    remembered = memories.remember_by_hand(chat.conversation, "The code is quince", person="Ana", user=operator)
    sign_in(page, operator)
    page.goto(chat.conversation.get_absolute_url())
    shown = page.locator("#thread > article")
    chat.send("One more.")
    expect(shown).to_have_count(PAGE + 1)
    deletion.delete_memory(remembered.memory, user=operator)
    expect(page.get_by_text("quince")).to_have_count(0)
    expect(shown).to_have_count(PAGE)
    expect(shown.first).to_contain_text("Number 6.")
    expect(shown.last).to_contain_text("One more.")
