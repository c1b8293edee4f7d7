from typing import Any

from django.db import migrations, models

AS_IT_WAS = "As it was when the run began."


def copy_names(apps: Any, schema_editor: Any) -> None:
    """Earlier names were not kept, so a stored run takes the name that its finder has at the upgrade."""
    for finder in apps.get_model("finders", "Finder").objects.all():
        finder.runs.update(finder_name=finder.name or finder.slug, finder_slug=finder.slug)


class Migration(migrations.Migration):
    dependencies = [("finders", "0003_statement_page_and_slide")]

    operations = [
        migrations.AddField("run", "finder_name", models.CharField(blank=True, help_text=AS_IT_WAS)),
        migrations.AddField("run", "finder_slug", models.CharField(blank=True, help_text=AS_IT_WAS)),
        migrations.RunPython(copy_names, migrations.RunPython.noop),
    ]
