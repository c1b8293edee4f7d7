"""The people and agents that tests share. Each role is held on both first agents."""

import httpx
import pytest
from asgiref.sync import async_to_sync
from django.contrib import auth
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.test import Client

from agents.gateway.app import PATH as GATEWAY_PATH
from agents.models import Agent, Membership, Role, Token
from meshsite.asgi import application

PASSWORD = "a long enough password"


@pytest.fixture
def agent(db):
    return Agent.objects.get(slug="price-change-finder")


@pytest.fixture
def assistant(db):
    return Agent.objects.get(slug="assistant")


@pytest.fixture
def administrator(db):
    return User.objects.create_superuser("ada", password=PASSWORD)


@pytest.fixture
def operator(db):
    return with_role("otto", Role.OPERATOR)


@pytest.fixture
def auditor(db):
    return with_role("audrey", Role.AUDITOR)


@pytest.fixture
def member(db):
    return with_role("mia", Role.MEMBER)


@pytest.fixture
def outsider(db):
    return User.objects.create_user("olive", password=PASSWORD)


def with_role(username, role):
    user = User.objects.create_user(username, password=PASSWORD)
    Membership.objects.bulk_create(Membership(user=user, agent=agent, role=role) for agent in Agent.objects.all())
    return user


def signed_in(user):
    """Returns a browser that already has a session, so that no sign-in is logged."""
    client = Client()
    session = client.session
    session[auth.SESSION_KEY] = str(user.pk)
    session[auth.BACKEND_SESSION_KEY] = "django.contrib.auth.backends.ModelBackend"
    session[auth.HASH_SESSION_KEY] = user.get_session_auth_hash()
    session.save()
    return client


class SiteClient(Client):
    """Django's test client, which also reaches the gateway: that stands in front of Django, in `meshsite.asgi`."""

    def generic(self, method, path, data="", content_type="application/octet-stream", *, headers=None, **extra):
        if not GATEWAY_PATH.fullmatch(path.partition("?")[0]):
            return super().generic(method, path, data, content_type, headers=headers, **extra)
        token = self.defaults.get("HTTP_AUTHORIZATION")
        headers = {"Content-Type": content_type, **({"Authorization": token} if token else {}), **(headers or {})}
        reply = _through_asgi(method, path, content=data, headers=headers)
        response = HttpResponse(reply.content, status=reply.status_code, headers=reply.headers)
        response.json = reply.json
        return response


@async_to_sync
async def _through_asgi(method, path, **request):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(application), base_url="http://testserver") as client:
        return await client.request(method, path, **request)


class ApiClient(SiteClient):
    """Sends JSON with a new token of the user's."""

    def __init__(self, user, **token):
        super().__init__(headers={"Authorization": f"Bearer {Token.issue(user, name='tests', **token)}"})

    def post(self, path, data=None, content_type="application/json", **extra):
        return super().post(path, data, content_type, **extra)

    def put(self, path, data="", content_type="application/json", **extra):
        return super().put(path, data, content_type, **extra)

    def patch(self, path, data="", content_type="application/json", **extra):
        return super().patch(path, data, content_type, **extra)
