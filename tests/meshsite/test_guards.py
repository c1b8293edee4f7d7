"""
Every form and every POST route, found from the pages, the URL table and the OpenAPI document, against three promises:
an action happens once, an older page undoes nothing, and Back and reload give a whole page.

A new form is walked as soon as a page shows it. If it needs contents, add them to TYPED or API_BODIES. If it shows
only in some state, add that state to `new_site`.
"""

import json
import re
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from io import BytesIO
from urllib.parse import urljoin
from zipfile import ZipFile

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from agents.finders.models import Finder, Run
from agents.models import Token
from agents.review.lessons.models import Teaching
from agents.review.models import Replay
from agents.review.subjects import find_teachable
from agents.teaching import Applied, set_applied
from agents.web.forms import SNAPSHOT, EditForm
from meshsite.api import api
from tests.agents.conversations.talking import EVERYTHING_ON, Models, Talk, configure
from tests.agents.erasure.matches import a_search
from tests.agents.finders.running import COLUMNS, new_run
from tests.agents.named.examples import give
from tests.meshsite.test_access import BODIES, PRIVATE, QUESTION, ROWS, world  # noqa: F401
from tests.support.cast import PASSWORD, ApiClient, signed_in
from tests.support.crawl import actions_on, pages_from, parse, route_of, with_query
from tests.support.database import restore, snapshot
from tests.support.lessons import make_teaching
from tests.support.named import make_decision
from tests.support.provider import Provider, Response

# What a person enters in a field of this name, if it is blank.
TYPED = {
    **dict.fromkeys(["name", "slug", "username", "topic"], "fresh"),
    **dict.fromkeys(["text", "objective", "state", "sentences", "question"], "The fee rises."),
    **dict.fromkeys(["new_password1", "new_password2"], "quite another password"),
    "instructions": "Is it kind?",
    "url": "http://127.0.0.1:9/hook",
    "old_password": PASSWORD,
}
API_BODIES = {
    "/api/settings/decision/test": {},
    "/api/agents": {"slug": "fresh"},
    "/api/finders": {"slug": "fresh", "objective": "Find the fees."},
    "{api}/runs": {},
    "{api}/runs/upload": {},
    "{api}/runs/{queued}/cancel": {},
    "{api}/runs/{cancelled}/resume": {},
    "{api}/runs/{dried_up}/keep-reading": {},
    "{api}/runs/{run}/report/links": {},
    "{api}/runs/{run}/save-folder": {"name": "Fresh"},
    "{api}/runs/{asked}/save-finder": {"name": "Fresh"},
    "{api}/folders": {"name": "Fresh"},
    "{api}/folders/{folder}/files": {},
    "{api}/folders/{folder}/files/upload": {},
    "{api}/folders/{folder}/runs": {},
    "{api}/folders/{folder}/ask": {"question": "What rises?"},
    "{api}/v1/systemone": json.loads(QUESTION),
    "{api}/v1/decisions": {"input": "A text", "questions": [{"type": "predicate", "instructions": "Is it short?"}]},
    "{named_api}/ask": {"state": "Hello"},
    "{named_api}/examples": {"examples": [{"state": "Hello", "labels": {"queue": "sales"}}]},
    "{named_api}/examples/relabel": BODIES["{named_api}/examples/relabel"],
    "{named_api}/outcomes": BODIES["{named_api}/outcomes"],
    "{named_api}/measurements": {},
    "{api}/decisions/measured/measurements/{measuring}/cancel": {},
    "{api}/decisions/measured/measurements/{stopped}/resume": {},
    "{named_api}/lessons": {},
    "{named_api}/lessons/{lesson}/apply": {},
    "{named_api}/lessons/{applied}/undo": {},
    "{api}/decisions/taught/lessons/{teaching}/cancel": {},
    "{api}/conversations": {"kind": "direct"},
    "/api/agents/assistant/conversations/{talk}/messages": {"author": "Ann", "text": "Hello"},
    "/api/agents/assistant/heartbeat": {},
    "/api/agents/assistant/test": {},
    "/api/alerts/{alert}/acknowledge": {},
    "/api/webhooks": BODIES["/api/webhooks"],
    **{f"/api/{{hook}}/{action}": {} for action in ("secret", "test", "resend", "deliveries/{delivery}/resend")},
    "/api/erasures": BODIES["/api/erasures"],
    "{search_api}/erase": {},
    "/api/erasures/{failed_search}/resume": {},
}
# These POST routes store nothing and pay for nothing.
PREVIEWS = {"settings/models/preview/", "runs/estimate/"}
# These need a file, which the walk does not have. tests/browser/test_examples.py sends one twice.
UPLOADS = {"agents/<slug:slug>/decisions/<slug:name>/examples/import/"}
# These take effect only on the built-in model, which the walk does not use. test_lessons.py sends each twice.
APPLYING = {"review/lessons/<int:id>/apply/", "api/agents/<slug>/decisions/<name>/lessons/<int:id>/apply"}
# No page of today's has a form for these. Pages that were opened before an upgrade do.
EARLIER = {"review/decisions/<int:id>/mark/"}
# These change who is signed in, so a repeat comes from someone else. test_accounts.py has them.
SIGNING_IN = {"sign-in/", "sign-out/", "welcome/<slug:secret>/"}
# htmx fetches these as parts of a page. They must never be linked to, or put in the browser's history.
FRAGMENTS = {
    "model-status/",
    "settings/models/built-in/",
    "review/calls/<int:id>/text/",
    "runs/<int:run_id>/turns/<int:number>/",
    "watch/<slug:secret>/turns/<int:number>/",
}
# The walk finds these by itself. They are listed so that it cannot pass by finding nothing.
KNOWN_EDIT_FORMS = {
    "settings/models/",
    "settings/thresholds/",
    "settings/agents/<slug:slug>/",
    "settings/people/<int:id>/",
    "settings/alerts/",
    "settings/webhooks/<int:id>/",
    "finders/<slug:slug>/edit/",
    "folders/<int:folder_id>/edit/",
    "runs/<int:run_id>/statements/<int:number>/",
    "agents/<slug:slug>/decisions/<slug:name>/edit/",
    "agents/<slug:slug>/decisions/<slug:name>/examples/<int:id>/",
    "conversations/<int:id>/details/",
    "conversations/memories/<int:id>/",
    "conversations/commitments/<int:id>/",
    "conversations/dreams/<int:id>/",
}
BOOKKEEPING = {"agents_submission", "django_session"}


