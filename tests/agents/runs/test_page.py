"""What the run page holds and sends, whatever the size of the run and however it ended."""

import re

import pytest
from django.template.loader import render_to_string
from django.test import Client
from lxml import html

from agents.finders.folders import MAX_FILES
from agents.finders.models import Finder, RunFile, RunStatement
from agents.runs.models import MAX_TURN_BUDGET, Run, Turn
from agents.runs.page import RunFeed
from agents.runs.viewers import make_link
from agents.web.bars import bars_of
from tests.agents.finders.running import carried_out, new_run, reads_on, write
from tests.support.cast import signed_in
from tests.support.provider import Response

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

MEGABYTE = 1_000_000


@pytest.fixture
def client(operator):
    return signed_in(operator)


@pytest.fixture
def run(agent, decision_model, tmp_path):
    decision_model.judge = reads_on
    return carried_out(new_run(agent, write(tmp_path)))


def grow(run, turns):
    """Rewrites a run as one of the most files allowed, with long names and an answer in each, in this many turns."""
    record = run.turns.get(number=3).record
    record["lines"] = [record["lines"][0]] * (20_000 // turns)
    record["moves"] *= 2 * MAX_FILES // turns
    run.turns.all().delete()
    run.files.all().delete()
    Turn.objects.bulk_create(Turn(run=run, number=n + 1, done=True, record=record, revision=1) for n in range(turns))
    name, turn_of = "решения/" * 10 + "minutes-{}.txt", lambda number: number * turns // (MAX_FILES + 1) + 1
    read = {"run": run, "byte_count": 1, "state": "read", "revision": 1}
    files = RunFile.objects.bulk_create(
        RunFile(number=n, name=name.format(n), opened_turn=turn_of(n), split_turn=turn_of(n), **read)
        for n in range(1, MAX_FILES + 1)
    )
    found = {"run": run, "text": "The fee rises. " * 10, "start": 0, "end": 1, "line": 1, "probability": 0.99}
    RunStatement.objects.bulk_create(
        RunStatement(file=file, number=file.number, judged_turn=file.split_turn, **found) for file in files
    )
    Run.objects.update(turn_budget=turns, turn_count=turns)
    run.refresh_from_db()


@pytest.mark.parametrize("turns", [8, MAX_TURN_BUDGET])
def test_the_largest_run_opens_and_reconnects_in_under_a_megabyte(client, run, turns):
    grow(run, turns)
    page, resent = client.get(run.get_absolute_url()), RunFeed().render(run, 0, False)
    assert len(page.content) < MEGABYTE
    assert len(resent.encode()) < MEGABYTE * 0.6
    for sent in (page.text, resent):
        assert re.findall(r'<li id="step-(\d+)" class', sent) == [str(n) for n in range(1, turns + 1)]
    tiles = html.fromstring(page.content).find_class("file")
    assert [tile.get("title").rpartition("/")[2] for tile in tiles] == [
        f"minutes-{n + 1}.txt" for n in range(MAX_FILES)
    ]
    assert "The model saw" in client.get(f"/runs/{run.pk}/turns/2/").text
    assert client.get(f"/runs/{run.pk}/turns/{turns + 1}/").status_code == 404


def test_markup_in_a_file_stays_text_in_every_turn(client, agent, decision_model, tmp_path):
    decision_model.judge = reads_on
    run = carried_out(new_run(agent, write(tmp_path, {'"><blink>.csv': b'The fee rises "><blink>'})))
    turns = "".join(client.get(f"/runs/{run.pk}/turns/{turn.number}/").text for turn in run.turns.all())
    assert "&lt;blink&gt;.csv" in turns
    assert "rises &quot;&gt;&lt;blink&gt;" in turns
    assert "<blink" not in turns


def test_an_audience_fetches_turns_without_links_to_the_ledger(client, run, operator):
    assert "/admin/" in client.get(f"/runs/{run.pk}/turns/2/").text
    panels = Client().get(f"{make_link(run, by=operator)}turns/2/").text
    assert "The model saw" in panels
    assert "/admin/" not in panels


def test_the_unfinished_turn_of_a_stopped_run_says_how_it_stopped(client, agent, decision_model, tmp_path):
    decision_model.on_request = lambda request: request.method == "POST" and Response({"error": "Out of memory"}, 500)
    run = carried_out(new_run(agent, write(tmp_path)))
    page = client.get(run.get_absolute_url()).text
    assert "<b>Failed</b>" in page
    assert "The run failed in this turn" in page
    assert run.error in html.fromstring(page).get_element_by_id("summary").text_content()
    assert "asking" not in page.lower()

    for change, step, note in ((run.resume, "Waiting", "Nothing until"), (run.cancel, "Cancelled", "cancelled in")):
        since = run.revision
        change()
        update = RunFeed().render(run, since, False)
        assert f"<b>{step}</b>" in update
        assert note in update


def test_the_page_shows_the_finder_as_it_ran(client, run):
    Run.objects.update(
        finder=Finder.objects.first(), finder_name="Hall fees", conditions=["Does a fee rise?"], threshold=0.104
    )
    page = html.fromstring(client.get(run.get_absolute_url()).content)
    assert page.find_class("eyebrow")[0].text_content().startswith("Hall fees · ")
    (conditions,) = page.xpath("//details[@class='conditions'][@open]")
    assert " ".join(conditions.text_content().split()) == "Needs a match of 0.104 on 1 condition Does a fee rise?"


@pytest.mark.parametrize(("value", "threshold", "written"), [(0.6496, 0.65, "0.6496"), (0.1043, 0.104, "0.104")])
def test_a_bar_reads_on_the_side_of_its_threshold_that_it_is_on(value, threshold, written):
    bars = bars_of({"yes": value}, None, thresholds={"yes": threshold})
    drawn = html.fromstring(render_to_string("components/bars.html", {"bars": bars}))
    assert drawn.find_class("bar-value")[0].text == written
    assert drawn.xpath("//*[@class='bars']/@style") == [f"--characters: {len(written)}"]
    assert drawn.xpath("//i/@title") == [f"Threshold {threshold}"]
