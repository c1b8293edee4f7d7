"""A worker that is killed while it erases leaves each match whole or erased, and the next one finishes the erasure."""

from agents.erasure import actions
from agents.erasure.models import Erasure
from agents.erasure.receipts import Receipt
from decisions.models import Call, CallBody
from tests.agents.conversations.talking import Talk, fresh
from tests.agents.erasure.dumps import columns_holding
from tests.agents.erasure.planting import BYSTANDER, NAME, SURNAME, searched
from tests.agents.sealing.ledger import call_with_bodies, problems
from tests.faults.scene import kill
from tests.faults.traps import write_held


def test_after_a_kill_between_two_kinds_of_match_everything_is_erased_and_counted_once(
    agent, administrator, workers, tmp_path
):
    message = Talk(administrator).conversation.messages.create(kind="said", status="handled", text=f"{NAME} rang.")
    call, other = call_with_bodies(agent, NAME), call_with_bodies(agent, BYSTANDER)
    erasure = searched(by=administrator)
    actions.erase(erasure, by=administrator)

    with write_held("DELETE", "decisions_callbody", f"OLD.call_id = {call.pk}") as held:
        worker = workers.start()
        held()
        kill(worker)
    assert (fresh(message).text, fresh(call).pruned_at, CallBody.objects.count()) == ("[erased]", None, 2)
    assert problems() == []

    workers.replace_the_dead().wait_until(Erasure.objects.filter(stage="erased").exists)
    receipt = Receipt.of(fresh(erasure))
    assert (receipt.erased, receipt.calls) == ({"message": 1, "call": 1}, 1)
    assert list(Call.objects.filter(erased_at=None, body__isnull=False)) == [other]
    assert (columns_holding(SURNAME, tmp_path), problems()) == (set(), [])
