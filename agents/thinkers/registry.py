"""
Finds a thinker's code: among those that come with Meshsite, in an installed package, or in a file that this very
process was told to run. Nothing that is stored, or that comes through the site, says what to import.
"""

from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from django.conf import settings

from agents.authoring import loading
from agents.authoring.definition import Thinker
from agents.authoring.errors import ThinkerError
from agents.authoring.words import filled

GROUP = "meshsite.thinkers"

_files: dict[str, Thinker] = {}


class NotInstalled(ThinkerError):
    """This process has no thinker of that name."""


@dataclass(frozen=True)
class Loaded:
    """A thinker and where it is from. `slug` is its entry point's name, or else the name of its `file`."""

    slug: str
    thinker: Thinker
    file: str = ""

    @property
    def name(self) -> str:
        return self.thinker.name or self.slug

    @property
    def summary(self) -> str:
        """Its objective, with a gap where a run's input goes. It is blank if the input is the whole objective."""
        summary = filled(self.thinker.objective, "…")
        return "" if summary == "…" else summary


def installed(slug: str) -> Loaded:
    """Returns the thinker of this name. Raises NotInstalled, or ThinkerError if it cannot be imported."""
    if (entry_point := _entry_points().get(slug)) is None:
        raise NotInstalled(f"No thinker called {slug!r} is installed.")
    return Loaded(slug, loading.from_entry_point(entry_point))


def all_installed() -> tuple[list[Loaded], dict[str, str]]:
    """Returns the thinkers that can be run, and what is wrong with each of the others, by slug."""
    working, problems = [], {}
    for slug, entry_point in _entry_points().items():
        try:
            working.append(Loaded(slug, loading.from_entry_point(entry_point)))
        except ThinkerError as error:
            problems[slug] = str(error)
    return working, problems


def load_file(path: Path) -> Loaded:
    """Runs a file, and lets this process carry out the runs of its thinker. Raises ThinkerError."""
    file = str(path.resolve())
    _files[file] = loading.from_file(path)
    return Loaded(path.name, _files[file], file)


def thinker_of(slug: str, file: str) -> Thinker:
    """Returns a stored run's thinker. A file is never read here. Raises ThinkerError."""
    if file and file not in _files:
        raise NotInstalled(f"This process does not have the code in {slug}.")
    return _files[file] if file else installed(slug).thinker


def _entry_points() -> dict[str, EntryPoint]:
    """Lists Meshsite's own first. A package cannot take the name of one of them."""
    shipped = {slug: EntryPoint(slug, value, GROUP) for slug, value in settings.SHIPPED_THINKERS.items()}
    offered = sorted(entry_points(group=GROUP), key=lambda one: one.name)
    return shipped | {one.name: one for one in offered if one.name not in shipped}
