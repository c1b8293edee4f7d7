"""Teach on a named decision: from examples to a lesson, and from a lesson to the calls that name it."""

import asyncio
import json
from dataclasses import replace

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.utils import timezone

from agents.models import Event, Membership
from agents.named import definitions
from agents.named.examples import store
from agents.named.measuring.fitted import fitted_texts
from agents.named.teaching import teachable_of
from agents.review.lessons import work
from agents.review.lessons.figures import Figures
from agents.review.lessons.models import Teaching
from agents.review.lessons.state import applied_to
from agents.teaching import Applied
from decisions import features
from decisions.errors import NoRoute
from decisions.models import BuiltinServer, Call, DecisionSettings, StoredLesson
from decisions.questions import Choice, YesNo
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import actions_on
from tests.support.database import as_owner
from tests.support.lessons import DESKS, add_examples, carried_out, make_teaching
from tests.support.named import make_decision
from tests.support.provider import MODEL

D = "/api/agents/price-change-finder/decisions/tickets"
TAB = "/agents/price-change-finder/decisions/tickets/teach/"


@pytest.fixture
def decision(agent):
    decision = make_decision(agent, questions=DESKS, thresholds={"desk": 0.8})
    add_examples(decision)
    return decision


@pytest.fixture
def api(operator):
    return ApiClient(operator)


@pytest.fixture
def teaching(decision):
    return make_teaching(teachable_of(decision))


def teach(api):
    started = api.post(f"{D}/lessons")
    assert (started.status_code, started.json()["status"], started.json()["after"]) == (202, "queued", None)
    carried_out(started.json()["id"])
    return api.get(f"{D}/lessons/{started.json()['id']}").json()


def named_by_an_ask(api):
    """Returns the lesson that an ask's request names for each question."""
    reply = api.post(f"{D}/ask", json.dumps({"state": "Why was my card charged?"}))
    assert reply.status_code == 200, reply.content
    request = json.loads(bytes(Call.objects.get(pk=reply.json()["call_id"]).body.request))
    return {name: question["lesson"] for name, question in request["questions"].items() if "lesson" in question}


def apply_button(client, teaching):
    url = teaching.get_absolute_url()
    (action,) = (each for each in actions_on(url, client.get(url)) if each.address.endswith("/apply/"))
    return action


def said(client, response):
    return client.get(response["Location"], follow=True).text


def test_teaching_changes_no_answer_until_it_is_applied_and_can_be_undone(decision, api, builtin_server):
    lesson = teach(api)
    before, after, about = (lesson[part]["desk"] for part in ("before", "after", "questions"))
    assert (lesson["status"], about["outcome"], about["examples"], after["count"]) == ("finished", "taught", 10, 10)
    assert after["accuracy"] > before["accuracy"]
    assert after["interval"][0] < after["accuracy"] <= after["interval"][1]
    assert (before["passes"], after["passes"]) == (1, 0)
    assert named_by_an_ask(api) == {}

    for _ in "12":
        assert api.post(f"{D}/lessons/{lesson['id']}/apply").json()["applied"] is True
    assert named_by_an_ask(api) == {"desk": about["digest"]}
    assert [each["applied"] for each in api.get(f"{D}/lessons").json()] == [True]
    assert len(fitted_texts(decision, ["desk"])["desk"]) == 10

    assert api.post(f"{D}/lessons/{lesson['id']}/undo").json()["applied"] is False
    assert api.post(f"{D}/lessons/{lesson['id']}/undo").status_code == 409
    assert named_by_an_ask(api) == {}
    logged = Event.objects.filter(username="otto", agent=decision.agent, detail=f"Lesson {lesson['id']} of tickets")
    assert [event.action for event in logged] == ["undid a lesson", "applied a lesson", "started teaching"]


def test_a_second_lesson_is_set_against_the_first_only_on_examples_new_to_it(decision, teaching, api, builtin_server):
    api.post(f"{D}/lessons/{teaching.pk}/apply")
    assert teach(api)["questions"]["desk"]["against_in_use"] is None
    add_examples(decision, {"south": ["The program hangs", "It crashes on opening", "A bug broke the display"]})
    lesson = teach(api)
    both = lesson["questions"]["desk"]["against_in_use"]
    # The first lesson always says north.
    assert (both["before"]["count"], both["before"]["accuracy"], both["after"]["accuracy"]) == (3, 0, 1)
    assert "Perhaps better than" in signed_in(User.objects.get()).get(f"/review/lessons/{lesson['id']}/").text


