"""The real built-in server, with no Django. As a script, it serves the model it is given and prints its URL."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from decisions.builtin.errors import HubRefused
from decisions.builtin.prepare import prepare

SMALL_MODEL = "google/flan-t5-small"
LARGE_MODEL = "google/flan-t5-large"


def prepared_or_skip(model):
    try:
        return prepare(model)
    except HubRefused as refusal:
        pytest.skip(f"THE REAL MODEL WAS NOT TESTED. {refusal}")


@contextmanager
def model_server(model):
    """The URL of a server that is ready."""
    prepared_or_skip(model)
    command = [sys.executable, "-m", "tests.support.builtin", model]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as server:
        url = server.stdout.readline().strip()
        assert url, "The built-in server did not start."
        yield url


@pytest.fixture(scope="session")
def small_model():
    """The small reader's place in the user's cache."""
    return prepared_or_skip(SMALL_MODEL)


@pytest.fixture(scope="session")
def small_model_url():
    with model_server(SMALL_MODEL) as url:
        yield url


def main(model):
    from decisions.builtin.app import application
    from decisions.builtin.lifeline import when_stdin_closes
    from decisions.builtin.server import listen, serve, url_of
    from decisions.builtin.service import Service

    when_stdin_closes(lambda: os._exit(0))
    service = Service(model)
    service.load()
    assert service.model, service.status.detail
    listener = listen("127.0.0.1", 0)
    print(url_of(*listener.getsockname()), flush=True)
    serve(application(service), listener)


if __name__ == "__main__":
    main(sys.argv[1])
