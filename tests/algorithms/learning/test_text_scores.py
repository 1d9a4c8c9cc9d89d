import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from bakeoff.algorithms.learning.text_scores import TextScores, ridge_by_fold

ROWS = np.arange(400)
FOLDS = [(ROWS[part != ROWS % 4], ROWS[part == ROWS % 4]) for part in range(4)]


def test_each_parts_ridge_matches_scikit_learn():
    rng = np.random.default_rng(0)
    design = sparse.csr_array(rng.random((400, 300), np.float32) * (rng.random((400, 300)) < 0.02))
    targets = rng.normal(size=(400, 2))

    weights = ridge_by_fold(design, targets, [ROWS, ROWS[:100]], [0.5, 3.0])

    part = targets[:100] - targets[:100].mean(axis=0)
    expected = Ridge(3.0, fit_intercept=False).fit(design.toarray()[:100], part).coef_.T
    assert weights[:, 1, 2:] == pytest.approx(expected, abs=5e-3)


def test_the_order_of_two_words_counts():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    texts = np.column_stack([1 + y, 2 - y, rng.integers(10, 50, (400, 3)), np.full(400, np.nan)])

    scores, own = TextScores.fit(texts.astype(np.float32), [[0, 6]], y[:, None], FOLDS)

    assert np.array_equal(own[:, 0] > 0, y)
    new = np.array([[2, 1, 777, *[np.nan] * 3], [1, 2, *[np.nan] * 4], [np.nan] * 6], np.float32)
    assert np.sign(scores(new)[:, 0]).tolist() == [1, -1, 0]


def test_own_scores_do_not_remember_random_labels():
    rng = np.random.default_rng(0)
    texts, y = rng.integers(2000, size=(400, 20)).astype(np.float32), rng.normal(size=400)
    scores, own = TextScores.fit(texts, [[0, 20]], y[:, None], FOLDS)
    assert np.corrcoef(scores(texts)[:, 0], y)[0, 1] > 0.9
    assert abs(np.corrcoef(own[:, 0], y)[0, 1]) < 0.15
