"""Makes sure that a model is in the cache. One that is already there needs no network."""

import json
import subprocess
import sys
from pathlib import Path

from decisions.builtin.errors import HubRefused, ModelUnavailable
from decisions.builtin.progress import Progress, Report
from decisions.builtin.store import Store


def prepare(model: str, report: Report = lambda progress: None, cache: Path | None = None) -> Store:
    """
    Downloads and converts a model, unless that is done, and returns its place in the cache. A child process does the
    work, so that its memory is freed afterwards. Raises `ModelUnavailable`, or its kind `HubRefused`.
    """
    store = Store.of(model, cache)
    if store.prepared:
        return store
    # -P: a folder named "decisions" in the working directory must not shadow ours.
    command = [sys.executable, "-P", "-m", "decisions.builtin.fetch", model, str(store.reader.parent)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        for line in child.stdout:
            message = json.loads(line)
            if "error" in message:
                raise (HubRefused if message["refused"] else ModelUnavailable)(message["error"])
            report(Progress(*message["progress"]))
    if not store.prepared:
        cause = "was killed, perhaps for lack of memory" if child.returncode < 0 else "ended early"
        raise ModelUnavailable(f"The preparation of {store.name} {cause}. The next try continues it.")
    return store
