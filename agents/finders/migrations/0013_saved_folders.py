import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_member_role"),
        ("decisions", "0006_applied_lessons"),
        ("finders", "0012_runs_of_any_thinker"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="abridged",
            field=models.BooleanField(default=False, help_text="A file was deleted from it, so it cannot go on."),
        ),
        migrations.AddField(
            model_name="run",
            name="reused",
            field=models.PositiveIntegerField(default=0, help_text="How many judgements it has taken."),
        ),
        migrations.AddField(
            model_name="run",
            name="reuses",
            field=models.BooleanField(
                default=False, help_text="Whether it takes answers from its folder's earlier runs."
            ),
        ),
        migrations.AddField(
            model_name="runstatement",
            name="reused_call",
            field=models.BigIntegerField(help_text="The call that judged it, if an earlier run made that.", null=True),
        ),
        migrations.CreateModel(
            name="SavedFolder",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("pdf", models.BooleanField(default=True)),
                ("screen", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="folders",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "ordering": [django.db.models.functions.text.Lower("name"), "id"],
            },
        ),
        migrations.CreateModel(
            name="SavedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("byte_count", models.BigIntegerField()),
                ("problem", models.TextField(blank=True, help_text="Why the bytes were not stored.")),
                (
                    "taken_out",
                    models.BooleanField(
                        default=False, help_text="Only earlier runs hold it. The row lets it be deleted."
                    ),
                ),
                ("changed_by", models.CharField(blank=True)),
                ("changed_at", models.DateTimeField()),
                (
                    "blob",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="saved_files",
                        to="finders.blob",
                    ),
                ),
                (
                    "folder",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="finders.savedfolder"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="run",
            name="folder",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="finders.savedfolder",
            ),
        ),
        migrations.CreateModel(
            name="KeptAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("statement_number", models.PositiveIntegerField()),
                ("name", models.CharField(help_text='In this run: "s7" for a judgement, "s7c1" for a pick.')),
                ("digest", models.CharField()),
                ("name_in_call", models.CharField(help_text="It differs from `name` if an earlier run made the call.")),
                (
                    "call",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="decisions.call",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="kept_answers",
                        to="finders.run",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["digest", "run"], name="kept_answer_by_digest")],
                "constraints": [models.UniqueConstraint(fields=("run", "name"), name="kept_answer_in_run")],
            },
        ),
        migrations.AddConstraint(
            model_name="savedfolder",
            constraint=models.UniqueConstraint(
                models.F("agent"), django.db.models.functions.text.Lower("name"), name="folder_name_in_agent"
            ),
        ),
    ]
