"""Rows whose cells can be recombined freely, whatever their types.

A made-up row names, for each of the user's columns, the row of the pool that its cell comes from. So a date
moves with all of its features, and a user's pipeline gets values that it knows.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from .. import timing
from ..features import TableEncoder
from ..features.encoders import DateEncoder, Encoder
from ..supervised.fitted.member import Member

MIN_OF_A_LEVEL = 5
"""A rarer label could point to a person, so a stored explanation never shows one."""
_PROBE_ROWS = (32, 512)
"""A model is timed on the first count, and on the second too unless that took long."""
_MINUTES_A_DAY = 1440
_EXACT_INTEGERS = 2**53
"""A float holds every whole number below this."""


@dataclass(frozen=True)
class Column:
    name: str
    numbers: np.ndarray
    """For each row of the pool: a number, a date's days, or a category's code; NaN for a gap."""
    levels: Sequence[str] | None = None
    origin: str | None = None
    """The day that a date counts from."""
    is_readable: bool = True
    """False for free text and files, and for a column that only a user's pipeline makes sense of."""

    @property
    def is_category(self) -> bool:
        return self.levels is not None or not self.is_readable

    def shown(self, row: int) -> Any:
        """The cell in the user's terms; None for a gap."""
        number = float(self.numbers[row])
        if np.isnan(number) or not self.is_readable:
            return None
        if self.levels is not None:
            return self.levels[int(number)]
        if self.origin:
            when = pd.Timestamp(self.origin) + pd.Timedelta(minutes=round(number * _MINUTES_A_DAY))
            return when.isoformat(" ", "minutes").removesuffix(" 00:00")
        if number.is_integer() and abs(number) < _EXACT_INTEGERS:
            return int(number)
        return number


class Pool:
    def __init__(self, encoder: TableEncoder, matrix: np.ndarray, frame: pd.DataFrame | None) -> None:
        """`frame` holds the user's own columns of the same rows, if a pipeline takes them."""
        self.matrix = matrix
        self.frame = frame
        self.names = encoder.columns if frame is None else list(frame.columns)
        places = {name: place for place, name in enumerate(self.names)}
        self.owners = np.array([places[feature.column] for feature in encoder.features])
        """For each encoded feature, the place of its column."""
        readable = {part.column: part for part in encoder.encoders if part.kind not in ("text", "file")}
        self.columns: list[Column] = []
        self.cells = np.empty((len(matrix), len(self.names)), np.int32)
        """The pool's own rows. Equal cells name the same row, so that they compare equal."""
        for place, name in enumerate(self.names):
            features = matrix[:, self.owners == place]
            if frame is None:
                codes = _codes(features)
            else:
                codes, _ = pd.factorize(frame[name], use_na_sentinel=False)
            _, first_rows = np.unique(codes, return_index=True)
            self.cells[:, place] = first_rows[codes]
            if name in readable:
                self.columns.append(_column(readable[name], features[:, 0]))
            else:
                self.columns.append(Column(name, codes.astype(np.float64), is_readable=False))

    def values(self, cells: np.ndarray, *, own_columns: bool = False) -> Any:
        """Made-up rows as a member takes them: encoded or, with `own_columns`, as the user's DataFrame."""
        if own_columns:
            assert self.frame is not None
            taken = zip(self.names, cells.T, strict=True)
            return pd.DataFrame({name: self.frame[name].array.take(rows) for name, rows in taken})
        return self.matrix[cells[:, self.owners], np.arange(len(self.owners))]

    def with_constant(self, values: Any, columns: Sequence[str]) -> Any:
        """Any rows' `values`, encoded or the user's own, with the same cell of these columns in every row."""
        if isinstance(values, np.ndarray):
            places = [self.names.index(name) for name in columns]
            return np.where(np.isin(self.owners, places), 0, values)
        assert self.frame is not None
        constants = {}
        for name in columns:
            column = self.frame[name]
            first_known = column.notna().argmax()
            constants[name] = column.array.take(np.full(len(values), first_known))
        return values.assign(**constants)

    def by_column(self, by_feature: np.ndarray) -> np.ndarray:
        """Sum the encoded features, along the first axis, to the user's columns."""
        sums = np.zeros((len(self.names), *by_feature.shape[1:]))
        np.add.at(sums, self.owners, by_feature)
        return sums


@dataclass
class PoolModel:
    """A model that predicts made-up rows, and learns what that costs."""

    pool: Pool
    members: Sequence[Member]
    blend: Blend
    threads: int
    max_predictions: float
    """For each step of an explanation, however much time there is."""

    def __post_init__(self) -> None:
        self._rows = 0
        self._seconds = 0.0
        self._is_measured = False

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        started = time.monotonic()
        forms = {member.takes_columns for member in self.members}
        values = {form: self.pool.values(cells, own_columns=form) for form in forms}
        by_member = [member.outputs(values[member.takes_columns], self.threads) for member in self.members]
        self._rows += len(cells)
        self._seconds += time.monotonic() - started
        return self.blend(np.stack(by_member))

    def affordable(self, seconds: float) -> float:
        """How many rows the model may predict in that time."""
        return min(max(seconds, 0) / self.seconds_a_row, self.max_predictions)

    @property
    def seconds_a_row(self) -> float:
        if not self._is_measured:
            self._is_measured = True
            self._measure()
        return max(self._seconds, 1e-9) / self._rows

    def _measure(self) -> None:
        self(self.pool.cells[:1])  # Loads the libraries.
        for size in _PROBE_ROWS:
            self._rows = 0
            self._seconds = 0.0
            self(np.resize(self.pool.cells, (size, len(self.pool.names))))
            if self._seconds > timing.PROBE_SECONDS:
                break


def _codes(features: np.ndarray) -> np.ndarray:
    """A number for each row, equal where the rows' features are equal."""
    features = np.nan_to_num(features, nan=np.inf)
    if features.shape[1] == 1:
        return np.unique(features[:, 0], return_inverse=True)[1]
    return np.unique(features, axis=0, return_inverse=True)[1]


def _column(encoder: Encoder, values: np.ndarray) -> Column:
    """A readable column, from the `values` of the first of its encoded features."""
    if isinstance(encoder, DateEncoder):
        return Column(encoder.column, values.astype(np.float64), origin=encoder.origin)
    # Through its shortest decimal form, so that a float32 7.3 shows as 7.3.
    distinct, places = np.unique(values, return_inverse=True)
    numbers = distinct.astype(str).astype(np.float64)[places]
    feature = encoder.features()[0]
    return Column(feature.column, numbers + feature.offset, feature.levels)
