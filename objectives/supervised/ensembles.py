"""What may ship: one trial, or a blend chosen from out-of-fold predictions; and how long its fits take."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.learning.blending import Blend, greedy_weights, stack
from ...algorithms.statistics.metrics import MeanLoss
from ..timing import SERIAL_SHARE
from .contender import Candidate
from .cross_validation import CrossValidation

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

    def seconds_to_refit(self, cores: int) -> float:
        """For one fit of each member."""
        return seconds_together(
            [each.seconds_to_refit for each in self.members], jobs_for(self.members, cores)
        )

    def held_out(self, data: CrossValidation) -> np.ndarray:
        """The row behind each out-of-fold prediction. A fit on a sample has its own."""
        return self.members[0].arrays.get("held_out", data.held_out)

    def outputs(self, rows: str) -> np.ndarray:
        """`rows` is "sealed" or "out_of_fold"."""
        return self.blend(np.stack([each.arrays[rows] for each in self.members]))

    def keeping(self, data: CrossValidation, places: Iterable[int]) -> "Recipe":
        """Those members, in order of weight and scored. They share out the weight of the others."""
        weights = np.array(self.blend.weights)
        kept = sorted((at for at in places if weights[at]), key=lambda at: -weights[at])
        blend = replace(self.blend, weights=(weights[kept] * weights.sum() / weights[kept].sum()).tolist())
        recipe = Recipe([self.members[at] for at in kept], blend)
        return replace(recipe, search_score=data.search_score(recipe.outputs("out_of_fold")))


def blends(
    data: CrossValidation, pool: Sequence[Candidate], allowance: float = math.inf, *, quickly: bool = False
) -> dict[str, Recipe]:
    """Within `allowance` seconds of refits, and any latency limit. `quickly` gives a rough `ensemble`.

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
        costs=np.array([[each.seconds_to_refit, each.row_seconds] for each in pool]),
        allowances=np.array([allowance, data.max_latency or math.inf]),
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
        name: Recipe([pool[at] for at in members.tolist()], blend).keeping(data, range(len(members)))
        for name, blend in found.items()
        if any(blend.weights)
    }


def jobs_for(members: Sequence[Candidate], cores: int) -> int:
    """Each fit gets the threads that its trial had, so that the trial's time tells how long it will take."""
    if not all(each.contender.family.is_thread_safe for each in members):
        return 1
    return max(cores // max((each.details.threads or cores for each in members), default=cores), 1)


def speed_up(jobs: int) -> float:
    """By Amdahl's law."""
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / jobs)


def seconds_together(seconds: Sequence[float], jobs: int) -> float:
    return max(sum(seconds) / speed_up(jobs), *seconds)
