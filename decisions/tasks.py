"""The periodic jobs that run `decisions.maintenance`."""

from procrastinate.contrib.django import app

from decisions import maintenance, totals
from decisions.database import in_db_thread


@app.periodic(cron="* * * * * */15")
@app.task(name="decisions.fail_abandoned_calls", queue="maintenance")
async def fail_abandoned_calls(timestamp: int) -> None:
    await in_db_thread(maintenance.fail_abandoned_calls)()


@app.periodic(cron="* * * * *")
@app.task(name="decisions.prune_expired_bodies", queue="maintenance")
async def prune_expired_bodies(timestamp: int) -> None:
    await in_db_thread(maintenance.prune_expired_bodies)()


@app.periodic(cron="23 * * * *")
@app.task(name="decisions.merge_totals", queue="maintenance")
async def merge_totals(timestamp: int) -> None:
    await in_db_thread(totals.merge_past_days)()
