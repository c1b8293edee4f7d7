"""200 sockets on one run of the demo: first an audience on one link, then 200 people who are each signed in."""

import asyncio
import re
import time
from collections import Counter

from tests.benchmarks.rig import cpu_seconds, ms, report, rig, spread
from tests.benchmarks.wire import socket_messages

VIEWERS = 200
PROVIDER_MS = 200
DONE = re.compile(rb'<li id="step-(\d+)" class="step done"')
# Deferred, it runs as the commit begins, so the times include the wait for the disk.
NOTE_COMMITS = """
    CREATE TABLE committed (run_id bigint, number int, at float8);
    CREATE FUNCTION note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO committed VALUES (NEW.run_id, NEW.number, extract(epoch FROM clock_timestamp())); RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER note_commit AFTER INSERT OR UPDATE ON finders_turn INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.done) EXECUTE FUNCTION note_commit()
"""
MAKE_LINK = "from agents.runs.viewers import make_link; print(make_link(Run.objects.last(), by=User.objects.last()))"


def main():
    with rig(people=VIEWERS, web_env={"DJANGO_SETTINGS_MODULE": "tests.benchmarks.counting_settings"}) as site:
        site.provider_takes(PROVIDER_MS)
        site.database.execute(NOTE_COMMITS)
        run_id = site.start_run()
        measure(site, "on one link", run_id, site.shell(MAKE_LINK), [{}] * VIEWERS)
        run_id = site.start_run()
        measure(site, "signed in", run_id, f"/runs/{run_id}/", site.cookies)


def measure(site, who, run_id, path, credentials):
    earlier_output = len(site.web.output)
    arrivals, cpu = asyncio.run(watch(site, f"{site.web.url}{path}live/0", credentials))
    committed = dict(site.database.execute("SELECT number, at FROM committed WHERE run_id = %s", [run_id]))
    assert len(committed) == site.value("SELECT turn_count FROM finders_run WHERE id = %s", run_id) > 0
    whole = sum(sorted(number for number, _ in viewer) == sorted(committed) for viewer in arrivals)
    delays = [at - committed[number] for viewer in arrivals for number, at in viewer]
    drawn = Counter(re.findall(r"Drew turn (\d+) at revision (\d+)", site.web.output[earlier_output:]))
    figure = f"{whole} got each of {len(committed)} turns once"
    report(f"{VIEWERS} viewers {who}", figure, "all of them", whole == VIEWERS)
    report("  From commit to socket", f"{spread(delays)}; {ms(cpu / len(committed))} of CPU a turn")
    figure = f"{drawn.total()} times for {len(drawn)} states (asked, answered, done)"
    report("  Turns were drawn", figure, "each once", drawn.total() == len(drawn) >= len(committed))


async def watch(site, url, credentials):
    """The worker starts only when all are in their seats."""
    sockets = [socket_messages(url, headers) for headers in credentials]
    await asyncio.gather(*map(anext, sockets))
    viewers = asyncio.gather(*map(turns_from, sockets))
    worker = await asyncio.to_thread(site.start_worker)
    cpu = cpu_seconds(site.web.pid)
    arrivals = await asyncio.wait_for(viewers, 600)
    cpu = cpu_seconds(site.web.pid) - cpu
    worker.stop()
    return arrivals, cpu


async def turns_from(socket):
    arrivals = []
    async for message in socket:
        arrivals += [(int(number), time.time()) for number in DONE.findall(message)]
        assert b'class="summary" data-status="failed"' not in message, "The run failed."
        if b'class="summary" data-status="finished"' in message:
            await socket.aclose()
    return arrivals
