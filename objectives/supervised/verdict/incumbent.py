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
    study: str
    obstacle: str | None = None
    """Why it cannot be compared."""
    places: Any = None
    """Among the sealed rows, of those that it has not learnt from."""
    outputs: Any = None
    class_factors: list[float] | None = None
    """Its own thresholds."""
    claimed: Sequence[float] | None = None
    """The interval of its own verdict, if that was by the same metric."""


def with_incumbent(
    judgement: Judgement, incumbent: Incumbent, shipped: System, opened: CrossValidation
) -> Judgement:
    """The judgement with how the new model stands. `opened` has the sealed labels."""
    old, metric = f"the incumbent from {incumbent.study}", shipped.metric
    if incumbent.obstacle:
        warning = f"There is no comparison with {old}: {incumbent.obstacle.rstrip('.')}."
        return replace(judgement, warnings=[*judgement.warnings, warning])
    rows = opened.splits.sealed[incumbent.places]
    y, units = opened.scored(rows, incumbent.outputs).y, opened.splits.units[rows]
    systems = [
        replace(shipped, outputs=shipped.outputs[incumbent.places]),
        System(replace(metric, class_factors=incumbent.class_factors), incumbent.outputs),
    ]
    scores = jackknife_scores(systems, y, units, np.random.default_rng(0), opened.target.weights_of(rows))
    if not scores or why_too_thin(opened, y, units):
        obstacle = f"too little is new to it ({counted(len(rows), 'sealed row')})"
        return with_incumbent(judgement, replace(incumbent, obstacle=obstacle), shipped, opened)
    new, earlier = scores
    if _beats_its_claim(earlier, incumbent.claimed, metric.sign):
        obstacle = "it scores clearly better here than on its own sealed rows, so it may have learnt these"
        return with_incumbent(judgement, replace(incumbent, obstacle=obstacle), shipped, opened)
    (gap,) = simultaneous_differences([new], earlier)
    standing = _STANDINGS[metric.sign * gap.sign]
    words = f"{standing} than"
    if standing == "tied":
        words = f"neither measurably better nor worse (the difference is {span(gap.interval)}) than"
    remark = (
        f"the new model is {words} {old}, which has "
        f"{metric.label} {with_interval(earlier.value, earlier.interval)} on {len(rows):,} rows new to both"
    )
    comparison = Comparison(incumbent.study, standing, len(rows), earlier.value, gap.value, gap.interval)
    return replace(judgement, incumbent=comparison, remarks=[*judgement.remarks, remark])


def _beats_its_claim(score: Estimate, claimed: Sequence[float] | None, sign: int) -> bool:
    """Rows that were edited beyond recognition still show by how well they are predicted."""
    return bool(claimed) and max(sign * end for end in score.interval) < min(
        sign * end for end in claimed or ()
    )
