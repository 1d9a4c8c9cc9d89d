"""A table's winner as a scikit-learn estimator that checks its input."""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from ....algorithms.learning.blending import Blend
from ...errors import InputError
from ...features import Schema
from ...features.drift import Drift
from ...features.encoders import Remarks
from ...model import Predictions
from ...predictors.estimator import Fitted
from ...reading import Batch, ReadOptions
from ...supervised.member import Member
from ...supervised.model import SupervisedModel, class_array
from ...supervised.rows import Features, Rows, Shape
from . import units
from .inputs import Inputs, as_features, own_columns

_MIN_ROWS_FOR_THREADS = 10_000
_NO_FRAME = pd.DataFrame()


class TableModel(SupervisedModel, BaseEstimator):
    kind = "table"

    def __init__(
        self,
        members: list[Member],
        blend: Blend,
        classes: list[Any],
        schema: Schema,
        columns: list[str],
        shape: Shape,
        categorical: Sequence[str] = (),
    ) -> None:
        super().__init__(members, blend, classes)
        self.schema, self.columns, self.shape, self.categorical = schema, columns, shape, categorical

    def read(self, source: Any, *, options: ReadOptions | None = None) -> tuple[Inputs, list[str]]:
        """All of the new rows in both forms, with notes on them."""
        frame = self.schema.read(self._as_table(source), options, more=self._pipeline_columns)
        encoded = self.schema.encode(frame)
        return Inputs(frame, encoded.matrix), encoded.notes

    def values_for(self, member: Member, inputs: Inputs) -> Any:
        if not member.takes_columns:
            return inputs.matrix
        return self.with_categories(own_columns(self.schema, inputs, self.columns))

    def with_categories(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.astype({name: "category" for name in self.categorical if name in table})

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[Predictions]:
        keep, remarks = [keep] if isinstance(keep, str) else keep, Remarks()
        drift, done = Drift(self.schema.features, self.schema.spreads), 0
        for batch, inputs in self._batches(source, remarks, keep, options):
            drift.add(inputs.matrix)
            notes = [*batch.table.notes, *remarks.notes(), *drift.notes()]
            part = self.as_predictions(self._outputs(inputs), batch.kept(done), notes)
            done += len(batch)
            yield replace(part, progress=batch.table.progress())

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        parts = list(self.stream(source, keep=keep, options=options))
        return replace(parts[-1], table=pd.concat([part.table for part in parts])) if parts[1:] else parts[0]

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class or a number for each row.

        Args:
            X: One row as a dict, a list of them, a pandas, Polars or Arrow table, an array or a file's path.

        Returns:
            One prediction a row, under the labels of the tuning data.
        """
        outputs = self._for_all_rows(X, self._outputs)
        return class_array(self.classes)[self.blend.decide(outputs)] if self.classes else outputs[:, 0]

    @available_if(lambda self: bool(self.classes))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Args:
            X: Rows, as for `predict`.

        Returns:
            Rows by `classes_`.
        """
        return self._for_all_rows(X, self._outputs)[:, self._sorted_classes()]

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

    def _for_all_rows(self, source: Any, function: Callable[[Inputs], np.ndarray]) -> np.ndarray:
        remarks = Remarks()
        results = np.concatenate([function(inputs) for _, inputs in self._batches(source, remarks)])
        for note in remarks.notes():
            warnings.warn(note, stacklevel=3)
        return results

    def _batches(
        self, source: Any, remarks: Remarks, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[tuple[Batch, Inputs]]:
        own = self._pipeline_columns
        for batch in self.schema.batches(self._as_table(source), options, keep=keep, more=own):
            yield (
                batch,
                Inputs(batch.frame(own) if own else _NO_FRAME, self.schema.encode_batch(batch, remarks)),
            )

    def _outputs(self, inputs: Inputs) -> np.ndarray:
        if len(inputs.matrix) < _MIN_ROWS_FOR_THREADS:
            return self.outputs(inputs)
        from joblib import cpu_count

        return self.outputs(inputs, cpu_count())

    @property
    def _pipeline_columns(self) -> list[str]:
        return self.columns if any(member.takes_columns for member in self.members) else []

    @property
    def classes_(self) -> np.ndarray:
        return class_array(self.classes)[self._sorted_classes()]

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.columns, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.columns)

    def score(self, X: Any, y: Any) -> float:
        """Accuracy or R², as everywhere in scikit-learn."""
        from sklearn.metrics import accuracy_score, r2_score

        return float((accuracy_score if self.classes else r2_score)(y, self.predict(X)))

    def fit(self, X: Any, y: Any) -> Self:
        """Train the same members, with the same settings and weights, on other rows."""
        # Training needs Optuna, which loading a model must not import.
        from ...contender import Run
        from ...supervised.fitting import refit

        frame = self.schema.read(self._as_table(X), more=self._pipeline_columns)
        given = pd.Index(np.asarray(y, object).ravel().tolist())
        if self.classes and given.nunique() == len(self.classes) and not given.isin(self.classes).all():
            # The same classes under other names, as cross_val_predict and stacking pass them.
            renamed = sorted(given.dropna().unique().tolist())
            self.classes = [renamed[rank] for rank in np.argsort(self._sorted_classes())]
        labels = pd.Index(self.classes).get_indexer(given) if self.classes else given.to_numpy(np.float64)
        if len(labels) != len(frame) or not np.isfinite(labels).all() or (self.classes and labels.min() < 0):
            raise InputError("Each row needs a label in y, and each class must be one that the study knew.")
        self.schema = Schema.infer(
            frame.loc[:, self.schema.columns], self.schema.format, self.schema.declared
        )
        inputs = Inputs(frame, self.schema.encode(frame).matrix)
        encoded, everything = as_features(self.schema, inputs.matrix), np.arange(len(labels))
        encoded.units = units.copies(inputs.matrix, encoded.levels)
        refitted = []
        for member in self.members:
            features = Features(self.values_for(member, inputs), []) if member.takes_columns else encoded
            refitted.append(
                refit(self.family_of(member), member, Rows(features, everything, labels, self.shape), Run())
            )
        self.members = refitted
        return self

    def family_of(self, member: Member, own: Mapping[str, Any] | None = None) -> Any:
        """What trains `member` again. `own` holds any families that the user wrote."""
        from ... import families
        from ...families.estimator import Estimator

        if isinstance(fitted := member.predictors[0].bare, Fitted):
            return Estimator(fitted.estimator, encode=not member.takes_columns)
        if family := {**families.built_in(), **self.own_families, **(own or {})}.get(member.family):
            return family
        raise InputError(
            f"The contender {member.family!r} was given in Python. Call tune() with it again, and use the "
            "study that it returns."
        )

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "schema": self.schema.to_state(),
            "columns": self.columns,
            "shape": asdict(self.shape),
            "categorical": list(self.categorical),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        own = (Schema.from_state(state["schema"]), state["columns"], Shape(**state["shape"]))
        return cls(*cls.core_from_state(state, trust), *own, state.get("categorical", ()))

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        if self.classes:
            return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
        return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The study has settled them all."""
        return {}

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"TableModel({' + '.join(member.family for member in self.members)})"

    def _sorted_classes(self) -> list[int]:
        if not self.classes:
            raise AttributeError("A regression model has no classes or probabilities.")
        return sorted(
            range(len(self.classes)), key=lambda at: (isinstance(self.classes[at], str), self.classes[at])
        )

    def _as_table(self, source: Any) -> Any:
        """An array has no names, so its columns are taken to be those of the tuning data."""
        if isinstance(source, list) and source and isinstance(source[0], list | tuple | np.ndarray):
            source = np.array(source, object)
        if not isinstance(source, np.ndarray):
            return source
        if source.dtype.names:
            return pd.DataFrame(source)
        if source.ndim != 2 or source.shape[1] != len(self.columns):
            raise InputError(
                f"An array must be rows by {len(self.columns)} columns, not {source.shape}. "
                "Or pass a DataFrame."
            )
        return pd.DataFrame(source, columns=self.columns, copy=False)
