import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0006_event_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="body_retention_days",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Days to keep its calls' bodies, if that is less than the installation's.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(3650),
                ],
            ),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.CheckConstraint(
                condition=models.Q(("body_retention_days__range", (1, 3650))), name="agent_retention_in_range"
            ),
        ),
    ]
