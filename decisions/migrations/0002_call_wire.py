from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("decisions", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="call",
            name="wire",
            field=models.CharField(db_default="systemone", default="systemone", help_text="The format of its bodies."),
        ),
        migrations.RunSQL("UPDATE decisions_call SET wire = 'classifier' WHERE NOT native", migrations.RunSQL.noop),
    ]
