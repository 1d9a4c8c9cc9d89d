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
    """`RandomizedSearchCV` with guided candidates, a stored study and a sealed score.

    scikit-learn does all fitting and scoring. A fifth of the rows, or fewer of many, is kept from the search
    for `study_.verdict`. `best_estimator_` is fitted on all rows.

    Args:
        estimator: Any that `RandomizedSearchCV` takes.
        param_distributions: For each parameter a list, a SciPy distribution, or an `objectives.Float` or
            `Int`; or a list of such dicts.
        space: Another name for `param_distributions`.
        n_iter: How many candidates to try; 10 if `time` is not given either.
        time: Seconds, or such as "5m".
        scoring: As in scikit-learn. Of several, the one that `refit` names guides the search, or the first.
        cv, refit, n_jobs, verbose, pre_dispatch, error_score, return_train_score: As in scikit-learn.
        random_state: The seed of the splits and of the search.
        seal: False searches on all rows, and gives no sealed score.
        storage: Where to keep the study. Without it no file is written.
        name: The study's name.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.tree import DecisionTreeClassifier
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
        """Run the search.

        Args:
            X: The rows, as the estimator takes them.
            y: The target, if any.
            params: As in scikit-learn, such as `sample_weight` and `groups`.

        Returns:
            This search, with scikit-learn's attributes, `study_`, and the row numbers `sealed_rows_`.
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
