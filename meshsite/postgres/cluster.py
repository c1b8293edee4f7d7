"""Creates, starts, shares and stops one home's private PostgreSQL, which PostgreSQL calls a cluster.

Three file locks order the processes that use it. `change.lock` is held while one of them starts or stops it.
`lease.lock` is shared by all who need it, so whoever finds it free on leaving is the last. `server.lock` is inherited
by PostgreSQL's own processes, and so tells whether any is alive where a pid file cannot: pids are reused after a
reboot, and a killed process lingers as a zombie in a container.
"""

import fcntl
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import make_conninfo

from meshsite.home import InstallationError, is_locked, locked
from meshsite.postgres.layout import PORT, SOCKET_NAME, SYSTEM_FOLDER, Account, Layout
from meshsite.postgres.programs import find_programs

ROLE = DATABASE = "meshsite"
PATIENCE_SECONDS = 120
STARTUP_SECONDS = 3
LARGEST_LOG_BYTES = 5_000_000
# Sorting by code point survives upgrades of the C library; case-insensitive search still has to know "É" from "é".
CHARACTER_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "max_connections": "200",
    "timezone": "UTC",
    # A failed statement, its details and even its error message can quote private text. "log" ranks above "error".
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    "log_checkpoints": "off",
    "logging_collector": "off",
}


