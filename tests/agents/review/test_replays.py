import asyncio
import threading
from datetime import timedelta
from decimal import Decimal
from importlib import import_module

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.urls import reverse
from django.utils import timezone
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.finders.folders import local_folder
from agents.finders.models import Finder
from agents.finders.starting import create_run
from agents.models import Agent, Event, Membership
from agents.review.models import Replay, Via
from agents.review.replays.comparison import compare
from agents.review.tasks import carry_out_replay
from agents.tasks import requeue_abandoned_work
from decisions.askers import Cause
from decisions.database import in_db_thread
from decisions.door import decide
from decisions.maintenance import prune_expired_bodies, remove_bodies_of
from decisions.models import Call, CallBody, DecisionSettings, Verdict
from decisions.questions import Choice, YesNo
from decisions.secrets import seal
from tests.agents.finders.running import FEES, carried_out, reads_on, write
from tests.agents.ledger.calls import link
from tests.agents.review.records import call_of, captured, labelled, run_of
from tests.support.cast import signed_in
from tests.support.database import as_owner
from tests.support.provider import MODEL, REFUSE, Provider, Response

REPLAYS = "/review/replays/"
carry_out = carry_out_replay.func
run = async_to_sync(carry_out)


@pytest.fixture
def other(decision_model, settings):
    """A second provider, saved as TypeSafe and not in use."""
    server = Provider()
    settings.TYPESAFE_URL = server.url
    DecisionSettings.objects.update(sealed_typesafe_key=seal("a-key-for-tests"))
    yield server
    server.close()


def estimate(user, **fields):
    return signed_in(user).get(REPLAYS, {"agent": "assistant", "source": "typesafe", "count": 100} | fields)


def confirm(user, page):
    agreed = {"calls": page.context["call_ids"], "destination": page.context["destination"]}
    return signed_in(user).post(REPLAYS, page.wsgi_request.GET.dict() | agreed)


def started(user, **fields):
    assert confirm(user, estimate(user, **fields)).status_code == 302
    return Replay.objects.first()


def states(replay):
    replay.refresh_from_db()
    return replay.status, list(replay.items.values_list("state", flat=True))


def elsewhere(work):
    """For a provider's thread, which must hand its connection back."""
    return lambda request: async_to_sync(in_db_thread(work))() and None


def test_the_cost_and_the_recipient_are_shown_before_anything_is_sent(assistant, administrator, other):
    captured(assistant, "Book the hall.")
    page = estimate(administrator)
    assert "will be sent to <strong>TypeSafe</strong>" in page.text
    assert "a-key-for-tests" not in page.text
    assert not other.posts
    run(started(administrator).pk)
    assert 0 < Call.objects.get(purpose="replay").cost <= page.context["forecast"].highest_cost


def test_a_replay_compares_both_sides_and_changes_nothing(assistant, administrator, decision_model, other):
    decision_model.judge = lambda name, question, state: 0.99
    other.judge = lambda name, question, state: {"Book it.": 0.98, "Thanks.": 0.1, "Fix it.": 0.6}[state["message"]]
    for message, option in {"Book it.": "yes", "Thanks.": "no", "Fix it.": "yes"}.items():
        labelled(captured(assistant, message), option, administrator, Via.CLOSE if "Fix" in message else Via.SAMPLE)
    before = list(Verdict.objects.values()), list(DecisionSettings.objects.values())
    replay = started(administrator)
    run(replay.pk)

    found = compare(replay)
    assert (found.agreement.value, found.same_action.value) == (pytest.approx(2 / 3), pytest.approx(1 / 3))
    assert [(side.sample_accuracy.value, side.chosen_accuracy.value) for side in found.sides] == [(0.5, 1), (1, 1)]
    assert [side.cost > 0 for side in found.sides] == [False, True]
    assert "2 disagreements" in signed_in(administrator).get(replay.get_absolute_url()).text
    assert (list(Verdict.objects.values()), list(DecisionSettings.objects.values())) == before
    assert Call.objects.filter(purpose="replay", cause_kind="replay", cause_id=replay.pk).count() == 3
    assert Event.objects.filter(action="started a replay", username="ada").exists()


