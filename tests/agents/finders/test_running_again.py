"""What a saved folder's runs ask of a scripted stand-in for the built-in model, which has no cache to help them."""

import pytest

from agents.finders.models import Finder, Run
from agents.finders.results import run_object
from agents.finders.saved.files import save_folder_of
from agents.finders.saved.running import run_folder
from agents.finders.starting import create_run, delete_run
from agents.review.subjects import find_teachable
from agents.teaching import Applied, fingerprint, set_applied
from agents.thinker import best_first
from decisions.maintenance import remove_bodies
from decisions.models import BuiltinServer, Call, DecisionSettings
from tests.agents.finders import test_best_first, test_table
from tests.agents.finders.running import COLUMNS, carried_out, reads_on
from tests.agents.finders.test_best_first import FINDER, FINDS, calls, found
from tests.agents.finders.test_saved_folders import POOL, Saved, chosen
from tests.agents.finders.test_table import MINUTES, cells, statement
from tests.support.provider import Response, wire_answer

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

builtin, start = test_best_first.builtin, test_best_first.start
client = test_table.client

CONDITIONS = ["Is `statement` about a fee?", "Does `context` give a date?", "Is it going ahead? (`outcome`)"]
FILES = {"minutes.md": MINUTES, "notes.txt": "The weather held. Ann left early."}


@pytest.fixture
def saved(agent, operator, builtin):
    builtin.judge = reads_on
    finder = {"objective": "Find the fees.", "conditions": CONDITIONS, "columns": COLUMNS, "threshold": 0.6}
    return Saved(agent, operator, chosen(FILES), **finder)


def asked_in(action, provider):
    """Returns what the action gives, the statements that it had judged, and the passages that its picks read."""
    provider.requests.clear()
    result, judged, passages = action(), set(), set()
    for request in calls(provider):
        state = request.json["state"]
        assert all(name.startswith("s") and name[1].isdigit() for name in request.json["questions"])
        judged |= set(state.get("statements", {}).values())
        passages |= set(state.get("cells", {}).values())
    return result, judged, passages


def everything_in(run):
    return set(run.statements.values_list("plain", flat=True))


def test_running_again_with_one_new_file_asks_only_about_that_file(saved, builtin, agent, client):
    first = carried_out(create_run(agent=agent, finder=saved.finder, folder=chosen(FILES)))
    assert any("next" in request.json["questions"] for request in calls(builtin))
    saved.folder = save_folder_of(first, name="Kept", by=saved.user)
    remove_bodies(Call.objects.all())
    # It sorts first, so every old statement gets another number.
    saved.add({"july.md": f"{POOL} It was warm."})
    second, judged, passages = asked_in(saved.run, builtin)
    assert (judged, passages) == ({POOL, "It was warm."}, {POOL})
    assert (second.reused, second.ended_by) == (first.statements.count(), "exhausted")
    assert cells(second) == ["£4 / £5 / 1 August", *cells(first)]
    assert cells(second) == cells(saved.run(afresh=True))

    then, now = statement(first, "The hall"), statement(second, "The hall")
    assert (now.conditions, now.reused_call) == (then.conditions, then.verdict.call_id)
    page = client.get(f"/runs/{second.pk}/result/").text
    for call in (then.verdict.call_id, then.picks[0]["call"]):
        assert f"/admin/decisions/call/{call}/change/" in page
    assert "judged by earlier runs, and not asked again" in client.get(f"/runs/{second.pk}/turns/3/").text

    delete_run(Run.objects.first(), by=saved.user)
    delete_run(first, by=saved.user)
    third, judged, passages = asked_in(saved.run, builtin)
    assert (cells(third), calls(builtin)) == (cells(second), [])
    assert statement(third, "The hall").reused_call == then.verdict.call_id


def test_an_edit_costs_the_changed_statement_and_the_one_that_reads_it(saved, builtin):
    saved.run()
    saved.add({"notes.txt": "The weather held. Ann left late."})
    assert asked_in(saved.run, builtin)[1:] == ({"The weather held.", "Ann left late."}, set())


def teach(finder):
    questions = find_teachable(finder.key).questions
    set_applied(finder.key, Applied({fingerprint(name, one): "ab" * 32 for name, one in questions.items()}))


