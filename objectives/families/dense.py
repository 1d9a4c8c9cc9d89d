"""What the linear, kernel and neural families share: their columns, and the scale of their target."""

from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..predictors.dense import TargetScale
from ..space import Choice, Params, Space
from ..supervised.data.rows import Rows, Shape

_MAX_CACHED_CELLS = 4_000_000
_LOG_SHIFT = 0.1
"""The share of the target's mean that is added before taking logarithms."""


def design_or_sparse(train: Rows, *, pieces: int = 1) -> tuple[DesignMatrix | None, Any]:
    """A sparse matrix stays as it is, since centring would fill it."""
    if train.shape.is_sparse:
        return None, train.values
    return design_of(train, squash=False, pieces=pieces)


def design_of(train: Rows, *, squash: bool, pieces: int = 1) -> tuple[DesignMatrix, np.ndarray]:
    """A design matrix fitted on `train` alone, and the columns that it makes of `train`.

    The columns are centred and have no gaps; categories are one-hot. `squash` tames outliers, and `pieces`
    lets a line bend. Later trials may share the columns, so do not change them in place.
    """
    key = ("design", squash, pieces)
    design = train.cached(
        key, lambda: DesignMatrix.fit(train.values, train.levels, squash=squash, pieces=pieces)
    )
    if len(train) * len(design.source) > _MAX_CACHED_CELLS:
        return design, design(train.values)
    return design, train.cached((*key, "columns"), lambda: design(train.values))


def scale_space(shape: Shape) -> Space:
    """The parameter `target_scale`, which `scaled_target` reads. Only a skewed target has it."""
    if not shape.is_skewed:
        return Space()
    return Space({"target_scale": Choice(["log", "sqrt", "plain"])})


def scaled_target(train: Rows, params: Params) -> tuple[TargetScale, np.ndarray]:
    """The scale that `params` ask for, fitted on `train`, and the target in that scale.

    Classes are returned as they are. For numbers, the predictor undoes the scale with `TargetScale.restore`.
    """
    y = train.y
    if train.shape.classes:
        return TargetScale(), y
    kind = "plain"
    if train.shape.is_skewed and y.min() >= 0:
        kind = params.get("target_scale", "plain")
    shift = _LOG_SHIFT * float(y.mean())
    bent = TargetScale(kind, shift).apply(y)
    mean = float(bent.mean())
    spread = float(bent.std()) or 1.0
    highest = float(bent.max() + spread / 2)
    return TargetScale(kind, shift, mean, spread, highest), (bent - mean) / spread
