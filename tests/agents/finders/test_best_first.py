"""Large runs on a scripted stand-in for the built-in model, whose embedding of a text is its words, hashed."""

import random
import re
import zlib
from datetime import timedelta
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.utils import timezone

from agents.finders.folders import local_folder
from agents.finders.kind import FinderRun
from agents.finders.migrations._shipped import PRICES_IN_CONTEXT, VERSIONS
from agents.finders.models import Finder, Run
from agents.finders.results import run_object
from agents.finders.starting import create_run
from agents.runs import turns
from agents.thinker import best_first
from agents.thinker.asks import Ask, FollowUp
from decisions.builtin.features import pack
from decisions.models import BuiltinServer, DecisionSettings
from decisions.questions import Choice
from tests.agents.finders.running import carried_out, exported, write
from tests.support.cast import ApiClient
from tests.support.provider import Response

pytestmark = pytest.mark.usefixtures("without_a_reading_process")

WORDS = "apples boats clouds desks engines fields gardens hills islands jackets kettles lamps meadows needles oceans"
# The objective shares no word with the second kind, so only what the run learns can lead to it.
FINDS = [f"The otter swam past marker {n} at dawn." for n in range(6)]
FINDS += [f"A beaver swam past marker {n} at dawn." for n in range(6)]
FINDER = {"objective": "otter", "conditions": ["Is `statement` about an animal?", "Does it swim?"], "threshold": 0.6}


def embedding(text):
    vector = np.zeros(64, np.float32)
    for word in re.findall(r"[a-z]+", text.lower()):
        vector[zlib.crc32(word.encode()) % 64] += 1
    return vector / np.linalg.norm(vector)


def judge(name, question, state):
    if question["type"] == "noul":
        return 0.97 if "swam" in state["statements"][name.partition("_")[0]] else 0.02
    return None


@pytest.fixture
def builtin(decision_model):
    DecisionSettings.objects.update(source="builtin")
    BuiltinServer.objects.create(url=decision_model.url, state="ready", seen_at=timezone.now() + timedelta(hours=1))
    decision_model.routes["/v1/embed"] = lambda request: Response(
        {"embeddings": [pack(embedding(text)) for text in request.json["texts"]]}
    )
    decision_model.judge = judge
    return decision_model


@pytest.fixture
def start(agent, tmp_path, builtin, settings, monkeypatch):
    # Everything is a quarter of its real size, to be quick.
    monkeypatch.setattr(turns, "TURN_BY_TURN_UP_TO", 75)
    for name, size in {"DRY_TEXTS": 16, "SAMPLE_SIZE": 5, "FIRST_EMBEDDED": 100, "USUAL_ROUND": 8}.items():
        monkeypatch.setattr(best_first, name, size)

    def start(*, extra=(), finder=None, passes=64, **options):
        settings.PASSES_PER_CALL = passes
        rng = random.Random(1)
        lines = [f"The {' '.join(rng.sample(WORDS.split(), 9))} are here." for _ in range(138)] + FINDS + list(extra)
        rng.shuffle(lines)
        folder = write(tmp_path, {f"{n}.txt": "\n\n".join(lines[n::3]).encode() for n in range(3)})
        return create_run(agent=agent, finder=Finder(**FINDER | (finder or {})), folder=local_folder(folder), **options)

    return start


def calls(provider):
    return [request for request in provider.posts if request.path.endswith("systemone")]


def found(run):
    return sorted(quote["text"] for quote in run_object(run)["answer"])


def test_a_large_run_learns_what_to_read_stops_when_dry_and_says_what_is_left(start, client, operator):
    run = carried_out(start())
    result = run_object(run)
    assert found(run) == sorted(FINDS)
    assert (result["status"], result["ended_by"], result["floor"]) == ("finished", "dried_up", 0.45)
    left = result["statements"]["unjudged"]
    assert 75 < left < 150
    assert result["warnings"][0].startswith(f"{left} of 150 statements went unread.")
    assert 0 <= result["finds_left"] < 3
    assert run.curve[-1][1:] == [150 - left, 12]
    assert list(run.turns.values_list("record__move", flat=True))[-2:] == ["sample_the_rest", "finish"]

    client.force_login(operator)
    for address in (f"/runs/{run.pk}/", f"/runs/{run.pk}/result/"):
        page = client.get(address).text
        assert page.count("went unread") == 1
        assert "Keep reading" in page
        assert "Finds against statements read" in page
        assert f">{150 - left} read</text>" in page
    assert "Below 0.45 the list is incomplete" in page
    rows, _ = exported(client, run, threshold=0)
    assert (rows[-1]["Does it swim?"], rows[-1]["finder"], len(rows)) == ("", "", 150 - left)


