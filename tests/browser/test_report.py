from contextlib import closing

import pypdfium2
import pytest
from playwright.sync_api import expect

from tests.agents.finders.running import reads_on
from tests.agents.finders.test_table import run_on
from tests.support.browser import sign_in
from tests.support.layout import layout_faults

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

MONTHS = ["January", "March", "May", "July", "September", "November"]
MINUTES = "# Fees in 2025\n\n" + "\n\n".join(
    f"The fee rises from £{n} to £{n + 50} on {n} {MONTHS[n % 6]}." for n in range(1, 29)
)


def printed(page):
    with closing(pypdfium2.PdfDocument(page.pdf(format="A4"))) as document:
        return [sheet.get_textpage().get_text_bounded() for sheet in document]


@pytest.fixture
def run(agent, decision_model, tmp_path):
    decision_model.judge = reads_on
    (tmp_path / "scan.txt").touch()
    return run_on(agent, tmp_path, MINUTES)


def test_a_committee_reads_prints_and_downloads_a_report_until_its_link_is_revoked(run, page, operator):
    sign_in(page, operator)
    page.goto(f"/runs/{run.pk}/result/")
    page.get_by_role("link", name="Report").click()
    page.get_by_role("link", name="Share").click()
    page.get_by_label("Who is it for?").fill("The committee")
    page.get_by_role("button", name="Make a link").click()
    link = page.locator("#link").inner_text()
    assert layout_faults(page) == []

    committee = page.context.browser.new_page(color_scheme="dark")
    committee.clock.install()
    committee.goto(link)
    expect(committee.locator("[data-label=From]").first).to_have_text("6 January")
    assert layout_faults(committee) == []
    sheets = printed(committee)
    assert len(sheets) > 1
    for number, sheet in enumerate(sheets, 1):
        assert "Not everything was read" in sheet
        assert f"Page {number} of {len(sheets)}" in sheet
        assert "Excel file" not in sheet
    assert "Was Now From" in sheets[1]
    assert "scan.txt" in sheets[-1]
    with committee.expect_download() as download:
        committee.get_by_role("link", name="Excel file").click()
    assert download.value.suggested_filename.endswith(".xlsx")

    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("The link no longer works.")).to_be_visible()
    committee.clock.fast_forward(15_000)
    expect(committee.locator("h1")).to_have_text("This link does not work")
