"""An earlier study's model, compared with a new one on sealed rows that neither has learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....algorithms.statistics.comparison import simultaneous_differences
from ....algorithms.statistics.intervals import Estimate
from ....algorithms.statistics.jackknife import System, jackknife_scores
from ...formatting import counted, span, with_interval
from ...problem import Comparison, Judgement
from ..search.cross_validation import CrossValidation
from .sealed_scores import why_too_thin

_STANDINGS = {-1: "better", 0: "tied", 1: "worse"}


@dataclass(frozen=True)
class Incumbent:
    """The model of an earlier study, with its outputs for this study's sealed rows."""

    study: str
    obstacle: str | None = None
    """Why the model cannot be compared."""
    places: Any = None
    """The places among the sealed rows of the rows that the model has not learnt from."""
    outputs: Any = None
    class_factors: list[float] | None = None
    """The model's own thresholds."""
    claimed: Sequence[float] | None = None
    """The interval of its own verdict, if that was by the same metric."""


def with_incumbent(
    judgement: Judgement, incumbent: Incumbent, shipped: System, opened: CrossValidation
) -> Judgement:
    """The judgement with how the new model stands. `opened` has the sealed labels."""
    if incumbent.obstacle:
        return _without_comparison(judgement, incumbent, incumbent.obstacle)
    metric = shipped.metric
    rows = opened.splits.sealed[incumbent.places]
    y = opened.scored(rows, incumbent.outputs).y
    units = opened.splits.units[rows]
    systems = [
        replace(shipped, outputs=shipped.outputs[incumbent.places]),
        System(replace(metric, class_factors=incumbent.class_factors), incumbent.outputs),
    ]
    scores = jackknife_scores(systems, y, units, np.random.default_rng(0), opened.target.weights_of(rows))
    if not scores or why_too_thin(opened, y, units):
        obstacle = f"too little is new to it ({counted(len(rows), 'sealed row')})"
        return _without_comparison(judgement, incumbent, obstacle)
    new, earlier = scores
    if _beats_its_claim(earlier, incumbent.claimed, metric.sign):
        obstacle = "it scores clearly better here than on its own sealed rows, so it may have learnt these"
        return _without_comparison(judgement, incumbent, obstacle)
    (gap,) = simultaneous_differences([new], earlier)
    standing = _STANDINGS[metric.sign * gap.sign]
    words = f"{standing} than"
    if standing == "tied":
        words = f"neither measurably better nor worse (the difference is {span(gap.interval)}) than"
    remark = (
        f"the new model is {words} the incumbent from {incumbent.study}, which has "
        f"{metric.label} {with_interval(earlier.value, earlier.interval)} on {len(rows):,} rows new to both"
    )
    comparison = Comparison(incumbent.study, standing, len(rows), earlier.value, gap.value, gap.interval)
    return replace(judgement, incumbent=comparison, remarks=[*judgement.remarks, remark])


def _without_comparison(judgement: Judgement, incumbent: Incumbent, obstacle: str) -> Judgement:
    warning = f"There is no comparison with the incumbent from {incumbent.study}: {obstacle.rstrip('.')}."
    return replace(judgement, warnings=[*judgement.warnings, warning])


def _beats_its_claim(score: Estimate, claimed: Sequence[float] | None, sign: int) -> bool:
    """Rows that were edited beyond recognition still show by how well they are predicted."""
    if not claimed:
        return False
    worst_loss_here = max(sign * end for end in score.interval)
    best_loss_claimed = min(sign * end for end in claimed)
    return worst_loss_here < best_loss_claimed
