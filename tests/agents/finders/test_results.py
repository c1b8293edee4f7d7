"""A run's result page, its exports, and the list of runs."""

import json

import pytest
from lxml import html

from agents.finders.models import Run
from tests.agents.finders.running import carried_out, exported, new_run, write
from tests.support.cast import signed_in

pytestmark = pytest.mark.usefixtures("without_a_reading_process")


@pytest.fixture
def client(operator):
    return signed_in(operator)


def result_of(client, run, **query):
    return html.fromstring(client.get(f"/runs/{run.pk}/result/", query).content)


def words(element):
    return " ".join(element.text_content().split())


def judge(run, probabilities):
    for text, probability in probabilities.items():
        assert run.statements.filter(text=text).update(probability=probability, conditions=[probability])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["The ", "The ", "Ms. "]),
        ({"order": "document"}, ["Ms. ", "The ", "The "]),
        ({"threshold": "0.1", "order": "document"}, ["Ms. ", "The ", "Lunc", "The "]),
        ({"threshold": "0.1045"}, ["The ", "The "]),
        ({"threshold": "7"}, ["The ", "The ", "Ms. "]),
    ],
)
def test_the_exports_hold_the_rows_of_the_page_in_its_order(client, run, query, expected):
    Run.objects.update(threshold=0.104)
    judge(run, {"Ms. Lee was late.": 0.104, "Lunch was good.": 0.102})
    page = result_of(client, run, **query)
    shown = page.xpath("//table[@aria-label='The table']//p[@class='quote']/text()")
    assert [text[:4] for text in shown] == expected

    (export,) = page.xpath("//form[contains(@action, 'answer.csv')]")
    rows, record = exported(client, run, **dict(export.form_values()))
    assert [row["text"] for row in rows] == [quote["text"] for quote in record["run"]["answer"]]
    assert [" ".join(row["text"].replace("**", "").split()) for row in rows] == shown
    assert record["shown"]["threshold"] == float(page.get_element_by_id("exact-threshold").value)
    assert (record["run"]["threshold"], len(record["statements"])) == (0.104, 6)
    assert ("A threshold is a number from 0 to 1" in words(page)) == (query.get("threshold") == "7")


def test_a_near_miss_reads_as_under_its_threshold(client, run):
    judge(run, {"The fee may rise.": 0.6496})
    match, miss, *_ = result_of(client, run, threshold=0.65).find_class("judgement")
    assert words(match).startswith("Match 0.99")
    assert words(miss).startswith("Under the threshold of 0.65 0.6496")


def test_a_statement_is_shown_in_its_passage_with_the_documents_line_breaks(client, agent, decision_model, tmp_path):
    text = f"{'Much was said, ' * 30}and then agreed. The fee rises.\n\nAny other business"
    page = result_of(client, carried_out(new_run(agent, write(tmp_path, {"notes.txt": text.encode()}))))
    passage = page.find_class("passage")[0]
    assert words(passage).startswith("…")
    assert words(passage).endswith("and then agreed. The fee rises. Any other business")
    assert [child.tag for child in passage] == ["mark", "br"]
    assert "Every file was read." in words(page)


def test_a_result_with_refused_files_does_not_claim_that_all_were_read(client, run):
    assert "Every file was read or refused." in words(result_of(client, run))


def test_the_result_says_why_a_run_stopped(client, auditor, agent, folder, decision_model):
    decision_model.will_send({"error": "down"}, 500)
    failed, cancelled = carried_out(new_run(agent, folder)), new_run(agent, folder)
    cancelled.cancel()
    assert "500" in failed.error
    assert f"The run failed in turn 2. {failed.error}" in words(result_of(client, failed))
    assert "The run was cancelled before its first turn." in words(result_of(client, cancelled))
    for viewer, offered in ((client, {"Resume", "Delete this run"}), (signed_in(auditor), set())):
        assert {
            words(one) for one in result_of(viewer, failed).xpath("//main//form[@method='post']//button")
        } == offered


@pytest.mark.parametrize("path", ["/", "/runs/"])
def test_an_open_table_of_runs_is_sent_again_only_when_it_has_changed(client, agent, folder, decision_model, path):
    def poll(table):
        return client.get(table.get("hx-get"), headers={"HX-Request": "true", **json.loads(table.get("hx-headers"))})

    run = new_run(agent, folder)
    table = html.fromstring(client.get(path).content).get_element_by_id("run-table")
    for change, statuses in (
        (lambda: carried_out(run), ["finished"]),
        (lambda: new_run(agent, folder), ["queued", "finished"]),
        (lambda: client.post(f"/runs/{run.pk}/delete/"), ["queued"]),
    ):
        assert poll(table).status_code == 204
        change()
        table = html.fromstring(poll(table).text)
        assert [words(badge) for badge in table.find_class("badge")] == statuses


def test_the_list_offers_delete_to_operators_for_runs_that_have_ended(client, auditor, run, agent, folder):
    new_run(agent, folder)
    for viewer, actions in ((client, [f"/runs/{run.pk}/delete/"]), (signed_in(auditor), [])):
        assert html.fromstring(viewer.get("/runs/").content).xpath("//table//form/@action") == actions
