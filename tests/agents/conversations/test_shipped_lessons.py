"""The lessons that come with the purposes: that they are current, where they apply, and at which threshold."""

import json
from dataclasses import replace
from datetime import timedelta
from io import StringIO

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from agents.conversations import shipping
from agents.conversations.purposes import PURPOSES, consult, set_threshold, threshold_of
from agents.conversations.purposes import shipped as shipped_list
from agents.conversations.purposes.shipped import shipped
from agents.conversations.shipping import Answered, choose_threshold, taught_from
from agents.conversations.teaching import teachable_of
from agents.conversations.tuning import tuning_examples
from agents.models import Event
from agents.teaching import Applied, set_applied
from decisions.builtin import lesson as lesson_files
from decisions.builtin.lesson import Lesson
from decisions.builtin.store import Identity
from decisions.models import BuiltinServer, Call, DecisionSettings
from decisions.questions import Answer, YesNo
from tests.support.cast import signed_in
from tests.support.lessons import make_teaching
from tests.support.provider import Response, wire_answer

CONSENT = PURPOSES["consent"]
PAGE = reverse("thresholds")
TAKE_UP = reverse("thresholds-take-up", args=["consent"])


def shipped_lesson(digest):
    return Lesson.from_bytes(lesson_files.shipped(digest))


def models_taught_on():
    lesson = shipped_lesson(shipped()["consent"].lessons["granted"])
    return Identity(lesson.reader, lesson.screen)


@pytest.mark.parametrize("name", PURPOSES)
def test_a_shipped_lesson_is_not_stale(name):
    purpose, entry, remedy = PURPOSES[name], shipped().get(name), f"Run `meshsite teachpurposes {name}`."
    assert entry, remedy
    assert entry.taught_from == taught_from(purpose), remedy
    assert list(entry.lessons) == list(purpose.standard_questions), remedy
    for question_name, question in purpose.standard_questions.items():
        lesson = shipped_lesson(entry.lessons[question_name])
        assert lesson.digest == entry.lessons[question_name]
        assert lesson.why_stale(question, models_taught_on()) == "", remedy
    assert purpose.lowest_threshold <= entry.threshold < 1


def test_no_lesson_is_shipped_that_no_purpose_uses():
    used = {f"{digest}.lesson" for entry in shipped().values() for digest in entry.lessons.values()}
    assert {file.name for file in lesson_files.SHIPPED.iterdir()} == used


def test_rewording_is_noticed_even_where_the_wording_varies():
    purpose = PURPOSES["engagement"]

    def reworded(**inputs):
        return purpose.prompt(**inputs)[0], {"wanted": YesNo("Is the `chat` for the agent?")}

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PURPOSES, "engagement", replace(purpose, prompt=reworded))
        assert taught_from(PURPOSES["engagement"]) != shipped()["engagement"].taught_from


def answered(right_option, *chances):
    return [Answered(Answer.likeliest({"yes": chance, "no": 1 - chance}), right_option) for chance in chances]


@pytest.mark.parametrize(
    ("true_cases", "negatives", "threshold"),
    [
        ([0.9] * 20, [0.1] * 39 + [0.695], 0.8),  # Halfway across the gap.
        ([0.7] * 20, [0.1] * 39 + [0.95], 0.6),  # One wrong action in forty is better than never firing.
        ([0.99] * 5 + [0.6] * 15, [0.1] * 30 + [0.785] * 10, 0.89),  # Both aims cannot be met.
        ([0.999] * 20, [0.999] * 40, 0.99),
    ],
)
def test_the_threshold_leaves_room_on_both_aims_and_puts_safety_first(true_cases, negatives, threshold):
    assert choose_threshold(CONSENT, answered("yes", *true_cases) + answered("no", *negatives)) == threshold


@pytest.fixture
def builtin(db, provider, settings):
    """A scripted built-in model that has the default model's fingerprints, and says "yes" with its `chance`."""
    settings.BUILTIN_MODEL = "scripted"
    provider.chance, provider.has_the_lessons = 0.999, True

    def answer(request):
        answers = {
            name: wire_answer(question, provider.chance if question["type"] == "noul" else None)
            | ({"lesson": question["lesson"]} if provider.has_the_lessons and "lesson" in question else {})
            for name, question in request.json["questions"].items()
        }
        return Response({"model": "scripted", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 0}})

    provider.routes["/v1/systemone"] = answer
    an_hour_on = timezone.now() + timedelta(hours=1)
    BuiltinServer.objects.create(url=provider.url, state="ready", seen_at=an_hour_on, **vars(models_taught_on()))
    return provider


def ask(agent, purpose=CONSENT, **inputs):
    result = async_to_sync(consult)(purpose, agent.asker, inputs or purpose.sample)
    return result, Call.objects.get(pk=result.call_id)


def test_on_the_built_in_model_each_purpose_is_taught_and_has_its_taught_threshold(builtin, agent):
    for name, purpose in PURPOSES.items():
        result, call = ask(agent, purpose)
        assert set(call.lessons) == set(shipped()[name].lessons.values())
        assert {verdict.threshold for verdict in result.verdicts} == {threshold_of(name)} == {shipped()[name].threshold}


