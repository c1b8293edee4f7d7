"""Starts the built-in model for a command that needs decisions while no site is being served."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import CommandError

from decisions.models import BuiltinServer, DecisionSettings
from meshsite.processes.lifeline import start_child, stop_children


@contextmanager
def builtin_model_running() -> Iterator[None]:
    """Keeps a model server running during the block, if one is needed and none runs. It may still be loading."""
    if not DecisionSettings.load().uses_builtin or BuiltinServer.objects.current():
        yield
        return
    child = start_child(["modelserver", "--port", "0"], stdout=subprocess.DEVNULL)
    try:
        while not BuiltinServer.objects.current():
            if child.poll() is not None:
                raise CommandError("The built-in model stopped as it was starting.")
            time.sleep(0.1)
        yield
    finally:
        stop_children([child])
