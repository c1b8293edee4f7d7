from django.db import transaction
from playwright.sync_api import expect

from agents.conversations import commitments, deletion, membership, memories
from agents.conversations.rendering import PAGE
from agents.erasure.matching import Certainty, Needle
from agents.erasure.places import PLACES
from agents.erasure.redacting import Eraser
from tests.agents.conversations.talking import EVERYTHING_ON, Models, Talk, configure, fresh
from tests.agents.erasure.planting import NAME
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


def test_a_room_shows_its_decisions_live_and_says_why(page, worker, decision_model, operator):
    models = Models(decision_model)
    configure(**EVERYTHING_ON)
    sign_in(page, operator)
    page.goto("/conversations/")
    page.get_by_role("button", name="New demo room").click()
    thread, rail, text = page.locator("#thread"), page.locator("#rail"), page.get_by_label("Text", exact=True)

    def send(words):
        text.fill(words)
        text.press("Enter")
        expect(text).to_have_value("")

    text.fill("A draft")
    page.get_by_role("button", name="Small talk").dblclick()
    expect(thread.locator("[data-purpose=engagement] .bar.winner")).to_contain_text("0.99")
    expect(text).to_have_value("A draft")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Ana")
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

    assert layout_faults(page, panels=".words, .decision, #rail") == []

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


def test_an_erased_name_leaves_the_title_of_an_open_tab(page, operator):
    chat = Talk(operator).conversation
    chat.title = f"About {NAME}"
    chat.save()
    sign_in(page, operator)
    page.goto(chat.get_absolute_url())
    expect(page).to_have_title(f"About {NAME} · Meshsite")
    with transaction.atomic():
        PLACES["title"].erase([chat.pk], Eraser(Needle(NAME), Certainty.WHOLE))
    expect(page).to_have_title("About [erased] · Meshsite")


def test_typing_goes_on_while_a_send_is_slow_and_a_lost_reply_posts_once(page, operator):
    configure(commitments=True)
    chat = Talk(operator)
    hall = chat.commit_to("Book the hall")
    sign_in(page, operator)
    page.goto(chat.conversation.get_absolute_url())
    text, held = page.get_by_label("Text", exact=True), []
    page.route("**/post/", lambda route: held.append(route), times=1)
    text.press_sequentially("Hi Mesh\nhow are you\nand")
    expect(page.locator("#outbox p")).to_have_text(["Sending: Hi Mesh", "Sending: how are you"])
    held[0].fetch()
    held[0].abort()
    expect(page.locator("#outbox p")).to_have_count(0, timeout=30_000)
    expect(text).to_have_value("and")
    said = chat.conversation.messages.filter(kind="said")
    assert list(said.values_list("author", "text")) == [("otto", "Hi Mesh"), ("otto", "how are you")]

    page.get_by_role("button", name="Stop").first.click()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("button", name="Stop")).to_have_count(2)

    page.get_by_label("Observe").check()
    picker = page.get_by_label("Commitment", exact=True)
    flour = chat.commit_to("Order flour")
    expect(picker.locator("option")).to_have_count(3)
    expect(picker).to_have_value(str(hall.pk))
    commitments.close(hall, done=True)
    expect(picker).to_have_value("")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#refusal")).to_contain_text("needs an open commitment")
    expect(text).to_have_value("and")
    page.get_by_role("button", name="Drop").click()
    expect(page.locator("#rail [data-commitment]").first).to_contain_text("Dropped")
    assert fresh(flour).state == "dropped"


def test_a_member_is_added_and_removed_and_an_operator_inspects(page, operator, member):
    configure(commitments=True)
    room = Talk(operator, "room")
    memory = memories.remember_by_hand(room.conversation, "The safe code is quince", user=operator).memory
    commitment = room.commit_to("Order flour for the weekend")
    sign_in(page, operator)
    page.goto(room.conversation.get_absolute_url())
    page.get_by_role("link", name="Name and people").click()
    page.get_by_label("Name", exact=True).fill("Bakery")
    page.get_by_label("mia").check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#heading")).to_contain_text("Belongs to mia, otto.")
    lists = [f"/conversations/{tail}" for tail in ("", "memories/", "commitments/", f"{room.id}/details/")]
    for path in (*lists, commitment.get_absolute_url(), memory.get_absolute_url()):
        page.goto(path)
        assert layout_faults(page, sizes=[(390, 844)]) == [], path

    membership.set_members(room.conversation, [member], user=member)
    expect(page.get_by_role("heading", name=f"Room {room.id} is private")).to_be_visible()
    assert "quince" not in page.content()
    page.get_by_role("button", name="Inspect").click()
    expect(page.get_by_label("Memory", exact=True)).to_be_disabled()
    page.get_by_role("link", name="Bakery").click()
    expect(page.get_by_text("You are inspecting")).to_be_visible()
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