@dataclass
class Site:
    """An installation with something in every state that has a form, and its administrator."""

    names: dict
    user: User
    provider: object
    cookies: object
    restoring: str

    def visit(self):
        """Puts the database back as it was at first, and returns a signed-in browser."""
        restore(self.restoring)
        client = Client()
        client.cookies = deepcopy(self.cookies)
        return client

    @cached_property
    def pages(self):
        listed = [path.format(**self.names) for _, method, path in ROWS if method == "GET"]
        pages = [path for path in listed if not path.startswith(("/api/", "/welcome/", "/sign-in/"))]
        estimate = f"/review/replays/?agent={self.names['slug']}&source=current&count=5"
        what_if = "/review/consent/what-if/?threshold=0.77"
        lessons = [f"/review/lessons/{self.names[each]}/" for each in ("applied", "teaching")]
        runs = [f"/runs/{self.names[each]}/" for each in ("queued", "cancelled", "dried_up")]
        return pages_from(self.visit(), "/", estimate, what_if, *lessons, *pages, *runs)

    def effects(self):
        """Returns a digest of each table, and how often the provider was asked."""
        tables = sorted(set(connection.introspection.table_names()) - BOOKKEEPING)
        digests = (f"(SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {table} t)" for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(digests)}")
            return {*zip(tables, cursor.fetchone(), strict=True), ("the provider", len(self.provider.posts))}


@pytest.fixture(scope="module")
def provider():
    """One for all the tests, since its address is in the rows and pages that they share."""
    with closing(Provider()) as server:
        yield server


@pytest.fixture(scope="module")
def shared():
    return {}


