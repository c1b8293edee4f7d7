from typing import Any

from django.db import migrations, models


def keep_tuned_purposes_untaught(apps: Any, schema_editor: Any) -> None:
    """A threshold that someone chose was chosen for the untaught model, so its purpose takes no shipped lesson."""
    for settings in apps.get_model("decisions", "DecisionSettings").objects.all():
        settings.lessons = {purpose: {"shipped": False} for purpose in settings.thresholds}
        settings.save(update_fields=["lessons"])


class Migration(migrations.Migration):
    dependencies = [("decisions", "0005_lessons")]

    operations = [
        migrations.AddField(
            model_name="decisionsettings",
            name="lessons",
            field=models.JSONField(blank=True, db_default={}, default=dict, editable=False),
        ),
        migrations.RunPython(keep_tuned_purposes_untaught, migrations.RunPython.noop),
    ]
