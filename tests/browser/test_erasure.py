from playwright.sync_api import expect

from tests.agents.conversations.talking import Talk, fresh
from tests.agents.erasure.planting import NAME
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


def test_an_administrator_unticks_a_namesake_and_erases_the_rest(administrator, member, worker, page):
    chat = Talk(member).conversation
    towns = ("Mill Lane", "Leeds", "York")
    said = [chat.messages.create(kind="said", author="mia", text=f"{NAME} of <b>{town}</b> rang.") for town in towns]
    sign_in(page, administrator)
    page.goto("/settings/erasure/")
    page.get_by_label("Name, address or reference").fill("zoe quillfeather")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="3 of 3 ticked")).to_be_visible()
    expect(page.locator("mark")).to_have_count(0)
    page.get_by_role("button", name="Inspect it").click()
    expect(page.locator(".excerpt").nth(1)).to_have_text(f"{NAME} of <b>Leeds</b> rang.")
    assert layout_faults(page) == []

    # The second comes before the first is answered.
    page.get_by_role("checkbox").evaluate_all("boxes => boxes.slice(1).forEach(box => box.click())")
    expect(page.get_by_role("heading", name="1 of 3 ticked")).to_be_visible()
    page.get_by_role("checkbox").nth(2).press("Space")
    expect(page.get_by_role("checkbox").nth(2)).to_be_checked()
    expect(page.get_by_role("checkbox").nth(2)).to_be_focused()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase 2 matches").click()
    expect(page.get_by_role("row", name="Matches erased")).to_contain_text("2")
    assert [fresh(message).text for message in said] == ["[erased]", said[1].text, "[erased]"]
    page.go_back()
    expect(page.locator("body")).not_to_contain_text("quillfeather", ignore_case=True)
