"""Our statistics against scikit-learn's and SciPy's, on seeded data."""

import numpy as np
import pytest
from scipy import stats
from sklearn import calibration, metrics

from agents import statistics
from agents.statistics import Prediction


@pytest.fixture(params=[(1, 40), (2, 300), (3, 2000)])
def data(request):
    """An overconfident model that rounds to two decimals, so that there are ties and values on every bin's edge."""
    seed, count = request.param
    random = np.random.default_rng(seed)
    said = random.beta(2, 1, count).round(2)
    true = random.random(count) < said**1.5
    return said, true, [Prediction(float(p), bool(hit)) for p, hit in zip(said, true, strict=True)]


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (1, 1), (0, 30), (35, 35), (7, 19), (912, 1000)])
def test_intervals_are_wilsons(hits, count):
    ours = statistics.wilson(hits, count)
    assert (ours.low, ours.high) == pytest.approx(tuple(stats.binomtest(hits, count).proportion_ci(method="wilson")))


def test_accuracy_and_brier_score(data):
    said, true, trials = data
    right = [(trial.probability >= 0.5) == trial.came_true for trial in trials]
    assert statistics.proportion(right).value == pytest.approx(metrics.accuracy_score(true, said >= 0.5))
    ours, errors = statistics.brier(trials), (said - true) ** 2
    assert ours.value == pytest.approx(metrics.brier_score_loss(true, said))
    assert (ours.low, ours.high) == pytest.approx(stats.norm.interval(0.95, errors.mean(), stats.sem(errors)))


def test_reliability_diagram(data):
    said, true, trials = data
    came_true, mean_said = calibration.calibration_curve(true, said, n_bins=10)
    bins = statistics.reliability(trials)
    assert [each.came_true.value for each in bins] == pytest.approx(came_true)
    assert [each.said for each in bins] == pytest.approx(mean_said)


def test_precision_against_coverage(data):
    said, true, trials = data
    precision, _, thresholds = metrics.precision_recall_curve(true, said)
    curve = statistics.precision_curve(trials)
    assert [point.threshold for point in curve] == pytest.approx(thresholds)
    assert [point.precision.value for point in curve] == pytest.approx(precision[:-1])
    assert [point.coverage.value for point in curve] == pytest.approx([(said >= bar).mean() for bar in thresholds])


def test_the_suggestion_is_the_lowest_threshold_whose_bound_meets_the_target(data):
    said, true, trials = data

    def bound(bar):
        acted = true[said >= bar]
        return stats.binomtest(int(acted.sum()), len(acted)).proportion_ci(method="wilson").low

    suggested = statistics.lowest_threshold(statistics.precision_curve(trials), 0.75)
    assert (suggested and suggested.threshold) == next((bar for bar in np.unique(said) if bound(bar) >= 0.75), None)


def test_an_option_that_causes_nothing_counts_for_coverage_and_not_for_precision():
    point = statistics.point_at([Prediction(0.9, True), Prediction(0.99, False, acts=False)], 0.5)
    assert (point.precision.value, point.coverage.value) == (1, 0.5)


@pytest.mark.parametrize("target", [0.7, 0.9, 0.99])
def test_the_labels_that_a_target_needs(target):
    fewest = statistics.fewest_labels_for(target)
    assert statistics.wilson(fewest - 1, fewest - 1).low < target <= statistics.wilson(fewest, fewest).low


def test_an_interval_never_reads_as_meeting_a_target_that_it_misses():
    assert [statistics.wilson(count, count).in_percent for count in (34, 35)] == ["89 to 100%", "90 to 100%"]
