from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from agents.background.jobs import defer
from agents.finders.lease import abandoned_runs
from agents.finders.runner import carry_out
from decisions.database import in_db_thread


@app.task(name="finders.carry_out_run", queue="runs")
async def carry_out_run(run_id: int) -> None:
    await carry_out(run_id)


@app.periodic(cron="* * * * * */5")
@app.task(name="finders.requeue_abandoned_runs", queue="maintenance")
async def requeue_abandoned_runs(timestamp: int) -> None:
    await in_db_thread(_requeue_abandoned_runs)()


def _requeue_abandoned_runs() -> None:
    waiting = ProcrastinateJob.objects.filter(task_name=carry_out_run.name, status="todo")
    in_line = set(waiting.values_list("args__run_id", flat=True))
    for run_id in abandoned_runs().exclude(pk__in=in_line).order_by("pk").values_list("pk", flat=True):
        defer(carry_out_run, run_id=run_id)
