"""Reading files in the test's own process, for tests that need a finished run but are not about reading."""

import pytest

from agents.finders.reading_process import ReadingProcess


@pytest.fixture
def without_a_reading_process(monkeypatch):
    """Starting one for each run would take most of such a test's time."""
    monkeypatch.setattr(ReadingProcess, "call", lambda self, function, *arguments: function(*arguments))
