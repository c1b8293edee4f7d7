import asyncio
import re
import threading
from datetime import timedelta
from io import StringIO
from itertools import repeat

import pytest
import standardwebhooks
from asgiref.sync import async_to_sync
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from agents.models import Event
from agents.monitoring import forms, outbox, sending
from agents.monitoring.models import Delivery, Webhook
from agents.review.labels import add_label
from agents.runs.models import Run
from agents.sealing import sealer
from agents.sealing.checkpoints import Checkpoint
from decisions.models import Verdict
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.agents.monitoring.rows import make_webhook, send_due
from tests.support.cast import ApiClient, signed_in
from tests.support.named import make_decision
from tests.support.provider import Response


def queue(webhook, about="today"):
    return webhook.deliveries.create(type="ledger.checkpoint", about=about, facts={"about": about})


def verified(secret, post):
    return standardwebhooks.Webhook(secret).verify(post.body, post.headers)


def send_all():
    Delivery.objects.update(due_at=timezone.now())
    send_due()


def test_the_standard_library_verifies_a_delivery_with_the_secret_that_was_shown_once(administrator, receiver):
    api = ApiClient(administrator)
    made = api.post("/api/webhooks", {"url": receiver.address, "runs": True}).json()
    path = f"/api/webhooks/{made['id']}"
    assert (made["origin"], made["alerts"], made["runs"], made["cases"]) == (receiver.url, True, True, False)
    queued = api.post(f"{path}/test").json()
    send_due()
    assert verified(made["secret"], receiver.posts[0])["type"] == "webhook.test"
    assert receiver.posts[0].headers["webhook-id"] == queued["message_id"]
    (listed,) = api.get(f"{path}/deliveries?status=delivered").json()["items"]
    assert (listed["attempts"], listed["http_status"], listed["next_attempt_at"]) == (1, 200, None)

    renewed = api.post(f"{path}/secret").json()["secret"]
    api.post(f"{path}/deliveries/{queued['id']}/resend")
    send_due()
    assert verified(renewed, receiver.posts[1]) == receiver.posts[0].json
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verified(made["secret"], receiver.posts[1])

    assert api.patch(path, {"url": f"{receiver.address}-too", "runs": False}).json()["alerts"] is True
    assert Event.objects.first().detail == f"Webhook {made['id']}\nurl: replaced\nruns: on → off"
    shown = api.get(path).text + signed_in(administrator).get(f"/settings/webhooks/{made['id']}/").text
    kept = str([list(model.objects.values()) for model in (Webhook, Delivery, Event)])
    assert not [secret for secret in ("hunter2", made["secret"], renewed) if secret in shown + kept]
    assert "127.0.0.1" not in kept


@pytest.mark.parametrize(
    "body",
    [{"url": url} for url in ("", "ftp://a.example", "http://", "http://a b/", "http://a.example/" + "x" * 2000)],
)
def test_an_unusable_url_is_refused(administrator, body):
    assert ApiClient(administrator).post("/api/webhooks", body).json()["detail"][0]["loc"][-1] == "url"


def test_a_webhook_needs_a_topic_and_their_number_is_limited(administrator, receiver, monkeypatch):
    monkeypatch.setattr(forms, "MOST_WEBHOOKS", 1)
    client, url = signed_in(administrator), {"url": receiver.address}
    assert "Choose at least one" in client.post("/settings/webhooks/", url).text
    assert re.search("whsec_.{44}<", client.post("/settings/webhooks/", url | {"runs": "on"}).text)
    assert "Delete one first" in client.post("/settings/webhooks/", url | {"runs": "on"}).text


