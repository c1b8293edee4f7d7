"""A token can be given an end, which holds on the API and in the gateway."""

from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.utils import timezone

from agents.models import Token
from tests.support.cast import ApiClient, signed_in


def days_left(token):
    return token.expires_at and round((token.expires_at - timezone.now()) / timedelta(days=1))


def test_the_page_and_the_command_give_a_token_an_end_only_if_asked(operator):
    browser = signed_in(operator)
    for days in ("30", "", "0", "3651", "soon"):
        browser.post("/settings/tokens/", {"name": "app", "days": days})
    call_command("token", "otto", "--days", "7", stdout=StringIO())
    call_command("token", "otto", stdout=StringIO())
    with pytest.raises(CommandError, match="from 1 to 3650"):
        call_command("token", "otto", "--days", "0")
    assert [days_left(token) for token in Token.objects.order_by("id")] == [30, None, 7, None]


def test_an_expired_token_is_refused_with_the_reason_and_a_local_accounts_others_go_on(operator):
    expiring, lasting = ApiClient(operator, days=1), ApiClient(operator)
    assert expiring.get("/api/agents").status_code == 200
    Token.objects.exclude(expires_at=None).update(expires_at="2026-03-01T10:00Z")
    User.objects.update(last_login=timezone.now() - timedelta(days=999))
    for path in ("/api/agents", "/api/openapi.json", "/metrics", "/api/agents/assistant/v1/models"):
        assert (reply := expiring.get(path)).status_code == 401
        assert "This token expired on 2026-03-01 at 10:00 UTC" in reply.text
    assert lasting.get("/api/agents").status_code == 200
    assert signed_in(operator).get("/settings/tokens/").text.count(">Expired<") == 1
