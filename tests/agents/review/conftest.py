import pytest

from tests.agents.review.tickets import as_the_text_says
from tests.support.named import make_decision


@pytest.fixture
def tickets(agent, decision_model):
    decision_model.judge = as_the_text_says
    return make_decision(agent, thresholds={"queue": 0.9})
