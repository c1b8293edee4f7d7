"""The API of webhooks and their deliveries, for administrators. No reply holds a URL, and a secret is given once."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema, Status
from pydantic import StrictBool

from agents.access import require_administrator
from agents.monitoring import webhooks
from agents.monitoring.forms import WebhookForm
from agents.monitoring.models import Delivery, Webhook
from agents.web.api import Input, TokenRequest, invalid
from agents.web.paging import Paging

W = "/webhooks/{int:id}"

router = Router(tags=["Monitoring"])


class WebhookChange(Input):
    """What is left out stays as it is."""

    url: str = ""
    alerts: StrictBool = True
    runs: StrictBool = False
    cases: StrictBool = False
    references: StrictBool = Field(False, description="Sends each case with its caller's reference.")
    checkpoints: StrictBool = False
    paused: StrictBool = False


class NewWebhook(WebhookChange):
    """By default it reports only alerts."""

    url: str = Field(examples=["https://example.org/meshsite"])


class WebhookOut(Schema):
    id: int
    origin: str | None = Field(description="The URL's scheme, host and port. Null if no known secret key opens it.")
    alerts: bool
    runs: bool
    cases: bool
    references: bool
    checkpoints: bool
    paused: bool
    created_at: datetime


class WebhookWithSecret(WebhookOut):
    secret: str = Field(description="Signs each delivery. It is not shown again.")


class DeliveryQuery(Paging):
    status: Delivery.Progress | None = None


class DeliveryOut(Schema):
    id: int
    message_id: str = Field(description="The `webhook-id` header.")
    type: Delivery.Type
    about: str
    created_at: datetime
    status: Delivery.Progress
    attempts: int
    attempted_at: datetime | None
    next_attempt_at: datetime | None
    http_status: int | None
    error: str | None

    @staticmethod
    def resolve_next_attempt_at(delivery: Delivery) -> datetime | None:
        return delivery.due_at if delivery.status == Delivery.Progress.WAITING else None

    @staticmethod
    def resolve_error(delivery: Delivery) -> str | None:
        return delivery.error or None


class DeliveryPage(Schema):
    items: list[DeliveryOut]
    next_cursor: str | None


class Requeued(Schema):
    queued: int


@router.get("/webhooks", response=list[WebhookOut], summary="List the webhooks")
def list_webhooks(request: TokenRequest) -> QuerySet[Webhook]:
    require_administrator(request.user)
    return Webhook.objects.all()


@router.post("/webhooks", response={201: WebhookWithSecret}, summary="Add a webhook")
def add_webhook(request: TokenRequest, data: NewWebhook) -> Status[dict[str, Any]]:
    require_administrator(request.user)
    form = _submitted(Webhook(), data, request)
    return Status(201, _with_secret(form.instance, form.secret))


@router.get(W, response=WebhookOut, summary="Read a webhook")
def read_webhook(request: TokenRequest, id: int) -> Webhook:
    return webhooks.webhook_for(request.user, id)


@router.patch(W, response=WebhookOut, summary="Change a webhook")
@transaction.atomic
def change_webhook(request: TokenRequest, id: int, data: WebhookChange) -> Webhook:
    _submitted(webhooks.webhook_for(request.user, id, lock=True), data, request)
    return webhooks.webhook_for(request.user, id)


@router.delete(W, response={204: None}, summary="Delete a webhook and its deliveries")
@transaction.atomic
def delete_webhook(request: TokenRequest, id: int) -> Status[None]:
    webhooks.delete(webhooks.webhook_for(request.user, id, lock=True), by=request.user)
    return Status(204, None)


@router.post(f"{W}/secret", response=WebhookWithSecret, summary="Replace a webhook's secret")
@transaction.atomic
def replace_webhook_secret(request: TokenRequest, id: int) -> dict[str, Any]:
    webhook = webhooks.webhook_for(request.user, id, lock=True)
    return _with_secret(webhook, webhooks.replace_secret(webhook, by=request.user))


@router.post(f"{W}/test", response={202: DeliveryOut}, summary="Queue a test delivery")
@transaction.atomic
def test_webhook(request: TokenRequest, id: int) -> Status[Delivery]:
    return Status(202, webhooks.send_test(webhooks.webhook_for(request.user, id, lock=True), by=request.user))


@router.get(f"{W}/deliveries", response=DeliveryPage, summary="List a webhook's deliveries, newest first")
def list_deliveries(request: TokenRequest, id: int, query: Query[DeliveryQuery]) -> dict[str, Any]:
    deliveries = webhooks.webhook_for(request.user, id).deliveries.all()
    page, next_cursor = query.newest_of(deliveries.filter(status=query.status) if query.status else deliveries)
    return {"items": page, "next_cursor": next_cursor}


@router.post(f"{W}/resend", response={202: Requeued}, summary="Send every undelivered message again")
def resend_undelivered(request: TokenRequest, id: int) -> Status[dict[str, int]]:
    return _send_again(request, id, None)


@router.post(f"{W}/deliveries/{{int:delivery_id}}/resend", response={202: Requeued}, summary="Send a delivery again")
def resend_delivery(request: TokenRequest, id: int, delivery_id: int) -> Status[dict[str, int]]:
    return _send_again(request, id, delivery_id)


@transaction.atomic
def _send_again(request: TokenRequest, id: int, delivery_id: int | None) -> Status[dict[str, int]]:
    webhook = webhooks.webhook_for(request.user, id, lock=True)
    return Status(202, {"queued": webhooks.send_again(webhook, delivery_id, by=request.user)})


def _submitted(webhook: Webhook, data: WebhookChange, request: TokenRequest) -> WebhookForm:
    form = WebhookForm.amending(webhook, data.model_dump(exclude_unset=True), by=request.user)
    if not form.submit():
        raise invalid(form.errors)
    return form


def _with_secret(webhook: Webhook, secret: str) -> dict[str, Any]:
    return WebhookOut.from_orm(webhook).model_dump() | {"secret": secret}
