"""The cube, its conditions and the Gaussian process, against direct formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.search import gaussian_process as gp
from bakeoff.algorithms.search.conditions import find_conditions, masked
from bakeoff.algorithms.search.parzen import Parzen
from bakeoff.objectives.space import Choice, Float, Int, contains
from bakeoff.studies.search.encoding import cube_of

RANGES = [Float(-5, 5), Float(1e-6, 1, log=True), Int(1, 9, step=2), Int(1, 500, log=True), Choice("abc")]
CUBE = cube_of([*RANGES, Float(0, 1, step=0.1)])


def sample(count, seed=0):
    points = CUBE.snapped(CUBE.uniform(count, np.random.default_rng(seed)))
    return points, np.sin(6 * points[:, 0]) + points[:, 1] * (points[:, 4] == 1)


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6), st.integers(0, 2))
def test_every_point_of_the_cube_is_a_value_of_the_space(point, choice):
    point[4] = choice
    values = CUBE.values(np.array(point))
    for each, value in zip([*RANGES, Float(0, 1, step=0.1)], values, strict=True):
        assert contains(each, each.to_external_repr(value))
    assert -5 < values[0] < 5, "a real range's ends are often errors"
    assert CUBE.values(CUBE.coordinates(values)) == pytest.approx(values)


def test_conditions_are_read_from_the_points():
    points, _ = sample(60)
    expected = points.copy()
    expected[points[:, 4] == 0, 2] = np.nan
    expected[~(expected[:, 2] > 0.4), 1] = np.nan  # Nested, and on a threshold.
    assert np.array_equal(masked(points, find_conditions(CUBE, expected)), expected, equal_nan=True)


def test_the_slopes_are_those_of_the_likelihood():
    points, targets = sample(25)
    unscaled = gp._embed(CUBE, points)

    def likelihood(logs):
        kernel = gp._kernel_of(logs)
        rows = gp._scaled(CUBE, kernel, unscaled)
        inverse = gp._inverse(gp._covariance(rows, rows), kernel.noise)
        return (np.linalg.slogdet(inverse)[1] - len(targets) * np.log(gp._solve(inverse, targets)[2])) / 2

    logs = np.random.default_rng(1).normal(-0.5, 0.5, CUBE.size + 2)
    numeric = [
        (likelihood(logs + step) - likelihood(logs - step)) / 2e-5 for step in 1e-5 * np.eye(len(logs))
    ]
    assert gp._likelihood_slopes(CUBE, gp._kernel_of(logs), unscaled, targets) == pytest.approx(
        numeric, abs=1e-3
    )


def test_a_fitted_process_predicts_new_points_and_knows_what_is_idle():
    points, targets = sample(80)
    kernel = gp.fit_kernel(CUBE, points, targets)
    process = gp.Process(CUBE, kernel, points, targets)
    new, truth = sample(200, seed=1)
    means, deviations = process.predict(new, new[:0])
    assert np.std(means - truth) < 0.1 * truth.std()
    assert np.mean(np.abs(means - truth) < 3 * deviations) > 0.9
    assert kernel.lengths[[2, 3, 5]].min() > 3 * kernel.lengths[0]
    same_means, smaller = process.predict(new, new[:20])
    assert same_means == pytest.approx(means, abs=1e-6) and (smaller[:20] < deviations[:20] / 2).all()


def test_an_exact_polynomial_leaves_the_covariance_invertible():
    points, _ = sample(150)
    targets = points[:, 0] ** 2
    process = gp.Process(CUBE, gp.fit_kernel(CUBE, points, targets), points, targets)
    assert process.left_out == pytest.approx(targets, abs=1e-3)


def test_a_parzen_density_is_relative_to_the_flat_one():
    cube, rng = cube_of([Float(0, 1), Choice("abcd")]), np.random.default_rng(0)
    density = Parzen(cube, np.column_stack([rng.uniform(0.4, 0.6, 12), np.ones(12)]))
    assert np.exp(density.log_density(cube.uniform(20_000, rng))).mean() == pytest.approx(1, abs=0.03)
    assert np.mean(density.sample(1000, rng)[:, 1] == 1) > 0.7
