import re
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from agents.models import Submission, Token
from agents.web import once
from tests.support.cast import ApiClient, signed_in

FORM = {"name": "Laptop", "csrfmiddlewaretoken": "as the page drew it"}
KEY = {"Idempotency-Key": "first"}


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
    repeat_is_waiting, issue, sleep = threading.Event(), Token.issue, once.time.sleep
    monkeypatch.setattr(Token, "issue", lambda *args, **kwargs: repeat_is_waiting.wait(60) and issue(*args, **kwargs))
    monkeypatch.setattr(once.time, "sleep", lambda seconds: repeat_is_waiting.set() or sleep(seconds))
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(make_token, [signed_in(operator), signed_in(operator)])
    assert (first, Token.objects.count()) == (second, 1)


def test_a_request_whose_process_died_is_not_done_again(operator, monkeypatch):
    client = signed_in(operator)
    make_token(client)
    Submission.objects.update(reply=None)
    monkeypatch.setattr(once, "WAIT_SECONDS", 0)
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
