from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.models import Event
from agents.named import outcomes
from agents.named.examples import sample, store
from agents.named.models import Example, ReportedOutcome
from decisions.askers import Cause
from decisions.maintenance import prune_expired_bodies, remove_bodies_of
from decisions.models import Call, CallBody, DecisionSettings
from decisions.questions import Choice, YesNo
from tests.agents.documents.samples import xlsx
from tests.agents.named.examples import API, PAGE, as_file, asked, downloaded, give, stored, upload
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import actions_on, parse
from tests.support.database import as_owner
from tests.support.named import TICKET_QUESTIONS, make_decision

BILLING, SALES = {"queue": "billing"}, {"queue": "sales"}


@pytest.fixture
def decision(assistant):
    return make_decision(assistant)


@pytest.fixture
def api(operator):
    return ApiClient(operator)


def post(api, *examples):
    return api.post(f"{API}/examples", {"examples": [{"state": s, "labels": labels} for s, labels in examples]})


def problems(response):
    assert response.status_code == 422
    return [(".".join(map(str, each["loc"][1:])), each["msg"]) for each in response.json()["detail"]]


def form_on(client, address, posts_to):
    return next(each for each in actions_on(address, client.get(address)) if posts_to in each.address)


def test_a_text_is_stored_once_and_its_latest_label_counts(decision, api):
    first = post(api, ("My bill", SALES), ({"z": "Late", "a": [1]}, {"queue": " Billing"}))
    assert (first.status_code, first.json()["added"]) == (201, 2)
    again = post(api, ("My bill", BILLING), ({"z": "Late", "a": [1]}, BILLING), ("New", SALES)).json()
    assert (again["added"], again["updated"], again["unchanged"]) == (1, 1, 1)
    assert stored(decision) == {"My bill": BILLING, '{"z": "Late", "a": [1]}': BILLING, "New": SALES}
    assert list(store.labelled(decision, "queue")[1].state) == ["z", "a"]


@pytest.mark.parametrize(
    ("example", "field"),
    [
        (("Text", {"queue": "shipping"}), "examples.1.labels.queue"),
        (("Text", {"team": "sales"}), "examples.1.labels.team"),
        (("Text", {}), "examples.1.labels"),
        ((" ", SALES), "examples.1.state"),
        ((7, SALES), "examples.1.state"),
        (("a\0b", SALES), "examples.1.state"),
    ],
)
def test_one_bad_example_is_named_and_none_is_added(decision, api, example, field):
    assert [name for name, _ in problems(post(api, ("Good", SALES), example))] == [field]
    assert not stored(decision)


def test_a_file_with_bad_rows_adds_nothing_until_they_may_be_skipped(decision, api):
    content = "id;Ticket;Team\n1;My bill;Billing\n2;Where is it;shipping\n3;;sales\n4;More seats;sales\n"
    assert [message[:6] for _, message in problems(upload(api, content))] == ["Row 3:", "Row 4:", "2 of 4"]
    assert not stored(decision)
    reply = upload(api, content, skip_bad_rows="true").json()
    assert (reply["added"], [each["row"] for each in reply["skipped"]]) == (2, [3, 4])
    assert (reply["text_columns"], reply["label_columns"]) == (["Ticket"], {"queue": "Team"})


def test_columns_in_doubt_are_asked_for(decision, api):
    cells = [("subject", "details", "first", "final"), ("My bill", "Too high now", "sales", "billing")]
    workbook = xlsx({number: dict(zip("ABCD", row, strict=True)) for number, row in enumerate(cells, 1)})
    content = "\n".join(map(",".join, cells))
    assert problems(upload(api, content))[0][0] == "label_column"
    assert problems(upload(api, content, label_column="Final"))[0][0] == "text_column"
    assert problems(upload(api, content, label_column="last"))[0][1].startswith("The file has no column “last”.")
    assert upload(api, workbook, label_column="queue=final", text_column=["subject", "B"]).status_code == 201
    assert stored(decision) == {'{"subject": "My bill", "details": "Too high now"}': BILLING}


def test_thousands_of_rows_take_a_few_statements(decision, api):
    content = "text,queue\n" + "".join(f"Ticket number {n},billing\n" for n in range(2_100))
    with CaptureQueriesContext(connection) as queries:
        assert upload(api, content).json()["added"] == 2_100
    assert len(queries) < 20


