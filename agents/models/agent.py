"""Agents, and the roles that people hold on them."""

from decimal import Decimal

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from decisions.askers import Asker
from decisions.models.settings import MAX_RETENTION_DAYS
from decisions.providers.dialects import DIALECTS, EFFORTS


class Mode(models.TextChoices):
    """Whether an agent uses an optional decision. In shadow, it is asked and recorded but not acted on."""

    OFF = "off"
    SHADOW = "shadow"
    ON = "on"


def provider_types() -> dict[str, str]:
    """A function, so that a new row in the table of dialects needs no migration."""
    return {"": "Automatic"} | {name: dialect.label for name, dialect in DIALECTS.items()}


class Agent(models.Model):
    """An agent, with its provider account and switches. It is archived, never deleted, because the ledger names it."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)

    provider_url = models.CharField(max_length=500, blank=True, help_text="An OpenAI-compatible base URL, with /v1.")
    sealed_provider_key = models.TextField(blank=True, editable=False)
    provider_logprobs = models.BooleanField(
        "Ask for log-probabilities", default=True, help_text="Turn off for a model that rejects the request for them."
    )
    provider_type = models.CharField(choices=provider_types, blank=True, default="", db_default="")
    provider_tools = models.BooleanField("Offer tools", default=True, db_default=True)
    reasoning_effort = models.CharField(
        choices={"": "Automatic"} | {effort: effort.title() for effort in EFFORTS},
        blank=True,
        default="",
        db_default="",
    )
    primary_model = models.CharField(max_length=200, blank=True)
    fast_model = models.CharField(max_length=200, blank=True)
    heartbeat_model = models.CharField(max_length=200, blank=True)
    daily_spend_cap = models.DecimalField(
        max_digits=14,
        decimal_places=8,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text="Dollars of decisions per UTC day.",
    )

    body_retention_days = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_RETENTION_DAYS)],
        help_text="Days to keep its calls' bodies, if that is less than the installation's.",
    )

    capture = models.CharField("Task capture", choices=Mode, default=Mode.OFF)
    model_selection = models.CharField(choices=Mode, default=Mode.OFF)
    commitments = models.BooleanField(default=False)
    dreaming = models.BooleanField(default=False)

    archived = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                name="agent_retention_in_range", condition=models.Q(body_retention_days__range=(1, MAX_RETENTION_DAYS))
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def asker(self) -> Asker:
        """What `decisions` needs to know of this agent to route and pay for a call."""
        return Asker(
            agent_id=self.pk,
            name=self.name,
            provider_url=self.provider_url,
            sealed_provider_key=self.sealed_provider_key,
            fast_model=self.fast_model or self.primary_model,
            logprobs=self.provider_logprobs,
            daily_spend_cap=self.daily_spend_cap,
            provider_type=self.provider_type,
            reasoning_effort=self.reasoning_effort,
        )


class Role(models.TextChoices):
    """
    A member may talk to an agent, and nothing else. An auditor may read what it did. An operator may do both, and also
    give it work and change its settings.
    """

    MEMBER = "member"
    AUDITOR = "auditor"
    OPERATOR = "operator"


class Membership(models.Model):
    """One user's role on one agent."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="memberships")
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="memberships")
    role = models.CharField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(name="one_role_on_an_agent", fields=["user", "agent"])]

    def __str__(self) -> str:
        return f"{self.user} is {self.role} of {self.agent}"
