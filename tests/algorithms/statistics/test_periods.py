from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.statistics import patterns
from bakeoff.algorithms.statistics.metrics import METRICS
from bakeoff.algorithms.statistics.periods import next_period, periods_of, quantiles_of_next_period

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("metric", ["rmse", "r2", "roc_auc"])
def test_the_interval_holds_one_more_period_95_times_in_100(metric):
    draws = np.random.default_rng(0).normal(0, 0.3, (2000, 7))
    scores = {"rmse": np.exp(draws), "r2": 1 - np.exp(draws) / 9, "roc_auc": 0.8 + 0.02 * draws}[metric]
    low, high = np.transpose([next_period(METRICS[metric], each[:6]) for each in scores])
    assert np.mean((low < scores[:, 6]) & (scores[:, 6] < high)) == pytest.approx(0.95, abs=0.015)


@given(seeds, st.integers(1, 500), st.integers(1, 50))
def test_periods_follow_each_other_and_hold_every_row(seed, rows, distinct):
    times = np.random.default_rng(seed).integers(distinct, size=rows)
    periods = periods_of(times)
    assert sorted(np.concatenate(periods)) == list(range(rows))
    assert all(times[a].max() < times[b].min() for a, b in pairwise(periods))


def test_prediction_intervals_widen_only_where_periods_differ():
    errors, times, shares = (
        np.random.default_rng(0).normal(size=6000),
        np.arange(6000),
        np.array([0.05, 0.95]),
    )
    assert quantiles_of_next_period(errors, times, shares) == pytest.approx([-1.645, 1.645], rel=0.08)
    low, high = quantiles_of_next_period(errors + 3 * (times >= 5000), times, shares)
    assert low < -4 and high > 4


@given(seeds)
def test_ranks_order_rows_as_their_parts_do(seed):
    parts = np.random.default_rng(seed).integers(4, size=(3, 40))
    assert patterns.ranks(list(parts)).tolist() == np.unique(parts.T, axis=0, return_inverse=True)[1].tolist()


@pytest.mark.parametrize("rows", [3000, 30_000])
def test_codes_that_are_drawn_at_random_are_not_regular(rows):
    codes = np.unique(np.random.default_rng(0).integers(3000, size=rows), return_inverse=True)[1]
    assert not patterns.has_regular_sizes(codes)
    assert patterns.has_regular_sizes(np.arange(rows) // 4)
