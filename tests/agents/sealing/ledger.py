"""A small ledger with every kind of row, and what verifying says of it."""

import hashlib

from django.db import connection
from django.utils import timezone

from agents.models import Event
from agents.review.models import Label
from agents.sealing import sealer
from agents.sealing.models import Seal
from agents.sealing.verifying import Verifier
from decisions import maintenance
from decisions.models import Call, CallBody
from tests.agents.ledger.calls import judge, row
from tests.support.database import as_owner

ANSWERS = [{"id": "next", "type": "choice", "choice": "reply", "probabilities": [["reply", 0.96], ["ignore", 0.04]]}]


def call_with_bodies(agent, reference="", **fields):
    request, response = b'{"state": "Is the kettle on?"}', b'{"answers": {}}'
    digests = {"request_sha256": hashlib.sha256(request).hexdigest()}
    if fields.get("outcome") == "pending":
        response = None
    else:
        digests |= {"response_sha256": hashlib.sha256(response).hexdigest(), "answers": ANSWERS, "cost": "0.00002"}
    call = row(agent, **digests | fields)
    CallBody.objects.create(call=call, request=request, response=response, reference=reference)
    return call


def label(verdict):
    return Label.objects.create(verdict=verdict, case="c", subject="triage", option="reply", via="picked", author="ada")


def fill(agent, rounds=3):
    """Seals each round: three calls, of which one is then pruned and one erased, a verdict, a label and an event."""
    for number in range(rounds):
        kept, pruned, erased = (call_with_bodies(agent, f"case-{number}-{n}") for n in range(3))
        label(judge(kept))
        Event.log(None, "changed a setting", f"Round {number}", agent=agent if number % 2 else None)
        sealer.seal_all()
        maintenance.remove_bodies(Call.objects.filter(pk=pruned.pk))
        maintenance.erase_bodies(Call.objects.filter(pk=erased.pk))
    return sealer.seal_all()


def problems(*checkpoints):
    verifier = Verifier()
    found = [problem for page in verifier.pages() for problem in page]
    return [*map(str, found), *(str(problem) for line in checkpoints for problem in verifier.against(line))]


def named():
    return {problem.subject for page in Verifier().pages() for problem in page}


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def forge_pruning(cursor, call):
    cursor.execute("UPDATE decisions_call SET pruned_at = %s WHERE id = %s", [timezone.now(), call.pk])
    cursor.execute("DELETE FROM decisions_callbody WHERE call_id = %s", [call.pk])


def cut_back_to(number):
    """Deletes the later seals, and queues their rows again."""
    with as_owner() as owner:
        owner.execute(
            "WITH cut AS (DELETE FROM sealing_entry WHERE seal_number > %s RETURNING kind, row_id) "
            "INSERT INTO decisions_unsealed (kind, row_id) TABLE cut",
            [number],
        )
        Seal.objects.filter(number__gt=number).delete()
