import pytest

from agents.erasure import work


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    """No other process is at work, so there is nothing to wait for."""
    monkeypatch.setattr(work, "SECONDS_TO_NOTICE", 0)
