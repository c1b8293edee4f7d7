"""Lessons for tests: really taught on the small model, or put together by hand where only the rows matter."""

from datetime import timedelta

import numpy as np
import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from agents.named.examples import store
from agents.named.models import ExampleSource
from agents.review.lessons import tasks
from agents.review.lessons.models import Teaching
from agents.review.subjects import find_teachable
from agents.teaching import fingerprint
from decisions import lessons
from decisions.builtin.lesson import Lesson, wording_of
from decisions.models import BuiltinServer, Call
from decisions.questions import Choice
from tests.support.database import as_owner

# The names say nothing, so only a lesson can tell which is which.
DESKS = {"desk": Choice("Which desk takes this ticket?", {"north": None, "south": None})}
TICKETS = {
    "north": ["I was charged twice", "Refund my payment", "The invoice is wrong", "My bill is high", "Stop the fees"],
    "south": ["The app crashes", "The screen freezes", "It will not start", "An error appears", "The page is broken"],
}


@pytest.fixture
def builtin_server(db, small_model_url, settings):
    """The small model as the installation's built-in one. It gives features, but loads no lesson from the database."""
    settings.BUILTIN_MODEL = "small"
    return BuiltinServer.objects.create(url=small_model_url, state="ready", seen_at=timezone.now() + timedelta(hours=1))


def add_examples(decision, tickets=TICKETS, question="desk"):
    drafts = [(text, {question: option}) for option, texts in tickets.items() for text in texts]
    store.add(decision, drafts, source=ExampleSource.API, by=None)


def carried_out(teaching_id):
    async_to_sync(tasks.teach.func)(teaching_id=teaching_id)
    return Teaching.objects.get(pk=teaching_id)


def make_teaching(teachable, bias=1.0):
    """Returns a finished teaching whose lessons lean to each question's first option, whatever the text."""
    teaching = Teaching.objects.create(
        key=teachable.key, agent=teachable.agent, started_by="ada", status="finished", finished_at=timezone.now()
    )
    examples = list(teachable.examples([]))
    for name, question in teachable.questions.items():
        options = question.option_names
        leaning = np.eye(len(options), dtype=np.float32)[0] * bias
        wording = "" if teachable.any_wording else wording_of(question)
        lesson = Lesson("embedding", options, np.zeros((len(options), 384), np.float32), leaning, wording=wording)
        fitted = {example.source: example.option for example in examples if example.name == name}
        trial = {"passes": 0, "seconds": 0.01, "answers": [[0.9, True], [0.6, False]]}
        teaching.questions.create(
            name=name,
            fingerprint=fingerprint(name, question),
            outcome="taught",
            digest=lessons.save(lesson),
            examples=len(fitted),
            fitted=fitted,
            accuracy_before=0.5,
            accuracy_after=0.5,
            trials={"before": trial, "after": trial},
        )
    return teaching


def with_lessons(decision, call):
    """Gives a named decision and a purpose a finished lesson each, and returns what their addresses need."""
    own = make_teaching(find_teachable(decision.lesson_key))
    shared = Teaching.objects.create(key="consent", status="cancelled")
    (digest,) = own.digests.values()
    with as_owner():
        Call.objects.filter(pk=call.pk).update(lessons=[digest])
    return {"teachable": own.key, "lesson": own.pk, "shared_lesson": shared.pk, "digest": digest}
