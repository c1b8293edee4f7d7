"""What labelled decisions say about a model. Every interval is two-sided, at 95%."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev

Z = NormalDist().inv_cdf(0.975)
BINS = 10
THRESHOLDS = [hundredths / 100 for hundredths in range(101)]


@dataclass(frozen=True)
class Trial:
    """The probability that the model gave an option, whether that option was right, and whether it causes an action."""

    probability: float
    came_true: bool
    acts: bool = True


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int


@dataclass(frozen=True)
class Bin:
    start: float
    end: float
    said: float
    came_true: Estimate


@dataclass(frozen=True)
class OperatingPoint:
    """`coverage` is the share of all decisions that are acted on, and `precision` the share of those that are right."""

    threshold: float
    precision: Estimate
    coverage: Estimate


def proportion(outcomes: Sequence[bool]) -> Estimate | None:
    return wilson(sum(outcomes), len(outcomes)) if outcomes else None


def wilson(hits: int, count: int) -> Estimate:
    """Unlike the textbook interval, Wilson's stays honest when every answer so far was right."""
    centre = (hits + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    return Estimate(hits / count, max(0.0, centre - reach), min(1.0, centre + reach), count)


def brier(trials: Sequence[Trial]) -> Estimate | None:
    errors = [(trial.probability - trial.came_true) ** 2 for trial in trials]
    if len(errors) < 2:
        return None
    mean, reach = fmean(errors), Z * stdev(errors) / math.sqrt(len(errors))
    return Estimate(mean, max(0.0, mean - reach), min(1.0, mean + reach), len(errors))


def reliability(trials: Sequence[Trial]) -> list[Bin]:
    """Tenths of the scale, each with its upper edge. Empty ones are left out."""
    bins: dict[int, list[Trial]] = defaultdict(list)
    for trial in trials:
        bins[sum(trial.probability > edge / BINS for edge in range(1, BINS))].append(trial)
    return [
        Bin(
            start=position / BINS,
            end=(position + 1) / BINS,
            said=fmean(trial.probability for trial in held),
            came_true=wilson(sum(trial.came_true for trial in held), len(held)),
        )
        for position, held in sorted(bins.items())
    ]


def point_at(trials: Sequence[Trial], threshold: float) -> OperatingPoint | None:
    """None where no decision is acted on."""
    acted = [trial.came_true for trial in trials if trial.acts and trial.probability >= threshold]
    if not acted:
        return None
    return OperatingPoint(threshold, wilson(sum(acted), len(acted)), wilson(len(acted), len(trials)))


def precision_curve(trials: Sequence[Trial]) -> list[OperatingPoint]:
    """From the lowest threshold up, at each hundredth that has a decision in it: a gap is evidence of nothing."""
    points = [point for threshold in THRESHOLDS if (point := point_at(trials, threshold))]
    last_of_its_size = {point.precision.count: point for point in points}
    return list(last_of_its_size.values())


def lowest_threshold(curve: Sequence[OperatingPoint], target: float) -> OperatingPoint | None:
    return next((point for point in curve if point.precision.low >= target), None)


def fewest_labels_for(target: float) -> int:
    """How many actions, all of them right, it takes before the interval's lower end reaches the target."""
    return math.ceil(Z**2 * target / (1 - target))
