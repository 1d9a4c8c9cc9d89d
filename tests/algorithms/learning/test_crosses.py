import numpy as np
import pandas as pd
import pytest

from bakeoff.algorithms.learning.crosses import Deviations, TargetMeans, screen_crosses, screen_deviations

ROWS = np.arange(600)
FOLDS = [(ROWS[part != ROWS % 3], ROWS[part == ROWS % 3]) for part in range(3)]


@pytest.fixture
def codes():
    return np.random.default_rng(0).integers(8, size=(600, 4)).astype(np.float32)


def test_target_means_are_smoothed_means_of_the_cell(codes):
    y = np.random.default_rng(1).normal(size=600)
    codes[:50, 0] = np.nan
    cells = pd.Series(y - y.mean()).groupby([codes[:, 0], codes[:, 2]], dropna=False)

    means, _ = TargetMeans.fit(codes, [[1], [0, 2]], y[:, None], FOLDS)

    assert means(codes)[:, 2] == pytest.approx(np.log1p(cells.transform("size")))
    assert means(codes)[:, 3] == pytest.approx(
        cells.transform("sum") / (cells.transform("size") + 5), abs=1e-6
    )
    assert means(np.full((1, 4), 99, np.float32)).tolist() == [[0, 0, 0, 0]]


def test_a_rows_own_means_know_nothing_of_its_fold(codes):
    y = np.random.default_rng(1).normal(size=(600, 1))
    other = np.where(ROWS[:, None] % 3 == 0, 100.0, y)
    own, changed = (TargetMeans.fit(codes, [[0], [1, 2]], each, FOLDS)[1] for each in (y, other))
    assert np.array_equal(own[::3], changed[::3])
    assert not np.allclose(own[1::3], changed[1::3])


def test_the_screen_finds_a_cross_whose_columns_say_nothing_alone(codes):
    residuals = np.where((codes[:, 1] + codes[:, 3]) % 2, 1.0, -1.0)[:, None]
    assert [1, 3] in screen_crosses(codes, range(4), residuals, 2)


def test_a_number_is_set_against_its_categorys_mean(codes):
    within = np.random.default_rng(2).normal(size=600).astype(np.float32)
    codes[:, 0] = 10 * codes[:, 2] + within

    pairs = screen_deviations(codes, [0], [1, 2, 3], np.sign(within)[:, None], 1)

    assert pairs == [(0, 2)]
    assert Deviations.fit(codes, pairs)(codes)[:, 0] == pytest.approx(within, abs=0.4)
