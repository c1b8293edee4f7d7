"""Keeps lessons in the database, where they are backed up, and where the model server on any machine finds them."""

from decisions.builtin.lesson import Lesson, shipped
from decisions.builtin.store import Identity
from decisions.models import BuiltinServer, StoredLesson
from decisions.questions import Question


def save(lesson: Lesson) -> str:
    """Stores a lesson, unless the same one is there already, and returns its digest."""
    StoredLesson.objects.bulk_create([StoredLesson(lesson.digest, lesson.to_bytes())], ignore_conflicts=True)
    return lesson.digest


def load(digest: str) -> Lesson | None:
    """Returns a lesson that is stored or comes with Meshsite."""
    content = shipped(digest) or StoredLesson.content_of(digest)
    return None if content is None else Lesson.from_bytes(content)


def why_stale(digest: str, question: Question) -> str:
    """Returns a sentence on why the built-in model would answer without this lesson, or "" if it would use it."""
    lesson = load(digest)
    if lesson is None:
        return "The lesson is no longer stored."
    server = BuiltinServer.objects.current()
    return lesson.why_stale(question, Identity(server.reader, server.screen) if server and server.reader else None)
