from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0003_submission")]

    operations = [
        migrations.AlterField(
            model_name="membership",
            name="role",
            field=models.CharField(choices=[("member", "Member"), ("auditor", "Auditor"), ("operator", "Operator")]),
        ),
    ]
