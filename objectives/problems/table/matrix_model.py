"""The winner of a study of a matrix, which takes new rows in the same form."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ....algorithms.learning.blending import Blend
from ...errors import InputError
from ...model import Predictions
from ...settings import path_of
from ...supervised.member import Member
from ...supervised.rows import Features, Shape
from .estimator_model import EstimatorModel

is_sparse = sparse.issparse


def as_matrix(data: Any) -> Any:
    """Something whose rows can be taken by their places."""
    if not is_sparse(data):
        return data if isinstance(data, pd.DataFrame | pd.Series) else np.asarray(data)
    matrix = sparse.csr_matrix(data, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()  # XGBoost tells a stored zero from an absent one.
    if not np.isfinite(matrix.data).all():
        raise InputError("The sparse matrix holds NaN or infinity. Replace those, or pass a data frame.")
    return matrix


class MatrixModel(EstimatorModel):
    kind = "matrix"

    def __init__(
        self, members: list[Member], blend: Blend, classes: list[Any], shape: Shape, width: int
    ) -> None:
        super().__init__(members, blend, classes)
        self.shape, self.width = shape, width

    def values_for(self, member: Member, inputs: Any) -> Any:
        return inputs

    def predictions(self, source: Any, *, keep: Sequence[str] = (), options: Any = None) -> Predictions:
        if keep:
            raise InputError("A matrix has no named columns to keep.")
        outputs = self._all_outputs(source)
        return self.as_predictions(outputs, pd.DataFrame(index=pd.RangeIndex(len(outputs))))

    def state(self) -> dict[str, Any]:
        return super().state() | {"shape": asdict(self.shape), "width": self.width}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        model = cls(*cls.core_from_state(state, trust), Shape(**state["shape"]), state["width"])
        return model.with_spread_from(state, trust)

    def _all_outputs(self, source: Any) -> np.ndarray:
        return self.outputs(self._matrix(source))

    def _features_to_fit(self, source: Any) -> list[Features]:
        return [Features(self._matrix(source), [0] * self.width)] * len(self.members)

    def _matrix(self, source: Any) -> Any:
        if path_of(source) or (self.shape.is_sparse and np.shape(source)[1:] != (self.width,)):
            columns = f" of {self.width:,} columns" if self.width else ""
            raise InputError(
                f"This model was tuned on a matrix{columns}. Give it new rows as one, in Python."
            )
        return as_matrix(sparse.csr_matrix(source) if self.shape.is_sparse else source)
