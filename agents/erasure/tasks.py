"""The jobs of erasure. Queued jobs are stored under these names, so the names stay."""

from procrastinate.contrib.django import app

from agents.erasure.actions import discard_abandoned
from agents.erasure.work import carry_out_erasure
from decisions.database import in_db_thread

app.task(name="erasure.carry_out", queue="erasures")(carry_out_erasure)


@app.periodic(cron="*/5 * * * *")
@app.task(name="erasure.discard_abandoned", queue="maintenance")
async def discard_abandoned_searches(timestamp: int) -> None:
    await in_db_thread(discard_abandoned)()
