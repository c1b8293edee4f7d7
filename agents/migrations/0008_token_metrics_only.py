from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0007_retention_by_agent"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="metrics_only",
            field=models.BooleanField(db_default=False, default=False, help_text="Limits it to reading /metrics."),
        ),
    ]
