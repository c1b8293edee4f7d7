"""The folder that holds one installation's database, keys and logs."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

SHORTEST_SIGNING_KEY = 32


class InstallationError(Exception):
    """Something about this machine or its configuration that the operator can mend. The message is one line."""


def home() -> Path:
    chosen = os.environ.get("MESHSITE_HOME")
    return (Path(chosen).expanduser() if chosen else user_data_path("meshsite")).resolve()


def create_home() -> Path:
    """Makes the home, private to its owner. A folder that already exists keeps its permissions."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from error
    return folder


def logs_folder() -> Path:
    folder = create_home() / "logs"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def secret_key() -> str:
    if chosen := os.environ.get("MESHSITE_SECRET_KEY"):
        return chosen
    path = create_home() / "secret_key"
    try:
        with locked(path) as descriptor:
            if not path.read_text().strip():
                os.write(descriptor, secrets.token_urlsafe(50).encode())
                os.fsync(descriptor)
            return path.read_text().strip()
    except OSError as error:
        raise _unusable(path.parent, error) from error


def signing_keys() -> list[str]:
    """Returns the keys that were given for signing the ledger. Without any, one is generated when it is needed."""
    keys = os.environ.get("MESHSITE_SIGNING_KEY", "").split()
    if any(len(key) < SHORTEST_SIGNING_KEY for key in keys):
        raise InstallationError(
            f"MESHSITE_SIGNING_KEY must have at least {SHORTEST_SIGNING_KEY} characters and no space. "
            "Make one with `openssl rand -hex 32`."
        )
    return keys


@contextmanager
def locked(path: Path, operation: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Holds a lock on a private file. The kernel lets go when the last holder of the descriptor exits or is killed."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, operation)
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def _unusable(folder: Path, error: OSError) -> InstallationError:
    return InstallationError(f"Cannot write to {folder}: {error.strerror}. Mend that, or set MESHSITE_HOME elsewhere.")
