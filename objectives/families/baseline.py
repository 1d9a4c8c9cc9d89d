"""The know-nothing baseline: the class shares, or the mean."""

from collections.abc import Sequence

import numpy as np

from ..contender import Run
from ..predictors.base import Constant, Predictor
from ..space import Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family


class Baseline(Family):
    name = "baseline"
    cost_power = 0.0
    takes_weights = True
    takes_sparse = True
    obeys_monotone = True

    def space(self, shape: Shape) -> Space:
        return Space()

    def starts(self, shape: Shape) -> Sequence[Params]:
        return []

    def fit(self, train: Rows, params: Params, run: Run, seed: int = 0) -> Predictor:
        classes = train.shape.classes
        if classes:
            counts = np.bincount(train.y, train.weights, classes)
            return Constant(np.log(counts + 1 / classes).tolist())
        if train.shape.metric == "mae":
            return Constant([float(np.median(train.resampled().y))])
        return Constant([float(np.average(train.y, weights=train.weights))])
