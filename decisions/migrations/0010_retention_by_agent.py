from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0007_retention_by_agent"),
        ("decisions", "0009_self_hosted_limits_and_price"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="call",
            name="call_with_body",
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("pruned_at", None)), fields=["agent", "created_at"], name="call_with_body"
            ),
        ),
    ]
