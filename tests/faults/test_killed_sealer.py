"""A worker that is killed while it seals leaves a whole seal or none, and the next one goes on from there."""

from agents.sealing import sealer
from agents.sealing.models import Entry, Seal
from tests.agents.sealing.ledger import call_with_bodies, problems
from tests.faults.scene import kill
from tests.faults.traps import sql, write_held
from tests.support.installation import eventually


def test_a_kill_before_or_during_a_seals_commit_raises_no_alarm(agent, workers):
    for at_commit, seals_left in ((False, 0), (True, 2)):
        call_with_bodies(agent)
        with write_held("INSERT", "sealing_seal", "NEW.kind = 'rows'", at_commit=at_commit) as reached:
            worker = workers.start()
            backend = reached()
            kill(worker)
        eventually(lambda pid=backend: not sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", pid))
        assert (Seal.objects.count(), problems()) == (seals_left, [])

    call_with_bodies(agent)
    workers.start().wait_until(lambda: not sealer.lanes_with_rows())
    assert (Entry.objects.filter(kind="call").count(), problems()) == (3, [])
