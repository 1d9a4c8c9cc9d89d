"""A multilayer perceptron on standardised numbers and their piecewise-linear codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..contender import Run
from ..space import Choice, Float, Int, Params, Space
from ..supervised.family import Family, Predictor
from ..supervised.rows import Rows, Shape
from .dense import TargetScale, design_of, for_all_classes, scale_space

_STAGES = (1.0, 1.0, 1.0, 0.7, 0.5, 0.3, 0.12, 0.03)
"""Each stage's share of the learning rate."""


@dataclass(frozen=True)
class Network(Predictor):
    kind = "network"
    design: DesignMatrix
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    scale: TargetScale
    present: list[int]
    classes: int

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        parts = [
            self._forward(self.design(values[first : first + 10_000]))
            for first in range(0, len(values), 10_000)
        ]
        fitted = np.vstack(parts)
        if not self.classes:
            return self.scale.restore(fitted)
        fitted = np.hstack([0 * fitted, fitted]) if fitted.shape[1] == 1 else fitted
        return for_all_classes(fitted, self.present, self.classes)

    def _forward(self, signal: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            signal = np.maximum(signal @ weights + biases, 0)
        return signal @ self.weights[-1] + self.biases[-1]


class MLP(Family):
    name = "mlp"
    calibrated = True
    seeds_differ = True
    cost_power = 1.0

    def space(self, shape: Shape) -> Space:
        ranges = {
            "width": Int(32, 256, log=True),
            "layers": Int(1, 3),
            "learning_rate": Float(1e-3, 2e-2, log=True),
            "alpha": Float(1e-6, 3e-2, log=True),
            "epochs": Int(8, 160 if shape.rows < 5000 else 64, step=8),
            "pieces": Choice([1, 3, 8]),
        }
        return Space(ranges) | scale_space(shape)

    def starts(self, shape: Shape) -> Sequence[Params]:
        is_small, is_binary = shape.rows < 3000, shape.classes == 2
        default = {
            "width": 64 if is_small or is_binary else 128,
            "layers": 2,
            "learning_rate": 5e-3,
            "alpha": min((20 if is_binary else 1) / shape.rows, 1e-2),
            "epochs": 8 if shape.rows > 100_000 or (is_binary and not is_small) else 24,
            "pieces": 1 if shape.features > 100 else 8,
            "target_scale": "sqrt",
        }
        return [default, {"pieces": 1, "epochs": 2 * default["epochs"], "target_scale": "log"}]

    def most_rows(self, shape: Shape) -> int:
        return max(10_000_000 // shape.features, 10_000)

    def fit(self, train: Rows, params: Params, run: Run, seed: int = 0) -> Predictor:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        design, columns = design_of(train, squash=True, pieces=params["pieces"])
        scale, y = TargetScale.fit(train, params)
        classes, batch = train.shape.classes, min(int(np.clip(len(y) // 16, 32, 256)), len(y))
        kind: Any = MLPClassifier if classes else MLPRegressor
        model = kind(
            hidden_layer_sizes=(params["width"],) * params["layers"],
            alpha=params["alpha"] * batch,  # scikit-learn divides it by the batch size.
            batch_size=batch,
            max_iter=max(params["epochs"] // len(_STAGES), 1),
            n_iter_no_change=10**6,
            beta_2=0.99,
            warm_start=True,
            random_state=np.random.RandomState(seed),
        )
        stage_seconds = 0.0
        for share in _STAGES:
            # Short of time, go straight to the last stage: a network left at a high rate is a poor one.
            if share != _STAGES[-1] and hasattr(model, "coefs_") and run.seconds_left < 2 * stage_seconds:
                continue
            before = run.seconds_left
            model.set_params(learning_rate_init=share * params["learning_rate"]).fit(
                columns, y if classes else y.astype(np.float32)
            )
            stage_seconds = before - run.seconds_left
        return Network(
            design,
            model.coefs_,
            model.intercepts_,
            scale,
            model.classes_.tolist() if classes else [],
            classes,
        )
