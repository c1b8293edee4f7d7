from typing import Any

from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.manager import JobManager
from procrastinate.tasks import Task

# A worker swaps the app's connector for a pool of its own, which would commit the job apart from the caller's work.
_in_djangos_transaction = JobManager(DjangoConnector())


def defer(task: Task[Any, Any, Any], *, lock: str | None = None, **arguments: Any) -> None:
    """Queues a job that exists if and only if the current transaction commits. Jobs that share a lock run in order."""
    _in_djangos_transaction.defer_job(task.configure(lock=lock).make_new_job(**arguments))
