from typing import Any

from django.db import migrations

from agents.finders.migrations._shipped import PRICES_IN_CONTEXT, upgrade


def reword(apps: Any, schema_editor: Any) -> None:
    upgrade(apps, "price-changes", **PRICES_IN_CONTEXT)


class Migration(migrations.Migration):
    dependencies = [("finders", "0009_columns_for_the_shipped_finders")]
    operations = [migrations.RunPython(reword, migrations.RunPython.noop)]
