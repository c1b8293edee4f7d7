"""Housekeeping for the job queue. Every job is safe to run twice, since its work is fenced in the database."""

from contextlib import suppress

from django.core.management import call_command
from procrastinate.contrib.django import app
from procrastinate.exceptions import ConnectorException

from decisions.database import in_db_thread

WORKER_SILENCE_MEANS_GONE_SECONDS = 15
KEEP_FAILED_JOBS_HOURS = 72


@app.periodic(cron="* * * * * */5")
@app.task(name="agents.retry_stalled_jobs", queue="maintenance")
async def retry_stalled_jobs(timestamp: int) -> None:
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=WORKER_SILENCE_MEANS_GONE_SECONDS):
        # Another worker's sweep may have got there first.
        with suppress(ConnectorException):
            await app.job_manager.retry_job(job)


@app.periodic(cron="17 * * * *")
@app.task(name="agents.tidy", queue="maintenance")
async def tidy(timestamp: int) -> None:
    await app.job_manager.delete_old_jobs(
        KEEP_FAILED_JOBS_HOURS, include_failed=True, include_cancelled=True, include_aborted=True
    )
    await in_db_thread(call_command)("clearsessions")
