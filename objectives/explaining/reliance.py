"""How much the winner's score on unseen rows rests on each column."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from ...algorithms.explaining.importance import (
    Comparison,
    changes_per_row,
    inflated,
    permutation_importance,
)
from ...algorithms.statistics.intervals import Estimate
from ...algorithms.statistics.metrics import METRICS
from ..contender import Run
from ..supervised.cross_validation import CrossValidation
from .additive import own_importance
from .pool import Oracle
from .refits import Refit, Refits

_SECONDS_BETWEEN_LINES = 5.0
_MIN_ROWS, _MAX_NAMED = 60, 3
_MIN_REPEATS, _MAX_REPEATS, _ROWS_TIMES_REPEATS = 3, 30, 10_000


class HeldOut:
    """A model that has not seen a fold's held-out rows, on as many of them as it may score."""

    def __init__(self, data: CrossValidation, oracle: Oracle, rows: np.ndarray, refit: Refit) -> None:
        """The oracle predicts with `refit`. Its pool holds `rows`, which are held out and in random order."""
        self._data, self._oracle, self._pool, self._rows, self._refit = data, oracle, oracle.pool, rows, refit
        self._rng = np.random.default_rng(0)

    def shuffled(self, run: Run) -> tuple[dict[str, Estimate], str, str]:
        """The importances, their metric, and how they were measured."""
        changes = changes_per_row(self._pool.cells) + 1
        seconds_a_row = changes * self._oracle.seconds_a_row + self._seconds_to_score_a_row()
        passes = min(0.9 * run.seconds_left / seconds_a_row, self._oracle.affordable(np.inf) / changes)
        cells = self._pool.cells[: int(np.clip(passes, _MIN_ROWS, len(self._rows)))]
        wanted = np.clip(_ROWS_TIMES_REPEATS // len(cells), _MIN_REPEATS, _MAX_REPEATS)
        repeats = int(np.clip(passes / len(cells), 1, wanted))
        comparison = self._comparison(cells)
        found = permutation_importance(self._oracle, cells, comparison, repeats=repeats, rng=self._rng)
        times = "once" if repeats == 1 else f"{repeats} times"
        words = self._words(comparison, f"a column is shuffled ({times})")
        return dict(zip(self._pool.names, found, strict=True)), comparison.metric.name, words

    def dropped(
        self, refits: Refits, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[dict[str, Estimate], str, str]:
        """As `shuffled`, for the columns in `order` until time runs out."""
        affordable = self._oracle.affordable(0.25 * run.seconds_left / len(order))
        cells = self._pool.cells[: int(np.clip(affordable, 5 * _MIN_ROWS, len(self._rows)))]
        comparison, found, seconds, said = self._comparison(cells), {}, 0.0, -np.inf
        for column in order:
            if found and seconds > run.seconds_left:
                break
            started = time.monotonic()
            if started > said + _SECONDS_BETWEEN_LINES:
                say(f"Training without each column: {len(found):,} of {len(order):,} done")
                said = started
            outputs = refits.outputs_without(self._refit, column, self._pool, cells, run.threads)
            found[column] = comparison.importance(comparison.harms(outputs))
            seconds = time.monotonic() - started
        return found, comparison.metric.name, self._words(comparison, "the model is trained without a column")

    def _seconds_to_score_a_row(self) -> float:
        """Once for every column. It is dear for ranks of many classes."""
        trial = self._comparison(self._pool.cells[: 5 * _MIN_ROWS])
        started = time.thread_time()
        trial.harms(trial.intact[::-1])
        return len(self._pool.names) * (time.thread_time() - started) / len(trial.intact)

    def _comparison(self, cells: np.ndarray) -> Comparison:
        """By the study's metric or, where these rows leave it undefined, by the task's usual loss."""
        data, rows, intact = self._data, self._rows[: len(cells)], self._oracle(cells)
        scored = (
            data.target.y[rows],
            intact,
            data.splits.units[rows],
            self._rng,
            data.target.weights_of(rows),
        )
        comparison = Comparison(replace(data.scorer, class_factors=self._oracle.blend.class_factors), *scored)
        usual = METRICS["log_loss" if data.target.classes else "rmse"]
        return comparison if comparison.is_defined else Comparison(usual, *scored)

    def _words(self, comparison: Comparison, change: str) -> str:
        metric = comparison.metric
        return (
            f"The {'rise' if metric.sign == 1 else 'fall'} in {metric.label} on {len(comparison.intact):,} "
            f"held-out rows of the search when {change}, with 95% intervals. Measured on {self._refit.words}."
        )


def ranked(found: dict[str, Estimate], unused: Sequence[str]) -> list[dict[str, Any]]:
    every = found | dict.fromkeys(unused, Estimate(0.0, (0.0, 0.0)))
    rows = [
        {
            "feature": name,
            "importance": each.value,
            "interval": each.interval if np.isfinite(each.interval[0]) else None,
        }
        for name, each in every.items()
    ]
    return sorted(rows, key=lambda row: -row["importance"])


def headline(importances: Sequence[dict[str, Any]]) -> str:
    """It stops at the first doubtful column: among many, some further down look sure by chance."""
    leading = takewhile(lambda each: each["interval"] and each["interval"][0] > 0, importances)
    sure = [each["feature"] for each in leading]
    if not sure:
        return "No single column stands out on the held-out rows."
    return f"The winner relies most on {', then '.join(sure[:_MAX_NAMED])}."


def tree_importances(oracle: Oracle, shuffled: dict[str, Estimate]) -> list[dict[str, Any]]:
    """Each column's share of the shipped trees' gain, over the members by their weights."""
    pool, shares = oracle.pool, np.zeros(len(oracle.pool.names))
    for member, weight in zip(oracle.members, oracle.blend.weights, strict=True):
        for predictor in member.predictors:
            if (gains := own_importance(predictor, len(pool.owners))) is not None and gains.sum() > 0:
                shares += pool.by_column(gains / gains.sum()) * weight / len(member.predictors)
    if not shares.any():
        return []
    shares /= shares.sum()
    distinct = np.array([len(np.unique(cells)) for cells in pool.cells.T])
    marks = inflated(shares, distinct, [shuffled[name] for name in pool.names])
    return [
        {"feature": pool.names[at], "share": shares[at], "inflated": marks[at]}
        for at in np.argsort(-shares, kind="stable")
    ]
