"""Imports an author's code, from a file or from an installed package, and finds the thinker in it."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

from agents.authoring.definition import Thinker
from agents.authoring.errors import ThinkerError, in_words

VARIABLE = "thinker"


def from_file(path: Path) -> Thinker:
    """Runs a Python file as a module, and returns its `thinker`. Raises ThinkerError."""
    if not path.is_file():
        raise ThinkerError(f"There is no file {path}.")
    # Under its own name, a file called json.py would take the place of that library.
    loader = SourceFileLoader(f"_thinker_file_{path.stem.replace('.', '_')}", str(path.resolve()))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    # It may import the files beside it. They come last, so that none of them hides a library either.
    sys.path.append(str(path.resolve().parent))
    with _errors_in_one_line(path.name, loader.path):
        # Compiled afresh, since cached bytecode would miss an edit of the same length within a second.
        exec(loader.source_to_code(path.read_bytes(), loader.path), vars(module))
    if not isinstance(thinker := getattr(module, VARIABLE, None), Thinker):
        raise ThinkerError(f"{path.name} has no thinker. It needs a line such as `{VARIABLE} = Thinker(...)`.")
    return thinker


def from_entry_point(entry_point: EntryPoint) -> Thinker:
    """Imports what an entry point names: a thinker, or a module that has a `thinker`. Raises ThinkerError."""
    with _errors_in_one_line(entry_point.value):
        named = entry_point.load()
    if not isinstance(thinker := getattr(named, VARIABLE, named), Thinker):
        raise ThinkerError(f"{entry_point.value} is not a Thinker.")
    return thinker


@contextmanager
def _errors_in_one_line(name: str, filename: str = "") -> Iterator[None]:
    try:
        yield
    except ThinkerError as error:
        raise ThinkerError(f"{name}: {error}") from error
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
        raise ThinkerError(f"{name}{f', line {lines[-1]}' if lines else ''}: {in_words(error)}") from error
