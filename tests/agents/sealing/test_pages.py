"""What the ledger's pages and the API say of sealing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.ledger.forged import show_or_warn
from agents.models import Event
from agents.sealing import sealer, tasks
from agents.sealing.checkpoints import Checkpoint
from agents.sealing.models import Seal
from agents.sealing.verifying import Verifier
from decisions.models import Call, CallBody, Unsealed
from tests.agents.ledger.calls import LEDGER, judge, link, page_of
from tests.agents.sealing.ledger import call_with_bodies, problems, sql
from tests.support.cast import ApiClient, signed_in
from tests.support.database import as_owner, snapshot

SEALS = "/admin/seals/"


def verify():
    verifier = Verifier()
    list(verifier.pages())
    verifier.save()


def test_a_calls_page_says_that_it_is_sealed_and_warns_once_its_body_is_changed(agent, auditor):
    call = call_with_bodies(agent)
    assert "not yet sealed" in page_of(call, auditor).text
    sealer.seal_all()
    page = page_of(call, auditor).text
    assert ("This call and its bodies match" in page, "Do not rely" in page, "after it was made" in page) == (1, 0, 0)

    with as_owner():
        CallBody.objects.update(request=b'{"state": "Something else"}')
    page, problem = page_of(call, auditor).text, f"all {call.pk} has a request that does not match its digest."
    assert ("bodies match" in page, "Do not rely on this page" in page, problem in page) == (0, 1, 1)
    seal = ApiClient(auditor).get(f"/api/agents/{agent.slug}/decision-calls/{call.pk}").json()["seal"]
    assert (seal["number"], seal["problems"]) == (2, [f"c{problem}"])

    with as_owner():
        Call.objects.update(answers=["not an answer"])
    assert f"Call {call.pk} was changed after it was sealed." in page_of(call, auditor).text


IMPOSSIBLE = [
    "decisions_call SET created_at = 'infinity'",
    "decisions_call SET created_at = '1969-07-20Z'",
    "decisions_call SET abandoned_after = '0044-03-15Z BC'",
    "decisions_call SET erased_at = '-infinity'",
    "decisions_call SET cost = 'NaN'",
    "decisions_call SET outcome = 'won'",
    "decisions_call SET error_kind = 'none'",
    "decisions_call SET answers = '7'",
    "decisions_call SET answers = '[1e5000]'",
    "decisions_call SET answers = '[\"not an answer\"]'",
    "decisions_call SET answers = jsonb_set(answers, '{0, probabilities}', 'null')",
    "decisions_verdict SET probability = 'NaN'",
    "decisions_verdict SET threshold = 'infinity'",
]


def test_a_call_that_was_given_impossible_values_is_still_warned_of_and_the_others_are_still_listed(agent, auditor):
    call, other = call_with_bodies(agent), call_with_bodies(agent)
    judge(call)
    sealer.seal_all()
    browser, api, undo = signed_in(auditor), ApiClient(auditor), snapshot("untouched")
    for edit in IMPOSSIBLE:
        with as_owner() as owner:
            owner.execute(f"UPDATE {edit} WHERE {'call_id' if 'verdict' in edit else 'id'} = {call.pk}")
        (problem,) = problems()
        assert problem[1:] in browser.get(f"{LEDGER}{call.pk}/change/").text, edit
        reply = api.get(f"/api/agents/{agent.slug}/decision-calls/{call.pk}")
        assert (reply.status_code in (200, 409), problem in reply.text) == (True, True), edit
        listed = browser.get(LEDGER).text
        assert f"/{other.pk}/change/" in listed, edit
        assert f"/{call.pk}/change/" in listed or "created_at" in edit, edit
        sql(undo)


def test_only_an_administrator_is_told_on_its_page_that_a_call_was_deleted(agent, auditor, administrator):
    call = call_with_bodies(agent)
    sealer.seal_all()
    with as_owner() as owner:
        owner.execute("DELETE FROM decisions_callbody; DELETE FROM decisions_call")
    for user, id, told in [(administrator, call.pk, True), (auditor, call.pk, False), (administrator, 10**30, False)]:
        page = signed_in(user).get(f"{LEDGER}{id}/change/")
        assert (page.status_code, "is missing. It was in seal 2." in page.text) == (404, told)


def test_erasing_a_body_that_was_changed_leaves_that_on_the_event_log(agent, operator):
    changed, sound = call_with_bodies(agent), call_with_bodies(agent)
    sealer.seal_all()
    with as_owner():
        CallBody.objects.filter(call=changed).update(request=b"{}")
    for call in (changed, sound):
        ApiClient(operator).delete(f"/api/agents/{agent.slug}/decision-calls/{call.pk}/bodies")
    assert [event.detail for event in Event.objects.filter(action="erased a call's bodies").order_by("pk")] == [
        f"Call {changed.pk}, through the API. Until then: call {changed.pk} has a request that does not match its "
        "digest.",
        f"Call {sound.pk}, through the API",
    ]


def test_a_fault_of_our_own_on_a_sound_call_is_not_blamed_on_forgery(agent):
    call = call_with_bodies(agent)
    sealer.seal_all()
    with pytest.raises(ZeroDivisionError):
        show_or_warn([call.pk], lambda: 1 / 0, warn=list)


def test_a_calls_page_says_when_its_seal_came_late_or_with_the_upgrade(agent, auditor):
    late, old = (call_with_bodies(agent, created_at=timezone.now() - timedelta(days=3)) for _ in range(2))
    Unsealed.objects.filter(row_id=old.pk).delete()
    Unsealed.objects.create(lane=1, kind="call", row_id=old.pk)
    assert "Sealing is held up" in signed_in(auditor).get(LEDGER).text
    assert "check that one is running" in signed_in(auditor).get(SEALS).text
    sealer.seal_all()
    assert "sealed 3\xa0days after it was made" in page_of(late, auditor).text
    assert "made before sealing began" in page_of(old, auditor).text


def test_only_an_administrator_sees_which_rows_failed(agent, auditor, administrator):
    call = call_with_bodies(agent)
    sealer.seal_all()
    assert "Not yet verified" in signed_in(auditor).get(LEDGER).text
    verify()
    assert "Last verified" in signed_in(auditor).get(LEDGER).text
    with as_owner():
        CallBody.objects.all().delete()
    verify()
    assert "does not match its seals" in signed_in(auditor).get(LEDGER).text
    for user, shown in ((auditor, []), (administrator, problems())):
        page = signed_in(user).get(SEALS).text
        assert ("1 problem" in page, f"Call {call.pk}</strong> has lost" in page) == (True, bool(shown))
        last = ApiClient(user).get("/api/ledger").json()["verification"]
        assert (last["problem_count"], last["problems"]) == (1, shown)


def test_a_checkpoint_can_be_downloaded_once_there_is_a_sound_seal(agent, auditor):
    client, api = signed_in(auditor), ApiClient(auditor)
    assert [api.get("/api/ledger/checkpoint").status_code, client.get(f"{SEALS}checkpoint.txt").status_code] == [
        409
    ] * 2
    assert api.get("/api/ledger").json()["last_seal"] is None
    call_with_bodies(agent)
    seal = sealer.seal_all()
    for reply in (client.get(link(client.get(SEALS), "Download a checkpoint")), api.get("/api/ledger/checkpoint")):
        assert Checkpoint.parse(reply.text) == seal.checkpoint
    status = api.get("/api/ledger").json()
    assert (status["last_seal"], status["fingerprint"], status["waiting"]) == (2, seal.fingerprint, 2)

    with as_owner():
        Seal.objects.filter(number=2).update(time="never")
    assert "was changed after it was signed" in api.get("/api/ledger/checkpoint").json()["detail"]
    assert tasks.seal_a_batch() == 0
    assert "declined to seal" in client.get(SEALS).text
    assert len(api.get("/api/ledger").json()["warnings"]) == 2
