"""Lessons from end to end on the small model: taught over HTTP, stored, and named by a call."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import uvicorn
from asgiref.sync import async_to_sync

from decisions import lessons
from decisions.builtin import lesson as lesson_files
from decisions.builtin.app import application
from decisions.builtin.client import ModelClient
from decisions.builtin.progress import ProgressDisplay
from decisions.builtin.server import listen, url_of
from decisions.errors import CallFailed, ErrorKind, NoRoute
from decisions.features import builtin_model
from decisions.ledger import recorded_answers
from decisions.models import BuiltinServer, Call, DecisionSettings, StoredLesson
from decisions.modelserver import AnnouncedModel
from decisions.providers.strict_json import InvalidRequest
from decisions.providers.systemone import read_request
from decisions.questions import Choice
from decisions.secrets import builtin_key
from decisions.teaching import Example, teach
from tests.decisions.asking import ask
from tests.support.builtin import SMALL_MODEL
from tests.support.installation import eventually

# The names say nothing, so only a lesson can tell which is which.
DESK = Choice("Which desk takes the `ticket`?", {"north": None, "south": None})
TICKETS = {
    "north": ["I was charged twice", "Refund my payment", "The invoice is wrong", "My bill is high", "Stop the fees"],
    "south": ["The app crashes", "The screen freezes", "It will not start", "An error appears", "The page is broken"],
}
EXAMPLES = [Example({"ticket": text}, {"desk": desk}) for desk, texts in TICKETS.items() for text in texts]


@pytest.fixture
def model(db, small_model):
    """A client of a server that needs the key and loads lessons from the database, as on another machine."""
    listener = listen("127.0.0.1", 0)
    with listener, AnnouncedModel(SMALL_MODEL, url_of(*listener.getsockname()), ProgressDisplay()) as service:
        config = uvicorn.Config(application(service, builtin_key()), log_config=None, lifespan="off", ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        eventually(lambda: BuiltinServer.objects.filter(state="ready").exists())
        yield async_to_sync(builtin_model)()
        server.should_exit = True
        thread.join()


def taught(model, kind):
    return async_to_sync(teach)({"desk": DESK}, EXAMPLES, model, kinds=[kind])["desk"].lesson


def asked(agent, question, ticket="Why was my card charged again?"):
    decision = ask(agent, {"desk": question}, {"ticket": ticket}, patient=True)
    return decision.answers["desk"], Call.objects.get(pk=decision.call.pk)


def test_each_kind_of_lesson_answers_as_it_was_fitted_and_is_on_the_ledger(agent, model):
    for kind, passes in {"embedding": 0, "hidden": 1, "rescaled": 1}.items():
        lesson, ticket = taught(model, kind), f"Why was my card charged {len(kind)} times?"
        digest = lessons.save(lesson)
        assert lessons.save(lesson) == digest
        answer, call = asked(agent, replace(DESK, lesson=digest), ticket)
        assert (call.lessons, call.passes) == ([digest], passes)
        assert call.served_model == f"{SMALL_MODEL}+lesson-{digest[:8]}"
        assert recorded_answers(call)["desk"].lesson == answer.lesson == digest
        (features,) = async_to_sync(model.features)([({"ticket": ticket}, DESK)], untaught=True, hidden=True)
        assert answer.probabilities == lesson.probabilities(features, DESK.option_names)
        assert kind == "rescaled" or answer.choice == "north"


def test_a_lesson_that_is_missing_damaged_or_stale_is_left_out_and_not_named(agent, model, monkeypatch, tmp_path):
    lesson = taught(model, "embedding")
    untaught, _ = asked(agent, DESK)
    StoredLesson.objects.create(digest="d" * 64, content=lesson.to_bytes())
    elsewhere = lessons.save(replace(lesson, screen="another"))
    for digest in ("0" * 64, "d" * 64, elsewhere):
        answer, call = asked(agent, replace(DESK, lesson=digest))
        assert (answer.probabilities, call.lessons, call.served_model) == (untaught.probabilities, [], SMALL_MODEL)
    assert "another built-in model" in lessons.why_stale(elsewhere, DESK)
    assert "no longer stored" in lessons.why_stale("0" * 64, DESK)

    monkeypatch.setattr(lesson_files, "SHIPPED", tmp_path)
    (tmp_path / f"{lesson.digest}.lesson").write_bytes(lesson.to_bytes())
    assert lessons.why_stale(lesson.digest, DESK) == ""
    assert asked(agent, replace(DESK, lesson=lesson.digest))[0].lesson == lesson.digest
    assert asked(agent, replace(DESK, lesson=lesson.digest, instructions="Who takes it?"))[0].lesson == ""


def test_embeddings_come_in_order_for_any_number_of_texts_and_need_the_key(model):
    texts = ["", "word " * 200_000, *(f"Invoice {number % 2}" for number in range(70))]
    rows = async_to_sync(model.embed)(texts)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(np.ones(72))
    assert rows[2].tolist() == rows[70].tolist() != rows[71].tolist()
    with pytest.raises(CallFailed, match="rejected the key"):
        async_to_sync(ModelClient(model.url).embed)(texts)


async def test_a_server_that_has_gone_is_an_interruption():
    with listen("127.0.0.1", 0) as listener:
        url = url_of(*listener.getsockname())
    with pytest.raises(CallFailed) as caught:
        await ModelClient(url).embed(["Hello."])
    assert caught.value.kind is ErrorKind.INTERRUPTED


def test_nobody_waits_for_a_model_that_will_never_be_fetched(db):
    DecisionSettings(source="typesafe").save()
    with AnnouncedModel("example/not-fetched", "http://127.0.0.1:9", ProgressDisplay()):
        eventually(lambda: BuiltinServer.objects.filter(state="off").exists())
        with pytest.raises(NoRoute, match="once Built-in is the source"):
            async_to_sync(builtin_model)(wait=True)


def test_no_other_source_is_sent_a_lesson_and_none_can_claim_one(agent, decision_model):
    asked(agent, DESK)
    claim = {"type": "choice", "choice": "north", "probabilities": {"north": 1, "south": 0}, "lesson": "Dear Ada"}
    decision_model.will_send({"answers": {"desk": claim}})
    _, call = asked(agent, replace(DESK, lesson="a" * 64))
    assert decision_model.posts[0].body == decision_model.posts[1].body
    assert call.lessons == []


def test_an_outside_request_cannot_name_a_lesson():
    question = {"type": "noul", "instructions": "Is it?", "lesson": "a" * 64}
    with pytest.raises(InvalidRequest, match="lesson is not a field"):
        read_request({"state": "Hello.", "questions": {"q": question}})
