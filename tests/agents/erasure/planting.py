"""Puts a person's name in every kind of place, through the product, and carries out searches and erasures."""

import base64
import gzip
import json
import tarfile
import zlib
from email.message import EmailMessage
from io import BytesIO
from types import SimpleNamespace

from asgiref.sync import async_to_sync
from django.contrib.messages.storage.session import SessionStorage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from agents.background.jobs import Job
from agents.background.lease import carry_out
from agents.conversations import dreams
from agents.erasure import actions
from agents.erasure.work import carry_out_erasure
from agents.finders.models import Run
from agents.models import Agent
from agents.named.measuring.runner import carry_out_measurement
from agents.named.teaching import teachable_of
from agents.review.models import Replay
from agents.review.replays.runner import replay_waiting_items, start_replay
from agents.review.subjects import find_teachable
from agents.teaching import Applied, set_applied
from decisions.models import Call
from decisions.routing import route_for
from tests.agents.conversations.talking import EVERYTHING_ON, Models, Talk, configure
from tests.agents.documents import samples
from tests.agents.finders.running import carried_out, reads_on
from tests.agents.thinkers.running import opens_everything
from tests.support import inbox
from tests.support.cast import ApiClient, signed_in
from tests.support.lessons import make_teaching
from tests.support.provider import Response

NAME, SURNAME = "Zoë Quillfeather", "quillfeather"
BYSTANDER = "Marmaduke"
A = "/api/agents/price-change-finder"


def worked(erasure):
    async_to_sync(carry_out_erasure)(erasure.pk)
    erasure.refresh_from_db()
    return erasure


def searched(text=NAME, by=None):
    return worked(actions.create(text, by=by))


def erased(erasure, by=None):
    actions.confirm(erasure, by=by)
    return worked(erasure)


def found(erasure, **filters):
    return [str(match) for match in actions.selected(erasure, **filters)]


def mail(*, subject="Hello", text="Hello.", encoding="base64", attached=None):
    message = EmailMessage()
    message["From"], message["To"], message["Message-ID"] = "a@example.org", "b@example.org", "<1@example.org>"
    message["Subject"] = subject
    message.set_content(text, cte=encoding)
    for name, data in (attached or {}).items():
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message.as_bytes()


def tar(name, data):
    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w") as archive:
        (entry := tarfile.TarInfo(name)).size = len(data)
        archive.addfile(entry, BytesIO(data))
    return buffer.getvalue()


def compressed_pdf(*lines):
    page = zlib.compress(samples.typeset(*lines).encode())
    shell = samples.pdf("@" * len(page)).replace(b"<< /Length", b"<< /Filter /FlateDecode /Length")
    return shell.replace(b"@" * len(page), page)


def files_naming(first="Zoë", last="Quillfeather"):
    """Returns files in each of which the name is hidden in another way."""
    name, plain = f"{first} {last}", f"Zoe {last}"
    runs = samples.run(f"{first} {last[:5]}") + samples.run(last[5:], "<w:b/>")
    deleted = f"<w:del><w:r><w:delText>{name}</w:delText></w:r></w:del>"
    return {
        "wrapped.txt": f"# {name}\n\nThe fee rises to £5 for {first}\n{last} in July.".encode(),
        "utf16.txt": f"Ring {name.upper()}.".encode("utf-16"),
        "latin.txt": f"Ring {name} today, as agreed at the café.".encode("cp1252"),
        "runs.docx": samples.docx(f"<w:p>{runs}</w:p>"),
        "deleted.docx": samples.docx(f"<w:p>{samples.run('Nobody came.')}{deleted}</w:p>"),
        "page.pdf": compressed_pdf(f"Write to Zoe {last[:5]}-", f"{last[5:]} about it."),
        "body.eml": mail(text=f"Ask {name}."),
        "subject.eml": mail(subject=f"About {name}"),
        "attached.eml": mail(attached={"a.zip": samples.zipped({"b.docx": samples.docx(samples.paragraph(name))})}),
        "entities.html": f"<html><p>Hello.</p><!-- Zo&euml;&nbsp;&#{ord(last[0])};{last[1:]} --></html>".encode(),
        "backup.tgz": gzip.compress(tar("a.docx", samples.docx(samples.paragraph(name)))),
        "data.json": json.dumps({"note": base64.b64encode(f"Please ring {plain} soon".encode()).decode()}).encode(),
    }


def judge(name, question, state):
    if isinstance(state, dict) and "messages" in state:
        return opens_everything(name, question, state)
    in_a_run = isinstance(state, dict) and state.keys() & {"objective", "statements", "cells"}
    return reads_on(name, question, state) if in_a_run else None


