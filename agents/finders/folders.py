"""Where a run's files come from: the demo, a folder on the server, a zip or an upload."""

import os
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO

from django.conf import settings

from agents.documents import member_names
from agents.documents.limits import MAX_FILE_BYTES, MEGABYTE

DEMO = Path(__file__).parent / "demo"

# Files that systems leave behind, as lower-case patterns for any part of a path. The upload form skips them too.
IGNORED = (
    *(".ds_store", "._*", "__macosx", ".spotlight-v100", ".fseventsd", ".trashes", ".temporaryitems", ".localized"),
    *("icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("~$*", ".~lock.*#", ".directory", ".trash-*", ".git", ".hg", ".svn"),
)
MAX_FILES = 5_000
MAX_FOLDER_BYTES = 500 * MEGABYTE
MAX_NAME_CHARACTERS = 1000
TOO_LARGE = f"The file is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB."


class FolderError(Exception):
    """The folder as a whole cannot be used. The message names the cause."""


@dataclass(frozen=True)
class Entry:
    """A file that has not been read yet. One with a `problem` is listed in the run, and refused for that reason."""

    name: str
    byte_count: int
    read: Callable[[], bytes] = bytes
    problem: str = ""
    # Set if its bytes are stored already, and so need not be read.
    sha256: str | None = None

    def load(self) -> tuple[bytes | None, str]:
        """Returns the bytes, or None and the reason why there are none."""
        if self.problem:
            return None, self.problem
        try:
            data = self.read()
        except OSError as error:
            return None, f"The file could not be opened: {error.strerror or 'it is damaged'}."
        except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError):
            return None, "The file is damaged, or packed in a way that cannot be read."
        return (None, TOO_LARGE) if len(data) > MAX_FILE_BYTES else (data, "")


@dataclass(frozen=True)
class ChosenFolder:
    """The files that someone chose for a run, sorted by name and not yet stored."""

    name: str
    entries: list[Entry]
    demo: bool = False
    # The single top folder that was taken off the files' names, if there was one.
    top: str = ""


def demo_folder() -> ChosenFolder:
    return replace(local_folder(DEMO / "folder"), name="Demo folder", demo=True)


def local_folder(path: Path) -> ChosenFolder:
    """Opens any folder, zip or single file that this process can read. Only a command may name one so freely."""
    path = path.resolve()
    if path.is_dir():
        return _folder(path.name, _walk(path))
    if not path.is_file():
        raise FolderError(f"There is no folder at {path}.")
    if path.suffix.lower() == ".zip":
        return zip_folder(path.name, path)
    return _folder(path.name, [_file_entry(path, path.parent)])


def server_folder(typed: str) -> ChosenFolder:
    """Opens a folder under MESHSITE_FOLDERS, by its full path or by its path below one of them."""
    for root in settings.SERVER_FOLDERS:
        try:
            path = (root / typed).resolve(strict=True)
        except (OSError, ValueError, RuntimeError):
            continue
        if path.is_relative_to(root.resolve()) and path.is_dir():
            return _folder(path.name, _walk(path))
    raise FolderError("This is not a folder under MESHSITE_FOLDERS.")


def server_folder_choices() -> list[Path]:
    """Lists each allowed folder and the folders directly inside it."""
    choices = []
    for root in (root.absolute() for root in settings.SERVER_FOLDERS):
        inside = next(os.walk(root), ("", [], []))[1]
        folders = (root / name for name in sorted(inside) if name.isprintable() and not _is_ignored(name))
        choices += [root, *(folder for folder in folders if not folder.is_symlink())] if root.is_dir() else []
    return choices


def zip_folder(name: str, source: Path | IO[bytes]) -> ChosenFolder:
    """Opens a zip as a folder. Nothing is unpacked to disk, so an entry's name is only ever a label."""
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, OSError, RuntimeError, ValueError):
        raise FolderError("This is not a zip file, or it is damaged.") from None
    members = member_names(archive).items()
    return _folder(name, (_zip_entry(archive, info, path) for info, path in members if not info.is_dir()), unwrap=True)


def uploaded_folder(name: str, manifest: list[tuple[str, int]], contents: IO[bytes]) -> ChosenFolder:
    """Opens the start form's upload: the files within the size limit, end to end, in the manifest's order."""

    def read(offset: int, size: int) -> bytes:
        contents.seek(offset)
        return contents.read(size)

    entries, offset = [], 0
    for path, size in manifest:
        entries.append(Entry(path, size, partial(read, offset, size)))
        offset += size if size <= MAX_FILE_BYTES else 0
    if offset != contents.seek(0, os.SEEK_END):
        raise FolderError("The upload is incomplete. Choose the folder again.")
    return _folder(name, entries, unwrap=True)


