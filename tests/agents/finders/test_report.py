"""A run's report: what it says, its Excel file, and the links that open it and nothing else."""

import re
from datetime import timedelta
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.test import Client
from django.utils import timezone
from lxml import etree, html

from agents.finders.models import Run, RunDocument
from agents.finders.report.contents import Options, report_of
from agents.finders.report.links import make_report_link
from agents.finders.saved import deleting
from agents.finders.starting import delete_run
from agents.finders.table import checks
from agents.finders.views import report as views
from agents.runs.viewers import make_link
from tests.agents.finders.running import carried_out, new_run
from tests.agents.finders.test_best_first import builtin, start  # noqa: F401
from tests.agents.finders.test_saved_folders import POOL, saved  # noqa: F401
from tests.agents.finders.test_table import (  # noqa: F401
    GATE,
    HALL,
    LUNCH,
    TEA,
    client,
    run,
    run_on,
    statement,
    words,
)
from tests.meshsite.test_access import ROWS, opens
from tests.support.cast import ApiClient

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

# ruff: noqa: F811
PARTIAL = "Not everything was read, so rows may be missing."


def sheets(response):
    """Returns each sheet's rows, read from the file's own XML. It fails on any cell that is not text."""
    with ZipFile(BytesIO(response.content)) as file:
        strings = ["".join(item.itertext()) for item in etree.fromstring(file.read("xl/sharedStrings.xml"))]
        parts = [etree.fromstring(file.read(f"xl/worksheets/sheet{number}.xml")) for number in (1, 2)]
    for part in parts:
        assert not [*part.iter("{*}f", "{*}hyperlink")]
        assert {cell.get("t") for cell in part.iter("{*}c") if len(cell)} == {"s"}
    return [
        [[strings[int(cell[0].text)] if len(cell) else "" for cell in row] for row in part.iter("{*}row")]
        for part in parts
    ]


def both(client, page, excel, **query):
    """Returns the words of the page, and those of the Excel file."""
    return words(client.get(page, query)), str(sheets(client.get(excel, query)))


def of_run(client, run, **query):
    return both(client, f"/runs/{run.pk}/report/", f"/runs/{run.pk}/report.xlsx", **query)


def of_link(link, **query):
    return both(Client(), link, f"{link}report.xlsx", **query)


def first_cells(client, run):
    page = html.fromstring(client.get(f"/runs/{run.pk}/report/").text)
    return [
        " ".join(cell.text_content() for cell in row.xpath("th|td[@data-label]")) for row in page.xpath("//tbody/tr")
    ]


def test_a_report_is_the_corrected_table_in_date_order_and_says_who_checked_what(run, client, operator, administrator):
    assert first_cells(client, run) == ["– £2 1 May", "– £4 1 May", "£10 £12 1 July"]
    for text in of_run(client, run):
        assert "Every file was read in full." in text
        assert "Nobody has checked these rows." in text
        assert "The hall fee rises from £10 to £12 on 1 July." in text
        assert "Remember that the hall fee" in text

    checks.mark([statement(run, TEA)], False, by=administrator)
    checks.mark([statement(run, HALL), statement(run, LUNCH)], True, by=operator)
    checks.correct(statement(run, HALL), {(0, "now"): "£13"}, by=administrator)
    checks.leave_note(statement(run, HALL), "Ann says so.", by=operator)
    assert first_cells(client, run) == [
        "£10 £13* 1 July",
        "With no year given",
        "– £12.00 July 1st",
        "With no clear date",
        "– – –",
    ]
    today = f"{timezone.now():%-d %B %Y}"
    for text in of_run(client, run):
        assert "2 of the 3 rows were checked by ada and otto. 1 sentence was ruled out by ada." in text
        assert f"Confirmed by otto, {today}." in text
        assert f"“Now” corrected by ada, {today} (the model had “£12”)." in text
        assert f"Added by otto, {today}." in text
        assert "Its blank cells have not been looked for." in text
        assert "Note by otto: Ann says so." in text
        assert TEA not in text
    assert not any("Ann says so" in text for text in of_run(client, run, notes="false"))


def test_a_report_names_each_file_that_was_not_read_and_why(agent, folder, decision_model, client):
    run = carried_out(new_run(agent, folder))
    RunDocument.objects.filter(file__run=run, file__name="notes.txt").update(unread=["Page 2 is a scan."])
    for text in of_run(client, run):
        assert f"{PARTIAL} 2 of 4 files could not be read. 1 file could be read only in part." in text
        assert "read in full" not in text
        assert all(file.name in text and file.refusal in text for file in run.files.filter(state="refused"))
        assert "Page 2 is a scan." in text
    assert "1 row" in of_run(client, run)[0]