def ok(response):
    assert response.status_code < 400, response.content
    return response.json() if response.get("Content-Type", "").startswith("application/json") else response


def save_folder(api, name, files):
    folder = ok(api.post(f"{A}/folders", {"name": name}))["id"]
    add_files(api, folder, files)
    return folder


def add_files(api, folder, files):
    upload = SimpleUploadedFile("papers.zip", samples.zipped(files))
    ok(Client.post(api, f"{A}/folders/{folder}/files/upload", {"file": upload}))


def run_folder(api, folder, finder="price-changes"):
    return carried_out(Run.objects.get(pk=ok(api.post(f"{A}/folders/{folder}/runs", {"finder": finder}))["id"]))


def apply_lesson(teachable):
    teaching = make_teaching(teachable)
    lessons = dict(teaching.questions.values_list("fingerprint", "digest"))
    set_applied(teaching.key, Applied(lessons, True, teaching.pk))
    return teaching


def plant(user, provider, monkeypatch):
    """Leaves the name everywhere, and a bystander's beside it. Returns what tests look at afterwards."""
    provider.judge = judge
    api, browser, planted = ApiClient(user), signed_in(user), SimpleNamespace()
    _in_runs(api, browser, planted, monkeypatch)
    _in_decisions(api, user, provider, planted)
    _in_conversations(api, user, provider, planted)
    ok(browser.post("/settings/tokens/", {"name": f"Laptop of {NAME}"}))
    ok(browser.post(f"/settings/tokens/{user.tokens.get(name__contains='Laptop').pk}/revoke/"))
    Client().post("/sign-in/", {"username": NAME, "password": "wrong"})
    # No job of ours is given text, and a notice waits in the session only when it is too long for a cookie.
    Job("agents.tidy", {"timestamp": NAME}).enqueue()
    session = browser.session
    session[SessionStorage.session_key] = json.dumps([["__json_message", 0, 25, f"“{NAME}” is saved.", ""]])
    session.save()
    return planted


def _in_runs(api, browser, planted, monkeypatch):
    columns = [
        {"name": "Now", "kind": "amount", "question": "What is it now?"},
        {"name": f"For {NAME}", "kind": "choice", "question": f"Is it {NAME}’s?", "options": ["Nobody", NAME]},
    ]
    search = {"objective": f"Find the fees of {NAME}.", "topic": NAME, "conditions": [f"Is `statement` on {NAME}?"]}
    finder = ok(api.post("/api/finders", search | {"name": f"Fees of {NAME}", "columns": columns, "threshold": 0.5}))
    others = {"others.txt": f"The fee rises to £9 for {BYSTANDER}.".encode(), f"{NAME}/empty.txt": b""}
    unreadable = mail(attached={f"{NAME}.png": samples.png()})
    files = files_naming() | others | {"photo.eml": unreadable, "photo.png": samples.png()}
    planted.folder = save_folder(api, f"Papers of {NAME}", files)
    planted.run = run = run_folder(api, planted.folder, finder["slug"])
    for statement in run.statements.filter(plain__contains="fee rises"):
        cells = {"now": NAME, f"for_{NAME.lower().replace(' ', '_')}": "Nobody"}
        check = {"mark": "right", "note": f"Ask {NAME}.", "columns": cells}
        ok(api.patch(f"{A}/runs/{run.pk}/statements/{statement.number}", check))
    ok(api.post(f"{A}/runs/{run.pk}/report/links", {"name": f"For {NAME}"}))
    ok(browser.post(f"/review/{run.finder.key}/threshold/", {"threshold": "0.6"}))
    ok(browser.post(f"/review/{run.finder.key}/teach/"))
    planted.finder_lesson = apply_lesson(find_teachable(run.finder.key))
    planted.other_run = run_folder(api, save_folder(api, "Others", {"others.txt": others["others.txt"]}))

    monkeypatch.setitem(inbox.MESSAGES, "Late parcel", [f"I will cancel. {NAME}", f"I will cancel. {BYSTANDER}"])
    monkeypatch.setitem(inbox.MESSAGES, f"From {NAME}", ["Hello."])
    monkeypatch.setitem(inbox.SEE_ALSO, "Late parcel", f"From {NAME}")
    monkeypatch.setitem(inbox.SEE_ALSO, f"From {NAME}", "Late parcel")
    started = ok(api.post(f"{A}/runs", {"thinker": "inbox", "input": NAME}))
    planted.thought = thought = carried_out(Run.objects.get(pk=started["id"]))
    threat = thought.artifacts.get(text=f"I will cancel. {NAME}")
    ok(browser.post(f"/runs/{thought.pk}/marks/", {"artifact": threat.name, "mark": "right"}))
    planted.thinker_lesson = apply_lesson(find_teachable(f"thinker-{thought.thinker['id']}"))


