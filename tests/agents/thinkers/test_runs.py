"""Stored runs of a thinker that is not the finder: starting, going on, the API and the pages."""

import re
import threading
from dataclasses import replace

import pytest
from django.db import connection
from django.test import Client
from django.urls import get_resolver
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.runs.models import Run
from agents.runs.page import RunFeed
from agents.runs.viewers import make_link
from agents.thinkers.models import RunArtifact
from decisions.models import Call, CallBody
from meshsite.thinker import Thinker, tool
from tests.agents.finders.running import carried_out, exported, new_run, write
from tests.agents.thinkers.running import THREAT, begin, install
from tests.faults.audit import course_of
from tests.meshsite.test_access import patterns
from tests.support import inbox
from tests.support.cast import ApiClient, signed_in
from tests.support.inbox import Inbox, Message
from tests.support.provider import Response

API = "/api/agents/price-change-finder/runs"


def test_a_run_stores_what_came_from_what_and_its_calls_are_on_the_ledger(run):
    assert (run.status, run.ended_by) == ("finished", "exhausted")
    tickets = run.artifacts.filter(noun="ticket").values_list("name", "text", "parent", "tool")
    assert list(tickets) == [
        ("t1", "Late parcel", "i1", "list_tickets"),
        ("t2", "Archived", "i1", "list_tickets"),
        ("t3", "Billed twice", "t1", "open_ticket"),
        ("t4", "New address", "t3", "open_ticket"),
    ]
    threat = run.artifacts.get(probability__gte=run.threshold)
    assert (threat.text, threat.parent, threat.verdict.followed) == (THREAT, "t3", "put in the answer")
    assert set(Call.objects.values_list("purpose", "cause_kind", "cause_id")) == {("thinker", "run", run.pk)}
    assert b"open_ticket on t2 was refused: It raised KeyError" in bytes(Call.objects.latest("pk").body.request)
    assert run.turns.get(number=2).record["moves"][0]["summary"] == "2 messages, 1 ticket"


