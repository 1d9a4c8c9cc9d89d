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
        """Run a study on these rows, and keep its winner.

        Args:
            X (DataFrame, array or sparse matrix): The rows. A data frame's columns may be of any type.
            y (array-like): Each row's target.
            sample_weight (array-like, optional): For each row, how many rows it counts as. Default: 1.
            groups (array-like, optional): Each row's group, such as a customer. No split divides a group.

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
        """Predict with the winner.

        Args:
            X (DataFrame, array or sparse matrix): Rows with the columns that `fit` had, in the same order.

        Returns:
            A number or a class for each row. Classes are decided at the study's threshold, if it has one.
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
    """A scikit-learn classifier whose `fit` races several families of models, and keeps the winner.

    It works in pipelines and in `cross_val_score`, and has `predict`, `predict_proba` and `score`. Columns
    may hold numbers, categories, dates, text and gaps. `objectives.Table` says more about the options of the
    data and the models.

    Args:
        time (str or float, optional): How long each `fit` may take, in seconds or such as "5m".
            Default: without `trials` a minute, or more for a large table.
        trials (int, optional): How many trials each `fit` runs. Without `time`, a fit can be repeated
            exactly.
        metric (str, callable or scorer, optional): What to tune for, such as "roc_auc", "accuracy" or "f1".
            Default: "log_loss".
        models (list or str, optional): What to race: names such as "lightgbm" and "ridge", your own
            `objectives.Estimator` objects, or "all". Default: the usual families that are installed.
        ensemble (bool): Also try combining the best trials' models after the search. Default: True.
        types (dict, optional): The types of some columns, as in `{"zip": "category"}`: "number", "date",
            "category", "text", "image", "sound" or "ignore". Default: inferred.
        backbone (str or Path, optional): The pretrained encoder for columns of text, images or sound: a name
            on the Hugging Face hub, a folder, or "none". Default: chosen for the data.
        monotone (dict, optional): Columns with which the prediction may only rise or only fall, as in
            `{"debt": "+", "income": "-"}`.
        cv (int or splitter, optional): The number of folds in the search, or a scikit-learn splitter.
            Default: chosen by the table's size.
        shuffle (bool): Always test the winner on random rows. Otherwise the latest rows or whole groups are
            taken where those are harder to predict. Default: False.
        positive (optional): Of two classes, the one to look for. Default: 1, true or yes if there is such a
            label, and otherwise the rarer. F1, precision, recall and average precision take the rarer.
        costs (dict, optional): Tune for the mean cost of the mistakes, as in `{"fp": 1, "fn": 50}` for false
            positives and false negatives, or `{actual: {predicted: cost}}`.
        min_precision (float, optional): Find the most recall at this precision, such as 0.8.
        random_state (int, RandomState or None): The seed of the splits and of the search. None means 0.
            Default: 0.
        storage (str or Path, optional): An SQLite file or a database URL in which to keep the study. The same
            `fit` again then continues it. Default: the study stays in memory.
        name (str, optional): The study's name. Default: in a `storage`, another for each data set.
        workers (int, optional): How many processes run trials. Without `storage` it is ignored, and trials
            run in this process. Default: one, or with `time` up to one for each core.
        progress (bool): Print what is being done. Default: False.

    Attributes:
        study_ (Study): The study that `fit` ran, with its `verdict` and its `leaderboard`.
        model_ (estimator): The winner, trained on all rows.
        classes_ (array): The classes, sorted.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff.studies import BakeoffClassifier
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
        """Predict the probability of each class.

        Args:
            X (DataFrame, array or sparse matrix): Rows with the columns that `fit` had, in the same order.

        Returns:
            An array with a row for each row of `X`, and a column for each of `classes_`.
        """
        check_is_fitted(self)
        return self.model_.predict_proba(self._rows(X, reset=False))


@dataclass(eq=False, repr=False, kw_only=True)
class BakeoffRegressor(RegressorMixin, _Bakeoff):
    """A scikit-learn regressor whose `fit` races several families of models, and keeps the winner.

    It works in pipelines and in `cross_val_score`, and has `predict` and `score`. Columns may hold numbers,
    categories, dates, text and gaps. `objectives.Table` says more about the options of the data and the
    models.

    Args:
        time (str or float, optional): How long each `fit` may take, in seconds or such as "5m".
            Default: without `trials` a minute, or more for a large table.
        trials (int, optional): How many trials each `fit` runs. Without `time`, a fit can be repeated
            exactly.
        metric (str, callable or scorer, optional): What to tune for, such as "mae", "r2", "poisson" or
            "pinball". Default: "rmse".
        models (list or str, optional): What to race: names such as "lightgbm" and "ridge", your own
            `objectives.Estimator` objects, or "all". Default: the usual families that are installed.
        ensemble (bool): Also try combining the best trials' models after the search. Default: True.
        types (dict, optional): The types of some columns, as in `{"zip": "category"}`: "number", "date",
            "category", "text", "image", "sound" or "ignore". Default: inferred.
        backbone (str or Path, optional): The pretrained encoder for columns of text, images or sound: a name
            on the Hugging Face hub, a folder, or "none". Default: chosen for the data.
        monotone (dict, optional): Columns with which the prediction may only rise or only fall, as in
            `{"debt": "+", "income": "-"}`.
        cv (int or splitter, optional): The number of folds in the search, or a scikit-learn splitter.
            Default: chosen by the table's size.
        shuffle (bool): Always test the winner on random rows. Otherwise the latest rows or whole groups are
            taken where those are harder to predict. Default: False.
        quantile (float, optional): The quantile that the metric "pinball" aims at, between 0 and 1.
            Default: 0.5.
        random_state (int, RandomState or None): The seed of the splits and of the search. None means 0.
            Default: 0.
        storage (str or Path, optional): An SQLite file or a database URL in which to keep the study. The same
            `fit` again then continues it. Default: the study stays in memory.
        name (str, optional): The study's name. Default: in a `storage`, another for each data set.
        workers (int, optional): How many processes run trials. Without `storage` it is ignored, and trials
            run in this process. Default: one, or with `time` up to one for each core.
        progress (bool): Print what is being done. Default: False.

    Attributes:
        study_ (Study): The study that `fit` ran, with its `verdict` and its `leaderboard`.
        model_ (estimator): The winner, trained on all rows.

    Example:
        >>> from sklearn.datasets import load_diabetes
        >>> from bakeoff.studies import BakeoffRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> BakeoffRegressor(trials=1, models=["ridge"]).fit(X, y).score(X, y) > 0.4
        True
    """

    _task = "regression"

    quantile: float | None = None
