from django.db import migrations

FORBID = """
CREATE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'Labels are append-only.' USING ERRCODE = 'restrict_violation'; END $$;
CREATE TRIGGER labels_are_append_only BEFORE UPDATE OR DELETE ON audit_label
FOR EACH ROW EXECUTE FUNCTION audit_refuse_change();
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunSQL([FORBID], "DROP FUNCTION audit_refuse_change CASCADE")]
