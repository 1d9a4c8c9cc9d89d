import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import inspection
from sklearn.ensemble import GradientBoostingRegressor

from bakeoff.algorithms.explaining.dependence import grid_rows, individual_curves
from bakeoff.algorithms.explaining.importance import PairedScorer, permutation_importance
from bakeoff.algorithms.explaining.lime import kernel_weights, local_fit
from bakeoff.algorithms.statistics.metrics import METRICS


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(600, 2)), rng.integers(0, 3, 600)])
    y = 2 * rows[:, 0] + rows[:, 0] * rows[:, 2] + 0.3 * rng.normal(size=600)
    return (
        GradientBoostingRegressor(n_estimators=30, random_state=0).fit(rows[:300], y[:300]),
        rows[300:],
        y[300:],
    )


def shuffled(predict, rows, y, *, metric="rmse", units=None, repeats=1, seed=0):
    rng = np.random.default_rng(seed)
    units = np.arange(len(y)) if units is None else units
    comparison = PairedScorer(METRICS[metric], y, predict(rows), units, rng)
    return permutation_importance(predict, rows, comparison, repeats=repeats, rng=rng)


@pytest.mark.parametrize(("metric", "scoring"), [("rmse", "neg_root_mean_squared_error"), ("r2", "r2")])
def test_permutation_importance_agrees_with_scikit_learn(fitted, metric, scoring):
    model, rows, y = fitted
    theirs = inspection.permutation_importance(model, rows, y, scoring=scoring, n_repeats=40, random_state=0)
    ours = shuffled(lambda each: model.predict(each)[:, None], rows, y, metric=metric, repeats=40)
    assert [each.value for each in ours] == pytest.approx(theirs.importances_mean, rel=0.05, abs=0.005)


def test_intervals_hold_the_true_importance_about_95_times_in_100():
    # With y = x + e, all standard normal, shuffling x takes the RMSE from 1 to √3.
    held = 0
    for seed in range(200):
        rows = np.random.default_rng([seed, 1]).normal(size=(200, 2))
        used, unused = shuffled(lambda each: each[:, :1], rows, rows.sum(axis=1), repeats=3, seed=seed)
        held += used.interval[0] < np.sqrt(3) - 1 < used.interval[1]
        assert (unused.value, unused.interval) == (0, (0, 0))
    assert 184 <= held <= 199


def test_copies_of_a_row_widen_the_interval_and_one_unit_gives_none():
    rows = np.repeat(np.random.default_rng(0).normal(size=(30, 2)), 20, axis=0)
    apart, together, alone = (
        shuffled(lambda each: each[:, :1], rows, rows.sum(axis=1), units=np.arange(600) // size)[0]
        for size in (1, 20, 600)
    )
    assert np.ptp(together.interval) > 2 * np.ptp(apart.interval)
    assert alone.interval == (-np.inf, np.inf)


def test_curves_agree_with_scikit_learn(fitted):
    model, rows, _ = fitted
    grid = rows[grid_rows(rows[:, 0], 10), 0]
    theirs = inspection.partial_dependence(model, rows, [0], custom_values={0: grid}, kind="both")
    ours = individual_curves(lambda each: model.predict(each)[:, None], rows, 0, grid)[:, :, 0]
    assert ours == pytest.approx(theirs["individual"][0])
    assert ours.mean(axis=0) == pytest.approx(theirs["average"][0])


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan) | st.just(0.0), max_size=80), st.integers(4, 20))
def test_a_grid_holds_ascending_values_that_occur(values, points):
    grid = np.array(values)[grid_rows(np.array(values), points)]
    assert len(grid) <= points
    assert not np.isnan(grid).any()
    assert (np.diff(grid) > 0).all()


def test_a_grid_shows_a_long_tail_but_not_its_record():
    values = np.concatenate([np.zeros(900), np.arange(1.0, 100), [1e6]])
    grid = values[grid_rows(values, 12)]
    assert len(grid) >= 10
    assert 80 < grid.max() < 100


def test_lime_weighs_neighbours_by_a_gaussian_of_their_distance():
    # Ribeiro, Singh and Guestrin (2016), section 3.4: exp(−d²/σ²).
    offsets = np.array([[0.0, 0.0], [0.6, 0.8], [2.0, 0.0]])
    assert kernel_weights(offsets, 2.0) == pytest.approx(np.exp([0, -1 / 4, -1]))


@given(st.integers(0, 2**32 - 1))
def test_lime_recovers_a_linear_model_even_around_an_outlier(seed):
    rng = np.random.default_rng(seed)
    offsets = (rng.normal(size=(200, 4)) - [50, 0, 0, 0]) * (rng.random((200, 4)) < 0.5)
    coefficients = rng.normal(size=4)
    slopes, r_squared = local_fit(offsets, offsets @ coefficients + 7)
    assert slopes == pytest.approx(coefficients)
    assert r_squared == pytest.approx(1)


def test_lime_owns_up_to_a_poor_fit():
    offsets = np.random.default_rng(0).normal(size=(2000, 2))
    assert local_fit(offsets, offsets.prod(axis=1))[1] < 0.05
    assert local_fit(offsets, np.ones(2000))[1] is None
