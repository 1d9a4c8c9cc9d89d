"""A table's rows as the vectors that contextual policies take."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ....algorithms.learning.design_matrix import DesignMatrix
from ...errors import InputError
from ...features import Schema
from ...reading import TableFormat
from .checks import MAX_FEATURES

_MAX_WIDTH = 1000
_REACH = 6.0  # standard deviations; a linear model would give one wild value too much say


@dataclass(frozen=True)
class Contexts:
    schema: Schema
    design: DesignMatrix
    projection: np.ndarray
    """Onto the principal components, of which a wide table keeps only the first."""

    @classmethod
    def fit(cls, frame: pd.DataFrame, written: TableFormat) -> Self:
        schema = Schema.infer(frame, written)
        if (width := len(schema.features)) > _MAX_WIDTH:
            raise InputError(f"The context has {width:,} features; the most is {_MAX_WIDTH:,}. Use fewer.")
        matrix = schema.encode(frame).matrix
        design = DesignMatrix.fit(matrix, [len(each.levels or ()) for each in schema.features], squash=False)
        design = replace(design, reach=np.full(len(design.source), _REACH))
        columns = design(matrix).astype(float)
        variances, axes = np.linalg.eigh(columns.T @ columns)
        # The indicators of a category add up to 1, so some directions hold nothing.
        kept = min(np.count_nonzero(variances > 1e-9 * variances[-1]), MAX_FEATURES)
        return cls(schema, design, axes[:, -kept:])

    def vectors(self, frame: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        encoded = self.schema.encode(frame)
        return self.design(encoded.matrix) @ self.projection, encoded.notes

    def to_state(self) -> dict[str, Any]:
        design = {name: values.tolist() for name, values in asdict(self.design).items()}
        return {"schema": self.schema.to_state(), "design": design, "projection": self.projection.tolist()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state = state if "design" in state else _upgraded(state)
        design = DesignMatrix(**{name: np.array(values) for name, values in state["design"].items()})
        return cls(Schema.from_state(state["schema"]), design, np.array(state["projection"]))


def _upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 standardised indicators too. Their scale goes into the projection."""
    outputs = [(at, code) for at, codes in enumerate(state["indicators"]) for code in codes or [-1]]
    source, level = np.array(outputs).T
    centre, spread = np.array(state["centre"]), np.array(state["spread"])
    off, on = ((np.array([[0], [1]]) - centre) / spread).clip(-_REACH, _REACH)
    design = DesignMatrix.of_standardised(source, level, centre, spread, reach=_REACH)
    design = replace(design, mean=np.where(level < 0, 0, off / np.where(level < 0, 1, off - on)))
    projection = np.where(level < 0, 1, on - off)[:, None] * (state["projection"] or np.eye(len(source)))
    return {"schema": state["schema"], "design": asdict(design), "projection": projection}
