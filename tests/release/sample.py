"""
Makes the small installation that a release's backup holds, and records what the release says about it.

Only `record.py` runs this. It works through the site as people do, and kills the worker in the middle of its work.
"""

import io
import re
import signal
import socket
import threading
import zipfile
from contextlib import closing
from pathlib import Path

from tests.release import scripted
from tests.release.outside import Visitor, all_rows, is_at_rest, reading_of, sql
from tests.release.records import read, write, write_rows
from tests.support.installation import PATIENCE_SECONDS, Installation
from tests.support.provider import MODEL

SECRET_KEY = "a-made-up-secret-key-for-the-recorded-installation-only"
USERNAME, PASSWORD = "ada", "a long enough password"
KEYS = {source: f"made-up-{source}-key" for source in ("self_hosted", "typesafe", "openrouter", "provider")}
FINDER, ASSISTANT = "/agents/price-change-finder", "/agents/assistant"
LEDGER = "/admin/decisions/call/"
FACT = "Ben has the spare key"

NOT_TEXT = b"\x89PNG\r\n\x1a\n" + bytes(40)
SMALL_FOLDER = {
    "minutes/june.md": "# June\r\n\r\nThe **fee** rises to £5\r\nfrom 1 July. Carried.\r\n".encode("cp1252"),
    "notes.txt": "Zoë brought 🍰. The hall fee may change.".encode(),
    "photo.txt": NOT_TEXT,
}
INTERRUPTED_FOLDER = {
    "a-judged.txt": b"The locker fee rises to 3 pounds. Nobody objected.",
    "b-split.md": "# Café\n\nThe *mooring* fee rises in May. Dr. Okafor abstained.\n".encode(),
    "c-read.txt": b"The guest fee rises by a pound.\nThe bar closes at ten.",
    "d-unopened.txt": b"The court fee rises next spring. The nets are new.",
    "e-unopened.pdf": b"%PDF-1.4\n%%EOF\n",
}
# These leave the folder's files as their names say.
MOVES = ["read_document", "split_statements", "read_document", "read_document", "split_statements"]
QUEUE_PERIODIC_JOBS = """
from procrastinate.contrib.django import app
for periodic in app.periodic_registry.periodic_tasks.values():
    periodic.task.defer(timestamp=0)
"""


def record_data(release):
    with closing(scripted.scripted_provider()) as provider:
        env = {"MESHSITE_SECRET_KEY": SECRET_KEY, **scripted.proxied_by(provider)}
        with Installation(env=env) as installation, installation.cluster.lease():
            sample = Sample(installation, provider)
            sample.make()
            sample.record(release)


