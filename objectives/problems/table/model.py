"""A table's winner as a scikit-learn estimator that checks its input."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from ....algorithms.learning.blending import Blend
from ... import families
from ...contender import Run
from ...errors import InputError
from ...families.estimator import Estimator, Fitted
from ...features import Schema
from ...model import Predictions
from ...reading import ReadOptions, read_table
from ...supervised.family import Family
from ...supervised.fitting import refit
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from ...supervised.rows import Features, Rows, Shape
from . import units
from .inputs import Inputs, as_features, own_columns, with_columns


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

    def read(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> tuple[Inputs, list[str]]:
        """New rows with notes on them, from a file, a DataFrame, one row as a dict, records or an array."""
        source = self._as_table(source)
        frame = self.schema.read(source, options, keep=keep)
        encoded = self.schema.encode(frame)
        if any(member.takes_columns for member in self.members):
            frame = with_columns(frame, source, self.columns, options)
        return Inputs(frame, encoded.matrix), encoded.notes

    def values_for(self, member: Member, inputs: Inputs) -> Any:
        if not member.takes_columns:
            return inputs.matrix
        return self.with_categories(own_columns(self.schema, inputs, self.columns))

    def with_categories(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.astype({name: "category" for name in self.categorical if name in table})

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        from joblib import cpu_count

        source, keep = self._as_table(source), list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
        names = [str(name) for name in keep]
        if isinstance(source, pd.DataFrame) and names != keep:
            source = source.rename(columns=str)
        inputs, notes = self.read(source, keep=names, options=options)
        carried = inputs.frame.loc[:, names].set_axis(keep, axis="columns")
        if isinstance(source, pd.DataFrame) and len(source) == len(carried):
            carried.index = source.index
        threads = cpu_count() if len(carried) > 10_000 else 1
        return self.as_predictions(self.outputs(inputs, threads), carried, notes)

    def predict(self, X: Any) -> np.ndarray:
        return self.predictions(X).announced()["prediction"].to_numpy()

    @available_if(lambda self: bool(self.classes))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by `classes_`."""
        return self.predictions(X).announced().iloc[:, 1:].to_numpy()[:, self._sorted_classes()]

    @property
    def classes_(self) -> np.ndarray:
        return pd.Series(self.classes).to_numpy()[self._sorted_classes()]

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
        frame = read_table(self._as_table(X), only=self.columns, usual=self.schema.usual)
        given = pd.Index(np.asarray(y, object).ravel().tolist())
        if self.classes and given.nunique() == len(self.classes) and not given.isin(self.classes).all():
            # The same classes under other names, as cross_val_predict and stacking pass them.
            renamed = sorted(given.dropna().unique().tolist())
            self.classes = [renamed[rank] for rank in np.argsort(self._sorted_classes())]
        labels = pd.Index(self.classes).get_indexer(given) if self.classes else given.to_numpy(np.float64)
        if len(labels) != len(frame) or not np.isfinite(labels).all() or (self.classes and labels.min() < 0):
            raise InputError("Each row needs a label in y, and each class must be one that the study knew.")
        self.columns = list(frame.columns)
        self.schema = Schema.infer(frame, self.schema.declared)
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

    def family_of(self, member: Member, own: Mapping[str, Family] | None = None) -> Family:
        """What trains `member` again. `own` holds any families that the user wrote."""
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
        if isinstance(source, pd.Series) or (
            isinstance(source, dict) and not any(map(pd.api.types.is_list_like, source.values()))
        ):
            return pd.DataFrame([dict(source)])
        if isinstance(source, list) and source and isinstance(source[0], list | tuple | np.ndarray):
            source = np.array(source, object)
        if not isinstance(source, np.ndarray):
            return pd.DataFrame(source) if isinstance(source, dict | list) else source
        if source.ndim != 2 or source.shape[1] != len(self.columns):
            raise InputError(
                f"An array must be rows by {len(self.columns)} columns, not {source.shape}. "
                "Or pass a DataFrame."
            )
        return pd.DataFrame(source, columns=self.columns)