def test_too_few_examples_are_said_to_be_so_and_leave_nothing_to_apply(agent, api, operator, builtin_server):
    decision = make_decision(agent, questions=DESKS | {"urgent": YesNo("Is it urgent?")})
    add_examples(decision, {"north": ["Refund me"], "south": ["It crashes"]})
    lesson = teach(api)
    assert [each["outcome"] for each in lesson["questions"].values()] == ["too_few", "too_few"]
    assert (lesson["status"], lesson["after"]["desk"]["accuracy"]) == ("finished", None)
    refused = api.post(f"{D}/lessons/{lesson['id']}/apply")
    assert refused.status_code == 409
    assert "at least 8 examples" in refused.json()["detail"]
    page = signed_in(operator).get(f"/review/lessons/{lesson['id']}/").text
    assert "at least 8 examples" in page
    assert "no examples yet" in page
    assert "/apply/" not in page


def test_no_gain_is_said_and_leaves_nothing_to_apply(decision, api, operator, builtin_server, monkeypatch):
    real = work.teaching.teach
    monkeypatch.setattr(work.teaching, "teach", lambda *given, **named: real(*given, **named, kinds=["untaught"]))
    lesson = teach(api)
    assert (lesson["questions"]["desk"]["outcome"], lesson["before"]) == ("no_gain", lesson["after"])
    assert api.post(f"{D}/lessons/{lesson['id']}/apply").status_code == 409
    assert "No lesson did better" in signed_in(operator).get(f"/review/lessons/{lesson['id']}/").text


def test_with_the_model_off_teaching_fails_and_says_why(decision, api, settings):
    settings.BUILTIN_MODEL = "off"
    lesson = teach(api)
    assert lesson["status"] == "failed"
    assert "The built-in model is off" in lesson["error"]


def test_cancelling_halfway_stores_nothing(decision, api, builtin_server, monkeypatch):
    waiting = api.post(f"{D}/lessons").json()["id"]
    assert api.post(f"{D}/lessons").json()["id"] == waiting
    assert "queued lesson cannot be applied" in api.post(f"{D}/lessons/{waiting}/apply").json()["detail"]
    seen = []

    def cancel_then_look(teachable):
        seen.append(api.post(f"{D}/lessons/{waiting}/cancel").json())
        return {}

    monkeypatch.setattr(work, "lessons_in_use", cancel_then_look)
    assert carried_out(waiting).status == "cancelled"
    assert (seen[0]["stage"], StoredLesson.objects.count()) == ("Fitting the lesson", 0)
    assert api.post(f"{D}/lessons/{waiting}/cancel").status_code == 409


def test_on_another_route_a_lesson_is_neither_applied_nor_sent(teaching, api, operator, provider):
    api.post(f"{D}/lessons/{teaching.pk}/apply")
    DecisionSettings.objects.update(source="self_hosted", self_hosted_url=provider.url, self_hosted_model=MODEL)
    assert named_by_an_ask(api) == {}
    assert "It is not answering" in signed_in(operator).get(teaching.get_absolute_url()).text
    assert api.post(f"{D}/lessons/{teaching.pk}/undo").status_code == 200
    refused = api.post(f"{D}/lessons/{teaching.pk}/apply")
    assert refused.status_code == 409
    assert "Only the built-in model can use a lesson" in refused.json()["detail"]


def test_a_reworded_question_loses_its_lesson_and_the_others_keep_theirs(agent, api, operator, builtin_server):
    questions = DESKS | {"urgent": YesNo("Is it urgent?")}
    teaching = make_teaching(teachable_of(make_decision(agent, questions=questions)))
    api.post(f"{D}/lessons/{teaching.pk}/apply")
    make_decision(agent, questions=questions, thresholds={"desk": 0.7})
    assert named_by_an_ask(api) == teaching.digests

    changes = {
        "wording": replace(DESKS["desk"], instructions="Who takes it?"),
        "options": replace(DESKS["desk"], options={"north": None, "south": None, "east": None}),
    }
    for what, question in changes.items():
        make_decision(agent, questions=questions | {"desk": question})
        assert named_by_an_ask(api) == {"urgent": teaching.digests["urgent"]}
        lesson = api.get(f"{D}/lessons/{teaching.pk}").json()
        assert lesson["teach_again"]
        assert what in lesson["questions"]["desk"]["stale"]
        for page in (TAB, TAB.removesuffix("teach/")):
            assert f"question&#x27;s {what}" in signed_in(operator).get(page).text

    make_decision(agent, questions=questions)
    assert named_by_an_ask(api) == teaching.digests
    make_decision(agent, questions={"other": Choice("Which?", {"a": None, "b": None})})
    assert "removed or renamed" in api.post(f"{D}/lessons/{teaching.pk}/apply").json()["detail"]


def test_a_lesson_taught_on_another_model_is_stale(decision, api, builtin_server):
    lesson = teach(api)
    BuiltinServer.objects.update(reader="another", screen="another")
    refused = api.post(f"{D}/lessons/{lesson['id']}/apply")
    assert (refused.status_code, "another built-in model" in refused.json()["detail"]) == (409, True)


