"""Alerts and their rules, and webhooks and their deliveries. They hold ids and figures, and nobody's text."""

import base64
import secrets
import uuid
from typing import Self

import httpx
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse

from agents.models import Agent
from decisions.secrets import UnreadableKey, seal, unseal


def _percent(highest: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(1), MaxValueValidator(highest)]


class AlertRules(models.Model):
    """When alerts fire. There is one row at most, and a blank figure turns its alert off."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    failure_percent = models.PositiveSmallIntegerField(null=True, blank=True, default=20, validators=_percent(99))
    accuracy_percent = models.PositiveSmallIntegerField(null=True, blank=True, validators=_percent(100))
    cap_percent = models.PositiveSmallIntegerField(null=True, blank=True, default=90, validators=_percent(100))
    other_model = models.BooleanField(default=True)

    def __str__(self) -> str:
        return "Rules for alerts"

    @classmethod
    def load(cls) -> Self:
        return cls.objects.first() or cls()

    @classmethod
    def locked(cls) -> Self:
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


class Alert(models.Model):
    """One spell of trouble. `agents.monitoring.wording` puts it in words."""

    class Kind(models.TextChoices):
        FAILURES = "failures", "Calls are failing"
        MODEL = "model", "Another model is answering"
        ACCURACY = "accuracy", "Accuracy is low"
        CAP = "cap", "A cap is nearly spent"
        VERIFICATION = "verification", "The ledger failed verification"

    class Ending(models.TextChoices):
        RECOVERED = "recovered", "It is back to normal."
        ACCEPTED = "accepted", "An administrator accepted the new model."
        TURNED_OFF = "turned_off", "This kind of alert was turned off."
        NOTHING_TO_JUDGE = "nothing_to_judge", "What it watched is gone, or has too little recent use to judge."

    kind = models.CharField(choices=Kind)
    key = models.CharField(blank=True, help_text="Tells apart the things that one kind of alert watches.")
    agent = models.ForeignKey(Agent, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    figures = models.JSONField(default=dict, help_text="As they stood when it fired.")
    fired_at = models.DateTimeField(db_default=Now())
    calm_since = models.DateTimeField(null=True, blank=True, help_text="Since when every check has found it well.")
    cleared_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(choices=Ending, blank=True)
    acknowledged_by = models.CharField(blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(name="one_open_alert", fields=["kind", "key"], condition=Q(cleared_at=None))
        ]

    def __str__(self) -> str:
        return f"Alert {self.pk}"


class ExpectedModel(models.Model):
    """A model that may answer in place of the one asked for: the first that did, or one that was accepted since."""

    pk = models.CompositePrimaryKey("requested", "served")
    requested = models.CharField()
    served = models.CharField()

    def __str__(self) -> str:
        return f"{self.served} for {self.requested}"


class Webhook(models.Model):
    """An address to which Meshsite reports. The address is sealed like the secret, since it can hold one."""

    sealed_url = models.TextField()
    sealed_secret = models.TextField()
    alerts = models.BooleanField(default=True)
    runs = models.BooleanField(default=False)
    cases = models.BooleanField(default=False)
    references = models.BooleanField(default=False, help_text="Whether a case is sent with its caller's reference.")
    checkpoints = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Webhook {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])

    @property
    def origin(self) -> str | None:
        """The part of its address that is shown. It is None if no known secret key opens the address."""
        try:
            url = httpx.URL(unseal(self.sealed_url))
        except UnreadableKey:
            return None
        return f"{url.scheme}://{url.netloc.decode()}"

    def renew_secret(self) -> str:
        """Sets a new signing secret, without saving, and returns it."""
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        self.sealed_secret = seal(secret)
        return secret


class Delivery(models.Model):
    """One message to one webhook. Names and references are not kept here, but looked up for each attempt."""

    class Type(models.TextChoices):
        ALERT_FIRED = "alert.fired"
        ALERT_CLEARED = "alert.cleared"
        RUN_FINISHED = "run.finished"
        RUN_FAILED = "run.failed"
        RUN_CANCELLED = "run.cancelled"
        CASE_ANSWERED = "case.answered"
        CHECKPOINT = "ledger.checkpoint"
        TEST = "webhook.test"

    class Progress(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, on_delete=models.CASCADE, related_name="deliveries", db_index=False)
    uuid = models.UUIDField(default=uuid.uuid4)
    type = models.CharField(choices=Type)
    about = models.CharField(help_text='Such as "Run 7". Messages about one thing are sent in order.')
    agent = models.ForeignKey(Agent, null=True, blank=True, on_delete=models.PROTECT, related_name="+", db_index=False)
    facts = models.JSONField(default=dict)
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    status = models.CharField(choices=Progress, default=Progress.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Since it was queued, or last sent again.")
    due_at = models.DateTimeField(db_default=Now(), help_text="When a waiting one is next tried.")
    held_until = models.DateTimeField(null=True, blank=True, help_text="Set while a worker is sending it.")
    attempted_at = models.DateTimeField(null=True, blank=True)
    http_status = models.PositiveSmallIntegerField(null=True, blank=True)
    error = models.TextField(blank=True, help_text="Our own words. The receiver's reply is never read.")

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(name="delivery_by_webhook", fields=["webhook", "id"]),
            models.Index(name="delivery_about", fields=["webhook", "about"]),
            models.Index(name="delivery_waiting", fields=["webhook", "due_at", "id"], condition=Q(status="waiting")),
            models.Index(name="delivery_held", fields=["webhook"], condition=Q(held_until__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"

    @property
    def message_id(self) -> str:
        """The `webhook-id` header, which is the same in every attempt."""
        return f"msg_{self.uuid.hex}"