def test_a_run_that_fails_at_every_call_goes_the_same_way_and_repeats_no_tool(
    run, decision_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    inbox.OPENINGS.touch()
    decision_model.requests.clear()
    decision_model.on_request = lambda request: Response({}, 429) if len(decision_model.posts) % 2 else None
    again, failures = begin(run.agent), 0
    while carried_out(again).status == "failed":
        again.resume()
        failures += 1
    assert (course_of(again), failures) == (course_of(run), 5)
    assert inbox.OPENINGS.read_text().splitlines() == ["Late parcel", "Archived", "Billed twice", "New address"]


def test_a_run_stops_at_its_first_good_answer(agent, decision_model, monkeypatch, operator):
    monkeypatch.setattr(inbox, "thinker", replace(inbox.thinker, stop_at_first=True))
    run = carried_out(begin(agent))
    assert (run.ended_by, run.turns.last().record["moves"]) == ("found", [])
    assert not run.artifacts.filter(parent="t4").exists()
    page = signed_in(operator).get(run.get_absolute_url()).text
    assert all(words in page for words in ("It had its answer, so no move ran.", "and left 1 untried"))


@pytest.mark.parametrize(("given", "ending"), [({}, "exhausted"), ({"finish_threshold": 0.9}, "finish")])
def test_the_model_may_finish_early_only_if_the_author_says_so(agent, decision_model, monkeypatch, given, ending):
    monkeypatch.setattr(inbox, "thinker", replace(inbox.thinker, **given))
    decision_model.judge = lambda name, question, state: "finish" if "finish" in question.get("criteria", ()) else None
    assert carried_out(begin(agent)).ended_by == ending


def test_cancelling_does_not_wait_for_a_slow_tool(agent, decision_model, monkeypatch):
    released = threading.Event()

    @tool("Wait", timeout=600)
    def wait(inbox: Inbox) -> Message:
        Run.objects.get().cancel()
        connection.close()
        released.wait(600)

    monkeypatch.setattr(inbox, "thinker", Thinker(objective="Wait.", start=Inbox, tools=[wait], answer=Message))
    run = carried_out(begin(agent))
    released.set()
    assert (run.status, run.artifacts.count(), run.turns.get().done) == ("cancelled", 1, False)


def test_a_worker_without_the_code_or_with_other_code_says_so(agent, decision_model, settings, monkeypatch, operator):
    run, shipped = begin(agent), settings.SHIPPED_THINKERS
    settings.SHIPPED_THINKERS = {}
    assert carried_out(run).error == "No thinker called 'inbox' is installed."
    assert signed_in(operator).get(f"/runs/{run.pk}/result/").status_code == 200

    settings.SHIPPED_THINKERS = shipped
    with monkeypatch.context() as patch:
        patch.setattr(inbox, "thinker", replace(inbox.thinker, answer=inbox.Ticket))
        run.resume()
        assert "has changed its answer since the run began" in carried_out(run).error
    run.resume()
    assert carried_out(run).status == "finished"


def test_a_packages_thinkers_are_offered_and_a_broken_one_says_why(operator, decision_model, tmp_path, monkeypatch):
    offers = {"angry": "tests.support.inbox", "gone": "no_such_module:thinker", "odd": "tests.support.inbox:MESSAGES"}
    monkeypatch.syspath_prepend(install(tmp_path, **offers))
    api, browser = ApiClient(operator), signed_in(operator)

    listed = {one["slug"]: one for one in api.get("/api/thinkers").json()}
    assert (listed["angry"]["name"], listed["angry"]["error"]) == ("Angry customers", None)
    assert listed["odd"]["error"] == "tests.support.inbox:MESSAGES is not a Thinker."
    page = browser.get("/runs/new/").text
    assert 'href="/runs/new/angry/"' in page
    assert "ModuleNotFoundError" in page
    assert "cannot be loaded" in browser.get("/runs/new/gone/", follow=True).text
    assert browser.get("/runs/new/os:system/").status_code == 404

    assert "Nobody has no inbox." in browser.post("/runs/new/angry/", {"input": "nobody"}).text
    started = browser.post("/runs/new/angry/", {"input": "sales", "agent": "assistant"})
    run = Run.objects.get()
    assert (started["Location"], run.input, run.agent.slug) == (f"/runs/{run.pk}/#play", "sales", "assistant")
    assert ProcrastinateJob.objects.get().args == {"run_id": run.pk}


def test_the_api_starts_reads_cancels_resumes_and_deletes_a_run(operator, decision_model):
    api = ApiClient(operator)
    started = api.post(API, {"thinker": "inbox", "input": "sales"})
    address = f"{API}/{started.json()['id']}"
    assert (started.status_code, started.json()["answer"]) == (202, [])
    assert [api.post(f"{address}/{verb}").json()["status"] for verb in ("cancel", "resume")] == ["cancelled", "queued"]
    carried_out(Run.objects.get())

    run = api.get(address).json()
    assert (run["kind"], run["thinker"], run["input"], run["judged"]) == ("thinker", "inbox", "sales", 5)
    value = {"text": THREAT, "subject": "Billed twice", "sent": "2026-03-01"}
    assert run["answer"] == [
        {"id": "m4", "text": THREAT, "value": value, "probability": 0.99, "conditions": [0.99], "parent": "t3"}
    ]
    assert run["refusals"] == [{"tool": "open_ticket", "input": "Archived", "reason": "It raised KeyError: 'Archived'"}]
    assert api.delete(address).status_code == 204
    assert (RunArtifact.objects.count(), CallBody.objects.count(), Call.objects.count()) == (0, 0, 5)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"thinker": "tests.support.inbox:thinker"}, "thinker"),
        ({"thinker": "inbox", "input": "nobody"}, "input"),
        ({"thinker": "inbox", "input": "a" * 10_001}, "input"),
        ({"thinker": "inbox", "finder": "actions"}, "finder"),
        ({"input": "sales"}, "input"),
    ],
)
def test_a_bad_start_names_its_field_and_stores_nothing(operator, body, field):
    refused = ApiClient(operator).post(API, body)
    assert (refused.status_code, refused.json()["detail"][0]["loc"], Run.objects.count()) == (422, ["body", field], 0)


