import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import agents.erasure.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("epoch", models.PositiveIntegerField(default=0)),
                (
                    "held_at",
                    models.DateTimeField(
                        blank=True, help_text="When its process last showed a sign of life.", null=True
                    ),
                ),
                ("interruptions", models.PositiveSmallIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("searching", "Searching"),
                            ("review", "Waiting for review"),
                            ("erasing", "Erasing"),
                            ("checking", "Searching again"),
                            ("erased", "Erased"),
                            ("discarded", "Discarded"),
                        ],
                        default="searching",
                    ),
                ),
                ("sealed_text", models.TextField(blank=True, editable=False)),
                (
                    "started_by",
                    models.CharField(blank=True, help_text="A username. Blank for a command run on the server."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "expires_at",
                    models.DateTimeField(
                        default=agents.erasure.models.new_expiry, help_text="Left alone until then, it is discarded."
                    ),
                ),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "round",
                    models.PositiveIntegerField(default=0, help_text="How many times its matches have been erased."),
                ),
                ("revision", models.PositiveIntegerField(default=0, help_text="Counts the changes to what is ticked.")),
                (
                    "position",
                    models.JSONField(
                        default=list, help_text="The table that the search is in, and its last row so far."
                    ),
                ),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                (
                    "out_of_reach",
                    models.JSONField(
                        default=dict, help_text="Counts the rows that hold the text and cannot be erased."
                    ),
                ),
                ("counts", models.JSONField(default=dict, help_text="For the receipt; see `agents.erasure.receipts`.")),
                (
                    "erased_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("place", models.CharField(help_text="The name of one of `agents.erasure.places.PLACES`.")),
                ("key", models.CharField(help_text="Which of that place's things it is.")),
                ("certainty", models.PositiveSmallIntegerField()),
                ("ticked", models.BooleanField()),
                ("round", models.PositiveIntegerField(help_text="The latest in which it was found.")),
                (
                    "within",
                    models.CharField(blank=True, help_text='The run, conversation or decision, such as "Run 3".'),
                ),
                (
                    "conversation_id",
                    models.BigIntegerField(blank=True, help_text="Whose members may read its excerpts.", null=True),
                ),
                ("sealed_excerpts", models.TextField(editable=False)),
                (
                    "erasure",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="matches",
                        to="erasure.erasure",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["erasure", "id"], name="match_in_order")],
                "constraints": [
                    models.UniqueConstraint(fields=("erasure", "place", "key"), name="one_match_of_a_thing")
                ],
            },
        ),
    ]
