"""The order in which a large run reads, and its estimate of what is left."""

import numpy as np

from agents.thinker.ranking import Ranking

EAST, NORTH = np.eye(2, dtype=np.float32)


def ranking_of(texts, vectors):
    ranking = Ranking(np.array([EAST]), len(texts))
    ranking.add(np.array(vectors), texts)
    return ranking


def test_before_any_find_the_texts_most_like_the_search_come_first():
    ranking = ranking_of(["far", "near", "read", "between"], [NORTH, EAST, EAST, (EAST + NORTH) / 2**0.5])
    assert ranking.likeliest([0, 1, 3], {2: 0}) == [1, 3, 0]


def test_words_tell_apart_texts_that_are_embedded_alike_and_any_year_is_a_year():
    texts = ["Dues rise 2024", "Dues rise 2025", "Dues rise soon", "Dues rise 7", "Dues rise 1999"]
    ranking = ranking_of(texts, [EAST] * len(texts))
    assert ranking.likeliest([3, 4], {0: 1, 1: 1, 2: 0}) == [4, 3]
