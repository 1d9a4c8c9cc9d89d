"""One `fit` of a search: its data, and the calls of scikit-learn that the study needs."""

import math
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_method_params

from ...sources import fingerprint
from ...space import Params
from .folds import SealingSplitter

Row = tuple[Params, list[dict[str, Any]] | None]
"""A candidate with its folds, unless all of them failed."""
_KEPT_OF_A_FOLD = "test_scores", "train_scores", "fit_time", "score_time"


class AllFitsFailed(Exception):
    """On every fold of one candidate."""


class Fitter:
    def __init__(self, search: Any, X: Any, y: Any, params: dict[str, Any], seed: int) -> None:
        self._search = search
        self._X = X
        self._y = y
        self._params = params
        self.seed = seed
        self.splitter = SealingSplitter(search.cv, search.estimator, y, seed=self.seed, seals=search.seal)
        self.results: dict[str, Any] = {}
        self.latest: list[dict[str, Any]] = []
        self.evaluate: Callable[[list[Params]], Any]
        self.routed: Any
        self._failures: list[BaseException] = []

    @property
    def metric(self) -> str:
        search = self._search
        if isinstance(search.refit, str) and not isinstance(search.scoring, str | None):
            return search.refit
        if isinstance(search.scoring, list | tuple | dict | set):
            return next(iter(search.scoring))
        return search.scoring if isinstance(search.scoring, str) else "score"

    def fingerprints(self) -> dict[str, str]:
        search = self._search
        splits = self.splitter.splits
        scoring = [search.scoring, search.error_score, search.return_train_score]
        if not isinstance(search.refit, bool):  # It then chooses the winner.
            scoring.append(search.refit)
        return {
            "data": fingerprint([self._X, self._y, self._params]),
            "splits": fingerprint([splits.sealed, splits.folds]),
            "estimator": fingerprint(clone(search.estimator)),
            "scoring": fingerprint(scoring),
        }

    def on_folds(self, params: Params) -> tuple[float, list[dict[str, Any]]]:
        """One candidate's mean score, and each fold's scores and times."""
        try:
            self.evaluate([params])
        except ValueError as error:
            # scikit-learn refuses a batch in which every fit fails, and each of ours is one candidate.
            if self._search.error_score == "raise" or "fits failed" not in str(error):
                raise
            self._failures.append(error)
            raise AllFitsFailed(str(error).strip().splitlines()[-1]) from error
        folds = [{key: fold[key] for key in _KEPT_OF_A_FOLD if key in fold} for fold in self.latest]
        return self._mean_score(folds), folds

    def best_of(self, rows: Sequence[Row]) -> int:
        """The index of the candidate that `refit` chooses, or else of the best mean score."""
        refit = self._search.refit
        if callable(refit):
            index = refit(self._formatted(rows))
            if isinstance(index, Integral) and 0 <= int(index) < len(rows):
                return int(index)
            return 0
        return int(np.argmax([self._mean_score(folds or []) for _, folds in rows]))

    def _mean_score(self, folds: list[dict[str, Any]]) -> float:
        return float(np.mean([self._guiding(fold["test_scores"]) for fold in folds]))

    def scorer_of(self, params: Params | None, train: np.ndarray) -> Callable[[np.ndarray], float]:
        """Fit on `train`, and return a function that scores given rows.

        Without `params`, the model is a baseline that reads no X.
        """
        X = self._X
        y = self._y
        search = self._search
        fit_params = _check_method_params(X, self.routed.estimator.fit, train)
        model: Any = clone(search.estimator)
        if params is not None:
            model.set_params(**clone(params, safe=False))  # pyright: ignore[reportCallIssue]
        elif is_classifier(model) or is_regressor(model):
            model = DummyClassifier() if is_classifier(model) else DummyRegressor()
            fit_params = {name: value for name, value in fit_params.items() if name == "sample_weight"}
        else:
            return lambda rows: math.nan
        learnt, labels = _safe_split(search.estimator, X, y, train)
        if y is None:
            model.fit(learnt, **fit_params)
        else:
            model.fit(learnt, labels, **fit_params)
        scorer = search._get_scorers()[0]

        def score(rows: np.ndarray) -> float:
            inputs, truth = _safe_split(search.estimator, X, y, rows, train)
            score_params = _check_method_params(X, self.routed.scorer.score, rows)
            data = [inputs] if y is None else [inputs, truth]
            with warnings.catch_warnings(action="ignore"):
                return self._guiding(scorer(model, *data, **score_params))

        return score

    def finish(self, rows: Sequence[Row]) -> None:
        """Put all candidates, those of earlier fits too, in the results that scikit-learn holds."""
        scored = [params for params, folds in rows if folds]
        if not scored and self._failures:
            raise self._failures[-1]
        if not self.latest:  # Every candidate was stored, and scikit-learn must have seen one.
            candidate = scored[0] if scored else rows[0][0]
            self.evaluate([candidate])
        if self._failures:
            warnings.warn(
                f"All fits failed for {len(self._failures)} of the {len(rows)} candidates, whose scores are "
                f"set to {self._search.error_score}. The last failure:{self._failures[-1]}",
                FitFailedWarning,
                stacklevel=2,
            )
        self.results |= self._formatted(rows)

    def _formatted(self, rows: Sequence[Row]) -> dict[str, Any]:
        """The candidates as scikit-learn's `cv_results_`."""
        fold_count = len(self.splitter.splits.folds)
        example_folds = next((folds for _, folds in rows if folds), self.latest)
        failed_folds = [self._failed_like(example_folds[0])] * fold_count
        candidates = [params for params, _ in rows]
        all_folds = [fold for _, folds in rows for fold in folds or failed_folds]
        return RandomizedSearchCV._format_results(self._search, candidates, fold_count, all_folds)

    def _failed_like(self, example: dict[str, Any]) -> dict[str, Any]:
        """A fold with the keys of `example`, that scored `error_score` and took no time."""
        scores = self._search.error_score
        if isinstance(example["test_scores"], dict):
            scores = dict.fromkeys(example["test_scores"], scores)
        failed = {"test_scores": scores, "train_scores": scores, "fit_time": 0.0, "score_time": 0.0}
        return {key: value for key, value in failed.items() if key in example}

    def _guiding(self, scores: Any) -> float:
        """The score that guides the search, where there may be several."""
        if not isinstance(scores, dict):
            return scores
        first = next(iter(scores.values()))
        return scores.get(self.metric, first)
