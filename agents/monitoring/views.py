"""Settings, Alerts and Webhooks: the administrators' pages."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from agents.access import SignedInRequest, require_administrator
from agents.monitoring import alerts, webhooks
from agents.monitoring.forms import RulesForm, WebhookForm
from agents.monitoring.models import Alert, AlertRules, Delivery, Webhook
from agents.monitoring.wording import account_of

PAGE_SIZE = 25
# The list of deliveries refreshes itself while one is due within this time.
SOON = timedelta(minutes=1)


@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def alert_list(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    rules = AlertRules.locked() if request.method == "POST" else AlertRules.load()
    form = RulesForm(_posted(request), instance=rules, by=request.user)
    if form.submit():
        form.report_saved(request)
        return redirect("alerts")
    listed = Alert.objects.select_related("agent").order_by(F("cleared_at").desc(nulls_first=True), "-pk")
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [(alert, account_of(alert)) for alert in page]
    heard = Webhook.objects.filter(alerts=True, paused=False).exists()
    return render(request, "monitoring/alerts.html", {"form": form, "page": page, "rows": rows, "heard": heard})


@require_POST
def acknowledge(request: SignedInRequest, id: int) -> HttpResponse:
    require_administrator(request.user)
    alerts.acknowledge(get_object_or_404(Alert, pk=id), by=request.user)
    return redirect("alerts")


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@transaction.atomic
def webhook_list(request: SignedInRequest) -> HttpResponse:
    require_administrator(request.user)
    form = WebhookForm(_posted(request), instance=Webhook(), by=request.user)
    if form.submit():
        return render(request, "monitoring/secret.html", {"webhook": form.instance, "secret": form.secret})
    rows = [(webhook, webhook.deliveries.exclude(attempted_at=None).first()) for webhook in Webhook.objects.all()]
    return render(request, "monitoring/webhooks.html", {"form": form, "rows": rows})


@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
@transaction.atomic
def webhook_page(request: SignedInRequest, id: int) -> HttpResponse:
    webhook = webhooks.webhook_for(request.user, id, lock=request.method == "POST")
    form = WebhookForm(_posted(request), instance=webhook, by=request.user)
    if form.submit():
        form.report_saved(request)
        return redirect(webhook)
    page = Paginator(webhook.deliveries.all(), PAGE_SIZE).get_page(request.GET.get("page"))
    waiting = (delivery for delivery in page if delivery.status == Delivery.Progress.WAITING)
    context = {
        "webhook": webhook,
        "form": form,
        "page": page,
        "refreshes": any(delivery.due_at < timezone.now() + SOON for delivery in waiting),
        "undelivered": webhooks.undelivered(webhook).exists(),
    }
    return render(request, "monitoring/webhook.html", context)


@require_POST
@transaction.atomic
def replace_secret(request: SignedInRequest, id: int) -> HttpResponse:
    webhook = webhooks.webhook_for(request.user, id, lock=True)
    secret = webhooks.replace_secret(webhook, by=request.user)
    return render(request, "monitoring/secret.html", {"webhook": webhook, "secret": secret})


@require_POST
@transaction.atomic
def send_test(request: SignedInRequest, id: int) -> HttpResponse:
    webhook = webhooks.webhook_for(request.user, id, lock=True)
    webhooks.send_test(webhook, by=request.user)
    return redirect(webhook)


@require_POST
@transaction.atomic
def send_again(request: SignedInRequest, id: int, delivery_id: int | None = None) -> HttpResponse:
    webhook = webhooks.webhook_for(request.user, id, lock=True)
    count = webhooks.send_again(webhook, delivery_id, by=request.user)
    messages.success(request, f"{count:,} {'delivery is' if count == 1 else 'deliveries are'} queued again.")
    return redirect(webhook)


@require_POST
@transaction.atomic
def delete(request: SignedInRequest, id: int) -> HttpResponse:
    webhooks.delete(webhooks.webhook_for(request.user, id, lock=True), by=request.user)
    messages.success(request, f"Webhook {id} is deleted.")
    return redirect("webhooks")


def _posted(request: SignedInRequest) -> Any:
    return request.POST if request.method == "POST" else None
