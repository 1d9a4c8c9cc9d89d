import numpy as np
import pytest

from bakeoff.algorithms.learning.pairs import OPERATIONS, Pairs
from bakeoff.algorithms.learning.residuals import first_model, split_gains


def test_split_gains_match_a_search_over_thresholds():
    rng = np.random.default_rng(0)
    candidates = rng.integers(6, size=(20, 80)).astype(np.float32)
    candidates[rng.random(candidates.shape) < 0.1] = np.nan
    residuals = rng.normal(size=(80, 1)).astype(np.float32)
    centred = residuals[:, 0] - residuals.mean()

    def gain(left):
        return centred[left].sum() ** 2 * 80 / (left.sum() + 10) / ((~left).sum() + 10)

    expected = [max(gain(values <= threshold) for threshold in range(6)) for values in candidates]
    assert split_gains(candidates, residuals) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("sign", ["−", "/"])
def test_a_pair_of_columns_that_say_nothing_alone_comes_first(sign):
    """More cells than one round takes, so the pair has to survive a halving."""
    rng = np.random.default_rng(1)
    matrix = np.exp(rng.normal(size=(1500, 40)) * 0.2 + rng.normal(size=(1500, 1))).astype(np.float32)
    combined = OPERATIONS[sign](matrix[:, 31], matrix[:, 38])
    targets = (combined > np.quantile(combined, 0.8)).astype(np.float32)[:, None]
    residuals, _ = first_model(matrix, [0] * 40, targets, 10)

    pairs = Pairs.screen(matrix, np.arange(40), residuals, 5)

    assert np.array_equal(pairs(matrix)[:, 0], combined)


def test_what_cannot_be_computed_is_a_gap():
    matrix = np.array([[1, 0], [0, 0], [np.nan, 2], [1e30, 1e30]], np.float32)
    columns = Pairs(np.array([[0, 1, 1], [0, 2, 1]]))(matrix)
    assert np.array_equal(columns, [[np.nan, 0], [np.nan, 0], [np.nan, np.nan], [1, np.nan]], equal_nan=True)
