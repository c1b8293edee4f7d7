"""Every download is on the event log. New routes are found through the table of routes in test_access.py."""

import re
from pathlib import Path

from django.test import Client

from agents.models import Event
from agents.sealing.sealer import seal_all
from agents.web import downloads
from tests.meshsite.test_access import PRIVATE, ROWS, world  # noqa: F401
from tests.support.cast import ApiClient, signed_in

ROOT = Path(__file__).parents[2]
SENDS_A_FILE = re.compile(
    r"content.disposition|as_attachment|\b(FileResponse|StreamingHttpResponse|StreamingResponse)\(", re.IGNORECASE
)
# The walk finds these by itself. They are listed so that it cannot pass by finding nothing.
KNOWN = {
    *("/admin/decisions/call/export.csv", "/admin/decisions/call/{call}/request/", "/review/consent/labels.csv"),
    *("/runs/{run}/table.csv", "/runs/{thought}/record.json", "/report/{report_secret}/report.xlsx"),
    *("{api}/runs/{run}/report.xlsx", "{named_api}/examples.csv", "{named}/examples/export.csv"),
    *("/settings/events/export.csv", "/api/ledger/checkpoint", "/admin/evidence/bundle.zip", "/api/ledger/bundle.zip"),
}


def logged():
    return Event.objects.filter(action=downloads.DOWNLOADED)


def is_a_file(response):
    read_in_place = response.get("Content-Type", "").startswith(("text/html", "application/json", "text/plain"))
    return response.status_code == 200 and ("Content-Disposition" in response or not read_in_place)


def walk(names, user, templates):
    """Returns, for each of these addresses that gives a file, how many events that left."""
    browser, program, found = signed_in(user), ApiClient(user), {}
    for template in templates:
        path, before = template.format(**names), logged().count()
        if is_a_file((program if path.startswith("/api/") else browser).get(path)):
            found[template] = logged().count() - before
    return found


def test_every_route_that_gives_a_file_logs_it_without_its_name(world, administrator, monkeypatch):  # noqa: F811
    seal_all()
    found = walk(world, administrator, [template for _, method, template in ROWS if method == "GET"])
    assert found.keys() >= KNOWN
    assert [template for template, events in found.items() if not events] == []
    assert not re.search(f"{PRIVATE}|notes.txt|{world['report_secret']}", str(list(logged().values())))
    assert logged().filter(detail=f"The text of file 1 of run {world['run']}, through the API").exists()

    Client().get(f"/report/{world['report_secret']}/report.xlsx")
    by_link = f"The report of run {world['run']}, as an Excel file, through link {world['report_link']}"
    assert logged().values_list("username", "agent__slug", "detail")[0] == ("(visitor)", world["slug"], by_link)

    monkeypatch.setattr(downloads, "log_download", lambda *arguments: None)
    assert set(walk(world, administrator, KNOWN).values()) == {0}


def test_no_other_module_sends_a_file():
    """This finds what the walk cannot, such as a file that answers a POST."""
    sources = (path for package in ("agents", "decisions", "meshsite") for path in (ROOT / package).rglob("*.py"))
    senders = {str(path.relative_to(ROOT)) for path in sources if SENDS_A_FILE.search(path.read_text())}
    assert senders == {"agents/web/downloads.py"}


def test_an_export_is_logged_for_each_agent_in_it_without_what_was_searched_for(auditor, agent, assistant):
    signed_in(auditor).get("/admin/decisions/call/export.jsonl", {"q": PRIVATE, "since": "2026-03-01"})
    detail = "Filtered calls from 2026-03-01, as JSON Lines"
    assert set(logged().values_list("username", "agent", "detail")) == {
        ("audrey", each.pk, detail) for each in (agent, assistant)
    }


def test_a_refused_download_is_not_logged(auditor, member):
    assert signed_in(member).get("/admin/decisions/call/export.csv").status_code == 403
    assert signed_in(auditor).get("/admin/decisions/call/export.csv?since=never").status_code == 400
    assert not logged().exists()
