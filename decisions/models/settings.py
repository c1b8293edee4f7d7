from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from decisions.catalog import DEADLINE_SECONDS, SOURCE_LABELS, Source
from decisions.database import in_db_thread

MAX_RETENTION_DAYS = 3650
MAX_DEADLINE_SECONDS = 300


class DecisionSettings(models.Model):
    """The installation's Decision role. There is one row, and the `sealed_` columns hold ciphertext."""

    id = models.SmallIntegerField(primary_key=True, default=1, editable=False)
    enabled = models.BooleanField("Use a decision model", default=True)
    source = models.CharField(
        choices=[(source.value, label) for source, label in SOURCE_LABELS.items()], default=Source.BUILTIN.value
    )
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
    text_model = models.CharField(max_length=200, blank=True)
    body_retention_days = models.PositiveSmallIntegerField(
        default=0, validators=[MaxValueValidator(MAX_RETENTION_DAYS)]
    )
    # By purpose, where an administrator has departed from the purpose's default.
    thresholds = models.JSONField(default=dict, blank=True)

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

    @property
    def uses_builtin(self) -> bool:
        return self.enabled and self.source == Source.BUILTIN
