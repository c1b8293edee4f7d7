import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from asgiref.testing import ApplicationCommunicator
from django.contrib.auth.models import User
from django.db import connection

from agents.models import Submission, Token
from agents.web import submissions
from decisions.models import DecisionSettings
from meshsite.asgi import application
from tests.support.cast import ApiClient, signed_in

FORM = {"name": "Laptop", "csrfmiddlewaretoken": "as the page drew it"}
KEY = {"Idempotency-Key": "first"}
GATEWAY = "/api/agents/assistant/v1/systemone"
QUESTION = {"state": "Hello", "questions": {"greets": {"type": "noul", "instructions": "Is it a greeting?"}}}


def make_token(client, form=FORM):
    try:
        return re.search(r"msh_[\w-]+", client.post("/settings/tokens/", form).text)[0]
    finally:
        connection.close()


def test_a_reload_shows_the_same_token_and_the_database_cannot_read_it(operator):
    client = signed_in(operator)
    secret = make_token(client)
    assert make_token(client) == secret
    assert Token.objects.count() == 1
    assert secret.encode() not in bytes(Submission.objects.get().reply)


def test_another_page_other_contents_or_another_person_is_another_action(operator, auditor):
    client = signed_in(operator)
    make_token(client)
    make_token(client, FORM | {"csrfmiddlewaretoken": "drawn again"})
    make_token(client, FORM | {"name": "Phone"})
    make_token(signed_in(auditor))
    assert Token.objects.count() == 4


def test_a_repeat_that_arrives_meanwhile_waits_for_the_first_reply(operator, monkeypatch):
    repeat_is_waiting, issue, sleep = threading.Event(), Token.issue, asyncio.sleep
    monkeypatch.setattr(Token, "issue", lambda *args, **kwargs: repeat_is_waiting.wait(60) and issue(*args, **kwargs))
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: repeat_is_waiting.set() or sleep(seconds))
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(make_token, [signed_in(operator), signed_in(operator)])
    assert (first, Token.objects.count()) == (second, 1)


def test_a_request_whose_process_died_is_not_done_again(operator, monkeypatch):
    client = signed_in(operator)
    make_token(client)
    Submission.objects.update(reply=None)
    monkeypatch.setattr(submissions, "WAIT_SECONDS", 0)
    response = client.post("/settings/tokens/", FORM)
    assert (response.status_code, Token.objects.count()) == (409, 1)
    assert "Check whether it took effect" in response.text


def test_the_api_acts_once_for_a_key_and_every_time_without(operator, agent):
    client, runs = ApiClient(operator), f"/api/agents/{agent.slug}/runs"
    first, repeat = client.post(runs, {}, headers=KEY), client.post(runs, {}, headers=KEY)
    assert (repeat.status_code, repeat.json(), repeat["Idempotent-Replayed"]) == (202, first.json(), "true")
    assert client.post(runs, {}).json()["id"] != client.post(runs, {}).json()["id"]
    assert agent.runs.count() == 3

    reused = client.post(runs, {"pdf": True}, headers=KEY)
    assert (reused.status_code, reused.json()["detail"][0]["loc"]) == (422, ["header", "Idempotency-Key"])
    Token.objects.update(revoked_at="2026-01-01T00:00Z")
    assert client.post(runs, {}, headers=KEY).status_code == 401


def test_a_refused_request_leaves_its_key_free(operator, agent):
    client, runs = ApiClient(operator), f"/api/agents/{agent.slug}/runs"
    assert client.post(runs, {"finder": "none"}, headers=KEY).status_code == 422
    assert client.post(runs, {}, headers=KEY).status_code == 202


def test_a_page_that_is_given_again_starts_new_actions(operator):
    client = signed_in(operator)
    first, again = (client.post("/settings/tokens/", FORM).text for _ in "12")
    key = re.compile(r'name="csrfmiddlewaretoken" value="(\w+)"')
    assert key.findall(again)
    assert set(key.findall(first)).isdisjoint(key.findall(again))


@pytest.mark.parametrize("reply_arrived", [True, False])
def test_a_repeat_brings_the_first_replys_message_once(administrator, reply_arrived):
    client, form = signed_in(administrator), FORM | {"slug": "scout"}
    assert "Meshsite-Messages" not in client.post("/settings/agents/", form)
    if not reply_arrived:
        del client.cookies["messages"]
    assert client.get(client.post("/settings/agents/", form)["Location"]).text.count("Laptop was created") == 1


def test_a_reload_does_not_show_a_link_to_someone_who_has_lost_the_right_to_it(administrator):
    client, form = signed_in(administrator), FORM | {"username": "ivy"}
    assert "/welcome/" in client.post("/settings/people/", form).text
    User.objects.update(is_superuser=False)
    repeat = client.post("/settings/people/", form)
    assert (repeat.status_code, "/welcome/" in repeat.text) == (409, False)


@pytest.mark.parametrize(("path", "calls"), [(GATEWAY, 1), ("/api/settings/decision/test", 2)])
def test_a_call_whose_client_left_is_finished_and_not_paid_for_again(administrator, decision_model, path, calls):
    token, arrived, left = Token.issue(administrator, name="tests"), threading.Event(), threading.Event()
    decision_model.on_request = lambda request: arrived.set() or (left.wait(60) and None)
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode()), (b"idempotency-key", b"k")]

    async def send():
        client = ApplicationCommunicator(
            application, {"type": "http", "method": "POST", "path": path, "headers": headers}
        )
        await client.send_input({"type": "http.request", "body": json.dumps(QUESTION).encode()})
        return client

    async def leave_and_repeat():
        first = await send()
        await asyncio.to_thread(arrived.wait, 60)
        await first.send_input({"type": "http.disconnect"})
        repeat = await send()
        assert await repeat.receive_nothing(0.5)
        left.set()
        start = await repeat.receive_output(60)
        await asyncio.gather(first.wait(60), repeat.wait(60))
        return start

    assert asyncio.run(leave_and_repeat())["status"] == 200
    assert len(decision_model.posts) == calls


def test_the_gateway_repeats_a_failure_that_may_have_been_billed_but_not_a_refusal(operator, provider):
    client = ApiClient(operator)
    provider.become_the_source(enabled=False)
    assert client.post(GATEWAY, QUESTION, headers=KEY).status_code == 409
    DecisionSettings.objects.update(enabled=True)
    provider.will_send({}, 500)
    assert [client.post(GATEWAY, QUESTION, headers=KEY).status_code for _ in "12"] == [502, 502]
    assert client.post(GATEWAY, QUESTION | {"state": "Bye"}, headers=KEY).status_code == 422
    assert len(provider.posts) == 1


def test_a_gateway_call_without_a_key_stores_nothing(operator, decision_model):
    client = ApiClient(operator)
    assert [client.post(GATEWAY, QUESTION).status_code for _ in "12"] == [200, 200]
    assert (len(decision_model.posts), Submission.objects.count()) == (2, 0)
