"""What may ship: one trial, or a blend of several that is chosen from their out-of-fold predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.learning.blending import Blend, greedy_weights, stack
from ...algorithms.statistics.metrics import MeanLoss
from ...algorithms.statistics.splitting import deal
from .contender import Candidate
from .cross_validation import CrossValidation

MAX_MEMBERS = 10
_CROSS_FITS = 10
_OWN_LOSSES = ("mae", "rmsle", "mape", "pinball")
_MAX_ROWS, _MAX_CELLS = 20_000, 100_000
_MAX_CELLS_TO_FORECAST = 6000


@dataclass(frozen=True)
class Recipe:
    members: Sequence[Candidate]
    """The weightiest first."""
    blend: Blend
    search_score: float = math.nan

    @classmethod
    def of(cls, only: Candidate) -> "Recipe":
        return cls([only], Blend([1.0]), only.trial.value)

    @property
    def seconds_to_refit(self) -> float:
        return sum(each.seconds_to_refit for each in self.members)

    def outputs(self, rows: str) -> np.ndarray:
        """`rows` is "sealed" or "out_of_fold"."""
        return self.blend(np.stack([each.arrays[rows] for each in self.members]))

    def keeping(self, places: Sequence[int]) -> "Recipe":
        """Some of the members, which share out the weight of the others."""
        weights = np.array(self.blend.weights)
        kept = weights[places] * weights.sum() / weights[places].sum()
        return replace(
            self,
            members=[self.members[at] for at in places],
            blend=replace(self.blend, weights=kept.tolist()),
        )


class Pool:
    """Candidates for a blend whose refits may cost `allowance` seconds in all."""

    def __init__(
        self, data: CrossValidation, candidates: Sequence[Candidate], allowance: float = math.inf
    ) -> None:
        self._data, self._allowance, self._candidates = data, allowance, candidates
        self._outputs = np.stack([each.arrays["out_of_fold"] for each in candidates])
        self._costs = np.array([each.seconds_to_refit for each in candidates])
        self._y = data.held_out_labels
        self._shuffled = np.random.default_rng(0).permutation(len(self._y))
        self._most_rows = min(_MAX_ROWS, _MAX_CELLS // self._outputs.shape[2])

    def forecast(self) -> Recipe:
        """Roughly the `ensemble`, quickly enough to be asked during the search."""
        everyone = np.arange(len(self._candidates))
        rows = self._shuffled[: max(_MAX_CELLS_TO_FORECAST // self._outputs.shape[2], 1000)]
        return self._recipe(everyone, Blend(self._select(everyone, rows).tolist()))

    def blends(self, *, scored: bool) -> dict[str, Recipe]:
        """The members are chosen on all rows, as a best trial is. The score's weights never saw its rows."""
        data, rows = self._data, self._shuffled[: self._most_rows]
        weights = self._select(np.arange(len(self._candidates)), rows)
        members = np.flatnonzero(weights)
        whole = self._fit(members, rows, weights[members])
        recipes = {name: self._recipe(members, blend) for name, blend in whole.items() if any(blend.weights)}
        if not scored:
            return recipes
        units = data.splits.units[data.held_out]
        part = deal(units, np.zeros(len(units), int), _CROSS_FITS, np.random.default_rng(1))
        if len(members) < 2 or part.max() < 1:
            return {}
        cross_fitted = {name: np.empty(self._outputs.shape[1:]) for name in whole}
        for each in np.unique(part):
            others = self._shuffled[part[self._shuffled] != each][: self._most_rows]
            for name, blend in self._fit(members, others, self._select(members, others)).items():
                cross_fitted[name][part == each] = blend(self._outputs[members][:, part == each])
        return {
            name: replace(recipe, search_score=data.search_score(cross_fitted[name]))
            for name, recipe in recipes.items()
        }

    def _select(self, members: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scorer, loss = self._data.scorer, "log" if self._data.shape.classes else "squared"
        return greedy_weights(
            self._outputs[np.ix_(members, rows)],
            self._y[rows],
            loss=scorer.losses if isinstance(scorer, MeanLoss) and scorer.name in _OWN_LOSSES else loss,
            costs=self._costs[members],
            allowance=self._allowance,
            most_members=MAX_MEMBERS,
            row_weights=self._weights(rows),
        )

    def _fit(self, members: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> dict[str, Blend]:
        blends = {"ensemble": Blend(weights.tolist())}
        # In time, a meta-learner would fit the drift of the scored stretch, which the future does not repeat.
        # Nor would least squares keep the offsets that suit a quantile.
        if not (self._data.splits.is_forward or self._data.fits_a_line):
            outputs, classes = self._outputs[np.ix_(members, rows)], bool(self._data.shape.classes)
            blends["stack"] = stack(outputs, self._y[rows], classes=classes, row_weights=self._weights(rows))
        return blends

    def _weights(self, rows: np.ndarray) -> np.ndarray | None:
        return self._data.target.weights_of(self._data.held_out[rows])

    def _recipe(self, members: np.ndarray, blend: Blend) -> Recipe:
        weights = np.array(blend.weights)
        kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        candidates = [self._candidates[at] for at in members[kept]]
        return Recipe(candidates, replace(blend, weights=weights[kept].tolist()))
