from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("finders", "0011_report_links")]

    operations = [
        migrations.AddField(model_name="run", name="kind_name", field=models.CharField(default="finder")),
        migrations.AddField(
            model_name="run",
            name="thinker",
            field=models.JSONField(blank=True, help_text="What pages need to know of an author's thinker.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="input",
            field=models.TextField(blank=True, default="", help_text="The text that a thinker was started with."),
        ),
        migrations.AddField(
            model_name="run",
            name="source_file",
            field=models.TextField(blank=True, default="", help_text="The file with its code, which no worker has."),
        ),
        migrations.AddField(model_name="run", name="stop_at_first", field=models.BooleanField(default=False)),
        migrations.AlterField(
            model_name="run",
            name="ended_by",
            field=models.CharField(
                blank=True,
                choices=[
                    ("finish", "The model chose to finish."),
                    ("exhausted", "Every file was read or refused."),
                    ("budget", "The turn budget ran out."),
                    ("dried_up", "It stopped when the finds dried up."),
                    ("found", "It stopped at its first good answer."),
                    ("cancelled", "It was cancelled."),
                    ("error", "An error stopped it."),
                ],
            ),
        ),
    ]
