from django.db import migrations, models

OPENS = [("run", "an audience link"), ("report", "a report link")]
OPTIONS = "What its page shows, which its holder cannot change."


class Migration(migrations.Migration):
    dependencies = [("finders", "0010_prices_in_context")]

    operations = [
        migrations.AddField("audiencelink", "opens", models.CharField(choices=OPENS, default="run")),
        migrations.AddField("audiencelink", "options", models.JSONField(default=dict, help_text=OPTIONS)),
        migrations.AddField("audiencelink", "expires_at", models.DateTimeField(blank=True, null=True)),
    ]
