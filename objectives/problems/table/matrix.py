"""Features that reach the models as they were given: a sparse matrix, or what a user's estimator takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from ....algorithms.learning.blending import Blend
from ... import families
from ...contender import Run
from ...errors import InputError
from ...features import column_fingerprints
from ...reading import read_sheet
from ...settings import takes
from ...space import Params
from ...supervised.family import Family
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from ...supervised.problem import Supervised
from ...supervised.rows import Features
from ...supervised.splits import make_splits
from . import units
from .arrays import is_array, with_columns
from .contenders import chosen_families
from .matrix_model import MatrixModel, as_matrix, is_sparse
from .settings import TableSettings
from .target import read_labels

_FOR_TABLES_ONLY = ("drop", "text", "categories", "order_by", "test", "monotone", "max_latency")


class Matrix(Supervised):
    """What `Table(X, y)` gives for a sparse X. No column is read, left out or encoded."""

    kind = "matrix"

    @takes(TableSettings)
    def __init__(self, settings: TableSettings) -> None:
        if given := [
            name for name in _FOR_TABLES_ONLY if getattr(settings, name) is not getattr(TableSettings, name)
        ]:
            raise InputError(f"A matrix is used as it is, and takes no {given[0]}. A data frame does.")
        if not all(
            each is None or is_array(each) for each in (settings.target, settings.weight, settings.group)
        ):
            raise InputError("A matrix has no named columns: give y, the weights and the groups as arrays.")
        values = as_matrix(settings.data)
        named = with_columns(settings, pd.DataFrame(index=pd.RangeIndex(values.shape[0])))
        sheet = read_sheet(named.data)
        column = read_labels(sheet, named.target, named.weight, named)
        kept = np.flatnonzero(column.labelled)
        self._features, self._classes = Features(values, []), column.classes
        if len(kept) < values.shape[0]:
            self._features.values = values = self._features.take(kept)
        width, ties = int(np.prod(values.shape[1:])), np.arange(len(kept))
        if is_sparse(values):
            self._features.levels, width = [0] * width, max(values.nnz // len(kept), 1)
            # Only equal rows have equal sums under random weights.
            ties = units.copies(
                (values @ np.random.default_rng(0).normal(size=(values.shape[1], 2))).astype("f4"), [0, 0]
            )
        if named.group:
            ties = units.groups([sheet.frame.loc[column.labelled]], named.group, allow_blanks=False)
        splits = make_splits(
            column.target.y,
            classes=len(column.classes),
            units=ties,
            seed=settings.split_seed,
            grouped=bool(named.group),
            features=width,
            cv=settings.cv,
            places=kept,
        )
        super().__init__(
            column.target,
            splits,
            available=families.built_in(),
            chosen=chosen_families(settings.models),
            settings=replace(named, data=settings.data, task=column.target.task),
            features=width,
            is_sparse=is_sparse(values),
        )
        self._digests = {"data": column_fingerprints(sheet.frame) | {"X": joblib.hash(values)}}
        self.name = named.target.replace("/", "-")
        task = (
            f"Task: {column.target.task} on {len(kept):,} rows, whose features are used as they were given."
        )
        self.notes = [task, *column.notes, *self.left_out_notes(), self.split_note()]

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:  # noqa: B008
        return self._features

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        return MatrixModel(members, blend, self._classes, self.shape, len(self._features.levels))

    def fingerprints(self) -> dict[str, Any]:
        return self._digests | super().fingerprints()

    def _suits(self, family: Family) -> bool:
        """Dense features may be anything, such as text, which only the user's own estimator can take."""
        return (
            super()._suits(family)
            if self.shape.is_sparse
            else family.takes_columns or family.name == self.baseline
        )

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        raise InputError("This study's matrix came from memory. Call tune() with it again to go on.")
