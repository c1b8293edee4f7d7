"""A finder's columns, the table that a run makes of them, and people's corrections."""

import csv
import io
from importlib import import_module

import pytest
from django.apps import apps
from lxml import html

from agents.documents import read_document, split_statements
from agents.finders.artifacts import STATEMENT, in_context
from agents.finders.folders import local_folder
from agents.finders.models import Check, Correction, Finder, Run
from agents.finders.results import run_object
from agents.finders.starting import create_run, delete_run
from agents.finders.table import checks
from agents.finders.table.rows import table_of
from agents.review.labels import add_label
from agents.review.models import Label, Via
from agents.review.subjects import find_teachable
from agents.runs.viewers import make_link
from agents.teaching import Applied, fingerprint, set_applied
from agents.thinker.artifacts import Artifact
from agents.thinker.goal import Goal
from agents.thinker.judging import first_condition_on, judgements_in, next_condition_on
from decisions.models import Call, Verdict
from decisions.questions import Answer
from tests.agents.finders.running import COLUMNS, carried_out, downloaded, exported, reads_on, write
from tests.support.cast import ApiClient, signed_in
from tests.support.crawl import actions_on

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

MINUTES = """# Fees in 2025

The **hall** fee rises from £10 to **£12** on 1 July. Lunch was good. The gate fee may be £3 from 2 June.

Tea will cost £2 and cake £4 from 1 May.
"""
LETTER = "Remember that the hall fee rises to £12.00 from July 1st."
HALL, LUNCH, GATE, TEA = "The hall", "Lunch", "The gate", "Tea"


def run_on(agent, root, minutes=MINUTES, columns=COLUMNS):
    files = {"minutes.md": minutes.encode(), "reminder.txt": LETTER.encode()}
    finder = Finder(objective="Find the fees.", threshold=0.5, columns=columns)
    return carried_out(create_run(agent=agent, finder=finder, folder=local_folder(write(root, files))))


@pytest.fixture
def run(agent, decision_model, tmp_path):
    return run_on(agent, tmp_path)


@pytest.fixture
def client(operator):
    return signed_in(operator)


def statement(run, start):
    return run.statements.get(plain__startswith=start)


def cells(run, **options):
    return [" / ".join(cell.text or "-" for cell in row.cells) for row in table_of(run, **options).rows]


def mark(client, run, start, how, **more):
    data = {"statement": statement(run, start).number, "mark": how, **more}
    return client.post(f"/runs/{run.pk}/marks/", data, headers={"HX-Request": "true"})


def words(response):
    return " ".join(html.fromstring(response.text).text_content().split())


def form_for(client, run, start, **typed):
    address = f"/runs/{run.pk}/statements/{statement(run, start).number}/"
    action = next(one for one in actions_on(address, client.get(address)) if one.address == address)
    for control in action.controls:
        control.value = typed.get(control.name.replace("-", "_"), control.value or "")
    return action


def table_csv(client, run, **query):
    return list(csv.DictReader(io.StringIO(downloaded(client.get(f"/runs/{run.pk}/table.csv", query)))))


def test_a_run_ends_in_a_table_whose_cells_are_slices(run, operator):
    assert cells(run, order="document") == ["£10 / £12 / 1 July", "- / £2 / 1 May", "- / £4 / 1 May"]
    assert cells(run, order="date") == ["- / £2 / 1 May", "- / £4 / 1 May", "£10 / £12 / 1 July"]
    assert [quote.file for quote in table_of(run).rows[0].quotes] == ["minutes.md", "reminder.txt"]

    answer = ApiClient(operator).get(f"/api/agents/{run.agent.slug}/runs/{run.pk}").json()["answer"]
    hall, tea, _ = sorted(answer, key=lambda found: (found["file"], found["start"]))
    start = MINUTES.index("£12")
    assert hall["columns"]["now"] == {"text": "£12", "start": start, "end": start + 3}
    assert (tea["columns"]["was"], [row["now"]["text"] for row in tea["further_rows"]]) == (None, ["£4"])


def test_each_pick_is_on_the_ledger_and_the_live_page_and_quotes_nobody_for_good(run, client):
    hall = statement(run, HALL)
    verdicts = Verdict.objects.filter(question__startswith=f"{hall}c")
    assert [(one.choice, one.followed) for one in verdicts] == [(option, "filled the cell") for option in "aba"]
    assert "£" not in str(list(Call.objects.values_list("answers")))
    assert "£10" in client.get(f"/runs/{run.pk}/turns/{hall.judged_turn}/").text.partition("<h3>Was</h3>")[2]


