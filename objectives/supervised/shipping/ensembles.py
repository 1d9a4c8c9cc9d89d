"""What may ship: one trial, or a blend chosen from out-of-fold predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....algorithms.learning.blending import Blend, greedy_weights, stack
from ....algorithms.statistics.metrics import MeanLoss
from ..search.candidate import Candidate
from ..search.cross_validation import CrossValidation
from .final_rungs import seconds_to_ship

MAX_MEMBERS = 10
_OWN_LOSSES = ("mae", "rmsle", "mape", "pinball", "poisson")
"""The metrics that a blend's weights are chosen by. For any other, it is the log loss or squared error."""
_MAX_ROWS = 20_000
_MAX_CELLS = 100_000
_MAX_ROWS_TO_FORECAST = 4000


@dataclass(frozen=True)
class Recipe:
    """Some trials, and how their outputs are blended."""

    members: Sequence[Candidate]
    """The weightiest first."""
    blend: Blend
    search_score: float = math.nan

    @classmethod
    def of(cls, only: Candidate) -> "Recipe":
        return cls([only], Blend([1.0]), only.trial.value)

    def held_out(self, data: CrossValidation) -> np.ndarray:
        """The row behind each out-of-fold prediction. A fit on a sample has its own."""
        return self.members[0].arrays.get("held_out", data.held_out)

    def outputs(self, rows: str) -> np.ndarray:
        """`rows` is "sealed" or "out_of_fold"."""
        return self.blend(np.stack([member.arrays[rows] for member in self.members]))

    def reweighted(self, data: CrossValidation, factors: Sequence[float]) -> "Recipe":
        """Scale each weight but keep their sum, drop members of no weight, sort the rest and score them."""
        if len(self.members) == 1 and not math.isnan(self.search_score):
            return self
        weights = np.multiply(self.blend.weights, factors)
        weights *= sum(self.blend.weights) / weights.sum()
        kept = sorted(np.flatnonzero(weights).tolist(), key=lambda place: -weights[place])
        blend = replace(self.blend, weights=weights[kept].tolist())
        recipe = Recipe([self.members[place] for place in kept], blend)
        return replace(recipe, search_score=data.search_score(recipe.outputs("out_of_fold")))


def blends(
    data: CrossValidation, pool: Sequence[Candidate], allowance: float = math.inf, *, quickly: bool = False
) -> dict[str, Recipe]:
    """Blends within `allowance` seconds of fits, and any latency limit. `quickly` gives a rough `ensemble`.

    They are chosen and scored on the same folds, as a best trial is. Cross-fitting their weights made a lucky
    single trial win on small tables, where the blend then did better on new rows.
    """
    outputs = np.stack([candidate.arrays["out_of_fold"] for candidate in pool])
    most_rows = min(_MAX_ROWS, _MAX_CELLS // outputs.shape[2])
    if quickly:
        most_rows = _MAX_ROWS_TO_FORECAST
    rows = np.random.default_rng(0).permutation(len(data.held_out))[:most_rows]
    y = data.held_out_labels[rows]
    row_weights = data.target.weights_of(data.held_out[rows])
    if isinstance(data.scorer, MeanLoss) and data.scorer.name in _OWN_LOSSES:
        loss = data.scorer.losses
    elif data.shape.classes:
        loss = "log"
    else:
        loss = "squared"
    weights = greedy_weights(
        outputs[:, rows],
        y,
        loss=loss,
        costs=np.array([[seconds_to_ship(data, candidate), candidate.row_seconds] for candidate in pool]),
        allowances=np.array([allowance, data.source.max_latency or math.inf]),
        max_members=MAX_MEMBERS,
        row_weights=row_weights,
    )
    chosen = np.flatnonzero(weights)
    by_name = {"ensemble": Blend(weights[chosen].tolist())}
    # In time, a meta-learner would fit the drift of the scored stretch, which the future does not repeat.
    # Nor would least squares keep the offsets that suit a quantile.
    if not (quickly or data.splits.is_forward or data.fits_a_line):
        start = weights[chosen]
        if not data.shape.classes:
            # Of numbers, weights that are shrunk towards equal ones hold a little better on new rows.
            start = np.full(len(chosen), 1 / len(chosen))
        by_name["stack"] = stack(outputs[np.ix_(chosen, rows)], y, start, row_weights)

    recipes = {}
    for name, blend in by_name.items():
        if any(blend.weights):
            members = [pool[place] for place in chosen.tolist()]
            recipes[name] = Recipe(members, blend).reweighted(data, [1.0] * len(members))
    return recipes
