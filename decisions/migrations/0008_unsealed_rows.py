import django.contrib.postgres.functions
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0007_call_erased_at"),
    ]

    operations = [
        migrations.CreateModel(
            name="Unsealed",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "lane", "kind", "row_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "lane",
                    models.SmallIntegerField(
                        choices=[(0, "New"), (1, "Backlog"), (2, "Refused")], db_default=0, default=0
                    ),
                ),
                ("kind", models.CharField()),
                ("row_id", models.BigIntegerField()),
                (
                    "proof",
                    models.CharField(
                        blank=True, db_default="", help_text="For a pruning or an erasure: that Meshsite did it."
                    ),
                ),
            ],
        ),
        # In three steps, since a random default on a new column would rewrite every body.
        migrations.AddField(model_name="callbody", name="salt", field=models.UUIDField(null=True)),
        migrations.RunSQL(
            "UPDATE decisions_callbody SET salt = gen_random_uuid() WHERE reference <> ''", migrations.RunSQL.noop
        ),
        migrations.AlterField(
            model_name="callbody",
            name="salt",
            field=models.UUIDField(
                db_default=django.contrib.postgres.functions.RandomUUID(),
                help_text="Hides the reference in its seal.",
                null=True,
            ),
        ),
    ]
