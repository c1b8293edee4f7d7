"""Saved folders: their files, what is new, marks that carry over, asking, and deleting text."""

import io
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from agents.background.models import WrongStatus
from agents.finders import folders
from agents.finders.folders import ChosenFolder, Entry
from agents.finders.models import Blob, Finder, KeptAnswer, Run, SavedFolder
from agents.finders.saved import deleting
from agents.finders.saved.changes import changes_of
from agents.finders.saved.files import add_files, create_folder
from agents.finders.saved.running import finder_for_question, run_folder
from agents.finders.starting import delete_run
from agents.finders.table import checks
from agents.finders.table.rows import table_of
from agents.review.labels import add_label
from agents.review.models import Label, Via
from agents.review.subjects import find_teachable, subject_named
from agents.runs.viewers import make_link
from decisions.models import Call
from tests.agents.finders import test_table
from tests.agents.finders.running import COLUMNS, FEES, carried_out
from tests.agents.finders.test_table import (
    GATE,
    HALL,
    LUNCH,
    MINUTES,
    TEA,
    cells,
    form_for,
    mark,
    statement,
    words,
)
from tests.support.cast import ApiClient

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

client = test_table.client

POOL = "The pool fee rises from £4 to £5 on 1 August."
SECRET = "Zanzibar"


def chosen(files, name="Upload"):
    return ChosenFolder(name, [Entry(path, len(text), text.encode) for path, text in sorted(files.items())])


def zipped(files):
    archive = io.BytesIO()
    with ZipFile(archive, "w") as packed:
        for path, text in files.items():
            packed.writestr(path, text)
    return archive


class Saved:
    """A saved folder and a finder, as one person uses them."""

    def __init__(self, agent, user, files, **finder):
        self.user, self.finder = user, Finder.objects.create(slug="fees", **finder)
        self.folder = create_folder(agent, files=files, by=user, name="Papers")
        self.api = f"/api/agents/{agent.slug}/folders/{self.folder.pk}"

    def add(self, files, name="Upload", **options):
        return str(add_files(self.folder, chosen(files, name), by=self.user, **options))

    def start(self, **options):
        return run_folder(self.folder, self.finder, by=self.user, **options)

    def run(self, **options):
        run = carried_out(self.start(**options))
        assert run.status == "finished", run.error
        return run

    def names(self):
        return sorted(self.folder.files.filter(taken_out=False).values_list("name", flat=True))

    def delete(self, name):
        deleting.delete_file(self.folder.files.get(name=name), by=self.user)


@pytest.fixture
def saved(agent, operator, decision_model):
    files = chosen({"minutes.md": MINUTES, "mail/note.txt": "The weather held."})
    return Saved(agent, operator, files, columns=COLUMNS, **FEES)


def tables_that_hold(text):
    """Searches every row of the database, bytes included."""
    with connection.cursor() as cursor:
        holding = set()
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT 1 FROM {table} t WHERE t::text ~ %s LIMIT 1", [f"{text}|{text.encode().hex()}"])
            holding |= {table} if cursor.fetchone() else set()
    return holding


def summary(run):
    changes = changes_of(run)
    return [one.plain[:8] for one in changes.new], [(one.statement.plain[:8], one.why) for one in changes.gone]


def test_files_are_added_replaced_and_taken_out(saved):
    assert saved.add({"minutes.md": MINUTES, "july.md": POOL}) == "1 added, 1 unchanged"
    assert saved.add({"note.txt": "It rained."}, into=" /mail/ ") == "1 replaced"
    add_files(saved.folder, folders.zip_folder("update", zipped({"mail/other.txt": "It snowed."})), by=saved.user)
    assert saved.add({"other.txt": "It snowed."}, name="mail") == "1 unchanged"
    assert saved.names() == ["july.md", "mail/note.txt", "mail/other.txt", "minutes.md"]
    assert tables_that_hold("The weather held") == set()

    saved.run()
    assert saved.add({"other.txt": "It snowed."}, into="mail", take_out_others=True) == "1 unchanged, 1 taken out"
    assert saved.names() == ["july.md", "mail/other.txt", "minutes.md"]
    assert saved.folder.files.get(taken_out=True).name == "mail/note.txt"
    assert saved.add({"mail/note.txt": "It hailed."}) == "1 added"
    assert saved.folder.files.count() == 4


