import csv
import io
import json
import re

import pytest
from django.test import Client
from lxml import html

from agents.finders.models import Finder
from agents.runs.viewers import make_link
from decisions.maintenance import remove_bodies_of
from decisions.models import Call
from tests.agents.finders.running import carried_out, downloaded, new_run, write
from tests.support.cast import signed_in

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def client(operator):
    return signed_in(operator)


def test_the_run_page_still_draws_every_turn_once_the_bodies_are_pruned(client, run):
    remove_bodies_of("run", [run.pk])
    page = "".join(client.get(f"/runs/{run.pk}/turns/{n}/").text for n in range(1, run.turn_count + 1))
    assert re.findall(r'<article id="turn-(\d+)" class', page) == [str(n) for n in range(1, run.turn_count + 1)]
    assert "The file is an image, not a document." in page
    assert all(f"/{call.pk}/" in page for call in Call.objects.all())


def test_the_slider_moves_the_threshold_without_a_call(client, run, decision_model):
    calls = len(decision_model.posts)
    at = {p: client.get(f"/runs/{run.pk}/result/", {"threshold": p}).context for p in (0.5, 0.3)}
    assert [found.finding.statement.probability for found in at[0.5]["lines"]] == [0.99]
    assert at[0.5]["near_misses"][0].finding.statement.text == "The fee may rise."
    assert [found.finding.statement.probability for found in at[0.3]["lines"]] == [0.99, 0.4]
    finding = at[0.5]["lines"][0].finding
    assert (finding.before, finding.after) == ("Ms. Lee was late.", "Carried.")
    assert len(decision_model.posts) == calls


def test_a_statement_opens_its_document_at_its_place(client, run):
    statement = run.statements.get(probability=0.99)
    page = client.get(f"/runs/{run.pk}/documents/{statement.file.number}/", {"statement": statement.number}).text
    (text,) = html.fromstring(page).find_class("document-text")
    assert text.get_element_by_id("quote").text == statement.text
    assert f"Ms. Lee was late. {statement.text} Carried." in text.text_content()


def test_markup_and_formulas_stay_text(client, agent, tmp_path, decision_model):
    files = {f"=1+1 {MARKUP}.csv": f"=SUM(1) the fee rises {MARKUP}".encode()}
    run = carried_out(new_run(agent, write(tmp_path, files)))
    for tail in ("", "result/", "documents/1/?statement=1"):
        page = client.get(f"/runs/{run.pk}/{tail}").text
        assert "&lt;img src=x" in page
        assert MARKUP not in page
    _, row = csv.reader(io.StringIO(downloaded(client.get(f"/runs/{run.pk}/answer.csv"))))
    assert (row[0][:5], row[5][:5]) == ("'=1+1", "'=SUM")


def test_the_json_export_holds_the_whole_record(client, run):
    record = json.loads(downloaded(client.get(f"/runs/{run.pk}/record.json")))
    assert [len(record[part]) for part in ("files", "statements", "turns", "calls")] == [4, 6, 8, Call.objects.count()]
    texts = {file["name"]: file["text"] for file in record["files"]}
    assert all(texts[s["file_name"]][s["start"] : s["end"]] == s["text"] for s in record["statements"])


def test_an_audience_link_opens_one_run_and_nothing_else_until_it_is_revoked(client, run, operator):
    assert "can read the text of the folder" in client.get(f"/runs/{run.pk}/share/").text
    link, audience = make_link(run, by=operator), Client()
    pages = [audience.get(link + tail) for tail in ("", "result/", "screened/", "documents/1/")]
    assert [page.status_code for page in pages] == [200] * 4
    assert not any(re.search(r'"/(admin|runs|settings)/', page.text) for page in pages)
    assert audience.get(f"{link}record.json").status_code == 404
    assert audience.get(run.get_absolute_url()).status_code == 302

    client.post(f"/runs/{run.pk}/share/{run.links.get().pk}/revoke/")
    assert audience.get(link).status_code == 404


def test_a_long_run_shows_an_estimate_before_it_starts(client, decision_model):
    form = {"source": "upload", "finder": "price-changes", "agent": "price-change-finder"}
    manifest = json.dumps([[f"{n}.txt", 9000] for n in range(300)])
    page = client.post("/runs/estimate/", form | {"manifest": manifest}).text
    assert re.search(r"About \d+ minutes,</strong> for 300 files", page)


def test_a_finder_can_be_tried_before_it_is_saved(client, decision_model):
    typed = {"objective": "Find fees.", "conditions": "A?\r\n\r\nB?", "threshold": 0.5, "agent": "assistant"}
    rows = client.post("/finders/try/", typed | {"sentences": "the fee rises\r\nLunch was good."}).context["rows"]
    assert [(text, round(judgement.probability, 2)) for text, judgement, *_ in rows] == [
        ("the fee rises", 0.98),
        ("Lunch was good.", 0),
    ]
    assert (Call.objects.get().purpose, Finder.objects.count()) == ("finder_trial", 2)
    assert "1 to 20 statements" in client.post("/finders/try/", typed | {"sentences": "One more.\n" * 21}).text


def test_a_finder_is_made_in_the_browser_and_the_demos_cannot_be_deleted(client):
    typed = {
        "name": "Leaky roofs",
        "objective": "Find leaks.",
        "threshold": 0.7,
        "finish_threshold": 0,
        "turn_budget": 50,
    }
    client.post("/finders/new/", typed)
    assert Finder.objects.get(slug="leaky-roofs").conditions == []
    assert client.post("/finders/leaky-roofs/delete/").status_code == 302
    assert client.post("/finders/price-changes/delete/").status_code == 404
