"""Every route and socket against every role. A route that is missing from the table fails the first test."""

import re

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import User
from django.test import Client
from django.urls import URLResolver, get_resolver

from agents.conversations import urls as conversation_urls
from agents.conversations.access import INSPECTED
from agents.conversations.models import Commitment, Dream, Memory
from agents.finders.folders import local_folder
from agents.finders.models import Finder
from agents.finders.report.contents import Options
from agents.finders.report.links import make_report_link
from agents.finders.reviewing import finder_key
from agents.finders.saved.files import create_folder
from agents.gateway.app import PATH as GATEWAY_PATH
from agents.invitations import invitation_path
from agents.models import Membership, Token
from agents.review.models import Replay
from agents.runs import urls as run_urls
from agents.runs.viewers import make_link
from meshsite.api import api
from meshsite.asgi import application
from tests.agents.erasure.matches import with_a_search
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.agents.ledger.calls import row as ledger_row
from tests.agents.monitoring.rows import with_monitoring
from tests.agents.named.examples import with_examples
from tests.agents.thinkers.running import begin
from tests.support.cast import ApiClient, SiteClient, signed_in
from tests.support.database import restore, snapshot
from tests.support.lessons import with_lessons
from tests.support.named import QUEUES, make_decision

PRIVATE = "Zanzibar"
QUESTION = '{"state": "Hello", "questions": {"q": {"type": "noul", "instructions": "Is it kind?"}}}'

