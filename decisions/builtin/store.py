"""Where prepared models live: one cache for each user, shared by all of that user's homes."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from decisions.builtin.errors import ModelUnavailable

SCREEN = "Xenova/all-MiniLM-L6-v2"
# Lessons rest on these models' weights, so a new commit on the hub must not change them. Other models follow `main`.
REVISIONS = {
    "google/flan-t5-large": "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    SCREEN: "751bff37182d3f1213fa05d7196b954e230abad9",
}
# Part of each folder's name, so that a change to the conversion never meets an older result.
SCREEN_LAYOUT, READER_LAYOUT = 1, 2
# The file in a reader's folder that holds a digest of its weights.
FINGERPRINT = "fingerprint"


@dataclass(frozen=True)
class Identity:
    """Fingerprints of the reader's and the screen's weights. They are the same on every machine."""

    reader: str = ""
    screen: str = ""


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
        screen = cache / _folder_name(SCREEN, SCREEN_LAYOUT)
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

    @property
    def older_reader(self) -> Path:
        """Where the first layout is kept, which gives no hidden state. Today's is made from it with no download."""
        return self.reader.with_suffix(".v1")


def default_cache() -> Path:
    return platformdirs.user_cache_path("meshsite", appauthor=False) / "models"


def is_downloaded(model: str) -> bool:
    """Says whether a model can be loaded with no network."""
    try:
        store = Store.of(model)
        return store.screen.is_dir() and (store.reader.is_dir() or store.older_reader.is_dir())
    except (ModelUnavailable, OSError):
        return False


def public_name(model: str) -> str:
    """Returns the name to show for a model: a hub name as it is, or a folder's name without its path."""
    folder = Path(model).expanduser()
    return folder.resolve().name if folder.is_absolute() or folder.is_dir() else model


def _folder_name(name: str, layout: int = READER_LAYOUT) -> str:
    return f"{name.replace('/', '--')}.v{layout}"


def _fingerprint(folder: Path) -> str:
    """Returns a digest that changes when the folder's files do, so that new weights are converted anew."""
    files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.glob("*") if file.is_file()]
    return hashlib.sha256(repr((folder, sorted(files))).encode()).hexdigest()[:16]
