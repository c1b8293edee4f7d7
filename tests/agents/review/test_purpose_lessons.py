"""Teach on one of the twelve purposes, whose lesson holds for every agent."""

import importlib
from dataclasses import replace

import pytest
from asgiref.sync import async_to_sync
from django.apps import apps
from django.contrib.auth.models import User

from agents.conversations import teaching as purposes_teaching
from agents.conversations.purposes import PURPOSES, consult, set_threshold
from agents.models import Event, Membership
from agents.review.labels import add_label
from agents.review.lessons.models import Teaching
from agents.review.lessons.state import lessons_in_use
from agents.review.lessons.teachables import examples_of
from agents.review.models import Via
from agents.review.subjects import find_teachable
from agents.teaching import lessons_for
from decisions.maintenance import remove_bodies
from decisions.models import Call, DecisionSettings
from decisions.routing import route_for
from tests.support.cast import signed_in
from tests.support.crawl import actions_on
from tests.support.lessons import carried_out, make_teaching

TAB = "/review/task_capture/teach/"
MESSAGES = {"Please book the Zanzibar flights by Friday.": "yes", "Zanzibar was lovely last spring.": "no"}


@pytest.fixture(autouse=True)
def few_shipped_cases(monkeypatch):
    """Each costs a pass, so a purpose keeps only a few."""
    real = purposes_teaching.tuning_examples
    monkeypatch.setattr(purposes_teaching, "tuning_examples", lambda purpose: real(purpose)[::8])


def label(agent, purpose, inputs, option, by):
    verdicts = async_to_sync(consult)(PURPOSES[purpose], agent.asker, inputs).verdicts
    return [add_label(verdict, option, by=by, via=Via.SAMPLE) for verdict in verdicts]


def own_examples(purpose):
    return [example for example in examples_of(find_teachable(purpose)) if not example.shipped]


def press(client, url, ending, button=()):
    actions = actions_on(url, client.get(url))
    (action,) = (each for each in actions if each.address.endswith(ending) and each.button == button)
    return action.send(client)


def test_it_learns_from_every_agents_labels_and_shows_nobody_their_text(
    agent, assistant, administrator, builtin_server
):
    neighbour = User.objects.create_user("ned")
    Membership.objects.create(user=neighbour, agent=agent, role="operator")
    for message, option in MESSAGES.items():
        label(assistant, "task_capture", {"message": message}, option, administrator)

    teaching = carried_out(int(press(signed_in(administrator), TAB, "/teach/")["Location"].split("/")[-2]))
    taught = teaching.questions.get()
    assert (teaching.status, taught.examples - taught.shipped_examples) == ("finished", 2)
    assert taught.calls == list(Call.objects.order_by("pk").values_list("pk", flat=True))
    assert "Zanzibar" not in str([vars(teaching), vars(taught), list(Event.objects.values())])
    for url in (TAB, teaching.get_absolute_url()):
        page = signed_in(neighbour).get(url)
        assert (page.status_code, "Zanzibar" in page.text) == (200, False)
        assert [each.address for each in actions_on(url, page) if "/review/" in each.address] == []


def test_the_shipped_cases_alone_teach_nothing_new(administrator):
    client = signed_in(administrator)
    assert "nothing of yours to learn from" in client.get(TAB).text
    client.post(TAB)
    assert "only the examples that come with Meshsite" in carried_out(Teaching.objects.get().pk).questions.get().note


def test_examples_keep_their_own_wording_and_go_with_their_text(assistant, administrator, decision_model):
    label(assistant, "engagement", {"message": "Mesh, help", "agent": "Mesh", "author": "Noor"}, "yes", administrator)
    label(assistant, "dreaming_relevance", {"items": {"m1": "We chose Hartley.", "m2": "Hi"}}, "no", administrator)
    label(assistant, "consent", {"request": "May I?", "reply": "Hmm"}, "", administrator)
    (engagement,) = own_examples("engagement")
    assert "is Noor asking Mesh" in engagement.question.instructions
    first, second = own_examples("dreaming_relevance")
    assert (first.name, first.source != second.source) == (second.name, True)
    assert own_examples("consent") == []
    remove_bodies(Call.objects.all())
    assert own_examples("engagement") == own_examples("dreaming_relevance") == []


@pytest.mark.parametrize("name", PURPOSES)
def test_every_purpose_has_a_teach_page_and_examples_of_its_questions(name, auditor):
    teachable = find_teachable(name)
    assert {example.name for example in examples_of(teachable)} <= set(teachable.questions)
    assert signed_in(auditor).get(f"/review/{name}/teach/").status_code == 200


def test_an_own_lesson_replaces_the_shipped_one_and_either_can_come_back(
    agent, administrator, builtin_server, monkeypatch
):
    stand_in = make_teaching(replace(find_teachable("task_capture"), key="elsewhere"), bias=2)
    monkeypatch.setattr(purposes_teaching, "shipped_lessons", lambda name: stand_in.digests)
    teachable, client = find_teachable("task_capture"), signed_in(administrator)
    own = make_teaching(teachable)

    def answering():
        found = lessons_for(
            async_to_sync(route_for)(agent.asker), teachable.key, teachable.questions, teachable.shipped
        )
        assert found == {name: each.digest for name, each in lessons_in_use(teachable).items()}
        return found

    assert answering() == stand_in.digests
    press(client, own.get_absolute_url(), "/apply/")
    assert answering() == own.digests
    press(client, own.get_absolute_url(), "/undo/")
    assert answering() == stand_in.digests
    press(client, TAB, "/use/")
    assert answering() == {}
    press(client, TAB, "/use/", ("shipped", "on"))
    assert answering() == stand_in.digests
    assert Event.objects.filter(username="ada", agent=None).count() == 4


@pytest.mark.parametrize(
    ("purpose", "inputs"),
    [
        ("engagement", {"message": "Help", "agent": "Mesh", "author": "Noor"}),
        ("dreaming_relevance", {"items": {"m7": "Hi"}}),
    ],
)
def test_an_applied_lesson_is_named_by_calls_in_any_wording(purpose, inputs, agent, administrator, builtin_server):
    teaching = make_teaching(find_teachable(purpose))
    press(signed_in(administrator), teaching.get_absolute_url(), "/apply/")
    async_to_sync(consult)(PURPOSES[purpose], agent.asker, inputs)
    (digest,) = teaching.digests.values()
    assert digest.encode() in bytes(Call.objects.get().body.request)


def test_the_upgrade_gives_no_shipped_lesson_to_a_purpose_whose_threshold_was_changed(agent, builtin_server):
    set_threshold(None, "consent", 0.61)
    importlib.import_module("decisions.migrations.0006_applied_lessons").keep_tuned_purposes_untaught(apps, None)
    set_threshold(None, "task_capture", 0.61)
    route = async_to_sync(route_for)(agent.asker)
    for name, expected in {"consent": False, "task_capture": True}.items():
        questions = PURPOSES[name].standard_questions
        assert bool(lessons_for(route, name, questions, dict.fromkeys(questions, "a" * 64))) is expected
    assert list(DecisionSettings.load().lessons) == ["consent"]
