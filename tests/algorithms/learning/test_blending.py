import numpy as np
import pytest

from bakeoff.algorithms.learning.blending import greedy_weights, stack
from bakeoff.algorithms.learning.calibration import fit_temperature, softmax


def noisy_members(noise):
    rng = np.random.default_rng(0)
    y = rng.normal(size=4000)
    return np.stack([y + each * rng.normal(size=4000) for each in noise])[:, :, None], y


def test_greedy_weights_approach_inverse_variance_weights():
    outputs, y = noisy_members([1, 1, 2**0.5, 30])
    weights = greedy_weights(
        outputs, y, loss="squared", costs=np.ones((4, 1)), allowances=np.array([9]), max_members=9
    )
    assert weights == pytest.approx([0.4, 0.4, 0.2, 0], abs=0.05)


def test_a_member_that_costs_too_much_stays_out():
    outputs, y = noisy_members([1, 1.1, 1.2])
    weights = greedy_weights(
        outputs,
        y,
        loss="squared",
        costs=np.array([[1, 1], [1, 5], [1, 1]]),
        allowances=np.array([9, 3]),
        max_members=9,
    )
    assert (weights > 0).tolist() == [True, False, True]


def test_stacking_undoes_a_shared_bias_and_scale():
    outputs, y = noisy_members([0.01, 0.01])
    blend = stack(outputs / 2 + 3, y, np.full(len(outputs), 1 / len(outputs)))
    assert blend(outputs / 2 + 3)[:, 0] == pytest.approx(y, abs=0.05)


def test_one_member_that_is_sure_and_wrong_does_not_overrule_the_stack():
    y = np.arange(400) % 2
    outputs = np.stack([0.9 * np.eye(2)[y] + 0.05] * 3)
    blend = stack(outputs, y, np.full(3, 1 / 3))
    disputed = np.array([[[0.02, 0.98]], [[0.02, 0.98]], [[1.0, 0.0]]])
    assert blend(disputed)[0, 1] > 0.5


@pytest.mark.parametrize("classes", [2, 5])
def test_temperature_is_recovered(classes):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, classes))
    y = (softmax(logits).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    assert fit_temperature(4 * logits, y)[0] == pytest.approx(0.25, rel=0.08)


def test_separable_scores_get_a_finite_temperature():
    y = np.arange(20) % 2
    scale, offsets = fit_temperature(np.eye(2)[y], y)
    assert 0.9 < softmax(scale * np.eye(2) + offsets)[0, 0] < 0.99
