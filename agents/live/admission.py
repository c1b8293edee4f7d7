"""
Applies a page's access rule to its visitors before each update.

The rule takes a few queries for each visitor, which is too slow for a crowd. So the tables that it reads are noted as
it runs, and in a crowd a visitor is checked again only when one of those tables has been written to. Whatever else a
rule depends on, such as the time at which a session expires, takes effect within RECHECK_SECONDS.
"""

import re
import time
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.http import Http404

# With fewer visitors than this, running the rule for each costs no more than looking through its tables.
CROWD = 10
RECHECK_SECONDS = 30

Who = TypeVar("Who", bound=Hashable)


class Admission(NamedTuple):
    """What the rule returned, and each table that it read, with its fingerprint from just before if one was taken."""

    variant: Hashable
    fingerprints: dict[str, str | None]


def admit_all(page: Hashable, visitors: Collection[Who], rule: Callable[[Who], Hashable]) -> dict[Who, Hashable]:
    """Returns what the rule gives for each visitor to the page, leaving out those whom it refuses."""
    remembered = _admissions_during(int(time.monotonic() / RECHECK_SECONDS))
    earlier = {visitor: found for visitor in visitors if (found := remembered.pop((page, visitor), None))}
    tables = {table for admission in earlier.values() for table in admission.fingerprints}
    now = {table: _fingerprint(table) for table in tables} if len(visitors) >= CROWD else {}
    admitted = {}
    for visitor in visitors:
        with suppress(Http404, PermissionDenied):
            admission = earlier.get(visitor)
            if not (now and admission and admission.fingerprints.items() <= now.items()):
                admission = _apply(rule, visitor, now)
            remembered[page, visitor], admitted[visitor] = admission, admission.variant
    return admitted


def _apply(rule: Callable[[Who], Hashable], visitor: Who, fingerprints: dict[str, str]) -> Admission:
    words: set[str] = set()

    def note_words(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        words.update(re.findall(r"\w+", sql))
        return execute(sql, *arguments)

    with connection.execute_wrapper(note_words):
        variant = rule(visitor)
    tables = words & {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    return Admission(variant, {table: fingerprints.get(table) for table in tables})


def _fingerprint(table: str) -> str:
    """Returns a digest that changes with any write to the table. A row's `xmin` is the transaction that wrote it."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT md5(string_agg(xmin::text, ',')) FROM {connection.ops.quote_name(table)}")
        return str(cursor.fetchone()[0])


@lru_cache(maxsize=1)
def _admissions_during(period: int) -> dict[tuple[Hashable, Hashable], Admission]:
    """Returns this period's admissions, by page and visitor. The next period starts with none."""
    return {}
