"""The candidates of a scikit-learn search as a study, and its sealed rows as the evidence."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
import optuna

from ....algorithms.statistics.intervals import Estimate
from ....algorithms.statistics.jackknife import estimates_of, leave_out_blocks
from ...contender import Contender, Evaluation, Run
from ...errors import InputError
from ...families.estimator_space import EstimatorSpace
from ...formatting import counted
from ...problem import CompletedTrial, ContenderTrials, Costs, Judgement, Problem, Result
from ...sealed import Sealed
from ...space import Params, Space
from ...supervised.data.splits import Splits
from .fitter import Fitter

FOLDS = "folds"
"""The attribute of a trial that holds each fold's scores and times, as scikit-learn gave them."""
_BASELINE = "baseline"
_UNTUNED = "the estimator as it was given"
_BLOCKS = 16
_MIN_ROWS = 20
_MIN_UNITS = 5
_FITS_TO_JUDGE = 3
_FIT_AGAIN = "This study is a BakeoffSearchCV's. To go on, give it the same storage and a larger n_iter."


class Candidates(Contender):
    """One dict of the search's space."""

    has_users_space = True

    def __init__(self, name: str, estimator: Any, space: Mapping[str, Any], fitter: Fitter) -> None:
        self.name = name
        self.fitter = fitter
        self.given = EstimatorSpace(space)
        self.space = Space(self.given.ranges)
        start = self.space.nearest(self.given.settings_of(estimator))
        self.starts = [start] if start else []

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        score, folds = self.fitter.on_folds(self.given.chosen(params))
        return Evaluation(score, {FOLDS: folds})

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        evaluation = super().attempt(trial, run)
        trial.set_user_attr(FOLDS, evaluation.details[FOLDS])  # One whose mean is NaN keeps them too.
        return Evaluation(evaluation.value)


class Search(Problem):
    kind = "search"
    name = "search"
    direction = "maximize"
    contenders: Mapping[str, Candidates]

    def __init__(
        self, estimator: Any, spaces: Sequence[Mapping[str, Any]], fitter: Fitter, splits: Splits, metric: str
    ) -> None:
        names = _contender_names(estimator, spaces)
        # There may be more dicts than candidates, and the first in the list must not take them all.
        order = np.random.default_rng(fitter.seed).permutation(len(spaces))
        rivals = (Candidates(names[index], estimator, spaces[index], fitter) for index in order)
        self.contenders = {rival.name: rival for rival in rivals}  # pyright: ignore[reportIncompatibleVariableOverride]
        self._fitter: Fitter | None = fitter
        self.splits = splits
        self.sealed = Sealed(splits.sealed)
        self.metric = metric
        self.metric_label = metric
        self.facts: dict[str, Any] = {}
        self.notes = [
            f"{len(splits.sealed):,} rows are sealed; folds: {len(splits.folds)}; metric: {metric}."
        ]

    @property
    def choices(self) -> list[Any]:
        """What the spaces' ranges do not show: which parameters there are, and the objects to choose from."""
        return [contender.given.choices for contender in self.contenders.values()]

    def fingerprints(self) -> dict[str, Any]:
        return self.facts

    @property
    def costs(self) -> Costs:
        def seconds_to_judge(searches: Sequence[ContenderTrials]) -> float:
            return sum(search.best.seconds for search in searches) * _FITS_TO_JUDGE / len(self.splits.folds)

        return Costs(runs_inline=True, seconds_to_judge=seconds_to_judge)

    def validate(self) -> None:
        if self._fitter is None:
            raise InputError(_FIT_AGAIN)

    def close(self) -> None:
        self._fitter = None
        for contender in self.contenders.values():
            del contender.fitter

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        assert self._fitter
        trials = [(search.name, trial) for search in searches for trial in sorted(search.trials, key=_number)]
        rows = [(self._params(name, trial), trial.details[FOLDS]) for name, trial in trials]
        winner, chosen = trials[self._fitter.best_of(rows)]
        best = {search.name: search.best for search in searches}
        best[winner] = chosen

        measured: dict[Any, Params | None] = {
            (name, trial.number): self._params(name, trial) for name, trial in best.items()
        }
        sealed = self.sealed.open()
        estimates = self._estimates(measured | {_UNTUNED: {}, _BASELINE: None}, sealed)
        results = {
            name: Result(trial.value, trial.params, estimates.get((name, trial.number)))
            for name, trial in best.items()
        }
        untuned = estimates.get(_UNTUNED)
        results[winner] = Result(chosen.value, chosen.params, results[winner].sealed, untuned)
        baseline = estimates.get(_BASELINE)
        if results[winner].sealed and baseline:
            self.baseline = _BASELINE
            results[_BASELINE] = Result(baseline.value, {}, baseline)
        too_thin = self._why_too_thin(sealed, is_scored=bool(results[winner].sealed))
        return Judgement(winner, results, evidence=f"{len(sealed):,} sealed rows", too_thin=too_thin)

    def _params(self, name: str, trial: CompletedTrial) -> Params:
        return self.contenders[name].given.chosen(trial.params)

    def _estimates(self, settings: Mapping[Any, Params | None], sealed: np.ndarray) -> dict[Any, Estimate]:
        """An estimate for each of the settings that the scorer can score.

        Each is scored on all sealed rows, and without each block of them.
        """
        assert self._fitter
        units = self.splits.units[sealed]
        if len(np.unique(units)) < 2:
            return {}
        subsets = [sealed[kept > 0] for kept in leave_out_blocks(units, _BLOCKS, np.random.default_rng(0))]
        scores = {}
        for key, params in settings.items():
            with suppress(Exception):  # It may ask a baseline for coefficients, or need every class.
                score = self._fitter.scorer_of(params, self.splits.search)
                by_subset = [score(rows) for rows in subsets]
                if np.isfinite(by_subset).all():
                    scores[key] = by_subset
        if not scores:
            return {}
        subsets_by_settings = np.array(list(scores.values())).T
        return dict(zip(scores, estimates_of(subsets_by_settings, len(sealed)), strict=True))

    def _why_too_thin(self, sealed: np.ndarray, *, is_scored: bool) -> str | None:
        if not len(sealed):
            return "no rows are sealed"
        if len(sealed) < _MIN_ROWS:
            return f"only {counted(len(sealed), 'row')} could be sealed"
        groups = len(np.unique(self.splits.units[sealed]))
        if groups < _MIN_UNITS:
            return f"the sealed rows form only {counted(groups, 'independent group')}"
        if not is_scored:
            return f"{self.metric} is undefined on the sealed rows"
        return None

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        raise InputError(_FIT_AGAIN)


def _contender_names(estimator: Any, spaces: Sequence[Mapping[str, Any]]) -> list[str]:
    """The class of the estimator, or of a pipeline's last step; numbered if there are several spaces."""
    named_after = estimator
    if hasattr(estimator, "steps"):
        step_name, last_step = estimator.steps[-1]
        is_swapped = any(step_name in space for space in spaces)  # The search puts others in its place.
        if not is_swapped:
            named_after = last_step
    name = type(named_after).__name__
    if len(spaces) == 1:
        return [name]
    return [f"{name} {number}" for number in range(1, len(spaces) + 1)]


def _number(trial: CompletedTrial) -> int:
    return trial.number