def listed_folder(manifest: list[tuple[str, int]]) -> ChosenFolder:
    """Makes a folder of names and sizes alone, to check the limits and estimate a run before any upload."""
    return _folder("", (Entry(path, size) for path, size in manifest))


def sub_folder(typed: str) -> str:
    """Returns what the names of the files in a sub-folder begin with, such as "mail/2025/". The top has nothing."""
    parts = _parts(typed.strip())
    if any(map(_is_ignored, parts)):
        raise FolderError("Files in a sub-folder of that name are always skipped.")
    return "".join(f"{_printable(part)}/" for part in parts)


def loose_files(uploads: Iterable[tuple[str, int, IO[bytes]]]) -> ChosenFolder:
    """Makes a folder of uploaded files, each with its name and size."""
    return _folder("", (Entry(name, size, file.read) for name, size, file in uploads))


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]


def _folder(name: str, found: Iterable[Entry], *, unwrap: bool = False) -> ChosenFolder:
    """Drops ignored files, tidies the names and applies the limits. `unwrap` removes a single top folder."""
    entries, total = [], 0
    for entry in found:
        parts = _parts(entry.name)
        if not parts or any(map(_is_ignored, parts)):
            continue
        problem = entry.problem or (TOO_LARGE if entry.byte_count > MAX_FILE_BYTES else "")
        entries.append(replace(entry, name=_printable("/".join(parts)), problem=problem))
        total += 0 if problem else entry.byte_count
        if len(entries) > MAX_FILES:
            raise FolderError(f"The folder holds more than the limit of {MAX_FILES:,} files.")
        if total > MAX_FOLDER_BYTES:
            raise FolderError(f"The folder holds more than the limit of {MAX_FOLDER_BYTES // MEGABYTE} MB.")
    if not entries:
        raise FolderError("The folder holds no files.")
    # A zipped or dropped folder wraps its files in its own name, and must give the same run as the folder itself.
    tops = {entry.name.partition("/")[0] if "/" in entry.name else "" for entry in entries}
    if top := tops.pop() if unwrap and len(tops) == 1 else "":
        entries = [replace(entry, name=entry.name.partition("/")[2]) for entry in entries]
    in_order = sorted(_with_distinct_names(entries), key=lambda entry: entry.name)
    return ChosenFolder(_printable(name) or "Folder", in_order, top=top)


def _with_distinct_names(entries: list[Entry]) -> Iterator[Entry]:
    seen = Counter[str]()
    for entry in entries:
        seen[entry.name] += 1
        yield entry if seen[entry.name] == 1 else replace(entry, name=f"({seen[entry.name]}) {entry.name}")


def _walk(root: Path) -> Iterator[Entry]:
    closed: list[OSError] = []
    for parent, folders, files in os.walk(root, onerror=closed.append):
        folders[:] = sorted(name for name in folders if not _is_ignored(name))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (_file_entry(Path(parent, name), root) for name in sorted(files) + links)
    for error in closed:
        if Path(error.filename) == root:
            raise FolderError(f"The folder could not be opened: {error.strerror}.")
        name = Path(error.filename).relative_to(root).as_posix()
        yield Entry(name, 0, problem=f"This folder could not be opened: {error.strerror}.")


def _file_entry(path: Path, root: Path) -> Entry:
    name, target = path.relative_to(root).as_posix(), Path(os.path.realpath(path))
    try:
        if not target.is_relative_to(root):
            return Entry(name, 0, problem="This is a link that leads out of the folder, so it was not followed.")
        if not target.is_file():
            return Entry(name, 0, problem="This is a link to a folder, a broken link or a device, not a file.")
        return Entry(name, target.stat().st_size, partial(_read_file, target))
    except OSError as error:
        return Entry(name, 0, problem=f"The file could not be opened: {error.strerror}.")


def _read_file(path: Path) -> bytes:
    # The file may have been swapped for a link or a pipe since it was listed.
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:  # noqa: PTH123
        return file.read(MAX_FILE_BYTES + 1) or b""


def _zip_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Entry:
    def read() -> bytes:
        with archive.open(info) as packed:
            return packed.read(info.file_size)

    if info.flag_bits & 0x1:
        return Entry(name, info.file_size, problem="The file is encrypted inside the zip.")
    if info.external_attr >> 28 == 0xA:
        return Entry(name, 0, problem="This is a link inside the zip, so it was not followed.")
    return Entry(name, info.file_size, read)


def _is_ignored(name: str) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in IGNORED)


def _printable(name: str) -> str:
    name = unicodedata.normalize("NFC", name[-MAX_NAME_CHARACTERS:])
    return "".join("\ufffd" if unicodedata.category(character) in ("Cc", "Cs") else character for character in name)