def test_an_export_keeps_text_as_text_and_imports_again_unchanged(decision, api, auditor):
    post(api, ("=HYPERLINK(1)", SALES), ('Two\nlines; "quoted", é', BILLING), ({"b": "-1", "a": "x"}, SALES))
    before, exported = stored(decision), downloaded(signed_in(auditor).get(f"{PAGE}/examples/export.csv"))
    assert b'"\'=HYPERLINK(1)","sales"' in exported
    assert Event.objects.filter(
        action="downloaded a file", detail__startswith="Examples of tickets", username="audrey"
    ).exists()
    assert downloaded(api.get(f"{API}/examples.csv")) == exported
    assert upload(api, exported).json()["unchanged"] == 3
    assert stored(decision) == before


def test_examples_are_searched_paged_corrected_and_deleted_through_the_api(decision, api):
    give(decision, {"100% wrong": "sales", "Bill one": "billing", "bill two": "billing", "Bill three": "sales"})

    def texts(**filters):
        return [each["state"] for each in api.get(f"{API}/examples", filters).json()["items"]]

    assert texts(search="%") == ["100% wrong"]
    assert texts(search="BILL", question="queue", option="billing") == ["bill two", "Bill one"]
    first = api.get(f"{API}/examples", {"limit": 3}).json()
    assert (first["count"], texts(cursor=first["next_cursor"])) == (4, ["100% wrong"])

    one = f"{API}/examples/{first['items'][0]['id']}"
    assert problems(api.patch(one, {"labels": {"queue": None}}))[0][0] == "labels"
    assert api.patch(one, {"labels": BILLING}).json()["source"] == "correction"
    assert [api.delete(one).status_code, api.delete(one).status_code] == [204, 404]
    assert problems(api.delete(f"{API}/examples"))[0][0] == "all"
    assert problems(api.delete(f"{API}/examples?question=queue&opton=sales"))[0][0] == "opton"
    assert api.delete(f"{API}/examples?search=bill").json() == {"deleted": 2}
    assert texts() == ["100% wrong"]


def test_the_import_page_adds_only_what_it_has_shown(decision, operator):
    client, address = signed_in(operator), f"{PAGE}/examples/import/"
    content = "text,queue\n<b>My bill</b>,billing\nWhere is it,shipping\n"
    preview = client.post(address, {"file": as_file(content)})
    assert "Row 3:" in preview.text
    assert "&lt;b&gt;My bill" in preview.text
    fields = dict(parse(preview).xpath("//form[@enctype]")[0].form_values()) | {"add": "1", "csrfmiddlewaretoken": ""}

    assert client.post(address, fields | {"file": as_file("queue,text\nsales,Another file\n")}).status_code == 200
    assert not stored(decision)
    assert client.post(address, fields | {"file": as_file(content)}).status_code == 302
    assert stored(decision) == {"<b>My bill</b>": BILLING}


def test_an_older_list_deletes_nothing_that_it_did_not_show(decision, operator):
    client = signed_in(operator)
    give(decision, {"Bill one": "billing", "Other": "sales"})
    older = form_on(client, f"{PAGE}/examples/?search=bill", "/delete/")
    give(decision, {"Bill two": "billing"})
    older.send(client)
    assert len(stored(decision)) == 3
    form_on(client, f"{PAGE}/examples/?search=bill", "/delete/").send(client)
    assert stored(decision) == {"Other": SALES}


def test_labels_that_a_new_version_lacks_wait_unused_until_they_are_moved(decision, assistant, operator, api):
    give(decision, {"A": "billing", "B": "sales", "C": "technical"})
    make_decision(assistant, questions={"queue": Choice("Which?", dict.fromkeys(["Billing", "growth", "technical"]))})
    assert [each.state for each in store.labelled(decision, "queue")] == ["C"]
    client = signed_in(operator)
    assert "2 labels name an option" in client.get(f"{PAGE}/examples/").text

    form_on(client, f"{PAGE}/examples/move/", "/move/").send(client)
    assert [each.option for each in store.labelled(decision, "queue")] == ["Billing", "technical"]
    moved = api.post(f"{API}/examples/relabel", {"question": "queue", "option": "sales", "to_option": "growth"})
    assert moved.json() == {"relabelled": 1}

    make_decision(assistant, questions={"team": decision.current.questions["queue"]})
    assert problems(api.post(f"{API}/examples/relabel", {"question": "queue"}))[0][0] == "to_question"
    api.post(f"{API}/examples/relabel", {"question": "queue", "to_question": "team"})
    assert stored(decision) == {"A": {"team": "Billing"}, "B": {"team": "growth"}, "C": {"team": "technical"}}


