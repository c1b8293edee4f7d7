from typing import Any

from django.db import migrations, models


def carry_over_attempts(apps: Any, schema_editor: Any) -> None:
    """A message that a worker had begun gets a holder who has gone silent, so it is taken over as interrupted."""
    begun = apps.get_model("conversations", "Message").objects.filter(status="pending", attempts__gt=0)
    begun.update(held_at=models.F("created_at"), interruptions=models.F("attempts") - 1)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0001_initial")]

    operations = [
        migrations.AddField(
            "conversation",
            "revision",
            models.PositiveIntegerField(default=0, help_text="Counts the changes that its page shows."),
        ),
        migrations.AddField(
            "conversation",
            "redrawn_revision",
            models.PositiveIntegerField(default=0, help_text="The last that could affect any message."),
        ),
        migrations.AddField(
            "message",
            "revision",
            models.PositiveIntegerField(default=0, help_text="The conversation's revision when this last changed."),
        ),
        migrations.AddField(
            "message",
            "held_at",
            models.DateTimeField(blank=True, help_text="When its process last showed a sign of life.", null=True),
        ),
        migrations.AddField("message", "interruptions", models.PositiveSmallIntegerField(default=0)),
        migrations.AlterField("message", "epoch", models.PositiveIntegerField(default=0)),
        migrations.RunPython(carry_over_attempts, migrations.RunPython.noop),
    ]
