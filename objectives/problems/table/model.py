"""A table's winner, which checks its input."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ...errors import InputError
from ...features import Declared, Schema
from ...features.remarks import Drift, Remarks
from ...model import Predictions
from ...predictors.estimator import Fitted
from ...reading import Batch, ReadOptions, read_sheet
from ...supervised.member import Member
from ...supervised.rows import Features
from . import units
from .estimator_model import EstimatorModel, ToFit, require_a_label_each
from .exposure import Exposure
from .inputs import Inputs, as_features, by_plain_column, own_columns, plain_columns

_MIN_ROWS_FOR_THREADS = 10_000
_MAX_REPEATS = 5
_NO_FRAME = pd.DataFrame()


@dataclass(eq=False, repr=False)
class TableModel(EstimatorModel):
    kind = "table"
    schema: Schema
    columns: list[str]
    """Those that a user's pipeline takes, if the study had one; otherwise `input_columns`."""
    input_columns: list[str]
    """All that could have been features, in the order that an array of new rows has."""
    categorical: Sequence[str]
    exposure: Exposure | None = None

    def read(self, source: Any, *, options: ReadOptions | None = None) -> tuple[Inputs, list[str]]:
        """All of the new rows in both forms, with notes on them."""
        frame = self.schema.read(self._as_table(source), options, more=self._further_columns)
        encoded = self.schema.encode(frame)
        return Inputs(frame, encoded.matrix), encoded.notes

    def values_for(self, member: Member, inputs: Inputs) -> Any:
        if not member.takes_columns:
            return inputs.matrix
        return self.with_categories(own_columns(self.schema, inputs, self.columns))

    def exposure_of(self, inputs: Inputs) -> np.ndarray | None:
        return self.exposure and self.exposure.of(inputs.frame, self.schema.format)

    def with_categories(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.astype({name: "category" for name in self.categorical if name in table})

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[Predictions]:
        keep, remarks = [keep] if isinstance(keep, str) else keep, Remarks()
        drift, done = Drift(self.schema.features, self.schema.spreads), 0
        for batch, inputs in self._batches(source, remarks, keep, options):
            drift.add(inputs.matrix)
            notes = [*batch.notes, *remarks.notes(), *drift.notes()]
            part = self.as_predictions(self._outputs(inputs), batch.kept(done), notes)
            done += len(batch)
            yield replace(part, progress=batch.table.progress())

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        parts = list(self.stream(source, keep=keep, options=options))
        return replace(parts[-1], table=pd.concat([part.table for part in parts])) if parts[1:] else parts[0]

    def transform(self, X: Any) -> np.ndarray:
        """Encode rows as the members see them, for a booster that was exported in its own format.

        Args:
            X: Rows, as for `predict`.

        Returns:
            Rows by features, as float32. Categories are codes, and gaps are NaN. A model that is one fit
            adds the features generated for it; for CatBoost, the codes come last and are text.
        """
        first, *others = (each for member in self.members for each in member.predictors)
        return self._for_all_rows(X, lambda rows: rows.matrix if others else first.bare_inputs(rows.matrix))

    def _all_outputs(self, source: Any) -> np.ndarray:
        return self._for_all_rows(source, self._outputs)

    def _to_fit(self, source: Any, labels: np.ndarray, weights: np.ndarray | None) -> ToFit:
        source = _as_array(source)
        if isinstance(source, np.ndarray) and not source.dtype.names:
            loose: Any = {"dtype": None, "ensure_all_finite": False}
            source = check_array(source, ensure_min_samples=2, **loose)
            if source.shape[1] != len(self.input_columns):
                self._take_columns(pd.DataFrame(source).add_prefix("x"))
        elif isinstance(source, pd.DataFrame) and not set(map(str, source)) & set(self.input_columns):
            self._take_columns(source)
        frame = self.schema.read(self._as_table(source), more=self._further_columns)
        require_a_label_each(len(frame), labels)
        if not any(isinstance(each.predictors[0].bare, Fitted) for each in self.members):
            rows, weights = _in_one_order(frame, labels, weights)
            frame, labels = frame.iloc[rows].reset_index(drop=True), labels[rows]
        signs = dict(zip(plain_columns(self.schema), self.shape.monotone, strict=False))
        declared = Declared(self.schema.columns_of("text"), self.schema.columns_of("category"))
        written = self.schema.format
        self.schema = Schema.infer(frame.loc[:, self.schema.columns], written, declared)
        self.schema = replace(
            self.schema, format=replace(written, columns={**written.columns, **self.schema.format.columns})
        )
        self.shape = replace(self.shape, monotone=by_plain_column(signs, self.schema))
        inputs = Inputs(frame, self.schema.encode(frame).matrix)
        encoded = as_features(self.schema, inputs.matrix)
        encoded.units = units.copies(inputs.matrix, encoded.levels)
        features = [
            Features(self.values_for(member, inputs), []) if member.takes_columns else encoded
            for member in self.members
        ]
        return ToFit(features, labels, weights, self.exposure_of(inputs))

    def _take_columns(self, table: pd.DataFrame) -> None:
        """As after a step of a pipeline that makes new ones."""
        if self.exposure or any(self.shape.monotone):
            raise InputError(
                f"This model needs its own {len(self.input_columns)} columns, not these {table.shape[1]}."
            )
        sheet = read_sheet(table)
        self.schema = Schema.infer(sheet.frame, sheet.format)
        self.columns, self.input_columns, self.categorical = self.schema.columns, list(sheet.frame), ()
        self.shape = replace(self.shape, features=table.shape[1], monotone=())

    def _for_all_rows(self, source: Any, function: Callable[[Inputs], np.ndarray]) -> np.ndarray:
        remarks = Remarks()
        results = np.concatenate([function(inputs) for _, inputs in self._batches(source, remarks)])
        for note in remarks.notes():
            warnings.warn(note, stacklevel=4)
        return results

    def _batches(
        self, source: Any, remarks: Remarks, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[tuple[Batch, Inputs]]:
        own = self._further_columns
        for batch in self.schema.batches(self._as_table(source), options, keep=keep, more=own):
            matrix = self.schema.encode_batch(batch, remarks)
            yield batch, Inputs(batch.frame(own) if own else _NO_FRAME, matrix)

    def _outputs(self, inputs: Inputs) -> np.ndarray:
        if len(inputs.matrix) < _MIN_ROWS_FOR_THREADS:
            return self.answers(inputs)
        from joblib import cpu_count

        return self.answers(inputs, cpu_count())

    @property
    def _further_columns(self) -> list[str]:
        """Those that are read as they are: a pipeline's, and the exposure."""
        own = self.columns if any(member.takes_columns for member in self.members) else []
        return [*own, self.exposure.column] if self.exposure and self.exposure.column not in own else own

    @property
    def needed_columns(self) -> list[str]:
        """Those that new rows must have."""
        return list(dict.fromkeys([*self._further_columns, *self.schema.columns]))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.input_columns, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.input_columns)

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        added_later = {"input_columns": state["columns"], "categorical": ()}
        return super().from_state(added_later | state, trust=trust)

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
    frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows and weights to fit, such that neither their order nor writing a row twice for a 2 matters."""
    rows = np.lexsort((labels, pd.util.hash_pandas_object(frame, index=False).to_numpy()))  # pyright: ignore
    if weights is None:
        return rows, None
    if not np.any(weights % 1) and weights.mean() <= _MAX_REPEATS:
        return np.repeat(rows, weights[rows].astype(int)), None
    return rows, weights[rows]


def _as_array(source: Any) -> Any:
    """For rows without names. Any other source stays as it is."""
    if hasattr(source, "tocsr"):
        raise InputError("This model takes no sparse matrix. Give an array, or tune on a sparse matrix.")
    if isinstance(source, dict | pd.DataFrame | np.ndarray):
        return source
    if isinstance(source, list) and source and isinstance(source[0], list | tuple | np.ndarray):
        return np.array(source, object)
    is_nameless = hasattr(source, "__array__") and not any(
        hasattr(source, name) for name in ("columns", "index")
    )
    return np.asarray(source) if is_nameless else source
