from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("decisions", "0006_applied_lessons")]

    operations = [
        migrations.AddField(
            model_name="call",
            name="erased_at",
            field=models.DateTimeField(blank=True, help_text="Its text was erased on request.", null=True),
        ),
    ]
