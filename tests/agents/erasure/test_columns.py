"""Every column that can hold text is either searched by erasure or said not to need it."""

from collections import Counter

from django.apps import apps
from django.db import connection

from agents.erasure import columns
from agents.erasure.places import PLACES

HOLD_NO_TEXT = ["bool", "int2", "int4", "int8", "float4", "float8", "numeric", "timestamptz", "date", "interval"]
HOLD_NO_TEXT += ["uuid", "_int4", "_int8"]
WHAT_TO_DO = """
These columns can hold text, and erasure does not know of them:

{}

If someone's words can get into one (a name, a message, a file's name, a provider's reply), add it to the `sources` of a
place in agents/erasure/places/, see that the place's `erase` clears it, and put the name there in
tests/agents/erasure/planting.py. A row that is sealed, or kept for good, must have no such column.

Otherwise add it to agents/erasure/columns.py: to ACCOUNT_NAMES if it holds a username, and else to NOT_PRIVATE.
"""


def classed():
    """Yields each model and field that erasure accounts for."""
    sources = [*columns.OUT_OF_REACH.values(), *(source for place in PLACES.values() for source in place.sources)]
    groups = [(source.model, source.columns) for source in sources]
    groups += [pair for place in PLACES.values() for pair in place.copies.items()]
    for line in filter(str.strip, (columns.CLEARED + columns.ACCOUNT_NAMES + columns.NOT_PRIVATE).splitlines()):
        label, names = line.split(":")
        groups.append((apps.get_model(label.strip()), names.split()))
    return ((model, model._meta.get_field(name)) for model, names in groups for name in names)


def unclassed():
    """Asks the database, so that a table which has no model is noticed too."""
    models = apps.get_models(include_auto_created=True)
    fixed = [(model, one) for model in models for one in model._meta.concrete_fields if one.choices or one.is_relation]
    known = {(model._meta.db_table, field.column) for model, field in [*classed(), *fixed]}
    labels = {model._meta.db_table: model._meta.label for model in models}
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' "
            "AND table_name <> 'django_migrations' AND udt_name <> ALL(%s) ORDER BY 1, 2",
            [HOLD_NO_TEXT],
        )
        return [f"{labels.get(table, table)}: {name}" for table, name in cursor if (table, name) not in known]


def test_every_column_that_can_hold_text_is_classed_as_private_or_not(db):
    assert not (missing := unclassed()), WHAT_TO_DO.format("\n".join(f"    {line}" for line in missing))
    assert [str(field) for (_, field), times in Counter(classed()).items() if times > 1] == []


def test_a_new_column_is_noticed(db):
    with connection.cursor() as cursor:
        cursor.execute("BEGIN; ALTER TABLE finders_run ADD remarks jsonb, ADD size int; CREATE TABLE notes (a bytea)")
        try:
            assert {"finders.Run: remarks", "notes: a"} <= set(missing := unclassed())
            assert "finders.Run: size" not in missing
        finally:
            cursor.execute("ROLLBACK")
