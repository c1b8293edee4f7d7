from playwright.sync_api import expect

from agents.ledger.evidence import check
from agents.sealing.sealer import seal_all
from tests.agents.sealing.ledger import call_with_bodies
from tests.support.browser import sign_in
from tests.support.layout import layout_faults


def test_an_operator_erases_a_call_takes_a_bundle_that_holds_and_finds_both_on_the_log(agent, operator, page, capsys):
    _, erased = call_with_bodies(agent), call_with_bodies(agent)
    sign_in(page, operator)
    page.goto(f"/admin/decisions/call/{erased.pk}/change/")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Erase the bodies").click()
    expect(page.get_by_role("region", name="Request")).to_contain_text("Erased on request")
    seal_all()

    page.get_by_role("link", name="Ledger").first.click()
    page.get_by_role("link", name="Evidence").click()
    assert layout_faults(page) == []
    page.get_by_label("Agent").select_option(agent.slug)
    page.get_by_label("Include requests").check()
    for _ in "12":
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the bundle").click()
    assert check.main([str(download.value.path()), "--fingerprint", page.locator("#fingerprint").inner_text()]) == 0
    assert "Calls with bodies: 1" in capsys.readouterr().out

    page.goto("/settings/events/")
    expect(page.locator("tbody")).to_contain_text("Erased a call's bodies")
    assert layout_faults(page) == []
    page.get_by_label("Action").select_option("downloaded a file")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(2)
