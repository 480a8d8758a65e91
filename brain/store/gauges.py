"""The state of the whole server in a few numbers. None reads more than the work that is waiting."""

from brain.store.database import Conn

GAUGES = {
    "projects": ("Projects.", "count(*) FROM projects"),
    "log_entries": (
        "Entries in the logs of all projects.",
        """sum(head - (SELECT coalesce(sum(seq - 1 - (facts->'follows')::bigint), 0) FROM events e
                       WHERE e.project_id = p.project_id AND type = 'restored')) FROM projects p""",
    ),
    "waiting_changes": (
        "Changes that are recorded and not applied.",
        "count(*) FROM changes WHERE status = 'recorded'",
    ),
    "oldest_waiting_change_seconds": (
        "The age of the oldest of them.",
        "extract(epoch FROM now() - min(created_at)) FROM changes WHERE status = 'recorded'",
    ),
    "pending_proposals": ("Proposals that wait for a person.", "count(*) FROM proposals WHERE status = 'pending'"),
    "waiting_uploads": ("Documents that are not indexed yet.", "count(*) FROM uploads WHERE NOT finished"),
    "waiting_deliveries": ("Webhooks that are not delivered yet.", "count(*) FROM deliveries"),
    "last_backup_timestamp_seconds": (
        "When the last good backup was taken, or 0.",
        "extract(epoch FROM max(taken_at)) FROM backups WHERE error = ''",
    ),
}


def read(conn: Conn) -> dict[str, float]:
    [row] = conn.execute("SELECT " + ", ".join(f"(SELECT {query}) AS {name}" for name, (_, query) in GAUGES.items()))
    return {name: float(value or 0) for name, value in zip(GAUGES, row, strict=True)}