def test_deleting_or_correcting_examples_marks_their_lesson_and_adding_does_not(decision, teaching, api, operator):
    def state():
        lesson = api.get(f"{D}/lessons/{teaching.pk}").json()
        marked = ">teach again<" in signed_in(operator).get(TAB).text
        assert marked is lesson["teach_again"]
        assert marked is ("Teach it again" in signed_in(operator).get(TAB.replace("teach/", "examples/")).text)
        return marked, *(lesson["questions"]["desk"][count] for count in ("deleted", "relabelled", "added"))

    api.post(f"{D}/lessons/{teaching.pk}/apply")
    add_examples(decision, {"north": ["A new one"]})
    assert state() == (False, 0, 0, 1)
    add_examples(decision, {"north": ["The app crashes"]})
    assert state() == (True, 0, 1, 1)
    store.delete(decision, decision.examples.filter(text__contains="The app"), by=operator)
    assert state() == (True, 1, 0, 1)


def test_undoing_goes_back_one_lesson_at_a_time_and_never_to_a_deleted_one(decision, api):
    first, second, third = (make_teaching(teachable_of(decision), bias) for bias in (1, 2, 3))
    for each in (first, second, third):
        api.post(f"{D}/lessons/{each.pk}/apply")
    assert api.delete(f"{D}/lessons/{third.pk}").status_code == 409
    assert api.delete(f"{D}/lessons/{first.pk}").status_code == 204
    assert StoredLesson.objects.count() == 2
    api.post(f"{D}/lessons/{third.pk}/undo")
    assert list(applied_to(decision.lesson_key).lessons.values()) == [second.digests["desk"]]
    api.post(f"{D}/lessons/{second.pk}/undo")
    assert applied_to(decision.lesson_key) == Applied()


def test_an_older_page_does_not_replace_a_lesson_applied_since(decision, teaching, api, operator):
    client, newer = signed_in(operator), make_teaching(teachable_of(decision), bias=2)
    older_page = apply_button(client, teaching)
    api.post(f"{D}/lessons/{newer.pk}/apply")
    assert "Someone changed which lesson" in said(client, older_page.send(client))
    assert applied_to(decision.lesson_key).teaching == newer.pk

    fresh, other_tab = (apply_button(client, teaching) for _ in "12")
    for action in (fresh, fresh, other_tab):
        assert "is applied" in said(client, action.send(client))
    assert Event.objects.filter(action="applied a lesson", detail__startswith=str(teaching)).count() == 1


def test_lessons_go_with_their_decision_and_stay_apart_from_anothers(decision, teaching, assistant, api, operator):
    twin = make_teaching(teachable_of(make_decision(assistant, questions=DESKS)))
    assert twin.digests == teaching.digests
    assert api.get(f"{D}/lessons/{twin.pk}").status_code == 404
    api.post(f"{D}/lessons/{teaching.pk}/apply")
    definitions.delete(decision, by=operator)
    assert (list(Teaching.objects.all()), StoredLesson.objects.count()) == ([twin], 1)
    assert DecisionSettings.load().lessons == {}
    Membership.objects.filter(agent=assistant).delete()
    assert signed_in(operator).get(twin.get_absolute_url()).status_code == 404


def test_the_ledger_leads_to_the_lesson_that_answered(teaching, api, operator, builtin_server):
    named_by_an_ask(api)
    call, digest, client = Call.objects.get(), teaching.digests["desk"], signed_in(operator)
    with as_owner():
        Call.objects.update(lessons=[digest])
    link = f"/review/calls/{call.pk}/lessons/{digest}/"
    assert link in client.get(f"/admin/decisions/call/{call.pk}/change/").text
    assert client.get(link)["Location"] == teaching.get_absolute_url()
    api.delete(f"{D}/lessons/{teaching.pk}")
    assert "has been deleted" in client.get(link, follow=True).text


def test_the_figures_of_a_known_trial():
    answers = [[0.99, True]] * 40 + [[0.55, True], [0.55, False]] * 30
    figures = Figures.read({"passes": 0, "seconds": 0.008, "answers": answers})
    assert (figures.accuracy.value, figures.stated) == (0.7, pytest.approx(0.726))
    assert figures.calibration_error == pytest.approx(0.4 * 0.01 + 0.6 * 0.05)
    assert figures.automated(10).coverage.value == 0.4
    # Forty right out of forty does not yet show that fewer than one in twenty is wrong.
    assert figures.automated(5) is None


def test_teaching_waits_a_while_for_a_server_that_is_missing(decision_model, settings, monkeypatch):
    settings.BUILTIN_MODEL = "small"

    async def start_it_late():
        finding = asyncio.create_task(features.builtin_model(wait=True))
        assert not (await asyncio.wait([finding], timeout=0.5))[0]
        await BuiltinServer.objects.acreate(url=decision_model.url, state="ready", seen_at=timezone.now())
        return await finding

    assert async_to_sync(start_it_late)()
    BuiltinServer.objects.all().delete()
    monkeypatch.setattr(features, "RESTART_SECONDS", 0)
    with pytest.raises(NoRoute):
        async_to_sync(features.builtin_model)(wait=True)
