"""A program follows what people make of a named decision's answers."""

import pytest

from agents.named.outcomes import report
from decisions.maintenance import remove_bodies
from decisions.models import Call
from tests.agents.review.tickets import D, answer, asked, page_of
from tests.support.cast import ApiClient, signed_in
from tests.support.named import make_decision


def standing(client, **which):
    found = client.get(f"{D}/answers", which).json()["answers"]["queue"]
    return found["status"], found["answer"]


def test_a_program_asks_lists_what_waits_and_reads_the_persons_answer(tickets, operator):
    program, person = ApiClient(operator), signed_in(operator)
    call_id = program.post(f"{D}/ask", {"state": "sales 0.6", "reference": "T-1"}).json()["call_id"]
    headers = {"X-Meshsite-Decision": "tickets", "X-Meshsite-Reference": "T-2"}
    stock = {"state": "billing 0.7", "questions": tickets.current.document}
    assert program.post(D.replace("decisions/tickets", "v1/systemone"), stock, headers=headers).status_code == 200
    asked(tickets, "billing 0.95")

    first = program.get(f"{D}/waiting", {"limit": 1}).json()
    second = program.get(f"{D}/waiting", {"cursor": first["next_cursor"]}).json()
    assert (first["count"], second["next_cursor"]) == (2, None)
    assert [(item["reference"], item["question"], item["choice"]) for item in first["items"] + second["items"]] == [
        ("T-1", "queue", "sales"),
        ("T-2", "queue", "billing"),
    ]
    assert standing(program, reference="T-1") == ("waiting", None)

    answer(person, tickets, person.get(page_of(tickets, "queue/?lane=waiting")).context["verdict"], "#2")
    assert standing(program, reference="T-1") == standing(program, call_id=call_id) == ("answered", "technical")
    assert program.get(f"{D}/waiting").json()["count"] == 1


def test_each_way_in_which_a_wait_ends_has_its_status(tickets, operator):
    program = ApiClient(operator)
    verdicts = accepted, unclear, reported, expired = [asked(tickets, f"sales 0.{n}") for n in (95, 6, 7, 8)]
    answer(signed_in(operator), tickets, unclear, "")
    report(reported.call, {"queue": "billing"}, by=operator)
    remove_bodies(Call.objects.filter(pk__in=[expired.call_id, accepted.call_id]))
    assert [standing(program, call_id=verdict.call_id) for verdict in verdicts] == [
        ("accepted", "sales"),
        ("cannot_tell", None),
        ("reported", "billing"),
        ("expired", None),
    ]
    assert program.get(f"{D}/waiting").json()["items"] == []


def test_polling_gives_each_answer_once_and_a_correction_again(tickets, operator):
    program, person, verdict = ApiClient(operator), signed_in(operator), asked(tickets, "sales 0.6")
    seen, cursor = [], ""
    for option in (None, "#1", None, "#2"):
        if option:
            answer(person, tickets, verdict, option, lane="close")
        page = program.get(f"{D}/labels", {"cursor": cursor}).json()
        seen, cursor = seen + [(item["answer"], item["answered_by"]) for item in page["items"]], page["next_cursor"]
    assert seen == [("billing", "otto"), ("technical", "otto")]


def test_an_asking_token_reads_one_calls_answer_and_no_list(tickets, operator):
    verdict, program = asked(tickets, "sales 0.6", reference="T-1"), ApiClient(operator, ask_only=tickets.agent)
    answer(signed_in(operator), tickets, verdict, "#1")
    reply = program.get(f"{D}/answers", {"call_id": verdict.call_id}).text
    assert ("billing" in reply, "T-1" in reply, "otto" in reply) == (True, False, False)
    assert {program.get(f"{D}/{path}").status_code for path in ("waiting", "labels", "calibration")} == {403}


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("answers", 422),
        ("answers?call_id=1&reference=T-1", 422),
        ("answers?reference=T-2", 404),
        ("answers?reference=%00", 422),
        ("waiting?cursor=x", 422),
        ("calibration?precision=1", 422),
    ],
)
def test_a_bad_query_is_refused(tickets, operator, query, status):
    asked(make_decision(tickets.agent, "other"), "sales 0.6", reference="T-2")
    assert ApiClient(operator).get(f"{D}/{query}").status_code == status


def test_the_figures_are_those_of_the_page(tickets, operator):
    person = signed_in(operator)
    answer(person, tickets, asked(tickets, "billing 0.95"), "#1", lane="sample")
    answer(person, tickets, asked(tickets, "sales 0.6"), "#1")
    figures = ApiClient(operator).get(f"{D}/calibration").json()["queue"]
    assert [figures[part]["accuracy"]["value"] for part in ("sample", "other_labels")] == [1, 0]
    assert (figures["outcomes"]["accuracy"], figures["suggested_threshold"], figures["threshold"]) == (None, None, 0.9)
