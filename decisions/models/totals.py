"""Running totals of the ledger. A trigger keeps them, in the transaction that opens or closes each call."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from decisions.errors import ErrorKind
from decisions.models.calls import Outcome

# The longest latency of each bucket but the last, which has no limit. The trigger has the same list.
LATENCY_BOUNDS_MS = (
    *range(1, 10),
    *(step * 10**power for power in range(4) for step in (10, 12, 15, 17, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90)),
    *(100_000, 200_000, 300_000, 600_000),
)


class CallTotal(models.Model):
    """
    Part of the sums over one day's calls of one kind. Read them through `decisions.totals`.

    A call is added to any row of its kind that nobody has locked, or else to a new one, so it never waits. Closing it
    takes it from a pending row, though perhaps not the same one. So a single row means nothing, and can be negative.
    """

    agent = models.ForeignKey("agents.Agent", on_delete=models.PROTECT, related_name="+", db_index=False)
    day = models.DateField(help_text="When the calls were opened, by UTC.")
    purpose = models.CharField()
    requested_model = models.CharField(blank=True)
    served_model = models.CharField(blank=True)
    outcome = models.CharField(choices=Outcome)
    error_kind = models.CharField(blank=True, choices=[(kind.value, kind.value) for kind in ErrorKind])

    calls = models.BigIntegerField()
    unpriced = models.BigIntegerField(help_text="Calls of unknown cost. A refused call cost nothing.")
    # Numerics, since a sum of what a provider reports must never overflow and so stop a call from closing.
    input_tokens = models.DecimalField(max_digits=40, decimal_places=0, null=True)
    output_tokens = models.DecimalField(max_digits=40, decimal_places=0, null=True)
    cost = models.DecimalField(max_digits=40, decimal_places=12, null=True, help_text="The known costs, in dollars.")
    held = models.DecimalField(max_digits=40, decimal_places=12, help_text="Reserved by calls of unknown cost.")
    excess = models.DecimalField(max_digits=40, decimal_places=12, help_text="Charged beyond calls' reservations.")
    latency_ms = models.BigIntegerField(help_text="The sum over the calls that were timed.")
    latencies = ArrayField(models.IntegerField(), help_text="How many calls fell in each of LATENCY_BOUNDS_MS.")

    class Meta:
        indexes = [models.Index(name="total_by_day", fields=["agent", "day", "purpose", "outcome"])]

    def __str__(self) -> str:
        return f"{self.purpose} on {self.day}"
