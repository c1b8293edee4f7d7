import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

STEPS = (10, 12, 15, 17, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90)
BOUNDS = [*range(1, 10), *(step * 10**power for power in range(4) for step in STEPS), 100000, 200000, 300000, 600000]
BUCKETS = range(1, len(BOUNDS) + 2)
KIND = "agent_id, day, purpose, requested_model, served_model, outcome, error_kind"
SUMS = "calls, unpriced, input_tokens, output_tokens, cost, held, excess, latency_ms, latencies"

FUNCTIONS = f"""
-- Room on each page for a row's next version, so that an update touches no index.
ALTER TABLE decisions_calltotal SET (fillfactor = 50);

CREATE FUNCTION totals_bucket(latency_ms integer) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN width_bucket(latency_ms - 1, ARRAY{BOUNDS}) + 1;

-- Adds a call to the totals, or with a sign of -1 takes it away. A plan made while the table was small would go on
-- reading all of it.
CREATE FUNCTION totals_add(c decisions_call, sign integer) RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    its_day date := (c.created_at AT TIME ZONE 'UTC')::date;
    bucket integer := totals_bucket(c.latency_ms);
    free bigint;
BEGIN
    SELECT id INTO free FROM decisions_calltotal
    WHERE ({KIND})
        = (c.agent_id, its_day, c.purpose, c.requested_model, c.served_model, c.outcome, c.error_kind)
    LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        INSERT INTO decisions_calltotal ({KIND}, {SUMS})
        VALUES (
            c.agent_id, its_day, c.purpose, c.requested_model, c.served_model, c.outcome, c.error_kind,
            0, 0, NULL, NULL, NULL, 0, 0, 0, array_fill(0, ARRAY[{len(BUCKETS)}])
        ) RETURNING id INTO free;
    END IF;
    UPDATE decisions_calltotal SET
        calls = calls + sign,
        unpriced = unpriced + sign * (c.cost IS NULL AND c.outcome <> 'refused')::integer,
        input_tokens = coalesce(input_tokens + sign * c.input_tokens, sign * c.input_tokens, input_tokens),
        output_tokens = coalesce(output_tokens + sign * c.output_tokens, sign * c.output_tokens, output_tokens),
        cost = coalesce(cost + sign * c.cost, sign * c.cost, cost),
        held = held + CASE WHEN c.cost IS NULL THEN sign * c.reserved ELSE 0 END,
        excess = excess + sign * greatest(c.cost - c.reserved, 0),
        latency_ms = latency_ms + sign * coalesce(c.latency_ms, 0),
        latencies[coalesce(bucket, 1)] = latencies[coalesce(bucket, 1)] + sign * (bucket IS NOT NULL)::integer
    WHERE id = free;
END $$;

CREATE FUNCTION totals_follow() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        PERFORM totals_add(OLD, -1);
    END IF;
    PERFORM totals_add(NEW, 1);
    RETURN NULL;
END $$;

CREATE FUNCTION totals_recount() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    LOCK decisions_call IN SHARE MODE;
    LOCK decisions_calltotal IN EXCLUSIVE MODE;
    DELETE FROM decisions_calltotal;
    INSERT INTO decisions_calltotal ({KIND}, {SUMS})
    SELECT {KIND}, sum(calls), sum(unpriced), sum(input_tokens), sum(output_tokens), sum(cost), sum(held), sum(excess),
        sum(latency_ms), ARRAY[{", ".join(f"sum(CASE bucket WHEN {n} THEN calls ELSE 0 END)" for n in BUCKETS)}]
    FROM (
        SELECT {KIND}, bucket, count(*) AS calls,
            count(*) FILTER (WHERE cost IS NULL AND outcome <> 'refused') AS unpriced,
            sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(cost) AS cost,
            sum(CASE WHEN cost IS NULL THEN reserved ELSE 0 END) AS held, sum(greatest(cost - reserved, 0)) AS excess,
            coalesce(sum(latency_ms), 0) AS latency_ms
        FROM decisions_call,
            LATERAL (SELECT (created_at AT TIME ZONE 'UTC')::date AS day, totals_bucket(latency_ms) AS bucket) AS its
        GROUP BY {KIND}, bucket
    ) AS by_bucket
    GROUP BY {KIND};
END $$;

-- A closed call never changes, and none is ever deleted.
CREATE TRIGGER totals_opened AFTER INSERT ON decisions_call FOR EACH ROW EXECUTE FUNCTION totals_follow();
CREATE TRIGGER totals_closed AFTER UPDATE ON decisions_call
FOR EACH ROW WHEN (OLD.outcome = 'pending') EXECUTE FUNCTION totals_follow();
"""
BACKFILL = "SELECT totals_recount(); ANALYZE decisions_calltotal"
UNDO = "DROP FUNCTION totals_recount, totals_follow, totals_add, totals_bucket CASCADE"


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0007_retention_by_agent"),
        ("decisions", "0010_retention_by_agent"),
    ]

    operations = [
        migrations.CreateModel(
            name="CallTotal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(help_text="When the calls were opened, by UTC.")),
                ("purpose", models.CharField()),
                ("requested_model", models.CharField(blank=True)),
                ("served_model", models.CharField(blank=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("answered", "Answered"),
                            ("failed", "Failed"),
                            ("refused", "Refused"),
                        ]
                    ),
                ),
                (
                    "error_kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("timeout", "timeout"),
                            ("unreachable", "unreachable"),
                            ("provider", "provider"),
                            ("malformed", "malformed"),
                            ("too_large", "too_large"),
                            ("spend_cap", "spend_cap"),
                            ("interrupted", "interrupted"),
                        ],
                    ),
                ),
                ("calls", models.BigIntegerField()),
                ("unpriced", models.BigIntegerField(help_text="Calls of unknown cost. A refused call cost nothing.")),
                ("input_tokens", models.DecimalField(decimal_places=0, max_digits=40, null=True)),
                ("output_tokens", models.DecimalField(decimal_places=0, max_digits=40, null=True)),
                (
                    "cost",
                    models.DecimalField(
                        decimal_places=12, help_text="The known costs, in dollars.", max_digits=40, null=True
                    ),
                ),
                (
                    "held",
                    models.DecimalField(
                        decimal_places=12, help_text="Reserved by calls of unknown cost.", max_digits=40
                    ),
                ),
                (
                    "excess",
                    models.DecimalField(
                        decimal_places=12, help_text="Charged beyond calls' reservations.", max_digits=40
                    ),
                ),
                ("latency_ms", models.BigIntegerField(help_text="The sum over the calls that were timed.")),
                (
                    "latencies",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        help_text="How many calls fell in each of LATENCY_BOUNDS_MS.",
                        size=None,
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="agents.agent"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["agent", "day", "purpose", "outcome"], name="total_by_day")],
            },
        ),
        migrations.RunSQL([FUNCTIONS, BACKFILL], [UNDO]),
    ]
