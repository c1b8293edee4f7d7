"""
The ledger. Calls and verdicts are kept for good, so they hold only our own words, ids and positions.
Everything that can quote a person is in the call's body, which can be pruned.

The database refuses to change a closed row, and `agents.sealing.rows` must class every column.
"""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.functions import RandomUUID
from django.db import models
from django.utils import timezone

from decisions.errors import ErrorKind
from decisions.providers.wires import SYSTEM_ONE


class Outcome(models.TextChoices):
    PENDING = "pending"
    ANSWERED = "answered"
    FAILED = "failed"
    REFUSED = "refused"


class Call(models.Model):
    """One request to a model: who asked, where it went, what came back and what it cost."""

    agent = models.ForeignKey("agents.Agent", on_delete=models.PROTECT, related_name="calls", db_index=False)
    purpose = models.CharField()
    # No foreign key: a call outlives the run, message or token that caused it.
    cause_kind = models.CharField(blank=True)
    cause_id = models.BigIntegerField(null=True, blank=True)
    version_id = models.BigIntegerField(null=True, blank=True, help_text="The version of a named decision that asked.")
    shortened = models.BooleanField(db_default=False, default=False, help_text="Only the start of the text was read.")

    native = models.BooleanField(default=True, help_text="False when a text classifier answered.")
    wire = models.CharField(db_default=SYSTEM_ONE.name, default=SYSTEM_ONE.name, help_text="The format of its bodies.")
    provider = models.CharField()
    payer = models.CharField(blank=True)
    requested_model = models.CharField(blank=True)
    served_model = models.CharField(blank=True)
    request_id = models.CharField("provider's request id", blank=True)

    outcome = models.CharField(choices=Outcome, default=Outcome.PENDING)
    error_kind = models.CharField(blank=True, choices=[(kind.value, kind.value) for kind in ErrorKind])
    error = models.TextField(blank=True)
    # A list in the order asked; see `decisions.ledger.stored_answers`.
    answers = models.JSONField(default=list, blank=True)

    latency_ms = models.PositiveIntegerField(null=True, blank=True)
    input_tokens = models.BigIntegerField(null=True, blank=True)
    output_tokens = models.BigIntegerField(null=True, blank=True)
    passes = models.BigIntegerField(null=True, blank=True, help_text="Reader passes, on the built-in model.")
    lessons = ArrayField(
        models.CharField(), blank=True, default=list, db_default=[], help_text="Digests of the lessons that answered."
    )
    cost = models.DecimalField(max_digits=20, decimal_places=12, null=True, blank=True, help_text="Dollars.")
    reserved = models.DecimalField(
        max_digits=20, decimal_places=12, default=0, help_text="Counts against the spend cap while the cost is unknown."
    )

    request_sha256 = models.CharField(blank=True)
    response_sha256 = models.CharField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    abandoned_after = models.DateTimeField(help_text="Still pending by then, its process is taken to have died.")
    pruned_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True, help_text="Its text was erased on request.")

    class Meta:
        indexes = [
            models.Index(name="call_by_agent", fields=["agent", "-id"]),
            # Serves every mix of the ledger's filters; see `agents.ledger.listing`.
            models.Index(
                name="call_by_kind",
                fields=["agent", "purpose", "outcome", "requested_model", "served_model", "created_at", "id"],
            ),
            models.Index(name="call_by_time", fields=["created_at"]),
            models.Index(name="call_with_body", fields=["agent", "created_at"], condition=models.Q(pruned_at=None)),
            models.Index(name="call_by_cause", fields=["cause_kind", "cause_id"]),
            models.Index(name="call_by_request_id", fields=["request_id"], condition=~models.Q(request_id="")),
            models.Index(name="call_pending", fields=["abandoned_after"], condition=models.Q(outcome="pending")),
        ]

    def __str__(self) -> str:
        return f"Call {self.pk}"


class CallBody(models.Model):
    """A call's exact request and response. They are bytes, because `jsonb` reorders keys and rejects NUL."""

    call = models.OneToOneField(Call, primary_key=True, on_delete=models.PROTECT, related_name="body")
    request = models.BinaryField()
    response = models.BinaryField(null=True)
    reference = models.CharField(blank=True, db_default="", default="", help_text="The caller's own name for the case.")
    salt = models.UUIDField(null=True, db_default=RandomUUID(), help_text="Hides the reference in its seal.")

    class Meta:
        indexes = [models.Index(name="body_by_reference", fields=["reference"], condition=~models.Q(reference=""))]

    def __str__(self) -> str:
        return f"Bodies of call {self.pk}"


class Verdict(models.Model):
    """How a caller used one answer: the threshold that it applied, and what it did next."""

    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="verdicts")
    question = models.CharField()
    choice = models.CharField(blank=True, help_text="Blank when the call failed or the classifier abstained.")
    probability = models.FloatField(null=True, blank=True)
    threshold = models.FloatField()
    accepted = models.BooleanField()
    shadow = models.BooleanField(default=False)
    screened = models.BooleanField(default=False)
    followed = models.CharField(help_text='What happened next, such as "stayed silent".')

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.question}: {self.followed}"