# The neighbour operates another agent, and the outsider has no role at all. The last four are in the room {chat}.
ROLES = ["nobody", "outsider", "neighbour", "auditor", "operator", "administrator", "member"]
# What each role gets: allowed (ok), sent to sign in or 401 (in), 403 or 404.
RULES = {
    "open": "ok ok ok ok ok ok ok",
    "signed in": "in ok ok ok ok ok ok",
    "any role": "in 403 ok ok ok ok 403",
    "any operator": "in 403 ok 403 ok ok 403",
    "administrator": "in 403 403 403 403 ok 403",
    "read": "in 404 404 ok ok ok 403",
    "operate": "in 404 404 403 ok ok 403",
    "read in the admin": "in 403 404 ok ok ok 403",
    "operate in review": "in 403 404 403 ok ok 403",
    "know the agent": "in 404 404 ok ok ok ok",
    "talk": "in 404 404 403 ok ok ok",
    "read the room": "in 404 404 ok ok ok ok",
    "read it or log an inspection": "in 404 404 ok ok ok ok",
    "take part": "in 404 404 403 ok ok ok",
    "take part, or an operator's token": "in 404 404 403 ok ok ok",
    "operate in the room": "in 404 404 403 ok ok 403",
    "an operator's token": "in 404 404 403 ok ok 403",
}
# What non-members get: people who have a role on the agent, but are not in the room. For other rules it is as above.
NON_MEMBERS = ["member", "auditor", "operator", "administrator"]
RULES_FOR_NON_MEMBERS = {
    "read the room": "404 403 403 403",
    "read it or log an inspection": "404 ok ok ok",
    "take part": "404 403 403 403",
    "take part, or an operator's token": "404 403 ok ok",
    "operate in the room": "404 403 403 403",
    "an operator's token": "404 403 ok ok",
}
TABLE = {
    "open": """
        GET /healthz; GET /sign-in/; GET /welcome/{invitation}/; GET /handbook/; GET /handbook/pets/
        GET /sign-in/provider/; GET /sign-in/callback/
        GET /watch/{secret}/; GET /watch/{secret}/result/; GET /watch/{secret}/screened/
        GET /watch/{secret}/documents/1/; SOCKET /watch/{secret}/live/0
        GET /watch/{secret}/turns/1/; SOCKET /watch/{secret}/live/access
        GET /report/{report_secret}/; GET /report/{report_secret}/report.xlsx
    """,
    "signed in": """
        POST /sign-out/; GET /; GET /model-status/; GET /runs/; GET /settings/; GET /settings/events/; GET /api/docs
        GET /api/openapi.json; GET /settings/tokens/; POST /settings/tokens/; POST /settings/tokens/{token}/revoke/
        GET /settings/password/; POST /settings/password/; GET /api/agents
        GET /settings/events/export.csv; GET /api/events
        GET /conversations/; GET /conversations/memories/; GET /conversations/commitments/; GET /conversations/dreams/
    """,
    "any role": """
        GET /settings/models/; GET /settings/models/built-in/; GET /settings/agents/; GET /settings/thresholds/
        GET /api/thinkers; GET /folders/
        GET /finders/; GET /api/finders; GET /api/finders/actions; GET /api/settings/decision
        GET /admin/; GET /admin/decisions/call/; GET /admin/decisions/call/usage/
        GET /admin/seals/; GET /admin/seals/checkpoint.txt; GET /api/ledger; GET /api/ledger/checkpoint
        GET /admin/evidence/; GET /admin/evidence/bundle.zip; GET /api/ledger/bundle.zip
        GET /admin/decisions/call/export.csv; GET /conversations/others/
        GET /playground/; GET /review/; GET /review/replays/; GET /review/{finder}/
        GET /review/consent/queue/; GET /review/consent/labels/; GET /review/consent/what-if/
        GET /review/consent/labels.csv
        GET /decisions/; GET /decisions/sample.csv
        GET /review/consent/teach/; GET /review/lessons/{shared_lesson}/
    """,
    "any operator": """
        GET /runs/new/; POST /runs/new/; POST /runs/demo/; POST /runs/estimate/
        GET /runs/new/inbox/; POST /runs/new/inbox/
        GET /finders/new/; POST /finders/new/; POST /finders/try/; GET /finders/actions/edit/
        POST /finders/actions/edit/; POST /finders/actions/delete/; POST /api/finders; PATCH /api/finders/actions
        GET /decisions/new/; GET /folders/new/; POST /folders/new/
    """,
    "administrator": """
        POST /settings/models/; POST /settings/models/preview/; POST /settings/models/test/; POST /settings/agents/
        POST /settings/thresholds/consent/shipped/
        POST /settings/thresholds/; POST /review/consent/threshold/; GET /settings/people/; POST /settings/people/
        GET /settings/people/{person}/; POST /settings/people/{person}/; POST /settings/people/{person}/link/
        POST /settings/people/{person}/deactivate/; POST /settings/people/{person}/reactivate/
        PATCH /api/settings/decision; POST /api/settings/decision/test; POST /api/agents
        POST /review/consent/teach/; POST /review/consent/teach/use/; POST /review/lessons/{shared_lesson}/apply/
        POST /review/lessons/{shared_lesson}/undo/; POST /review/lessons/{shared_lesson}/cancel/
        POST /review/lessons/{shared_lesson}/delete/
        GET /settings/erasure/; POST /settings/erasure/; GET {search}/; POST {search}/tick/; POST {search}/inspect/
        GET {search}/export.zip; POST {search}/erase/; POST {search}/resume/; POST {search}/discard/
        GET /api/erasures; POST /api/erasures; GET {search_api}; GET {search_api}/matches; PATCH {search_api}/matches
        GET {search_api}/export.zip; POST {search_api}/erase; POST {search_api}/resume; DELETE {search_api}
        GET /settings/alerts/; POST /settings/alerts/; POST /settings/alerts/{alert}/acknowledge/
        GET /settings/webhooks/; POST /settings/webhooks/; GET /settings/{hook}/; POST /settings/{hook}/
        POST /settings/{hook}/secret/; POST /settings/{hook}/test/; POST /settings/{hook}/resend/
        POST /settings/{hook}/deliveries/{delivery}/resend/; POST /settings/{hook}/delete/
        GET /metrics
        GET /api/alerts; POST /api/alerts/{alert}/acknowledge; GET /api/settings/alerts; PATCH /api/settings/alerts
        GET /api/webhooks; POST /api/webhooks; GET /api/{hook}; PATCH /api/{hook}; GET /api/{hook}/deliveries
        POST /api/{hook}/secret; POST /api/{hook}/test; POST /api/{hook}/resend
        POST /api/{hook}/deliveries/{delivery}/resend; DELETE /api/{hook}
    """,
    "read": """
        GET /settings/agents/{slug}/; GET {api}; GET {api}/decision-calls; GET {api}/decision-calls/{call}
        GET /runs/{run}/; GET /runs/{run}/result/; GET /runs/{run}/screened/; GET /runs/{run}/documents/1/
        GET /folders/{folder}/; GET {api}/folders; GET {api}/folders/{folder}; GET {api}/folders/{folder}/files
        GET {api}/runs/{run}/changes
        GET /runs/{run}/table.csv; GET {api}/runs/{run}/table
        GET /runs/{run}/report/; GET /runs/{run}/report.xlsx; GET {api}/runs/{run}/report
        GET {api}/runs/{run}/report.xlsx
        GET /runs/{run}/answer.csv; GET /runs/{run}/record.json; SOCKET /runs/{run}/live/0
        GET {api}/runs; GET {api}/runs/{thought}; GET /runs/{thought}/; GET /runs/{thought}/result/
        GET /runs/{thought}/answer.csv; GET /runs/{thought}/record.json
        GET /runs/{run}/turns/1/; SOCKET /runs/{run}/live/access
        GET {api}/runs/{run}; GET {api}/runs/{run}/documents?file=notes.txt
        GET {api}/decisions; GET {named_api}; GET {named_api}/versions; GET {named}/; GET {named}/versions/1/
        GET {named}/teach/; GET {named_api}/lessons; GET {named_api}/lessons/{lesson}
        GET {named}/versions/
        GET {named_api}/waiting; GET {named_api}/labels; GET {named_api}/calibration; GET {named_api}/answers
        GET {named}/examples/; GET {named}/examples/{example}/; GET {named}/examples/export.csv
        GET {named_api}/examples; GET {named_api}/examples/{example}; GET {named_api}/examples.csv
        GET {named}/measure/; GET {named}/measure/{measurement}/; GET {named}/measure/{measurement}/matrix.csv
        GET {named_api}/measurements; GET {named_api}/measurements/{measurement}
    """,
    "read in the admin": """
        GET /admin/decisions/call/{call}/change/; GET /admin/decisions/call/{call}/request/
        GET /review/calls/{call}/text/; GET /review/replays/{replay}/; GET /playground/?call={call}
        GET /review/{teachable}/teach/; GET /review/lessons/{lesson}/; GET /review/calls/{call}/lessons/{digest}/
    """,
    "operate": """
        POST /settings/agents/{slug}/test/; POST {api}/test
        POST /settings/agents/{slug}/; PATCH {api}; POST {api}/v1/systemone; GET {api}/v1/models
        POST {api}/v1/decisions
        POST /runs/{run}/keep-reading/; POST {api}/runs/{run}/keep-reading
        POST /runs/{run}/cancel/; POST /runs/{run}/resume/; POST /runs/{run}/delete/; GET /runs/{run}/share/
        POST /runs/{run}/share/; POST /runs/{run}/share/{link}/revoke/; POST {api}/runs; POST {api}/runs/upload
        DELETE {api}/runs/{run}; POST {api}/runs/{run}/cancel; POST {api}/runs/{run}/resume
        POST {api}/heartbeat; DELETE {api}/decision-calls/{spare_call}/bodies
        GET /runs/{run}/save-folder/; POST /runs/{run}/save-folder/; POST {api}/runs/{run}/save-folder
        GET /runs/{asked}/save-finder/; POST /runs/{asked}/save-finder/; POST {api}/runs/{asked}/save-finder
        GET /folders/{folder}/files/{file}/delete/; POST /folders/{folder}/files/{file}/delete/
        POST /runs/{asked}/again/; POST /folders/{folder}/ask/; POST /folders/{folder}/run/
        POST /folders/{folder}/files/; GET /folders/{folder}/edit/; POST /folders/{folder}/edit/
        POST {api}/folders; PATCH {api}/folders/{folder}; POST {api}/folders/{folder}/files
        POST {api}/folders/{folder}/files/upload; POST {api}/folders/{folder}/runs; POST {api}/folders/{folder}/ask
        GET /folders/{folder}/delete/; POST /folders/{folder}/delete/
        DELETE {api}/folders/{folder}/files/{file}; DELETE {api}/folders/{folder}
        POST {named_api}/outcomes; POST {named_api}/examples; POST {named_api}/examples/relabel
        GET {named}/examples/import/; POST {named}/examples/import/; GET {named}/examples/move/
        POST {named}/examples/move/; POST {named}/examples/{example}/; PATCH {named_api}/examples/{example}
        POST {named}/measure/; POST {named}/measure/{measurement}/threshold/
        POST {named}/measure/{measurement}/cancel/; POST {named}/measure/{measurement}/resume/
        GET {named_api}/measurements/estimate; POST {named_api}/measurements
        POST {named_api}/measurements/{measurement}/cancel; POST {named_api}/measurements/{measurement}/resume
        DELETE {named_api}/examples/{example}; DELETE {named_api}/examples
        POST {named}/examples/{example}/delete/; POST {named}/examples/delete/
        POST {named_api}/lessons; POST {named_api}/lessons/{lesson}/apply; POST {named_api}/lessons/{lesson}/undo
        POST {named_api}/lessons/{lesson}/cancel; DELETE {named_api}/lessons/{lesson}
        POST /runs/{run}/marks/; POST /runs/{run}/fill/; GET /runs/{run}/statements/1/; POST /runs/{run}/statements/1/
        PATCH {api}/runs/{run}/statements/1; POST /runs/{thought}/marks/
        GET /runs/{run}/report/share/; POST /runs/{run}/report/share/; GET {api}/runs/{run}/report/links
        POST /runs/{run}/report/share/{report_link}/revoke/; POST {api}/runs/{run}/report/links
        DELETE {api}/runs/{run}/report/links/{report_link}
        PUT {named_api}; POST {named_api}/ask; DELETE {named_api}
        GET {named}/edit/; POST {named}/edit/; POST {named}/try/; POST {named}/token/
        POST {named}/versions/1/restore/; POST {named}/delete/
    """,
    "operate in review": """
        POST /decisions/new/; POST /decisions/sample/; POST /admin/decisions/call/{spare_call}/erase/
        POST /playground/; POST /review/decisions/{verdict}/mark/; POST /review/{finder}/queue/
        POST /review/replays/; POST /review/replays/{replay}/cancel/; POST /review/replays/{replay}/resume/
        POST /review/{teachable}/teach/; POST /review/{teachable}/teach/use/; POST /review/lessons/{lesson}/apply/
        POST /review/lessons/{lesson}/undo/; POST /review/lessons/{lesson}/cancel/
        POST /review/lessons/{lesson}/delete/
    """,
    "know the agent": "GET {api}/conversations",
    "talk": "POST /conversations/new/; POST {api}/conversations",
    "read the room": """
        GET /conversations/{chat}/; GET /conversations/messages/{message}/; SOCKET /live/conversations/{chat}/
        GET /conversations/memories/{memory}/; GET /conversations/commitments/{commitment}/
        GET /conversations/dreams/{dream}/; GET /conversations/memories/?conversation={chat}
        GET /conversations/commitments/?conversation={chat}; GET /conversations/dreams/?conversation={chat}
    """,
    "read it or log an inspection": """
        GET {api}/conversations/{chat}; GET {api}/conversations/{chat}/messages
        GET {api}/conversations/{chat}/messages/{message}; POST /conversations/{chat}/inspect/
    """,
    "take part": """
        POST /conversations/{chat}/post/; POST /conversations/memories/{memory}/ask/; PATCH {api}/conversations/{chat}
        GET /conversations/{chat}/details/; POST /conversations/{chat}/details/
    """,
    "take part, or an operator's token": "POST {api}/conversations/{chat}/messages",
    # The room's messages and records came from someone else.
    "operate in the room": """
        POST /conversations/{chat}/dream/; POST /conversations/memories/{memory}/; POST /conversations/dreams/{dream}/
        POST /conversations/commitments/{commitment}/; POST /conversations/commitments/{commitment}/close/
        POST /conversations/messages/{message}/stop/; POST /conversations/messages/{message}/retry/
        POST /conversations/{chat}/delete/
    """,
    "an operator's token": "DELETE {api}/conversations/{chat}",
}
ROWS = [(rule, *row.split()) for rule, rows in TABLE.items() for row in re.split(r"[;\n]", rows) if row.strip()]
# Enough of a body to get past a route's schema and as far as its access check.
BODIES = {
    "{named_api}": {"questions": {"queue": {"type": "choice", "criteria": dict.fromkeys(QUEUES)}}},
    "{named_api}/outcomes": {"reference": "T-1", "labels": {"queue": "sales"}},
    "{named_api}/examples/relabel": {"question": "queue", "option": "billing", "to_option": "sales"},
    "{named_api}/examples/{example}": {"labels": {"queue": "sales"}},
    "/api/agents": {"slug": "another"},
    "/api/webhooks": {"url": "http://127.0.0.1:9/hook"},
    "/api/erasures": {"text": "Somebody"},
    "{search_api}/matches": {"ticked": False},
    "{api}/folders": {"name": "Kept"},
    "{api}/runs/{run}/save-folder": {"name": "Kept"},
    "{api}/runs/{asked}/save-finder": {"name": "Kept"},
    "{api}/folders/{folder}/ask": {"question": "What rises?"},
    "{api}/conversations": {"kind": "direct"},
    "{api}/conversations/{chat}/messages": {"author": "Ann", "text": "Hello"},
}


