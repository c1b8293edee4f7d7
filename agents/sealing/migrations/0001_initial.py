from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "kind", "row_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("kind", models.CharField()),
                ("row_id", models.BigIntegerField()),
                ("seal_number", models.BigIntegerField(db_index=True)),
                (
                    "call_id",
                    models.BigIntegerField(
                        db_index=True, help_text="The call that the row is, or is about.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Obstacle",
            fields=[
                ("machine", models.CharField(primary_key=True, serialize=False)),
                ("reason", models.TextField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField()),
                ("last_seal", models.BigIntegerField(default=0)),
                ("rows", models.BigIntegerField(default=0)),
                ("problem_count", models.BigIntegerField(default=0)),
                (
                    "problems",
                    models.JSONField(
                        default=list, help_text="The first of them, each as what it names and what is wrong."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("format", models.SmallIntegerField(default=1)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("rows", "Rows"),
                            ("backlog", "Backlog"),
                            ("start", "Start"),
                            ("rotation", "Rotation"),
                            ("restore", "Restore"),
                            ("restart", "Restart"),
                        ]
                    ),
                ),
                ("time", models.CharField(help_text="In UTC, such as 2026-03-01T09:30:00.000000Z.")),
                ("previous", models.CharField(blank=True, help_text="The digest of the seal before.")),
                (
                    "previous_key_seal",
                    models.CharField(blank=True, help_text="On a key seal, the digest of the key seal before."),
                ),
                ("digests", models.TextField(blank=True, help_text="A line for each row: its digest and its mark.")),
                (
                    "names",
                    models.TextField(blank=True, help_text="A line for each row: its kind and id. Never given out."),
                ),
                ("secret", models.CharField(help_text="Each row's salt is derived from it. Never given out.")),
                ("key", models.CharField(help_text="The public key that signed it.")),
                ("signature", models.CharField()),
                ("handover", models.CharField(blank=True, help_text="On a rotation, the old key's signature.")),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("kind__in", ("rows", "backlog")), _negated=True),
                        fields=["number"],
                        name="key_seals",
                    )
                ],
            },
        ),
    ]
