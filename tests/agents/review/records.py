"""Decisions to review: asked through the door, or written straight onto the ledger."""

from asgiref.sync import async_to_sync
from django.db import connection
from django.utils import timezone

from agents.conversations.purposes import PURPOSES, consult
from agents.finders.models import Finder, Run, RunFile, RunStatement
from agents.review.labels import add_label
from agents.review.models import Via
from decisions.models import Call, CallBody, Verdict


def captured(agent, message, *, shadow=True, cause=None):
    """Task capture's verdict on a message, from whichever model is the source."""
    inputs = {"message": message}
    return async_to_sync(consult)(PURPOSES["task_capture"], agent.asker, inputs, shadow=shadow, cause=cause).verdicts[0]


def call_of(agent, **fields):
    usual = {"purpose": "task_capture", "outcome": "answered", "requested_model": "jev-latest", "served_model": "jev-1"}
    return Call.objects.create(agent=agent, abandoned_after=timezone.now(), **usual | fields)


def decided(agent, choice, probability, *, threshold=0.95, shadow=False, screened=False, **call):
    other = "no" if choice == "yes" else "yes"
    known = [] if probability is None else [[choice, probability], [other, 1 - probability]]
    answers = [{"id": "task", "type": "noul", "choice": choice, "probabilities": known}]
    return Verdict.objects.create(
        call=call_of(agent, answers=answers, **call),
        question="task",
        choice=choice,
        probability=probability,
        threshold=threshold,
        accepted=probability is None or probability >= threshold,
        shadow=shadow,
        screened=screened,
        followed="noted",
    )


def labelled(verdict, option, by, via=Via.SAMPLE):
    return add_label(verdict, option, by=by, via=via)


def run_of(agent):
    finder = Finder.objects.get(slug="price-changes")
    run = Run.objects.create(
        agent=agent, finder=finder, folder_name="files", pdf=False, status="finished", **finder.search_fields()
    )
    RunFile.objects.create(run=run, number=1, name="minutes.txt", byte_count=1)
    return run


def judged(run, number, probability, text="The fee rises in May."):
    """A new verdict on a statement of the run, which replaces any earlier one."""
    call = call_of(run.agent, purpose="finder", cause_kind="run", cause_id=run.pk)
    CallBody.objects.create(call=call, request=b"{}")
    verdict = Verdict.objects.create(
        call=call,
        question=f"s{number}",
        choice="yes",
        probability=probability,
        threshold=run.threshold,
        accepted=probability >= run.threshold,
        followed="noted",
    )
    place = {"file": run.files.get(), "text": text, "plain": text, "start": 0, "end": len(text), "line": 1}
    RunStatement.objects.update_or_create(run=run, number=number, defaults=place | {"verdict": verdict})
    return verdict


def many_decided(agent, count):
    """Every hundredth from 0.50 to 0.99 equally often, all of them "yes"."""
    model = decided(agent, "yes", 0.5)
    columns = ", ".join(field.column for field in Call._meta.fields if not field.primary_key)
    with connection.cursor() as cursor:
        # Checking 200,000 foreign keys would take most of the test's time.
        cursor.execute(f"""
            SET LOCAL session_replication_role = replica;
            WITH calls AS (
                INSERT INTO decisions_call ({columns})
                SELECT {columns} FROM decisions_call, generate_series(2, {count}) WHERE id = {model.call_id}
                RETURNING id, 50 + (id - {model.call_id}) % 50 AS hundredths
            )
            INSERT INTO decisions_verdict
                (call_id, question, choice, probability, threshold, accepted, shadow, screened, followed)
            SELECT id, 'task', 'yes', hundredths / 100.0, 0.95, hundredths >= 95, true, false, 'noted' FROM calls;
            ANALYZE decisions_call, decisions_verdict
        """)
