"""Train the winner's members on all rows, within the time that is left."""

import math
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...algorithms.learning.blending import Blend
from ..contender import Run
from ..problem import CompletedTrial
from .member import Member

if TYPE_CHECKING:
    from .problem import Supervised

_SEEDS = 3
_MAX_ROWS_FOR_SEEDS = 5000
_LEEWAY_SECONDS = 1.0


@dataclass(frozen=True)
class Recipe:
    members: list[tuple[str, CompletedTrial]]
    """The weightiest first."""
    blend: Blend


def fit_recipe(problem: "Supervised", recipe: Recipe, run: Run) -> tuple[list[Member], Blend, list[str]]:
    """The members, their blend, and warnings about what had to give way."""
    rows, weights = problem.splits.final, recipe.blend.weights
    latest = replace(run, deadline=run.deadline + _LEEWAY_SECONDS + 0.1 * max(run.seconds_left, 0))
    members: dict[int, Member] = {}
    costs, warnings = {}, []
    for at, (name, trial) in enumerate(recipe.members):
        contender, started = problem.contenders[name], time.monotonic()
        if members and contender.seconds_to_refit(trial) > latest.seconds_left:
            continue
        members[at] = contender.refit(trial, rows, latest)
        costs[at] = time.monotonic() - started
        if (most := contender.family.most_rows(problem.shape) or len(rows)) < len(rows) and len(weights) == 1:
            warnings.append(
                f"{name} is too slow for {len(rows):,} {problem.row_word} and learnt from {most:,} of them."
            )
    if len(members) < len(weights) or latest.seconds_left < 0:
        warnings.append(
            "Time ran out in the final fit, so the model may fall short of its score. Resume with more."
        )

    wants_seeds = len(rows) <= _MAX_ROWS_FOR_SEEDS or math.isfinite(run.deadline)
    for seed in range(1, _SEEDS if wants_seeds else 1):
        for at, member in members.items():
            name, trial = recipe.members[at]
            if problem.families[name].seeds_differ and 1.2 * costs[at] + 0.2 < run.seconds_left:
                member.predictors.extend(
                    problem.contenders[name].refit(trial, rows, Run(run.threads), seed).predictors
                )
    scale = sum(weights) / sum(weights[at] for at in members)
    return (
        list(members.values()),
        replace(recipe.blend, weights=[weights[at] * scale for at in members]),
        warnings,
    )
