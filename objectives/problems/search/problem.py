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
_BLOCKS, _MIN_ROWS, _MIN_UNITS = 16, 20, 5
_FITS_TO_JUDGE = 3
_FIT_AGAIN = "This study is a BakeoffSearchCV's. To go on, give it the same storage and a larger n_iter."


class Candidates(Contender):
    """One dict of the search's space."""

    has_users_space = True

    def __init__(self, name: str, estimator: Any, space: Mapping[str, Any], fitter: Fitter) -> None:
        self.name, self.fitter, self.given = name, fitter, EstimatorSpace(space)
        self.space = Space(self.given.ranges)
        own = self.space.nearest(self.given.settings_of(estimator))
        self.starts = [own] if own else []

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        score, folds = self.fitter.on_folds(self.given.chosen(params))
        return Evaluation(score, {FOLDS: folds})

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        evaluation = super().attempt(trial, run)
        trial.set_user_attr(FOLDS, evaluation.details[FOLDS])  # One whose mean is NaN keeps them too.
        return Evaluation(evaluation.value)


class Search(Problem):
    kind = name = "search"
    direction = "maximize"
    contenders: Mapping[str, Candidates]

    def __init__(
        self, estimator: Any, spaces: Sequence[Mapping[str, Any]], fitter: Fitter, splits: Splits, metric: str
    ) -> None:
        step, last = estimator.steps[-1] if hasattr(estimator, "steps") else (None, estimator)
        if any(step in space for space in spaces):  # The search puts others in its place.
            last = estimator
        names = [type(last).__name__ + f" {at + 1}" * (len(spaces) > 1) for at in range(len(spaces))]
        # There may be more dicts than candidates, and the first in the list must not take them all.
        order = np.random.default_rng(fitter.seed).permutation(len(spaces))
        rivals = (Candidates(names[at], estimator, spaces[at], fitter) for at in order)
        self.contenders = {each.name: each for each in rivals}  # pyright: ignore[reportIncompatibleVariableOverride]
        self._fitter: Fitter | None = fitter
        self.splits, self.sealed = splits, Sealed(splits.sealed)
        self.metric = self.metric_label = metric
        self.facts: dict[str, Any] = {}
        self.notes = [
            f"{len(splits.sealed):,} rows are sealed; folds: {len(splits.folds)}; metric: {metric}."
        ]

    @property
    def choices(self) -> list[Any]:
        """What the spaces' ranges do not show: which parameters there are, and the objects to choose from."""
        return [each.given.choices for each in self.contenders.values()]

    def fingerprints(self) -> dict[str, Any]:
        return self.facts

    @property
    def costs(self) -> Costs:
        def seconds_to_judge(searches: Sequence[ContenderTrials]) -> float:
            return sum(each.best.seconds for each in searches) * _FITS_TO_JUDGE / len(self.splits.folds)

        return Costs(runs_inline=True, seconds_to_judge=seconds_to_judge)

    def validate(self) -> None:
        if self._fitter is None:
            raise InputError(_FIT_AGAIN)

    def close(self) -> None:
        self._fitter = None
        for each in self.contenders.values():
            del each.fitter

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        assert self._fitter
        trials = [(each.name, trial) for each in searches for trial in sorted(each.trials, key=_number)]
        rows = [(self._params(name, trial), trial.details[FOLDS]) for name, trial in trials]
        winner, chosen = trials[self._fitter.best_of(rows)]
        best = {each.name: each.best for each in searches} | {winner: chosen}

        measured: dict[Any, Params | None] = {
            (name, each.number): self._params(name, each) for name, each in best.items()
        }
        sealed = self.sealed.open()
        estimates = self._estimates(measured | {_UNTUNED: {}, _BASELINE: None}, sealed)
        results = {
            name: Result(trial.value, trial.params, estimates.get((name, trial.number)))
            for name, trial in best.items()
        }
        untuned = estimates.get(_UNTUNED)
        results[winner] = Result(chosen.value, chosen.params, results[winner].sealed, untuned)
        if results[winner].sealed and (baseline := estimates.get(_BASELINE)):
            self.baseline = _BASELINE
            results[_BASELINE] = Result(baseline.value, {}, baseline)
        too_thin = self._why_too_thin(sealed, is_scored=bool(results[winner].sealed))
        return Judgement(winner, results, evidence=f"{len(sealed):,} sealed rows", too_thin=too_thin)

    def _params(self, name: str, trial: CompletedTrial) -> Params:
        return self.contenders[name].given.chosen(trial.params)

    def _estimates(self, settings: Mapping[Any, Params | None], sealed: np.ndarray) -> dict[Any, Estimate]:
        """Of those that the scorer can score, on all sealed rows and without each block of them."""
        assert self._fitter
        if len(np.unique(units := self.splits.units[sealed])) < 2:
            return {}
        subsets = [sealed[kept > 0] for kept in leave_out_blocks(units, _BLOCKS, np.random.default_rng(0))]
        scores = {}
        for key, params in settings.items():
            with suppress(Exception):  # It may ask a baseline for coefficients, or need every class.
                score = self._fitter.scorer_of(params, self.splits.search)
                if np.isfinite(found := [score(rows) for rows in subsets]).all():
                    scores[key] = found
        if not scores:
            return {}
        return dict(zip(scores, estimates_of(np.array(list(scores.values())).T, len(sealed)), strict=True))

    def _why_too_thin(self, sealed: np.ndarray, *, is_scored: bool) -> str | None:
        if len(sealed) < _MIN_ROWS:
            return (
                f"only {counted(len(sealed), 'row')} could be sealed" if len(sealed) else "no rows are sealed"
            )
        if (groups := len(np.unique(self.splits.units[sealed]))) < _MIN_UNITS:
            return f"the sealed rows form only {counted(groups, 'independent group')}"
        return None if is_scored else f"{self.metric} is undefined on the sealed rows"

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        raise InputError(_FIT_AGAIN)


def _number(trial: CompletedTrial) -> int:
    return trial.number
