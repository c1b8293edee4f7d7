from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("finders", "0013_saved_folders"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="wait_for_rate_limit",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="waiting_until",
            field=models.DateTimeField(blank=True, help_text="When its wait for a rate limit ends.", null=True),
        ),
    ]
