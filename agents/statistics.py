"""Measures a model by its labelled decisions. Every interval is two-sided, at 95%."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev

Z = NormalDist().inv_cdf(0.975)
BINS = 10
THRESHOLDS = [hundredths / 100 for hundredths in range(101)]


@dataclass(frozen=True)
class Prediction:
    """The probability that the model gave an option, whether that option was right, and whether it causes an action."""

    probability: float
    came_true: bool
    acts: bool = True


@dataclass(frozen=True)
class Interval:
    """A value estimated from `count` observations, with the ends of its confidence interval."""

    value: float
    low: float
    high: float
    count: int

    @property
    def in_percent(self) -> str:
        """The ends, rounded outwards, so that an interval never seems to meet a target that it misses."""
        return f"{math.floor(round(100 * self.low, 9))} to {math.ceil(round(100 * self.high, 9))}%"


@dataclass(frozen=True)
class Bin:
    """The predictions in one tenth of the scale: their mean probability, and the share that came true."""

    start: float
    end: float
    said: float
    came_true: Interval


@dataclass(frozen=True)
class OperatingPoint:
    """What a threshold gives: the share of decisions acted on (`coverage`), and of those, the share that is right."""

    threshold: float
    precision: Interval
    coverage: Interval


def proportion(outcomes: Sequence[bool]) -> Interval | None:
    return wilson(sum(outcomes), len(outcomes)) if outcomes else None


def wilson(hits: int, count: int) -> Interval:
    """Returns a share with Wilson's interval, which keeps a width even when every answer so far was right."""
    centre = (hits + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4) / (count + Z**2)
    # At either end of the scale, rounding would leave the share a hair outside its own interval.
    return Interval(hits / count, centre - reach if hits else 0.0, centre + reach if hits < count else 1.0, count)


def brier(predictions: Sequence[Prediction]) -> Interval | None:
    """Returns the Brier score: the mean squared gap between a probability and what came true."""
    errors = [(each.probability - each.came_true) ** 2 for each in predictions]
    if len(errors) < 2:
        return None
    mean, reach = fmean(errors), Z * stdev(errors) / math.sqrt(len(errors))
    return Interval(mean, max(0.0, mean - reach), min(1.0, mean + reach), len(errors))


def reliability(predictions: Sequence[Prediction]) -> list[Bin]:
    """Groups predictions into tenths of the scale, each including its upper edge. Empty ones are left out."""
    bins: dict[int, list[Prediction]] = defaultdict(list)
    for each in predictions:
        bins[sum(each.probability > edge / BINS for edge in range(1, BINS))].append(each)
    return [
        Bin(
            start=position / BINS,
            end=(position + 1) / BINS,
            said=fmean(each.probability for each in held),
            came_true=wilson(sum(each.came_true for each in held), len(held)),
        )
        for position, held in sorted(bins.items())
    ]


def point_at(predictions: Sequence[Prediction], threshold: float) -> OperatingPoint | None:
    """Returns the precision and coverage at a threshold, or None if it acts on nothing."""
    acted = [each.came_true for each in predictions if each.acts and each.probability >= threshold]
    if not acted:
        return None
    return OperatingPoint(threshold, wilson(sum(acted), len(acted)), wilson(len(acted), len(predictions)))


def precision_curve(predictions: Sequence[Prediction]) -> list[OperatingPoint]:
    """Returns a point for each hundredth that has a decision in it, from the lowest threshold up."""
    points = [point for threshold in THRESHOLDS if (point := point_at(predictions, threshold))]
    last_of_its_size = {point.precision.count: point for point in points}
    return list(last_of_its_size.values())


def lowest_threshold(curve: Sequence[OperatingPoint], target: float) -> OperatingPoint | None:
    return next((point for point in curve if point.precision.low >= target), None)


def fewest_labels_for(target: float) -> int:
    """Returns how many actions, all of them right, it takes before the interval's lower end reaches the target."""
    return math.ceil(Z**2 * target / (1 - target))
