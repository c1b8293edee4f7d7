"""What the benchmarks share: a new installation with a provider on loopback, gauges (Linux only) and the report."""

import json
import os
import re
import statistics
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.benchmarks.wire import Target
from tests.support.installation import Installation, Process, free_port

AGENT = "price-change-finder"
QUESTIONS = {
    "team": {
        "type": "choice",
        "instructions": "Which team should handle it?",
        "criteria": {"billing": "Charges and refunds", "support": "Faults", "sales": "New orders"},
    },
    "urgent": {"type": "noul", "instructions": "Is it urgent?"},
    "anger": {"type": "score", "instructions": "How angry is it?", "criteria": ["Calm", "Annoyed", "Furious"]},
}
STATE = "I was charged twice for my March invoice, and nobody has answered my last two messages. " * 4
BODY = json.dumps({"model": "jev-latest", "state": STATE, "questions": QUESTIONS}).encode()

# An operator and not an administrator, since theirs is the longer access check.
SET_UP = """
import json
from django.test import Client
from decisions.secrets import seal

DecisionSettings(
    source="self_hosted", self_hosted_model="jev-latest", self_hosted_deadline=60,
    sealed_self_hosted_key=seal("a-key-for-the-provider"),
).save()
sessions = []
for number in range({people}):
    user = User.objects.create_user(f"operator{{number}}")
    Membership.objects.bulk_create(Membership(user=user, agent=agent, role="operator") for agent in Agent.objects.all())
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    sessions.append(client.session.session_key)
print(json.dumps([Token.issue(user, name="benchmarks"), sessions]))
"""


class Rig:
    def __init__(self, stack, people, web_env):
        self._stack = stack
        self.installation = stack.enter_context(Installation(env={"PYTHONPATH": str(Path(__file__).parents[2])}))
        self.web = self.installation.web(env=web_env)
        port, settings = free_port(), {"DJANGO_SETTINGS_MODULE": "meshsite.settings"}
        self.provider = self.start([sys.executable, "-m", "tests.benchmarks.provider", port], port, settings)
        token, sessions = json.loads(self.shell(SET_UP.format(people=people)))
        self.bearer = {"Authorization": f"Bearer {token}"}
        self.cookies = [{"Cookie": f"sessionid={session}"} for session in sessions]
        self.api = stack.enter_context(
            httpx.Client(
                base_url=f"{self.web.url}/api/agents/{AGENT}", headers=self.bearer, trust_env=False, timeout=120
            )
        )
        self.database = stack.enter_context(self.installation.connect())
        durability = self.row("SELECT current_setting('fsync'), current_setting('synchronous_commit')")
        assert durability == ("on", "on")
        self.provider.wait_for_output("Listening")
        self.provider_takes(0)

    def start(self, command, port, env):
        log = self.installation.folder / f"{port}.log"
        process = Process(list(map(str, command)), self.installation.env | env, log, port)
        self._stack.callback(process.stop)
        return process

    def start_worker(self):
        newest = "SELECT coalesce(max(id), 0) FROM procrastinate_workers"
        earlier, worker = self.value(newest), self.installation.start("worker")
        worker.wait_until(lambda: self.value(newest) > earlier)
        return worker

    def shell(self, code):
        """The last line that it prints."""
        return self.installation.command("shell", "--command", code).stdout.splitlines()[-1]

    def row(self, sql, *parameters):
        return self.database.execute(sql, parameters or None).fetchone()

    def value(self, sql, *parameters):
        return self.row(sql, *parameters)[0]

    def provider_takes(self, milliseconds):
        self.provider_url = f"{self.provider.url}/{milliseconds}"
        self.database.execute("UPDATE decisions_decisionsettings SET self_hosted_url = %s", [self.provider_url])

    def provider_calls(self):
        return httpx.get(self.provider.url, trust_env=False).json()

    def gateway(self):
        return asking(f"{self.web.url}/api/agents/{AGENT}", self.bearer)

    def start_run(self):
        return self.api.post("/runs").raise_for_status().json()["id"]

    def check_recorded(self, expected, *, purpose="api"):
        """That many calls were answered and have both bodies, and no other was made."""
        counts = self.row(
            "SELECT count(*), count(response) FILTER (WHERE outcome = 'answered') FROM decisions_call "
            "LEFT JOIN decisions_callbody ON call_id = id WHERE purpose = %s",
            purpose,
        )
        assert counts == (expected, expected), f"Of {expected} calls, the ledger has (any, answered) {counts}."

    def database_cpu_seconds(self):
        return sum(cpu_seconds(pid) for (pid,) in self.database.execute("SELECT pid FROM pg_stat_activity"))


@contextmanager
def rig(*, people=1, web_env=None):
    with ExitStack() as stack:
        site = Rig(stack, people, web_env)
        try:
            yield site
        except Exception as error:
            error.add_note(f"The web process last said:\n{site.web.output[-4000:]}")
            raise


@contextmanager
def served(installation, username="ada"):
    """Starts `serve`, and gives it with an administrator's client of the API once the built-in model is ready."""
    installation.command("modelserver", "--prepare")
    site = installation.serve()
    site.wait_for_output("is ready")
    installation.command("createsuperuser", "--noinput", "--username", username, "--email", "ada@example.org")
    bearer = {"Authorization": f"Bearer {installation.command('token', username).stdout.strip()}"}
    with httpx.Client(base_url=f"{site.url}/api", headers=bearer, trust_env=False, timeout=120) as api:
        yield site, api


def ended(api, started):
    """Waits for the run that a reply says was started, and returns it."""
    run = started.raise_for_status().json()
    while run["status"] in ("queued", "running"):
        time.sleep(0.2)
        run = api.get(f"/agents/{AGENT}/runs/{run['id']}").json()
    assert run["status"] == "finished", run["error"]
    return run


def asking(base_url, headers):
    return Target(f"{base_url}/v1/systemone", headers=headers, body=BODY, expect=b'"urgent"')


def cpu_seconds(pid):
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return 0


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def memory_of(pid):
    """Of a process and its descendants. The proportional set size counts a shared page once."""
    with suppress(OSError):
        own = int(re.search(r"Pss:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) * 1024
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return own + sum(map(memory_of, children))
    return 0


def ms(seconds):
    return f"{seconds * 1000:,.1f} ms"


def spread(times):
    return f"p50 {ms(statistics.median(times))}, p95 {ms(statistics.quantiles(times, n=20)[-1])}"


def report(work, figure, target=None, met=None):
    verdict = f"  [{'met' if met else 'MISSED'}: {target}]" if target else ""
    print(f"{work}: {figure}{verdict}")