class Cluster:
    def __init__(self, home: Path) -> None:
        self.layout = Layout.of(home)
        self._change_lock = self.layout.folder / "change.lock"
        self._lease_lock = self.layout.folder / "lease.lock"
        self._server_lock = self.layout.folder / "server.lock"

    @cached_property
    def account(self) -> Account:
        return Account.for_cluster(self.layout)

    @cached_property
    def programs(self) -> Path:
        return find_programs(self.layout, self.account)

    @contextmanager
    def lease(self) -> Iterator[None]:
        """Keeps the cluster running for the block. The last process to leave stops it."""
        self._make_folder()
        with ExitStack() as stack:
            stack.callback(self._stop_if_unused)
            with locked(self._change_lock):
                stack.enter_context(locked(self._lease_lock, fcntl.LOCK_SH))
                self._start()
            yield

    def answers(self) -> bool:
        return self._ping() == pq.Ping.OK

    def revive(self) -> None:
        """Starts the cluster again after it died while in use."""
        with locked(self._change_lock):
            self._start()

    def destroy(self) -> None:
        """Stops the cluster whoever is using it, and deletes it with everything it keeps outside the home."""
        if self.layout.folder.exists():
            with locked(self._change_lock):
                self._stop()
                shutil.rmtree(self.layout.folder)
        if self.layout.link.is_symlink():
            self.layout.link.unlink()

    def _make_folder(self) -> None:
        layout = self.layout
        layout.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        layout.log.parent.mkdir(mode=0o700, exist_ok=True)
        with locked(layout.home / "postgres.lock"):
            if layout.link.exists():
                return
            if layout.link.is_symlink():
                raise InstallationError(f"{layout.folder} is gone. Restore it, or delete {layout.link} to start anew.")
            if layout.folder == layout.link:
                _make_enterable_folder(layout.folder)
            else:
                self._make_system_folder()

    def _make_system_folder(self) -> None:
        folder = self.layout.folder
        if self.layout.data.exists():
            self._stop()
            aside = folder.rename(folder.with_suffix(time.strftime(".%Y%m%d-%H%M%S")))
            print(f"The database of an earlier home at this path was moved to {aside}.", file=sys.stderr)
        _make_enterable_folder(SYSTEM_FOLDER)
        _make_enterable_folder(folder)
        self.layout.link.symlink_to(folder)
        print(
            f"PostgreSQL cannot run as root or enter {self.layout.home}, so its data is in {folder}.", file=sys.stderr
        )

    def _start(self) -> None:
        # Before anything is sent to it: in /tmp, the folder could be another account's.
        self.account.make_private_folder(self.layout.sockets)
        if self._wait_until_settled() or self._started_by_hand():
            return
        try:
            self._launch()
        except InstallationError:
            if not self._started_by_hand():  # A `pg_ctl restart` may have got in just ahead of us.
                raise

    def _launch(self) -> None:
        programs = self.programs
        with locked(self._server_lock) as server_lock:
            if not self.layout.data.exists():
                self._create(server_lock)
            self._configure()
            self._run("start", [programs / "pg_ctl", "start", "-s", f"-t{PATIENCE_SECONDS}"], inherit=[server_lock])

    def _started_by_hand(self) -> bool:
        """Returns whether someone started the cluster with `pg_ctl` just now. If not, removes any stale pid file."""
        pid_file = self.layout.data / "postmaster.pid"
        with suppress(FileNotFoundError):
            time.sleep(min(max(pid_file.stat().st_mtime + STARTUP_SECONDS - time.time(), 0), STARTUP_SECONDS))
            if self._wait_until_settled():
                return True
            pid_file.unlink()
            (self.layout.sockets / f"{SOCKET_NAME}.lock").unlink()
        return False

    def _wait_until_settled(self) -> bool:
        """Waits out a start, a recovery or a shutdown that is under way, and returns whether the cluster then runs."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (state := self._ping()) != pq.Ping.OK:
            if state != pq.Ping.REJECT and not is_locked(self._server_lock):
                return False
            if time.monotonic() > deadline:
                raise InstallationError(f"PostgreSQL is running but does not answer. See {self.layout.log}.")
            time.sleep(0.1)
        return True

    def _create(self, server_lock: int) -> None:
        """Builds the cluster in a draft folder, so that an interruption leaves nothing that looks whole."""
        draft = self.layout.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        self.account.make_private_folder(draft)
        initdb: list[str | Path] = [self.programs / "initdb", f"--username={ROLE}", "--auth-local=trust"]
        initdb += ["--auth-host=reject", "--encoding=UTF8", "--locale=C", f"--lc-ctype={CHARACTER_LOCALE}"]
        self._run("be set up", initdb, data=draft, inherit=[server_lock])
        alone: list[str | Path] = [self.programs / "postgres", "--single", "-c", "exit_on_error=on", "postgres"]
        self._run("be set up", alone, data=draft, text=f"CREATE DATABASE {DATABASE}\n", inherit=[server_lock])
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write("include = '../meshsite.conf'\n")
            configuration.flush()
            os.fsync(configuration.fileno())
        draft.rename(self.layout.data)

    def _configure(self) -> None:
        """Writes the cluster's settings at each start, since the home may have moved. ALTER SYSTEM overrides it."""
        sockets = str(self.layout.sockets).replace("\\", "\\\\").replace("'", "''")
        settings = SETTINGS | {"unix_socket_directories": f'"{sockets}"'}
        path = self.layout.folder / "meshsite.conf"
        path.write_bytes(os.fsencode("".join(f"{name} = '{value}'\n" for name, value in settings.items())))
        path.chmod(0o644)
        if self.layout.log.exists() and self.layout.log.stat().st_size > LARGEST_LOG_BYTES:
            self.layout.log.replace(self.layout.log.with_suffix(".log.1"))

    def _stop_if_unused(self) -> None:
        if not self.layout.folder.exists():
            return
        with locked(self._change_lock):
            if not is_locked(self._lease_lock):
                self._stop()

    def _stop(self) -> None:
        if self._wait_until_settled():
            self._run("stop", [self.programs / "pg_ctl", "stop", "-s", "--mode=fast", f"-t{PATIENCE_SECONDS}"])
        shutil.rmtree(self.layout.sockets, ignore_errors=True)

    def _ping(self) -> int:
        address = make_conninfo(host=str(self.layout.sockets), port=PORT, user=ROLE, dbname=DATABASE, connect_timeout=5)
        return pq.PGconn.ping(os.fsencode(address))

    def _run(
        self,
        purpose: str,
        command: Sequence[str | Path],
        *,
        data: Path | None = None,
        text: str = "",
        inherit: Sequence[int] = (),
    ) -> None:
        with self.layout.log.open("a+b") as log:
            start = log.tell()
            done = self.account.run(
                command, data=data or self.layout.data, text=text, output=log.fileno(), inherit=inherit
            )
            if done.returncode:
                log.seek(start)
                cause = self._cause(log.read().decode(errors="replace"))
                raise InstallationError(f"PostgreSQL could not {purpose}: {cause}. See {self.layout.log}.")

    def _cause(self, output: str) -> str:
        if found := re.search(r"(?:FATAL|PANIC|error): +(.+)", output):
            return found[1].rstrip(".")
        # A full disk also swallows the message that would have said so.
        full = shutil.disk_usage(self.layout.log.parent).free < 1_000_000
        return "No space left on device" if full else "it gave no reason"


def _make_enterable_folder(folder: Path) -> None:
    """Makes a folder of ours that, under root, the cluster's account may pass through but not list."""
    try:
        folder.mkdir()
    except FileExistsError:
        return
    folder.chmod(0o711 if os.geteuid() == 0 else 0o700)
