"""The task for runs, and housekeeping for the job queue. Every job is safe to run twice."""

from contextlib import suppress

from django.apps import apps
from django.core.management import call_command
from django.db.models.functions import Now
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob
from procrastinate.exceptions import ConnectorException

from agents.background.models import SILENCE_MEANS_GONE, Leased
from agents.live import EVERYONE, announce
from agents.models.submissions import KEPT_FOR, Submission
from agents.runs.turns import carry_out_run
from decisions.database import in_db_thread

KEEP_FAILED_JOBS_HOURS = 72

app.task(name="finders.carry_out_run", queue="runs")(carry_out_run)


@app.periodic(cron="* * * * * */5")
@app.task(name="agents.retry_stalled_jobs", queue="maintenance")
async def retry_stalled_jobs(timestamp: int) -> None:
    """Puts back the jobs of workers that have gone silent, which also frees those jobs' locks."""
    for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=SILENCE_MEANS_GONE.seconds):
        # Another worker's sweep may have got there first.
        with suppress(ConnectorException):
            await app.job_manager.retry_job(job)


# The aliases are earlier names, which jobs in an upgraded queue may still have.
@app.periodic(cron="* * * * * */3")
@app.task(
    name="agents.sweep",
    aliases=["finders.requeue_abandoned_runs", "audit.requeue_dropped_replays"],
    queue="maintenance",
)
async def sweep(timestamp: int) -> None:
    await in_db_thread(requeue_abandoned_work)()


def requeue_abandoned_work() -> None:
    """Queues a job for each piece of unfinished work, of any kind, that nobody holds and no job is waiting for."""
    waiting = list(ProcrastinateJob.objects.filter(status="todo").values_list("task_name", "args"))
    for model in apps.get_models():
        if issubclass(model, Leased):
            for job in (row.job for row in model.abandoned().order_by("pk")):
                if (job.task, job.arguments) not in waiting:
                    job.enqueue()
                    waiting.append((job.task, job.arguments))


@app.periodic(cron="17 * * * *")
@app.task(name="agents.tidy", queue="maintenance")
async def tidy(timestamp: int) -> None:
    """Deletes old failed jobs, old submissions and expired sessions, and closes those sessions' idle sockets."""
    await app.job_manager.delete_old_jobs(
        KEEP_FAILED_JOBS_HOURS, include_failed=True, include_cancelled=True, include_aborted=True
    )
    await in_db_thread(Submission.objects.filter(created_at__lt=Now() - KEPT_FOR).delete)()
    await in_db_thread(call_command)("clearsessions")
    await in_db_thread(announce)(EVERYONE)
