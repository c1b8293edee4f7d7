from django.test import Client

from tests.support.cast import ApiClient, signed_in

# What an administrator, an operator, an auditor and an outsider get. An empty form comes back with its errors.
ROUTES = {
    "GET /settings/": (302, 302, 302, 302),
    "GET /settings/models/": (200, 200, 200, 403),
    "POST /settings/models/": (200, 403, 403, 403),
    "POST /settings/models/preview/": (200, 403, 403, 403),
    "GET /settings/models/built-in/": (200, 200, 200, 403),
    "POST /settings/models/test/": (200, 403, 403, 403),
    "GET /settings/agents/": (200, 200, 200, 403),
    "POST /settings/agents/": (200, 403, 403, 403),
    "GET /settings/agents/assistant/": (200, 200, 200, 404),
    "POST /settings/agents/assistant/": (200, 200, 403, 404),
    "POST /settings/agents/assistant/test/": (200, 200, 403, 404),
    "GET /settings/people/": (200, 403, 403, 403),
    "POST /settings/people/": (200, 403, 403, 403),
    "GET /settings/people/{id}/": (200, 403, 403, 403),
    "POST /settings/people/{id}/": (200, 403, 403, 403),
    "POST /settings/people/{id}/link/": (200, 403, 403, 403),
    "POST /settings/people/{id}/deactivate/": (302, 403, 403, 403),
    "POST /settings/people/{id}/reactivate/": (302, 403, 403, 403),
    "GET /settings/tokens/": (200, 200, 200, 200),
    "GET /settings/password/": (200, 200, 200, 200),
    "GET /settings/events/": (200, 200, 200, 200),
    "GET /api/settings/decision": (200, 200, 200, 403),
    "PATCH /api/settings/decision": (200, 403, 403, 403),
    "POST /api/settings/decision/test": (200, 403, 403, 403),
    "GET /api/agents": (200, 200, 200, 200),
    "POST /api/agents": (201, 403, 403, 403),
    "GET /api/agents/assistant": (200, 200, 200, 404),
    "PATCH /api/agents/assistant": (200, 200, 403, 404),
}


def test_each_role_gets_what_it_may(administrator, operator, auditor, outsider):
    cast = administrator, operator, auditor, outsider
    browsers, programs = [*map(signed_in, cast), Client()], [*map(ApiClient, cast), Client()]
    for route, expected in ROUTES.items():
        method, path = route.format(id=administrator.pk).split()
        clients, anonymous = (programs, 401) if path.startswith("/api/") else (browsers, 302)
        body = '{"slug": "scout"}' if route == "POST /api/agents" else "{}"
        statuses = [client.generic(method, path, body, "application/json").status_code for client in clients]
        assert statuses == [*expected, anonymous], route
