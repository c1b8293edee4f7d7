import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0005_text_model_settings"),
    ]

    operations = [
        migrations.AlterField(
            model_name="event",
            name="action",
            field=models.CharField(),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                django.db.models.functions.comparison.Coalesce("agent", 0),
                models.F("action"),
                models.F("created_at"),
                models.F("id"),
                condition=models.Q(("id__gt", 0)),
                name="event_by_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                models.F("username"),
                django.db.models.functions.comparison.Coalesce("agent", 0),
                models.F("action"),
                models.F("created_at"),
                models.F("id"),
                name="event_by_person",
            ),
        ),
    ]
