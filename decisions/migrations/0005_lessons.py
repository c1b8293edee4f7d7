import django.contrib.postgres.fields
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("decisions", "0004_named_calls")]

    operations = [
        migrations.CreateModel(
            name="StoredLesson",
            fields=[
                ("digest", models.CharField(primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.AddField(
            model_name="builtinserver", name="reader", field=models.CharField(blank=True, db_default="")
        ),
        migrations.AddField(
            model_name="builtinserver", name="screen", field=models.CharField(blank=True, db_default="")
        ),
        migrations.AddField(
            model_name="call",
            name="lessons",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                blank=True,
                db_default=[],
                default=list,
                help_text="Digests of the lessons that answered.",
                size=None,
            ),
        ),
    ]
