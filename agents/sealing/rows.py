"""
The kinds of row that are sealed, and the canonical form of each: the exact text that its digest covers.

A form that has been released must never change, or every sealed row would seem forged. A new column goes in its
kind's `added`, or in LEFT_OUT.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django.db import connection, transaction

from agents.sealing.models import Name
from decisions.models.unsealed import ERASURE, PRUNING

CALL, REFERENCE, VERDICT, LABEL, EVENT = "call", "reference", "verdict", "label", "event"


class Column(NamedTuple):
    """How a column is read: SQL with {} for its name, and a function for the value."""

    sql: str = "{}"
    convert: Callable[[Any], Any] | None = None


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):  # PostgreSQL holds longer numbers and deeper lists than Python reads.
        return text


PLAIN = Column()
TEXT = Column("{}::text")
MONEY = Column("trim_scale({})::text")
JSON = Column("{}::text", _parse_json)
# `to_char` would write a year BC as the same year AD, and infinity as null.
TIME = Column(
    "CASE WHEN {0} BETWEEN '0001-01-02Z' AND '9999-12-30Z' "
    "THEN to_char({0} AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US\"Z\"') "
    "ELSE to_json({0} AT TIME ZONE 'UTC')::text END"
)


class Row(NamedTuple):
    """A row in its canonical form, with the slug of its agent (or "") and the id of its call."""

    name: Name
    text: str
    agent: str
    call_id: int | None


@dataclass(frozen=True)
class Kind:
    """
    One kind of row. In its SQL, `t` is its table and `c` its call. A row is sealed once `closed` holds.

    A column in `added` came later, and is given with the value that older rows have in it. The form leaves it out
    while it has that value, so older rows keep their digests and a change to them is still noticed.
    """

    name: str
    table: str
    columns: Mapping[str, Column]
    added: Mapping[str, tuple[Column, Any]] = field(default_factory=dict)
    id: str = "t.id"
    call: str = "t.id"
    agent: str = "t.agent_id"
    joins: str = ""
    closed: str = "true"
    names_agent: bool = False

    def read(self, ids: Iterable[int], *, only_closed: bool = False) -> Iterator[Row]:
        """Yields those of these rows that exist. Call it within `snapshot` or `exact_floats`."""
        for id, agent, call_id, *values in fetch(
            f"{self._select} AND {self.closed if only_closed else 'true'}", list(ids)
        ):
            form = {"record": self.name, "id": id} | dict(zip(self._all_columns, values, strict=True))
            for name, convert in self._conversions:
                form[name] = convert(form[name])
            for name, (_, earlier) in self.added.items():
                if form[name] == earlier:
                    del form[name]
            if self.names_agent:
                form["agent"] = agent
            yield Row(Name(self.name, id), _encode(form), agent or "", call_id)

    @cached_property
    def _all_columns(self) -> dict[str, Column]:
        return {**self.columns, **{name: column for name, (column, _) in self.added.items()}}

    @cached_property
    def _conversions(self) -> list[tuple[str, Callable[[Any], Any]]]:
        return [(name, column.convert) for name, column in self._all_columns.items() if column.convert]

    @cached_property
    def _select(self) -> str:
        columns = ", ".join(column.sql.format(f't."{name}"') for name, column in self._all_columns.items())
        return f"""
            SELECT {self.id}, a.slug, {self.call}, {columns} FROM {self.table} t {self.joins}
            LEFT JOIN agents_agent a ON a.id = {self.agent} WHERE {self.id} = ANY(%s::bigint[])
        """


def _plain(names: str) -> dict[str, Column]:
    return dict.fromkeys(names.split(), PLAIN)


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode

_KINDS = [
    Kind(
        CALL,
        "decisions_call",
        _plain("agent_id purpose cause_kind cause_id version_id shortened native wire provider payer")
        | _plain("requested_model served_model request_id outcome error_kind error latency_ms input_tokens")
        | _plain("output_tokens passes lessons request_sha256 response_sha256")
        | {"answers": JSON, "cost": MONEY, "reserved": MONEY, "created_at": TIME, "abandoned_after": TIME},
        closed="t.outcome <> 'pending'",
        names_agent=True,
    ),
    # Its salt goes when the bodies do, after which not even the seal's secret lets anyone test a guess at it.
    Kind(
        REFERENCE,
        "decisions_callbody",
        {"reference": PLAIN, "salt": TEXT},
        id="t.call_id",
        call="t.call_id",
        agent="c.agent_id",
        joins="LEFT JOIN decisions_call c ON c.id = t.call_id",
        closed="t.reference <> ''",
    ),
    Kind(PRUNING, "decisions_call", {"pruned_at": TIME}, closed="t.pruned_at IS NOT NULL"),
    Kind(ERASURE, "decisions_call", {"erased_at": TIME}, closed="t.erased_at IS NOT NULL"),
    Kind(
        VERDICT,
        "decisions_verdict",
        _plain("call_id question choice probability threshold accepted shadow screened followed"),
        call="t.call_id",
        agent="c.agent_id",
        joins="LEFT JOIN decisions_call c ON c.id = t.call_id",
    ),
    Kind(
        LABEL,
        "audit_label",
        _plain("verdict_id case subject wording option via author") | {"created_at": TIME},
        call="v.call_id",
        agent="c.agent_id",
        joins="LEFT JOIN decisions_verdict v ON v.id = t.verdict_id LEFT JOIN decisions_call c ON c.id = v.call_id",
    ),
    Kind(
        EVENT,
        "agents_event",
        _plain("username agent_id action detail") | {"created_at": TIME},
        call="NULL::bigint",
        names_agent=True,
    ),
]
KINDS = {kind.name: kind for kind in _KINDS}
# Sealed with their call, as far as they exist by then.
PARTS_OF_A_CALL = (REFERENCE, PRUNING, ERASURE)
REMOVED_AT = {PRUNING: "pruned_at", ERASURE: "erased_at"}

# Columns of the sealed tables that are in no canonical form, and why.
LEFT_OUT = {
    "decisions_callbody.request": "The call has its digest.",
    "decisions_callbody.response": "The call has its digest.",
}


def read_rows(names: Iterable[Name], *, only_closed: bool = False) -> Iterator[Row]:
    """Yields those of these rows that exist, with one query for each kind."""
    ids = defaultdict(list)
    for name in names:
        ids[name.kind].append(name.id)
    for kind in KINDS.values():
        if ids[kind.name]:
            yield from kind.read(ids[kind.name], only_closed=only_closed)


@contextmanager
def snapshot() -> Iterator[None]:
    """Opens a transaction in which every query sees the ledger as of one moment. Keep it short."""
    with transaction.atomic(durable=True):
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        exact_floats()
        yield


def exact_floats() -> None:
    """Makes the server send every digit of a float in this transaction, however it is configured."""
    fetch("SELECT set_config('extra_float_digits', '3', true)")


def fetch(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