def test_a_run_that_stopped_when_its_finds_dried_up_never_looks_complete(start, client):
    run = carried_out(start())
    left = run.statements.filter(probability=None)
    in_one_file = f"{left.filter(file__name='0.txt').count()} of 50 not read"
    for text in of_run(client, run):
        assert f"{PARTIAL} {left.count()} of 150 sentences were not read." in text
        assert "but that is an estimate" in text
        assert in_one_file in text
    run.keep_reading(everything=True)
    assert [gap.kind for gap in report_of(run, Options()).gaps] == ["running", "unread"]
    assert report_of(carried_out(run), Options()).gaps == []
    assert [gap.kind for gap in report_of(run, Options(threshold=0.1)).gaps] == ["under_floor"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda run: Run.objects.update(status="failed", error="Our secret host"), "A fault stopped the search"),
        (lambda run: Run.objects.update(status="cancelled"), "Someone stopped the search"),
        (lambda run: run.files.filter(number=1).update(split_turn=None), "The search did not get to 1 of 2 files."),
        (
            lambda run: run.statements.filter(plain__startswith=LUNCH).update(screened=True),
            "1 of 6 sentences was skipped.",
        ),
        (
            lambda run: (Run.objects.update(builtin=True), RunDocument.objects.update(english=False)),
            "2 files may not be in English.",
        ),
    ],
)
def test_each_other_way_of_reading_less_is_at_the_top(run, client, operator, change, said):
    change(run)
    for text in of_run(client, run):
        assert f"{PARTIAL} {said}" in text
        assert "Our secret host" not in text
    given = ApiClient(operator).get(f"/api/agents/{run.agent.slug}/runs/{run.pk}/report").json()
    assert (given["complete"], len(given["not_read"])) == (False, 1)


def test_a_page_that_is_cut_short_says_so_and_the_excel_file_is_whole(run, client, monkeypatch):
    monkeypatch.setattr(views, "ROWS_ON_THE_PAGE", 1)
    monkeypatch.setattr(views, "FILES_ON_THE_PAGE", 1)
    run.files.update(split_turn=None)
    page, excel = of_run(client, run)
    assert "3 rows, in date order This page leaves out the last 2." in page
    assert "minutes.md and 1 more, which the Excel file lists" in page
    assert HALL not in page
    assert HALL in excel


@pytest.mark.parametrize(
    "typed", ["=1+1", "{=A1}", "@SUM(A1)", "0012", "http://example.org/", "<r><t>x</t></r>", "<b>&P"]
)
def test_peoples_text_stays_text(run, client, operator, typed):
    Run.objects.update(objective=typed, columns=[*run.columns, {"name": typed, "kind": "name", "question": "Who?"}])
    run.files.filter(number=1).update(name=typed)
    checks.correct(statement(run, HALL), {(0, "was"): typed}, by=operator)
    run.statements.filter(plain__startswith=HALL).update(plain=typed)
    table = sheets(client.get(f"/runs/{run.pk}/report.xlsx"))[0]
    assert table[0][0] == typed
    assert [row[3] for row in table if row[:1] == ["Was"]] == [typed]
    assert [typed, "£12", "1 July", "", typed, typed] in [row[:6] for row in table]
    assert html.fromstring(client.get(f"/runs/{run.pk}/report/").text).findtext(".//h1") == typed


def test_a_report_link_opens_the_report_and_nothing_else(run, operator):
    checks.leave_note(statement(run, HALL), "Ann says so.", by=operator)
    link, holder = make_report_link(run, Options(notes=False), by=operator)[1], Client()
    for text in of_link(link, threshold=0, notes="true"):
        assert HALL in text
        assert not [hidden for hidden in (GATE, LUNCH, "Ann says so") if hidden in text]
    page = html.fromstring(holder.get(link).text)
    assert page.xpath("//body//@href | //body//@action | //@ws-connect") == ["#main", f"{link}report.xlsx"]

    watched = [(method, path.format(secret=link.split("/")[2])) for _, method, path in ROWS if "/watch/" in path]
    assert len(watched) >= 7
    for method, path in watched:
        for address in {path, path.replace("/watch/", "/report/")} - {link}:
            if method == "GET":
                assert holder.get(address).status_code == 404, address
        assert method == "GET" or not opens(path, holder)
    assert holder.get(make_link(run, by=operator).replace("/watch/", "/report/")).status_code == 404


