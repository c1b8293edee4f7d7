import asyncio
import json
import threading

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.contrib.auth.models import User
from django.middleware.security import SecurityMiddleware
from django.urls import Resolver404, resolve
from django.utils import timezone

from agents.gateway import views
from agents.models import Membership, Token
from decisions.models import Call, DecisionSettings
from meshsite.asgi import application
from tests.support.cast import ApiClient, SiteClient

PATIENCE = 120
ASK = "/api/agents/assistant/v1/systemone"
BODY = json.dumps({"state": "Hello", "questions": {"greets": {"type": "noul", "instructions": "Is it a greeting?"}}})


async def asking(token, path=ASK):
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {token}".encode())]
    scope = {"type": "http", "method": "POST", "path": path, "headers": headers}
    client = ApplicationCommunicator(application, scope)
    await client.send_input({"type": "http.request", "body": BODY.encode()})
    return client


@async_to_sync
async def status_for(token):
    client = await asking(token)
    await client.wait(PATIENCE)
    return client.output_queue.get_nowait()["status"]


def test_a_change_of_settings_or_access_applies_to_the_very_next_call(operator, decision_model):
    token = Token.issue(operator, name="tests")
    assert status_for(token) == 200
    for change, status in [
        (lambda: DecisionSettings.objects.update(enabled=False), 409),
        (lambda: Membership.objects.update(role="auditor"), 403),
        (lambda: User.objects.update(is_superuser=True), 409),
        (lambda: User.objects.update(is_superuser=False), 403),
        (lambda: User.objects.update(is_active=False), 401),
        (lambda: User.objects.update(is_active=True), 403),
        (lambda: Token.objects.update(revoked_at=timezone.now()), 401),
    ]:
        change()
        assert status_for(token) == status


def test_a_client_that_leaves_ends_its_call(operator, decision_model):
    token, arrived, done = Token.issue(operator, name="tests"), threading.Event(), threading.Event()
    decision_model.on_request = lambda request: arrived.set() or (done.wait() and None)

    async def ask_then_leave():
        client = await asking(token)
        await asyncio.to_thread(arrived.wait, PATIENCE)
        await client.send_input({"type": "http.disconnect"})
        await client.wait(PATIENCE)

    async_to_sync(ask_then_leave)()
    done.set()
    assert Call.objects.get().error_kind == "interrupted"


def test_django_has_no_second_handler_for_the_gateways_routes():
    for path in (ASK, "/api/agents/assistant/v1/models"):
        with pytest.raises(Resolver404):
            resolve(path)


def test_a_wrong_method_is_told_the_right_one(operator):
    reply = ApiClient(operator).get(ASK)
    assert (reply.status_code, reply["Allow"]) == (405, "POST")


def test_an_https_site_redirects_plain_http_and_sends_its_security_headers(db, settings, monkeypatch):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    settings.SECURE_SSL_REDIRECT, settings.SECURE_HSTS_SECONDS = True, 60
    # The middleware reads the settings when it is made.
    monkeypatch.setattr(application.application_mapping["http"], "security", SecurityMiddleware(print))
    plain = SiteClient().post(ASK, BODY, "application/json")
    assert (plain.status_code, plain["Location"]) == (301, f"https://testserver{ASK}")
    secure = SiteClient().post(ASK, BODY, "application/json", headers={"X-Forwarded-Proto": "https"})
    assert (secure.status_code, secure["Strict-Transport-Security"]) == (401, "max-age=60")


def test_a_fault_of_our_own_is_logged_and_answered_with_500(operator, monkeypatch, caplog):
    monkeypatch.setattr(views, "parse_request", lambda body: 1 / 0)
    assert ApiClient(operator).post(ASK, BODY).status_code == 500
    assert "ZeroDivisionError" in caplog.text