def test_keep_reading_reads_as_many_again_and_then_all_the_rest(start, client, operator):
    run = carried_out(start())
    read = run.curve[-1][1]
    client.force_login(operator)
    address = f"/runs/{run.pk}/keep-reading/"
    client.post(address)
    assert "already reading" in client.post(address, follow=True).text
    assert carried_out(run).ended_by == "dried_up"
    assert run.curve[-1][1] >= 2 * read

    answered = ApiClient(operator).post(f"/api/agents/{run.agent.slug}{address[:-1]}", {"everything": True})
    assert (answered.status_code, answered.json()["status"]) == (200, "queued")
    result = run_object(carried_out(run))
    assert (result["ended_by"], result["statements"]["unjudged"], result["warnings"]) == ("exhausted", 0, [])
    assert run.turn_count <= run.turn_budget
    assert "Only a run whose finds dried up" in client.post(address, follow=True).text


def test_a_run_repeats_to_the_byte_in_small_calls_however_often_it_is_cut_short(start, builtin):
    whole = carried_out(start(passes=8))
    undisturbed = [request.body for request in calls(builtin)]
    assert max(len(request.json["questions"]) for request in calls(builtin)) == 8

    builtin.requests.clear()
    # The second and third of these fall in one turn, after some of its answers were saved.
    failing = [2, 6, 7, len(undisturbed)]
    builtin.on_request = lambda request: (
        Response({}, 500) if request.path.endswith("systemone") and len(calls(builtin)) in failing else None
    )
    run = start(passes=8)
    for _ in failing:
        assert carried_out(run).status == "failed"
        run.resume()
    assert run_object(carried_out(run))["answer"] == run_object(whole)["answer"]
    assert [one.body for number, one in enumerate(calls(builtin), 1) if number not in failing] == undisturbed
    assert (run.curve, run.input_tokens) == (whole.curve, whole.input_tokens)


def test_a_line_repeated_on_every_page_does_not_dry_the_run_up(start):
    assert found(carried_out(start(extra=["Otter."] * 40))) == sorted(FINDS)


@pytest.mark.parametrize("why", ["no screen", "another route", "few turns"])
def test_it_reads_everything_when_it_must(start, why):
    if why == "another route":
        DecisionSettings.objects.update(source="self_hosted")
    run = carried_out(start(screen=why != "no screen", finder={"turn_budget": 8}))
    assert (run.ended_by, run_object(run)["statements"]["unjudged"], found(run)) == ("exhausted", 0, sorted(FINDS))
    assert bool(run.curve) is (why == "few turns")


def test_follow_ups_are_asked_about_each_find_and_drawn_in_its_turn(run, agent, folder, monkeypatch, client, operator):
    def follow_ups(self, found, answers):
        (find,) = found
        names = ["first", "second"] if "first" in answers else ["first"]
        question = Choice("How much?", {"a": "Five pounds", "b": "Not stated"})
        return [
            FollowUp(find, f"The {name} pick", Ask({"text": find.value.digest}, {name: question})) for name in names
        ]

    saved = []
    monkeypatch.setattr(FinderRun, "follow_ups", follow_ups)
    monkeypatch.setattr(FinderRun, "save_follow_ups", lambda self, found, answers, call_of: saved.append(call_of))
    run = carried_out(create_run(agent=agent, finder=Finder(objective="Fees"), folder=local_folder(folder)))
    turn = run.turns.get(record__has_key="follow_ups")
    (call_of,) = saved
    assert [call_of["first"], call_of["second"]] == turn.record["calls"][-2:]
    client.force_login(operator)
    page = client.get(f"/runs/{run.pk}/turns/{turn.number}/").text
    assert ("The second pick" in page, "Five pounds" in page, Run.objects.count()) == (True, True, 2)


@pytest.mark.parametrize(("edit", "upgraded"), [({}, True), ({"name": "Mine"}, True), ({"threshold": 0.7}, False)])
def test_an_upgrade_rewords_the_price_finder_only_if_nobody_has_edited_it(db, edit, upgraded):
    released, prices = VERSIONS["price-changes"][0], Finder.objects.filter(slug="price-changes")
    prices.update(**released | edit)
    import_module("agents.finders.migrations.0010_prices_in_context").reword(apps, None)
    assert prices.get().conditions == (PRICES_IN_CONTEXT["conditions"] if upgraded else released["conditions"])