CHANGES = {
    "a condition": lambda finder: finder.conditions.append("Is it final?"),
    "the objective": lambda finder: setattr(finder, "objective", "Find the charges."),
    "a lesson": teach,
    "the weights": lambda finder: BuiltinServer.objects.update(reader="other"),
    "the source": lambda finder: DecisionSettings.objects.update(source="self_hosted"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_is_reused_after_a_change_of(change, saved, builtin):
    saved.run()
    CHANGES[change](saved.finder)
    run, judged, passages = asked_in(saved.run, builtin)
    assert (run.reused, judged) == (0, everything_in(run))
    assert bool(passages) == (change in ("the weights", "the source"))
    assert asked_in(saved.run, builtin)[1:] == (set(), set())


def test_a_lower_threshold_asks_only_what_the_old_floor_cut_short_and_a_new_column_only_for_cells(saved, builtin):
    first = saved.run()
    gate = statement(first, "The gate")
    assert gate.conditions == [0.4]
    saved.finder.threshold = 0.3
    run, judged, _ = asked_in(saved.run, builtin)
    assert (judged, statement(run, "The gate").conditions) == ({gate.plain}, [0.4, 0.4])

    saved.finder.columns = [COLUMNS[1] | {"question": "What does it cost?"}]
    run, judged, _ = asked_in(saved.run, builtin)
    assert (judged, cells(run)) == (set(), ["£12", "£2", "£4"])


def test_what_the_screen_turned_away_is_reused_only_under_the_same_topic(saved, builtin):
    def screen(request):
        state, answers = request.json["state"], {}
        for name, question in request.json["questions"].items():
            off_topic = "topic" in question and "Ann" in state["statements"][name.partition("_")[0]]
            answers[name] = wire_answer(question, reads_on(name, question, state)) | {"screened": off_topic}
        return Response({"model": "scripted", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 0}})

    builtin.routes["/v1/systemone"] = screen
    saved.finder.topic = "Fees."
    saved.run()
    run, judged, _ = asked_in(saved.run, builtin)
    assert (judged, statement(run, "Ann").screened) == (set(), True)
    saved.folder.screen = False
    saved.folder.save()
    run, judged, _ = asked_in(saved.run, builtin)
    assert (judged, statement(run, "Ann").screened) == ({"Ann left early."}, False)


def test_the_same_input_gives_the_same_requests_however_often_the_run_is_cut_short(saved, builtin):
    saved.run()
    saved.add({"july.md": f"{POOL} It was warm."})
    saved.finder.columns = [COLUMNS[1], COLUMNS[2] | {"question": "When?"}]
    whole = asked_in(saved.run, builtin)[0]
    undisturbed, table, reused = [request.body for request in calls(builtin)], cells(whole), whole.reused
    delete_run(whole, by=saved.user)

    builtin.requests.clear()
    builtin.on_request = lambda request: Response({}, 500) if len(calls(builtin)) % 2 else None
    run = saved.start()
    while carried_out(run).status == "failed":
        run.resume()
    assert [request.body for request in calls(builtin)[1::2]] == undisturbed
    assert (cells(run), run.reused) == (table, reused)


@pytest.mark.parametrize(("budget", "ending"), [(3, "budget"), (4, "exhausted")])
def test_a_run_with_few_turns_judges_in_its_last(saved, budget, ending):
    saved.finder.turn_budget = budget
    run = saved.run()
    assert (run.ended_by, run.turn_count, run.statements.filter(probability=None).count()) == (ending, budget, 0)


@pytest.fixture
def large(start, agent, operator, monkeypatch):
    """A saved folder whose first run dried up."""
    monkeypatch.setattr(best_first, "TURN_BY_TURN_UP_TO", 75)
    first = carried_out(start())
    assert first.ended_by == "dried_up"
    saved = Saved(agent, operator, None, **FINDER)
    saved.finder, saved.folder = Finder(**FINDER), save_folder_of(first, name="Large", by=operator)
    return saved


def unread(run):
    return set(run.statements.filter(probability=None).values_list("plain", flat=True))


def test_a_large_folder_reads_no_old_statement_again_and_does_not_look_complete(large, builtin, client):
    first = large.folder.runs.get()
    # These finds share words with what is unread, so a ranking that learnt from them would move.
    new = [f"Some apples, boats and {thing} swam." for thing in ("clouds", "desks", "lamps")] + ["Nothing else."]
    large.add({"new.txt": "\n\n".join(new)})
    second, judged, _ = asked_in(large.run, builtin)
    assert (judged, builtin.posts, unread(second)) == (set(new), calls(builtin), unread(first))
    assert found(second) == sorted(FINDS + new[:3])

    third, judged, _ = asked_in(large.run, builtin)
    assert (builtin.posts, unread(third)) == ([], unread(first))
    for run in (second, third):
        result = run_object(run)
        assert (result["ended_by"], result["finds_left"]) == ("dried_up", run_object(first)["finds_left"])
        assert result["warnings"][0].startswith(f"{len(unread(first))} of 154 statements went unread.")
        assert run.curve[-1][1:] == [154 - len(unread(first)), 15]
    assert "Keep reading" in client.get(f"/runs/{third.pk}/result/").text
    assert "went unread" in client.get(large.folder.get_absolute_url()).text

    third.keep_reading()
    _, judged, _ = asked_in(lambda: carried_out(third), builtin)
    assert judged == unread(first) - unread(third)
    assert len(judged) >= min(third.reused, len(unread(first)))
    assert asked_in(large.run, builtin)[1] == set()


def test_much_new_text_is_read_best_first_among_itself(large, builtin):
    left = unread(large.folder.runs.get())
    new = [f"Some {'very ' * (n % 7)}plain filler {n}." for n in range(200)] + ["An otter swam past marker 9 at dawn."]
    large.add({"new.txt": "\n\n".join(new)})
    run, judged, _ = asked_in(large.run, builtin)
    assert judged < set(new)
    assert (new[-1] in found(run), run.ended_by, unread(run)) == (True, "dried_up", left | set(new) - judged)


def test_a_large_folder_is_read_anew_for_other_conditions_and_whole_without_the_screen(large, builtin):
    left = unread(large.folder.runs.get())
    large.folder.screen = False
    large.folder.save()
    run, judged, _ = asked_in(large.run, builtin)
    assert (judged, run.ended_by, run_object(run)["warnings"]) == (left, "exhausted", [])
    delete_run(run, by=large.user)

    large.folder.screen = True
    large.folder.save()
    other = Finder(**FINDER | {"conditions": ["Does it swim?"]})
    run = carried_out(run_folder(large.folder, other, by=large.user))
    assert (run.reused, run.ended_by, found(run)) == (0, "dried_up", sorted(FINDS))
