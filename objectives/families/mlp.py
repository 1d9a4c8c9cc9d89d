"""A multilayer perceptron on standardised numbers and their piecewise-linear codes."""

import time
from collections.abc import Sequence

import numpy as np

from ...algorithms.learning.perceptron import Training, bounds_of, train_perceptron
from ..predictors.base import Predictor
from ..predictors.dense import Network
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting
from ..supervised.search.fitting import fitting_on
from .dense import design_of, scale_space, scaled_target

_FEW_ROWS = 3000
_MANY_ROWS = 20_000
_VERY_MANY_ROWS = 100_000
_MANY_FEATURES = 30
_VERY_MANY_FEATURES = 100
_MAX_CELLS = 10_000_000
_ROWS_ALWAYS_ALLOWED = 10_000
_LEAST_PACE = 0.7
"""A fit gives up if its remaining epochs would not end in time even at this share of their time so far."""


class MLP(Family):
    name = "mlp"
    tries_features = True
    calibrated = True
    seed_gain = 0.03
    is_thread_safe = True
    cost_power = 1.0
    screens = True

    def space(self, shape: Shape) -> Space:
        max_epochs = 96 if shape.rows < _MANY_ROWS else 48
        ranges = {
            "width": Int(32, 192, log=True),
            "layers": Int(1, 3),
            "learning_rate": Float(3e-3, 5e-2, log=True),
            "alpha": Float(1e-7, 3e-2, log=True),
            "sparsity": Float(1e-3, 0.5, log=True),
            "dropout": Float(0.0, 0.3, step=0.1),
            "epochs": Int(8, max_epochs, step=8),
            "pieces": Choice([1, 3, 8, 16]),
        }
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        is_small = shape.rows < _FEW_ROWS
        is_binary = shape.classes == 2
        needs_few_epochs = shape.rows > _VERY_MANY_ROWS or (is_binary and not is_small)
        default = {
            "width": 64 if is_small or is_binary else 128,
            "layers": 2,
            "learning_rate": 2.5e-2,
            "alpha": 1e-6,
            "sparsity": 0.1 if shape.features > _MANY_FEATURES else 0.03,
            "dropout": 0.0,
            "epochs": 8 if needs_few_epochs else 24,
            "pieces": 1 if shape.features > _VERY_MANY_FEATURES else 8,
            "target_scale": "sqrt",
        }
        longer = {"epochs": 3 * default["epochs"], "sparsity": default["sparsity"] / 2}
        generated = {"pairs": True, "crosses": True, "layers": 3, "dropout": 0.2, "pieces": 1}
        finer = {"layers": 3, "alpha": 3e-5, "pieces": 16}
        longer_and_plain = longer | {"pieces": 1, "target_scale": "plain"}
        return [default, generated, finer, longer, longer_and_plain]

    def max_rows(self, shape: Shape) -> int:
        return max(_MAX_CELLS // shape.features, _ROWS_ALWAYS_ALLOWED)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        design, columns = design_of(train, squash=True, pieces=params["pieces"])
        scale, y = scaled_target(train, params)
        classes = train.shape.classes
        epochs = params["epochs"]
        if classes:
            targets = np.eye(classes, dtype=np.float32)[y]
            bounds = (None, None)
        else:
            targets = y.astype(np.float32)[:, None]
            bounds = bounds_of(targets)
        training = Training(
            hidden=(params["width"],) * params["layers"],
            epochs=epochs,
            learning_rate=params["learning_rate"],
            alpha=params["alpha"],
            sparsity=params.get("sparsity", 0) / len(y) ** 0.5,
            dropout=params.get("dropout", 0),
            bounds=bounds,
        )
        started = time.perf_counter()

        def after_epoch(done: int) -> None:
            elapsed = time.perf_counter() - started
            run.check_time(_LEAST_PACE * elapsed * (epochs - done) / done)

        with fitting_on(1):  # A batch is too small to share out.
            weights, biases = train_perceptron(columns, targets, training, seed, after_epoch)
        return Network(design, weights, biases, scale, list(range(classes)), classes, training.bounds)
