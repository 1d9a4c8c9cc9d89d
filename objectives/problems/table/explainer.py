"""Explanations of a table's winner, within a time bound."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...contender import Run
from ...errors import InputError
from ...explaining import curves, summaries
from ...explaining.attribution import Attributor
from ...explaining.held_out import HeldOut
from ...explaining.one_row import by_size, explain_row
from ...explaining.pool import Pool, PoolModel
from ...explaining.result import Explanation, RowExplanation
from ...families.estimator import Estimator
from ...findings import Finding
from ...formatting import cell, listed
from ...predictors.estimator import Fitted
from ...problem import ContenderTrials, Problem
from ...settings import path_of
from .inputs import Inputs, own_columns
from .model import TableModel
from .problem import Table

_MAX_BACKGROUND = 2000
_PREDICTIONS = 16_000
"""For each step of an explanation that is given no time of its own. Shuffling gets twice as many."""

# Each step's share of the time that is left when the step begins.
_TRAINING_SHARE = 0.4
_SHUFFLING_SHARE = 0.5
_DEPENDENCE_SHARE = 0.25
_ALL_DROPS_SHARE = 0.7
"""Divided among the trainings of drop-column importance: one for each column, and one with all."""
_FEWEST_TRAINING_SHARE = 0.1


class _Row(NamedTuple):
    """One row to explain."""

    matrix: np.ndarray
    frame: pd.DataFrame | None
    """The user's own columns, if a pipeline takes them."""
    notes: list[str]
    exposure: float
    """Divided by the mean exposure."""


