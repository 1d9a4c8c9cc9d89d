"""What the linear, kernel and neural families share: their columns, and the scale of their target."""

from typing import Any

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..predictors.dense import TargetScale
from ..space import Choice, Params, Space
from ..supervised.data.rows import Rows, Shape

_MAX_CACHED_CELLS = 4_000_000


def design_or_sparse(train: Rows, *, pieces: int = 1) -> tuple[DesignMatrix | None, Any]:
    """A sparse matrix stays as it is, since centring would fill it."""
    return (None, train.values) if train.shape.is_sparse else design_of(train, squash=False, pieces=pieces)


def design_of(train: Rows, *, squash: bool, pieces: int = 1) -> tuple[DesignMatrix, np.ndarray]:
    """Fitted on `train` alone, with `train`'s own columns."""
    key = ("design", squash, pieces)
    design = train.cached(
        key, lambda: DesignMatrix.fit(train.values, train.levels, squash=squash, pieces=pieces)
    )
    if len(train) * len(design.source) > _MAX_CACHED_CELLS:
        return design, design(train.values)
    return design, train.cached((*key, "columns"), lambda: design(train.values))


def scale_space(shape: Shape) -> Space:
    return Space({"target_scale": Choice(["log", "sqrt", "plain"])} if shape.is_skewed else {})


def scaled_target(train: Rows, params: Params) -> tuple[TargetScale, np.ndarray]:
    y = train.y
    if train.shape.classes:
        return TargetScale(), y
    kind = params.get("target_scale", "plain") if train.shape.is_skewed and y.min() >= 0 else "plain"
    shift = 0.1 * float(y.mean())
    bent = TargetScale(kind, shift).apply(y)
    mean, spread = float(bent.mean()), float(bent.std()) or 1.0
    return TargetScale(kind, shift, mean, spread, float(bent.max() + spread / 2)), (bent - mean) / spread
