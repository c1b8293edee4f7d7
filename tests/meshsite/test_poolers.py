"""Connection poolers, played by stand-ins that do what PgBouncer 1.18 was seen to do."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.conninfo import make_conninfo

from meshsite.home import InstallationError
from meshsite.postgres.database import connection_parameters, database_ready
from tests.faults.traps import sql


def refuse_the_options(listener):
    client, _ = listener.accept()
    with client:
        if b"\0options\0" in client.recv(4096):
            fields = b"SFATAL\0C08P01\0Munsupported startup parameter: options\0\0"
            client.sendall(b"E" + struct.pack("!i", len(fields) + 4) + fields)


def assert_refused(url, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("DATABASE_URL", url)
        with pytest.raises(InstallationError, match="pooler such as PgBouncer"), database_ready():
            pass


def test_a_pooler_that_refuses_start_up_options_is_named(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(60)
        threads.submit(refuse_the_options, listener)
        port = listener.getsockname()[1]
        assert_refused(f"postgresql://ada@127.0.0.1:{port}/mesh?sslmode=disable&gssencmode=disable", monkeypatch)


def test_a_pooler_that_gives_two_clients_one_session_is_named(db, monkeypatch):
    sql("CREATE SCHEMA pooled; CREATE FUNCTION pooled.pg_backend_pid() RETURNS int RETURN 7")
    try:
        assert_refused(
            make_conninfo(**connection_parameters(), options="-c search_path=pooled,pg_catalog"), monkeypatch
        )
    finally:
        sql("DROP SCHEMA pooled CASCADE")
