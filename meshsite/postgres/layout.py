"""Where a home's cluster lives, and which account runs it."""

import hashlib
import os
import pwd
import stat
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from meshsite.home import InstallationError

SYSTEM_FOLDER = Path("/var/lib/meshsite")
PORT = 5432  # Only names the socket file: the cluster does not listen on the network.
SOCKET_NAME = f".s.PGSQL.{PORT}"
LONGEST_SOCKET_PATH = 100  # The kernel allows 103 bytes on macOS and 107 on Linux.


@dataclass(frozen=True)
class Layout:
    """The paths of one home's cluster. `folder` holds it, and `link` is that folder as seen from the home."""

    home: Path
    folder: Path

    @classmethod
    def of(cls, home: Path) -> "Layout":
        """Finds a home's cluster, creating nothing. One kept elsewhere is linked from the home, so homes can move."""
        inside = home / "postgres"
        if os.path.lexists(inside) or os.geteuid() != 0 or _anyone_may_enter(home):
            return cls(home, inside.resolve())
        return cls(home, SYSTEM_FOLDER / _digest(home))

    @property
    def link(self) -> Path:
        return self.home / "postgres"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def fetched(self) -> Path:
        return self.folder / "programs"

    @property
    def log(self) -> Path:
        return self.home / "logs" / "postgres.log"

    @property
    def sockets(self) -> Path:
        beside = self.folder / "socket"
        # libpq reads a comma as the start of another host.
        if len(bytes(beside / SOCKET_NAME)) <= LONGEST_SOCKET_PATH and not set(str(beside)) & set(',"'):
            return beside
        # Not TMPDIR, which can be long too, and differs between a service and a terminal.
        return Path("/tmp") / f"meshsite-{_digest(self.folder)}"


@dataclass(frozen=True)
class Account:
    """Who runs PostgreSQL's programs, which refuse to run as root."""

    uid: int
    gid: int

    @classmethod
    def for_cluster(cls, layout: Layout) -> "Account":
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if layout.data.exists() and (owner := layout.data.stat()).st_uid != 0:
            return cls(owner.st_uid, owner.st_gid)
        for name in ("postgres", "nobody"):
            try:
                entry = pwd.getpwnam(name)
            except KeyError:
                continue
            return cls(entry.pw_uid, entry.pw_gid)
        raise InstallationError("PostgreSQL cannot run as root, and there is no account named postgres or nobody.")

    def make_private_folder(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid not in (self.uid, os.geteuid()):
            raise InstallationError(f"{folder} belongs to another account. Remove it, or run Meshsite as its owner.")
        folder.chmod(0o700)
        if found.st_uid != self.uid:
            os.chown(folder, self.uid, self.gid)

    def run(
        self,
        command: Sequence[str | Path],
        *,
        data: Path | None = None,
        text: str = "",
        output: int = subprocess.PIPE,
        inherit: Sequence[int] = (),
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program with none of our environment: it holds keys, and PG* variables meant for other servers."""
        environment = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        # pg_ctl would hand a -D option to a shell, which mangles some paths.
        environment |= {"LC_ALL": "C", "PGDATA": str(data or "")}
        switch = os.geteuid() != self.uid
        return subprocess.run(
            command,
            input=text,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            env=environment,
            cwd="/",
            user=self.uid if switch else None,
            group=self.gid if switch else None,
            extra_groups=[] if switch else None,
            pass_fds=inherit,
            start_new_session=True,
        )


def _anyone_may_enter(folder: Path) -> bool:
    return folder.is_dir() and all(step.stat().st_mode & stat.S_IXOTH for step in (folder, *folder.parents))


def _digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]
