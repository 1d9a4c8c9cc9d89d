"""The ways to train a member for shipping, each with what it costs and what it is likely to gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....algorithms.planning.final_fits import FinalRung, MemberLadder, speed_up
from ....algorithms.statistics.splitting import deal
from ..data.splits import Splits
from ..search.candidate import Candidate
from ..search.cross_validation import CrossValidation
from ..search.fitting import growth

_PARTS = (1, 2, 3, 5, 8)
"""Into how many the sealed rows may be dealt, for a member whose fits are averaged."""
_PARTS_TO_MEASURE = (1, 2, 3)
"""The same for a member that ships one fit, whose other fits only score it."""
_EFFORTS = (1.0, 1.4, 2.0, 2.8, 4.0)
_LOW_EFFORTS = (0.5, 0.7, 1.0, 1.4, 1.9)
"""Multiples of the family's least effort in a trial."""
_MAX_SIZE = 15
"""Parts times effort: how many times a trial's fit may ship, since all must run for each prediction."""
_PARTS_WITHOUT_A_CLOCK = 3
_ROWS_FOR_FEWER_PARTS = (5000, 50_000)
"""Without a clock, there is one part less beyond each of these."""
_MIN_WEIGHT_TO_MEASURE = 0.1
_MIN_CELLS_TO_RUN_ALONE = 2_000_000

# Shares of a member's loss. They are rough, and serve to compare ways to spend the time.
_GAIN_A_DOUBLING_OF_ROWS = 0.03
_GAIN_OF_EFFORT = 0.009
_GAIN_OF_MEASURING = 0.008
"""No gain in the model, but its score no longer rests on fits that saw fewer rows."""
_LOSS_OF_STALENESS = 0.1
"""In time, a trial's own fits lack the latest rows."""
_GAIN_OF_ONE_FIT = 0.001
"""It predicts faster than the fits of several folds."""


@dataclass(frozen=True)
class Fit:
    without: np.ndarray
    """The sealed rows, by their places among those, that it does not train on and is scored on."""
    ships: bool


def ships_one_fit(data: CrossValidation, member: Candidate, *, is_only: bool) -> bool:
    """Whether a member ships a single fit. A lone booster does, so that its library's format can hold it."""
    is_lone_booster = is_only and member.contender.family.efforts[1] > 1
    return bool(data.source.max_latency) or is_lone_booster or member.contender.is_users_estimator


def is_averaged(data: CrossValidation, member: Candidate, *, is_only: bool) -> bool:
    """Whether a member ships the mean of several fits."""
    return member.contender.family.seed_gain > 0 and not ships_one_fit(data, member, is_only=is_only)


def ladders(
    data: CrossValidation, members: Sequence[Candidate], weights: Sequence[float], cores: int
) -> list[MemberLadder]:
    return [
        _Rungs(data, member, cores, is_only=len(members) == 1).ladder(weight)
        for member, weight in zip(members, weights, strict=True)
    ]


def seconds_to_ship(data: CrossValidation, member: Candidate) -> float:
    """The least time that shipping the member takes, on one core."""
    if member.trial.fits:
        return 0.0
    rows = len(data.splits.final) if member.is_full else member.rows
    return member.contender.seconds_to_fit(member.details, rows, member.details.effort)


def without_a_clock(data: CrossValidation, ladder: MemberLadder, *, averaged: bool) -> FinalRung:
    """The rung that a member gets when there is no deadline."""
    parts = _PARTS_WITHOUT_A_CLOCK - sum(len(data.splits.final) > rows for rows in _ROWS_FOR_FEWER_PARTS)
    if parts == 1 or not (averaged or ladder.weight >= _MIN_WEIGHT_TO_MEASURE):
        return ladder.on_all_rows
    return next(
        rung for rung in ladder.rungs if rung.parts == parts and rung.effort == 1 and rung.rows is None
    )


def fits_of(splits: Splits, rung: FinalRung, *, averaged: bool) -> list[Fit]:
    """The fits that carry out a rung, in the order in which they start."""
    places = np.arange(len(splits.sealed))
    if not rung.fits:
        return []
    whole = Fit(places[:0], ships=True)
    if rung.rows and splits.seals_the_latest:
        return [whole]
    if rung.rows or _sealed_rows_teach_nothing(splits):
        return [Fit(places, ships=True)] * rung.fits
    if rung.parts == 1:
        return [whole]
    if splits.seals_a_block:
        return [whole, Fit(places, ships=False)] + [whole] * (rung.fits - 2)
    no_strata = np.zeros(len(places), int)
    part_of = deal(splits.units[splits.sealed], no_strata, rung.parts, np.random.default_rng(0))
    fits = [Fit(places[part_of == part], ships=averaged) for part in range(rung.parts)]
    if averaged:
        return fits
    # In this order, the fits of one round share their rows with those of averaged members.
    return [whole, *fits[1:], fits[0]]


def rows_to_sample(splits: Splits) -> np.ndarray:
    """A fit on a sample leaves the sealed rows out and is scored on them, unless they are the latest."""
    return splits.final if splits.seals_the_latest else splits.search


def _sealed_rows_teach_nothing(splits: Splits) -> bool:
    """Whether the sealed rows are those of a test file, and no training row gives one away."""
    return splits.has_test and len(splits.search) == len(splits.final)


