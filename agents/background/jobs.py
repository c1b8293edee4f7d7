"""Puts jobs on the queue as part of the caller's transaction."""

from typing import Any, NamedTuple

from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.manager import JobManager

# A worker swaps the app's connector for a pool of its own, which would commit the job apart from the caller's work.
_in_djangos_transaction = JobManager(DjangoConnector())


class Job(NamedTuple):
    """A call of the task with this name. Jobs that share a `lock` run one at a time, in the order they were queued."""

    task: str
    arguments: dict[str, Any]
    lock: str | None = None

    def enqueue(self) -> None:
        """Queues the job if and when the current transaction commits."""
        task = app.configure_task(self.task, allow_unknown=False, lock=self.lock)
        _in_djangos_transaction.defer_job(task.make_new_job(**self.arguments))
