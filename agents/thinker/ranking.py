"""The arithmetic of best-first reading: which unread texts are likeliest, and how many finds they may hold."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.floating]

# So many unread texts stand in for the folder's ordinary run, as most of them are not finds.
PRESUMED_MISSES = 200
# The weight of a text's likeness to the search, beside the unit vector of its embedding.
LIKENESS_WEIGHT = 2.0
REGULARISATION = 3.0
ROWS_AT_A_TIME = 4096


class Ranking:
    """
    Orders texts, which it knows by their positions. At first it goes by their likeness to `examples` of what is wanted.
    Once the model has accepted some, it goes by a logistic regression on the model's judgements.
    """

    def __init__(self, examples: Vectors, size: int) -> None:
        self._examples = examples
        # Half precision, since a run may have 200,000 texts.
        self._features = np.zeros((size, examples.shape[1] + 1), np.float16)
        self.known = 0

    def add(self, vectors: Vectors) -> None:
        """Takes the embeddings of the next texts."""
        likeness = np.einsum("td,ed->te", vectors, self._examples).max(axis=1)
        self._features[self.known : self.known + len(vectors)] = np.column_stack([vectors, LIKENESS_WEIGHT * likeness])
        self.known += len(vectors)

    def likeliest(self, unread: Sequence[int], judged: Mapping[int, float]) -> list[int]:
        """Returns `unread` with the likeliest first. `judged` says how far each text that was read was a find."""
        weights = self._weights({**judged, **dict.fromkeys(islice(unread, PRESUMED_MISSES), 0.0)})
        pieces = np.array_split(np.asarray(unread), len(unread) // ROWS_AT_A_TIME + 1)
        # einsum adds in one order on one thread, so a run repeats however many cores are free.
        scores = np.concatenate([np.einsum("tf,f->t", self._features[rows].astype(float), weights) for rows in pieces])
        return [unread[row] for row in np.argsort(-scores, kind="stable")]

    def _weights(self, labels: Mapping[int, float]) -> Vectors:
        found = np.array(list(labels.values()))
        if found.sum() < 1:
            return np.append(np.zeros(self._features.shape[1] - 1), 1.0)
        return _fit(self._features[list(labels)].astype(float), found, REGULARISATION)[0]


def finds_expected(read: Mapping[int, bool], unread: Sequence[int]) -> float:
    """
    Estimates the finds at the `unread` places in the order of reading, from how the share of finds fell off over the
    places that were `read`.
    """
    if not unread or not any(read.values()):
        return 0
    (slope,), intercept = _fit(np.sqrt(list(read))[:, None], np.array(list(read.values()), float), 10)
    return float(np.sum(np.exp(-np.logaddexp(0, -intercept - slope * np.sqrt(unread)))))


def _fit(features: Vectors, found: Vectors, strength: float) -> tuple[Vectors, float]:
    """Returns the weights and intercept of a logistic regression whose labels may lie between 0 and 1."""
    # Imported here, because it takes a second and only a large run needs it.
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        fitted = LogisticRegression(C=strength, max_iter=500).fit(
            np.vstack([features, features]), np.repeat([1, 0], len(found)), np.concatenate([found, 1 - found])
        )
    return fitted.coef_[0], float(fitted.intercept_[0])