@pytest.mark.parametrize(("recorded", "replayed"), [("openai", "self_hosted"), ("self_hosted", "openai")])
def test_a_run_in_either_format_is_reviewed_and_replayed_in_the_other(
    agent, administrator, provider, settings, tmp_path, without_a_reading_process, recorded, replayed
):
    settings.OPENAI_URL = provider.url
    provider.become_the_source(source=recorded, sealed_openai_key=seal("a-key-for-tests"))
    provider.judge = lambda name, *asked: REFUSE if name == "s1_1" else reads_on(name, *asked)
    files = {"a.txt": b"Lunch was good. The fee rises to 5 pounds."}
    finder = Finder.objects.create(name="Fees", slug="fees", **FEES)
    carried_out(create_run(agent=agent, finder=finder, folder=local_folder(write(tmp_path, files))))
    client = signed_in(administrator)
    assert "The fee rises to 5 pounds." in client.get(reverse("review-queue", args=[f"finder-{finder.pk}"])).text

    provider.judge = reads_on
    replay = started(administrator, agent=agent.slug, source=replayed)
    run(replay.pk)
    assert len(set(Call.objects.values_list("wire", flat=True))) == 2
    assert (compare(replay).agreement.value, compare(replay).disagreements) == (1, [])
    assert client.get(replay.get_absolute_url()).status_code == 200


def test_a_statement_is_compared_by_the_product_of_its_conditions(agent, administrator, decision_model, other):
    decision_model.judge, other.judge = lambda *asked: 0.9, lambda *asked: 0.7
    questions = {"s1_1": YesNo("A price?"), "s1_2": YesNo("Decided?")}
    asking = {"purpose": "finder", "state": "Fees rise.", "questions": questions, "cause": run_of(agent).cause}
    call = async_to_sync(decide)(agent.asker, **asking).call
    Verdict.objects.create(call=call, question="s1", choice="yes", probability=0.81, threshold=0.6, accepted=True)
    replay = started(administrator, agent=agent.slug)
    run(replay.pk)
    ((pair, _),) = compare(replay).disagreements
    assert (pair.question, pair.replayed.choice, pair.replayed.probability) == ("s1", "no", pytest.approx(0.49))
    client = signed_in(administrator)
    (row,) = client.get(replay.get_absolute_url()).context["rows"]
    assert client.get(row["labelling_url"]).context["verdict"] == row["pair"].verdict


def test_an_unlabelled_disagreement_leads_to_the_queue(assistant, administrator, decision_model, other):
    decision_model.judge, other.judge = lambda *asked: 0.99, lambda *asked: 0.1
    verdict = captured(assistant, "Book it.")
    replay = started(administrator)
    run(replay.pk)
    page = signed_in(administrator).get(replay.get_absolute_url()).text
    assert f'href="/review/task_capture/queue/?verdict={verdict.pk}">Label it' in page


def test_a_call_is_split_for_the_sources_limits_and_keeps_foreign_names_off_the_ledger(
    assistant, administrator, decision_model, other
):
    DecisionSettings.objects.update(source="typesafe")
    questions = {"secret list": Choice("Which?", {f"secret {n}": None for n in range(30)})}
    questions |= {f"secret {n}": Choice("Which?", {"secret a": None, "secret b": None}) for n in range(70)}
    async_to_sync(decide)(assistant.asker, purpose="api", state="Text", questions=questions, foreign_names=True)
    assert estimate(administrator, source="self_hosted").context["forecast"].requests == 2
    replay = started(administrator, source="self_hosted")
    run(replay.pk)
    assert [(len(post.json["questions"]), post.json["model"]) for post in decision_model.posts] == [
        (64, MODEL),
        (6, MODEL),
    ]
    found = compare(replay)
    assert (found.agreement.value, found.agreement.count, found.questions_left_out) == (1, 70, 1)
    assert "secret" not in str([*Call.objects.values(), *replay.items.values()])


def test_only_an_administrator_sends_bodies_to_another_source(
    agent, assistant, administrator, operator, auditor, outsider, other
):
    captured(assistant, "Book the hall.")
    assert estimate(operator).status_code == confirm(operator, estimate(administrator)).status_code == 403
    assert confirm(auditor, estimate(operator, source="current")).status_code == 403
    assert started(operator, source="current").provider == "Self-hosted"

    url = started(administrator).get_absolute_url()
    Membership.objects.create(user=outsider, agent=agent, role="operator")
    assert signed_in(outsider).get(url).status_code == 404
    assert signed_in(auditor).get(url).status_code == 200
    assert signed_in(auditor).post(f"{url}cancel/").status_code == 403
    assert signed_in(operator).post(f"{url}cancel/").status_code == 302
    assert signed_in(operator).post(f"{url}resume/").status_code == 403


def test_bodies_go_only_where_their_sender_agreed(assistant, administrator, other):
    captured(assistant, "Book the hall.")
    page, replay = estimate(administrator), started(administrator)
    DecisionSettings.objects.update(typesafe_model="jev-other")
    assert "have changed since your estimate" in confirm(administrator, page).text
    run(replay.pk)
    assert states(replay) == ("failed", ["waiting"])
    assert not other.posts


