"""The two ensembles, built after the search from stored out-of-fold predictions."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...algorithms.learning.blending import Blend, greedy_weights, stack
from ...algorithms.statistics.splitting import deal

if TYPE_CHECKING:
    from .problem import Supervised

MAX_MEMBERS = 10
_CROSS_FITS = 10
_MAX_ROWS = 20_000
_MAX_CELLS = 100_000


@dataclass(frozen=True)
class Ensemble:
    members: list[int]
    """Places in the pool."""
    blend: Blend
    out_of_fold: np.ndarray
    """From weights fitted without each row. The members are chosen on all rows, as a best trial is."""


def build_ensembles(
    problem: "Supervised", pool: np.ndarray, costs: np.ndarray, allowance: float
) -> dict[str, Ensemble]:
    """`pool` is members by out-of-fold rows by width; their refits may cost `allowance` in all."""
    y, classes = problem.held_out_labels, bool(problem.shape.classes)
    loss = "log" if classes else "absolute" if problem.metric == "mae" else "squared"
    rng = np.random.default_rng(0)

    most_rows = min(_MAX_ROWS, _MAX_CELLS // pool.shape[2])

    def select(members: np.ndarray, rows: np.ndarray) -> np.ndarray:
        outputs = pool[np.ix_(members, rows)]
        limits = {"costs": costs[members], "allowance": allowance, "most_members": MAX_MEMBERS}
        return greedy_weights(outputs, y[rows], loss=loss, **limits)

    def blends(rows: np.ndarray, weights: np.ndarray) -> dict[str, Blend]:
        if problem.splits.is_forward:
            # A meta-learner would fit the drift of the scored stretch, which the future does not repeat.
            return {"ensemble": Blend(weights.tolist())}
        stacked = stack(pool[np.ix_(members, rows)], y[rows], classes=classes)
        return {"ensemble": Blend(weights.tolist()), "stack": stacked}

    shuffled = rng.permutation(len(y))
    weights = select(np.arange(len(pool)), shuffled[:most_rows])
    members = np.flatnonzero(weights)
    part = deal(problem.splits.units[problem.held_out], np.zeros(len(y), int), _CROSS_FITS, rng)
    if len(members) < 2 or part.max() < 1:
        return {}
    whole = blends(shuffled[:most_rows], weights[members])
    cross_fitted = {name: np.empty(pool.shape[1:]) for name in whole}
    for each in np.unique(part):
        others = shuffled[part[shuffled] != each][:most_rows]
        for name, blend in blends(others, select(members, others)).items():
            cross_fitted[name][part == each] = blend(pool[members][:, part == each])
    return {
        name: _without_idle(members, blend, cross_fitted[name])
        for name, blend in whole.items()
        if any(blend.weights)
    }


def _without_idle(members: np.ndarray, blend: Blend, out_of_fold: np.ndarray) -> Ensemble:
    weights = np.array(blend.weights)
    kept = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return Ensemble(members[kept].tolist(), replace(blend, weights=weights[kept].tolist()), out_of_fold)