@pytest.fixture
def site(shared, db, without_a_reading_process, request):
    """Made and crawled for whichever test comes first. Each visit puts its rows back."""
    if not shared:
        shared["site"] = request.getfixturevalue("new_site")
    return shared["site"]


@pytest.fixture
def new_site(world, agent, administrator, decision_model, tmp_path):  # noqa: F811
    User.objects.create_user("gone", is_active=False)
    Token.issue(administrator, name="own")
    Finder.objects.create(slug="spare", name="Spare", objective="Find the spares.")
    queued, cancelled, dried_up = (new_run(agent, tmp_path / PRIVATE) for _ in "123")
    Run.objects.filter(pk=dried_up.pk).update(status="finished", ended_by="dried_up", curve=[[5, 80, 1]])
    cancelled.cancel()
    # Its statement now has cells that the model was never asked for.
    Run.objects.filter(pk=world["run"]).update(columns=COLUMNS[:1])
    for status in ("queued", "cancelled"):
        Replay.objects.create(agent=agent, source="current", status=status).items.create(original_id=world["call"])
    give(agent.decisions.get(name="tickets"), {"Its option has been renamed": "Sales"})
    measured = make_decision(agent, "measured").current
    measuring, stopped = (measured.measurements.create(status=status) for status in ("queued", "cancelled"))
    stopped.items.create(labels={})
    applied = make_teaching(find_teachable(world["teachable"]), bias=2)
    set_applied(applied.key, Applied({applied.questions.get().fingerprint: applied.digests["queue"]}, True, applied.pk))
    teaching = Teaching.objects.create(key=make_decision(agent, "taught").lesson_key, agent=agent)

    models, talk = Models(decision_model), Talk(administrator)
    configure(**EVERYTHING_ON, **models.account)
    models.acts("memory_sensitivity", 0.5)
    talk.remember("The office opens at nine.", person=administrator.username)
    talk.commit_to()
    models.will_write("Hello.", Response({}, 500))
    greeting = talk.say("@Mesh hello")
    summary = talk.conversation.memories.create(text="They said hello.")
    talk.conversation.dreams.create(message=greeting, memory=summary)
    talk.say("@Mesh this one fails")
    Talk(administrator).send("This one waits")

    decision_model.judge = lambda name, question, state: None
    names = world | {"queued": queued.pk, "cancelled": cancelled.pk, "dried_up": dried_up.pk, "talk": talk.id}
    names |= {"measuring": measuring.pk, "stopped": stopped.pk}
    names |= {"applied": applied.pk, "teaching": teaching.pk}
    names["failed_search"] = a_search(status="failed").pk
    set_applied("model_routing", Applied(shipped=False))
    cookies = signed_in(administrator).cookies
    return Site(names, administrator, decision_model, cookies, restoring=snapshot("walk"))


def distinct_actions(pages):
    """Returns each action once, though the masthead's and many others are on several pages."""
    found = (action for page in pages.items() for action in actions_on(*page))
    actions = {(action.address.partition("?")[0], action.button): action for action in reversed(list(found))}
    return [action for action in actions.values() if route_of(action.address) not in SIGNING_IN]


def sent_twice(site, send):
    """Returns whether the first sending had an effect, and what was wrong with the second."""
    before = site.effects()
    first = send()
    between = site.effects()
    second = send()
    faults = [f"the repeat changed {name}" for name, _ in sorted(site.effects() - between)]
    if first.status_code >= 500 or (first.status_code < 400 and second.status_code != first.status_code):
        faults.append(f"{first.status_code}, then {second.status_code}")
    return before != between, faults


def fill_in(action):
    for control in action.controls:
        if control.name in TYPED and not control.value:
            control.value = TYPED[control.name]
        elif control.get("value") == "demo":
            choose(control)


def choose(radio):
    for other in radio.xpath("ancestor::form//input[@name=$name]", name=radio.name):
        other.checked = other is radio


def walk_repeats(site, pages):
    """Returns the routes on which a form took effect, and the faults."""
    effective, faults = set(), []
    for action in distinct_actions(pages):
        client = site.visit()
        fill_in(action)
        # An edit form has an effect only if something in it is changed.
        if action.values(SNAPSHOT):
            any(edit(control) for control in action.controls if control.name not in ("slug", "administrator"))
        took_effect, wrong = sent_twice(site, lambda: action.send(client))  # noqa: B023
        effective |= {route_of(action.address)} if took_effect else set()
        faults += [f"{action}: {fault}" for fault in wrong]
    return effective, faults


