"""A private PostgreSQL for the whole session. Tests really commit, since the ledger's promises are about commits."""

import shutil
from contextlib import contextmanager

import pytest
from django.conf import settings
from django.db import connection, connections, transaction

from decisions.providers.listing import forget_listings
from meshsite.home import home
from meshsite.postgres.cluster import Cluster
from meshsite.postgres.database import database_running
from tests.support.migrating import migrate

NEVER_CHANGED = {"django_migrations", "django_content_type", "auth_permission"}


@pytest.fixture(scope="session")
def migrated(django_db_blocker, pytestconfig):
    """Yields the SQL that puts every table back as a new installation has it: far quicker than TRUNCATE."""
    try:
        with database_running():
            with django_db_blocker.unblock():
                skip_waiting_for_the_disk()
                migrate(pytestconfig.cache)
                reset = snapshot("seed")
            yield reset
            with django_db_blocker.unblock():
                connections.close_all()
                connection.close_pool()
    finally:
        Cluster(home()).destroy()
        shutil.rmtree(home(), ignore_errors=True)


@pytest.fixture
def db(migrated, django_db_blocker):
    """Stands in for pytest-django's fixture of this name, which would wrap the test in a transaction."""
    with django_db_blocker.unblock():
        yield
        connection.close()
        restore(migrated)
        connection.close()
    forget_listings()
    shutil.rmtree(settings.LAST_SEALS_FOLDER, ignore_errors=True)
    settings.SIGNING_KEY_FILE.unlink(missing_ok=True)


@contextmanager
def as_owner():
    """A transaction without the triggers that guard closed rows, as whoever owns the database can have."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        yield cursor


def skip_waiting_for_the_disk():
    """Commits still outlive a killed PostgreSQL. Only a crash of the machine could lose them."""
    with connection.cursor() as cursor:
        cursor.execute("ALTER SYSTEM SET fsync = off")
        cursor.execute("SELECT pg_reload_conf()")


def snapshot(schema):
    """Copies every table into a schema of this name, and returns the SQL that puts them back as they are now."""
    tables = set(connection.introspection.table_names()) - NEVER_CHANGED
    with connection.cursor() as cursor:
        cursor.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
        cursor.execute("".join(f"CREATE TABLE {schema}.{t} AS TABLE {t};" for t in tables))
        cursor.execute(" UNION ".join(f"SELECT '{t}' FROM {schema}.{t}" for t in tables))
        resets = [f"DELETE FROM {t};" for t in tables]
        resets += [f"INSERT INTO {t} OVERRIDING SYSTEM VALUE TABLE {schema}.{t};" for (t,) in cursor.fetchall()]
    return f"SET LOCAL session_replication_role = replica; {''.join(resets)}"


def restore(sql):
    """Runs the SQL that `snapshot` returned."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
