"""A study as a scikit-learn classifier or regressor."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ...objectives.errors import InputError
from ...objectives.problem import Problem
from ...objectives.problems.table.arguments import as_frame
from ...objectives.problems.table.inputs import types_of
from ...objectives.problems.table.problem import Table
from ...objectives.reading.names import name_key
from ...objectives.supervised.metric.costs import pairs_in
from ...storage.memory import InMemory
from ..records.stored import Storage
from ..search.budget import Duration
from ..study import Study
from ..tuning import tune

DIGEST_LENGTH = 8
"""How many characters of a digest go into the name of a stored study."""


def _checked_target(y: Any, *, classes: bool) -> np.ndarray:
    if y is None:
        raise InputError("bakeoff requires y to be passed, but the target y is None.")
    dtype: Any = None if classes else "numeric"
    y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    y = column_or_1d(y, warn=True)
    if classes:
        check_classification_targets(y)
    if len(y) == 1:
        raise InputError("A study cannot learn from 1 sample.")
    return y


def seed_of(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`, which is None, a number or a generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(random_state or 0)


def _run_study(problem: Problem, storage: Storage, name: str | None, **options: Any) -> Study:
    """Tune `problem`. Without a storage the study stays in memory, where no worker process could reach it."""
    if storage is None:
        options["workers"] = 0
        return tune(problem, name=name, storage=InMemory.create(), **options)
    # Each fold of a cross-validation needs a study of its own, and the same fit again resumes its study.
    digest = joblib.hash([problem.settings.spec(), problem.fingerprints(), list(problem.contenders)]) or ""
    name = name or f"{problem.name}-{digest[:DIGEST_LENGTH]}"
    return tune(problem, name=name, storage=storage, **options)


def _column_types(rows: Any, types: Any) -> dict[Any, Any]:
    """The types that the user has stated, and for the other columns the types that `rows` gives them."""
    stated = pairs_in(types or {}, "types")
    stated_keys = {name_key(str(name)) for name in stated}
    inferred = types_of(as_frame(rows))
    unstated = {name: kind for name, kind in inferred.items() if name_key(str(name)) not in stated_keys}
    return unstated | stated


@dataclass(eq=False, repr=False, kw_only=True)
class _Bakeoff(BaseEstimator):
    _task: ClassVar[str]
    _OF_THE_RUN: ClassVar = ("time", "trials", "workers", "progress", "storage", "name")

    time: Duration | None = None
    trials: int | None = None
    metric: Any = None
    models: Any = None
    ensemble: bool = True
    types: Any = None
    backbone: Any = None
    monotone: Any = None
    cv: Any = None
    shuffle: bool = False
    random_state: Any = 0
    storage: Storage = None
    name: str | None = None
    workers: int | None = None
    progress: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Run a study, and keep its winner.

        Args:
            X: A data frame with columns of any type, an array or a sparse matrix.
            y: The target.
            sample_weight: For each row, how many rows it counts as.
            groups: For each row, its group. Whole groups are then sealed and folded.

        Returns:
            This estimator, with `study_` and `model_`.
        """
        rows = self._rows(X, reset=True)
        y = _checked_target(y, classes=self._task == "classification")
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight)

        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        options = {name: settings.pop(name) for name in self._OF_THE_RUN}
        seed = seed_of(settings.pop("random_state"))
        settings |= {"weight": sample_weight, "group": groups, "split_seed": seed}
        is_sparse = hasattr(rows, "tocsr")
        if not is_sparse:
            settings["types"] = _column_types(rows, self.types)

        problem = Table(rows, y, task=self._task, **settings)
        if problem.target.classes:
            self.classes_ = np.unique(y)
            if len(self.classes_) != len(problem.target.classes):
                raise InputError("Some labels in y read as gaps or as slips for others. Mend or encode them.")
        self.study_ = _run_study(problem, seed=seed, **options)
        self.model_ = self.study_.model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict a class, at the study's threshold, or a number for each row.

        Args:
            X: Rows with the columns that `fit` had, in the same order.
        """
        check_is_fitted(self)
        predicted = self.model_.predict(self._rows(X, reset=False))
        if hasattr(self, "classes_"):
            return predicted.astype(self.classes_.dtype)
        return predicted

    def _rows(self, X: Any, *, reset: bool) -> Any:
        """`X` as a study or its model takes it; `reset` is for fitting.

        A data frame keeps its types. At prediction, columns go by their places, as in scikit-learn.
        """
        loose: Any = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
        rows = validate_data(self, X, reset=reset, skip_check_array=hasattr(X, "columns"), **loose)
        if reset:
            self._columns = getattr(rows, "columns", None)
            return rows
        if not isinstance(rows, np.ndarray | pd.DataFrame) or self.model_.shape.is_sparse:
            return rows
        names = range(rows.shape[1]) if self._columns is None else self._columns
        return pd.DataFrame(rows).infer_objects().set_axis(names, axis="columns")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.non_deterministic = self.trials is None or self.time is not None
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class BakeoffClassifier(ClassifierMixin, _Bakeoff):
    """A classifier whose `fit` runs a study.

    Args:
        time: Each fit's seconds, or such as "5m"; 60 s if `trials` is not given either.
        trials: Each fit's trials. Without `time`, a fit can be repeated exactly.
        metric, models, ensemble, types, backbone, monotone, cv, shuffle, positive, costs, min_precision:
            As for `objectives.Table`.
        random_state: The seed of the splits and of the search.
        storage: Where to keep the study. Without it no file is written, and trials run in this process.
        name, workers, progress: As for `studies.tune`.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> classifier = BakeoffClassifier(trials=1, models=["ridge"]).fit(X, y)
        >>> classifier.predict(X[:2]).tolist(), classifier.study_.verdict.winner
        ([0, 0], 'ridge')
    """

    _task = "classification"

    positive: Any = None
    costs: Any = None
    min_precision: float | None = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probabilities, as rows by `classes_`.

        Args:
            X: Rows with the columns that `fit` had, in the same order.
        """
        check_is_fitted(self)
        return self.model_.predict_proba(self._rows(X, reset=False))


@dataclass(eq=False, repr=False, kw_only=True)
class BakeoffRegressor(RegressorMixin, _Bakeoff):
    """A regressor whose `fit` runs a study.

    Args:
        quantile: What the metric pinball aims at. The others are as for `BakeoffClassifier`.

    Example:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> BakeoffRegressor(trials=1, models=["ridge"]).fit(X, y).score(X, y) > 0.4
        True
    """

    _task = "regression"

    quantile: float | None = None
