from django.db import migrations

MARK_AS_FAILED = """
    UPDATE audit_replay SET status = 'failed', error = 'No call was answered.'
    WHERE status = 'finished'
        AND id IN (SELECT replay_id FROM audit_replayitem WHERE state = 'failed')
        AND id NOT IN (SELECT replay_id FROM audit_replayitem WHERE state = 'answered')
"""


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_replays_are_leased")]

    operations = [migrations.RunSQL(MARK_AS_FAILED, migrations.RunSQL.noop)]
