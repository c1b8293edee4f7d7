"""Each process has a home of its own, and they share only the database and the secret key."""

import shutil
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect
from procrastinate.contrib.django.models import ProcrastinateWorker

from agents.finders.models import Finder, Run
from decisions.models import BuiltinServer, Call
from tests.agents.finders.running import FEES, carried_out, new_run
from tests.faults.audit import at_rest, audit, lost_calls
from tests.faults.scene import api_of, begin_run, freeze, judges_the_fee, kill
from tests.faults.traps import Gate
from tests.support.browser import installation_on_test_database, sign_in
from tests.support.builtin import SMALL_MODEL
from tests.support.installation import PATIENCE_SECONDS, eventually, free_port
from tests.support.provider import Response


@pytest.fixture
def machine(db):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(installation_on_test_database(MESHSITE_MODEL=SMALL_MODEL))


class WatchedModel:
    """The real model server, reached through the provider so that the audit sees every request that it gets."""

    def __init__(self, installation, provider):
        self._installation, self._port, self._url = installation, free_port(), provider.url
        self.dies_of = lambda request: False
        provider.on_request = self._relay
        self.start()

    def start(self):
        self.process = self._installation.start("modelserver", "--advertise", self._url, port=self._port)

    def wait(self):
        self.process.wait_until(BuiltinServer.objects.filter(state="ready").exists)

    def _relay(self, request):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_SECONDS)) as server:
            if fatal := self.dies_of(request):
                self.dies_of = lambda request: False
                freeze(self.process)
            server.request(request.method, request.path, request.body, request.headers)
            if fatal:
                kill(self.process)
            response = server.getresponse()  # A dead server's dropped connection is passed on as just that.
            return Response(response.read(), response.status)


@pytest.fixture
def builtin(machine, provider, small_model):
    return WatchedModel(machine(), provider)


@pytest.fixture
def undisturbed_on_builtin(builtin, agent, folder):
    builtin.wait()
    run = carried_out(new_run(agent, folder))
    assert (run.status, run.builtin) == ("finished", True)
    return run


def turns_shown(page):
    return [
        page.locator(parts).evaluate_all("all => all.map(one => Number(one.dataset.show ?? one.id.slice(5)))")
        for parts in (".step", "[data-show]")
    ]


def watch(page, run, site_url=""):
    page.goto(site_url + run.get_absolute_url())
    page.get_by_label("Pace").select_option("No wait")
    expect(page.locator("#mode")).to_contain_text("Live")


def sees_the_whole_run(page, run):
    expect(page.locator("#mode")).to_contain_text("Ended")
    assert turns_shown(page) == [list(run.turns.values_list("number", flat=True))] * 2
    seen_live = page.locator("#stage").inner_text()
    page.reload()
    assert page.locator("#stage").inner_text() == seen_live


def test_the_model_server_is_killed_during_a_call(builtin, undisturbed_on_builtin, provider, machine, folder):
    builtin.dies_of, run = judges_the_fee, begin_run(folder)
    worker = machine().start("worker")
    worker.wait_until(Call.objects.filter(outcome="failed").exists)
    builtin.start()
    worker.wait_until(at_rest)

    audit(provider, undisturbed=undisturbed_on_builtin)
    assert {call.cause_id for call in lost_calls()} == {run.pk}


def test_a_run_uploaded_to_one_web_process_is_watched_on_the_other(
    undisturbed_on_builtin, provider, machine, page, agent, operator, folder, tmp_path
):
    for _ in range(2):
        machine().start("worker")
    other_site = machine().web()
    eventually(lambda: ProcrastinateWorker.objects.count() == 4)  # Each process registers twice.
    Finder.objects.create(slug="fees", name="Fees", **FEES)

    gate, archive = Gate(provider, judges_the_fee), Path(shutil.make_archive(tmp_path / "up", "zip", folder))
    with api_of(other_site, operator) as api, archive.open("rb") as upload:
        started = api.post(f"/agents/{agent.slug}/runs/upload", files={"file": upload}, data={"finder": "fees"})
    run = Run.objects.get(pk=started.json()["id"])
    gate.wait()
    sign_in(page, operator)
    watch(page, run)
    gate.open()
    sees_the_whole_run(page, run)

    eventually(at_rest)
    audit(provider, undisturbed=undisturbed_on_builtin)
    assert not lost_calls()


def test_a_page_outlives_its_web_process(model, undisturbed, workers, machine, page, operator, folder):
    """One turn is drawn with the page, one arrives live, some pass unseen, and the last arrive live again."""
    first, second, third = Gate(model), Gate(model, nth=2), Gate(model, nth=5)
    run, installation = begin_run(folder), machine()
    workers.start()
    doomed = installation.web()
    first.wait()
    sign_in(page, operator)  # Cookies do not tell ports apart.
    watch(page, run, doomed.url)
    first.open()
    second.wait()
    expect(page.locator(".step")).to_have_count(run.turns.count())

    kill(doomed)
    expect(page.locator("#connection")).to_contain_text("The connection dropped")
    second.open()
    third.wait()
    assert page.locator(".step").count() < run.turns.count()
    installation.web(port=doomed.port)
    expect(page.locator("#connection")).to_be_hidden()
    expect(page.locator(".step")).to_have_count(run.turns.count())
    third.open()
    sees_the_whole_run(page, run)

    eventually(at_rest)
    audit(model, undisturbed=undisturbed)
    assert not lost_calls()
