"""How much the winner's score on the sealed rows rests on each column."""

import time
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from ...algorithms.explaining.importance import (
    Comparison,
    Importance,
    changes_per_row,
    inflated,
    permutation_importance,
)
from ..contender import Run
from ..problems.table.problem import Table
from .additive import own_importance
from .pool import Oracle, Pool
from .refits import Refit, Refits

_SECONDS_BETWEEN_LINES = 5.0
_MIN_ROWS, _MAX_NAMED = 60, 3
_MIN_REPEATS, _MAX_REPEATS, _ROWS_TIMES_REPEATS = 3, 30, 10_000


class Sealed:
    """A model that has not seen the sealed rows, on as many of them as it can score in time."""

    def __init__(self, problem: Table, pool: Pool, rows: np.ndarray, refit: Refit, threads: int) -> None:
        """`pool` holds the problem's `rows`, which are sealed and in random order."""
        self._problem, self._pool, self._rows, self._refit = problem, pool, rows, refit
        self._oracle = Oracle(pool, list(refit.members.values()), refit.blend, threads)
        self._rng = np.random.default_rng(0)

    def shuffled(self, run: Run) -> tuple[dict[str, Importance], str, str]:
        """The importances, their metric, and how they were measured."""
        seconds = self._seconds_a_row()
        passes = min(0.9 * run.seconds_left / seconds, _MAX_REPEATS * len(self._rows))
        cells = self._pool.cells[: max(int(passes), _MIN_ROWS)]
        wanted = np.clip(_ROWS_TIMES_REPEATS // len(cells), _MIN_REPEATS, _MAX_REPEATS)
        repeats = int(np.clip(passes / len(cells), 1, wanted))
        comparison = self._comparison(cells)
        found = permutation_importance(self._oracle, cells, comparison, repeats=repeats, rng=self._rng)
        times = "once" if repeats == 1 else f"{repeats} times"
        words = self._words(comparison, f"a column is shuffled ({times})")
        return dict(zip(self._pool.names, found, strict=True)), comparison.metric.name, words

    def dropped(
        self, refits: Refits, order: Sequence[str], run: Run, say: Callable[[str], None]
    ) -> tuple[dict[str, Importance], str, str]:
        """As `shuffled`, for the columns in `order` until time runs out."""
        affordable = self._oracle.affordable(0.25 * run.seconds_left / len(order))
        cells = self._pool.cells[: max(int(affordable), 5 * _MIN_ROWS)]
        comparison, found, seconds, said = self._comparison(cells), {}, 0.0, -np.inf
        for column in order:
            if found and seconds > run.seconds_left:
                break
            started, outputs = time.monotonic(), []
            if started > said + _SECONDS_BETWEEN_LINES:
                say(f"Training without each column: {len(found):,} of {len(order):,} done")
                said = started
            for member in refits.without(self._refit, column, run.threads):
                values = refits.flattened(self._pool.values(cells, own_columns=member.takes_columns), column)
                outputs.append(member.outputs(values, run.threads))
            found[column] = comparison.importance(comparison.harms(self._refit.blend(np.stack(outputs))))
            seconds = time.monotonic() - started
        return found, comparison.metric.name, self._words(comparison, "the model is trained without a column")

    def _seconds_a_row(self) -> float:
        """To shuffle every column once: predicting, and scoring, which is dear for ranks of many classes."""
        predicting = (changes_per_row(self._pool.cells) + 1) / self._oracle.affordable(1.0)
        trial = self._comparison(self._pool.cells[: 5 * _MIN_ROWS])
        started = time.thread_time()
        trial.harms(trial.intact[::-1])
        return predicting + len(self._pool.names) * (time.thread_time() - started) / len(trial.intact)

    def _comparison(self, cells: np.ndarray) -> Comparison:
        """By the study's metric or, where these rows leave it undefined, by the task's usual loss."""
        problem, rows, intact = self._problem, self._rows[: len(cells)], self._oracle(cells)
        scored = (problem.target.y[rows], intact, problem.splits.units[rows], self._rng)
        comparison = Comparison(problem.scorer, *scored)
        return comparison if comparison.is_defined else Comparison(problem.target.metric(None), *scored)

    def _words(self, comparison: Comparison, change: str) -> str:
        scored, sealed = len(comparison.intact), len(self._problem.splits.sealed)
        metric, part = comparison.metric, f"{scored:,} of the" if scored < sealed else "the"
        return (
            f"The {'rise' if metric.sign == 1 else 'fall'} in {metric.label} on {part} {sealed:,} sealed "
            f"rows when {change}, with 95% intervals. Measured on {self._refit.words}."
        )


def ranked(found: dict[str, Importance], unused: Sequence[str]) -> list[dict[str, Any]]:
    every = found | dict.fromkeys(unused, Importance(0.0, (0.0, 0.0)))
    rows = [
        {"feature": name, "importance": each.value, "interval": each.interval} for name, each in every.items()
    ]
    return sorted(rows, key=lambda row: -row["importance"])


def headline(importances: Sequence[dict[str, Any]]) -> str:
    """It stops at the first doubtful column: among many, some further down look sure by chance."""
    leading = takewhile(lambda each: each["interval"] and each["interval"][0] > 0, importances)
    sure = [each["feature"] for each in leading]
    if not sure:
        return "No single column stands out on the sealed rows."
    return f"The winner relies most on {', then '.join(sure[:_MAX_NAMED])}."


def tree_importances(pool: Pool, shuffled: dict[str, Importance]) -> list[dict[str, Any]]:
    """Each column's share of the shipped trees' gain, over the members by their weights."""
    model, shares = pool.model, np.zeros(len(pool.names))
    for member, weight in zip(model.members, model.blend.weights, strict=True):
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
