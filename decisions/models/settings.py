from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from decisions.database import in_db_thread
from decisions.limits import DEADLINE_SECONDS, SMALLEST_CONTEXT_TOKENS
from decisions.servers import SERVERS
from decisions.sources import SOURCE_LABELS, SOURCES_WITH_KEYS, Source

MAX_RETENTION_DAYS = 3650
MAX_DEADLINE_SECONDS = 300
MAX_CONTEXT_TOKENS = 10_000_000


def source_choices() -> list[tuple[str, str]]:
    """Lists the sources. Migrations name this function, not its result, so a new source needs none."""
    return [(source.value, label) for source, label in SOURCE_LABELS.items()]


def server_choices() -> list[tuple[str, str]]:
    return [(name, server.label) for name, server in SERVERS.items()]


class DecisionSettings(models.Model):
    """
    The installation's choice of decision model (its "Decision role"). There is one row.

    A source that takes a key has two attributes, such as `typesafe_model` and the encrypted `sealed_typesafe_key`.
    Those that are not columns below are properties, kept in `source_settings`.
    """

    id = models.SmallIntegerField(primary_key=True, default=1, editable=False)
    enabled = models.BooleanField("Use a decision model", default=True)
    source = models.CharField(choices=source_choices, default=Source.BUILTIN.value)
    typesafe_model = models.CharField(max_length=200, blank=True)
    sealed_typesafe_key = models.TextField(blank=True, editable=False)
    openrouter_model = models.CharField(max_length=200, blank=True)
    sealed_openrouter_key = models.TextField(blank=True, editable=False)
    self_hosted_url = models.CharField(max_length=500, blank=True)
    self_hosted_model = models.CharField(max_length=200, blank=True)
    sealed_self_hosted_key = models.TextField(blank=True, editable=False)
    self_hosted_deadline = models.FloatField(
        default=DEADLINE_SECONDS, validators=[MinValueValidator(0.1), MaxValueValidator(MAX_DEADLINE_SECONDS)]
    )
    self_hosted_server = models.CharField(blank=True, db_default="", default="", choices=server_choices)
    self_hosted_context_tokens = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(SMALLEST_CONTEXT_TOKENS), MaxValueValidator(MAX_CONTEXT_TOKENS)],
    )
    self_hosted_price = models.DecimalField(
        max_digits=10, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(0)]
    )
    source_settings = models.JSONField(default=dict, db_default={}, blank=True, editable=False)
    text_model = models.CharField(max_length=200, blank=True)
    body_retention_days = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(MAX_RETENTION_DAYS)]
    )
    # The thresholds that an administrator has changed, by purpose.
    thresholds = models.JSONField(default=dict, blank=True)
    # The lessons that are applied, by decision. They are kept here because every call reads this row anyway.
    lessons = models.JSONField(default=dict, db_default={}, blank=True, editable=False)

    class Meta:
        verbose_name_plural = "decision settings"
        constraints = [
            models.CheckConstraint(name="one_decision_settings_row", condition=models.Q(id=1)),
            models.CheckConstraint(
                name="retention_in_range", condition=models.Q(body_retention_days__lte=MAX_RETENTION_DAYS)
            ),
        ]

    def __str__(self) -> str:
        return "Decision model settings"

    @classmethod
    def load(cls) -> "DecisionSettings":
        return cls.objects.get_or_create(pk=1)[0]

    @classmethod
    async def aload(cls) -> "DecisionSettings":
        return await in_db_thread(cls.load)()

    def retention_days_for(self, agents_own: int | None) -> int:
        """Returns the shorter of an agent's retention and the installation's, or 0 if bodies are kept for good."""
        return min(filter(None, (agents_own, self.body_retention_days)), default=0)

    @property
    def uses_builtin(self) -> bool:
        return self.enabled and self.source == Source.BUILTIN


def source_setting(name: str) -> property:
    """Returns a property that keeps a string under `name` in `source_settings`."""

    def store(row: DecisionSettings, value: str) -> None:
        # A new dict, because a copy of the row shares the old one.
        row.source_settings = row.source_settings | {name: value}

    return property(lambda row: row.source_settings.get(name, ""), store)


SOURCE_SETTINGS = [name for source in SOURCES_WITH_KEYS for name in (source.model_setting, source.key_setting)]
for _name in SOURCE_SETTINGS:
    if not hasattr(DecisionSettings, _name):
        setattr(DecisionSettings, _name, source_setting(_name))
