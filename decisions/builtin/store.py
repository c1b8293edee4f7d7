"""Where prepared models live: one cache for each user, shared by all of that user's homes."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from decisions.builtin.errors import ModelUnavailable

SCREEN = "Xenova/all-MiniLM-L6-v2"
# Part of each folder's name, so that a change to the conversion never meets an older result.
LAYOUT = 1


@dataclass(frozen=True)
class Store:
    """One reader's place in the cache. A folder appears under its final name only when it is whole."""

    name: str
    own_folder: Path | None
    reader: Path
    screen: Path

    @classmethod
    def of(cls, model: str, cache: Path | None = None) -> "Store":
        cache = cache or default_cache()
        screen = cache / _folder_name(SCREEN)
        folder = Path(model).expanduser()
        if folder.is_dir():
            folder = folder.resolve()
            return cls(folder.name, folder, cache / _folder_name(f"local/{_fingerprint(folder)}"), screen)
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model, re.ASCII):
            raise ModelUnavailable(f"The model {model!r} is neither a folder nor a hub name. Check MESHSITE_MODEL.")
        return cls(model, None, cache / _folder_name(model), screen)

    @property
    def prepared(self) -> bool:
        return self.reader.is_dir() and self.screen.is_dir()


def default_cache() -> Path:
    return platformdirs.user_cache_path("meshsite", appauthor=False) / "models"


def is_prepared(model: str) -> bool:
    try:
        return Store.of(model).prepared
    except (ModelUnavailable, OSError):
        return False


def public_name(model: str) -> str:
    """Returns the name to show for a model: a hub name as it is, or a folder's name without its path."""
    folder = Path(model).expanduser()
    return folder.resolve().name if folder.is_absolute() or folder.is_dir() else model


def _folder_name(name: str) -> str:
    return f"{name.replace('/', '--')}.v{LAYOUT}"


def _fingerprint(folder: Path) -> str:
    """Returns a digest that changes when the folder's files do, so that new weights are converted anew."""
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.glob("*") if file.is_file()]
    return hashlib.sha256(repr((folder, sorted(files))).encode()).hexdigest()[:16]