def test_files_past_the_folders_limit_are_refused_and_nothing_changes(saved, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    with pytest.raises(folders.FolderError, match="limit of 2 files"):
        saved.add({"minutes.md": "Changed.", "july.md": POOL})
    assert (saved.names(), Blob.objects.count()) == (["mail/note.txt", "minutes.md"], 2)


def test_a_run_says_what_is_new_and_what_has_gone(saved, client, operator):
    first = saved.run()
    assert changes_of(first) is None
    saved.add({"july.md": POOL, "minutes.md": MINUTES.replace("Tea will cost", "Nobody wants")})
    second = saved.run()
    assert summary(second) == (["The pool"], [("Tea will", "edited")])
    page = words(client.get(f"/runs/{second.pk}/result/"))
    assert "Since last time: 1 new, 1 gone" in page
    assert "Added: july.md. Changed: minutes.md." in page
    assert page.count("New july.md, line 1") == 1
    assert "2 found: 1 new and 1 gone since last time" in words(client.get(saved.folder.get_absolute_url()))
    assert "Tea will" not in Client().get(f"{make_link(second, by=operator)}result/").text

    saved.add({"renamed.md": POOL}, take_out_others=True)
    assert "4 files changed since" in words(client.get(saved.folder.get_absolute_url()))
    assert summary(saved.run()) == ([], [("The hall", "file_taken_out")])
    saved.finder.threshold = 1
    assert summary(saved.run()) == ([], [("The pool", "no_match")])


def test_a_changed_heading_makes_a_find_new_only_if_its_cells_change(saved):
    listed = "# {}\n\n- The fee rises to £5.\n"
    saved.add({"list.md": listed.format("From 1 July:")})
    saved.run()
    saved.add({"list.md": listed.format("Fees from 1 July:")})
    assert summary(saved.run()) == ([], [])
    saved.add({"list.md": listed.format("Fees from 2 July:")})
    assert summary(saved.run()) == (["The fee "], [("The fee ", "edited")])


def test_marks_carry_over_an_edit_a_rename_and_a_cancelled_run(saved, client, decision_model):
    first = saved.run()
    for start, how in ((TEA, "wrong"), (GATE, "right"), (LUNCH, "right")):
        mark(client, first, start, how)
    client.post(f"/runs/{first.pk}/fill/")
    form_for(client, first, HALL, note="Ann says so.").send(client)
    checks.correct(statement(first, HALL), {(0, "now"): "£13"}, by=saved.user)
    expected = cells(first)
    saved.start().cancel()

    edited = "Apologies came first.\n\n" + MINUTES.replace("Lunch was good.", "Lunch was good. So was the cake.")
    saved.add({"minutes.md": edited})
    assert cells(saved.run()) == expected
    edited += "\nThe meeting closed."
    saved.add({"minutes-v2.md": edited, "other.md": "Lunch was good. Nobody spoke."}, take_out_others=True)
    renamed = saved.run()
    assert (cells(renamed), summary(renamed)) == (expected, ([], []))
    assert (changes_of(renamed).files_added, changes_of(renamed).files_changed) == (["other.md"], ["minutes-v2.md"])
    saved.add({"2025.md": edited}, take_out_others=True)
    decision_model.requests.clear()
    last = saved.run()
    assert (cells(last), summary(last), decision_model.posts) == (expected, ([], []), [])
    hall, gate = table_of(last).rows[:2]
    assert (hall.quote.note, hall.quote.noted_by, hall.corrected[0].corrected_by) == ("Ann says so.", "otto", "otto")
    assert (gate.quote.marked_by, gate.quote.marked_at) == ("otto", statement(first, GATE).checked.marked_at)
    assert gate.quote.filled


def test_what_is_undone_in_a_later_run_stays_undone_and_a_late_mark_is_not_lost(saved, client):
    first = saved.run()
    mark(client, first, TEA, "wrong")
    checks.correct(statement(first, HALL), {(0, "now"): "£13"}, by=saved.user)
    second = saved.run()
    examples = find_teachable(saved.finder.key).examples
    assert [one.source for one in examples([])] == [f"run {first.pk} {statement(first, TEA)}"]
    mark(client, second, TEA, "withdrawn")
    checks.correct(statement(second, HALL), {(0, "now"): "£12"}, by=saved.user)
    assert statement(first, TEA).checked.belongs is False
    assert list(examples([])) == []

    assert "Go to the latest result" in client.get(f"/runs/{first.pk}/result/").text
    mark(client, first, LUNCH, "right")
    assert cells(saved.run()) == ["£10 / £12 / 1 July", "- / £2 / 1 May", "- / £4 / 1 May", "- / - / -"]


def test_review_counts_a_reused_judgement_once_and_can_label_it_after_its_first_run_is_deleted(saved, client, agent):
    first, second = saved.run(), saved.run()
    assert subject_named(saved.finder.key).verdicts([agent]).count() == first.statements.count()
    add_label(statement(first, TEA).verdict, "no", by=saved.user, via=Via.SAMPLE)
    assert cells(first) == cells(second) == ["£10 / £12 / 1 July"]

    delete_run(first, by=saved.user)
    assert mark(client, second, HALL, "wrong").status_code == 200
    assert (cells(second), Label.objects.latest("pk").subject) == ([], saved.finder.key)


def test_a_question_is_asked_and_then_saved_as_a_finder_with_its_marks(saved, client, decision_model):
    ask = f"{saved.folder.get_absolute_url()}ask/"
    assert "about 50 plain words" in client.post(ask, {"question": "Why? " * 90}).text
    client.post(ask, {"question": "Which  fees go up?\n"})
    assert "is already searching" in client.post(ask, {"question": "Which fees go up?"}, follow=True).text
    asked = carried_out(Run.objects.get())
    assert (asked.objective, asked.finder, len(cells(asked))) == ("Which fees go up?", None, 2)
    assert asked.conditions == ['Does `statement` answer this question? "Which fees go up?"']
    assert finder_for_question("Rising fees").conditions == []
    mark(client, asked, TEA, "wrong")

    address = f"/runs/{asked.pk}/save-finder/"
    assert "already exists" in client.post(address, {"name": Finder.objects.first().name}).text
    assert "Saved the finder" in client.post(address, {"name": "Rises"}, follow=True).text
    assert "already saved" in client.post(address, {"name": "Twice"}).text
    decision_model.requests.clear()
    client.post(f"/runs/{asked.pk}/again/")
    again = carried_out(Run.objects.first())
    assert (again.finder_name, len(cells(again)), decision_model.posts) == ("Rises", 1, [])


def test_deleting_a_file_leaves_its_text_nowhere_and_the_rest_as_it_was(saved, client, decision_model):
    name = f"{SECRET}.txt"
    saved.add({name: f"The {SECRET} fee rises from £1 to £7 on 9 May."})
    first = saved.run(afresh=True)
    mark(client, first, f"The {SECRET}", "right")
    checks.leave_note(statement(first, f"The {SECRET}"), f"Ask {SECRET}", by=saved.user)
    mark(client, first, TEA, "wrong")
    saved.add({name: f"The {SECRET} fee rises from £1 to £7 on 9 May. {SECRET} objects."})
    second, stopped = saved.run(), saved.start()
    with pytest.raises(WrongStatus, match="is reading this"):
        saved.delete(name)
    stopped.cancel()
    assert {"finders_turn", "decisions_callbody", "finders_blob", "finders_check"} < tables_that_hold(SECRET)
    address = f"{saved.folder.get_absolute_url()}files/{saved.folder.files.get(name=name).pk}/delete/"
    warning = words(client.get(address))
    assert "in the 3 runs that had it" in warning
    assert "corrections on 1 statement," in warning
    calls = Call.objects.count()

    client.post(address)
    assert (tables_that_hold(SECRET), Call.objects.count()) == (set(), calls)
    for run in (first, second):
        assert cells(run) == ["£10 / £12 / 1 July"]
        assert "Deleted file 1 It was deleted" in words(client.get(f"/runs/{run.pk}/result/"))
        for tail in ("", "documents/1/", *(f"turns/{turn.number}/" for turn in run.turns.all())):
            assert client.get(f"/runs/{run.pk}/{tail}").status_code == 200
    assert "Run its folder again" in client.post(f"/runs/{stopped.pk}/resume/", follow=True).text

    decision_model.requests.clear()
    last = saved.run()
    assert (cells(last), summary(last), decision_model.posts) == (["£10 / £12 / 1 July"], ([], []), [])
    assert changes_of(last).files_taken_out == []
    saved.add({name: f"The {SECRET} fee rises from £1 to £7 on 9 May."})
    back = statement(saved.run(), f"The {SECRET}")
    assert (back.reused_call, back.picks[0]["reused"], hasattr(back, "checked")) == (None, False, False)


def test_deleting_a_folder_takes_its_runs_and_spares_what_another_holds(saved, client, agent):
    saved.add({f"{SECRET}.txt": f"The {SECRET} fee rises."})
    client.post(f"{saved.folder.get_absolute_url()}edit/", {"name": SECRET})
    delete_run(saved.run(), by=saved.user)
    saved.run()
    create_folder(agent, files=chosen({"copy.md": MINUTES}), by=saved.user, name="Copies")
    address = f"{saved.folder.get_absolute_url()}delete/"
    assert "Copies, as copy.md" in words(client.get(address))
    client.post(address)
    assert tables_that_hold(SECRET) == set()
    assert (Run.objects.count(), KeptAnswer.objects.count(), Blob.objects.count()) == (0, 0, 1)
    assert client.post(address).status_code == 404


def test_the_start_form_saves_its_folder_under_a_name_that_is_free(saved, client, agent):
    form = {"source": "demo", "finder": "fees", "agent": agent.slug}
    assert "already has a folder named" in client.post("/runs/new/", form | {"save_as": "papers"}).text
    assert not Run.objects.exists()
    client.post("/runs/new/", form | {"save_as": "Laundry"})
    folder = SavedFolder.objects.get(name="Laundry")
    assert (folder.files.count(), folder.pdf, folder.screen) == (folder.runs.get().files.count(), False, False)
    assert "already has a folder" in client.post(f"{folder.get_absolute_url()}edit/", {"name": "PAPERS"}).text


def test_the_api_keeps_a_folder_from_month_to_month(saved, operator, agent):
    api, root = ApiClient(operator), f"/api/agents/{agent.slug}"
    assert api.post(f"{root}/folders", {"name": "papers"}).json()["detail"][0]["loc"] == ["body", "name"]
    folder = f"{root}/folders/{api.post(f'{root}/folders', {'name': ' Club  papers '}).json()['id']}"
    assert api.post(f"{folder}/runs", {"finder": "fees"}).status_code == 409

    def upload(*files, **options):
        sent = [SimpleUploadedFile(name, data) for name, data in files]
        return Client.post(api, f"{folder}/files/upload", {"file": sent, **options}).json()

    def run(route, body):
        return carried_out(Run.objects.get(pk=api.post(f"{folder}/{route}", body).json()["id"]))

    assert upload(("club.zip", zipped({"club/minutes.md": MINUTES}).getvalue()))["added"] == 1
    first = run("runs", {"finder": "fees"})
    assert upload(("july.md", POOL.encode()), ("empty.txt", b""), into="2025")["added"] == 2
    second = run("runs", {"finder": "fees"})
    result = api.get(f"{root}/runs/{second.pk}").json()
    assert result["reused"] == first.statements.count()
    assert [one["reused_call"] for one in result["answer"] if one["file"] == "2025/july.md"] == [None]
    changes = api.get(f"{root}/runs/{second.pk}/changes").json()
    assert (changes["previous"], changes["files_added"]) == (first.pk, ["2025/empty.txt", "2025/july.md"])
    assert changes["new"] == [{"statement": 1, "file": "2025/july.md", "place": "line 1", "text": POOL}]

    assert api.post(f"{folder}/ask", {"question": " "}).json()["detail"][0]["loc"] == ["body", "question"]
    asked = run("ask", {"question": "What rises?"})
    assert api.post(f"{root}/runs/{asked.pk}/save-finder", {"name": "Rises"}).json()["slug"] == "rises"
    assert api.post(f"{root}/runs/{asked.pk}/save-folder", {"name": "Again"}).status_code == 409
    changed = api.patch(folder, {"pdf": False}).json()
    assert (changed["name"], changed["pdf"], changed["runs"]) == ("Club papers", False, [asked.pk, second.pk, first.pk])
    assert api.delete(f"{folder}/files/{api.get(f'{folder}/files').json()[1]['id']}").status_code == 204
    assert tables_that_hold("The pool") == set()
    assert api.delete(folder).status_code == 204
    assert [one["name"] for one in api.get(f"{root}/folders").json()] == ["Papers"]
    assert api.get(saved.api.replace(agent.slug, "assistant")).status_code == 404
