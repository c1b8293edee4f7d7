from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("finders", "0002_first_finders")]

    operations = [
        migrations.AddField("runstatement", "page", models.PositiveIntegerField(help_text="In a PDF.", null=True)),
        migrations.AddField("runstatement", "slide", models.PositiveIntegerField(help_text="In a deck.", null=True)),
    ]
