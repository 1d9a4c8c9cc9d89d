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


class MLP(Family):
    name = "mlp"
    tries_features = True
    calibrated = True
    seed_gain = 0.03
    is_thread_safe = True
    cost_power = 1.0
    screens = True

    def space(self, shape: Shape) -> Space:
        ranges = {
            "width": Int(32, 192, log=True),
            "layers": Int(1, 3),
            "learning_rate": Float(3e-3, 5e-2, log=True),
            "alpha": Float(1e-7, 3e-2, log=True),
            "sparsity": Float(1e-3, 0.5, log=True),
            "dropout": Float(0.0, 0.3, step=0.1),
            "epochs": Int(8, 96 if shape.rows < 20_000 else 48, step=8),
            "pieces": Choice([1, 3, 8, 16]),
        }
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        is_small, is_binary = shape.rows < 3000, shape.classes == 2
        default = {
            "width": 64 if is_small or is_binary else 128,
            "layers": 2,
            "learning_rate": 2.5e-2,
            "alpha": 1e-6,
            "sparsity": 0.1 if shape.features > 30 else 0.03,
            "dropout": 0.0,
            "epochs": 8 if shape.rows > 100_000 or (is_binary and not is_small) else 24,
            "pieces": 1 if shape.features > 100 else 8,
            "target_scale": "sqrt",
        }
        longer = {"epochs": 3 * default["epochs"], "sparsity": default["sparsity"] / 2}
        generated = {"pairs": True, "crosses": True, "layers": 3, "dropout": 0.2, "pieces": 1}
        finer = {"layers": 3, "alpha": 3e-5, "pieces": 16}
        return [default, generated, finer, longer, longer | {"pieces": 1, "target_scale": "plain"}]

    def max_rows(self, shape: Shape) -> int:
        return max(10_000_000 // shape.features, 10_000)

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        design, columns = design_of(train, squash=True, pieces=params["pieces"])
        scale, y = scaled_target(train, params)
        classes, epochs = train.shape.classes, params["epochs"]
        targets = np.eye(classes, dtype=np.float32)[y] if classes else y.astype(np.float32)[:, None]
        training = Training(
            (params["width"],) * params["layers"],
            epochs,
            params["learning_rate"],
            params["alpha"],
            params.get("sparsity", 0) / len(y) ** 0.5,
            params.get("dropout", 0),
            (None, None) if classes else bounds_of(targets),
        )
        started = time.perf_counter()

        def after_epoch(done: int) -> None:
            run.check_time(0.7 * (time.perf_counter() - started) * (epochs - done) / done)

        with fitting_on(1):  # A batch is too small to share out.
            weights, biases = train_perceptron(columns, targets, training, seed, after_epoch)
        return Network(design, weights, biases, scale, list(range(classes)), classes, training.bounds)
