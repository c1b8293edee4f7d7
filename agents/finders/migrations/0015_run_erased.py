from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("finders", "0014_waiting_out_rate_limits"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="erased",
            field=models.BooleanField(db_default=False, default=False, help_text="It was abridged by an erasure."),
        ),
    ]
