import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0008_token_metrics_only"),
    ]

    operations = [
        migrations.CreateModel(
            name="AlertRules",
            fields=[
                ("id", models.SmallIntegerField(default=1, primary_key=True, serialize=False)),
                (
                    "failure_percent",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        default=20,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(99),
                        ],
                    ),
                ),
                (
                    "accuracy_percent",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                (
                    "cap_percent",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        default=90,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                ("other_model", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="ExpectedModel",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "requested", "served", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("requested", models.CharField()),
                ("served", models.CharField()),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed_url", models.TextField()),
                ("sealed_secret", models.TextField()),
                ("alerts", models.BooleanField(default=True)),
                ("runs", models.BooleanField(default=False)),
                ("cases", models.BooleanField(default=False)),
                (
                    "references",
                    models.BooleanField(default=False, help_text="Whether a case is sent with its caller's reference."),
                ),
                ("checkpoints", models.BooleanField(default=False)),
                ("paused", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("failures", "Calls are failing"),
                            ("model", "Another model is answering"),
                            ("accuracy", "Accuracy is low"),
                            ("cap", "A cap is nearly spent"),
                            ("verification", "The ledger failed verification"),
                        ]
                    ),
                ),
                (
                    "key",
                    models.CharField(blank=True, help_text="Tells apart the things that one kind of alert watches."),
                ),
                ("figures", models.JSONField(default=dict, help_text="As they stood when it fired.")),
                ("fired_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "calm_since",
                    models.DateTimeField(blank=True, help_text="Since when every check has found it well.", null=True),
                ),
                ("cleared_at", models.DateTimeField(blank=True, null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("recovered", "It is back to normal."),
                            ("accepted", "An administrator accepted the new model."),
                            ("turned_off", "This kind of alert was turned off."),
                            ("nothing_to_judge", "What it watched is gone, or has too little recent use to judge."),
                        ],
                    ),
                ),
                ("acknowledged_by", models.CharField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("cleared_at", None)), fields=("kind", "key"), name="one_open_alert"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("alert.fired", "Alert Fired"),
                            ("alert.cleared", "Alert Cleared"),
                            ("run.finished", "Run Finished"),
                            ("run.failed", "Run Failed"),
                            ("run.cancelled", "Run Cancelled"),
                            ("case.answered", "Case Answered"),
                            ("ledger.checkpoint", "Checkpoint"),
                            ("webhook.test", "Test"),
                        ]
                    ),
                ),
                ("about", models.CharField(help_text='Such as "Run 7". Messages about one thing are sent in order.')),
                ("facts", models.JSONField(default=dict)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("delivered", "Delivered"), ("failed", "Failed")],
                        default="waiting",
                    ),
                ),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(default=0, help_text="Since it was queued, or last sent again."),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        help_text="When a waiting one is next tried.",
                    ),
                ),
                (
                    "held_until",
                    models.DateTimeField(blank=True, help_text="Set while a worker is sending it.", null=True),
                ),
                ("attempted_at", models.DateTimeField(blank=True, null=True)),
                ("http_status", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("error", models.TextField(blank=True, help_text="Our own words. The receiver's reply is never read.")),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="monitoring.webhook",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["webhook", "id"], name="delivery_by_webhook"),
                    models.Index(fields=["webhook", "about"], name="delivery_about"),
                    models.Index(
                        condition=models.Q(("status", "waiting")),
                        fields=["webhook", "due_at", "id"],
                        name="delivery_waiting",
                    ),
                    models.Index(
                        condition=models.Q(("held_until__isnull", False)), fields=["webhook"], name="delivery_held"
                    ),
                ],
            },
        ),
    ]
