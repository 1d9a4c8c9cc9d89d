"""The shipped model's score on further rows of the groups that it has learnt from."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...algorithms.statistics.jackknife import System, jackknife_scores
from ...algorithms.statistics.splitting import hold_out
from .. import timing
from ..contender import OutOfTime, Run
from ..formatting import with_interval
from ..problem import Judgement
from .cross_validation import CrossValidation
from .ensembles import Recipe
from .fitting import refit

TIME_SHARE = 0.25
"""Of a verdict's time."""
_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 20_000


def with_known_groups(
    judgement: Judgement,
    recipe: Recipe,
    shipped: System,
    copies: np.ndarray,
    opened: CrossValidation,
    run: Run,
) -> Judgement:
    """The members are trained once more without some random rows. `copies` joins the rows that are equal."""
    groups, rng = opened.splits.units, np.random.default_rng(0)
    share = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(groups))
    is_held_out = hold_out(copies, np.zeros(len(groups), int), share, rng)
    train = np.flatnonzero(~is_held_out)
    held_out = np.flatnonzero(is_held_out & np.isin(groups, groups[train]))
    if not len(held_out) or not judgement.shipped:
        return judgement
    outputs = _outputs(recipe, train, held_out, opened, run)
    if outputs is None:
        warning = "There was no time to score the model on known groups too. Resume with more."
        return replace(judgement, warnings=[*judgement.warnings, warning], is_hurried=True)
    y, _, weights = opened.scored(held_out, outputs)
    estimates = jackknife_scores([System(shipped.metric, outputs)], y, groups[held_out], rng, weights)
    if not estimates:
        return judgement
    (known,) = estimates
    remark = f"on further rows of known groups, expect {with_interval(known.value, known.interval)}"
    return replace(judgement, known_groups=known, remarks=[remark, *judgement.remarks])


def _outputs(
    recipe: Recipe, train: np.ndarray, held_out: np.ndarray, opened: CrossValidation, run: Run
) -> np.ndarray | None:
    """Of the weightiest members, as many as the time allows. They share out the weight of the others."""
    outputs, rows = [], {}
    with suppress(OutOfTime):
        for candidate in recipe.members:
            contender = candidate.contender
            allowed = run if outputs else replace(run, deadline=run.deadline + timing.GRACE_SECONDS)
            allowed.check_time(0.7 * candidate.seconds_to_refit)
            member = contender.recipe(candidate.trial)
            features = opened.features(contender.family, member.params, allowed)
            own = rows.setdefault(id(features), opened.rows(features, train))
            member = refit(contender.family, member, own, opened.threaded(allowed))
            outputs.append(contender.predict(member, held_out, run))
    if not outputs:
        return None
    weights = np.array(recipe.blend.weights)
    kept = weights[: len(outputs)] * weights.sum() / weights[: len(outputs)].sum()
    return replace(recipe.blend, weights=kept.tolist())(np.stack(outputs))
