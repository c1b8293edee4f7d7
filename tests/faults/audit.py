"""What has to hold after any fault."""

import hashlib
from collections import Counter

from procrastinate.contrib.django.models import ProcrastinateJob

from agents.conversations.models import Kind, Message
from agents.finders.models import Run, Turn
from decisions.models import Call, CallBody, Outcome, Verdict
from tests.agents.sealing.ledger import problems


def at_rest():
    unfinished = [
        Run.objects.filter(status__in=Run.ACTIVE),
        Message.objects.filter(status="pending"),
        Call.objects.filter(outcome=Outcome.PENDING),
        ProcrastinateJob.objects.filter(status__in=["todo", "doing"]).exclude(queue_name="maintenance"),
    ]
    return not any(rows.exists() for rows in unfinished)


def audit(provider, *, undisturbed=None, stopped=()):
    """Every run but the `stopped` ones must have gone just as `undisturbed` did."""
    assert at_rest()
    every_request_is_on_the_ledger(provider)
    every_result_in_use_has_an_answered_call()
    for run in Run.objects.exclude(pk__in=[run.pk for run in stopped]):
        assert course_of(run) == course_of(undisturbed)
    every_message_has_one_reply()
    assert problems() == []


def every_request_is_on_the_ledger(provider):
    """Each time that the same bytes were sent takes a row of its own."""
    sent = Counter(request.body for request in provider.posts if request.path.endswith("/systemone"))
    assert sent
    assert not sent - Counter(bytes(body.request) for body in CallBody.objects.all())
    for body in CallBody.objects.select_related("call"):
        assert body.call.request_sha256 == hashlib.sha256(body.request).hexdigest()


def every_result_in_use_has_an_answered_call():
    in_turns = [call for calls in Turn.objects.values_list("record__calls", flat=True) for call in calls]
    in_verdicts = list(Verdict.objects.exclude(probability=None).values_list("call", "question"))
    assert len(in_turns) == len(set(in_turns))
    assert len(in_verdicts) == len(set(in_verdicts))
    answered = Call.objects.filter(outcome=Outcome.ANSWERED, body__response__isnull=False)
    assert {*in_turns, *(call for call, _ in in_verdicts)} <= set(answered.values_list("pk", flat=True))


def every_message_has_one_reply():
    for message in Message.objects.filter(kind=Kind.SAID):
        assert (message.status, message.replies.count()) == ("handled", 1), message.notes
        purposes = message.judgements.values_list("verdict__call__purpose", "verdict__question")
        assert len(purposes) == len(set(purposes))


def course_of(run):
    """All that a run asked, did and found, without its ids and times."""
    run = Run.objects.get(pk=run.pk)
    turns = []
    for turn in run.turns.all():
        asked = list(Call.objects.filter(pk__in=turn.record["calls"]).order_by("pk"))
        record = turn.record | {"calls": [call.request_sha256 for call in asked], "totals": None}
        turns.append((turn.number, turn.done, record, Verdict.objects.filter(call__in=asked).count()))
    return {"turns": turns, **run.kind.as_object(), "id": None, "finder": None, "finder_name": None, "usage": None}


def lost_calls():
    """The calls that gave no answer, all of which must have been put down to an interruption."""
    lost = list(Call.objects.exclude(outcome=Outcome.ANSWERED).order_by("pk"))
    assert all((call.outcome, call.error_kind, call.answers) == ("failed", "interrupted", []) for call in lost)
    return lost
