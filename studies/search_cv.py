"""A study of one estimator, in the place of scikit-learn's `RandomizedSearchCV`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from optuna.trial import TrialState
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import Tags

from ..objectives.errors import InputError
from ..objectives.families.estimator import Estimator, weights_keyword
from ..objectives.problems.table.matrix import Matrix
from ..objectives.space import Float, Int
from .estimators import checked_target, row_settings, run_study
from .search.budget import Duration
from .stored import Storage

_QUANTILES = np.linspace(0.01, 0.99, 50)


class _AsGiven(Estimator):
    """Only settings within the space are tried."""

    knows_defaults = False

    def __init__(self, estimator: Any, space: Mapping[str, Any], suffix: str) -> None:
        super().__init__(estimator, {name: _range(values) for name, values in space.items()}, encode=False)
        self.name += suffix


@dataclass(eq=False, repr=False)
class BakeoffSearchCV(RandomizedSearchCV):
    """Tune one estimator or pipeline, as `RandomizedSearchCV` does, but guided, and with a sealed score.

    A fifth of the rows, or fewer of many, is kept from the search for `study_.verdict`.

    Args:
        estimator: A classifier or a regressor. It is given X as it is.
        space: For each parameter a list, a SciPy distribution, or an `objectives.Float` or `Int`; or a
            list of such dicts.
        n_iter: How many settings to try; 10 if `time` is not given either.
        time: Seconds, or such as "5m".
        scoring: A scikit-learn scorer or its name; by default accuracy or R².
        cv: As for `objectives.Table`.
        refit: Whether to fit `best_estimator_` on all rows.
        random_state: The seed of the splits and of the search.
        n_jobs: Worker processes, which need a `storage`.
        verbose: Whether to show progress.
        storage: Where to keep the study. Without it no file is written.
        name: The study's name.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> search = BakeoffSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 4]}, n_iter=2, cv=3)
        >>> search.fit(*load_wine(return_X_y=True)).best_params_
        {'max_depth': 4}
    """

    estimator: Any
    space: Any
    _: KW_ONLY
    n_iter: int | None = None
    time: Duration | None = None
    scoring: Any = None
    cv: Any = 5
    refit: bool = True
    random_state: Any = 0
    n_jobs: int | None = None
    verbose: int = 0
    storage: Storage = None
    name: str | None = None

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:  # pyright: ignore
        """Run the study. `fit_params` are `sample_weight` and `groups`.

        Returns:
            This search, with `best_params_`, `best_score_`, `best_estimator_`, `cv_results_` and `study_`.
        """
        has_classes, spaces = is_classifier(self.estimator), self.space
        y = checked_target(y, classes=has_classes)
        spaces = [spaces] if isinstance(spaces, Mapping) else list(spaces)
        rivals = [
            _AsGiven(self.estimator, space, f" {at + 1}" * (len(spaces) > 1))
            for at, space in enumerate(spaces)
        ]
        if isinstance(self.scoring, list | tuple | set | dict) or not isinstance(self.refit, bool):
            raise InputError("BakeoffSearchCV tunes for one scorer, and refit is True or False.")
        settings = row_settings(fit_params, self.random_state)
        keyword = weights_keyword(self.estimator)
        if settings["weight"] is not None and not keyword:
            raise InputError(f"{rivals[0].name} takes no sample_weight.")
        problem = Matrix(
            X,
            y,
            task="classification" if has_classes else "regression",
            metric=get_scorer(self.scoring) or ("accuracy" if has_classes else "r2"),
            models=rivals,
            cv=self.cv,
            ensemble=False,
            calibrate=False,  # The scores must be those of the bare estimator.
            **settings,
        )
        count = self.n_iter or (None if self.time else 10)
        options = {
            "trials": count and count + 1,  # One is the baseline's.
            "time": self.time,
            "seed": settings["split_seed"],
            "workers": self.n_jobs if (self.n_jobs or 0) > 0 else None,
            "progress": bool(self.verbose),
        }
        best: Any = clone(self.estimator)
        try:
            self.study_ = run_study(problem, self.storage, self.name, pruner="none", **options)
        except InputError:
            best.fit(X, y)  # If it cannot take this data, its own error says more.
            raise
        self.n_splits_, self.multimetric_ = len(problem.splits.folds), False
        self.scorer_ = check_scoring(self.estimator, self.scoring)
        self.cv_results_ = self._results(rivals)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        if self.refit:
            weights = {} if settings["weight"] is None else {keyword: settings["weight"]}
            self.best_estimator_ = best.set_params(**deepcopy(self.best_params_)).fit(X, y, **weights)
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return self

    def _results(self, rivals: list[_AsGiven]) -> dict[str, Any]:
        tracks, rows, params = self.study_.history().tracks, [], []
        if not any(tracks[rival.name].ranked for rival in rivals):
            raise InputError("No setting could be tried on all folds in the time. Give more.")
        for rival in rivals:
            for trial in tracks[rival.name].finished:
                params.append(rival.chosen(trial.params))
                # A trial reports its mean so far after each fold.
                means = [mean for _, mean in sorted(trial.intermediate_values.items())]
                scores = np.diff(np.arange(1, len(means) + 1) * means, prepend=0)
                rows.append(
                    {f"split{at}_test_score": score for at, score in enumerate(scores)}
                    | {"mean_test_score": trial.value if trial.state == TrialState.COMPLETE else np.nan}
                    | {"mean_fit_time": trial.user_attrs.get("fit_seconds", np.nan)}
                )
        table = pd.DataFrame(rows)
        table["std_test_score"] = table.filter(like="split").std(axis="columns", ddof=0)
        table["rank_test_score"] = rankdata(-table["mean_test_score"].fillna(-np.inf), "min")
        table = table.join(pd.DataFrame(params, dtype=object).add_prefix("param_"))
        return {name: column.to_numpy() for name, column in table.items()} | {"params": params}  # pyright: ignore

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.array_api_support = True, False
        tags.target_tags.multi_output = False
        return tags


def _range(values: Any) -> Any:
    """scikit-learn's forms of a range, as ours."""
    if isinstance(values, np.ndarray | tuple | range):
        return values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not hasattr(values, "ppf"):
        return values
    kind, (low, high) = values.dist.name, values.support()
    if kind in ("uniform", "loguniform", "reciprocal"):
        return Float(low, high, log=kind != "uniform")
    if kind == "randint":
        return Int(int(low), int(high))
    return np.unique(values.ppf(_QUANTILES).astype(int if hasattr(values, "pmf") else float)).tolist()
