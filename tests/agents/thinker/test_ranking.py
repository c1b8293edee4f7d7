"""The order in which a large run reads, and its estimate of what is left."""

import numpy as np

from agents.thinker.ranking import Ranking, finds_expected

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


def expected_after(finds, *, size, sampled=()):
    read = {place: place in finds for place in [*range(1, 251), *sampled]}
    return finds_expected(read, [place for place in range(1, size) if place not in read])


def test_a_slow_start_does_not_swell_the_estimate_of_finds_that_have_dried_up():
    finds = {*range(40, 100, 2), *range(100, 160, 5), 170, 190}
    assert 0 < expected_after(finds, size=17_000) < 5


def test_finds_that_keep_coming_are_expected_to_go_on():
    assert 15 < expected_after(range(5, 251, 10), size=500) < 35


def test_a_lone_find_in_a_sample_does_not_stand_for_all_that_was_skipped():
    assert 1 < expected_after({600}, size=1000, sampled=range(300, 1000, 50)) < 100
