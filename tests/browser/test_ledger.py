import pytest
from playwright.sync_api import expect

from tests.agents.ledger.calls import judge, row
from tests.decisions.asking import ask
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


@pytest.fixture
def call(assistant, decision_model):
    answer = {"type": "choice", "choice": "reply", "probabilities": {"reply": 0.82, "react": 0.11, "ignore": 0.07}}
    decision_model.will_send({"answers": {"next": answer}}, headers={"x-typesafe-request-id": "req_7"})
    call = ask(assistant).call
    judge(call, probability=0.82)
    return call


def test_an_auditor_finds_a_call_and_opens_it(call, agent, auditor, page):
    for _ in range(50):
        row(agent)
    sign_in(page, auditor)
    page.get_by_role("link", name="Open the ledger").click()
    page.get_by_role("link", name="Older →").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="Newest").click()
    expect(page.locator("tbody tr")).to_have_count(50)

    assert layout_faults(page, sizes=[(390, 844)], may_scroll="pre") == []
    page.get_by_label("Agent").select_option("Mesh")
    page.get_by_label("Request id").fill("req_7")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2

    page.get_by_role("link", name=str(call.pk), exact=True).click()
    expect(page.locator(".sentence")).to_contain_text("“reply” won at 0.82, reaching the threshold of 0.50")
    expect(page.locator(".bar")).to_have_count(3)
    assert layout_faults(page) == []
    expect(page.locator("header time")).not_to_contain_text("UTC")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Request", exact=True).get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").encode() == bytes(call.body.request)
