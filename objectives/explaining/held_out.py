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

_NEGLIGIBLE = 0.005
_TOLERABLE = 0.02
"""Of the way to a perfect score: what fewer columns may lose, and what they may if that could be chance."""
_MIN_TRAINING_ROWS = 1000
_ROW_DIVISOR = 1.5
"""Short of time, the training rows are divided by this until the weightiest member's fit is quick enough."""
_MIN_ROWS = 60
_MIN_ROWS_TO_DROP = 300
_MAX_ROWS = 5000
_PROBE_ROWS = 300
_MIN_REPEATS = 3
_MAX_REPEATS = 30
_ROWS_TIMES_REPEATS = 10_000
_SHUFFLING_TIME_SHARE = 0.9
_PREDICTING_TIME_SHARE = 0.25
"""Of the time for dropping columns. The rest is for the fits."""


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
        self._data = data
        self._model = model
        self._families = families
        self._trials = {
            search.name: [*search.trials, *search.samples, *search.screens] for search in searches
        }
        self._train, held_out = data.splits.folds[-1]
        self._rows = np.random.default_rng(0).permutation(held_out)[:_MAX_ROWS]
        self._pool = pool_of(self._rows)
        self._rng = np.random.default_rng(0)

    def train(self, run: Run, max_predictions: float) -> None:
        """Fit the members on the fold, which must come before any measure.

        Short of time, members are left out, the lightest first, and then rows. No fit is cut short.
        """
        weights = self._model.blend.weights
        self._size = len(self._train)
        first, *others = np.argsort(np.negative(weights), kind="stable").tolist()
        allowed = max(run.seconds_left, timing.MIN_REFIT_SECONDS)
        while self._size > _MIN_TRAINING_ROWS and self._seconds(first) > allowed:
            self._size = max(int(self._size / _ROW_DIVISOR), _MIN_TRAINING_ROWS)
        started = time.monotonic()
        members = {first: self._fit(first, run.threads)}
        for place in others:
            # The search may have run at another pace. A second on each side allows for imports.
            pace = (time.monotonic() - started + 1) / (sum(map(self._seconds, members)) + 1)
            if pace * self._seconds(place) < run.seconds_left:
                members[place] = self._fit(place, run.threads)
        self._members = members
        self._share = sum(weights[place] for place in members) / sum(weights)
        blend = replace(self._model.blend, weights=[weights[place] / self._share for place in members])
        self._predict = PoolModel(self._pool, list(members.values()), blend, run.threads, max_predictions)

    def shuffled(self, run: Run) -> tuple[Importances, str, str]:
        """Permutation importance, on as many rows and with as many repeats as the time allows."""
        changes = changes_per_row(self._pool.cells) + 1
        seconds_a_row = changes * self._predict.seconds_a_row + self._seconds_to_score_a_row()
        passes_in_time = _SHUFFLING_TIME_SHARE * run.seconds_left / seconds_a_row
        passes = min(passes_in_time, self._predict.max_predictions / changes)
        cells = self._pool.cells[: int(np.clip(passes, _MIN_ROWS, _MAX_ROWS))]
        wanted = np.clip(_ROWS_TIMES_REPEATS // len(cells), _MIN_REPEATS, _MAX_REPEATS)
        repeats = int(np.clip(passes / len(cells), 1, wanted))
        scorer = self._scorer(cells)
        estimates = permutation_importance(self._predict, cells, scorer, repeats=repeats, rng=self._rng)
        times = "once" if repeats == 1 else f"{repeats} times"
        method = self._method(scorer, f"a column is shuffled ({times})")
        return dict(zip(self._pool.names, estimates, strict=True)), scorer.metric.name, method

    def dropped(
        self, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[Importances, str, str]:
        """The harm of training without a column, for the columns in `order` until time runs out."""
        affordable = self._predict.affordable(_PREDICTING_TIME_SHARE * run.seconds_left / len(order))
        cells = self._pool.cells[: int(np.clip(affordable, _MIN_ROWS_TO_DROP, _MAX_ROWS))]
        scorer = self._scorer(cells)
        harms = {}
        seconds_a_column = 0.0
        last_said = -np.inf
        for column in order:
            if harms and seconds_a_column > run.seconds_left:
                break
            started = time.monotonic()
            if started > last_said + timing.SECONDS_BETWEEN_LINES:
                say(f"Training without each column: {len(harms):,} of {len(order):,} done")
                last_said = started
            harms[column] = self._harm([column], cells, scorer, run.threads)
            seconds_a_column = time.monotonic() - started
        method = self._method(scorer, "the model is trained without a column")
        return harms, scorer.metric.name, method

    def fewest(
        self, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[dict[str, Any], bool]:
        """`Explanation.fewest`, and whether there was time for the whole search. `order` is best first."""
        cells = self._pool.cells
        scorer = self._scorer(cells)
        target = self._data.target
        score = scorer.metric(target.y[self._rows], scorer.intact, target.weights_of(self._rows))
        perfect = 1 if scorer.metric.scale in ("share", "below_one") else 0
        room = abs(perfect - score)
        harms = {tuple(order): Estimate(0.0, (0.0, 0.0))}
        seconds = 0.0

        def does_as_well(kept: Sequence[str]) -> bool | None:
            """None if there is no time to find out."""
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
        fewest = {
            "columns": kept,
            "of": len(order),
            "metric": scorer.metric.name,
            "score_with_all": score,
            "harm": harm.value,
            "interval": harm.interval,
        }
        return fewest, is_done

    def _harm(
        self, without: Sequence[str], cells: np.ndarray, scorer: PairedScorer, threads: int
    ) -> Estimate:
        """How much worse the winner scores when it is trained without these columns."""
        outputs = []
        for place in self._members:
            member = self._fit(place, threads, without)
            values = self._pool.values(cells, own_columns=member.takes_columns)
            outputs.append(member.outputs(self._pool.with_constant(values, without), threads))
        return scorer.importance(scorer.harms(self._predict.blend(np.stack(outputs))))

    def _fit(self, place: int, threads: int, without: Sequence[str] = ()) -> Member:
        """The columns `without` are held constant, so that a pipeline that names them still finds them."""
        member = replace(self._model.members[place], effort=1.0)
        family = self._families[place]
        features = self._data.source.features(family, member.params)
        if without:
            features = replace(features, values=self._pool.with_constant(features.values, without))
        train = self._data.rows(features, self._train).at_most(self._size)
        return refit(family, member, train, self._data.threaded(Run(threads)))

    def _seconds(self, place: int) -> float:
        """What a member's fit will take, from what its trial measured."""
        family = self._families[place]
        details = self._details_of(self._model.members[place])
        row_growth = growth(family, self._data.shape, self._size, details.rows or self._data.fold_rows)
        return (
            details.fit_seconds / details.effort + details.feature_seconds
        ) * row_growth**family.cost_power

    def _details_of(self, member: Member) -> Details:
        """What the member's trial measured, or nothing if that trial is not at hand."""
        for trial in self._trials.get(member.family, ()):
            if trial.params.items() <= member.params.items():
                return Details.from_attrs(trial.details)
        return Details()

    def _seconds_to_score_a_row(self) -> float:
        """The time to score a row once for every column. It is long for rank metrics of many classes."""
        probe = self._scorer(self._pool.cells[:_PROBE_ROWS])
        started = time.thread_time()
        probe.harms(probe.intact[::-1])
        return len(self._pool.names) * (time.thread_time() - started) / len(probe.intact)

    def _scorer(self, cells: np.ndarray) -> PairedScorer:
        """By the study's metric or, where these rows leave it undefined, by the task's usual loss."""
        target = self._data.target
        rows = self._rows[: len(cells)]
        units = self._data.splits.units[rows]
        weights = target.weights_of(rows)
        y = target.y[rows]
        intact = self._predict(cells)
        metric = replace(self._data.scorer, class_factors=self._model.blend.class_factors)
        scorer = PairedScorer(metric, y, intact, units, self._rng, weights)
        if scorer.is_defined:
            return scorer
        usual = "log_loss" if target.classes else "rmse"
        return PairedScorer(METRICS[usual], y, intact, units, self._rng, weights)

    def _method(self, scorer: PairedScorer, change: str) -> str:
        """How the importances were measured, in two sentences."""
        metric = scorer.metric
        worsening = "rise" if metric.sign == 1 else "fall"
        count = len(self._model.members)
        who = "the winner"
        if len(self._members) < count:
            who = f"{len(self._members)} of the winner's {count} members ({self._share:.0%} of its weight)"
        part = f"{self._size:,} of the" if self._size < len(self._train) else "the"
        return (
            f"The {worsening} in {metric.label} on {len(scorer.intact):,} "
            f"held-out rows of the search when {change}, with 95% intervals. Measured on {who}, "
            f"trained again on {part} {len(self._train):,} training rows of a fold."
        )