@pytest.fixture
def neighbour(assistant, db):
    user = User.objects.create_user("ned")
    Membership.objects.create(user=user, agent=assistant, role="operator")
    return user


@pytest.fixture
def world(agent, decision_model, tmp_path, without_a_reading_process):
    decision_model.judge = reads_on
    return one_of_everything(agent, tmp_path) | {"token": 0}


def one_of_everything(agent, tmp_path):
    person = User.objects.create(username="pat")
    Finder.objects.get_or_create(slug="actions", defaults={"objective": "Find actions."})
    run = carried_out(new_run(agent, write(tmp_path / PRIVATE, {"notes.txt": f"The fee rises in {PRIVATE}.".encode()})))
    chat = agent.conversations.create(kind="room", title=PRIVATE)
    chat.members.add(person)
    message = chat.messages.create(kind="said", author="Ann", text=PRIVATE)
    verdict = run.statements.get().verdict
    folder = create_folder(agent, files=local_folder(tmp_path / PRIVATE), by=person, name=f"{PRIVATE} {run.pk}")
    asked = new_run(agent, tmp_path / PRIVATE, saved=folder)
    asked.cancel()
    make_decision(agent)
    decision = make_decision(agent, thresholds={"queue": 0.9})
    return {
        "api": f"/api/agents/{agent.slug}",
        "slug": agent.slug,
        "named": decision.get_absolute_url().rstrip("/"),
        "named_api": f"/api/agents/{agent.slug}/decisions/{decision.name}",
        **with_examples(decision, PRIVATE),
        **with_lessons(decision, verdict.call),
        **with_a_search(message),
        **with_monitoring(agent),
        "run": run.pk,
        "thought": carried_out(begin(agent, PRIVATE)).pk,
        "folder": folder.pk,
        "file": folder.files.get().pk,
        "asked": asked.pk,
        "finder": finder_key(Finder.objects.first().pk),
        "secret": make_link(run, by=person).split("/")[2],
        "link": run.links.get().pk,
        "report_secret": make_report_link(run, Options(), by=person)[1].split("/")[2],
        "report_link": run.links.latest("pk").pk,
        "invitation": invitation_path(person).split("/")[2],
        "person": person.pk,
        "call": verdict.call_id,
        "spare_call": ledger_row(agent).pk,
        "verdict": verdict.pk,
        "chat": chat.pk,
        "message": message.pk,
        "memory": Memory.objects.create(conversation=chat, text=PRIVATE, person="Ann").pk,
        "commitment": Commitment.objects.create(conversation=chat, text=PRIVATE, person="Ann", state="open").pk,
        "dream": Dream.objects.create(conversation=chat, message=message).pk,
        "replay": Replay.objects.create(agent=agent, source="current", status="finished").pk,
    }


