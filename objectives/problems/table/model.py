"""A table's winner, which checks its input."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ...errors import InputError
from ...features import TableEncoder
from ...features.remarks import Drift, Remarks
from ...keywords import for_the_reader
from ...model import Predictions
from ...predictors.estimator import Fitted
from ...reading import ColumnPlan, ReadOptions, Role, Sheet, kept_columns, read_at_once, read_sheet
from ...reading.inference import CONSTANT
from ...supervised.data.rows import Features
from ...supervised.fitted.forking import usable_threads
from ...supervised.fitted.member import Member
from ...supervised.fitted.outcomes import Labelled
from . import units
from .estimator_model import EstimatorModel, ToFit, require_a_label_each
from .exposure import Exposure
from .inputs import Inputs, as_features, by_plain_column, identifiers, own_columns, plain_columns, types_of

_MIN_ROWS_FOR_THREADS = 10_000
_COST_OF_REASONS = 100
"""A row's reasons take about this many times as long as its prediction."""
_MAX_REPEATS = 5
"""Whole weights become repeated rows if their mean is at most this."""


@dataclass(eq=False, repr=False)
class TableModel(EstimatorModel):
    """The fitted model inside a table's `TunedEstimator`, which passes these methods on to it."""

    _in_help = ("predictions", "stream", "with_interval", "with_reasons", "transform")
    kind = "table"
    encoder: TableEncoder
    columns: list[str]
    """The columns that a user's pipeline takes, if the study had one; otherwise `input_columns`."""
    input_columns: list[str]
    """All columns that could have been features, in the order that an array of new rows has."""
    categorical: Sequence[str]
    exposure: Exposure | None = None
    _reasons: Any = field(default=None, init=False)

    def read(self, source: Any, *, options: ReadOptions | None = None) -> tuple[Inputs, list[str]]:
        """All of the new rows in both forms, with notes on them."""
        sheet = self.encoder.read(self._as_table(source), options, self._further_columns)
        encoded = self.encoder.encode(sheet)
        return Inputs(sheet, encoded.matrix), encoded.notes

    def values_for(self, member: Member, inputs: Inputs) -> Any:
        if not member.takes_columns:
            return inputs.matrix
        return self.with_categories(own_columns(self.encoder, inputs, self.columns))

    def exposure_of(self, inputs: Inputs) -> np.ndarray | None:
        if self.exposure is None:
            return None
        return self.exposure.of(inputs.sheet)

    def with_categories(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.astype({name: "category" for name in self.categorical if name in table})

    def labelled(self, source: Any, columns: Sequence[str], options: ReadOptions | None) -> Labelled:
        from .labelled import read_labelled

        return read_labelled(self, source, columns, options)

    def with_reasons(self, count: int, label: int | None = None) -> Self:
        """Add to each prediction the columns that move it most. This cannot look into your own pipeline.

        Args:
            count (int): How many columns to name for each row, 1 or more.
            label (int, optional): The class to explain, as its index in the list `model.classes`.
                Default: each row's likeliest class.

        Returns:
            A copy of this model, whose `predictions` and `stream` also have `reason_1`, `effect_1` and so on:
            a column's name, and what it adds to the probability or the number.
        """
        from ...explaining.reasons import Reasons

        model = copy.copy(self)
        model._reasons = Reasons(self.members, self.blend, self.encoder, count, label)
        return model

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[Predictions]:
        """Predict a part of the rows at a time, so that a file may be larger than memory.

        Args:
            source (str, Path, DataFrame, dict, list or array): The new rows, as for `predict`.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            An iterator with a `Predictions` for each part, in order.
        """
        if isinstance(keep, str):
            keep = [keep]
        remarks = Remarks()
        drift = Drift(self.encoder.features, self.encoder.spreads)
        done = 0
        for inputs in self.batches(source, remarks, keep, options):
            sheet = inputs.sheet
            drift.add(inputs.matrix)
            notes = [*sheet.table.notes, *remarks.notes(), *drift.notes()]
            kept = kept_columns(sheet, keep, done)
            part = self.as_predictions(self.answers_for(inputs), kept, notes)
            if self._reasons:
                reasons = self._reasons.of(inputs.matrix, self._threads_for(inputs), self.exposure_of(inputs))
                part = Predictions(reasons, notes).keeping(part.table)
                part = replace(part, table=part.table.set_axis(kept.index))
            done += len(sheet)
            yield replace(part, progress=sheet.table.progress())

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        """Predict into a data frame, with the probabilities and with notes on the rows.

        Args:
            source (str, Path, DataFrame, dict, list or array): The new rows, as for `predict`.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            A `Predictions`, whose `table` has `prediction` and, for classes, `probability_LABEL`.
        """
        parts = list(self.stream(source, keep=keep, options=options))
        if len(parts) <= 1:
            return parts[0]
        return replace(parts[-1], table=pd.concat([part.table for part in parts]))

    def transform(self, X: Any) -> np.ndarray:
        """Encode rows as the model sees them, such as for a booster that was exported in its own format.

        Args:
            X (DataFrame, dict, list, array, str or Path): The rows, as for `predict`.

        Returns:
            A float32 array of rows by features, in which categories are codes and gaps are NaN. A model that
            is a single fit adds the features that were generated for it. For CatBoost, the codes come last
            and are text.
        """
        first, *others = (predictor for member in self.members for predictor in member.predictors)
        if others:
            return self._for_all_rows(X, lambda rows: rows.matrix)
        return self._for_all_rows(X, lambda rows: first.bare_inputs(rows.matrix))

    def _all_outputs(self, source: Any) -> np.ndarray:
        return self._for_all_rows(source, self.answers_for)

    def _to_fit(self, source: Any, labels: np.ndarray, weights: np.ndarray | None) -> ToFit:
        sheet, plan = self._read_to_fit(self._follow_new_columns(source))
        require_a_label_each(len(sheet), labels)
        if not any(isinstance(member.predictors[0].bare, Fitted) for member in self.members):
            plain_encoder = replace(self.encoder, embedded=())
            rows, weights = _in_one_order(plain_encoder.transform(sheet), labels, weights)
            sheet = sheet.take(rows)
            labels = labels[rows]
        signs = dict(zip(plain_columns(self.encoder), self.shape.monotone, strict=False))
        self.encoder = replace(TableEncoder.fit(sheet, plan), embedded=self.encoder.embedded)
        self.shape = replace(self.shape, monotone=by_plain_column(signs, self.encoder))
        inputs = Inputs(sheet, self.encoder.transform(sheet))
        encoded = as_features(self.encoder, inputs.matrix)
        encoded.units = units.copies(inputs.matrix, encoded.levels, identifiers(self.encoder))
        features = []
        for member in self.members:
            if member.takes_columns:
                features.append(Features(self.values_for(member, inputs), []))
            else:
                features.append(encoded)
        return ToFit(features, labels, weights, self.exposure_of(inputs))

    def _follow_new_columns(self, source: Any) -> Any:
        """Check the rows of a refit and return them. If their columns are not the study's, take those."""
        source = _as_array(source)
        if isinstance(source, np.ndarray) and not source.dtype.names:
            loose: Any = {"dtype": None, "ensure_all_finite": False}
            source = check_array(source, ensure_min_samples=2, **loose)
            if source.shape[1] != len(self.input_columns):
                self._take_columns(pd.DataFrame(source).add_prefix("x"))
        elif isinstance(source, pd.DataFrame) and not set(map(str, source)) & set(self.input_columns):
            self._take_columns(source)
        return source

    def _read_to_fit(self, source: Any) -> tuple[Sheet, ColumnPlan]:
        """The rows of a refit, and a plan that uses any column that is no longer constant."""
        plan = self.encoder.plan
        constants = [name for name, column in plan.columns.items() if column.reason == CONSTANT]
        wanted = [*self.needed_columns, *constants]
        sheet = read_at_once(self._as_table(source), plan, wanted, may_lack=constants)
        varying = [name for name in constants if len(sheet.frame_of([name]).drop_duplicates()) > 1]
        return sheet, plan.changed(varying, role=Role.FEATURE, reason="it varies in the rows of a refit")

    def _take_columns(self, table: pd.DataFrame) -> None:
        """Start anew with the columns of `table`, as after a step of a pipeline that makes new ones."""
        if self.exposure or any(self.shape.monotone):
            raise InputError(
                f"This model needs its own {len(self.input_columns)} columns, not these {table.shape[1]}."
            )
        sheet = read_sheet(table, types=types_of(table))
        self.encoder = TableEncoder.fit(sheet, sheet.plan)
        self.columns = self.encoder.columns
        self.input_columns = list(sheet.plan.columns)
        self.categorical = ()
        self.shape = replace(self.shape, features=table.shape[1], monotone=())

    def _for_all_rows(self, source: Any, function: Callable[[Inputs], np.ndarray]) -> np.ndarray:
        remarks = Remarks()
        results = np.concatenate([function(inputs) for inputs in self.batches(source, remarks)])
        for note in remarks.notes():
            warnings.warn(for_the_reader(note), stacklevel=4)
        return results

    def batches(
        self,
        source: Any,
        remarks: Remarks,
        keep: Sequence[str] = (),
        options: ReadOptions | None = None,
        may_lack: Sequence[str] = (),
    ) -> Iterator[Inputs]:
        """Read and encode new rows a batch at a time. `keep` names columns to read beside those needed."""
        more = [*keep, *self._further_columns]
        for sheet in self.encoder.batches(self._as_table(source), options, more, may_lack):
            yield Inputs(sheet, self.encoder.transform(sheet, remarks))

    def answers_for(self, inputs: Inputs) -> np.ndarray:
        return self.answers(inputs, self._threads_for(inputs))

    def _threads_for(self, inputs: Inputs) -> int:
        cost_a_row = _COST_OF_REASONS if self._reasons else 1
        if len(inputs.matrix) * cost_a_row < _MIN_ROWS_FOR_THREADS:
            return 1
        from joblib import cpu_count

        return usable_threads(cpu_count())

    @property
    def _further_columns(self) -> list[str]:
        """The columns that are read as they are: a pipeline's, and the exposure."""
        columns = []
        if any(member.takes_columns for member in self.members):
            columns = self.columns
        if self.exposure and self.exposure.column not in columns:
            return [*columns, self.exposure.column]
        return columns

    @property
    def needed_columns(self) -> list[str]:
        """The columns that the model reads from new rows."""
        return list(dict.fromkeys([*self._further_columns, *self.encoder.columns]))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.input_columns, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.input_columns)

    def _as_table(self, source: Any) -> Any:
        """An array has no names, so its columns are taken to be those of the tuning data."""
        source = _as_array(source)
        if not isinstance(source, np.ndarray):
            return source
        if source.dtype.names:
            return pd.DataFrame(source)
        width = len(self.input_columns)
        if source.ndim != 2:
            raise InputError(
                f"Reshape your data: an array must be rows by {width} columns, not {source.shape}."
            )
        if source.shape[1] != width:
            raise InputError(
                f"X has {source.shape[1]} features, but {type(self).__name__} is expecting {width} features "
                "as input. Or pass a DataFrame."
            )
        return pd.DataFrame(source, columns=self.input_columns, copy=False)


def _in_one_order(
    matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows and weights to fit, such that neither their order nor writing a row twice for a 2 matters."""
    rows = np.lexsort((labels, units.row_hashes(matrix, np.arange(matrix.shape[1]))))
    if weights is None:
        return rows, None
    if not np.any(weights % 1) and weights.mean() <= _MAX_REPEATS:
        return np.repeat(rows, weights[rows].astype(int)), None
    return rows, weights[rows]


def _as_array(source: Any) -> Any:
    """Rows without column names as an array. Any other source stays as it is."""
    if hasattr(source, "tocsr"):
        raise InputError("This model takes no sparse matrix. Give an array, or tune on a sparse matrix.")
    if isinstance(source, dict | pd.DataFrame | np.ndarray):
        return source
    if isinstance(source, list) and source and isinstance(source[0], list | tuple | np.ndarray):
        return np.array(source, object)
    if hasattr(source, "__array__") and not hasattr(source, "columns") and not hasattr(source, "index"):
        return np.asarray(source)
    return source