def test_the_page_shows_quotes_without_markup_and_opens_a_cell_at_its_place(run, client):
    row = html.fromstring(client.get(f"/runs/{run.pk}/result/").content).get_element_by_id(str(statement(run, HALL)))
    assert row.find_class("quote")[0].text == "The hall fee rises from £10 to £12 on 1 July."
    (link,) = row.xpath(".//td[@data-label='Now']//a/@href")
    document = html.fromstring(client.get(link.partition("#")[0]).content)
    assert document.get_element_by_id("quote").text == "£12"
    assert document.find_class("document-text")[0].text_content() == run.files.first().document.text


def test_marks_change_the_table_and_its_exports_but_not_the_models_answer(run, client):
    before = run_object(run)["answer"]
    assert "Marked wrong by otto" in words(mark(client, run, TEA, "wrong"))
    assert "The model had left it out." in words(mark(client, run, GATE, "right"))
    assert cells(run) == ["£10 / £12 / 1 July", "- / - / -"]
    assert run_object(run)["answer"] == before

    lines, record = exported(client, run, order="document")
    assert list(lines[0])[:7] == ["file", "line", "start", "end", "probability", "text", "heading"]
    assert list(lines[0])[8:12] == ["page", "slide", "finder", "columns.was"]
    assert [(line["text"][:8], line["marked"], line["marked_by"]) for line in lines] == [
        ("The **ha", "", ""),
        ("The gate", "right", "otto"),
        ("Remember", "", ""),
    ]
    assert len(record["run"]["answer"]) == 3
    assert {(row["text"][:3], row["marked_by"]) for row in record["taken_out"]} == {("Tea", "otto")}
    assert [line["Also said in"] for line in table_csv(client, run)] == ["reminder.txt, line 1", ""]

    mark(client, run, TEA, "withdrawn")
    assert len(cells(run)) == 4
    assert list(Label.objects.values_list("option", "via")) == [("no", "run"), ("yes", "run"), ("", "run")]


def test_a_label_given_in_review_counts_as_a_mark(run, operator):
    add_label(statement(run, TEA).verdict, "no", by=operator, via=Via.SAMPLE)
    assert cells(run) == ["£10 / £12 / 1 July"]


def test_an_older_page_does_not_undo_a_mark(run, client, administrator):
    mark(signed_in(administrator), run, TEA, "wrong", shown="")
    assert "ada marked that wrong after you opened the page" in words(mark(client, run, TEA, "right", shown=""))
    assert Check.objects.get().belongs is False
    mark(client, run, TEA, "right", shown="wrong")
    assert Check.objects.get().marked_by == "otto"


def test_a_row_that_is_brought_in_is_filled_by_calls_of_its_run(run, client, decision_model):
    assert 'hx-trigger="load"' in mark(client, run, GATE, "right").text
    decision_model.will_send({"error": "down"}, 500)
    failed = client.post(f"/runs/{run.pk}/fill/", headers={"HX-Request": "true"})
    assert "The cells could not be filled in." in failed.text
    assert 'hx-trigger="load"' not in failed.text

    tokens = run.input_tokens
    client.post(f"/runs/{run.pk}/fill/")
    run.refresh_from_db()
    assert "- / £3 / 2 June" in cells(run)
    assert (Call.objects.latest("pk").cause_id, run.input_tokens > tokens) == (run.pk, True)


def test_a_sentence_that_the_model_never_read_can_be_added_from_its_document(run, client):
    run.statements.filter(plain__startswith=LUNCH).update(probability=None, conditions=[], verdict=None)
    address = f"/runs/{run.pk}/documents/1/"
    action = next(one for one in actions_on(address, client.get(address)) if one.button == ("mark", "right"))
    next(box for box in action.controls if box.tail.startswith(LUNCH)).checked = True
    assert action.send(client)["Location"] == f"/runs/{run.pk}/result/#{statement(run, LUNCH)}"
    assert table_csv(client, run)[-1]["Quote"] == "Lunch was good."
    assert exported(client, run)[0][-1]["probability"] == ""
    assert "The model did not read this statement." in client.get(f"/runs/{run.pk}/result/").text