class _Rungs:
    """Builds one member's ladder."""

    def __init__(self, data: CrossValidation, member: Candidate, cores: int, *, is_only: bool) -> None:
        self._data = data
        self._member = member
        self._family = member.contender.family
        self._details = member.details
        self._rows = member.rows
        self._is_averaged = is_averaged(data, member, is_only=is_only)
        self._ships_one = ships_one_fit(data, member, is_only=is_only)
        is_large = data.shape.cells > _MIN_CELLS_TO_RUN_ALONE
        uses_threads = self._family.efforts[0] < 1 and (is_large or not self._family.is_thread_safe)
        self._runs_alone = uses_threads or not self._family.is_thread_safe
        threads = self._details.threads or 1
        self._pace = 1.0
        if self._family.is_thread_safe or uses_threads:
            final_threads = cores if uses_threads else 1
            self._pace = speed_up(threads) / speed_up(final_threads)

    def ladder(self, weight: float) -> MemberLadder:
        rungs = self._on_all_rows()
        if not self._member.is_full:
            # Its trial's fits would understate one on every row, so it takes none that goes unmeasured.
            measured = [rung for rung in rungs if rung.parts > 1]
            rungs = self._on_samples() + measured
        all_rows = len(rows_to_sample(self._data.splits))
        on_all_rows = next(rung for rung in rungs if rung.rows in (None, all_rows) and rung.effort == 1)
        if self._member.trial.fits:
            rungs.append(self._of_stored_fits())
        return MemberLadder(self._member.contender.name, weight, rungs, on_all_rows, self._runs_alone)

    def _of_stored_fits(self) -> FinalRung:
        """The rung that trains nothing, and ships the trial's own fits."""
        is_forward = self._data.splits.is_forward
        shipped = self._details.folds or 1
        if self._ships_one or is_forward:
            shipped = 1
        gain = self._gain(self._rows, self._details.effort, shipped)
        if is_forward:
            gain -= _LOSS_OF_STALENESS
        return FinalRung(0, 0.0, gain)

    def _on_samples(self) -> list[FinalRung]:
        """Single fits, from the size of the member's trial up to all the rows that it may sample."""
        all_rows = len(rows_to_sample(self._data.splits))
        trial_rows = round(self._rows)
        trial_effort = self._details.effort
        least_effort = self._family.efforts[0]
        low_efforts = {round(least_effort * times, 2) for times in _LOW_EFFORTS if least_effort < 1}
        sample_efforts = [effort for effort in low_efforts or {1.0} if effort <= trial_effort]
        larger_samples = {rung.rows for rung in self._member.contender.ladder if rung.rows > self._rows}

        steps = {(trial_rows, trial_effort)}
        steps |= {(rows, effort) for rows in larger_samples for effort in sample_efforts}
        steps |= {(all_rows, effort) for effort in {*low_efforts, *_EFFORTS} if effort <= self._most_effort()}
        rungs = [
            FinalRung(1, self._seconds(rows, effort), self._gain(rows, effort, 1), 1, effort, rows)
            for rows, effort in sorted(steps)
        ]
        trial_gain = self._gain(trial_rows, trial_effort, 1)
        return [rung for rung in rungs if rung.gain >= trial_gain]

    def _on_all_rows(self) -> list[FinalRung]:
        part_counts = _PARTS if self._is_averaged else _PARTS_TO_MEASURE
        return [
            self._in_parts(parts, effort)
            for parts in part_counts
            for effort in _EFFORTS
            if effort <= self._most_effort() and parts * effort <= _MAX_SIZE
        ]

    def _in_parts(self, parts: int, effort: float) -> FinalRung:
        splits = self._data.splits
        rows = len(splits.final)
        shipped = parts if self._is_averaged else 1
        measuring = _GAIN_OF_MEASURING * (1 - 1 / parts**2)
        if _sealed_rows_teach_nothing(splits):
            fits = shipped
            measuring = 0.0
        elif parts == 1:
            fits = 1
        elif splits.seals_a_block:
            shipped = max(shipped - 1, 1)
            fits = shipped + 1
            measuring = _GAIN_OF_MEASURING
        elif self._is_averaged:
            fits = parts
            rows -= len(splits.sealed) / parts
        else:
            fits = parts + 1
        gain = self._gain(rows, effort, shipped) + measuring
        return FinalRung(fits, self._seconds(rows, effort), gain, parts, effort)

    def _most_effort(self) -> float:
        return 1.0 if self._data.source.max_latency else self._family.efforts[1]

    def _seconds(self, rows: float, effort: float) -> float:
        return self._pace * self._member.contender.seconds_to_fit(self._details, rows, effort)

    def _gain(self, rows: float, effort: float, shipped: int) -> float:
        """The gain over one fit of a full trial, so that members from all rungs share a scale."""
        more_rows = growth(self._family, self._data.shape, rows, self._data.fold_rows)
        gain = _GAIN_A_DOUBLING_OF_ROWS * math.log2(more_rows)
        gain += _GAIN_OF_EFFORT * (1 - 1 / effort)
        gain += self._family.seed_gain * (1 - 1 / shipped)
        if shipped == 1:
            gain += _GAIN_OF_ONE_FIT
        return gain
