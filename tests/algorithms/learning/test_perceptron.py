import numpy as np
import pytest

from bakeoff.algorithms.learning.perceptron import (
    Training,
    _backpropagate,
    _Layers,
    bounds_of,
    train_perceptron,
)


def outputs(x, weights, biases):
    for each, bias in zip(weights[:-1], biases, strict=False):
        x = np.maximum(x @ each + bias, 0)
    return x @ weights[-1] + biases[-1]


@pytest.mark.parametrize("width", [1, 3])
def test_the_gradient_agrees_with_finite_differences(width):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9, 4)).astype(np.float32)
    targets = np.eye(3, dtype=np.float32)[rng.integers(3, size=9)][:, :width]
    net, slope = _Layers([4, 5, 5, width]), _Layers([4, 5, 5, width])
    net.flat[:] = rng.normal(0, 0.7, len(net.flat))

    def loss(at, step):
        before, net.flat[at] = net.flat[at], net.flat[at] + step
        scores = outputs(x.astype(float) * net.scales, net.weights, net.biases)
        net.flat[at] = before
        if width == 1:
            return np.mean((scores - targets) ** 2) / 2
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - (scores * targets).sum(axis=1))

    _backpropagate(net, x, targets, None, slope)
    differences = [(loss(at, 1e-4) - loss(at, -1e-4)) / 2e-4 for at in range(len(net.flat))]
    assert slope.flat == pytest.approx(differences, abs=2e-3, rel=2e-3)


def test_it_learns_a_product_and_lets_useless_inputs_fade():
    x = np.random.default_rng(0).normal(size=(1000, 6)).astype(np.float32)
    y = x[:, :1] * x[:, 1:2]
    training = Training((32, 32), epochs=20, learning_rate=0.025, sparsity=0.005, dropout=0.1)
    weights, biases = train_perceptron(x, y, training, 0, lambda done: None)
    sizes = np.abs(weights[0]).mean(axis=1)
    assert np.std(outputs(x, weights, biases) - y) < 0.25
    assert sizes[2:].max() < 0.1 * sizes[:2].min()


def test_a_target_that_piles_up_on_a_floor_and_a_cap_is_fitted_as_censored():
    x = np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
    y = x[:, :1].clip(-0.5, 1)
    assert (bounds_of(y), bounds_of(x[:, 0].clip(0)), bounds_of(x)) == ((-0.5, 1), (0, None), (None, None))

    line = Training((), epochs=20, learning_rate=0.025, bounds=bounds_of(y))
    (weights,), (bias,) = train_perceptron(x, y, line, 0, lambda epoch: None)

    # Least squares would find a slope of 0.53.
    assert weights[:, 0] == pytest.approx([1, 0], abs=0.08)
    assert np.abs((x @ weights + bias).clip(-0.5, 1) - y).mean() < 0.02
