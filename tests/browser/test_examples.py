from playwright.sync_api import expect

from agents.named.models import Example
from tests.support.browser import sign_in
from tests.support.layout import layout_faults
from tests.support.named import make_decision

ROWS = [
    "Ticket;Model said;Closed in",
    *(f"Invoice number {n} is wrong;sales;Billing" for n in range(20)),
    "The invoice page crashes;sales;billing",
    "Where is my parcel?;sales;shipping",
]


def test_from_a_file_through_measuring_to_a_corrected_label(page, worker, decision_model, assistant, operator):
    decision_model.judge = lambda name, question, state: "technical" if "crashes" in state else "billing"
    sign_in(page, operator)
    page.goto(make_decision(assistant).get_absolute_url())
    page.get_by_role("link", name="Examples", exact=True).click()
    page.get_by_role("link", name="Import a file").click()
    file = {"name": "tickets.csv", "mimeType": "text/csv", "buffer": "\r\n".join(ROWS).encode("cp1252")}
    page.get_by_label("A CSV or Excel file").set_input_files(file)
    expect(page.get_by_text("Choose the column that holds the labels.")).to_be_visible()
    page.get_by_label("The label for “queue” is in").select_option(label="Closed in")
    expect(page.get_by_role("list", name="Rows that cannot be used")).to_contain_text("Row 23:")
    assert layout_faults(page) == []
    page.get_by_role("button", name="Add 21 examples").dblclick()
    expect(page.get_by_text("Added 21 examples. Rows left out: 1.")).to_be_visible()
    assert layout_faults(page) == []

    page.get_by_role("link", name="Measure", exact=True).click()
    page.get_by_role("button", name="Measure 21 examples").click()
    expect(page.locator("#accuracy")).to_contain_text("95% (77 to 100%, n = 21)")
    assert layout_faults(page) == []
    page.get_by_role("region", name="The matrix").get_by_role("link", name="1").click()
    page.get_by_role("link", name="The invoice page crashes").click()
    page.get_by_label("queue").select_option("technical")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("now technical")).to_be_visible()
    assert Example.objects.get(source="correction").labels == {"queue": "technical"}