def test_the_sample_loads_once_into_a_decision_of_its_own(decision, assistant, operator):
    client = signed_in(operator)
    form_on(client, f"{PAGE}/examples/", "/sample/").send(client)
    loaded = assistant.decisions.get(name=sample.NAME)
    loaded.examples.update(labels=SALES)
    form_on(client, f"{PAGE}/examples/", "/sample/").send(client)
    assert (loaded.examples.count(), loaded.examples.filter(labels=SALES).count(), stored(decision)) == (240, 240, {})


def report(api, labels, **which):
    return api.post(f"{API}/outcomes", {"labels": labels, **which})


def test_an_outcome_labels_the_latest_call_with_its_reference(decision, decision_model, assistant, operator):
    api = ApiClient(operator, ask_only=assistant)
    first, latest = (asked(decision, text, reference="T-1") for text in ("First", {"body": "Second"}))
    reply = report(api, SALES, reference="T-1")
    assert (reply.status_code, reply.json()["call_id"]) == (201, latest.pk)
    report(api, {"queue": "Technical"}, reference="T-1")
    report(api, BILLING, call_id=first.pk)
    assert stored(decision) == {'{"body": "Second"}': {"queue": "technical"}, "First": BILLING}
    current = outcomes.current_outcomes().values_list("call", "question", "option")
    assert list(current) == [(latest.pk, "#1", "#2"), (first.pk, "#1", "#1")]


def test_an_outcome_reaches_only_the_decisions_own_calls(decision, decision_model, assistant, agent, api):
    own = asked(decision, "Text", reference="T-1")
    others = [asked(each, "Text", reference="T-2") for each in (make_decision(agent), make_decision(assistant, "b"))]
    for which in ({"reference": "T-2"}, {"reference": ""}, *({"call_id": call.pk} for call in others)):
        assert report(api, SALES, **which).status_code == 404
    assert problems(report(api, SALES))[0][0] == "reference"
    assert problems(report(api, {"queue": "shipping"}, call_id=own.pk))[0][0] == "labels.queue"
    assert not ReportedOutcome.objects.exists()


def test_an_outcome_may_name_an_option_of_either_version(decision, decision_model, assistant, api):
    call = asked(decision, "Text")
    make_decision(assistant, questions={"queue": Choice("Which?", dict.fromkeys(["returns", "billing"]))})
    for option in ("sales", "billing", "returns"):
        assert report(api, {"queue": option}, call_id=call.pk).status_code == 201
    assert list(call.reported_outcomes.values_list("option", flat=True)) == ["#3", "#1", ""]
    assert stored(decision) == {"Text": {"queue": "returns"}}


def test_an_example_outlives_retention_but_not_the_deletion_of_its_text(decision, decision_model, api):
    old, new = (asked(decision, text, reference=text, cause=Cause("run", n)) for n, text in enumerate(["Old", "New"]))
    for call in (old, new):
        report(api, SALES, call_id=call.pk)
    with as_owner():
        Call.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(days=4000))
    DecisionSettings.objects.update(body_retention_days=30)
    assert prune_expired_bodies() == 1
    assert list(stored(decision)) == ["Old", "New"]

    remove_bodies_of("run", [0])
    assert list(stored(decision)) == ["New"]
    remove_bodies_of("run", [1])
    assert report(api, SALES, reference="New").status_code == 404
    assert report(api, BILLING, call_id=new.pk).json()["example_id"] is None
    assert (Example.objects.count(), CallBody.objects.count(), ReportedOutcome.objects.count()) == (0, 0, 3)


def test_reading_an_example_from_a_call_is_logged(decision, decision_model, api, auditor):
    give(decision, {"Imported": "sales"})
    signed_in(auditor).get(f"{PAGE}/examples/")
    assert not Event.objects.filter(username="audrey").exists()
    report(api, SALES, call_id=asked(decision, "Private").pk)
    signed_in(auditor).get(f"{PAGE}/examples/")
    assert Event.objects.get(username="audrey").detail == "tickets: 1 taken from calls, through the list"


def test_a_withdrawn_review_label_gives_way_to_the_outcome(assistant, decision_model, api, operator):
    decision = make_decision(assistant, questions=TICKET_QUESTIONS | {"urgent": YesNo("Is it urgent?")})
    reported, other = asked(decision, "Reported"), asked(decision, "Other")
    report(api, {"queue": "sales", "urgent": True}, call_id=reported.pk)
    for call in (reported, other):
        outcomes.reviewed(call, "queue", "billing", by=operator)
    assert stored(decision) == {"Reported": BILLING | {"urgent": "yes"}, "Other": BILLING}
    for call in (reported, other):
        outcomes.reviewed(call, "queue", None, by=operator)
    assert stored(decision) == {"Reported": SALES | {"urgent": "yes"}}
