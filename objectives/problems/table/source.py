"""The features that a table or a sparse matrix gives each family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...contender import Run
from ...space import Params, Space
from ...supervised.data.rows import Features, Shape
from ...supervised.family import Family
from ...supervised.generating import feature_space
from ...supervised.search.source import BASELINE, FeatureSource
from .dataset import Dataset


@dataclass(eq=False, repr=False)
class TableFeatures(FeatureSource):
    dataset: Dataset
    is_array: bool
    """Whether the user gave an array, and so expects one in a scorer."""
    prepare: Callable[[Run], None] | None = None
    """Runs the pretrained encoders, if a contender is used outside a study. None once that is done."""

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        self.dataset.require_groups()
        if self.prepare:
            self.prepare(run)
        encoded = self.dataset.encoded
        if family.name == BASELINE:  # It reads no column, so none is generated for it.
            return encoded.cached("unread", lambda: Features(encoded.values, []))
        if family.takes_columns and self.dataset.own_columns:
            return self.dataset.own_columns
        return encoded

    def front_end(self, family: Family, shape: Shape) -> tuple[Space, Params]:
        if not family.tries_features or shape.monotone:
            return Space(), {}
        space = feature_space(self.dataset.encoded)
        return space, dict.fromkeys(space.ranges, False)

    def rows_as_given(self, rows: np.ndarray) -> Any:
        assert self.dataset.own_columns
        table = self.dataset.own_columns.take(rows)
        return table.to_numpy() if self.is_array else table

    def encoded_rows(self, X: Any) -> np.ndarray:
        if self.is_array:
            X = pd.DataFrame(X, columns=self.dataset.columns)
        encoder = self.dataset.encoder
        return encoder.transform(encoder.read(X))


@dataclass(eq=False, repr=False)
class MatrixFeatures(FeatureSource):
    matrix: Features

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        return self.matrix

    def rows_as_given(self, rows: np.ndarray) -> Any:
        return self.matrix.take(rows)