def patterns(resolver, prefix=""):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern)
        yield from patterns(entry, route) if isinstance(entry, URLResolver) else [route]


@async_to_sync
async def opens(path, client, origin="http://testserver"):
    headers = [(b"host", b"testserver"), (b"origin", origin.encode())]
    cookies = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    socket = WebsocketCommunicator(application, path, [*headers, (b"cookie", cookies.encode())])
    connected, _ = await socket.connect(timeout=60)
    await socket.disconnect(timeout=60)
    return connected


def attempt(user, method, template, world, tmp_path):
    path = template.format(**world)
    by_token = path.startswith(("/api/", "/metrics"))
    client = SiteClient() if user is None else ApiClient(user) if by_token else signed_in(user)
    if method == "SOCKET":
        return ("ok" if opens(path, client) else "closed"), ""
    if template.endswith("/upload"):
        with (tmp_path / PRIVATE / "notes.txt").open("rb") as file:
            response = Client.post(client, path, {"file": file})
    elif path.startswith("/api/") and method != "GET":
        response = getattr(client, method.lower())(path, BODIES.get(template, {}), "application/json")
    elif method == "POST":
        fields = {"agent": world["slug"], "verdict": world["verdict"], "source": "current", "kind": "direct"}
        response = client.post(path, fields | {"json": QUESTION})
    else:
        response = client.get(path)
    assert response.status_code != 405, (method, template)
    if response.status_code == 401 or re.match(r"/sign-in/\?next=", response.get("Location", "")):
        return "in", ""
    outcome = str(response.status_code) if response.status_code in (403, 404) else "ok"
    return outcome, "" if response.streaming else response.content.decode(errors="replace")


