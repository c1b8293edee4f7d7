"""Finds PostgreSQL's programs on this machine, or fetches them from conda-forge."""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

from meshsite.home import InstallationError
from meshsite.postgres.layout import Account, Layout

OLDEST_VERSION = 14
FETCHED_VERSION = 17
USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "usr/local/pgsql/bin",
    "usr/local/opt/postgresql*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_programs(layout: Layout, account: Account) -> Path:
    """Returns the folder of programs for this cluster: its own major version, or the newest for a new cluster."""
    stamp = layout.data / "PG_VERSION"
    needed = int(stamp.read_text()) if stamp.exists() else None
    fetched = [layout.fetched / "bin"] if (layout.fetched / "complete").exists() else []
    usable: dict[int, Path] = {}
    for folder in dict.fromkeys([*fetched, *_installed_folders()]):
        version = _major_version(folder, account)
        if version == needed:
            return folder
        if needed is None and version >= OLDEST_VERSION:
            usable.setdefault(version, folder)
    return usable[max(usable)] if usable else _fetch(layout.fetched, needed or FETCHED_VERSION)


def _installed_folders() -> list[Path]:
    if chosen := os.environ.get("MESHSITE_POSTGRES_BIN"):
        folders = [Path(chosen)]
    else:
        folders = [Path(entry) for entry in os.get_exec_path()]
        folders += [folder for pattern in USUAL_FOLDERS for folder in sorted(Path("/").glob(pattern))]
    return [Path(found).resolve().parent for folder in folders if (found := shutil.which("initdb", path=folder))]


def _major_version(folder: Path, account: Account) -> int:
    """Returns the server's version, or 0 if the folder has only client programs or the account may not enter it."""
    try:
        banner = account.run([folder / "postgres", "--version"]).stdout
    except OSError:
        return 0
    found = re.search(r"\(PostgreSQL\) (\d+)", banner)
    return int(found[1]) if found else 0


def _fetch(prefix: Path, version: int) -> Path:
    print(f"Fetching PostgreSQL {version} from conda-forge, as it is not installed here.", file=sys.stderr)
    # The programs have their own path written into them, so they cannot be unpacked aside and then moved.
    shutil.rmtree(prefix, ignore_errors=True)
    umask = os.umask(0o022)  # Under root, another account runs them.
    try:
        asyncio.run(_install(prefix, version))
    except Exception as error:  # rattler's errors share no base class.
        cause = " ".join(str(error).rpartition("Caused by:")[2].split())
        raise InstallationError(
            f"Could not fetch PostgreSQL {version} ({cause}). Try again, install it, or set DATABASE_URL."
        ) from error
    finally:
        os.umask(umask)
    (prefix / "complete").touch()
    return prefix / "bin"


async def _install(prefix: Path, version: int) -> None:
    from rattler import VirtualPackage, install, solve  # Slow to import, and most starts do not need it.

    records = await solve(["conda-forge"], [f"postgresql {version}.*"], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