def test_runs_of_both_kinds_are_listed_by_cursor(agent, assistant, auditor, tmp_path):
    runs = [begin(agent), new_run(agent, write(tmp_path)), begin(agent)]
    begin(assistant)
    api = ApiClient(auditor)
    first = api.get(API, {"limit": 2}).json()
    begin(agent)
    second = api.get(API, {"limit": 2, "cursor": first["next_cursor"]}).json()
    listed = [(one["id"], one["kind"]) for one in first["items"] + second["items"]]
    assert (listed, second["next_cursor"]) == ([(run.pk, run.kind_name) for run in reversed(runs)], None)
    assert api.get(API, {"cursor": "x"}).status_code == 422


def test_the_pages_show_the_run_in_its_own_words_also_to_an_audience(run, operator):
    browser, link = signed_in(operator), make_link(run, by=operator)
    pages = [browser.get(f"/runs/{run.pk}/{tail}").text for tail in ("", "result/", "turns/5/")]
    pages += [Client().get(f"{link}{tail}").text for tail in ("", "result/")] + [RunFeed().render(run, 0, True)]
    for page in pages:
        assert THREAT in page
        assert not re.search(r"\b(statement|folder|file)s?\b", re.sub(r"<[^>]*>", "", page))
    assert "The inbox support → Late parcel → Billed twice" in pages[1]
    assert not any("/admin/" in page or "✓ Right" in page for page in pages[3:])
    assert re.search(r"Angry customers.*support.*Found\">1<", browser.get("/runs/").text, re.DOTALL)

    rows, record = exported(browser, run)
    assert [(row["text"], row["value.sent"]) for row in rows] == [(THREAT, "2026-03-01")]
    assert (len(record["artifacts"]), len(record["turns"]), len(record["calls"])) == (10, 6, 5)


def test_a_values_text_stays_text_and_only_a_web_address_is_linked(agent, decision_model, monkeypatch, operator):
    monkeypatch.setitem(inbox.MESSAGES, "Late parcel", ["<b>cancel\0</b>", "/cancel/", "javascript:cancel()"])
    monkeypatch.setattr(Message, "url", property(lambda message: message.text), raising=False)
    run = carried_out(begin(agent, "<i>"))
    for tail in ("", "result/"):
        page = signed_in(operator).get(f"/runs/{run.pk}/{tail}").text
        assert ("<b>cancel" in page, 'href="javascript' in page, 'href="/cancel/"' in page) == (False, False, True)
    assert run.kind.as_object()["answer"][0]["value"]["text"] == "<b>cancel\0</b>"


def test_every_address_of_a_run_works_for_a_thinkers_or_is_not_found(run, operator):
    routes = [route for route in patterns(get_resolver()) if re.search(r"runs/<(int:)?run_id>", route)]
    found = set()
    for route in routes:
        path = re.sub(
            r"<[^>]*>", "1", re.sub(r"<(int:)?run_id>", str(run.pk), route).replace("<slug:slug>", run.agent.slug)
        )
        client = ApiClient(operator) if route.startswith("api/") else signed_in(operator)
        for method in (client.get, client.post) if "delete" not in route else ():
            if method(f"/{path}").status_code not in (404, 405, 422):
                found.add(re.sub(r".*run_id>/?", "", route).rstrip("/"))
    assert found == {
        *("", "turns/<int:number>", "result", "answer.csv", "record.json"),
        *("cancel", "resume", "keep-reading", "share", "marks"),
    }