def test_a_failed_delivery_waits_longer_each_time_then_fails_and_can_be_sent_again(administrator, receiver):
    delivery, waits = queue(make_webhook(receiver.address)), []
    receiver.on_request = lambda request: Response({"said": "Zanzibar"}, 500)
    while delivery.status == "waiting":
        send_all(), send_due()
        delivery.refresh_from_db()
        waits.append(delivery.due_at - delivery.attempted_at)
    assert waits[:-1] == sending.WAITS == sorted(sending.WAITS)
    assert (delivery.status, delivery.error, len(receiver.posts)) == ("failed", "The receiver answered 500.", 9)

    receiver.on_request = lambda request: None
    assert ApiClient(administrator).post(f"/api/webhooks/{delivery.webhook_id}/resend").json() == {"queued": 1}
    send_due()
    assert Delivery.objects.values_list("status", "error").get() == ("delivered", "")
    assert len({post.headers["webhook-id"] for post in receiver.posts}) == 1


def test_a_redirect_is_not_followed_a_wait_is_heeded_and_an_endless_reply_is_not_read(receiver):
    delivery = queue(make_webhook(receiver.address))
    receiver.will_send({}, 307, {"Location": f"{receiver.url}/elsewhere", "Retry-After": "3600"})
    send_due(), delivery.refresh_from_db()
    assert "Redirects are not followed" in delivery.error
    assert delivery.due_at - delivery.attempted_at == timedelta(hours=1)
    receiver.will_send(repeat(b"x" * 1000), 202)
    send_all()
    assert (Delivery.objects.get().status, len(receiver.requests)) == ("delivered", 2)


def test_a_receiver_that_hangs_times_out_and_holds_up_no_other(receiver, provider, monkeypatch):
    heard, over = threading.Event(), threading.Event()
    provider.on_request = lambda request: Response({}) if heard.wait(60) else None
    receiver.on_request = lambda request: heard.set()
    queue(make_webhook(provider.url)), queue(make_webhook(receiver.address))
    send_due()
    assert {delivery.status for delivery in Delivery.objects.all()} == {"delivered"}

    monkeypatch.setattr(sending, "DEADLINE_SECONDS", 0.1)
    provider.on_request = lambda request: Response({}) if over.wait(60) else None
    queue(Webhook.objects.first()), send_due(), over.set()
    assert Delivery.objects.first().error.startswith("Timeout")


def test_several_workers_send_each_once_and_keep_the_order_about_one_thing(receiver, monkeypatch):
    async def four_workers():
        await asyncio.gather(*(sending.send_due() for _ in range(4)))

    monkeypatch.setattr(sending, "ROUND_SECONDS", 600)
    webhook = make_webhook(receiver.address)
    fired, cleared, *others = (queue(webhook, about) for about in "aabcdefg")
    receiver.will_send({}, 503)
    send_due()
    Delivery.objects.filter(pk=fired.pk).update(due_at=timezone.now() + timedelta(hours=1))
    async_to_sync(four_workers)()
    send_all()
    expected = [delivery.message_id for delivery in (fired, *others, fired, cleared)]
    assert [post.headers["webhook-id"] for post in receiver.posts] == expected


def test_what_a_dead_worker_held_is_sent_when_its_hold_runs_out(receiver):
    webhook = make_webhook(receiver.address)
    queue(webhook), async_to_sync(sending._claim)(webhook.pk), send_due()
    assert not receiver.posts
    Delivery.objects.update(held_until=timezone.now()), send_due()
    assert len(receiver.posts) == 1


def test_a_paused_webhook_gets_only_tests_and_loses_nothing(receiver):
    webhook = make_webhook(receiver.address, paused=True)
    queue(webhook), outbox.queue_test(webhook), send_due()
    assert [post.json["type"] for post in receiver.posts] == ["webhook.test"]
    Webhook.objects.update(paused=False), send_due()
    assert len(receiver.posts) == 2


def test_each_ending_of_a_run_is_queued_in_its_transaction_without_its_text(
    agent, decision_model, receiver, tmp_path, without_a_reading_process
):
    make_webhook(receiver.address, runs=True), make_webhook(receiver.address)
    decision_model.judge = reads_on
    folder = write(tmp_path / "Zanzibar", {"Zanzibar.txt": b"The fee rises in Zanzibar."})
    run = new_run(agent, folder)
    with transaction.atomic():
        run.cancel()
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()
    run.cancel(), run.resume()
    decision_model.will_send({"error": "Zanzibar"}, 400)
    carried_out(run).resume()
    with (finished := carried_out(run)).changing():
        assert finished.status == Run.Status.FINISHED
    send_due()
    assert [post.json["type"] for post in receiver.posts] == ["run.cancelled", "run.failed", "run.finished"]
    assert {"id": run.pk, "agent": agent.slug}.items() <= receiver.posts[-1].json["data"].items()
    assert not any(b"Zanzibar" in post.body for post in receiver.posts)


