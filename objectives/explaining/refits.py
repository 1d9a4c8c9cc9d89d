"""The winner trained again on the search rows alone: the shipped model has seen the sealed ones."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...algorithms.learning.blending import Blend
from .. import families
from ..contender import Run
from ..errors import InputError
from ..families.estimator import Estimator, Fitted
from ..problem import ContenderTrials
from ..problems.table.model import TableModel
from ..problems.table.problem import Table
from ..supervised.family import Family
from ..supervised.fitting import refit
from ..supervised.member import Member
from ..supervised.rows import Features, Rows

_MIN_ROWS = 1000
_MIN_SECONDS = 0.5


@dataclass(frozen=True)
class Refit:
    members: dict[int, Member]
    """By their places in the shipped model."""
    blend: Blend
    rows: int
    words: str


class Refits:
    def __init__(self, problem: Table, model: TableModel, entrants: Sequence[ContenderTrials]) -> None:
        self._problem, self._model = problem, model
        self._families = [self._family(member) for member in model.members]
        self._trials = {entrant.name: entrant.trials for entrant in entrants}

    def within(self, run: Run) -> Refit:
        """Members give way, the lightest first, and then rows. No fit is cut short."""
        model, searched = self._model, len(self._problem.splits.search)
        weights, rows = model.blend.weights, searched
        first, *others = np.argsort(np.negative(weights), kind="stable").tolist()
        while rows > _MIN_ROWS and self._seconds(first, rows) > max(run.seconds_left, _MIN_SECONDS):
            rows = max(int(rows / 1.5), _MIN_ROWS)
        started, members = time.monotonic(), {first: self._fit(first, rows, run.threads)}
        for at in others:
            # The search may have run at another pace. A second on each side allows for imports.
            pace = (time.monotonic() - started + 1) / (sum(self._seconds(each, rows) for each in members) + 1)
            if pace * self._seconds(at, rows) < run.seconds_left:
                members[at] = self._fit(at, rows, run.threads)
        share = sum(weights[at] for at in members) / sum(weights)
        who = "the winner"
        if len(members) < len(weights):
            who = f"{len(members)} of the winner's {len(weights)} members ({share:.0%} of its weight)"
        part = f"{rows:,} of the" if rows < searched else "the"
        blend = replace(model.blend, weights=[weights[at] / share for at in members])
        return Refit(members, blend, rows, f"{who}, trained again on {part} {searched:,} search rows")

    def without(self, refit: Refit, column: str, threads: int) -> list[Member]:
        """The same fits with `column` held constant. A pipeline that names the column still finds it."""
        return [self._fit(at, refit.rows, threads, column) for at in refit.members]

    def flattened(self, values: Any, column: str) -> Any:
        """`values`, encoded or the user's own, with the same cell of `column` in every row."""
        if not isinstance(values, np.ndarray):
            table = self._problem.dataset.own_columns
            assert table
            own = table.values[column]
            return values.assign(**{column: own.array.take(np.full(len(values), own.notna().argmax()))})
        return np.where([each.column == column for each in self._model.schema.features], 0, values)

    def _fit(self, at: int, count: int, threads: int, column: str | None = None) -> Member:
        problem, member, family = self._problem, self._model.members[at], self._families[at]
        features = problem.features(family, member.params)
        train = family.sample(problem.rows(features, problem.splits.search).at_most(count))
        if column is not None:
            flat = Features(self.flattened(train.values, column), features.levels)
            train = Rows(flat, np.arange(len(train)), train.y, train.shape)
        return refit(family, member, train, problem.threaded(Run(threads)))

    def _growth(self, at: int, rows: int) -> float:
        most = self._families[at].most_rows(self._problem.shape) or np.inf
        return min(rows, most) / min(self._problem.fold_rows, most)

    def _seconds(self, at: int, rows: int) -> float:
        """From what the member's trial measured."""
        member = self._model.members[at]
        own = (
            each
            for each in self._trials.get(member.family, ())
            if each.params.items() <= member.params.items()
        )
        seconds = next((each.details.get("fit_seconds", each.seconds) for each in own), 0.0)
        return seconds * self._growth(at, rows) ** self._families[at].cost_power

    def _family(self, member: Member) -> Family:
        if isinstance(fitted := member.predictors[0], Fitted):
            return Estimator(fitted.estimator, encode=not member.takes_columns)
        known = {**families.built_in(), **self._problem.families}
        if member.family not in known:
            raise InputError(
                f"The contender {member.family!r} was given in Python. Call tune() with it again, "
                "and explain the study that it returns."
            )
        return known[member.family]
