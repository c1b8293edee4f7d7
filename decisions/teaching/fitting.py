"""
Fits one kind of lesson on examples' features, and calibrates it on its answers out of fold.

scikit-learn and SciPy take a second and much memory to import, so only the functions that use them do.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decisions.builtin.features import Features, Vector
from decisions.builtin.lesson import Calibration, Kind, Lesson, inputs

Matrix = NDArray[np.float64]

# Logistic regression's C, for features of about length 1. Higher fits the examples more closely.
CLOSENESS = 30
# The lengths that the other features are scaled to, beside a hidden state of length 1.
EMBEDDING_LENGTH, UNTAUGHT_LENGTH = 0.7, 0.3
# How far a rescaled lesson's weight and biases are expected to be from the model as it is.
RESCALING_SPREAD = 3
# The share of the examples themselves that may count as off the topic.
UNUSUAL_SHARE = 0.02
# The score of an option that had no example. The others' scores have a mean of 0.
UNSEEN_SCORE = -4


@dataclass(frozen=True)
class Case:
    """One example of one question. `position` is its place among the examples given."""

    position: int
    features: Features
    options: tuple[str, ...]
    label: str
    fold: int


@dataclass(frozen=True)
class Recipe:
    """All that a fit needs beside its cases. `descriptions` holds the embeddings of the options' descriptions."""

    kind: Kind
    options: tuple[str, ...]
    descriptions: Mapping[str, Vector]
    uses_untaught: bool


def fit(recipe: Recipe, cases: Sequence[Case]) -> Lesson:
    """Returns a lesson that is not calibrated yet."""
    if recipe.kind == "rescaled":
        return _fit_rescaled(recipe, cases)
    hidden = recipe.kind == "hidden"
    described = {} if hidden else recipe.descriptions
    rows = [inputs(case.features, hidden=hidden, untaught=recipe.uses_untaught) for case in cases]
    table = np.stack([*rows, *described.values()])
    labels = np.array([recipe.options.index(label) for label in (*(case.label for case in cases), *described)])
    width = len(cases[0].features.embedding)
    centres = np.stack([table[labels == label, :width].mean(axis=0) for label in np.unique(labels)])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)

    mean, scale = table.mean(axis=0), _scales(table, cases[0].features) if hidden else np.float32(1)
    weights, bias = _regress((table - mean) * scale, labels, len(recipe.options))
    weights *= scale
    bias -= weights @ mean
    return Lesson(recipe.kind, recipe.options, weights, bias, centres, uses_untaught=recipe.uses_untaught)


def calibrate(held_out: Sequence[tuple[Lesson, Case]]) -> Calibration:
    """Finds how sure a lesson may be, given each case with a lesson that was not fitted on it."""
    from scipy.optimize import minimize_scalar

    usual = float(np.quantile([lesson.likeness(case.features) for lesson, case in held_out], UNUSUAL_SHARE))
    scores, offered = _padded(
        [
            lesson.scores(case.features, case.options)
            * lesson.calibrated(Calibration(usual)).familiarity(case.features)
            for lesson, case in held_out
        ]
    )
    targets = _targets([case for _, case in held_out], offered)
    best = minimize_scalar(lambda log: _log_loss(scores / np.exp(log), offered, targets)[0], bounds=(-2.5, 4))
    return Calibration(usual, float(np.exp(best.x)))


def _scales(table: Vector, sample: Features) -> Vector:
    """Standardises the hidden state, a few of whose dimensions would drown the rest, and balances the three parts."""
    assert sample.hidden is not None
    embedding, hidden, untaught = np.split(
        table.std(axis=0), np.cumsum([len(sample.embedding), len(sample.hidden)]).tolist()
    )
    # A dimension that hardly varies holds only rounding, which must not be magnified.
    hidden = np.maximum(hidden, max(np.median(hidden) / 2, 1e-6))
    parts = [
        np.full_like(embedding, EMBEDDING_LENGTH),
        1 / (hidden * np.sqrt(len(hidden))),
        np.full_like(untaught, UNTAUGHT_LENGTH / max(float(np.linalg.norm(untaught)), 0.1)),
    ]
    return np.concatenate(parts).astype(np.float32)


def _regress(table: Vector, labels: NDArray[np.int64], options: int) -> tuple[Vector, Vector]:
    """Returns a row of weights and a bias for every option, by logistic regression."""
    from sklearn.linear_model import LogisticRegression

    weights, bias = np.zeros((options, table.shape[1]), np.float32), np.full(options, UNSEEN_SCORE, np.float32)
    seen = np.unique(labels)
    bias[seen] = 0
    if len(seen) > 1:
        # With one or two examples of each of many options, it suspects that the labels are measurements.
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(C=CLOSENESS, max_iter=2000).fit(table, labels)
        # For two options it gives one row: the second's score over the first's.
        halves = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(len(seen))
        weights[seen], bias[seen] = halves[:, None] * fitted.coef_, halves * fitted.intercept_
    return weights, bias


def _fit_rescaled(recipe: Recipe, cases: Sequence[Case]) -> Lesson:
    """Fits one weight on the untaught answer and a bias for each option, starting from the model as it is."""
    from scipy.optimize import minimize

    untaught, offered = _padded([np.asarray(case.features.untaught, np.float64) for case in cases])
    targets = _targets(cases, offered)
    # Which bias each option of each case takes. An option that not every case has takes a last one, which stays 0.
    count = len(recipe.options)
    slot_of = {option: slot for slot, option in enumerate(recipe.options)}
    slots = np.full(offered.shape, count)
    slots[offered] = [slot_of.get(option, count) for case in cases for option in case.options]
    start = np.array([1.0, *np.zeros(count)])

    def loss(parameters: Matrix) -> tuple[float, Matrix]:
        value, slope = _log_loss(parameters[0] * untaught + np.append(parameters[1:], 0)[slots], offered, targets)
        slopes = [np.sum(slope * untaught), *np.bincount(slots.ravel(), slope.ravel(), count + 1)[:count]]
        away = (parameters - start) / RESCALING_SPREAD
        return value + float(away @ away) / 2, slopes + away / RESCALING_SPREAD

    found = minimize(loss, start, jac=True, bounds=[(0.05, None), *[(None, None)] * count]).x.astype(np.float32)
    return Lesson("rescaled", recipe.options, found[:1], found[1:], uses_untaught=True)


def _padded(rows: Sequence[Matrix]) -> tuple[Matrix, NDArray[np.bool_]]:
    """Returns rows of different lengths as one table, and which of its cells are real."""
    lengths = np.array([len(row) for row in rows])
    offered = np.arange(lengths.max()) < lengths[:, None]
    table = np.zeros(offered.shape)
    table[offered] = np.concatenate(rows)
    return table, offered


def _targets(cases: Sequence[Case], offered: NDArray[np.bool_]) -> Matrix:
    """Returns the probabilities to aim at. They allow for one mistake, since a few right answers prove no certainty."""
    doubt = 1 / (len(cases) + 2)
    targets: Matrix = doubt * offered / offered.sum(axis=1, keepdims=True)
    targets[np.arange(len(cases)), [case.options.index(case.label) for case in cases]] += 1 - doubt
    return targets


def _log_loss(scores: Matrix, offered: NDArray[np.bool_], targets: Matrix) -> tuple[float, Matrix]:
    """Returns the cross-entropy, summed over the cases, and its slope in each score."""
    from scipy.special import log_softmax

    logarithms = log_softmax(np.where(offered, scores, -np.inf), axis=1)
    return -float(targets[offered] @ logarithms[offered]), np.exp(logarithms) - targets
