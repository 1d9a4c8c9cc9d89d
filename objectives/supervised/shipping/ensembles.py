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
_MAX_ROWS, _MAX_CELLS = 20_000, 100_000
_MAX_ROWS_TO_FORECAST = 4000


@dataclass(frozen=True)
class Recipe:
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
        return self.blend(np.stack([each.arrays[rows] for each in self.members]))

    def reweighted(self, data: CrossValidation, factors: Sequence[float]) -> "Recipe":
        """With each weight scaled and their sum kept: in order of weight, without those of 0, and scored."""
        if len(self.members) == 1 and not math.isnan(self.search_score):
            return self
        weights = np.multiply(self.blend.weights, factors)
        weights *= sum(self.blend.weights) / weights.sum()
        kept = sorted(np.flatnonzero(weights).tolist(), key=lambda at: -weights[at])
        blend = replace(self.blend, weights=weights[kept].tolist())
        recipe = Recipe([self.members[at] for at in kept], blend)
        return replace(recipe, search_score=data.search_score(recipe.outputs("out_of_fold")))


def blends(
    data: CrossValidation, pool: Sequence[Candidate], allowance: float = math.inf, *, quickly: bool = False
) -> dict[str, Recipe]:
    """Within `allowance` seconds of fits, and any latency limit. `quickly` gives a rough `ensemble`.

    They are chosen and scored on the same folds, as a best trial is. Cross-fitting their weights made a lucky
    single trial win on small tables, where the blend then did better on new rows.
    """
    outputs = np.stack([each.arrays["out_of_fold"] for each in pool])
    most = _MAX_ROWS_TO_FORECAST if quickly else min(_MAX_ROWS, _MAX_CELLS // outputs.shape[2])
    rows = np.random.default_rng(0).permutation(len(data.held_out))[:most]
    y, row_weights = data.held_out_labels[rows], data.target.weights_of(data.held_out[rows])
    scorer, classes = data.scorer, bool(data.shape.classes)
    own_loss = scorer.losses if isinstance(scorer, MeanLoss) and scorer.name in _OWN_LOSSES else None
    weights = greedy_weights(
        outputs[:, rows],
        y,
        loss=own_loss or ("log" if classes else "squared"),
        costs=np.array([[seconds_to_ship(data, each), each.row_seconds] for each in pool]),
        allowances=np.array([allowance, data.source.max_latency or math.inf]),
        max_members=MAX_MEMBERS,
        row_weights=row_weights,
    )
    members = np.flatnonzero(weights)
    found = {"ensemble": Blend(weights[members].tolist())}
    # In time, a meta-learner would fit the drift of the scored stretch, which the future does not repeat.
    # Nor would least squares keep the offsets that suit a quantile.
    if not (quickly or data.splits.is_forward or data.fits_a_line):
        # Of numbers, weights that are shrunk towards equal ones hold a little better on new rows.
        start = weights[members] if classes else np.full(len(members), 1 / len(members))
        found["stack"] = stack(outputs[np.ix_(members, rows)], y, start, row_weights)
    return {
        name: Recipe([pool[at] for at in members.tolist()], blend).reweighted(data, [1.0] * len(members))
        for name, blend in found.items()
        if any(blend.weights)
    }
