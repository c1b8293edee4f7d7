import django.core.validators
from django.db import migrations, models

import decisions.models.settings


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0008_unsealed_rows"),
    ]

    operations = [
        migrations.AddField(
            model_name="decisionsettings",
            name="self_hosted_context_tokens",
            field=models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(512),
                    django.core.validators.MaxValueValidator(10000000),
                ],
            ),
        ),
        migrations.AddField(
            model_name="decisionsettings",
            name="self_hosted_price",
            field=models.DecimalField(
                blank=True,
                decimal_places=6,
                max_digits=10,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
            ),
        ),
        migrations.AddField(
            model_name="decisionsettings",
            name="self_hosted_server",
            field=models.CharField(
                blank=True, choices=decisions.models.settings.server_choices, db_default="", default=""
            ),
        ),
    ]