def test_cells_are_corrected_by_name_and_two_people_do_not_undo_each_other(run, client, administrator):
    ada = signed_in(administrator)
    older, clashing = form_for(ada, run, HALL, note="=Ask Ann"), form_for(ada, run, HALL, cell_0_from="soon")
    form_for(client, run, HALL, cell_0_from="2 June", cell_0_was="", cell_1_now="about £99").send(client)
    older.send(ada)
    assert "Someone changed this to “2 June”" in clashing.send(ada).text

    first, second = (row for row in table_of(run).rows if row.quote.text.startswith(HALL))
    assert [(cell.text, cell.picked) for cell in first.cells] == [("", "£10"), ("£12", "£12"), ("2 June", "1 July")]
    assert (first.cells[2].start, second.cells[1].start) == (MINUTES.index("2 June"), None)
    line = table_csv(client, run)[0]
    assert line["Corrected"] == "Was by otto (model: £10); From by otto (model: 1 July)"
    assert (line["Note"], line["Note by"]) == ("'=Ask Ann", "ada")

    form_for(client, run, HALL, cell_0_from="1 July", cell_0_was="£10", cell_1_now="").send(client)
    assert not Correction.objects.exists()


def test_notes_stay_from_an_audience_and_go_with_the_run(run, client, operator, auditor):
    form_for(client, run, HALL, note="Zanzibar", cell_0_was="£11").send(client)
    assert "Zanzibar" in signed_in(auditor).get(f"/runs/{run.pk}/result/").text
    shared = type(client)().get(f"{make_link(run, by=operator)}result/").text
    assert ("£11" in shared, "Zanzibar" in shared, "otto" in shared, "<button id" in shared) == (
        True,
        False,
        False,
        False,
    )
    delete_run(run, by=operator)
    assert (Check.objects.count(), Correction.objects.count()) == (0, 0)


def test_checks_carry_over_to_a_later_run_of_an_edited_file(run, client, agent, tmp_path):
    mark(client, run, TEA, "wrong")
    mark(client, run, GATE, "right")
    form_for(client, run, HALL, note="Agreed", cell_0_from="2 June").send(client)
    title, hall, tea = MINUTES.split("\n\n")
    edited = "\n\n".join([title, "A new first line.", tea, hall.replace("£3", "£5")])
    later = run_on(agent, tmp_path, edited)
    assert checks.carry_over(run.files.first(), later.files.first()) == 2
    assert checks.carry_over(run.files.first(), later.files.first()) == 0
    row, _ = table_of(later).rows
    assert (row.quote.note, row.quote.noted_by) == ("Agreed", "otto")
    assert row.cells[2].start == later.files.first().document.text.index("2 June")
    assert Label.objects.count() == 2


def test_the_api_corrects_a_table(run, operator):
    api, address = ApiClient(operator), f"/api/agents/{run.agent.slug}/runs/{run.pk}"
    tea = f"{address}/statements/{statement(run, TEA).number}"
    _, cake = api.patch(tea, {"row": 1, "columns": {"was": "£3"}, "note": "See Ann", "mark": "right"}).json()
    assert (cake["columns"]["was"]["corrected_by"], cake["mark"], cake["note"]) == ("otto", "right", "See Ann")
    assert api.patch(tea, {"columns": {"price": "£3"}}).json()["detail"][0]["loc"] == ["body", "columns"]
    assert api.patch(tea, {"mark": "wrong"}).json()[0]["note"] == "See Ann"
    table = api.get(f"{address}/table").json()
    assert [column["key"] for column in table["columns"]] == ["was", "now", "from"]
    assert [len(row["restated"]) for row in table["rows"]] == [1]


def test_a_fixed_choice_points_at_its_statement(agent, decision_model, tmp_path):
    decision_model.judge = lambda name, question, state: "b" if "c1" in name else reads_on(name, question, state)
    way = {"name": "Way", "kind": "choice", "question": "Which way does `statement` go?", "options": ["Down", "Up"]}
    found = run_object(run_on(agent, tmp_path, columns=[way]))["answer"][0]
    assert found["columns"] == {"way": {"text": "Up", "start": found["start"], "end": found["end"]}}


