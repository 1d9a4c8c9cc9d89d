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

_PARTS, _PARTS_TO_MEASURE = (1, 2, 3, 5, 8), (1, 2, 3)
_EFFORTS = (1.0, 1.4, 2.0, 2.8, 4.0)
_LOW_EFFORTS = (0.5, 0.7, 1.0, 1.4, 1.9)
"""Times a family's least in a trial."""
_MAX_SIZE = 15
"""Parts times effort: how many times a trial's fit may ship, since all must run for each prediction."""
_ROWS_FOR_FEWER_PARTS = (5000, 50_000)
"""Without a clock, there are three parts, and one less beyond each of these."""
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
    """A booster that stands alone does, which its library's own format can hold."""
    family = member.contender.family
    return (
        bool(data.source.max_latency)
        or (is_only and family.efforts[1] > 1)
        or member.contender.is_users_estimator
    )


def is_averaged(data: CrossValidation, member: Candidate, *, is_only: bool) -> bool:
    return member.contender.family.seed_gain > 0 and not ships_one_fit(data, member, is_only=is_only)


def ladders(
    data: CrossValidation, members: Sequence[Candidate], weights: Sequence[float], cores: int
) -> list[MemberLadder]:
    return [
        _Rungs(data, member, cores, is_only=len(members) == 1).ladder(weight)
        for member, weight in zip(members, weights, strict=True)
    ]


def seconds_to_ship(data: CrossValidation, member: Candidate) -> float:
    """The least that it takes, on one core."""
    if member.trial.fits:
        return 0.0
    rows = len(data.splits.final) if member.is_full else member.rows
    return member.contender.seconds_to_fit(member.details, rows, member.details.effort)


def without_a_clock(data: CrossValidation, ladder: MemberLadder, *, averaged: bool) -> FinalRung:
    parts = 3 - sum(len(data.splits.final) > rows for rows in _ROWS_FOR_FEWER_PARTS)
    if parts == 1 or not (averaged or ladder.weight >= _MIN_WEIGHT_TO_MEASURE):
        return ladder.on_all_rows
    return next(each for each in ladder.rungs if (each.parts, each.effort, each.rows) == (parts, 1, None))


def fits_of(splits: Splits, rung: FinalRung, *, averaged: bool) -> list[Fit]:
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
        return [whole, Fit(places, ships=False), *[whole] * (rung.fits - 2)]
    no_strata = np.zeros(len(places), int)
    part = deal(splits.units[splits.sealed], no_strata, rung.parts, np.random.default_rng(0))
    fits = [Fit(places[part == each], ships=averaged) for each in range(rung.parts)]
    # In this order, the fits of one round share their rows with those of averaged members.
    return fits if averaged else [whole, *fits[1:], fits[0]]


def rows_to_sample(splits: Splits) -> np.ndarray:
    """A fit on a sample leaves the sealed rows out and is scored on them, unless they are the latest."""
    return splits.final if splits.seals_the_latest else splits.search


def _sealed_rows_teach_nothing(splits: Splits) -> bool:
    """They are those of a test file, and no training row gives one away."""
    return splits.has_test and len(splits.search) == len(splits.final)


