"""Going through the matches and erasing them, by the pages, the API and the command."""

import json
import re
import threading
from datetime import timedelta
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command
from django.utils import timezone
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.conversations.access import INSPECTED
from agents.erasure import actions, searching, tasks
from agents.erasure.models import Erasure, Match
from agents.erasure.places import PLACES
from agents.erasure.receipts import Receipt
from agents.finders.models import Blob, Run
from agents.ledger.bodies import READ_A_BODY
from agents.models import Event
from agents.web.submissions import ERASED as REPLY_ERASED
from decisions.builtin.client import ModelClient
from decisions.models import BuiltinServer, CallBody
from tests.agents.conversations.talking import Models, Talk, configure, fresh, in_the_providers_thread
from tests.agents.documents import samples
from tests.agents.erasure import planting
from tests.agents.erasure.planting import NAME, A, erased, found, ok, save_folder, searched, worked
from tests.agents.finders.running import carried_out, reads_on
from tests.agents.named.examples import asked, downloaded
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import actions_on
from tests.support.named import make_decision

pytestmark = pytest.mark.usefixtures("without_a_reading_process")


@pytest.fixture
def said(member):
    """Someone else's direct chat, which names the person, a namesake, and someone with a longer name."""
    talk = Talk(member)
    texts = [f"{NAME} of Mill Lane rang.", f"{NAME} of Leeds rang.", f"{NAME}stone rang."]
    return [talk.conversation.messages.create(kind="said", author="mia", text=text) for text in texts]


def texts(messages):
    return [fresh(message).text for message in messages]


def press(browser, erasure, ending, *, where=lambda action: True):
    address = erasure.get_absolute_url()
    return next(one for one in actions_on(address, browser.get(address)) if one.address.endswith(ending) and where(one))