def test_calls_that_cannot_be_replayed_are_named(agent, assistant, administrator, other):
    foreign = captured(agent, "Book the hall.").call_id
    assert f"has no answered call {foreign}" in estimate(administrator, calls=str(foreign)).text
    assert "Write only the calls" in estimate(administrator, calls="all of them").text
    assert "whose body is still kept" in estimate(administrator).text
    assert "The built-in model is off" in estimate(administrator, agent=agent.slug, source="builtin").text


def test_the_spend_cap_stops_a_replay_until_it_is_resumed(assistant, administrator, other):
    captured(assistant, "Book the hall.")
    Agent.objects.update(daily_spend_cap=Decimal("0.00000001"))
    replay = started(administrator)
    run(replay.pk)
    assert states(replay) == ("failed", ["waiting"])
    assert "daily cap" in replay.error
    assert not other.posts
    Agent.objects.update(daily_spend_cap=1)
    signed_in(administrator).post(f"{replay.get_absolute_url()}resume/")
    run(replay.pk)
    assert states(replay) == ("finished", ["answered"])


def test_a_providers_error_is_not_retried_and_five_in_a_row_stop_it(assistant, administrator, other):
    for n in range(6):
        captured(assistant, f"Message {n}")
        other.will_send({}, status=500)
    replay = started(administrator)
    run(replay.pk)
    assert states(replay) == ("failed", ["failed"] * 5 + ["waiting"])
    assert len(other.posts) == 5


def test_cancelling_sends_nothing_further(assistant, administrator, other):
    captured(assistant, "One")
    captured(assistant, "Two")
    replay, client = started(administrator), signed_in(administrator)
    other.on_request = elsewhere(lambda: client.post(f"{replay.get_absolute_url()}cancel/"))
    run(replay.pk)
    assert states(replay) == ("cancelled", ["waiting", "waiting"])
    assert len(other.posts) == 1


@pytest.mark.parametrize("worker_is", ["stopped", "frozen"])
def test_a_successor_finishes_an_interrupted_replay_without_doubling(
    assistant, administrator, other, worker_is, monkeypatch
):
    monkeypatch.setattr("agents.background.lease.RENEW_SECONDS", 3600)
    for message in ("One", "Two", "Three"):
        captured(assistant, message)
    replay, reached, thaw = started(administrator), threading.Event(), threading.Event()
    other.on_request = lambda request: len(other.posts) == 2 and (reached.set() or thaw.wait()) and None

    def fall_silent():
        Replay.objects.update(held_at=timezone.now() - timedelta(minutes=1))

    async def interrupt():
        first = asyncio.create_task(carry_out(replay.pk))
        await asyncio.to_thread(reached.wait)
        if worker_is == "stopped":
            first.cancel()
            await asyncio.wait([first])
        else:
            await in_db_thread(fall_silent)()
        await carry_out(replay.pk)
        thaw.set()
        await asyncio.wait([first])

    async_to_sync(interrupt)()
    assert states(replay) == ("finished", ["answered"] * 3)
    assert compare(replay).agreement.count == 3
    assert sorted(Call.objects.filter(purpose="replay").values_list("error_kind", flat=True)) == [
        "",
        "",
        "",
        "interrupted",
    ]


def test_a_replay_whose_job_was_dropped_is_queued_again_once(assistant, administrator, other):
    captured(assistant, "One")
    started(administrator)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE procrastinate_jobs SET status = 'cancelled'")
    requeue_abandoned_work()
    requeue_abandoned_work()
    assert ProcrastinateJob.objects.filter(status="todo").count() == 1


def test_a_replay_that_raises_fails_and_is_not_queued_again(assistant, administrator, other, monkeypatch, caplog):
    def broken(route, asked):
        raise KeyError(asked.state)

    captured(assistant, "Private")
    replay = started(administrator)
    with monkeypatch.context() as patch:
        patch.setattr("agents.review.replays.runner.split_for", broken)
        run(replay.pk)
    assert states(replay) == ("failed", ["waiting"])
    assert "Meshsite itself failed (KeyError)" in signed_in(administrator).get(replay.get_absolute_url()).text
    assert "Private" not in replay.error + caplog.text
    with connection.cursor() as cursor:
        cursor.execute("UPDATE procrastinate_jobs SET status = 'cancelled'")
    requeue_abandoned_work()
    assert not ProcrastinateJob.objects.filter(status="todo").exists()

    signed_in(administrator).post(f"{replay.get_absolute_url()}resume/")
    run(replay.pk)
    assert states(replay) == ("finished", ["answered"])


