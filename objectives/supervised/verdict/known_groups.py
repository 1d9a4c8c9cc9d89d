"""Further rows of the groups that the model has learnt from: their own effects, and the score to expect.

The search tunes for new groups, and so teaches the model to ignore which group a row is of. What it then
misses about each known one is added afterwards.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ....algorithms.learning.blending import Blend
from ....algorithms.learning.group_effects import GroupEffects, Shrinkage, shrinkages
from ....algorithms.statistics.jackknife import System, jackknife_scores
from ....algorithms.statistics.metrics import METRICS
from ....algorithms.statistics.splitting import hold_out
from ... import timing
from ...contender import OutOfTime, Run
from ...problem import Judgement
from ..fitted.member import Member
from ..fitted.model import SupervisedModel
from ..search.candidate import Candidate
from ..search.cross_validation import CrossValidation
from ..search.fitting import refit
from ..shipping.ensembles import Recipe

TIME_SHARE = 0.35
"""Of a verdict's time."""
_HELD_OUT_SHARE = 0.2
_MAX_HELD_OUT = 20_000
_HURRIED = (
    "There was no time to suit the model to the known groups, or to score it on them. Resume with more."
)


@dataclass(frozen=True)
class KnownGroups:
    """For a table whose new rows may be of known groups, as well as of new ones."""

    copies: np.ndarray
    """Joins the rows that are equal."""
    column: int | None = None
    """The feature that names a row's group, if there is one."""


def seconds_for(members: Sequence[Candidate], data: CrossValidation) -> float:
    """What their fits on a random split take."""
    rows = (1 - _HELD_OUT_SHARE) * len(data.splits.final)
    return sum(each.contender.seconds_to_fit(each.details, rows) for each in members)


def with_known_groups(
    judgement: Judgement,
    model: SupervisedModel,
    recipe: Recipe,
    shipped: System,
    known: KnownGroups,
    opened: CrossValidation,
    run: Run,
) -> Judgement:
    """Also gives the members of `model` their group effects."""
    trial = _RandomSplit(known, opened)
    if not len(trial.held_out) or not judgement.shipped:
        return judgement
    # Each member's effects take its predictions for all the rows.
    seconds = sum(
        each.details.predict_seconds * len(fitted.predictors)
        for each, fitted in zip(recipe.members, model.members, strict=True)
    )
    found = trial.run(
        recipe.members, replace(run, deadline=run.deadline - seconds * len(known.copies) / 1000)
    )
    if not found:
        return replace(judgement, warnings=[*judgement.warnings, _HURRIED], is_hurried=True)
    outputs, hows = zip(*found, strict=True)
    hows = [*hows, *[hows[0]] * (len(model.members) - len(hows))]
    model.members = [
        trial.with_effects(candidate, member, how, run)
        for candidate, member, how in zip(recipe.members, model.members, hows, strict=True)
    ]

    blended = _of_the_first(recipe.blend, len(outputs))(np.stack(outputs))
    y, _, weights = opened.scored(trial.held_out, blended)
    groups, rng = opened.splits.units[trial.held_out], np.random.default_rng(0)
    if not (scores := jackknife_scores([System(shipped.metric, blended)], y, groups, rng, weights)):
        return judgement
    return replace(judgement, known_groups=scores[0])


def _of_the_first(blend: Blend, count: int) -> Blend:
    """They share out the weight of the others."""
    weights = np.array(blend.weights)
    return replace(blend, weights=(weights[:count] * weights.sum() / weights[:count].sum()).tolist())


class _RandomSplit:
    """The members, trained once more without some random rows whose groups stay in."""

    def __init__(self, known: KnownGroups, opened: CrossValidation) -> None:
        self._column, self._data = known.column, opened
        groups = opened.splits.units
        share = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(groups))
        is_held_out = hold_out(known.copies, np.zeros(len(groups), int), share, np.random.default_rng(0))
        self._train = np.flatnonzero(~is_held_out)
        self.held_out = np.flatnonzero(is_held_out & np.isin(groups, groups[self._train]))

    def run(self, members: Sequence[Candidate], run: Run) -> list[tuple[np.ndarray, Shrinkage | None]]:
        """For as many members as the time allows: the held-out outputs, and how their effects did best."""
        found, rows, data = [], {}, self._data
        with suppress(OutOfTime):
            for candidate in members:
                allowed = run if found else replace(run, deadline=run.deadline + timing.GRACE_SECONDS)
                allowed.check_time(0.7 * seconds_for([candidate], data))
                family, member = candidate.contender.family, candidate.contender.recipe(candidate.trial)
                features = data.source.features(family, member.params, allowed)
                train = rows.setdefault(id(features), data.rows(features, self._train))
                member = refit(family, member, train, data.threaded(allowed))
                found.append(self._at_its_best(member, train.values, features.take(self.held_out), run))
        return found

    def with_effects(self, candidate: Candidate, member: Member, how: Shrinkage | None, run: Run) -> Member:
        if how is None or member.takes_columns:
            return member
        values = self._data.source.features(candidate.contender.family, member.params).values
        outputs = member.outputs(values, run.threads)
        if how not in shrinkages(outputs):
            how = how._replace(is_factor=False)
        return replace(member, group_effects=self._effects(values, self._data.splits.final, outputs, how))

    def _at_its_best(
        self, member: Member, train: np.ndarray, held_out: np.ndarray, run: Run
    ) -> tuple[np.ndarray, Shrinkage | None]:
        plain = member.outputs(held_out, run.threads)
        if self._column is None or member.takes_columns:
            return plain, None
        data, learnt = self._data, member.outputs(train, run.threads)
        tried: list[tuple[np.ndarray, Shrinkage | None]] = [(plain, None)]
        for how in shrinkages(learnt):
            effects = self._effects(train, self._train, learnt, how)
            tried.append((effects(held_out, plain), how))
        # A metric of decisions moves in jumps, and a user's own may refuse an output.
        metric = (
            METRICS["log_loss"]
            if data.shape.classes
            else METRICS["rmse"]
            if data.scorer.is_slow
            else data.scorer
        )
        return min(tried, key=lambda each: metric.sign * metric(*data.scored(self.held_out, each[0])))

    def _effects(
        self, values: np.ndarray, rows: np.ndarray, outputs: np.ndarray, how: Shrinkage
    ) -> GroupEffects:
        assert self._column is not None
        return GroupEffects.fit(self._column, values[:, self._column], self._data.scored(rows, outputs), how)