class TableExplainer:
    """Each method sizes its samples to end by `run.deadline`, and tells `say` of each step."""

    def __init__(self, problem: Table, model: TableModel, say: Callable[[str], None], *, quick: bool) -> None:
        """Unless it is `quick`, only the time and the usefulness of a sample limit its size."""
        self.problem = problem
        self.model = model
        self.say = say
        problem.prepare_for(model)
        self._limit = _PREDICTIONS if quick else np.inf

    @classmethod
    def read_problem(cls, spec: dict[str, Any], model: TableModel, data: Any) -> Problem:
        """Like `Problem.from_spec`, but the contenders need not be at hand."""
        fits = [member.predictors[0] for member in model.members if member.takes_columns]
        # Any pipeline among the contenders makes the table keep its own columns.
        pipelines = [
            Estimator(fit.estimator, name="(fitted)", encode=False) for fit in fits if isinstance(fit, Fitted)
        ]
        return Table.from_spec(spec, contenders=["baseline", *pipelines[:1]], data=data)

    def overall(self, searches: Sequence[ContenderTrials], run: Run) -> Explanation:
        """Explain the model as a whole: permutation importance, partial dependence and SHAP values."""
        target = self.problem.target
        rng = np.random.default_rng(0)
        held_out = self._held_out(searches, run.share(_TRAINING_SHARE))
        self.say("Shuffling each column")
        shuffled, *how = held_out.shuffled(run.share(_SHUFFLING_SHARE))
        ranked = summaries.ranking("Permutation importance", self.model.columns, shuffled, *how)

        self.say("Tracing partial dependence")
        pool = self._pool(self._background())
        model = PoolModel(pool, self.model.members, self.model.blend, run.threads, self._limit)
        by_importance = [entry["feature"] for entry in ranked.importances]
        traced = curves.dependence(model, by_importance, run.share(_DEPENDENCE_SHARE))
        self.say("Working out SHAP values")
        shap = Attributor(model, target, np.arange(len(pool.cells))).many(run, rng)

        shares = summaries.tree_importances(model, shuffled)
        unused = self._unused(pool.names)
        findings: list[Finding] = []
        if shares:
            findings.append(summaries.tree_listing(shares, shuffled))
        notes = []
        if unused:
            notes.append(f"The model takes no notice of {listed(unused)}.")
        notes += self._exposure_notes()
        if shap:
            findings += summaries.shap_summaries(shap, pool.columns)
            sizes = by_size(pool.names, np.abs(shap.shapley.values).mean(axis=(0, 2)), unused)
            explained_class = 1 if len(target.classes) == 2 else None
            ranked = replace(
                ranked,
                shap_importances=[{"feature": name, "mean_absolute": size} for name, size in sizes.items()],
                shap_scale=shap.scale.words(explained_class),
                shap_method=shap.method,
            )
        else:
            notes.append("There was no time for a SHAP summary; give more with --time.")
        findings += [curves.chart(curve, target, rng) for curve in traced]
        return replace(
            ranked,
            tree_importances=shares,
            dependence=[curves.averages(curve, target) for curve in traced],
            notes=notes,
            findings=[*ranked.findings, *map(asdict, findings)],
        )

    def without_columns(
        self, searches: Sequence[ContenderTrials], order: Sequence[str], run: Run
    ) -> Explanation:
        """Drop-column importance: train again without each column, in `order`."""
        used = self._used_columns
        order = [name for name in order if name in used]
        held_out = self._held_out(searches, run.share(_ALL_DROPS_SHARE / (len(order) + 1)))
        dropped, *how = held_out.dropped(order, run, self.say)
        ranked = summaries.ranking("Drop-column importance", self._unused(used), dropped, *how)
        if left := [name for name in order if name not in dropped]:
            ranked.notes.append(f"There was no time to train without {listed(left)}; give more with --time.")
        return ranked

    def fewest(self, searches: Sequence[ContenderTrials], order: Sequence[str], run: Run) -> Explanation:
        """Find how few of the columns in `order` the model needs."""
        used = self._used_columns
        held_out = self._held_out(searches, run.share(_FEWEST_TRAINING_SHARE))
        fewest, is_done = held_out.fewest([name for name in order if name in used], run, self.say)
        notes = []
        if not is_done:
            notes.append("There was no time to try still fewer columns; give more with --time.")
        return Explanation(importances=[], fewest=fewest, notes=notes)

    def row(self, number: int | None, run: Run, *, rows: Any, options: Any, label: Any) -> RowExplanation:
        """Explain the prediction for row `number` of `rows`, or else of the study's data."""
        if label is not None and not self.model.classes:
            raise InputError(f"{self.problem.target.name!r} holds numbers, so there is no class {label!r}.")
        if rows is None:
            number = _checked(number, len(self.problem.dataset.labelled), "The study's data has")
            row = self._own_row(number)
        else:
            inputs, _ = self.model.read(rows, options=options)
            number = _checked(number, len(inputs.matrix), "The new rows have")
            row = self._one_of(inputs, number)
        self.say("Working out SHAP values and LIME")
        matrix, frame = self._taken(self._background())
        # The row goes first in the pool, before the background.
        if frame is not None and row.frame is not None:
            frame = self.model.with_categories(pd.concat([row.frame, frame], ignore_index=True))
        pool = Pool(self.model.encoder, np.vstack([row.matrix, matrix]), frame)
        blend = self.model.blend
        weights = [row.exposure * weight for weight in blend.weights]
        blend = replace(blend, weights=weights, offset=row.exposure * blend.offset)
        model = PoolModel(pool, self.model.members, blend, run.threads, 2 * self._limit)
        columns = [name for name in self.model.columns if name != self.problem.settings.exposure]
        explanation = explain_row(model, self.problem.target, columns, number, label, run)
        notes = [*row.notes, *explanation.notes, *self._exposure_notes(row.exposure)]
        return replace(explanation, notes=notes)

    def _exposure_notes(self, times_the_mean: float = 1.0) -> list[str]:
        exposure = self.model.exposure
        if not exposure:
            return []
        size = f"{exposure.column} = {cell(times_the_mean * exposure.mean)}"
        return [f"All predictions here are for {size}, and grow in proportion to it."]

    def _own_row(self, number: int) -> _Row:
        """Rows count as in the user's file, although the problem lacks those without a target."""
        labelled = self.problem.dataset.labelled
        settings = self.problem.settings
        if labelled[number]:
            place = labelled[:number].sum()
            matrix, frame = self._taken(np.array([place]))
            return _Row(matrix, frame, [], _exposure_at(self.problem.target.exposure, place))
        path = path_of(settings.data)
        if not path:
            raise InputError(f"Row {number} has no target, so the study lacks it. Pass the table as rows=.")
        inputs, _ = self.model.read(path, options=settings.options)
        return self._one_of(inputs, number)

    def _one_of(self, inputs: Inputs, number: int) -> _Row:
        """The row encoded, in the user's own columns if a pipeline takes them, and notes on its cells."""
        one = inputs.take(np.array([number]))
        encoder = self.model.encoder
        frame = own_columns(encoder, one, self.model.columns) if self._has_pipeline else None
        exposure = _exposure_at(self.model.exposure_of(one), 0)
        return _Row(one.matrix, frame, encoder.encode(one.sheet).notes, exposure)

    @property
    def _used_columns(self) -> list[str]:
        return self.model.columns if self._has_pipeline else self.model.encoder.columns

    @property
    def _has_pipeline(self) -> bool:
        return any(member.takes_columns for member in self.model.members)

    def _unused(self, used: Sequence[str]) -> list[str]:
        return [name for name in self.model.columns if name not in [*used, self.problem.settings.exposure]]

    def _background(self) -> np.ndarray:
        """A sample in which each row is as likely as its weight says."""
        rows = self.problem.validation.rows(self.problem.dataset.encoded, self.problem.splits.final)
        # Without labels, since some are sealed.
        rows = replace(rows, shape=replace(rows.shape, classes=0)).resampled()
        return np.random.default_rng(0).permutation(rows.indices)[:_MAX_BACKGROUND]

    def _taken(self, rows: np.ndarray) -> tuple[np.ndarray, pd.DataFrame | None]:
        """The rows encoded, and in the user's own columns if a pipeline takes them."""
        dataset = self.problem.dataset
        matrix = dataset.encoded.take(rows)
        if dataset.own_columns and self._has_pipeline:
            return matrix, dataset.own_columns.take(rows)
        return matrix, None

    def _pool(self, rows: np.ndarray) -> Pool:
        return Pool(self.model.encoder, *self._taken(rows))

    def _held_out(self, searches: Sequence[ContenderTrials], run: Run) -> HeldOut:
        self.say("Training the winner again on one fold")
        known = [self.model.family_of(member, self.problem.roster.families) for member in self.model.members]
        held_out = HeldOut(self.problem.validation, self.model, known, searches, self._pool)
        held_out.train(run, 2 * self._limit)
        return held_out


def _exposure_at(exposure: np.ndarray | None, row: int) -> float:
    return 1.0 if exposure is None else float(exposure[row])


def _checked(number: int | None, rows: int, whose: str) -> int:
    """The row's number, which may be left out if there is only one row."""
    if number is None and rows == 1:
        return 0
    if not isinstance(number, Integral) or not 0 <= number < rows:
        wrong = "" if number is None else f"There is no row {number!r}. "
        raise InputError(f"{wrong}{whose} {rows:,} rows: name one with --row, from 0 to {rows - 1}.")
    return int(number)
