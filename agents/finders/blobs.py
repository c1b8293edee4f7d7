"""Stores files' bytes once, however many runs and saved folders hold them. Call these in a transaction."""

import hashlib
from collections.abc import Iterable
from typing import Any

from django.db import connection

from agents.finders.folders import Entry
from agents.finders.models import Blob

# Storing shares this lock and clearing takes it alone, so that no blob is cleared just as something comes to use it.
BLOB_LOCK = int.from_bytes(b"blobs")


def lock(*, to_clear: bool) -> None:
    """Takes the lock until the transaction ends. One that will both store and clear must take it `to_clear` first."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock{'' if to_clear else '_shared'}(%s)", [BLOB_LOCK])


def store(entry: Entry) -> dict[str, Any]:
    """Stores a file's bytes, under the lock, and returns the fields of a row that is to hold it."""
    size, sha256, problem = entry.byte_count, entry.sha256, ""
    if sha256 is None:
        data, problem = entry.load()
        if data is not None:
            size, sha256 = len(data), hashlib.sha256(data).hexdigest()
            if not Blob.objects.filter(pk=sha256).exists():
                Blob.objects.bulk_create([Blob(sha256=sha256, data=data)], ignore_conflicts=True)
    return {"name": entry.name, "byte_count": size, "blob_id": sha256, "problem": problem}


def clear_unused(sha256s: Iterable[str | None]) -> None:
    """Deletes those of these blobs that no run or saved folder holds any more."""
    lock(to_clear=True)
    Blob.objects.filter(pk__in=sha256s, files=None, saved_files=None).delete()
