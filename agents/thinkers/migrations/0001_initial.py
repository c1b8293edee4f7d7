import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("decisions", "0006_applied_lessons"),
        ("finders", "0012_runs_of_any_thinker"),
    ]

    operations = [
        migrations.CreateModel(
            name="KnownThinker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.CharField(unique=True)),
                ("name", models.CharField()),
                ("objective", models.TextField()),
                ("conditions", models.JSONField()),
                (
                    "shape",
                    models.JSONField(help_text="Its types of artifact, its tools, and what its conditions read."),
                ),
                ("declared_threshold", models.FloatField(help_text="As its code has it.")),
                (
                    "threshold",
                    models.FloatField(
                        help_text="For new runs. Review may change it, until the code's wording or own changes."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="RunArtifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("probability", models.FloatField(null=True)),
                ("conditions", models.JSONField(default=list)),
                ("taught", models.FloatField(help_text="What the run's lesson said, if it was asked.", null=True)),
                ("screened", models.BooleanField(default=False)),
                (
                    "judged_turn",
                    models.PositiveIntegerField(help_text="The first turn that asked about it.", null=True),
                ),
                ("name", models.CharField(help_text="Its id in requests and in the turns' records, such as t3.")),
                ("noun", models.CharField()),
                (
                    "parent",
                    models.CharField(blank=True, help_text="The name of what it came from. Blank for the first."),
                ),
                ("tool", models.CharField(blank=True)),
                ("turn", models.PositiveIntegerField(help_text="The turn that made it.")),
                ("text", models.TextField(help_text="Its line.")),
                ("line", models.TextField(help_text="As much of that as the model saw.")),
                ("views", models.JSONField(help_text="What else of it the conditions read.")),
                ("label", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("value", models.TextField(help_text="Its fields, as JSON.")),
                ("belongs", models.BooleanField(help_text="Whether a person marked it Right or Wrong.", null=True)),
                ("marked_by", models.CharField(blank=True)),
                ("marked_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="artifacts",
                        to="finders.run",
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="artifacts",
                        to="decisions.verdict",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("run", "name"), name="artifact_name_in_run")],
            },
        ),
    ]
