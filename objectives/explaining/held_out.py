"""The winner trained again on one fold, so that it can be scored on rows that are neither seen nor sealed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...algorithms.explaining.importance import (
    PairedScorer,
    changes_per_row,
    permutation_importance,
    smallest_set,
)
from ...algorithms.statistics.intervals import Estimate
from ...algorithms.statistics.metrics import METRICS
from .. import timing
from ..contender import Run
from ..problem import ContenderTrials
from ..supervised.family import Family
from ..supervised.fitted.member import Member
from ..supervised.fitted.model import SupervisedModel
from ..supervised.search.contender import Details
from ..supervised.search.cross_validation import CrossValidation
from ..supervised.search.fitting import growth, refit
from .pool import Pool, PoolModel

Importances = dict[str, Estimate]

_NEGLIGIBLE, _TOLERABLE = 0.005, 0.02
"""Of the way to a perfect score: what fewer columns may lose, and what they may if that could be chance."""
_MIN_TRAINING_ROWS = 1000
_MIN_ROWS, _MAX_ROWS = 60, 5000
_MIN_REPEATS, _MAX_REPEATS, _ROWS_TIMES_REPEATS = 3, 30, 10_000


class HeldOut:
    """Each measure gives the columns' importances, their metric, and words on how they were measured."""

    def __init__(
        self,
        data: CrossValidation,
        model: SupervisedModel,
        families: Sequence[Family],
        searches: Sequence[ContenderTrials],
        pool_of: Callable[[np.ndarray], Pool],
    ) -> None:
        """`families` holds each member's. The searches' trials tell what a fit takes."""
        self._data, self._model, self._families = data, model, families
        self._trials = {
            search.name: [*search.trials, *search.samples, *search.screens] for search in searches
        }
        self._train, held_out = data.splits.folds[-1]
        self._rows = np.random.default_rng(0).permutation(held_out)[:_MAX_ROWS]
        self._pool, self._rng = pool_of(self._rows), np.random.default_rng(0)

    def train(self, run: Run, max_predictions: float) -> None:
        """Short of time, it leaves out members, the lightest first, and then rows. No fit is cut short."""
        weights, self._size = self._model.blend.weights, len(self._train)
        first, *others = np.argsort(np.negative(weights), kind="stable").tolist()
        allowed = max(run.seconds_left, timing.MIN_REFIT_SECONDS)
        while self._size > _MIN_TRAINING_ROWS and self._seconds(first) > allowed:
            self._size = max(int(self._size / 1.5), _MIN_TRAINING_ROWS)
        started = time.monotonic()
        self._members = members = {first: self._fit(first, run.threads)}
        for at in others:
            # The search may have run at another pace. A second on each side allows for imports.
            pace = (time.monotonic() - started + 1) / (sum(map(self._seconds, members)) + 1)
            if pace * self._seconds(at) < run.seconds_left:
                members[at] = self._fit(at, run.threads)
        self._share = sum(weights[at] for at in members) / sum(weights)
        blend = replace(self._model.blend, weights=[weights[at] / self._share for at in members])
        self._predict = PoolModel(self._pool, list(members.values()), blend, run.threads, max_predictions)

    def shuffled(self, run: Run) -> tuple[Importances, str, str]:
        changes = changes_per_row(self._pool.cells) + 1
        seconds_a_row = changes * self._predict.seconds_a_row + self._seconds_to_score_a_row()
        passes = min(0.9 * run.seconds_left / seconds_a_row, self._predict.max_predictions / changes)
        cells = self._pool.cells[: int(np.clip(passes, _MIN_ROWS, _MAX_ROWS))]
        wanted = np.clip(_ROWS_TIMES_REPEATS // len(cells), _MIN_REPEATS, _MAX_REPEATS)
        repeats = int(np.clip(passes / len(cells), 1, wanted))
        scorer = self._scorer(cells)
        found = permutation_importance(self._predict, cells, scorer, repeats=repeats, rng=self._rng)
        times = "once" if repeats == 1 else f"{repeats} times"
        method = self._method(scorer, f"a column is shuffled ({times})")
        return dict(zip(self._pool.names, found, strict=True)), scorer.metric.name, method

    def dropped(
        self, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[Importances, str, str]:
        """For the columns in `order`, until time runs out."""
        affordable = self._predict.affordable(0.25 * run.seconds_left / len(order))
        cells = self._pool.cells[: int(np.clip(affordable, 5 * _MIN_ROWS, _MAX_ROWS))]
        scorer, found, seconds, said = self._scorer(cells), {}, 0.0, -np.inf
        for column in order:
            if found and seconds > run.seconds_left:
                break
            if (started := time.monotonic()) > said + timing.SECONDS_BETWEEN_LINES:
                say(f"Training without each column: {len(found):,} of {len(order):,} done")
                said = started
            found[column] = self._harm([column], cells, scorer, run.threads)
            seconds = time.monotonic() - started
        method = self._method(scorer, "the model is trained without a column")
        return found, scorer.metric.name, method

    def fewest(
        self, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[dict[str, Any], bool]:
        """`Explanation.fewest`, and whether there was time for the whole search. `order` is best first."""
        cells = self._pool.cells
        scorer = self._scorer(cells)
        score = scorer.metric(
            self._data.target.y[self._rows], scorer.intact, self._data.target.weights_of(self._rows)
        )
        room = abs(1 - score if scorer.metric.scale in ("share", "below_one") else score)
        harms, seconds = {tuple(order): Estimate(0.0, (0.0, 0.0))}, 0.0

        def does_as_well(kept: Sequence[str]) -> bool | None:
            nonlocal seconds
            if tuple(kept) not in harms:
                if seconds > run.seconds_left:
                    return None
                started = time.monotonic()
                say(f"Training on {len(kept):,} of the {len(order):,} columns")
                without = [name for name in order if name not in kept]
                harms[tuple(kept)] = self._harm(without, cells, scorer, run.threads)
                seconds = time.monotonic() - started
            harm = harms[tuple(kept)]
            return harm.value <= _NEGLIGIBLE * room or (harm.value <= _TOLERABLE * room and harm.sign <= 0)

        kept, is_done = smallest_set(order, does_as_well)
        harm = harms[tuple(kept)]
        found = {"columns": kept, "of": len(order), "metric": scorer.metric.name, "score_with_all": score}
        return found | {"harm": harm.value, "interval": harm.interval}, is_done

    def _harm(
        self, without: Sequence[str], cells: np.ndarray, scorer: PairedScorer, threads: int
    ) -> Estimate:
        """How much worse the winner scores when it is trained without these columns."""
        outputs = []
        for at in self._members:
            member = self._fit(at, threads, without)
            values = self._pool.values(cells, own_columns=member.takes_columns)
            outputs.append(member.outputs(self._pool.with_constant(values, without), threads))
        return scorer.importance(scorer.harms(self._predict.blend(np.stack(outputs))))

    def _fit(self, at: int, threads: int, without: Sequence[str] = ()) -> Member:
        """The columns `without` are held constant, so that a pipeline that names them still finds them."""
        member, family = replace(self._model.members[at], effort=1.0), self._families[at]
        features = self._data.source.features(family, member.params)
        if without:
            features = replace(features, values=self._pool.with_constant(features.values, without))
        train = self._data.rows(features, self._train).at_most(self._size)
        return refit(family, member, train, self._data.threaded(Run(threads)))

    def _seconds(self, at: int) -> float:
        """What a member's fit will take, from what its trial measured."""
        member, family = self._model.members[at], self._families[at]
        trials = self._trials.get(member.family, ())
        own = (trial.details for trial in trials if trial.params.items() <= member.params.items())
        found = Details.from_attrs(next(own, {}))
        more = growth(family, self._data.shape, self._size, found.rows or self._data.fold_rows)
        return (found.fit_seconds / found.effort + found.feature_seconds) * more**family.cost_power

    def _seconds_to_score_a_row(self) -> float:
        """Once for every column. It is slow for rank metrics of many classes."""
        probe = self._scorer(self._pool.cells[: 5 * _MIN_ROWS])
        started = time.thread_time()
        probe.harms(probe.intact[::-1])
        return len(self._pool.names) * (time.thread_time() - started) / len(probe.intact)

    def _scorer(self, cells: np.ndarray) -> PairedScorer:
        """By the study's metric or, where these rows leave it undefined, by the task's usual loss."""
        data, target, rows = self._data, self._data.target, self._rows[: len(cells)]
        units, weights = data.splits.units[rows], target.weights_of(rows)
        scored = target.y[rows], self._predict(cells), units, self._rng, weights
        scorer = PairedScorer(replace(data.scorer, class_factors=self._model.blend.class_factors), *scored)
        usual = METRICS["log_loss" if target.classes else "rmse"]
        return scorer if scorer.is_defined else PairedScorer(usual, *scored)

    def _method(self, scorer: PairedScorer, change: str) -> str:
        metric, who = scorer.metric, "the winner"
        if len(self._members) < (count := len(self._model.members)):
            who = f"{len(self._members)} of the winner's {count} members ({self._share:.0%} of its weight)"
        part = f"{self._size:,} of the" if self._size < len(self._train) else "the"
        return (
            f"The {'rise' if metric.sign == 1 else 'fall'} in {metric.label} on {len(scorer.intact):,} "
            f"held-out rows of the search when {change}, with 95% intervals. Measured on {who}, "
            f"trained again on {part} {len(self._train):,} training rows of a fold."
        )
