"""The periodic jobs that check for alerts and send webhooks. Each is safe to run on several workers at once."""

from procrastinate.contrib.django import app

from agents.monitoring import alerts, outbox, sending
from decisions.database import in_db_thread


@app.periodic(cron="* * * * * */3")
@app.task(name="monitoring.send", queue="maintenance")
async def send(timestamp: int) -> None:
    await sending.send_due()


@app.periodic(cron="* * * * *")
@app.task(name="monitoring.check", queue="maintenance", lock="monitoring.check")
async def check(timestamp: int) -> None:
    await in_db_thread(alerts.check)()
    await in_db_thread(outbox.report_checkpoint)()


@app.periodic(cron="23 * * * *")
@app.task(name="monitoring.prune", queue="maintenance")
async def prune(timestamp: int) -> None:
    await in_db_thread(outbox.prune)()
    await in_db_thread(alerts.prune)()