def test_columns_are_edited_in_the_form_and_through_the_api(client, operator, decision_model, agent):
    api, typed = ApiClient(operator), {"name": "Fees", "objective": "Find fees.", "threshold": 0.5}
    typed |= {"finish_threshold": 0.9, "turn_budget": 9, "columns-0-name": ""}
    typed |= {"columns-1-name": " New  fee", "columns-1-kind": "amount", "columns-1-question": "What is it now?"}
    trial = client.post("/finders/try/", typed | {"sentences": "The fee rises to £6.", "agent": agent.slug})
    assert "New fee £6" in words(trial)
    assert client.post("/finders/new/", typed).status_code == 302
    saved = api.get("/api/finders/fees").json()["columns"]
    assert saved == [
        {"key": "new_fee", "name": "New fee", "kind": "amount", "question": "What is it now?", "options": []}
    ]
    assert api.patch("/api/finders/fees", {"threshold": 0.6}).json()["columns"] == saved
    assert api.patch("/api/finders/fees", {"columns": saved}).json()["columns"] == saved
    for wrong in (
        saved * 2,
        [saved[0] | {"kind": "choice"}],
        [saved[0] | {"name": "?"}],
        [saved[0] | {"question": ""}],
    ):
        assert api.patch("/api/finders/fees", {"columns": wrong}).json()["detail"][0]["loc"] == ["body", "columns"]
    assert api.patch("/api/finders/fees", {"columns": []}).json()["columns"] == []


def test_a_finders_marks_are_its_examples_and_later_runs_name_the_applied_lesson(run, client, agent, tmp_path):
    finder = Finder.objects.create(slug="fees", objective=run.objective)
    Run.objects.update(finder=finder)
    for start, how in ((TEA, "wrong"), (GATE, "right"), (HALL, "right"), (HALL, "withdrawn")):
        mark(client, run, start, how)
    teachable = find_teachable(finder.key)
    examples = [(*one.state["statements"].values(), one.option) for one in teachable.examples([])]
    assert [(text[:3], option) for text, option in examples] == [("The", "yes"), ("Tea", "no")]
    assert client.get(f"/review/{finder.key}/teach/").status_code == 200

    def lesson_of_a_new_run():
        return create_run(agent=agent, finder=finder, folder=local_folder(tmp_path)).goal.lesson

    set_applied(finder.key, Applied({fingerprint(name, one): "ab" * 32 for name, one in teachable.questions.items()}))
    assert lesson_of_a_new_run() == "ab" * 32
    finder.conditions = ["Is `statement` about a fee?"]
    assert lesson_of_a_new_run() == ""


@pytest.mark.parametrize(
    ("condition", "lesson", "expected"),
    [(0.9, 0.1, 0.5), (0.5, 0.9, 0.7), (0.1, 0.9, 0.1), (0.9, None, 0.9)],
    ids=["takes out", "brings in", "is not asked under the floor", "has gone stale"],
)
def test_a_lesson_counts_as_much_as_the_conditions(condition, lesson, expected):
    goal = Goal("Find fees.", STATEMENT, floor=0.3, builtin=True, lesson="ab" * 32)
    artifact = Artifact(1, in_context(split_statements(read_document(b"The fee rises.", "a.txt")))[0])
    ask, answers = first_condition_on(artifact, goal), {"s1_1": Answer("yes", {"yes": condition})}
    if not judgements_in(ask, answers, goal):
        ask = next_condition_on(artifact, goal, ask, answers)
        assert [question.lesson for question in ask.questions.values()] == ["", goal.lesson]
        answers["s1_taught"] = Answer("yes", {"yes": lesson or 0.2}, lesson=goal.lesson if lesson else "")
    assert judgements_in(ask, answers, goal)["s1"].probability == pytest.approx(expected)


def test_an_upgrade_gives_columns_to_unedited_finders_and_keeps_earlier_marks(run, client):
    migration = import_module("agents.finders.migrations.0009_columns_for_the_shipped_finders")
    Finder.objects.update(columns=[], name="Renamed")
    Finder.objects.filter(slug="actions").update(conditions=["Is it a job?"])
    for start, how in ((TEA, "right"), (TEA, "wrong"), (HALL, "wrong"), (HALL, "withdrawn")):
        mark(client, run, start, how)
    Check.objects.all().delete()
    migration.add_columns(apps, None)
    migration.keep_marks(apps, None)
    assert {one.slug: len(one.columns) for one in Finder.objects.all()} == {"price-changes": 3, "actions": 0}
    assert list(Check.objects.values_list("statement", "belongs", "marked_by")) == [
        (statement(run, TEA).pk, False, "otto")
    ]
