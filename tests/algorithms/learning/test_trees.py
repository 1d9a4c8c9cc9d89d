"""Known answers for the trees and ensembles that the families build on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from bakeoff.algorithms.learning.bumping import BumpingClassifier, BumpingRegressor
from bakeoff.algorithms.learning.tree_sum import Trees


@pytest.mark.parametrize(("counts", "gini"), [((4, 4, 4), 2 / 3), ((3, 3, 6), 0.625), ((0, 12, 0), 0)])
def test_gini_impurity(counts, gini):
    """1 − Σ p² (Breiman et al., 1984)."""
    tree = DecisionTreeClassifier().fit(np.zeros((12, 1)), np.repeat([0, 1, 2], counts))
    assert tree.tree_.impurity[0] == pytest.approx(gini)


def test_information_gain_is_the_fall_in_entropy():
    tree = (
        DecisionTreeClassifier(criterion="entropy").fit([[0]] * 4 + [[1]] * 4, [0, 0, 0, 0, 0, 0, 1, 1]).tree_
    )
    assert tree.compute_feature_importances(normalize=False)[0] == pytest.approx(0.811278 - 0.5)


def test_adaboost_weights():
    """Freund and Schapire's updates by hand: miss row 8, then rows 1 to 3."""
    x, y = np.arange(8)[:, None], [1, 1, 1, -1, -1, -1, -1, 1]
    model = AdaBoostClassifier(n_estimators=2, random_state=0).fit(x, y)
    assert model.estimator_errors_ == pytest.approx([1 / 8, 3 / 14])
    assert model.estimator_weights_ == pytest.approx([np.log(7), np.log(11 / 3)])
    assert np.exp(model.estimator_weights_[0]) / 8 == pytest.approx(7 / 8)


@pytest.mark.slow
def test_boosted_stumps_on_ten_gaussians():
    """The Elements of Statistical Learning, example 10.2: 45.8% for a stump, 5.8% for 400 boosted."""
    x = np.random.default_rng(0).normal(size=(12_000, 10))
    y = (x**2).sum(axis=1) > 9.34

    def error(model):
        return 1 - model.fit(x[:2000], y[:2000]).score(x[2000:], y[2000:])

    boosted = GradientBoostingClassifier(loss="exponential", learning_rate=1, n_estimators=400, max_depth=1)
    assert error(DecisionTreeClassifier(max_depth=1)) == pytest.approx(0.458, abs=0.015)
    assert error(boosted) == pytest.approx(0.058, abs=0.008)
    assert error(AdaBoostClassifier(n_estimators=400)) == pytest.approx(0.115, abs=0.012)


def test_a_bootstrap_leaves_out_one_in_e():
    bag = BaggingRegressor(n_estimators=10, random_state=0).fit(np.zeros((5000, 1)), np.zeros(5000))
    left_out = [1 - len(np.unique(sample)) / 5000 for sample in bag.estimators_samples_]
    assert np.mean(left_out) == pytest.approx(1 / np.e, abs=0.005)


@pytest.mark.parametrize(("loss", "centres"), [("squared_error", [22, 54]), ("absolute_error", [3, 52])])
def test_residuals_find_means_and_signs_find_medians(loss, centres):
    x, y = np.repeat([[0], [1]], 5, axis=0), [1, 2, 3, 4, 100, 50, 51, 52, 53, 64]
    model = GradientBoostingRegressor(loss=loss, n_estimators=150).fit(x, y)
    assert model.predict([[0], [1]]) == pytest.approx(centres, abs=0.01)


def test_bumping_solves_the_xor_that_a_greedy_tree_misses():
    """The Elements of Statistical Learning, figure 8.13."""
    x = np.random.default_rng(1).uniform(-1, 1, (400, 2))
    y, tree = x[:, 0] * x[:, 1] > 0, DecisionTreeClassifier(max_depth=2)
    assert tree.fit(x, y).score(x, y) < 0.7
    assert BumpingClassifier(tree, n_estimators=60, random_state=0).fit(x, y).score(x, y) > 0.85


@parametrize_with_checks([BumpingClassifier(n_estimators=2), BumpingRegressor(n_estimators=2)])
def test_bumping_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_flat_trees_predict_as_the_forest_does(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 3)).astype(np.float32)
    forest = ExtraTreesRegressor(5, random_state=seed).fit(x[:50], rng.normal(size=50))
    trees = Trees.from_fitted([tree.tree_ for tree in forest.estimators_], lambda _, values: values / 5)
    assert trees.total(x)[:, 0] == pytest.approx(forest.predict(x), abs=1e-5)
