from django.db import migrations, models

LANES = [
    ("sample", "Random sample"),
    ("shadow", "Shadow disagreements"),
    ("close", "Close calls"),
    ("waiting", "Waiting for a person"),
    ("teach", "Would teach the most"),
    ("picked", "Picked by hand"),
    ("run", "A run's page"),
]


class Migration(migrations.Migration):
    dependencies = [("audit", "0004_unanswered_replays_failed")]
    operations = [migrations.AlterField("label", "via", models.CharField(choices=LANES))]
