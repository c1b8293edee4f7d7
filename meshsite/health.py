from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.db.models.functions import Now
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from procrastinate.contrib.django.models import ProcrastinateWorker

from agents.background.models import SILENCE_MEANS_GONE
from decisions.routing import builtin_status


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Reports on the database, workers and built-in model. It gives 200 as long as the database answers."""
    try:
        worker = ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - SILENCE_MEANS_GONE).exists()
        return JsonResponse({"database": True, "worker": worker, "builtin_model": builtin_status().state})
    except Error:
        return JsonResponse({"database": False, "worker": False, "builtin_model": "failed"}, status=503)
