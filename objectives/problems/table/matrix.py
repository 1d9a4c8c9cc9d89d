"""A sparse matrix, which reaches the models as it was given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from ....algorithms.learning.blending import Blend
from ... import families
from ...errors import InputError
from ...features import column_fingerprints
from ...reading import read_sheet
from ...settings import takes
from ...supervised.data.rows import Features
from ...supervised.data.splits import make_splits
from ...supervised.fitted.member import Member
from ...supervised.fitted.model import SupervisedModel
from ...supervised.problem import Supervised
from . import units
from .arguments import ROLES, chosen_families, is_array, with_columns
from .estimator_model import MatrixModel, as_matrix
from .settings import TableSettings
from .source import MatrixFeatures
from .target import read_labels

_FOR_TABLES_ONLY = (
    "types",
    "drop",
    "features",
    "text",
    "backbone",
    "categories",
    "order_by",
    "test",
    "monotone",
    "max_latency",
    "exposure",
)


class Matrix(Supervised):
    """What `Table(X, y)` gives for a sparse X. No column is read, left out or encoded."""

    _in_help = ("folds", "shape", "splits")
    kind = "matrix"

    @takes(TableSettings)
    def __init__(self, settings: TableSettings) -> None:
        _refuse_named_columns(settings)
        values = as_matrix(settings.data)
        named = with_columns(settings, pd.DataFrame(index=pd.RangeIndex(values.shape[0])))
        sheet = read_sheet(named.data)
        target, labelled, self._classes, notes, _ = read_labels(sheet, named)
        self._labelled = labelled
        kept = np.flatnonzero(labelled)
        self._features = Features(values, [])
        if not labelled.all():
            values = self._features.take(kept)
            self._features.values = values
        self._features.levels = [0] * values.shape[1]
        width = max(values.nnz // len(kept), 1)
        # Only equal rows have equal sums under random weights.
        sums = values @ np.random.default_rng(0).normal(size=(values.shape[1], 2))
        ties = units.copies(sums.astype(np.float32), [0, 0])
        if named.group:
            ties, error = units.groups([sheet.frame.loc[labelled]], named.group)
            if error:
                raise error
        splits = make_splits(
            target.y,
            classes=len(target.classes),
            units=ties,
            seed=settings.split_seed,
            grouped=bool(named.group),
            features=width,
            cv=settings.cv,
            places=kept,
            decisions=settings.decisions,
        )
        settings = replace(named, data=settings.data, task=target.task)
        chosen = chosen_families(settings.models)
        shape = {"features": width, "is_sparse": True}
        super().__init__(
            MatrixFeatures(self._features), target, splits, settings, families.built_in(), chosen, **shape
        )
        self._digests = {"data": column_fingerprints(sheet) | {"X": joblib.hash(values)}}
        self.name = named.target.replace("/", "-")
        task = f"Task: {target.task} on {len(kept):,} rows, whose features are used as they were given."
        self.notes = [task, *notes, *self.roster.notes, self._split_note()]

    def _places(self) -> dict[str, Any]:
        return {"labelled": self._labelled}

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        return MatrixModel(members, blend, self._classes, self.shape, len(self._features.levels))

    def fingerprints(self) -> dict[str, Any]:
        return self._digests | super().fingerprints()

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        raise InputError("This study's matrix came from memory. Call tune() with it again to go on.")


def _refuse_named_columns(settings: TableSettings) -> None:
    """Refuse the settings that only a table with named columns can follow."""
    for name in _FOR_TABLES_ONLY:
        if getattr(settings, name) is not getattr(TableSettings, name):
            raise InputError(f"A matrix is used as it is, and takes no {name}. A data frame does.")
    for role in ROLES:
        given = getattr(settings, role)
        if given is not None and not is_array(given):
            raise InputError("A matrix has no named columns: give y, the weights and the groups as arrays.")