class Sample:
    def __init__(self, installation, provider):
        self.installation, self.provider = installation, provider
        self.facts = {"secret_key": SECRET_KEY, "username": USERNAME, "password": PASSWORD, "keys": KEYS}

    def make(self):
        self.set_up()
        self.worker = self.installation.start("worker")
        self.make_runs()
        self.make_conversations()
        self.make_reviews()
        self.interrupt_work()
        self.queue_work()
        self.let_time_pass()

    def set_up(self):
        command, password = self.installation.command, {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
        command("createsuperuser", "--noinput", "--username", USERNAME, "--email", "", env=password)
        self.site = self.installation.web()
        model_server = self.installation.start("modelserver", "--port", "0")
        self.facts["token"] = command("token", USERNAME).stdout.strip()
        self.ada = Visitor(self.site, self.facts["token"])
        assert self.ada.sign_in(USERNAME, PASSWORD)
        assert not Visitor(self.site).sign_in("nobody", "a wrong password")
        member = (
            "User.objects.create_user('otto').memberships.create(agent_id=Agent.objects.first().pk, role='auditor')"
        )
        command("shell", "-c", member)
        command("link", "otto")
        self.facts["revoked_token"] = command("token", USERNAME, "--name", "Old laptop").stdout.strip()
        self.ada.submit(f"/settings/tokens/{self.newest('agents_token')}/revoke/")

        source = {"source": "self_hosted", "self_hosted_url": scripted.URL, "self_hosted_model": MODEL}
        keys = {f"{name}_api_key": key for name, key in KEYS.items() if name != "provider"}
        self.ada.api("PATCH", "/settings/decision", source | keys | {"self_hosted_deadline": 120})
        account = {"provider_url": f"{scripted.URL}/v1", "provider_api_key": KEYS["provider"]}
        models = {"primary_model": "big", "fast_model": "quick", "heartbeat_model": "slow"}
        switches = {"commitments": True, "capture": "shadow", "model_selection": "on", "dreaming": True}
        self.ada.api("PATCH", ASSISTANT, account | models | switches)
        self.ada.api("POST", "/agents", {"slug": "retired", "daily_spend_cap": "1.25", "archived": True})
        self.ada.api("POST", "/finders", {"slug": "fees", "objective": "Find the fees.", "threshold": 0.5})
        self.ada.submit("/review/engagement/threshold/", threshold="0.75")
        model_server.wait_until(lambda: self.newest("decisions_builtinserver"))
        model_server.stop(signal.SIGKILL)

    def make_runs(self):
        """One that finished and is shared, one that was deleted and left pruned calls, and one that failed."""
        self.finished_run = self.start_run(SMALL_FOLDER, pdf=True)
        self.settle()
        shared = self.ada.submit(f"/runs/{self.finished_run}/share/").text
        self.audience_link = re.search(r"/watch/[\w-]+/", shared)[0]

        deleted = self.start_run({"gone.txt": b"The towel fee rises."})
        self.settle()
        self.ada.api("DELETE", f"{FINDER}/runs/{deleted}")

        self.provider.will_send({"error": "overloaded"}, 500)
        self.facts["failed_run"] = self.start_run(SMALL_FOLDER)
        self.settle()

        questions = {
            "urgent": {"type": "noul", "instructions": "Is it urgent?"},
            "queue": {"type": "choice", "instructions": "Whose is it?", "criteria": {"sales": None, "billing": None}},
            "mood": {"type": "score", "instructions": "How cross are they?", "criteria": ["calm", "cross"]},
        }
        self.ada.api("POST", f"{FINDER}/v1/systemone", {"model": MODEL, "state": "Refund me.", "questions": questions})
        self.ada.api("PUT", f"{FINDER}/decisions/tickets", {"questions": questions, "thresholds": {"queue": 0.9}})
        self.ada.api("POST", f"{FINDER}/decisions/tickets/ask", {"state": "Refund me.", "reference": "ticket-1"})

    def make_conversations(self):
        room = self.room = self.start_conversation("room")
        self.post(room, "say", "Lunch, anyone?", author="Ben")
        self.post(room, "say", "At noon.")
        self.post(room, "remember", "The office opens at nine")
        self.post(room, "say", "Remember: Ana is off sick on Friday")
        self.ada.submit(f"/conversations/memories/{self.newest('conversations_memory')}/ask/")
        self.post(room, "say", "Yes, you may.")
        self.post(room, "propose", "Book the hall")
        self.post(room, "say", "Please do.")
        booking = self.newest("conversations_commitment")
        self.post(room, "ask", "For which day?", commitment=booking)
        self.post(room, "say", "Saturday.")
        self.post(room, "observe", "The hall is booked for Saturday.", commitment=booking)
        self.ada.submit(f"/conversations/{room}/dream/")
        self.settle()
        self.post(room, "propose", "Order flour")
        self.post(room, "say", "Go ahead.")
        self.open_commitment = self.newest("conversations_commitment")
        self.post(room, "propose", "Paint the door", author="Ben")

        # With the decision model off, a text model answers the questions.
        self.ada.api("PATCH", "/settings/decision", {"enabled": False})
        self.post(self.start_conversation("direct"), "say", "Good morning.")
        self.ada.api("PATCH", "/settings/decision", {"enabled": True})

    def make_reviews(self):
        statement = "SELECT verdict_id FROM finders_runstatement WHERE run_id = %s AND probability > 0.5"
        self.ada.submit(f"/review/decisions/{self.one(statement, self.finished_run)}/mark/", mark="right")
        found = "SELECT min(number) FROM finders_runstatement WHERE run_id = %s AND probability > 0.5"
        corrected = {"note": "Checked.", "cell-0-was": "£4"}
        self.ada.submit(f"/runs/{self.finished_run}/statements/{self.one(found, self.finished_run)}/", **corrected)
        self.verdict = self.one("SELECT min(id) FROM decisions_verdict WHERE question = 'wanted'")
        for option in ("yes", "no"):
            self.ada.submit("/review/engagement/queue/", verdict=self.verdict, option=option)
        self.finished_replay = self.start_replay("engagement")
        self.settle()

    def interrupt_work(self):
        """Kills the worker while a run, a replay and a reply each wait for the provider, with some steps done."""
        held, replayed, killed = [], [], threading.Event()

        def moves_made():
            """By the newest run, after it listed its folder."""
            return self.one(
                "SELECT count(*) - 1 FROM finders_turn WHERE done AND run_id = %s", self.newest("finders_run")
            )

        def hold(request):
            replayed.extend([request] if b'"wanted"' in request.body else [])
            if (
                (b"Find the fees" in request.body and moves_made() == len(MOVES))
                or (b'"wanted"' in request.body and len(replayed) == 2)
                or b'"tool_call_id"' in request.body
            ):
                held.append(request)
                killed.wait(PATIENCE_SECONDS)
            return scripted.answer_other_requests(request)

        def judge(name, question, state):
            return MOVES[moves_made()] if name == "next" else scripted.judge(name, question, state)

        self.provider.on_request, self.provider.judge = hold, judge
        self.facts["interrupted_run"] = self.start_run(INTERRUPTED_FOLDER)
        self.start_replay("engagement")
        self.chat = self.start_conversation("direct")
        self.facts["remembered_before_the_kill"] = FACT
        self.send(self.chat, f"Remember: {FACT}")
        self.worker.wait_until(lambda: len(held) == 3)
        self.worker.stop(signal.SIGKILL)
        self.provider.on_request, self.provider.judge = scripted.answer_other_requests, scripted.judge
        killed.set()

    def queue_work(self):
        self.start_run(SMALL_FOLDER)
        self.start_replay("model_routing")
        self.send(self.chat, "Thank you.")
        for mode, text in (("remember", "The office has a new kettle"), ("observe", "The flour has come.")):
            self.compose(self.room, mode, text, commitment=self.open_commitment)
        self.ada.submit(f"/conversations/{self.room}/dream/")
        self.installation.command("shell", "-c", QUEUE_PERIODIC_JOBS)
        # The runs under way must go on with what they were started to find.
        self.ada.api("PATCH", "/finders/fees", {"objective": "Find the opening hours.", "threshold": 0.2})

    def let_time_pass(self):
        """Moves the last signs of life far back, so that a restore sees them as dead whatever its clock says."""
        for table, column in (
            ("procrastinate_workers", "last_heartbeat"),
            ("finders_run", "held_at"),
            ("decisions_builtinserver", "seen_at"),
        ):
            sql(self.installation, f"UPDATE {table} SET {column} = {column} - interval '10 years'")

    def record(self, release):
        write(release, "sample", self.facts)
        exports = {path: self.ada.data_at(path) for path in self.export_paths()}
        write(release, "answers", {path: self.ada.data_at(path) for path in self.api_paths()} | exports)
        write(release, "columns", {path: list(rows[0]) for path, rows in exports.items() if isinstance(rows, list)})
        visits = self.visits()
        assert not (problems := [problem for visit in visits for problem in self.ada.problems_with(visit)]), problems
        write(release, "visits", visits)
        run, link = f"/runs/{self.finished_run}/", self.audience_link
        sockets = [f"{run}live/0", f"{link}live/0", f"/live/conversations/{self.room}/"]
        assert all(map(self.ada.opens_socket, sockets))
        write(release, "sockets", sockets)

        rows = all_rows(self.installation)
        ours = [line.partition(":")[0] for line in read(release, "tables").values()]
        assert not (empty := [table for table in ours if not rows[table]]), f"Put a row in {empty}."
        for local in map(str, (self.installation.folder, Path.cwd(), Path.home(), socket.gethostname())):
            assert local not in str(rows), f"The data names {local}."
            assert local.encode().hex() not in str(rows), f"A body or a file names {local}."
        write_rows(release, rows)
        self.installation.command("backup", release / "backup.dump")
        (release / "backup.dump").chmod(0o644)

        self.worker = self.installation.start("worker")
        self.settle()
        run = self.ada.api("GET", f"{FINDER}/runs/{self.facts['interrupted_run']}")
        outcome = {name: run[name] for name in ("status", "objective", "threshold", "coverage", "answer")}
        write(release, "finished", {"run": outcome, "files": reading_of(self.installation, run["id"])})

    def api_paths(self):
        paths = ["/settings/decision", "/agents", "/finders", "/finders/fees", FINDER, ASSISTANT, "/agents/retired"]
        paths += [f"{FINDER}/runs/{run}" for run in self.column("SELECT id FROM finders_run ORDER BY id")]
        paths += [f"{FINDER}/runs/{self.finished_run}/documents?file=minutes/june.md", f"{ASSISTANT}/conversations"]
        for conversation in self.column("SELECT id FROM conversations_conversation ORDER BY id"):
            paths += [f"{ASSISTANT}/conversations/{conversation}{tail}" for tail in ("", "/messages")]
        paths += [f"{FINDER}/decision-calls?{query}" for query in ("limit=5", "outcome=failed")]
        paths += [f"{ASSISTANT}/decision-calls?purpose=consent"]
        paths += [f"/agents/{call['slug']}/decision-calls/{call['id']}" for call in self.one_call_of_each_kind()]
        return [f"/api{path}" for path in paths]

    def export_paths(self):
        run = f"/runs/{self.finished_run}"
        ledger = [f"{LEDGER}export.csv?purpose=engagement", f"{LEDGER}export.jsonl?agent=assistant&outcome=pending"]
        return [f"{run}/answer.csv", f"{run}/answer.csv?threshold=0.3", f"{run}/record.json", *ledger]

    def visits(self):
        """Pages with stored text that each shows or hides. A filter either changes that, or refuses a bad value."""
        run, found, unsure = f"/runs/{self.finished_run}/", "from 1 July", "The hall fee may change"
        call = self.one("SELECT call_id FROM decisions_verdict WHERE id = %s", self.verdict)
        failed = self.one("SELECT min(id) FROM decisions_call WHERE outcome = 'failed'")
        answered_link, failed_link = f"{LEDGER}{call}/change/", f"{LEDGER}{failed}/change/"
        first_message = self.one("SELECT min(id) FROM conversations_message")
        replays_started, first_replay = "/settings/events/?action=started+a+replay", f"Replay {self.finished_replay}:"
        with_text = [
            ("/runs/", [run], []),
            *((f"{page}result/", [found], []) for page in (run, self.audience_link)),
            (f"{run}result/?threshold=0.3&order=document", [found, unsure], []),
            (f"{run}documents/2/", ["Zoë brought 🍰"], []),
            ("/finders/fees/edit/", ["Find the opening hours."], []),
            (f"/conversations/{self.room}/", ["Lunch, anyone?", "Go ahead."], []),
            (f"/conversations/{self.room}/?until={first_message}", ["Lunch, anyone?"], ["Go ahead."]),
            ("/conversations/memories/", ["The office opens at nine", "Ana is off sick on Friday"], []),
            ("/conversations/commitments/", ["Book the hall", "Order flour", "Paint the door"], []),
            ("/settings/people/", ["otto"], []),
            ("/settings/models/", [scripted.URL], list(KEYS.values())),
            (replays_started, [first_replay], []),
            (f"{replays_started}&agent=price-change-finder", [], [first_replay]),
            (f"{replays_started}&username=otto", [], [first_replay]),
            ("/settings/events/?action=deleted+a+run", [], [first_replay]),
            (f"{LEDGER}?outcome=failed", [failed_link], [answered_link]),
            (f"{LEDGER}?agent=price-change-finder", [failed_link], [answered_link]),
            (f"{LEDGER}?purpose=engagement", [answered_link], [failed_link]),
            (f"{LEDGER}?q={call}", [answered_link], [failed_link]),
            (f"{LEDGER}?purpose=engagement&model=another", [], [answered_link]),
            (f"{LEDGER}?purpose=engagement&until=2000-01-01", [], [answered_link]),
            (f"{LEDGER}?purpose=engagement&since=2999-01-01", [], [answered_link]),
            (f"{LEDGER}{call}/request/", ["Lunch, anyone?"], []),
            (f"/playground/?call={call}", ["Lunch, anyone?"], []),
            (f"/review/engagement/queue/?verdict={self.verdict}", ["Lunch, anyone?"], []),
            (f"/review/calls/{call}/text/?question=wanted", ["Lunch, anyone?"], []),
        ]
        opening = ["/", "/healthz", "/model-status/", "/api/docs", "/admin/", LEDGER, "/playground/", "/review/"]
        opening += ["/review/replays/", "/finders/", "/finders/new/", "/conversations/", "/conversations/dreams/"]
        opening += [f"/settings/{tab}" for tab in ("", "agents/", "tokens/", "password/", "thresholds/")]
        opening += [f"{page}{tail}" for page in (run, self.audience_link) for tail in ("", "screened/", "documents/1/")]
        opening += [f"{run}share/", f"{run}documents/1/?statement=1&whole", "/runs/new/?finder=fees", "/runs/?page=2"]
        opening += [f"/review/engagement/{tail}" for tail in ("", "queue/?lane=close", "labels/", "what-if/")]
        opening += [f"/review/engagement/?agent=assistant&model={MODEL}", f"{LEDGER}usage/?days=7&agent=assistant"]
        opening += [f"{LEDGER}{one['id']}/change/" for one in self.one_call_of_each_kind()]
        opening += ["/settings/agents/assistant/", f"/conversations/messages/{first_message}/"]
        for table, page in (
            ("finders_run", "/runs/{}/"),
            ("audit_replay", "/review/replays/{}/"),
            ("auth_user", "/settings/people/{}/"),
            ("conversations_conversation", "/conversations/{}/"),
            ("conversations_memory", "/conversations/memories/{}/"),
            ("conversations_commitment", "/conversations/commitments/{}/"),
            ("conversations_dream", "/conversations/dreams/{}/"),
        ):
            opening += map(page.format, self.column(f"SELECT id FROM {table} ORDER BY id"))
        refused = [f"{LEDGER}?before=x", f"{LEDGER}?after=x", f"{LEDGER}usage/?days=x", f"{LEDGER}usage/?agent=x"]
        refused += [f"/review/engagement/what-if/?{name}=x" for name in ("threshold", "target", "days", "before")]
        refused += ["/review/engagement/queue/?lane=x", "/playground/?reordered=x"]
        return [
            *({"path": path, "status": 200, "shows": shows, "hides": hides} for path, shows, hides in with_text),
            *({"path": path, "status": 200} for path in opening),
            *({"path": path, "status": 400} for path in refused),
        ]

    def one_call_of_each_kind(self):
        return sql(
            self.installation,
            """
            SELECT slug, min(c.id) AS id FROM decisions_call c JOIN agents_agent a ON a.id = agent_id
            GROUP BY slug, purpose, outcome, native, pruned_at IS NULL ORDER BY 2
            """,
        )

    def start_run(self, files, *, pdf=False):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        upload = {"data": {"finder": "fees", "pdf": pdf}, "files": {"file": ("papers.zip", packed.getvalue())}}
        return self.ada.api("POST", f"{FINDER}/runs/upload", **upload)["id"]

    def start_replay(self, purpose):
        fields = {"agent": "assistant", "source": "current", "purpose": purpose, "count": 3}
        estimate = self.ada.get("/review/replays/", params=fields).text
        destination = re.search(r'name="destination" value="(\w+)"', estimate)[1]
        page = self.ada.submit("/review/replays/", **fields, destination=destination).headers["Location"]
        return int(page.split("/")[-2])

    def start_conversation(self, kind):
        return self.ada.api("POST", f"{ASSISTANT}/conversations", {"kind": kind})["id"]

    def send(self, conversation, text):
        message = {"author": "Ana", "text": text}
        self.ada.api("POST", f"{ASSISTANT}/conversations/{conversation}/messages", message)

    def compose(self, conversation, mode, text, author="Ana", **fields):
        refusal = self.ada.submit(f"/conversations/{conversation}/post/", mode=mode, text=text, author=author, **fields)
        assert not refusal.text, refusal.text

    def post(self, *arguments, **fields):
        self.compose(*arguments, **fields)
        self.settle()

    def settle(self):
        self.worker.wait_until(lambda: is_at_rest(self.installation))

    def column(self, statement, *values):
        return [next(iter(row.values())) for row in sql(self.installation, statement, *values)]

    def one(self, statement, *values):
        return self.column(statement, *values)[0]

    def newest(self, table):
        return self.one(f"SELECT max(id) FROM {table}")