def test_every_item_of_a_dream_takes_the_one_lesson(builtin, agent):
    result, _ = ask(agent, PURPOSES["dreaming_relevance"], items={"m1": "Hello", "r2": "We close at five."})
    lesson = shipped()["dreaming_relevance"].lessons["item"]
    assert [answer.lesson for answer in result.answers.values()] == [lesson, lesson]


def test_another_source_is_sent_no_lesson_and_keeps_its_threshold(builtin, agent):
    builtin.become_the_source()
    result, _ = ask(agent)
    assert b"lesson" not in builtin.posts[0].body
    assert result.threshold == threshold_of("consent") == CONSENT.threshold


def test_another_built_in_model_keeps_the_untaught_threshold(builtin, agent, operator):
    builtin.has_the_lessons = False
    BuiltinServer.objects.update(reader="another", screen="another")
    assert ask(agent)[0].threshold == threshold_of("consent") == CONSENT.threshold
    assert signed_in(operator).get(PAGE).text.count("made for another built-in model") == len(PURPOSES)


def test_a_chosen_threshold_holds_with_and_without_the_lesson(builtin, agent):
    set_threshold(None, "consent", CONSENT.threshold)
    result, call = ask(agent)
    assert (result.threshold, bool(call.lessons)) == (CONSENT.threshold, True)
    set_threshold(None, "consent", shipped()["consent"].threshold)
    assert DecisionSettings.load().thresholds == {}


def test_accuracy_measures_the_lesson_at_its_threshold(builtin, assistant, tmp_path):
    builtin.chance = shipped()["consent"].threshold
    (tmp_path / "cases").write_text(json.dumps({"purpose": "consent", "inputs": CONSENT.sample, "expected": "yes"}))
    call_command("accuracy", "--json", cases=tmp_path / "cases", stdout=(output := StringIO()), stderr=StringIO())
    report = json.loads(output.getvalue())["consent"]
    assert (report["threshold"], report["fired"]["part"]) == (builtin.chance, 1)
    assert Call.objects.get().lessons == list(shipped()["consent"].lessons.values())


@pytest.fixture
def set_aside(builtin):
    """Consent as an upgrade leaves it when its threshold had been changed."""
    DecisionSettings(thresholds={"consent": 0.995}, lessons={"consent": {"shipped": False}}).save()


def test_an_administrator_takes_up_a_lesson_that_the_upgrade_set_aside(set_aside, agent, administrator, operator):
    result, call = ask(agent)
    assert (result.threshold, call.lessons) == (0.995, [])
    page = signed_in(operator).get(PAGE).text
    assert (page.count("by the shipped lesson"), page.count("its shipped lesson is set aside")) == (11, 1)
    assert "Use the shipped lesson" not in page
    assert signed_in(operator).post(TAKE_UP).status_code == 403

    assert signed_in(administrator).post(TAKE_UP, follow=True).text.count("by the shipped lesson") == 12
    result, call = ask(agent)
    assert (result.threshold, call.lessons) == (
        shipped()["consent"].threshold,
        [*shipped()["consent"].lessons.values()],
    )
    assert Event.objects.get(action="changed a threshold").detail == f"consent: 0.995 to {result.threshold:g}"


def test_an_older_tab_does_not_replace_a_lesson_of_ones_own(set_aside, agent, administrator):
    own = make_teaching(teachable_of(CONSENT)).questions.get()
    set_applied("consent", Applied({own.fingerprint: own.digest}, shipped=False))
    page = signed_in(administrator).post(TAKE_UP, follow=True).text
    assert "nothing was changed" in page
    assert "by a lesson of your own" in page
    result, call = ask(agent)
    assert (result.threshold, call.lessons) == (0.995, [own.digest])


def test_the_command_writes_a_lesson_and_reads_no_case_twice(builtin_server, tmp_path, monkeypatch):
    few = [example for example in tuning_examples(CONSENT) if example.line <= 16]
    monkeypatch.setattr(shipping, "tuning_examples", lambda purpose: few)
    monkeypatch.setattr(shipping, "SHIPPED", folder := tmp_path / "shipped")
    monkeypatch.setattr(shipped_list, "LIST", tmp_path / "shipped.json")
    folder.mkdir()
    (folder / "older.lesson").touch()
    shipped_list.write_list({})

    def teach():
        call_command("teachpurposes", "consent", keep=tmp_path / "kept", stdout=(output := StringIO()))
        return output.getvalue(), {file: file.stat().st_mtime_ns for file in (tmp_path / "kept").iterdir()}

    try:
        said, kept = teach()
        (entry,) = shipped().values()
        assert f"threshold {entry.threshold:g}. Out of fold" in said
        assert [Lesson.from_bytes(file.read_bytes()).digest for file in folder.iterdir()] == [entry.lessons["granted"]]
        assert teach() == (said, kept)
        assert shipped() == {"consent": entry}
    finally:
        shipped.cache_clear()


def test_the_command_refuses_an_unknown_purpose():
    with pytest.raises(CommandError, match="no purpose 'mood'"):
        call_command("teachpurposes", "mood")
