import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0004_member_role"),
    ]

    operations = [
        migrations.CreateModel(
            name="NamedDecision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["agent_id", "name"],
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("questions_json", models.TextField(help_text="The questions in System One's format.")),
                ("thresholds", models.JSONField(blank=True, default=dict, help_text="By question id.")),
                (
                    "read_start",
                    models.BooleanField(default=False, help_text="Text too long for the route is read from its start."),
                ),
                (
                    "created_by",
                    models.CharField(blank=True, help_text="A username. Blank for a command run on the server."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "decision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="named.nameddecision",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="nameddecision",
            constraint=models.UniqueConstraint(fields=("agent", "name"), name="one_decision_of_a_name"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("decision", "number"), name="one_version_of_a_number"),
        ),
    ]
