import sys

import pytest

from tests.agents.finders.running import carried_out
from tests.agents.thinkers.running import begin, opens_everything


@pytest.fixture
def decision_model(decision_model):
    decision_model.judge = opens_everything
    return decision_model


@pytest.fixture
def run(agent, decision_model):
    return carried_out(begin(agent))


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    """Loading a file adds its folder to the path."""
    monkeypatch.setattr(sys, "path", [*sys.path])
