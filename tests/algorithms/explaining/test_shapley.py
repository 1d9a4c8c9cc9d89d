from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.explaining.batches import predict_each
from bakeoff.algorithms.explaining.shapley import Shapley, adding_up, chained, sampled_shapley, tree_shap
from bakeoff.algorithms.learning.tree_sum import Trees

seeds = st.integers(0, 2**32 - 1)


def tangled(rows):
    """Three columns interact, and the fourth is never read."""
    first = rows[:, 0] * rows[:, 1] * np.tanh(rows[:, 2]) + rows[:, 1]
    return np.column_stack([first, np.maximum(rows[:, 0], rows[:, 2])])


def by_definition(predict, row, references):
    """Shapley (1953): a column's mean marginal contribution over every order."""
    orders = list(permutations(range(len(row))))
    values = np.zeros((len(row), predict(references).shape[1]))
    for order in orders:
        walked = references.copy()
        for column in order:
            before = predict(walked).mean(axis=0)
            walked[:, column] = row[column]
            values[column] += (predict(walked).mean(axis=0) - before) / len(orders)
    return values


@given(seeds, st.integers(1, 6))
def test_sampled_values_add_up_and_an_unread_column_gets_zero(seed, count):
    rng = np.random.default_rng(seed)
    rows, references = rng.integers(-1, 2, (3, 4)) * 1.5, rng.integers(-1, 2, (count, 4)) * 1.5
    found = sampled_shapley(tangled, rows, references, rng)
    assert found.base + found.values.sum(axis=1) == pytest.approx(tangled(rows))
    assert not found.values[:, 3].any()


@given(seeds)
def test_a_linear_model_gives_coefficient_times_distance_from_the_mean(seed):
    # Lundberg and Lee (2017), corollary 1.
    rng = np.random.default_rng(seed)
    rows, coefficients = rng.normal(size=(20, 5)), rng.normal(size=(5, 1))
    expected = coefficients[:, 0] * (rows - rows.mean(axis=0))
    found = sampled_shapley(lambda each: each @ coefficients, rows[:2], rows, rng)
    assert found.values[:, :, 0] == pytest.approx(expected[:2])
    few = sampled_shapley(lambda each: each @ coefficients, rows, rows[:2], rng).centred()
    assert few.values[:, :, 0] == pytest.approx(expected)
    assert few.base == pytest.approx(rows.mean(axis=0) @ coefficients)


def test_sampling_comes_within_its_stated_error_of_the_definition():
    rng = np.random.default_rng(0)
    row, references = np.array([1.5, -2.0, 1.0, 0.3]), rng.normal(size=(10, 4))
    found = sampled_shapley(tangled, row[None], np.tile(references, (100, 1)), rng)
    assert (abs(found.values[0] - by_definition(tangled, row, references)) <= 3 * found.errors[0]).all()
    assert found.errors.max() < 0.05


def test_a_row_equal_to_its_reference_asks_for_no_waypoints():
    rows = np.ones((1, 4))
    assert not sampled_shapley(tangled, rows, rows, np.random.default_rng(0)).values.any()


@given(st.lists(st.integers(0, 5000), max_size=6))
def test_batching_returns_each_requests_own_answer(sizes):
    requests = [np.full((size, 1), float(at)) for at, size in enumerate(sizes)]
    answers = list(predict_each(np.negative, requests, 1))
    assert all(np.array_equal(answer, -asked) for answer, asked in zip(answers, requests, strict=True))


@given(seeds)
def test_chaining_is_exact_through_a_linear_function_and_adds_up_through_any(seed):
    rng = np.random.default_rng(seed)
    inner, weights = Shapley(rng.normal(size=(3, 4, 2)), rng.normal(size=2)), rng.normal(size=(2, 1))
    inner.values[:, 2] = 0
    found, is_linear = chained(inner, lambda sums: sums @ weights + 1)
    assert is_linear
    assert found.values == pytest.approx(inner.values @ weights, abs=1e-8)

    def curved(sums):
        return np.exp(sums / 4).mean(axis=1, keepdims=True)

    found, is_linear = chained(inner, curved)
    outputs = curved(inner.base + inner.values.sum(axis=1))
    assert not is_linear
    assert found.base + found.values.sum(axis=1) == pytest.approx(outputs, rel=1e-6)
    nudged = adding_up(found, outputs + 0.01)
    assert nudged.base + nudged.values.sum(axis=1) == pytest.approx(outputs + 0.01)
    assert not nudged.values[:, 2].any()


def test_flat_trees_agree_with_shap_on_the_forest_they_came_from(monkeypatch):
    import shap
    from sklearn.ensemble import RandomForestClassifier

    monkeypatch.setattr("bakeoff.algorithms.explaining.shapley._CELLS_AT_ONCE", 400)
    rows = np.random.default_rng(0).normal(size=(150, 4)).astype(np.float32)
    forest = RandomForestClassifier(7, random_state=0).fit(rows, np.digitize(tangled(rows)[:, 0], [-1, 1]))
    trees = Trees.from_fitted([each.tree_ for each in forest.estimators_], lambda _, leaves: leaves / 7)
    found, theirs = tree_shap(trees, rows[:9]), shap.TreeExplainer(forest)
    assert found.values == pytest.approx(theirs.shap_values(rows[:9]), abs=1e-6)
    assert found.base == pytest.approx(theirs.expected_value, abs=1e-6)