def test_the_table_has_every_route(world):
    paths = [template.format(**world).partition("?")[0] for _, method, template in ROWS if method != "SOCKET"]
    resolved = {get_resolver().resolve(path).route for path in paths if not GATEWAY_PATH.fullmatch(path)}
    assert set(patterns(get_resolver())) - resolved == {"api/"}

    listed = [f"{method} {template.format(**world).partition('?')[0]}" for _, method, template in ROWS]
    for path, methods in api.get_openapi_schema()["paths"].items():
        for method in methods:
            pattern = f"{method.upper()} {re.sub(r'{[^}]+}', '[^/]+', path)}"
            assert any(re.fullmatch(pattern, row) for row in listed), pattern

    sockets = [template.format(**world)[1:] for _, method, template in ROWS if method == "SOCKET"]
    for route in run_urls.socket_urlpatterns + conversation_urls.socket_urlpatterns:
        assert any(route.resolve(path) for path in sockets), route


@pytest.mark.parametrize("role", ROLES)
def test_every_route_and_socket(role, world, request, tmp_path):
    user = None if role == "nobody" else request.getfixturevalue(role)
    if user:
        Token.issue(user, name="own")
        world["token"] = user.tokens.get().pk
        user.conversations.add(world["chat"])
    wrong, restoring = [], snapshot("access")
    for rule, method, template in ROWS:
        expected = RULES[rule].split()[ROLES.index(role)]
        expected = "closed" if method == "SOCKET" and expected != "ok" else expected
        outcome, page = attempt(user, method, template, world, tmp_path)
        kept_out = role in ROLES[:3] or (role == "member" and "/conversations" not in template)
        leaked = PRIVATE in page and kept_out and not template.startswith(("/watch/", "/report/"))
        if outcome != expected or leaked:
            wrong.append(f"{method} {template}: {outcome}, not {expected}{', and it leaks' if leaked else ''}")
        if outcome == "ok" and re.search("delete|revoke/|deactivate", f"{method} {template}", re.IGNORECASE):
            restore(restoring)
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("role", NON_MEMBERS)
def test_a_non_member_reaches_a_room_only_by_a_logged_inspection(role, world, agent, request, tmp_path):
    """The rows that change something come after the Inspect button, so they also show that inspecting is read-only."""
    user, wrong = request.getfixturevalue(role), []
    for rule, method, template in ROWS:
        if "conversations" not in template:
            continue
        rules, roles = (RULES_FOR_NON_MEMBERS, NON_MEMBERS) if rule in RULES_FOR_NON_MEMBERS else (RULES, ROLES)
        expected = "closed" if method == "SOCKET" else rules[rule].split()[roles.index(role)]
        logged = agent.events.filter(action=INSPECTED).count()
        outcome, page = attempt(user, method, template, world, tmp_path)
        leaked = PRIVATE in page and agent.events.filter(action=INSPECTED).count() == logged
        if outcome != expected or leaked:
            wrong.append(f"{method} {template}: {outcome}, not {expected}{', and it leaks' if leaked else ''}")
    assert not wrong, "\n".join(wrong)
    assert PRIVATE not in str(list(agent.events.filter(username=user.username).values()))


