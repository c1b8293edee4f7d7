"""Makes the database refuse changes to closed rows and queue each for sealing, and queues those that it has already."""

from django.db import migrations

FUNCTIONS = """
CREATE FUNCTION sealing_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The ledger is append-only: % on % is refused.', TG_OP, TG_TABLE_NAME
    USING ERRCODE = 'restrict_violation';
END $$;

CREATE FUNCTION sealing_queue() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO decisions_unsealed (kind, row_id) VALUES (TG_ARGV[0], NEW.id) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

-- Compares whole rows, so that it also guards columns that are added later.
CREATE FUNCTION sealing_only_marks_removal(was decisions_call, becomes decisions_call) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    was.pruned_at := coalesce(was.pruned_at, becomes.pruned_at);
    was.erased_at := coalesce(was.erased_at, becomes.erased_at);
    RETURN was *= becomes;
END $$;

CREATE FUNCTION sealing_is_pruned(bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM decisions_call WHERE id = $1 AND pruned_at IS NOT NULL);
END $$;

-- A verdict is queued as it commits, so one that is neither queued nor sealed is still being written.
CREATE FUNCTION sealing_verdict_is_closed(bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM sealing_entry WHERE kind = 'verdict' AND row_id = $1)
        OR EXISTS (SELECT FROM decisions_unsealed WHERE lane IN (0, 1) AND kind = 'verdict' AND row_id = $1);
END $$;
"""

GUARDS = [
    ("decisions_call", "closed", "UPDATE", "OLD.outcome <> 'pending' AND NOT sealing_only_marks_removal(OLD, NEW)"),
    ("decisions_call", "kept", "DELETE", "true"),
    ("decisions_callbody", "request_kept", "UPDATE OF call_id, request, reference, salt", "true"),
    ("decisions_callbody", "response_kept", "UPDATE OF response", "OLD.response IS NOT NULL"),
    ("decisions_callbody", "kept", "DELETE", "NOT sealing_is_pruned(OLD.call_id)"),
    ("decisions_verdict", "closed", "UPDATE", "sealing_verdict_is_closed(OLD.id)"),
    ("decisions_verdict", "kept", "DELETE", "true"),
    # Labels have such a trigger already.
    ("agents_event", "kept", "UPDATE OR DELETE", "true"),
    ("sealing_seal", "kept", "UPDATE OR DELETE", "true"),
    ("sealing_entry", "kept", "UPDATE OR DELETE", "true"),
]
GUARD = "CREATE TRIGGER sealing_{1} BEFORE {2} ON {0} FOR EACH ROW WHEN ({3}) EXECUTE FUNCTION sealing_refuse()"
NEVER_EMPTIED = sorted({guard[0] for guard in GUARDS} | {"audit_label"})
NO_TRUNCATE = "CREATE TRIGGER sealing_never_emptied BEFORE TRUNCATE ON {} EXECUTE FUNCTION sealing_refuse()"

QUEUE = """
CREATE TRIGGER sealing_queue_refused AFTER INSERT ON decisions_call
FOR EACH ROW WHEN (NEW.outcome <> 'pending') EXECUTE FUNCTION sealing_queue('call');
CREATE TRIGGER sealing_queue AFTER UPDATE OF outcome ON decisions_call
FOR EACH ROW WHEN (OLD.outcome = 'pending' AND NEW.outcome <> 'pending') EXECUTE FUNCTION sealing_queue('call');
CREATE CONSTRAINT TRIGGER sealing_queue AFTER INSERT ON decisions_verdict INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION sealing_queue('verdict');
CREATE TRIGGER sealing_queue AFTER INSERT ON audit_label FOR EACH ROW EXECUTE FUNCTION sealing_queue('label');
CREATE TRIGGER sealing_queue AFTER INSERT ON agents_event FOR EACH ROW EXECUTE FUNCTION sealing_queue('event');
"""

BACKLOG = """
INSERT INTO decisions_unsealed (lane, kind, row_id)
SELECT 1, 'call', id FROM decisions_call WHERE outcome <> 'pending'
UNION ALL SELECT 1, 'verdict', id FROM decisions_verdict
UNION ALL SELECT 1, 'label', id FROM audit_label
UNION ALL SELECT 1, 'event', id FROM agents_event;
ANALYZE decisions_unsealed;
"""

UNDO = """
DROP FUNCTION sealing_refuse, sealing_queue, sealing_only_marks_removal, sealing_is_pruned, sealing_verdict_is_closed CASCADE;
DELETE FROM decisions_unsealed;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("sealing", "0001_initial"),
        ("decisions", "0008_unsealed_rows"),
        ("agents", "0004_member_role"),
        ("audit", "0005_two_more_lanes"),
    ]

    operations = [
        migrations.RunSQL(
            [
                FUNCTIONS,
                *(GUARD.format(*guard) for guard in GUARDS),
                *(NO_TRUNCATE.format(table) for table in NEVER_EMPTIED),
                QUEUE,
                BACKLOG,
            ],
            [UNDO],
        )
    ]