def erase_command(*arguments):
    call_command("erase", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_a_namesake_that_is_unticked_on_the_page_stays(said, administrator):
    browser = signed_in(administrator)
    started = browser.post("/settings/erasure/", {"text": NAME})
    erasure = Erasure.objects.get()
    assert started["Location"] == f"/settings/erasure/{erasure.pk}/"
    assert ProcrastinateJob.objects.get().args == {"erasure_id": erasure.pk}
    assert "Waiting for a worker" in browser.get(started["Location"]).text
    assert found(worked(erasure), ticked=True) == [f"message-{each.pk}" for each in said[:2]]

    older_tab = press(browser, erasure, "/erase/")
    namesake = str(erasure.matches.get(key=said[1].pk).pk)
    untick = press(browser, erasure, "/tick/", where=lambda action: action.values("match") == [namesake])
    assert "1 of 3 ticked" in untick.send(browser).text
    assert actions.TICKS_CHANGED in browser.get(older_tab.send(browser)["Location"]).text
    assert fresh(erasure).stage == "review"

    press(browser, erasure, "/erase/").send(browser)
    assert worked(erasure).stage == "erased"
    assert texts(said) == ["[erased]", said[1].text, said[2].text]
    assert (Receipt.of(erasure).erased, Receipt.of(erasure).left) == ({"message": 1}, 2)
    receipt = browser.get(started["Location"]).text
    assert ("Receipt" in receipt, "Quillfeather" in receipt, "Backups" in receipt) == (True, False, True)
    assert "has ended" in browser.get(f"{started['Location']}export.zip", follow=True).text


def test_other_peoples_conversations_are_quoted_only_after_a_logged_inspection(said, administrator, decision_model):
    talk = Talk(said[0].conversation.members.get(), "room")
    talk.say(f"{NAME} of Mill Lane is here.")
    erasure, browser, api = searched(by=administrator), signed_in(administrator), ApiClient(administrator)
    assert erasure.matches.filter(place="call").exists()
    inspections, address = Event.objects.filter(action=INSPECTED), f"/api/erasures/{erasure.pk}/matches"

    assert "Mill Lane" not in browser.get(erasure.get_absolute_url()).text + api.get(address).text + erase_command(NAME)
    assert not Event.objects.filter(action__in=[INSPECTED, READ_A_BODY]).exists()

    assert "Mill Lane" in api.get(address, {"inspect": True}).text
    assert "Mill Lane" in erase_command(NAME, "--show")
    downloaded(api.get(f"/api/erasures/{erasure.pk}/export.zip"))
    both = f"conversation {said[0].conversation_id}, conversation {talk.id}, through the"
    assert [event.detail for event in inspections.filter(username="ada")] == [
        f"{both} {through}" for through in (f"export of search {erasure.pk}", "API")
    ]
    assert inspections.filter(username="", detail=f"{both} command").exists()
    assert Event.objects.filter(action=READ_A_BODY, username="ada", detail__contains="excerpts only").exists()
    exported = Event.objects.get(action=READ_A_BODY, detail__endswith=f", through the export of search {erasure.pk}")
    calls = erasure.matches.filter(place="call").values_list("key", flat=True)
    assert set(re.findall(r"(\d+),", exported.detail)) == set(calls)

    press(browser, erasure, "/inspect/").send(browser)
    assert inspections.filter(detail__endswith="the site").count() == 2
    assert "Mill Lane rang" in browser.get(erasure.get_absolute_url()).text
    said[0].delete()
    assert "Mill Lane rang" not in browser.get(erasure.get_absolute_url()).text


def test_the_api_searches_ticks_exports_and_erases(said, administrator):
    api = ApiClient(administrator)
    assert api.post("/api/erasures", {"text": "Al"}).json()["detail"][0]["loc"] == ["body", "text"]
    started = api.post("/api/erasures", {"text": NAME})
    address, erasure = f"/api/erasures/{started.json()['id']}", Erasure.objects.get()
    assert (started.status_code, api.post(f"{address}/erase", {}).status_code) == (202, 409)
    worked(erasure)
    first = api.get(f"{address}/matches", {"limit": 2}).json()
    rest = api.get(f"{address}/matches", {"cursor": first["next_cursor"]}).json()
    assert [(one["certainty"], one["ticked"]) for one in rest["items"]] == [("partial", False)]
    assert rest["next_cursor"] is None

    revision = api.get(address).json()["revision"]
    assert api.patch(f"{address}/matches", {"ticked": False, "ids": [0]}).status_code == 422
    assert ok(api.patch(f"{address}/matches", {"ticked": True}))["places"][0]["ticked"] == 2
    ok(api.patch(f"{address}/matches", {"ticked": False, "ids": [first["items"][1]["id"]]}))
    ticked = ok(api.patch(f"{address}/matches", {"ticked": True, "certainty": "partial"}))
    assert [(each["found"], each["ticked"]) for each in ticked["places"]] == [(3, 2)]
    with ZipFile(BytesIO(downloaded(api.get(f"{address}/export.zip")))) as export:
        lines = map(json.loads, export.read("matches.jsonl").splitlines())
    assert [line["fields"]["text"] for line in lines] == [said[0].text, said[2].text]

    assert api.post(f"{address}/erase", {"revision": revision}).status_code == 409
    assert api.post(f"{address}/erase", {"revision": ticked["revision"]}).status_code == 202
    assert api.delete(address).status_code == 409
    worked(erasure)
    assert api.get(address).json()["receipt"]["erased"] == {"message": 2}
    assert texts(said) == ["[erased]", said[1].text, "[erased]"]
    assert "Quillfeather" not in started.text + api.get("/api/erasures").text + str(list(Event.objects.values()))


def test_the_command_lists_and_with_yes_erases(said, tmp_path):
    Event.log(None, "created a token", f"Laptop of {NAME}")
    listing = erase_command(NAME)
    assert re.findall(r"\[(.)\] (\S+)", listing) == [
        (tick, f"message-{one.pk}") for tick, one in zip("xx ", said, strict=True)
    ]
    assert "cannot be erased:\n  Events: 1" in listing
    with pytest.raises(CommandError, match="message-0 is not among the matches"):
        erase_command(NAME, "--yes", "--leave", "message-0")
    assert "[erased]" not in texts(said)

    receipt = erase_command(NAME, "--yes", "--partial", "--leave", f"message-{said[1].pk}", "--export", tmp_path / "z")
    assert "Matches erased: 2\n  Messages: 2\n" in receipt
    assert "Quillfeather" not in receipt
    assert texts(said) == ["[erased]", said[1].text, "[erased]"]
    assert ((tmp_path / "z").stat().st_mode & 0o777, ZipFile(tmp_path / "z").namelist()) == (0o600, ["matches.jsonl"])
    assert (set(Erasure.objects.values_list("sealed_text", flat=True)), Match.objects.count()) == ({""}, 0)


def test_files_that_could_not_be_searched_are_not_called_matches(administrator):
    save_folder(ApiClient(administrator), "Pictures", {"photo.png": samples.png()})
    erasure = searched(by=administrator)
    page = signed_in(administrator).get(erasure.get_absolute_url()).text
    assert ("<h2>No match was found</h2>" in page, "1 file could not be searched" in page) == (True, True)
    assert "No match was found." in erase_command(NAME)


def test_a_search_that_is_abandoned_or_cannot_be_decrypted_keeps_nothing(said, administrator, settings):
    abandoned, fresh_one = searched(), searched()
    Erasure.objects.filter(pk=abandoned.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    async_to_sync(tasks.discard_abandoned_searches.func)(timestamp=0)
    assert [(fresh(one).sealed_text != "", one.matches.count()) for one in (abandoned, fresh_one)] == [
        (False, 0),
        (True, 3),
    ]
    settings.SECRET_KEY = "another key altogether"
    assert ApiClient(administrator).get(f"/api/erasures/{fresh_one.pk}").json()["stage"] == "discarded"
    assert not Match.objects.exists()


def test_other_open_searches_do_not_keep_what_was_erased(said):
    same, other = searched(NAME.upper()), searched("Mill Lane")
    erased(searched())
    assert (fresh(same).stage, fresh(same).sealed_text, same.matches.count()) == ("discarded", "", 0)
    assert (fresh(other).stage, other.matches.get().excerpts) == ("review", [("[erased] of ", "Mill Lane", " rang.")])


def test_what_arrives_after_the_search_is_shown_before_it_is_erased(said):
    erasure = searched()
    late = said[0].conversation.messages.create(kind="said", author="mia", text=f"{NAME} rang again.")
    assert (erased(erasure).stage, found(erasure, ticked=True)) == ("review", [f"message-{late.pk}"])
    assert texts([said[0], late]) == ["[erased]", late.text]
    assert (erased(erasure).stage, Receipt.of(erasure).erased, texts([late])) == (
        "erased",
        {"message": 3},
        ["[erased]"],
    )


def test_a_memory_that_was_corrected_after_the_search_is_not_erased(said):
    memory = said[0].conversation.memories.create(text=f"{NAME} likes tea.")
    erasure = searched()
    memory.text = "Someone likes tea."
    memory.save()
    erased(erasure)
    assert fresh(memory).text == "Someone likes tea."


def test_a_failure_loses_no_progress_and_logs_no_text(said, administrator, monkeypatch, caplog):
    def broken(*arguments):
        raise ValueError(NAME)

    with monkeypatch.context() as patch:
        patch.setattr(type(searching.PARTS["token agents.Token"].source), "keys_of", broken)
        erasure = searched()
    assert (erasure.status, erasure.stage) == ("failed", "searching")
    press(signed_in(administrator), erasure, "/resume/").send(signed_in(administrator))
    assert len(found(worked(erasure))) == 3
    with monkeypatch.context() as patch:
        patch.setattr(PLACES["message"], "erase", broken)
        assert (erased(erasure).stage, erasure.status) == ("erasing", "failed")
    erasure.resume()
    assert (worked(erasure).stage, Receipt.of(erasure).erased) == ("erased", {"message": 2})
    assert ("ValueError" in caplog.text, "Quillfeather" in caplog.text) == (True, False)


def test_a_run_that_is_reading_the_file_is_stopped_and_stores_none_of_it(administrator, decision_model):
    api = ApiClient(administrator)
    folder = planting.save_folder(api, "Papers", {"a.txt": f"The fee rises for {NAME}.", "b.txt": "The fee rises."})
    run = Run.objects.get(pk=ok(api.post(f"{A}/folders/{folder}/runs", {}))["id"])
    erasure = searched()
    assert f"the rest of run {run.pk}, which is under way" in api.get(f"/api/erasures/{erasure.pk}/matches").text
    erase_now = in_the_providers_thread(lambda: erased(fresh(erasure)))
    finished = threading.Event()

    def judge(name, question, state):
        if NAME in str(state) and not Erasure.objects.exclude(stage="review").exists():
            erase_now()
            finished.set()
        return reads_on(name, question, state)

    decision_model.judge = judge
    assert (carried_out(run).status, run.erased) == ("cancelled", True)
    assert finished.wait(60)
    assert (fresh(erasure).stage, found(searched()), Blob.objects.count()) == ("erased", [], 1)
    assert "erased from this run" in api.post(f"{A}/runs/{run.pk}/resume").json()["detail"]


def test_a_reply_that_is_being_written_is_never_posted(member, decision_model):
    models, talk, finished = Models(decision_model), Talk(member), threading.Event()
    configure(**models.account)
    models.will_write(f"{NAME} lives in Mill Lane.")
    models.before_writing = in_the_providers_thread(lambda: (erased(searched()), finished.set()))
    message = talk.say(f"Where does {NAME} live?", author="mia")
    assert finished.wait(60)
    assert (message.text, message.status, talk.replies, found(searched())) == ("[erased]", "handled", [], [])


def test_only_the_version_of_a_file_that_matches_is_erased(administrator, decision_model):
    api, decision_model.judge = ApiClient(administrator), reads_on
    folder = planting.save_folder(api, "Papers", {"a.txt": "The fee rises."})
    earlier = planting.run_folder(api, folder)
    planting.add_files(api, folder, {"a.txt": f"The fee rises for {NAME}."})
    erased(searched())
    assert (fresh(earlier).abridged, earlier.statements.count(), Blob.objects.count()) == (False, 1, 1)
    (file,) = earlier.folder.files.all()
    assert (file.taken_out, file.blob) == (True, None)


def test_a_repeat_of_an_earlier_request_gets_no_reply_and_has_no_effect(agent, administrator, decision_model):
    api, decision = ApiClient(administrator), make_decision(agent)
    kept = asked(decision, "Hello")

    def send():
        return api.post(f"{A}/decisions/tickets/ask", {"state": NAME}, headers={"Idempotency-Key": "once"})

    ok(send())
    erased(searched())
    repeat = send()
    assert (repeat.status_code, REPLY_ERASED in repeat.text) == (409, True)
    assert [body.call for body in CallBody.objects.all()] == [kept]


def test_the_built_in_model_forgets_what_it_has_read(builtin_server, provider):
    question = {"q": {"type": "noul", "instructions": "Is it kind?"}}
    model = ModelClient(builtin_server.url)

    def cached():
        body = json.dumps({"model": "small", "state": f"Ring {NAME}.", "questions": question}).encode()
        return async_to_sync(model._ask)("systemone", body)["answers"]["q"].get("cached", False)

    assert [cached(), cached()] == [False, True]
    # Another machine's server, which refuses.
    BuiltinServer.objects.create(url=provider.url, state="ready", seen_at=builtin_server.seen_at)
    receipt = Receipt.of(erased(searched()))
    assert (cached(), receipt.models_cleared, receipt.models_missed) == (False, 1, 1)