def test_an_answer_to_a_waiting_case_carries_its_reference_only_if_asked_and_until_it_is_erased(
    agent, administrator, decision_model, receiver
):
    def ask(threshold):
        make_decision(agent, thresholds={"queue": threshold})
        api.post(f"/api/agents/{agent.slug}/decisions/tickets/ask", {"state": "Zanzibar", "reference": "ann@x.example"})
        return Verdict.objects.last()

    api = ApiClient(administrator)
    plain, full = (make_webhook(receiver.address, cases=True, references=wanted) for wanted in (False, True))
    add_label(ask(0.5), "#2", by=administrator, via="sample")
    assert not Delivery.objects.exists(), "That one never waited."
    verdict = ask(0.99)
    for _ in "12":
        add_label(verdict, "#3", by=administrator, via="waiting")
    send_due()
    sent = {post.headers["webhook-id"]: post.json["data"] for post in receiver.posts}
    without, with_it = (sent[webhook.deliveries.get().message_id] for webhook in (plain, full))
    assert with_it == without | {"reference": "ann@x.example"}
    assert without | {"answered_at": None} == {
        **{"agent": agent.slug, "decision": "tickets", "version": 2, "call_id": verdict.call_id, "reference": None},
        **{"question": "queue", "status": "answered", "answer": "sales", "answered_at": None},
    }
    assert not re.search("ann@|sales|queue|tickets", str(list(Delivery.objects.values())))

    add_label(verdict, "#1", by=administrator, via="picked")
    signed_in(administrator).post(f"/admin/decisions/call/{verdict.call_id}/erase/")
    send_due()
    corrections = [(post.json["data"]["answer"], post.json["data"]["reference"]) for post in receiver.posts[2:]]
    assert corrections == [("billing", None)] * 2


def test_a_checkpoint_goes_out_once_a_day(receiver):
    make_webhook(receiver.address, checkpoints=True), make_webhook(receiver.address)
    outbox.report_checkpoint()
    assert not Delivery.objects.exists(), "Nothing is sealed yet."
    seal = sealer.seal_all()
    outbox.report_checkpoint(), outbox.report_checkpoint(), send_due()
    (post,) = receiver.posts
    assert Checkpoint.parse(post.json["data"]["checkpoint"]) == seal.checkpoint
    Delivery.objects.update(about="2020-01-01"), outbox.report_checkpoint()
    assert Delivery.objects.count() == 2


def test_old_deliveries_are_pruned_unless_they_were_just_sent_again(receiver):
    webhook, long_ago = make_webhook(receiver.address), timezone.now() - outbox.KEPT_FOR
    _, again = queue(webhook), queue(webhook)
    Delivery.objects.update(created_at=long_ago, due_at=long_ago)
    outbox.send_again(Delivery.objects.filter(pk=again.pk))
    new = queue(webhook)
    outbox.prune()
    assert list(Delivery.objects.all()) == [new, again]


def test_reseal_covers_the_url_and_the_secret(administrator, receiver, settings):
    webhook, old = make_webhook(receiver.address), settings.SECRET_KEY
    settings.SECRET_KEY = "another " * 8
    queue(webhook), send_due()
    assert Delivery.objects.get().error == sending.UNREADABLE
    assert "another secret key" in signed_in(administrator).get("/settings/webhooks/").text
    settings.SECRET_KEY_FALLBACKS = [old]
    call_command("reseal", stdout=StringIO())
    settings.SECRET_KEY_FALLBACKS = []
    send_all()
    assert verified(webhook.secret, receiver.posts[0])