def test_every_form_sent_twice_takes_effect_once(site):
    effective, faults = walk_repeats(site, site.pages)
    assert not faults, "\n".join(faults)

    # test_access.py checks that its table has every route of the URL table.
    paths = [path.format(**site.names) for _, method, path in ROWS if method == "POST"]
    routes = {route_of(path) for path in paths if not path.startswith("/api/")}
    routes -= APPLYING | EARLIER
    assert routes - effective - SIGNING_IN - UPLOADS == PREVIEWS, "No form was seen to take effect on a route."


def api_posts(site):
    """Yields a path and a body for each POST of the OpenAPI document."""
    bodies = {path.format(**site.names): body for path, body in API_BODIES.items()}
    for template, methods in api.get_openapi_schema()["paths"].items():
        if "post" in methods:
            assert "Idempotency-Key" in [parameter["name"] for parameter in methods["post"]["parameters"]], template
            paths = [path for path in bodies if re.fullmatch(re.sub("{[^}]+}", "[^/]+", template), path)]
            assert paths, f"API_BODIES has nothing for {template}"
            yield paths[0], bodies[paths[0]]


def walk_api(site, headers):
    archive = BytesIO()
    with ZipFile(archive, "w") as files:
        files.writestr("notes.txt", "The fee rises.")

    def post(client, path, body):
        if not path.endswith("/upload"):
            return client.post(path, body, headers=headers)
        archive.seek(0)
        archive.name = "notes.zip"
        return Client.post(client, path, {"file": archive}, headers=headers)

    faults = {}
    for path, body in api_posts(site):
        site.visit()
        client = ApiClient(site.user)
        took_effect, wrong = sent_twice(site, lambda: post(client, path, body))  # noqa: B023
        assert took_effect or route_of(path) in APPLYING, path
        faults |= {path: wrong} if wrong else {}
    return faults


def test_every_api_post_sent_twice_with_a_key_takes_effect_once(site):
    assert walk_api(site, {"Idempotency-Key": "one action"}) == {}
    without = walk_api(site, {})
    assert "the repeat changed the provider" in without[f"{site.names['api']}/v1/systemone"]
    assert "the repeat changed finders_run" in without[f"{site.names['api']}/runs/upload"]


def edit(control, step=1):
    """Changes a field as a person might, to another value for each step. Says whether it could."""
    if control.tag == "select":
        others = [value for value in control.value_options if value != control.value]
        if step <= len(others):
            control.value = others[-step]
        return step <= len(others)
    kind = control.get("type")
    if kind in ("checkbox", "radio"):
        if step > 1 or (kind == "radio" and control.checked):
            return False
        choose(control) if kind == "radio" else setattr(control, "checked", not control.checked)
    elif kind == "number":
        value = Decimal(control.value or 0)
        control.value = str(value - Decimal("0.01") * step if 0 < value <= 1 else value + step)
    elif control.name.endswith("url"):
        control.value = f"{control.value or 'http://127.0.0.1:9'}/{step}"
    elif kind not in ("password", "file"):
        control.value = f"{control.value or ''}{step}"
    return kind not in ("password", "file")


def redrawn(client, action, response=None):
    """Returns the same form as the server draws it now, if it still does."""
    actions = actions_on(action.page, response or client.get(action.page))
    return next((one for one in actions if (one.address, one.button) == (action.address, action.button)), None)


