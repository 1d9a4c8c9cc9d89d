"""A study of one estimator, in the place of scikit-learn's `RandomizedSearchCV`."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils import indexable

from ...objectives.problems.function.own_search import OwnSearch
from ...objectives.problems.search.fitter import AllFitsFailed, Fitter, Row
from ...objectives.problems.search.problem import FOLDS, Search
from ...objectives.sources import fingerprint
from ...storage.address import locate
from ...storage.memory import InMemory
from ..records.stored import Storage
from ..results.opened import OpenStudy
from ..runs.launch import launch
from ..runs.supervisor import NoResult
from ..search.budget import Duration
from ..search.outcomes import Escaped
from ..study import Study
from .tables import DIGEST_LENGTH, seed_of

_DEFAULT_CANDIDATES = 10


def _constraints() -> dict[str, Any]:
    """scikit-learn's constraints on the parameters, with None allowed for two that are optional here."""
    constraints = {name: list(allowed) for name, allowed in RandomizedSearchCV._parameter_constraints.items()}
    for name in ("n_iter", "param_distributions"):
        constraints[name].append(None)
    return constraints


@dataclass(eq=False, repr=False)
class BakeoffSearchCV(RandomizedSearchCV):
    """A replacement for scikit-learn's `RandomizedSearchCV` that learns which candidates to try.

    scikit-learn does all fitting and scoring. A fifth of the rows (a smaller share of a large table) is
    sealed, which means kept from the search, so that `study_.verdict` can give the score to expect on new
    data. `best_estimator_` is then fitted on all rows. `predict`, `score` and the other methods are those of
    `RandomizedSearchCV`.

    Args:
        estimator (estimator): Any scikit-learn estimator or pipeline.
        param_distributions (dict or list of dict, optional): For each parameter, a list of choices, a SciPy
            distribution, an `objectives.Float` or an `objectives.Int`. Give either this or `space`.
        space (dict or list of dict, optional): Another name for `param_distributions`.
        n_iter (int, optional): How many candidates to try. Default: 10, or no limit if `time` is given.
        time (str or float, optional): How long the search may take, in seconds or such as "5m".
        scoring (str, callable, list or dict, optional): The scorer, or several. Of several, the one that
            `refit` names guides the search, or else the first. Default: the estimator's `score` method.
        cv (int, splitter or iterable, optional): The number of folds, a scikit-learn splitter, or pairs of
            training and test row numbers. Default: 5 folds.
        refit (bool, str or callable): Whether to fit `best_estimator_`. With several scorers, give the name
            of the one that picks it; a function picks its index from `cv_results_`. Default: True.
        n_jobs (int, optional): How many folds to fit at once, or -1 for all cores. Candidates come one at a
            time. Default: 1.
        verbose (int): Above 0, print progress; higher prints more. Default: 0.
        pre_dispatch (int or str): How many fits joblib queues at once. Default: `"2*n_jobs"`.
        error_score (float or "raise"): The score of a fit that fails, or "raise" to stop there. Default: NaN.
        return_train_score (bool): Add the scores on the training rows to `cv_results_`. Default: False.
        random_state (int, RandomState or None): The seed of the splits and of the search. None means 0.
            Default: 0.
        seal (bool): False searches on all rows, and gives no score on sealed rows. Default: True.
        storage (str or Path, optional): An SQLite file or a database URL in which to keep the study. The same
            `fit` again then continues it. Default: the study stays in memory.
        name (str, optional): The study's name. Default: "search", and in a `storage` a suffix that differs
            for each data set and space.

    Attributes:
        best_params_ (dict): The settings with the best mean score.
        best_score_ (float): That mean score over the folds.
        best_estimator_ (estimator): The estimator with those settings, fitted on all rows.
        cv_results_ (dict): Every candidate's scores, as in scikit-learn, on all rows but the sealed ones.
        study_ (Study): The study, with its `verdict` and its `report`.
        sealed_rows_ (array of int): The numbers of the rows that were kept from the search.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from bakeoff.studies import BakeoffSearchCV
        >>> search = BakeoffSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 4]}, n_iter=2, cv=3)
        >>> search.fit(*load_wine(return_X_y=True)).best_params_
        {'max_depth': 4}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = _constraints()  # pyright: ignore[reportIncompatibleVariableOverride]

    estimator: Any
    param_distributions: Any = None
    _: KW_ONLY
    space: Any = None
    n_iter: int | None = None
    time: Duration | None = None
    scoring: Any = None
    cv: Any = None
    refit: Any = True
    n_jobs: int | None = None
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"
    error_score: Any = np.nan
    return_train_score: bool = False
    random_state: Any = 0
    seal: bool = True
    storage: Storage = None
    name: str | None = None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, and then fit the best settings on all rows unless `refit` is False.

        Args:
            X (array-like): The rows, in any form that the estimator takes.
            y (array-like, optional): Each row's target, if the estimator needs one.
            **params: Passed to the estimator's `fit`, such as `sample_weight`. `groups` goes to the splitter.

        Returns:
            This search, fitted.
        """
        if (self.param_distributions is None) == (self.space is None):
            raise TypeError("Give either param_distributions or space.")
        X, y = indexable(X, y)
        self._fitter = Fitter(self, X, y, params, seed_of(self.random_state))
        given_cv = self.cv
        self.cv = self._fitter.splitter
        try:
            return super().fit(X, y, **params)
        finally:
            self.cv = given_cv
            del self._fitter

    def _get_routed_params_for_fit(self, params: Any) -> Any:
        self._fitter.routed = super()._get_routed_params_for_fit(params)
        return self._fitter.routed

    def _format_results(
        self, candidate_params: Any, n_splits: int, out: Any, more_results: Any = None
    ) -> Any:
        """scikit-learn calls this after each candidate, and keeps what it last returns."""
        self._fitter.latest = out[-n_splits:]
        return self._fitter.results

    def _run_search(self, evaluate_candidates: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        fitter = self._fitter
        fitter.evaluate = evaluate_candidates
        given = self.param_distributions if self.space is None else self.space
        spaces = [given] if isinstance(given, Mapping) else list(given)
        problem = Search(self.estimator, spaces, fitter, fitter.splitter.splits, fitter.metric)
        try:
            self.study_ = self._run_study(problem)
            self.sealed_rows_ = problem.splits.sealed
            fitter.finish(self._rows(problem))
        finally:
            problem.close()

    def _run_study(self, problem: Search) -> Study:
        name = self.name or problem.name
        address = locate(self.storage or InMemory.create())
        if self.storage:
            # Each fold of a cross-validation needs a study of its own, and the same fit again resumes.
            problem.facts = self._fitter.fingerprints() | {"choices": fingerprint(problem.choices)}
            ranges = [contender.space.ranges for contender in problem.contenders.values()]
            name = self.name or f"{name}-{fingerprint([problem.facts, ranges])[:DIGEST_LENGTH]}"
        default_trials = None if self.time else _DEFAULT_CANDIDATES
        options = {
            "trials": self.n_iter or default_trials,
            "time": self.time,
            "seed": self._fitter.seed,
            "pruner": "none",
            "progress": bool(self.verbose),
        }
        escaped = None
        try:
            launch(problem, name, address, options, call=OwnSearch(catch=(AllFitsFailed,)))
        except Escaped as error:
            escaped = error.__cause__
        except NoResult:
            pass  # scikit-learn says what it makes of that.
        if escaped:
            raise escaped
        return Study(OpenStudy(name, address, problem=problem))

    def _rows(self, problem: Search) -> list[Row]:
        """For each finished trial, its parameters as scikit-learn takes them and its results on the folds."""
        tracks = self.study_.stored.history().tracks
        return [
            (candidates.given.chosen(trial.params), trial.user_attrs.get(FOLDS))
            for name, candidates in problem.contenders.items()
            for trial in tracks[name].finished
        ]
