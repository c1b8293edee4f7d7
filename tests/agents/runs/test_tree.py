"""The tree of what came from what, which each turn's panels hold."""

import pytest
from django.test import Client
from lxml import html

from agents.runs import tree
from agents.runs.lineage import Growth, Lineage, Rating, Use
from agents.runs.models import Run, Turn
from agents.runs.records import outline_of
from agents.runs.viewers import make_link
from tests.agents.finders.running import FILES, carried_out, new_run, reads_on, write
from tests.support.cast import signed_in

pytestmark = pytest.mark.usefixtures("without_a_reading_process")


@pytest.fixture
def finished(agent, decision_model, tmp_path):
    def finish(files=FILES, turn_budget=100):
        run = new_run(agent, write(tmp_path, files))
        Run.objects.update(turn_budget=turn_budget)
        return carried_out(run)

    decision_model.judge = reads_on
    return finish


def drawn(client, base_url, turn):
    """Each node of a turn's tree by its id, as the ids above it and its element."""
    page = html.fromstring(client.get(f"{base_url}turns/{turn}/").text)
    return {
        node.get("data-artifact"): (node.xpath("../ancestor::li/div/@data-artifact"), node)
        for node in page.find_class("node")
    }


def words(node):
    return " ".join(node.text_content().split())


def test_the_tree_grows_from_the_folder_to_a_find_and_shows_no_turn_its_future(finished, operator):
    run = finished()
    client, url = Client(), make_link(run, by=operator)
    assert [words(node) for _, node in drawn(client, url, 1).values()] == ["A folder of 4 files 1 → 4 files"]

    second = drawn(client, url, 2)
    assert {name: above for name, (above, _) in second.items()} == {
        "folder1": [],
        **{f"f{number}": ["folder1"] for number in (1, 2, 3, 4)},
    }
    choice = run.turns.get(number=2).record["choices"][1]
    for (name, _), probability in zip(choice["options"], choice["probabilities"], strict=True):
        node = second[name][1]
        assert node.find_class("chance")[0].text == f"{probability:.2f}"
        assert ("taken-now" in node.classes) == (name == choice["choice"])

    last = drawn(client, url, run.turn_count)
    (find,) = run.statements.filter(probability__gte=run.threshold)
    above, node = last[str(find)]
    assert above == ["folder1", f"f{find.file.number}", "d1"]
    assert words(node) == f"{find.plain} ★ Match 0.99"
    assert [name for name, (_, node) in last.items() if "in-answer" in node.classes] == [str(find)]
    assert [name for name, (_, node) in last.items() if "Refused" in words(node)] == ["f3", "f4"]
    assert str(find) not in drawn(client, url, find.judged_turn - 1)


def test_a_large_folder_has_a_small_tree_in_which_each_statement_hangs_from_its_own_file(finished, operator):
    files = {f"{n:02}.txt": (f"The fee rises to £{n}. " + "Hello there. " * (n % 3)).encode() for n in range(50)}
    run = finished(files, turn_budget=10)
    file_of = {str(one): f"f{one.file.number}" for one in run.statements.select_related("file")}
    nodes = drawn(signed_in(operator), run.get_absolute_url(), run.turn_count)
    assert 10 < len(nodes) <= tree.MOST_NODES
    statements = {name: above[1] for name, (above, _) in nodes.items() if name in file_of}
    assert statements
    assert statements.items() <= file_of.items()
    shown = sum(above == ["folder1"] for above, _ in nodes.values())
    assert nodes["folder1"][1].xpath("../ul/li[last()]/span/text()") == [f"{50 - shown} more"]


def test_a_path_of_a_thousand_steps_is_drawn_with_a_gap_that_counts_them():
    def step(n):
        return Growth(n, [Use(n, f"p{n}", f"Page {n}.", "", "1 page", {"p": 1})], {f"p{n}": Rating(n, "", None)}, {})

    node, steps = tree.tree_of(Lineage([step(n) for n in range(1, 1001)]), threshold=0.5), 1
    assert node.depth <= tree.MOST_NODES
    while node.children:
        (node,) = node.children
        steps += 1 + node.skipped
    assert (node.text, steps, node.on_path) == ("Page 1000.", 1000, True)


def test_a_run_that_keeps_only_the_outline_of_its_turns_still_has_a_tree_and_it_quotes_nothing(finished, operator):
    run, client = finished(), signed_in(operator)
    assert "notes.txt" in client.get(f"/runs/{run.pk}/turns/{run.turn_count}/").text
    for turn in run.turns.all():
        outline = outline_of(turn.record, hides=lambda move: move["label"] == "notes.txt")
        Turn.objects.filter(pk=turn.pk).update(record=outline, revision=10**6)
    tree_text = " ".join(words(node) for _, node in drawn(client, run.get_absolute_url(), run.turn_count).values())
    assert ("june.md" in tree_text, "notes.txt" in tree_text, "fee" in tree_text) == (True, False, False)
