import numpy as np
import pytest

from bakeoff.algorithms.statistics.comparison import paired_means, simultaneous_differences


def test_among_many_equal_rivals_a_difference_is_rarely_claimed():
    rng, claims = np.random.default_rng(0), []
    for _ in range(300):
        reference, *rivals = paired_means(rng.normal(size=(60, 1)) + rng.normal(size=(60, 8)), rng)
        claims.append(any(gap.sign for gap in simultaneous_differences(rivals, reference)))
    assert 0.01 <= np.mean(claims) <= 0.08


def test_pairing_finds_a_gap_far_smaller_than_either_interval():
    rng = np.random.default_rng(0)
    shared = 10 * rng.normal(size=200)
    first, second = paired_means(np.column_stack([shared, shared + 0.1 + 0.1 * rng.normal(size=200)]), rng)
    (gap,) = simultaneous_differences([second], first)
    assert first.interval[1] > second.value
    assert (gap.sign, gap.value) == (1, pytest.approx(0.1, abs=0.03))


def test_identical_systems_differ_by_exactly_nothing():
    values = np.random.default_rng(0).normal(size=(20, 1)).repeat(2, axis=1)
    first, second = paired_means(values, np.random.default_rng(1))
    assert simultaneous_differences([second], first)[0].interval == (0, 0)
