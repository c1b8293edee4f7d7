"""The address that load balancers and monitors ask whether this process can do its work."""

import time
from functools import lru_cache

from asgiref.sync import sync_to_async
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection, transaction
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.decorators import async_only_middleware
from django.views.decorators.cache import never_cache
from procrastinate.contrib.django.models import ProcrastinateWorker

from agents.background.models import SILENCE_MEANS_GONE
from decisions.database import STATEMENT_TIMEOUT_MS
from decisions.routing import builtin_status
from meshsite.middleware import AsyncView

# Anyone may ask, so a write that succeeds stands for this long.
SECONDS_BETWEEN_WRITES = 5


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Reports on the database, workers and built-in model. It gives 200 as long as the database can be written."""
    try:
        _write_once_during(int(time.monotonic() / SECONDS_BETWEEN_WRITES))
        worker = ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - SILENCE_MEANS_GONE).exists()
        return JsonResponse({"database": True, "worker": worker, "builtin_model": builtin_status().state})
    except Error:
        return JsonResponse({"database": False, "worker": False, "builtin_model": "failed"}, status=503)


@async_only_middleware
def answer_probes(get_response: AsyncView) -> AsyncView:
    """Answers /healthz before the Host header is checked, since a probe names a pod or a machine by its address."""

    async def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info == "/healthz" and request.method in ("GET", "HEAD"):
            response = await sync_to_async(healthz)(request)
            response["Content-Length"] = len(response.content)
            return response
        return await get_response(request)

    return middleware


@lru_cache(maxsize=1)
def _write_once_during(period: int) -> None:
    """Writes a new table, which needs new room on the disk. A full disk may still let a row be updated in place."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL statement_timeout = {STATEMENT_TIMEOUT_MS}")
        cursor.execute("CREATE TEMPORARY TABLE health_probe ON COMMIT DROP AS SELECT 1 AS written")
