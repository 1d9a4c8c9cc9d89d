"""Train the winner's members as far as the time allows, and score them on rows that they have not seen.

The sealed rows are dealt into parts, and a member is fitted once without each. So every sealed row is
predicted by a fit that saw nearly all the other rows, as the shipped model has. Where seeds differ, those
fits are what ships; any other member ships one fit on every row. A member that has no time for that ships
a fit on fewer rows, or its trial's own fits.
"""

import logging
import math
from dataclasses import replace

import numpy as np

from ....algorithms.planning.final_fits import FinalRung, MemberLadder, climb
from ...contender import Run
from ...timing import HELPERS_START_SECONDS
from ..search.candidate import Candidate
from ..search.cross_validation import CrossValidation
from ..search.fitting import growth
from .ensembles import Recipe
from .final_rungs import Fit, fits_of, is_averaged, ladders, ships_one_fit, without_a_clock
from .training import Task, Trained, train, train_on_helpers

log = logging.getLogger(__name__)

_NEARLY_ALL = 1.05
"""A member lacks no rows unless it could have learnt from this many times more."""
_MIN_SECONDS_FOR_HELPERS = 3 * HELPERS_START_SECONDS


class MemberFits:
    """A member's final fits so far."""

    def __init__(
        self,
        candidate: Candidate,
        ladder: MemberLadder,
        rung: FinalRung,
        data: CrossValidation,
        is_only: bool,
    ) -> None:
        self.candidate = candidate
        self.ladder = ladder
        self.rung = rung
        self.family = candidate.contender.family
        self._data = data
        self._is_only = is_only
        self.plan = fits_of(data.splits, rung, averaged=is_averaged(data, candidate, is_only=is_only))
        self.member = replace(candidate.contender.recipe(candidate.trial), effort=rung.effort)
        self.sealed = candidate.arrays["sealed"].astype(float)
        """For each sealed row, the mean output of the final fits that left it out, or else its trial's."""
        self._counts = np.zeros((len(self.sealed), 1))
        self._finished = 0

    @property
    def rows(self) -> int:
        """How many rows the shipped fits were given, together."""
        if not self.rung.fits and self.candidate.is_full and len(self.member.predictors) > 1:
            return len(self._data.splits.search)
        if not self.rung.fits:
            return round(self.candidate.rows)
        return self.rung.rows or len(self._data.splits.final)

    @property
    def growth(self) -> float:
        """The rows of each shipped fit over those of its trial's."""
        if not self.rung.fits:
            return 1.0
        return growth(self.family, self._data.shape, self.rows, self.candidate.rows)

    @property
    def gain(self) -> float:
        """That of its rung, or of a lower one if the clock cancelled some of the fits."""
        if self._finished >= self.rung.fits:
            return self.rung.gain
        refits = [rung for rung in self.ladder.rungs if rung.fits and rung.effort == self.rung.effort]
        reached = [rung.gain for rung in refits if rung.fits <= self._finished]
        return min(max(reached, default=self.ladder.on_all_rows.gain), self.rung.gain)

    @property
    def lacks_rows(self) -> bool:
        """Whether the clock kept rows from the member that it could have learnt from."""
        return growth(self.family, self._data.shape, len(self._data.splits.final), self.rows) > _NEARLY_ALL

    def tasks(self, place: int) -> list[Task]:
        """A task for each planned fit. `place` is the member's place in its blend."""
        details = self.candidate.details
        # A booster's one fit on a sample is scored as it turns out, so it can keep pace with the clock.
        is_paced = self.rung.rows is not None and self.family.efforts[1] > 1
        size = math.sqrt(self.growth) * self.rung.effort / details.effort
        return [
            Task(
                place,
                replace(self.member, predictors=[]),
                self.rung,
                fit,
                seed,
                self.ladder.runs_alone,
                is_paced=is_paced,
                scoring_seconds=size * details.predict_seconds * len(fit.without) / 1000,
            )
            for seed, fit in enumerate(self.plan)
        ]

    def add(self, fit: Fit, trained: Trained) -> None:
        self._finished += 1
        if fit.ships:
            self.member.predictors.extend(trained.member.predictors)
        if trained.outputs is not None:
            counts = self._counts[fit.without]
            self.sealed[fit.without] = (counts * self.sealed[fit.without] + trained.outputs) / (counts + 1)
            self._counts[fit.without] += 1

    def take_own_fits(self, run: Run) -> None:
        """Ship the fits of the member's trial, if they are stored."""
        stored = self.candidate.own_fits()
        if not stored:
            return
        self.rung = self.ladder.bottom
        self.member = stored
        self.sealed = self.candidate.arrays["sealed"].astype(float)
        if len(stored.predictors) > 1 and ships_one_fit(self._data, self.candidate, is_only=self._is_only):
            self.member = replace(stored, predictors=stored.predictors[-1:])
            self.sealed = self.candidate.contender.predict(self.member, self._data.splits.sealed, run)


def fit_members(data: CrossValidation, recipe: Recipe, run: Run, *, grace: float) -> list[MemberFits]:
    """A member with nothing to ship has no predictors. The very first fit may overrun by `grace`."""
    if run.seconds_left < _MIN_SECONDS_FOR_HELPERS:
        run = replace(run, helpers=())
    fitted = _planned(data, recipe, run)
    for fits in fitted:
        log.info("%s ships %s.", fits.candidate.label, fits.rung)
    tasks = [task for place, fits in enumerate(fitted) for task in fits.tasks(place)]
    # Every member's first fit comes before any second one, so that a late cancellation costs little.
    tasks.sort(key=lambda task: task.seed)
    if tasks:
        tasks[0] = replace(tasks[0], grace=grace)
    contenders = {member.contender.name: member.contender for member in recipe.members}
    if run.helpers:
        outcomes = train_on_helpers(data, contenders, tasks, run)
    else:
        outcomes = train(data, contenders, tasks, run)
    for task, trained in zip(tasks, outcomes, strict=True):
        if trained:
            fitted[task.place].add(task.fit, trained)
    for fits in fitted:
        if not fits.member.predictors:
            fits.take_own_fits(run)
    return fitted


def _planned(data: CrossValidation, recipe: Recipe, run: Run) -> list[MemberFits]:
    cores = min((helper.cores for helper in run.helpers), default=run.threads)
    options = ladders(data, recipe.members, recipe.blend.weights, cores)
    is_only = len(recipe.members) == 1
    if math.isfinite(run.deadline):
        seconds = run.seconds_left
        if run.helpers:
            seconds -= HELPERS_START_SECONDS
        rungs = climb(options, seconds, cores, machines=len(run.helpers) or 1)
    else:
        rungs = []
        for member, ladder in zip(recipe.members, options, strict=True):
            rung = without_a_clock(data, ladder, averaged=is_averaged(data, member, is_only=is_only))
            if rung.gain < run.gain_to_keep:
                rung = ladder.reaching(run.gain_to_keep)
            rungs.append(rung)
    return [
        MemberFits(member, ladder, rung, data, is_only)
        for member, ladder, rung in zip(recipe.members, options, rungs, strict=True)
    ]