def test_a_token_for_asking_opens_only_its_agents_system_one_routes(world, agent, administrator):
    client = ApiClient(administrator, ask_only=agent)
    for _, method, template in ROWS:
        if template.startswith(("{api}", "{named_api}", "{search_api}", "/api/")) and template not in (
            "/api/docs",
            "/api/openapi.json",
        ):
            status = client.generic(method, template.format(**world), "{}", "application/json").status_code
            for_asking = re.search("/v1/|/answers$|{named_api}/ask$|/outcomes$", template)
            assert (status in (401, 403)) is not bool(for_asking), (method, template, status)
    assert client.get("/api/agents/assistant/v1/models").status_code in (403, 404)


def test_a_token_for_metrics_opens_no_route_of_the_api(world, administrator):
    client = ApiClient(administrator, metrics_only=True)
    for _, method, template in ROWS:
        if (path := template.format(**world)).startswith("/api/"):
            status = client.generic(method, path, "{}", "application/json").status_code
            assert status == (302 if path == "/api/docs" else 401), (method, template)


@pytest.mark.parametrize("origin", ["http://elsewhere.example", "http://testserver:81", "null", ""])
def test_no_socket_opens_from_another_origin(world, administrator, origin):
    administrator.conversations.add(world["chat"])
    client = signed_in(administrator)
    assert not any(
        opens(template.format(**world), client, origin) for _, method, template in ROWS if method == "SOCKET"
    )
