from playwright.sync_api import expect

from agents.named.models import NamedDecision
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


def test_an_operator_goes_from_the_home_page_to_a_token_and_a_snippet(page, operator, decision_model):
    sign_in(page, operator)
    page.get_by_role("link", name="Connect your app").click()
    page.get_by_label("Name", exact=True).fill("tickets")
    page.get_by_label("Threshold").fill("0.9")
    for words in ("Is it spam?", "Is it urgent?"):
        page.get_by_role("button", name="Add a question").click()
        page.keyboard.type(words)
        page.get_by_label("Type").last.select_option("noul")
    page.get_by_role("button", name="Remove").nth(1).click()
    expect(page.locator("[data-count]").first).to_have_text("3 options.")
    assert layout_faults(page) == []
    page.get_by_role("button", name="Save").click()

    page.get_by_label("Text, or JSON").fill("I was charged twice.")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#trial")).to_contain_text("queue billing accepted")
    page.get_by_role("button", name="Make a token for asking").click()
    expect(page.locator("#secret")).to_contain_text("export MESHSITE_TOKEN=msh_")
    expect(page.locator("#snippet-curl")).to_contain_text("/decisions/tickets/ask")
    assert layout_faults(page) == []

    decision = NamedDecision.objects.get()
    assert [each.instructions for each in decision.current.questions.values()][1:] == ["Is it urgent?"]
    assert operator.tokens.get().ask_only == decision.agent
