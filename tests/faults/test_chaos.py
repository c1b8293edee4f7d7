"""
Kills processes at random while runs, messages, gateway calls, teaching and sealing go on, and then audits everything.

    CHAOS_KILLS=200 CHAOS_SEED=7 pytest -n 0 -s tests/faults/test_chaos.py

The seed fixes who is killed, and after what pauses. Every victim was started here, PostgreSQL included.
"""

import itertools
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
from django.db import Error, connection
from django.utils import timezone

from agents.conversations import stopping
from agents.conversations.models import Kind, Message
from agents.finders.models import Run
from agents.named.teaching import teachable_of
from agents.review.lessons import starting
from agents.review.lessons.models import Teaching
from decisions import totals
from decisions.models import BuiltinServer, Call, CallTotal, Unsealed
from meshsite.home import home
from meshsite.postgres.cluster import Cluster
from tests.agents.conversations.talking import Talk
from tests.faults.audit import at_rest, audit, lost_calls
from tests.faults.scene import api_of, begin_run, kill
from tests.faults.traps import sql
from tests.support.browser import installation_on_test_database
from tests.support.builtin import SMALL_MODEL
from tests.support.installation import eventually, free_port
from tests.support.lessons import DESKS, add_examples
from tests.support.named import make_decision

KILLS, SEED = int(os.environ.get("CHAOS_KILLS", "4")), int(os.environ.get("CHAOS_SEED", "1"))
VICTIMS = ("web", "worker", "modelserver", "postgres")
LONGEST_PAUSE_SECONDS, LONGEST_ANSWER_SECONDS = 2, 0.2
MOST_UNFINISHED = 4


class Machine:
    """One of each process. Whatever has stopped is started again at once, as a service manager would."""

    def __init__(self, installation):
        self.installation, self.processes, self.killed_at = installation, {}, timezone.now()
        self.ports = {"web": free_port(), "worker": None, "modelserver": free_port()}

    def keep_running(self):
        for name, port in self.ports.items():
            if name not in self.processes or self.processes[name].popen.poll() is not None:
                self.processes[name] = self.installation.start(name, port=port, env={"PGAPPNAME": name})
        return True

    def is_up(self):
        working = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'worker' AND query LIKE '%procrastinate%'"
        ready = BuiltinServer.objects.filter(state="ready", seen_at__gt=self.killed_at).exists
        return self.keep_running() and sql(working) and ready() and self.processes["web"].health().get("database")

    def kill(self, name):
        if name == "postgres":
            self._crash_postgres()
        else:
            kill(self.processes[name])
        self.killed_at = timezone.now()

    def _crash_postgres(self):
        connection.close()
        cluster = Cluster(home())
        os.kill(int((cluster.layout.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        eventually(lambda: not cluster.answers())
        cluster.revive()


def slow_down(provider):
    """Gives kills some calls to land in. The scripted provider reads the ledger, so it also waits out an outage."""
    respond = provider.on_request

    def slowly(request):
        time.sleep(random.Random(request.body).uniform(0, LONGEST_ANSWER_SECONDS))
        while True:
            with suppress(Error):
                return respond(request)
            time.sleep(0.1)

    provider.on_request = slowly


@contextmanager
def gateway_clients(site, user):
    """Asks about one new text after another during the block. Yields the texts that were answered, by their calls."""
    answered, numbers, stop = [], itertools.count(), threading.Event()

    def keep_asking():
        while not stop.wait(0.05):
            text = f"Chaos {next(numbers)}."
            asked = {
                "state": {"statements": {"s1": text}},
                "questions": {"s1": {"type": "noul", "instructions": "So?"}},
            }
            with suppress(httpx.TransportError):
                reply = api.post("/agents/assistant/v1/systemone", json=asked)
                assert reply.status_code in (200, 503), reply.text
                if reply.status_code == 200:
                    answered.append((int(reply.headers["X-Meshsite-Call-Id"]), text))

    with api_of(site, user) as api, ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            yield answered
        finally:
            stop.set()
        for client in clients:
            client.result()


def resume_what_was_interrupted_too_often():
    """Does as an operator would, and returns how often. Work may have failed for no other reason."""
    failed = [row for model in (Run, Teaching) for row in model.objects.filter(status="failed")]
    for row in failed:
        assert "interrupted 4 times" in row.error
        row.resume()
    for message in (messages := list(Message.objects.filter(kind=Kind.SAID, status="failed"))):
        assert message.interruptions == 4, message.notes
        stopping.retry(message)
    return len(failed) + len(messages)


def test_after_random_kills_nothing_is_unrecorded_lost_or_doubled(
    agent, model, folder, undisturbed, operator, small_model
):
    dice, begun = random.Random(SEED), Counter()
    decision = make_decision(agent, questions=DESKS)
    add_examples(decision)
    slow_down(model)

    def add_work():
        begun["resumed"] += resume_what_was_interrupted_too_often()
        if Run.objects.filter(Run.UNFINISHED).count() < MOST_UNFINISHED:
            begin_run(folder)
            begun["runs"] += 1
        if Message.objects.filter(Message.UNFINISHED).count() < MOST_UNFINISHED:
            Talk(operator).send(f"Where is kettle {begun['messages']}?")
            begun["messages"] += 1
        if not Teaching.objects.filter(Teaching.UNFINISHED).exists():
            starting.start(teachable_of(decision), by=operator)
            begun["lessons"] += 1

    def has_settled():
        machine.keep_running()
        rested = at_rest() and not Teaching.objects.filter(Teaching.UNFINISHED).exists()
        begun["resumed"] += (resumed := resume_what_was_interrupted_too_often())
        return rested and not resumed and not Unsealed.objects.exists()

    # Each round kills one of each, so that a short test misses none.
    victims = [name for _ in range(0, KILLS, len(VICTIMS)) for name in dice.sample(VICTIMS, len(VICTIMS))][:KILLS]
    with installation_on_test_database(MESHSITE_MODEL=SMALL_MODEL) as installation:
        machine = Machine(installation)
        eventually(machine.is_up)
        with gateway_clients(machine.processes["web"], operator) as answered:
            for victim in victims:
                add_work()
                time.sleep(dice.uniform(0, LONGEST_PAUSE_SECONDS))
                machine.kill(victim)
                eventually(machine.is_up)
        # The clients have gone, so there is no need to wait out the deadlines of calls whose web process died.
        sql("UPDATE decisions_call SET abandoned_after = now() WHERE outcome = 'pending' AND purpose = 'api'")
        eventually(has_settled)

    audit(model, undisturbed=undisturbed)
    assert (Run.objects.count(), Message.objects.filter(kind=Kind.SAID).count()) == (
        begun["runs"] + 1,
        begun["messages"],
    )
    taught = [(teaching.status, teaching.questions.count()) for teaching in Teaching.objects.all()]
    assert taught == [("finished", 1)] * begun["lessons"]
    recorded = dict(Call.objects.filter(purpose="api", outcome="answered").values_list("pk", "body__request"))
    assert answered
    assert all(text.encode() in bytes(recorded[call]) for call, text in answered)
    assert set(Counter(sent.body for sent in model.posts if b"Chaos " in sent.body).values()) == {1}
    kind = ("agent", "day", "purpose", "outcome", "error_kind")
    assert totals.add_up(CallTotal.objects.all(), *kind) == totals.count(Call.objects.all(), *kind)
    print(f"Seed {SEED}, {KILLS} kills: {dict(begun)}, {Call.objects.count()} calls, {len(lost_calls())} interrupted")