def _in_decisions(api, user, provider, planted):
    owners = {NAME: "Lives at 4 Mill Lane", NAME.upper(): None, BYSTANDER: f"Stands in for {NAME}"}
    questions = {
        f"ask {NAME}": {"type": "choice", "instructions": f"Is it for {NAME}?", "criteria": owners},
        "urgent": {"type": "noul", "instructions": "Is it urgent?"},
    }
    ok(api.put(f"{A}/decisions/owner", {"questions": questions, "thresholds": {f"ask {NAME}": 0.8}}))
    examples = [{"state": f"Ticket {n}", "labels": {f"ask {NAME}": owner}} for n, owner in enumerate(owners)]
    ok(api.post(f"{A}/decisions/owner/examples", {"examples": examples}))
    ok(api.put(f"{A}/decisions/urgent", {"questions": {"urgent": questions["urgent"]}}))
    states = [{"from": NAME, "forwarded": json.dumps({"to": NAME})}, f"From {BYSTANDER}"]
    examples = [{"state": state, "labels": {"urgent": "yes"}} for state in states]
    ok(api.post(f"{A}/decisions/urgent/examples", {"examples": examples}))
    for name, labels in (("owner", {f"ask {NAME}": NAME}), ("urgent", {"urgent": "no"})):
        asked = {"state": "Hello", "reference": NAME}
        ok(api.post(f"{A}/decisions/{name}/ask", asked, headers={"Idempotency-Key": name}))
        ok(api.post(f"{A}/decisions/{name}/outcomes", {"reference": NAME, "labels": labels}))
        async_to_sync(carry_out_measurement)(ok(api.post(f"{A}/decisions/{name}/measurements", {}))["id"])
    agent = Agent.objects.get(slug="price-change-finder")
    planted.owner, planted.urgent = agent.decisions.all()
    planted.lesson = apply_lesson(teachable_of(planted.urgent))
    apply_lesson(teachable_of(planted.owner))
    verdict = planted.owner.calls().get().verdicts.first()
    label = {"verdict": verdict.pk, "option": "#1", "lane": "sample"}
    ok(signed_in(user).post(f"/review/decision-{planted.owner.pk}-1/queue/", label))

    choice = {NAME: {"type": "choice", "criteria": {NAME: None, "nobody": None}}}
    ok(api.post(f"{A}/v1/systemone", {"state": "Hello", "questions": choice}))
    route = async_to_sync(route_for)(agent.asker)
    replay = start_replay(agent=agent, calls=[Call.objects.latest("pk")], source="current", route=route, by=user)
    async_to_sync(carry_out)(Replay, replay.pk, replay_waiting_items)
    provider.will_send({"error": {"message": f"We do not serve {NAME}."}}, 400)
    api.post(f"{A}/v1/systemone", {"state": "Hello", "questions": {"q": questions["urgent"]}})
    ok(api.post(f"{A}/v1/systemone", {"state": f"From {BYSTANDER}", "questions": {"q": questions["urgent"]}}))
    planted.other_call = Call.objects.latest("pk")


def _in_conversations(api, user, provider, planted):
    models, talk = Models(provider), Talk(user, "room")
    configure(**EVERYTHING_ON, **models.account)
    ok(api.patch(f"/api/agents/assistant/conversations/{talk.id}", {"title": f"About {NAME}"}))
    planted.other_message = talk.say(f"{BYSTANDER} is here.")
    models.will_write(f"I have told {NAME}.", Response({"error": {"message": f"Cannot discuss {NAME}."}}, 400))
    planted.message = talk.say(f"@Mesh tell {NAME} about the flat.")
    talk.say("@Mesh and this fails")
    talk.say("I live at 4 Mill Lane.", author=NAME)
    planted.other_memory = talk.remember(f"{BYSTANDER} likes tea.")
    talk.remember(f"{NAME} likes coffee.", person=NAME)
    talk.observe(talk.commit_to(f"Ring {NAME}", person=NAME), f"I rang {NAME}.")
    models.acts("dreaming_relevance")
    models.will_write(f"{NAME} wants a flat.")
    dreams.start(talk.conversation)
    talk.work()
    # As a worker leaves it when it dies while writing.
    planted.waiting = talk.send("@Mesh one more thing")
    planted.waiting.steps, planted.waiting.epoch = {"briefing": [{"role": "user", "content": NAME}]}, 1
    planted.waiting.save()
    planted.talk = talk