def test_copies_go_with_the_original_and_pruned_calls_are_skipped(assistant, administrator, other):
    early, _, expired, _ = (captured(assistant, f"Text {n}", cause=Cause("message", n)) for n in range(4))
    replay = started(administrator)
    remove_bodies_of("message", [0])
    run(replay.pk)
    assert replay.items.get(original=early.call_id).state == "skipped"

    remove_bodies_of("message", [1])
    assert not [body for body in CallBody.objects.all() if b"Text 1" in body.request]
    DecisionSettings.objects.update(body_retention_days=1)
    with as_owner():
        Call.objects.filter(pk=expired.call_id).update(created_at=timezone.now() - timedelta(days=2))
    prune_expired_bodies()
    assert [b"Text 3" in body.request for body in CallBody.objects.all()] == [True, True]
    assert compare(replay).agreement.count == 3


def test_a_copy_goes_even_when_the_original_went_during_the_call(assistant, administrator, other):
    captured(assistant, "Private", cause=Cause("message", 1))
    other.on_request = elsewhere(lambda: remove_bodies_of("message", [1]))
    run(started(administrator).pk)
    assert len(other.posts) == 1
    assert not CallBody.objects.exists()


def resumed(replay, user):
    client = signed_in(user)
    assert ">Resume<" in client.get(replay.get_absolute_url()).text
    client.post(f"{replay.get_absolute_url()}resume/")
    run(replay.pk)
    return states(replay)


def test_a_replay_with_no_answer_has_failed_and_resuming_asks_only_what_failed(assistant, administrator, other):
    for n in range(2):
        captured(assistant, f"Message {n}")
    for _ in range(3):
        other.will_send({}, status=503)
    replay = started(administrator)
    run(replay.pk)
    assert states(replay) == ("failed", ["failed", "failed"])
    assert replay.error.startswith("No call was answered.")
    assert resumed(replay, administrator) == ("finished", ["failed", "answered"])
    assert resumed(replay, administrator) == ("finished", ["answered", "answered"])
    assert len(other.posts) == 5
    signed_in(administrator).post(f"{replay.get_absolute_url()}resume/")
    assert states(replay)[0] == "finished"


def test_calls_that_always_fail_do_not_hold_up_the_rest(assistant, administrator, other):
    for message in ["Fine", *["Poison"] * 5]:
        captured(assistant, message)
    other.on_request = lambda request: b"Poison" in request.body and Response({}, 500)
    replay = started(administrator)
    run(replay.pk)
    assert resumed(replay, administrator)[1] == ["failed"] * 5 + ["answered"]


def test_the_ledger_link_lists_only_the_replays_own_calls(assistant, administrator, other):
    captured(assistant, "One")
    for _ in range(2):
        replay = started(administrator)
        run(replay.pk)
    client = signed_in(administrator)
    listed = client.get(link(client.get(replay.get_absolute_url()), "1 call on the ledger"))
    assert [line.call.pk for line in listed.context["rows"]] == replay.items.get().calls
    assert f'name="cause" value="replay-{replay.pk}"' in listed.text


def test_a_disagreement_shows_an_outside_clients_names_while_they_are_kept(assistant, administrator, other):
    asking = {"state": "Text", "questions": {"illness": Choice("Which?", {"gout": None, "measles": None})}}
    async_to_sync(decide)(assistant.asker, purpose="api", cause=Cause("token", 1), foreign_names=True, **asking)
    other.judge = lambda *asked: "measles"
    replay, client = started(administrator), signed_in(administrator)
    run(replay.pk)
    names, page = ("illness", "gout", "measles"), client.get(replay.get_absolute_url()).text
    assert all(name in page for name in names)
    assert "?question=%231" in page
    assert Event.objects.filter(detail__endswith="names only, through a replay's page").count() == 1
    remove_bodies_of("token", [1])
    assert not any(name in client.get(replay.get_absolute_url()).text for name in names)


def test_a_stored_replay_that_finished_with_no_answer_migrates_to_failed(assistant):
    for items in (["failed", "skipped"], ["failed", "answered"], ["skipped"]):
        replay = Replay.objects.create(agent=assistant, status="finished")
        for state in items:
            replay.items.create(original=call_of(assistant), state=state)
    with connection.cursor() as cursor:
        cursor.execute(import_module("agents.review.migrations.0004_unanswered_replays_failed").MARK_AS_FAILED)
    assert [replay.status for replay in Replay.objects.order_by("pk")] == ["failed", "finished", "finished"]