class _Rungs:
    def __init__(self, data: CrossValidation, member: Candidate, cores: int, *, is_only: bool) -> None:
        self._data, self._member, self._family = data, member, member.contender.family
        self._found = member.details
        self._rows = member.rows
        self._is_averaged = is_averaged(data, member, is_only=is_only)
        self._ships_one = ships_one_fit(data, member, is_only=is_only)
        is_large = data.shape.cells > _MIN_CELLS_TO_RUN_ALONE
        uses_threads = self._family.efforts[0] < 1 and (is_large or not self._family.is_thread_safe)
        self._runs_alone = uses_threads or not self._family.is_thread_safe
        threads = self._found.threads or 1
        self._pace = 1.0
        if self._family.is_thread_safe or uses_threads:
            self._pace = speed_up(threads) / speed_up(cores if uses_threads else 1)

    def ladder(self, weight: float) -> MemberLadder:
        member, rungs = self._member, self._on_all_rows()
        if not member.is_full:
            # Its trial's fits would understate one on every row, so it takes none that goes unmeasured.
            rungs = [*self._on_samples(), *(each for each in rungs if each.parts > 1)]
        everything = None, len(rows_to_sample(self._data.splits))
        on_all_rows = next(each for each in rungs if each.rows in everything and each.effort == 1)
        if member.trial.fits:
            kept = 1 if self._ships_one or self._data.splits.is_forward else self._found.folds or 1
            gain = self._gain(self._rows, self._found.effort, kept)
            rungs.append(FinalRung(0, 0.0, gain - _LOSS_OF_STALENESS * self._data.splits.is_forward))
        return MemberLadder(member.contender.name, weight, rungs, on_all_rows, self._runs_alone)

    def _on_samples(self) -> list[FinalRung]:
        """From its own rung up to all the rows that it may sample."""
        everything, least = len(rows_to_sample(self._data.splits)), self._family.efforts[0]
        samples = {each.rows for each in self._member.contender.ladder if each.rows > self._rows}
        low = {round(least * times, 2) for times in _LOW_EFFORTS if least < 1}
        steps = {(round(self._rows), self._found.effort)}
        steps |= {
            (rows, effort) for rows in samples for effort in (low or {1.0}) if effort <= self._found.effort
        }
        steps |= {(everything, effort) for effort in {*low, *_EFFORTS} if effort <= self._most_effort()}
        rungs = [
            FinalRung(1, self._seconds(rows, effort), self._gain(rows, effort, 1), 1, effort, rows)
            for rows, effort in sorted(steps)
        ]
        own = self._gain(round(self._rows), self._found.effort, 1)
        return [each for each in rungs if each.gain >= own]

    def _on_all_rows(self) -> list[FinalRung]:
        return [
            self._in_parts(parts, effort)
            for parts in (_PARTS if self._is_averaged else _PARTS_TO_MEASURE)
            for effort in _EFFORTS
            if effort <= self._most_effort() and parts * effort <= _MAX_SIZE
        ]

    def _in_parts(self, parts: int, effort: float) -> FinalRung:
        splits, rows = self._data.splits, len(self._data.splits.final)
        shipped = parts if self._is_averaged else 1
        measuring = _GAIN_OF_MEASURING * (1 - 1 / parts**2)
        if _sealed_rows_teach_nothing(splits):
            fits, measuring = shipped, 0.0
        elif parts == 1:
            fits = 1
        elif splits.seals_a_block:
            shipped = max(shipped - 1, 1)
            fits, measuring = shipped + 1, _GAIN_OF_MEASURING
        elif self._is_averaged:
            fits, rows = parts, rows - len(splits.sealed) / parts
        else:
            fits = parts + 1
        gain = self._gain(rows, effort, shipped) + measuring
        return FinalRung(fits, self._seconds(rows, effort), gain, parts, effort)

    def _most_effort(self) -> float:
        return 1.0 if self._data.source.max_latency else self._family.efforts[1]

    def _seconds(self, rows: float, effort: float) -> float:
        return self._pace * self._member.contender.seconds_to_fit(self._found, rows, effort)

    def _gain(self, rows: float, effort: float, shipped: int) -> float:
        """Over one fit of a full trial, so that members from all rungs share a scale."""
        more_rows = growth(self._family, self._data.shape, rows, self._data.fold_rows)
        gain = _GAIN_A_DOUBLING_OF_ROWS * math.log2(more_rows)
        gain += _GAIN_OF_EFFORT * (1 - 1 / effort)
        gain += self._family.seed_gain * (1 - 1 / shipped)
        return gain + _GAIN_OF_ONE_FIT * (shipped == 1)