def test_a_link_keeps_the_threshold_and_the_notes_that_it_was_made_with(run, client, operator):
    checks.leave_note(statement(run, HALL), "Ann says so.", by=operator)
    result = html.fromstring(client.get(f"/runs/{run.pk}/result/?threshold=0.3").text)
    report = html.fromstring(client.get(result.xpath("//a[.='Report']/@href")[0]).text)
    made = client.post(report.xpath("//a[.='Share']/@href")[0], {"days": "never", "notes": "on", "name": "Committee"})
    assert "Works until it is revoked, with notes, at a threshold of 0.30" in words(made)
    for text in of_link(re.search(r"testserver(/report/[\w-]+/)", made.text)[1]):
        assert GATE in text
        assert "adds rows that are less certain (threshold 0.30 in place of 0.50)" in text
        assert "Ann says so." in text
    assert "Committee" not in client.get(f"/runs/{run.pk}/share/").text


@pytest.mark.parametrize("ending", ["expires", "is revoked", "loses its run"])
def test_a_link_that_has_ended_says_so_and_shows_nothing(run, client, operator, ending):
    link, path = make_report_link(run, Options(), by=operator, days=7)
    assert timedelta(days=6.9) < link.expires_at - timezone.now() <= timedelta(days=7)
    assert Client().get(path, headers={"HX-Request": "true"}).status_code == 204
    if ending == "expires":
        run.links.update(expires_at=timezone.now())
        assert "Expired" in words(client.get(f"/runs/{run.pk}/report/share/"))
    elif ending == "is revoked":
        client.post(f"/runs/{run.pk}/report/share/{link.pk}/revoke/")
    else:
        delete_run(run, by=operator)
    for reply in (
        Client().get(path),
        Client().get(f"{path}report.xlsx"),
        Client().get(path, headers={"HX-Request": "1"}),
    ):
        assert reply.status_code == 404
        assert "Ask whoever sent you the report" in reply.text
        assert HALL not in reply.text


def test_a_folder_leads_to_its_latest_report_and_what_is_deleted_is_in_none(saved, client, operator):
    saved.add({"pool.txt": POOL})
    first = saved.run()
    checks.leave_note(statement(first, "The pool"), "Ask about the pool.", by=operator)
    runs = [first, saved.run()]
    page = html.fromstring(client.get(saved.folder.get_absolute_url()).text)
    assert page.xpath("//a[.='Report']/@href") == [f"/runs/{runs[1].pk}/report/"]
    links = [make_report_link(run, Options(), by=operator)[1] for run in runs]
    for text in (text for link in links for text in of_link(link)):
        assert POOL in text
        assert "Ask about the pool." in text

    deleting.delete_file(saved.folder.files.get(name="pool.txt"), by=operator)
    for text in (text for link in links for text in of_link(link)):
        assert "pool" not in text
        assert HALL in text
        assert re.search(rf"{PARTIAL} 1 of \d files was deleted after the search\.", text)
        assert "could not be read" not in text
    deleting.delete_folder(saved.folder, by=operator)
    assert [Client().get(link).status_code for link in links] == [404, 404]


def test_the_api_gives_the_report_and_makes_lists_and_revokes_its_links(run, operator):
    api, address = ApiClient(operator), f"/api/agents/{run.agent.slug}/runs/{run.pk}/report"
    report = api.get(address, {"threshold": 0.3}).json()
    assert (report["complete"], report["not_read"], report["threshold"]) == (True, [], 0.3)
    assert [row["text"][:3] for row in report["rows"]] == ["Tea", "Tea", "The", "The"]
    assert ["£10", "£12", "1 July"] in [row[:3] for row in sheets(api.get(f"{address}.xlsx"))[0]]

    make_link(run, by=operator)
    assert api.delete(f"{address}/links/{run.links.get().pk}").status_code == 404
    assert api.post(f"{address}/links", {"expires_in_days": 0}).json()["detail"][0]["loc"][-1] == "expires_in_days"
    usual, lasting = (
        api.post(f"{address}/links", body).json() for body in ({}, {"expires_in_days": None, "name": "Ann"})
    )
    assert (usual["notes"], usual["expires_at"] is None, lasting["expires_at"]) == (False, False, None)
    url = usual.pop("url")
    assert HALL in Client().get(url).text
    assert api.get(f"{address}/links").json() == [usual, {name: lasting[name] for name in usual}]
    assert api.delete(f"{address}/links/{usual['id']}").status_code == 204
    assert Client().get(url).status_code == 404
    assert list(run.agent.events.values_list("action", flat=True)[:2]) == [
        "revoked a report link",
        "made a report link",
    ]


def test_the_answer_so_far_shows_quotes_without_their_markup(run, client):
    quotes = html.fromstring(client.get(f"/runs/{run.pk}/").text).xpath("//*[@id='found']//q/text()")
    assert quotes[0] == "The hall fee rises from £10 to £12 on 1 July."
