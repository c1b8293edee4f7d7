import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("finders", "0007_reading_best_first"),
    ]

    operations = [
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "statement",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="checked",
                        serialize=False,
                        to="finders.runstatement",
                    ),
                ),
                (
                    "belongs",
                    models.BooleanField(help_text="Marked Right or Wrong. Null leaves it to the model.", null=True),
                ),
                ("marked_by", models.CharField(blank=True)),
                ("marked_at", models.DateTimeField(null=True)),
                ("note", models.TextField(blank=True)),
                ("noted_by", models.CharField(blank=True)),
                ("noted_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="finder",
            name="columns",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="columns",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="lesson",
            field=models.CharField(blank=True, help_text="The digest of the lesson that its finder had when it began."),
        ),
        migrations.AddField(
            model_name="runstatement",
            name="cells",
            field=models.JSONField(
                help_text="The rows that those picks make. Null until they have been asked for.", null=True
            ),
        ),
        migrations.AddField(
            model_name="runstatement",
            name="picks",
            field=models.JSONField(help_text="The model's answer to each question about its cells.", null=True),
        ),
        migrations.AddField(
            model_name="runstatement",
            name="taught",
            field=models.FloatField(help_text="What the run's lesson said, if it was asked.", null=True),
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("row", models.PositiveSmallIntegerField(help_text="Among the statement's own rows, from 0.")),
                ("column", models.CharField(help_text="The column's key.")),
                ("text", models.TextField(blank=True)),
                (
                    "start",
                    models.PositiveIntegerField(help_text="Null if the document does not have these words.", null=True),
                ),
                ("end", models.PositiveIntegerField(null=True)),
                ("corrected_by", models.CharField()),
                ("corrected_at", models.DateTimeField()),
                (
                    "statement",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="finders.runstatement",
                    ),
                ),
            ],
            options={
                "ordering": ["row", "id"],
                "constraints": [
                    models.UniqueConstraint(fields=("statement", "row", "column"), name="one_correction_of_a_cell")
                ],
            },
        ),
    ]
