"""
How an installation is watched: alerts, webhooks and metrics.

`checks` says what is wrong now, and `alerts` turns that into alerts that fire and clear. `outbox` queues what webhooks
report, `payloads` words it, and `sending` sends it.
"""
