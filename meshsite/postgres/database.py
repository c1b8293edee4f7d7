"""Which PostgreSQL this installation uses, and getting it ready for a command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import psycopg
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.executor import MigrationExecutor
from psycopg.conninfo import conninfo_to_dict

from meshsite.home import InstallationError, home
from meshsite.postgres.cluster import DATABASE, ROLE, Cluster
from meshsite.postgres.layout import PORT, Layout

MIGRATION_LOCK = int.from_bytes(b"meshsite")
# A process that freezes, or whose machine dies, inside a transaction would otherwise keep its locks for hours.
FROZEN_TRANSACTIONS_END = "-c idle_in_transaction_session_timeout=15s"
DJANGO_NAMES = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
POOLER = (
    "DATABASE_URL leads to a connection pooler such as PgBouncer. Give PostgreSQL's own host and port instead: "
    "Meshsite pools its own connections, and needs LISTEN, session locks and start-up options."
)


def connection_parameters() -> dict[str, Any]:
    """Returns libpq's keywords for this installation's database."""
    url = os.environ.get("DATABASE_URL", "").strip()
    if not url:
        return {"dbname": DATABASE, "user": ROLE, "host": str(Layout.of(home()).sockets), "port": PORT}
    try:
        parameters = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        parameters = {}  # libpq's message quotes the URL, password and all.
    # An unescaped "@" or "/" in a password moves part of it into the host or the name, which errors would print.
    misread = "@" in f"{parameters.get('host')}{parameters.get('port')}{parameters.get('dbname')}"
    if misread or not (parameters.get("dbname") or parameters.get("service")):
        raise InstallationError(
            "DATABASE_URL must look like postgresql://user:password@host:5432/name, "
            "with characters such as @, / and % in the password percent-encoded."
        )
    return {"connect_timeout": 10, **parameters}


def database_settings() -> dict[str, Any]:
    """Returns the entry for Django's DATABASES. Starts nothing and creates nothing."""
    options = _session_parameters()
    named = {setting: options.pop(keyword, "") for setting, keyword in DJANGO_NAMES.items()}
    return {"ENGINE": "meshsite.postgres.backend", **named, "OPTIONS": options}


def _session_parameters() -> dict[str, Any]:
    parameters = connection_parameters()
    return parameters | {"options": f"{FROZEN_TRANSACTIONS_END} {parameters.get('options', '')}"}


def private_cluster() -> Cluster | None:
    return None if os.environ.get("DATABASE_URL", "").strip() else Cluster(home())


@contextmanager
def database_running() -> Iterator[None]:
    """Keeps the private cluster running during the block. Does nothing when DATABASE_URL is set."""
    cluster = private_cluster()
    with cluster.lease() if cluster else nullcontext():
        yield


@contextmanager
def database_ready(*, migrate: bool = True) -> Iterator[None]:
    """Starts, checks and migrates the database for the block, and closes Django's connections at its end."""
    with database_running():
        check_connection()
        try:
            if migrate:
                migrate_if_behind()
            yield
        finally:
            connections.close_all()
            connections[DEFAULT_DB_ALIAS].close_pool()  # type: ignore[attr-defined]


def check_connection() -> None:
    """Connects as Django's pool will, which would wait out its timeout and then hide the cause. Refuses a pooler."""
    connect = partial(psycopg.connect, **_session_parameters(), autocommit=True)
    try:
        with connect() as first, connect() as second:
            backends = {each.execute("SELECT pg_backend_pid()").fetchone() for each in (first, second)}
    except psycopg.OperationalError as error:
        if "unsupported startup parameter" in str(error):  # PgBouncer's words; it gives no code of its own.
            raise InstallationError(POOLER) from error
        raise
    # A pooler that lends sessions by the transaction fails nothing outright: locks and notifications just go astray.
    if len(backends) == 1:
        raise InstallationError(POOLER)


@contextmanager
def migration_lock() -> Iterator[None]:
    """Lets one process migrate at a time, across machines."""
    with _connect() as connection:
        connection.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield


def _connect() -> psycopg.Connection[Any]:
    return psycopg.connect(**connection_parameters(), autocommit=True)


def migrate_if_behind() -> None:
    with migration_lock():
        executor = MigrationExecutor(connections[DEFAULT_DB_ALIAS])
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
    connections.close_all()
