"""The work that the faults are thrown at, and the worker processes that carry it out."""

import os
import signal

import httpx
from django.apps import apps

from agents.background.jobs import Job
from agents.background.models import Leased
from agents.finders.folders import local_folder
from agents.finders.models import Finder
from agents.finders.starting import start_run
from agents.models import Agent, Token
from agents.tasks import retry_stalled_jobs, sweep
from tests.agents.conversations.talking import Talk
from tests.agents.finders.running import FEES
from tests.faults.audit import at_rest
from tests.faults.traps import Gate, sql
from tests.support.installation import PATIENCE_SECONDS, eventually


def begin_run(folder):
    agent = Agent.objects.get(slug="price-change-finder")
    return start_run(agent=agent, finder=Finder(**FEES), folder=local_folder(folder), started_by=None)


def judges_the_fee(request):
    """The call that finds the run's answer, with turns both before and after it."""
    return b"fee rises" in request.body and b'"noul"' in request.body


def hold_a_run_and_messages(provider, folder, user):
    """
    Starts a run and two conversations, and gives the gates at which they will stop: the run during a call, one
    conversation during a decision and the other while its reply is written. Each has a second message waiting.
    """
    gates = [
        Gate(provider, judges_the_fee),
        Gate(provider, lambda request: b"Where is the kettle" in request.body and "questions" in request.json),
        Gate(provider, lambda request: b"When is lunch" in request.body and "messages" in request.json),
    ]
    begin_run(folder)
    for text in ("Where is the kettle?", "When is lunch?"):
        talk = Talk(user)
        talk.send(text)
        talk.send("Thank you.")
    return gates


def api_of(site, user):
    headers = {"Authorization": f"Bearer {Token.issue(user, name='tests')}"}
    return httpx.Client(base_url=f"{site.url}/api", headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)


def skip_the_silence():
    """Makes it a minute since anything gave a sign of life, and time for the sweeps that look for that."""
    sql("UPDATE procrastinate_workers SET last_heartbeat = last_heartbeat - interval '1 minute'")
    for table in (model._meta.db_table for model in apps.get_models() if issubclass(model, Leased)):
        also = ", created_at = created_at - interval '1 minute'" if table == "finders_run" else ""
        sql(f"""
            UPDATE {table} SET held_at = held_at - interval '1 minute'{also}
            WHERE id IN (SELECT id FROM {table} FOR UPDATE SKIP LOCKED)
        """)
    for task in (retry_stalled_jobs, sweep):
        Job(task.name, {"timestamp": 0}).enqueue()


class Workers:
    def __init__(self, installation):
        self._installation = installation

    def start(self):
        return self._installation.start("worker", env={"PGAPPNAME": "worker"})

    def finish_the_work(self):
        worker = self.start()
        worker.wait_until(at_rest)
        return worker

    def replace_the_dead(self):
        """Their last statements have to end first, since one may be a sign of life."""
        eventually(lambda: not sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'worker'"))
        skip_the_silence()
        return self.start()


def kill(process):
    process.stop(signal.SIGKILL)


def freeze(process):
    process.popen.send_signal(signal.SIGSTOP)
    # Returns once it has really stopped.
    os.waitpid(process.pid, os.WUNTRACED)


def thaw(process):
    process.popen.send_signal(signal.SIGCONT)
