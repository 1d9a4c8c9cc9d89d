"""Explanations of a table's winner, within a time bound."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ...contender import Run
from ...errors import InputError
from ...explaining import charts, curves, reliance
from ...explaining.attribution import Attributor
from ...explaining.one_row import explain_row
from ...explaining.pool import Oracle, Pool
from ...explaining.refits import Refit, Refits
from ...explaining.result import Explanation, RowExplanation
from ...families.estimator import Estimator
from ...findings import Finding
from ...formatting import listed
from ...predictors.estimator import Fitted
from ...problem import ContenderTrials, Problem
from ...settings import path_of
from .inputs import Inputs, own_columns
from .model import TableModel
from .problem import Table

_MAX_HELD_OUT, _MAX_BACKGROUND = 5000, 2000
_PREDICTIONS = 16_000
"""For each step of an explanation that is given no time of its own. Shuffling gets twice as many."""


class TableExplainer:
    """Each method sizes its samples to end by `run.deadline`, and tells `say` of each step."""

    def __init__(self, problem: Table, model: TableModel, say: Callable[[str], None], *, quick: bool) -> None:
        """Unless it is `quick`, only the time and the usefulness of a sample limit its size."""
        self.problem, self.model, self.say = problem, model, say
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
        target, rng = self.problem.target, np.random.default_rng(0)
        refits, refit = self._refit(searches, run.share(0.4))
        self.say("Shuffling each column")
        shuffled, metric, method = self._held_out(refits, refit, run).shuffled(run.share(0.5))
        importances = reliance.ranked(shuffled, self._unused(shuffled))

        self.say("Tracing partial dependence")
        oracle = self._oracle(self._pool(self._background()), run)
        pool, background = oracle.pool, np.arange(len(oracle.pool.cells))
        traced = curves.dependence(
            oracle, background, [each["feature"] for each in importances], run.share(0.25)
        )
        self.say("Working out SHAP values")
        found = Attributor(oracle, target, background).many(run, rng)

        shares, notes = reliance.tree_importances(oracle, shuffled), []
        findings: list[Finding] = [charts.importance_chart("Permutation importance", importances, method)]
        findings += [charts.tree_listing(shares, importances)] if shares else []
        findings += charts.shap_summaries(found, pool.columns) if found else []
        findings += [curves.chart(each, target, rng) for each in traced]
        if unused := self._unused(shuffled):
            notes.append(f"The model takes no notice of {listed(unused)}.")
        if not found:
            notes.append("There was no time for a SHAP summary; give more with --time.")
        explanation = Explanation(
            importances=importances,
            metric=metric,
            summary=reliance.headline(importances),
            method=method,
            tree_importances=shares,
            dependence=[curves.averages(each, target) for each in traced],
            notes=notes,
            findings=[asdict(finding) for finding in findings],
        )
        if not found:
            return explanation
        sizes = dict(zip(pool.names, np.abs(found.shapley.values).mean(axis=(0, 2)), strict=True))
        sizes = sorted((sizes | dict.fromkeys(unused, 0.0)).items(), key=lambda item: -item[1])
        return replace(
            explanation,
            shap_importances=[{"feature": name, "mean_absolute": size} for name, size in sizes],
            shap_scale=found.scale.words(1 if len(target.classes) == 2 else None),
            shap_method=found.method,
        )

    def without_columns(
        self, searches: Sequence[ContenderTrials], order: Sequence[str], run: Run
    ) -> Explanation:
        used = self.model.columns if self._has_pipeline else self.model.schema.columns
        order = [name for name in order if name in used]
        refits, refit = self._refit(searches, run.share(0.7 / (len(order) + 1)))
        found, metric, method = self._held_out(refits, refit, run).dropped(refits, order, run, self.say)
        importances = reliance.ranked(found, self._unused(used))
        left = [name for name in order if name not in found]
        return Explanation(
            importances=importances,
            metric=metric,
            method=method,
            notes=[f"There was no time to train without {listed(left)}; give more with --time."] * bool(left),
            findings=[asdict(charts.importance_chart("Drop-column importance", importances, method))],
        )

    def row(self, number: int | None, run: Run, *, rows: Any, options: Any, label: Any) -> RowExplanation:
        if label is not None and not self.model.classes:
            raise InputError(f"{self.problem.target.name!r} holds numbers, so there is no class {label!r}.")
        if rows is None:
            number = _checked(number, len(self.problem.labelled), "The study's data has")
            first, notes = self._own_row(number)
        else:
            inputs, _ = self.model.read(rows, options=options)
            number = _checked(number, len(inputs.matrix), "The new rows have")
            first, notes = self._one_of(inputs, number)
        self.say("Working out SHAP values and LIME")
        matrix, frame = self._taken(self._background())
        if frame is not None and first[1] is not None:
            frame = self.model.with_categories(pd.concat([first[1], frame], ignore_index=True))
        oracle = self._oracle(Pool(self.model.schema, np.vstack([first[0], matrix]), frame), run, 2)
        found = explain_row(oracle, self.problem.target, self.model.columns, number, label, run)
        return replace(found, notes=[*notes, *found.notes])

    def _own_row(self, number: int) -> tuple[tuple[np.ndarray, pd.DataFrame | None], list[str]]:
        """Rows count as in the user's file, although the problem lacks those without a target."""
        labelled, settings = self.problem.labelled, self.problem.settings
        if labelled[number]:
            return self._taken(np.array([labelled[:number].sum()])), []
        if not (path := path_of(settings.data)):
            raise InputError(f"Row {number} has no target, so the study lacks it. Pass the table as rows=.")
        return self._one_of(self.model.read(path, options=settings.options)[0], number)

    def _one_of(
        self, inputs: Inputs, number: int
    ) -> tuple[tuple[np.ndarray, pd.DataFrame | None], list[str]]:
        one, schema = Inputs(inputs.frame.iloc[[number]], inputs.matrix[[number]]), self.model.schema
        frame = own_columns(schema, one, self.model.columns) if self._has_pipeline else None
        return (one.matrix, frame), schema.encode(one.frame).notes

    @property
    def _has_pipeline(self) -> bool:
        return any(member.takes_columns for member in self.model.members)

    def _unused(self, used: Sequence[str] | dict[str, Any]) -> list[str]:
        return [name for name in self.model.columns if name not in used]

    def _background(self) -> np.ndarray:
        """A sample in which each row is as likely as its weight says."""
        rows = self.problem.rows(self.problem.dataset.encoded, self.problem.splits.final)
        # Without labels, since some are sealed.
        rows = replace(rows, shape=replace(rows.shape, classes=0)).resampled()
        return np.random.default_rng(0).permutation(rows.indices)[:_MAX_BACKGROUND]

    def _taken(self, rows: np.ndarray) -> tuple[np.ndarray, pd.DataFrame | None]:
        encoded, own = self.problem.dataset.encoded, self.problem.dataset.own_columns
        return encoded.take(rows), own.take(rows) if own and self._has_pipeline else None

    def _pool(self, rows: np.ndarray) -> Pool:
        return Pool(self.model.schema, *self._taken(rows))

    def _oracle(self, pool: Pool, run: Run, share: float = 1.0) -> Oracle:
        return Oracle(pool, self.model.members, self.model.blend, run.threads, share * self._limit)

    def _refit(self, searches: Sequence[ContenderTrials], run: Run) -> tuple[Refits, Refit]:
        self.say("Training the winner again on one fold")
        known = [self.model.family_of(member, self.problem.families) for member in self.model.members]
        refits = Refits(self.problem, self.model, known, searches)
        return refits, refits.within(run)

    def _held_out(self, refits: Refits, refit: Refit, run: Run) -> reliance.HeldOut:
        rows = np.random.default_rng(0).permutation(refits.held_out)[:_MAX_HELD_OUT]
        oracle = Oracle(
            self._pool(rows), [*refit.members.values()], refit.blend, run.threads, 2 * self._limit
        )
        return reliance.HeldOut(self.problem, oracle, rows, refit)


def _checked(number: int | None, rows: int, whose: str) -> int:
    if number is None and rows == 1:
        return 0
    if not isinstance(number, Integral) or not 0 <= number < rows:
        wrong = "" if number is None else f"There is no row {number!r}. "
        raise InputError(f"{wrong}{whose} {rows:,} rows: name one with --row, from 0 to {rows - 1}.")
    return int(number)
