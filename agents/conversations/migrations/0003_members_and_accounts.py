import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0002_leases_and_revisions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="ask",
            name="account",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="commitment",
            name="account",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="demo",
            field=models.BooleanField(default=False, help_text="Whether people speak here under invented names."),
        ),
        migrations.AddField(
            model_name="conversation",
            name="members",
            field=models.ManyToManyField(blank=True, related_name="conversations", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="memory",
            name="account",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="made_from",
            field=models.ManyToManyField(blank=True, related_name="derived", to="conversations.memory"),
        ),
        migrations.AlterField(
            model_name="commitment",
            name="state",
            field=models.CharField(
                choices=[
                    ("proposed", "Proposed"),
                    ("open", "Open"),
                    ("waiting", "Waiting"),
                    ("done", "Done"),
                    ("declined", "Declined"),
                    ("dropped", "Dropped"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="message",
            name="kind",
            field=models.CharField(
                choices=[
                    ("said", "Said"),
                    ("reply", "Reply"),
                    ("proposal", "Proposal"),
                    ("question", "Question"),
                    ("permission", "Permission"),
                    ("remember", "Remember"),
                    ("run", "Run"),
                    ("evidence", "Evidence"),
                    ("heartbeat", "Heartbeat"),
                    ("dream", "Dream"),
                    ("closed", "Closed"),
                ]
            ),
        ),
        migrations.CreateModel(
            name="Inspection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("began_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="inspections",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("conversation", "user"), name="one_inspection_each")],
            },
        ),
    ]
