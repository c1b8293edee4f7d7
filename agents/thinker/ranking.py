"""
The arithmetic of best-first reading: which unread texts are likeliest, and how many finds they may hold.

scikit-learn and SciPy are imported where they are used, since that takes a second and only a large run needs them.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.floating]

# So many unread texts stand in for the folder's ordinary run, as most of them are not finds.
PRESUMED_MISSES = 100
# The weights of a text's likeness to the search and of its words, beside the unit vector of its embedding.
LIKENESS_WEIGHT, WORDS_WEIGHT = 3.0, 1.5
REGULARISATION = 1.0
# Among so many of the likeliest, a text loses by its likeness to those read, so that a new kind of find comes sooner.
SHORTLIST = 1000
ROWS_AT_A_TIME = 4096
WORD, DIGIT = r"[^\W\d]+|\d+|[^\w\s]", re.compile(r"\d")
WORD_COLUMNS = 2**14


class Ranking:
    """
    Orders texts, which it knows by their positions. At first it goes by their likeness to `examples` of what is wanted.
    Once the model has accepted some, it goes by a logistic regression on the model's judgements.

    An embedding tells a text's subject. The regression also has its words, which tell what the embedding blurs: that
    it has a date, say, or "will".
    """

    def __init__(self, examples: Vectors, size: int) -> None:
        self._examples = examples
        # Half precision, since a run may have 200,000 texts.
        self._subjects = np.zeros((size, examples.shape[1] + 1), np.float16)
        self._words: list[Any] = []
        self.known = 0

    def add(self, vectors: Vectors, texts: Sequence[str]) -> None:
        """Takes the next texts and their embeddings."""
        from sklearn.feature_extraction.text import HashingVectorizer

        likeness = np.einsum("td,ed->te", vectors, self._examples).max(axis=1)
        self._subjects[self.known : self.known + len(vectors)] = np.column_stack([vectors, LIKENESS_WEIGHT * likeness])
        self.known += len(vectors)
        words = HashingVectorizer(
            token_pattern=WORD, n_features=WORD_COLUMNS, binary=True, norm=None, alternate_sign=False, dtype=np.float32
        )
        # Numbers of one length are one word, so that every year is like every other.
        self._words.append(words.transform(DIGIT.sub("0", text) for text in texts))

    def likeliest(self, unread: Sequence[int], judged: Mapping[int, float]) -> list[int]:
        """
        Returns `unread` with the likeliest first. `judged` says how far each text that was read was a find. Between
        them, the two hold every position up to some end.
        """
        rows = np.asarray(unread)
        if sum(judged.values()) < 1:
            return list(map(int, _best_first(rows, self._subjects[rows, -1])))
        labels = {**judged, **dict.fromkeys(islice(unread, PRESUMED_MISSES), 0.0)}
        scores = self._scores(labels, end=len(unread) + len(judged))
        top, rest = np.split(_best_first(rows, scores[rows]), [SHORTLIST])
        embedded, read = (self._subjects[each, :-1].astype(np.float32) for each in (top, list(judged)))
        likeness_to_read = np.array([np.einsum("rd,d->r", read, one).max() for one in embedded])
        return list(map(int, [*_best_first(top, scores[top] - likeness_to_read), *rest]))

    def _scores(self, labels: Mapping[int, float], *, end: int) -> Vectors:
        """Fits the labels, and scores every text before `end`."""
        from scipy import sparse
        from sklearn.feature_extraction.text import TfidfTransformer

        subjects, rows = self._subjects[:end], list(labels)
        words = WORDS_WEIGHT * TfidfTransformer().fit_transform(sparse.vstack(self._words)[:end])
        words = words[:, np.unique(words[rows].indices)]
        features = sparse.hstack([subjects[rows].astype(float), words[rows]])
        weights, _ = _fit(features, list(labels.values()), REGULARISATION)
        by_subject, by_word = np.split(weights, [subjects.shape[1]])
        pieces = np.array_split(subjects, end // ROWS_AT_A_TIME + 1)
        # einsum adds in one order on one thread, so a run repeats however many cores are free.
        scores: Vectors = np.concatenate([np.einsum("tf,f->t", piece.astype(float), by_subject) for piece in pieces])
        scores += words @ by_word
        return scores


def finds_expected(read: Mapping[int, bool], unread: Sequence[int]) -> float:
    """
    Estimates the finds at the `unread` places in the order of reading, from how the share of finds fell off over the
    later places that were `read`. The earlier ones would mislead, since the share rises while the ranking learns.
    """
    finds = [place for place, found in read.items() if found]
    if not unread or not finds:
        return 0
    start = min(median_low(finds), min(unread) // 2)
    later = {place: found for place, found in read.items() if place >= start}
    (slope,), intercept = _fit(np.sqrt(list(later))[:, None], list(later.values()), 10)
    return float(np.sum(np.exp(-np.logaddexp(0, -intercept - slope * np.sqrt(unread)))))


def _best_first(rows: NDArray[np.integer], scores: Vectors) -> NDArray[np.integer]:
    return rows[np.argsort(-scores, kind="stable")]


def _fit(features: Any, found: Sequence[float], strength: float) -> tuple[Vectors, float]:
    """Returns the weights and intercept of a logistic regression whose labels may lie between 0 and 1."""
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    twice, share = sparse.vstack([sparse.csr_array(features)] * 2), np.array(found, float)
    with threadpool_limits(1):
        fitted = LogisticRegression(C=strength, max_iter=500).fit(
            twice, np.repeat([1, 0], len(share)), np.concatenate([share, 1 - share])
        )
    return fitted.coef_[0], float(fitted.intercept_[0])
