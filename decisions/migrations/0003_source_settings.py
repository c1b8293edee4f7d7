from django.db import migrations, models

import decisions.models.settings


class Migration(migrations.Migration):
    dependencies = [("decisions", "0002_call_wire")]

    operations = [
        migrations.AddField(
            model_name="decisionsettings",
            name="source_settings",
            field=models.JSONField(blank=True, db_default={}, default=dict, editable=False),
        ),
        migrations.AlterField(
            model_name="decisionsettings",
            name="source",
            field=models.CharField(choices=decisions.models.settings.source_choices, default="builtin"),
        ),
    ]
