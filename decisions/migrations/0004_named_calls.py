from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0003_source_settings"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="shortened",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Only the start of the text was read."
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="version_id",
            field=models.BigIntegerField(
                blank=True, help_text="The version of a named decision that asked.", null=True
            ),
        ),
        migrations.AddField(
            model_name="callbody",
            name="reference",
            field=models.CharField(
                blank=True, db_default="", default="", help_text="The caller's own name for the case."
            ),
        ),
        migrations.AddIndex(
            model_name="callbody",
            index=models.Index(
                condition=models.Q(("reference", ""), _negated=True), fields=["reference"], name="body_by_reference"
            ),
        ),
    ]
