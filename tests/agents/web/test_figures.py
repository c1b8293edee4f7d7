from decimal import Decimal

import pytest

from agents.web.figures import dollars, exact, probability


@pytest.mark.parametrize(
    ("value", "threshold", "written"),
    [(0.6496, 0.65, "0.6496"), (0.65, 0.65, "0.65"), (0.1041, 0.104, "0.104"), (0.9312, 0.65, "0.93")],
)
def test_a_probability_reads_on_its_own_side_of_the_threshold(value, threshold, written):
    assert probability(value, threshold) == written


def test_what_someone_set_is_never_rounded():
    assert [exact(0.104), exact(0.9), exact(Decimal("0.01500000")), exact(1200)] == [
        "0.104",
        "0.90",
        "0.015",
        "1,200.00",
    ]


def test_a_small_cost_keeps_its_digits():
    costs = [Decimal("0.0149"), 0.5, 0.0000042, 1234.567, 0, None]
    assert list(map(dollars, costs)) == ["$0.0149", "$0.50", "$0.0000042", "$1,234.57", "$0", "unknown"]
