from django.db import migrations, models

ENDINGS = [
    ("finish", "The model chose to finish."),
    ("exhausted", "Every file was read or refused."),
    ("budget", "The turn budget ran out."),
    ("cancelled", "It was cancelled."),
    ("error", "An error stopped it."),
]


class Migration(migrations.Migration):
    dependencies = [("finders", "0004_run_keeps_its_finders_name")]

    operations = [
        migrations.AddField("audiencelink", "name", models.CharField(blank=True, default="", max_length=80)),
        migrations.AlterField("run", "ended_by", models.CharField(blank=True, choices=ENDINGS)),
    ]