def try_older_page(site, action, position):
    """
    Someone changes one field, and then pages that were opened earlier are saved. Returns None if the form does not
    show what they changed, and otherwise the faults.
    """
    client, name = site.visit(), action.controls[position].name
    theirs = deepcopy(action)
    if not edit(theirs.controls[position]):
        return None
    theirs.send(client)
    if not (now := redrawn(client, action)) or (saved := now.values(name)) == action.values(name):
        return None

    faults = [] if action.values(SNAPSHOT) else ["has no snapshot"]
    action.send(client)
    if redrawn(client, action).values(name) != saved:
        return [*faults, "was undone by an older page"]
    mine = deepcopy(action)
    if edit(mine.controls[position], step=2):
        reply = mine.send(client)
        if redrawn(client, action).values(name) != saved:
            faults.append("was overwritten without a warning")
        elif "Someone changed" not in reply.text or redrawn(client, action, reply).values(name) != mine.values(name):
            faults.append("did not show the clash with the input kept")
    return faults


def walk_older_pages(site, pages):
    """Returns the routes whose forms show stored values, and the faults."""
    editing, faults, tried = set(), [], set()
    for action in distinct_actions(pages):
        route = route_of(action.address)
        for position, control in enumerate(action.controls):
            field = (route, control.name)
            # A second button of a form, such as Delete, does not save its fields.
            saves = action.button == () and route not in PREVIEWS and "/delete/" not in action.address
            if saves and field not in tried and (wrong := try_older_page(site, action, position)) is not None:
                tried.add(field)
                editing.add(route)
                faults += [f"{action}: {control.name} {fault}" for fault in wrong]
    return editing, faults


def test_no_form_opened_earlier_undoes_a_later_change(site):
    editing, faults = walk_older_pages(site, site.pages)
    assert not faults, "\n".join(faults)
    assert editing >= KNOWN_EDIT_FORMS


def is_whole(response):
    return response.text.lstrip().lower().startswith("<!doctype html>")


def walk_history(site, pages):
    """Checks each page, and each address that htmx GETs. Back and reload are both plain GETs, unless it is cached."""
    client, faults, fetched = site.visit(), [], {}
    for address, response in pages.items():
        page = parse(response)
        fetched.setdefault(address, route_of(address) not in FRAGMENTS)
        links = (urljoin(address, link) for link in page.xpath("//a/@href"))
        fetched |= {link: True for link in links if link in pages}
        for element in page.xpath("//*[@hx-get or @hx-push-url or @hx-replace-url]"):
            target = urljoin(address, element.get("hx-get", ""))
            target = with_query(target, element) if element.tag == "form" else target
            pushed = element.xpath("ancestor-or-self::*/@*[name()='hx-push-url' or name()='hx-replace-url'][.='true']")
            fetched[target] = fetched.get(target) or bool(pushed) or route_of(target) not in FRAGMENTS
        for settings in map(json.loads, page.xpath("//meta[@name='htmx-config']/@content")):
            if settings.get("historyCacheSize") != 0 or not settings.get("refreshOnHistoryMiss"):
                faults.append(f"{address} lets htmx restore it from a copy")
    for address, needs_whole_page in fetched.items():
        if "no-store" not in client.get(address, headers={"HX-Request": "true"}).get("Cache-Control", ""):
            faults.append(f"{address} may be cached as htmx fetched it")
        if needs_whole_page and not is_whole(pages.get(address) or client.get(address, follow=True)):
            faults.append(f"{address} is not a whole page")
    return faults


def test_every_address_that_htmx_fetches_gives_a_whole_page_on_back_and_reload(site):
    faults = walk_history(site, site.pages)
    assert not faults, "\n".join(faults)


def test_each_walk_fails_without_its_guard(site, settings, monkeypatch):
    def only(address):
        return {address: site.visit().get(address)}

    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if not name.endswith(("OnceOnly", "page_headers"))]
    assert "POST /settings/tokens/: the repeat changed agents_token" in walk_repeats(site, only("/settings/tokens/"))[1]
    assert walk_history(site, only("/finders/")) == ["/finders/ may be cached as htmx fetched it"]
    monkeypatch.setitem(globals(), "FRAGMENTS", set())
    assert "/model-status/ is not a whole page" in walk_history(site, only("/model-status/"))

    monkeypatch.setattr(EditForm, "snapshot", lambda form: "")
    faults = walk_older_pages(site, only(page := f"/settings/people/{site.names['person']}/"))[1]
    assert f"POST {page}: administrator has no snapshot" in faults
    assert f"POST {page}: administrator was undone by an older page" in faults
