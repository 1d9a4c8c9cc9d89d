"""The winner trained again on one fold, so that it has rows to be scored on that are not sealed."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.learning.blending import Blend
from ..contender import Run
from ..problem import ContenderTrials
from ..supervised.contender import Details
from ..supervised.cross_validation import CrossValidation
from ..supervised.family import Family
from ..supervised.fitting import growth, refit
from ..supervised.member import Member
from ..supervised.model import SupervisedModel
from ..supervised.rows import Features
from .pool import Pool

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
    def __init__(
        self,
        data: CrossValidation,
        model: SupervisedModel,
        families: Sequence[Family],
        searches: Sequence[ContenderTrials],
    ) -> None:
        """`families` holds each member's. The searches' trials tell what a fit takes."""
        self._data, self._model, self._families = data, model, families
        self._trials = {search.name: search.trials for search in searches}
        self._train, self.held_out = data.splits.folds[-1]

    def within(self, run: Run) -> Refit:
        """Members give way, the lightest first, and then rows. No fit is cut short."""
        model, available = self._model, len(self._train)
        weights, rows = model.blend.weights, available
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
        part = f"{rows:,} of the" if rows < available else "the"
        blend = replace(model.blend, weights=[weights[at] / share for at in members])
        return Refit(
            members, blend, rows, f"{who}, trained again on {part} {available:,} training rows of a fold"
        )

    def outputs_without(
        self, refitted: Refit, column: str, pool: Pool, cells: np.ndarray, threads: int
    ) -> np.ndarray:
        """Of the same fits with `column` held constant. A pipeline that names the column still finds it."""
        outputs = []
        for at in refitted.members:
            features = self._data.features(self._families[at], self._model.members[at].params)
            flat = replace(features, values=pool.with_constant(features.values, column))
            member = self._fit(at, refitted.rows, threads, flat)
            values = pool.with_constant(pool.values(cells, own_columns=member.takes_columns), column)
            outputs.append(member.outputs(values, threads))
        return refitted.blend(np.stack(outputs))

    def _fit(self, at: int, rows: int, threads: int, features: Features | None = None) -> Member:
        member, family = replace(self._model.members[at], effort=1.0), self._families[at]
        train = self._data.rows(features or self._data.features(family, member.params), self._train)
        return refit(family, member, train.at_most(rows), self._data.threaded(Run(threads)))

    def _seconds(self, at: int, rows: int) -> float:
        """From what the member's trial measured."""
        member, family = self._model.members[at], self._families[at]
        own = (
            each
            for each in self._trials.get(member.family, ())
            if each.params.items() <= member.params.items()
        )
        found = next((Details.from_attrs(each.details) for each in own), Details())
        more = growth(family, self._data.shape, rows, self._data.fold_rows)
        return (found.fit_seconds + found.feature_seconds) * more**family.cost_power
