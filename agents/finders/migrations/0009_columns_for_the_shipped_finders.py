from typing import Any

from django.db import migrations

from agents.finders.migrations._shipped import COLUMNS, upgrade


def add_columns(apps: Any, schema_editor: Any) -> None:
    for slug, columns in COLUMNS.items():
        upgrade(apps, slug, columns=columns)


def keep_marks(apps: Any, schema_editor: Any) -> None:
    """Makes the latest label on each statement its mark. A label names its statement as in "run 12 s7"."""
    labels = apps.get_model("audit", "Label").objects.filter(case__regex=r"^run \d+ s\d+$")
    statements, checks = (apps.get_model("finders", name).objects for name in ("RunStatement", "Check"))
    for label in labels.order_by("case", "-id").distinct("case").iterator():
        _, run, name = label.case.split()
        if label.option and (statement := statements.filter(run=int(run), number=int(name[1:])).first()):
            belongs = label.option == "yes"
            checks.create(statement=statement, belongs=belongs, marked_by=label.author, marked_at=label.created_at)


class Migration(migrations.Migration):
    dependencies = [("finders", "0008_tables_and_checks"), ("audit", "0001_initial")]
    operations = [
        migrations.RunPython(add_columns, migrations.RunPython.noop),
        migrations.RunPython(keep_marks, migrations.RunPython.noop),
    ]
