from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_first_agents")]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="A digest of the sender and their key for the request.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "contents",
                    models.CharField(help_text="A digest of the request, to notice a key that is used for another."),
                ),
                (
                    "reply",
                    models.BinaryField(help_text="Encrypted. Null while the request is being handled.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
    ]
