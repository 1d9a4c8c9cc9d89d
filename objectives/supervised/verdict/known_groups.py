"""Further rows of the groups that the model has learnt from: their own effects, and the score to expect.

The search tunes for new groups, and so teaches the model to ignore which group a row is of. What it then
misses about each known one is added afterwards.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....algorithms.learning.blending import Blend
from ....algorithms.learning.group_effects import GroupEffects, Shrinkage, shrinkages
from ....algorithms.statistics.jackknife import System, jackknife_scores
from ....algorithms.statistics.metrics import METRICS, Metric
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
_LEAST_OF_FORECAST = 0.7
"""A fit does not start with less time than this share of its forecast."""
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


class _Outcome(NamedTuple):
    """How a member does on the random split."""

    outputs: np.ndarray
    """For the held-out rows."""
    shrinkage: Shrinkage | None
    """That of its group effects; None for no effects."""


def seconds_for(members: Sequence[Candidate], data: CrossValidation) -> float:
    """What the members' fits on a random split take."""
    rows = (1 - _HELD_OUT_SHARE) * len(data.splits.final)
    return sum(member.contender.seconds_to_fit(member.details, rows) for member in members)


def with_known_groups(
    judgement: Judgement,
    model: SupervisedModel,
    recipe: Recipe,
    shipped: System,
    known: KnownGroups,
    opened: CrossValidation,
    run: Run,
) -> Judgement:
    """The judgement with a score on known groups. Also gives the members of `model` their group effects."""
    split = _RandomSplit(known, opened)
    if not len(split.held_out) or not judgement.shipped:
        return judgement
    # Each member's effects take its predictions for all the rows.
    seconds_a_thousand_rows = sum(
        candidate.details.predict_seconds * len(member.predictors)
        for candidate, member in zip(recipe.members, model.members, strict=True)
    )
    deadline = run.deadline - seconds_a_thousand_rows * len(known.copies) / 1000
    outcomes = split.run(recipe.members, replace(run, deadline=deadline))
    if not outcomes:
        return replace(judgement, warnings=[*judgement.warnings, _HURRIED], is_hurried=True)

    chosen = [outcome.shrinkage for outcome in outcomes]
    untried = len(model.members) - len(chosen)
    chosen += [chosen[0]] * untried
    model.members = [
        split.with_effects(candidate, member, shrinkage, run)
        for candidate, member, shrinkage in zip(recipe.members, model.members, chosen, strict=True)
    ]

    blend = _of_the_first(recipe.blend, len(outcomes))
    blended = blend(np.stack([outcome.outputs for outcome in outcomes]))
    y, _, weights = opened.scored(split.held_out, blended)
    groups = opened.splits.units[split.held_out]
    scores = jackknife_scores([System(shipped.metric, blended)], y, groups, np.random.default_rng(0), weights)
    if not scores:
        return judgement
    return replace(judgement, known_groups=scores[0])


def _of_the_first(blend: Blend, count: int) -> Blend:
    """The blend of the first `count` members, which share out the weight of the others."""
    weights = np.array(blend.weights)
    return replace(blend, weights=(weights[:count] * weights.sum() / weights[:count].sum()).tolist())


class _RandomSplit:
    """The members, trained once more without some random rows whose groups stay in."""

    def __init__(self, known: KnownGroups, opened: CrossValidation) -> None:
        self._column = known.column
        self._data = opened
        groups = opened.splits.units
        share = min(_HELD_OUT_SHARE, _MAX_HELD_OUT / len(groups))
        is_held_out = hold_out(known.copies, np.zeros(len(groups), int), share, np.random.default_rng(0))
        self._train = np.flatnonzero(~is_held_out)
        self.held_out = np.flatnonzero(is_held_out & np.isin(groups, groups[self._train]))

    def run(self, members: Sequence[Candidate], run: Run) -> list[_Outcome]:
        """The best outcome of each member, for as many members as the time allows."""
        data = self._data
        outcomes = []
        rows_by_features = {}
        with suppress(OutOfTime):
            for candidate in members:
                allowed = run
                if not outcomes:
                    allowed = replace(run, deadline=run.deadline + timing.GRACE_SECONDS)
                allowed.check_time(_LEAST_OF_FORECAST * seconds_for([candidate], data))
                family = candidate.contender.family
                member = candidate.contender.recipe(candidate.trial)
                features = data.source.features(family, member.params, allowed)
                train = rows_by_features.setdefault(id(features), data.rows(features, self._train))
                member = refit(family, member, train, data.threaded(allowed))
                outcomes.append(self._at_its_best(member, train.values, features.take(self.held_out), run))
        return outcomes

    def with_effects(
        self, candidate: Candidate, member: Member, shrinkage: Shrinkage | None, run: Run
    ) -> Member:
        """A shipped member with group effects that are fitted on all rows."""
        if shrinkage is None or member.takes_columns:
            return member
        values = self._data.source.features(candidate.contender.family, member.params).values
        outputs = member.outputs(values, run.threads)
        if shrinkage not in shrinkages(outputs):
            shrinkage = shrinkage._replace(is_factor=False)
        effects = self._effects(values, self._data.splits.final, outputs, shrinkage)
        return replace(member, group_effects=effects)

    def _at_its_best(self, member: Member, train: np.ndarray, held_out: np.ndarray, run: Run) -> _Outcome:
        plain = member.outputs(held_out, run.threads)
        if self._column is None or member.takes_columns:
            return _Outcome(plain, None)
        learnt = member.outputs(train, run.threads)
        tried = [_Outcome(plain, None)]
        for shrinkage in shrinkages(learnt):
            effects = self._effects(train, self._train, learnt, shrinkage)
            tried.append(_Outcome(effects(held_out, plain), shrinkage))
        metric = self._metric_to_choose_by()

        def loss(outcome: _Outcome) -> float:
            return metric.sign * metric(*self._data.scored(self.held_out, outcome.outputs))

        return min(tried, key=loss)

    def _metric_to_choose_by(self) -> Metric:
        if self._data.shape.classes:  # A metric of decisions moves in jumps.
            return METRICS["log_loss"]
        if self._data.scorer.is_slow:  # A user's own may refuse an output.
            return METRICS["rmse"]
        return self._data.scorer

    def _effects(
        self, values: np.ndarray, rows: np.ndarray, outputs: np.ndarray, shrinkage: Shrinkage
    ) -> GroupEffects:
        assert self._column is not None
        scored = self._data.scored(rows, outputs)
        return GroupEffects.fit(self._column, values[:, self._column], scored, shrinkage)
