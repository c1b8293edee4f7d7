"""An outside client's names show in lists and exports while their requests are kept, and that is logged."""

import pytest

from agents.ledger.bodies import READ_A_BODY
from agents.ledger.names import LONGEST_FOR_A_LIST
from agents.models import Event
from agents.web.downloads import DOWNLOADED
from decisions.askers import Cause
from decisions.maintenance import remove_bodies_of
from decisions.models import CallBody
from decisions.questions import Choice
from tests.agents.ledger.calls import LEDGER
from tests.agents.ledger.test_exports import pieces_of
from tests.decisions.asking import ask
from tests.support.cast import signed_in
from tests.support.database import as_owner

ILLNESS = {"illness": Choice("What has Bob got?", {"gout": None, "flu": None})}


def text_at(tail, user):
    reply = signed_in(user).get(LEDGER + tail)
    return b"".join(pieces_of(reply)).decode() if reply.streaming else reply.text


@pytest.mark.parametrize(
    ("tail", "through"), [("", "the ledger's list"), ("export.csv", "an export"), ("export.jsonl", "an export")]
)
def test_names_show_with_one_event_until_they_are_pruned(agent, auditor, decision_model, tail, through):
    first, second = (ask(agent, ILLNESS, foreign_names=True, cause=Cause("token", 0)).call for _ in range(2))
    ask(agent)
    kept = text_at(tail, auditor)
    assert "gout" in kept
    assert "#1" not in kept
    assert "Bob" not in kept

    remove_bodies_of("token", [0])
    pruned = text_at(tail, auditor)
    assert "gout" not in pruned
    assert "#1" in pruned
    event = Event.objects.exclude(action=DOWNLOADED).get()
    assert (event.username, event.agent, event.action) == ("audrey", agent, READ_A_BODY)
    assert event.detail == f"Calls {first.pk}, {second.pk}, names only, through {through}"


def test_a_list_leaves_a_long_request_unread_and_an_export_does_not(agent, auditor, decision_model):
    call = ask(agent, ILLNESS, foreign_names=True).call
    with as_owner():
        CallBody.objects.update(request=bytes(call.body.request) + b" " * LONGEST_FOR_A_LIST)
    assert "gout" not in text_at("", auditor)
    assert not Event.objects.exists()
    assert "gout" in text_at("export.csv", auditor)
