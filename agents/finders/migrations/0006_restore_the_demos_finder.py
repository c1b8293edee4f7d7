from importlib import import_module
from typing import Any

from django.db import migrations


def restore(apps: Any, schema_editor: Any) -> None:
    """Adds the price finder again if its slug was changed, which left the demo with none. The changed one stays."""
    shipped = import_module("agents.finders.migrations.0002_first_finders").FINDERS[0]
    apps.get_model("finders", "Finder").objects.get_or_create(slug=shipped["slug"], defaults=shipped)


class Migration(migrations.Migration):
    dependencies = [("finders", "0005_link_names_and_plainer_endings")]
    operations = [migrations.RunPython(restore, migrations.RunPython.noop)]
