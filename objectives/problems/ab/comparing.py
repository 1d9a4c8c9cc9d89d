"""Each arm against the control: overall, within segments, and up to each date."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ....algorithms.bayes.classical import equal_rates
from ....algorithms.experiments.contrasts import Contrast, Standard, contrast, stand_apart
from ....algorithms.experiments.means import Mean
from ...decisions.experiment import Experiment, spelt_as_in
from .measure import MIN_PEOPLE, Measure
from .people import STRICT
from .periods import Periods
from .records import Comparison, Look, Segment

_MIN_LOOKS = 7
_MAX_LOOKS = 60
_ROWS_TO_FIND_PERIODS = 100_000
_ROWS_OF_ALL_LOOKS = 50_000_000


@dataclass(frozen=True)
class Question:
    """Whether an arm beats the control on one outcome."""

    measure: Measure
    control: int
    direction: str
    is_guardrail: bool
    standard: Standard
    """For a claim about one pair of arms. It has its share of the error rate among the outcomes."""

    @property
    def names(self) -> list[str]:
        return self.measure.people.names

    @property
    def challengers(self) -> list[int]:
        return [arm for arm in range(len(self.names)) if arm != self.control]

    @property
    def sign(self) -> int:
        return 1 if self.direction == "maximize" else -1

    def contrasts(self, means: Sequence[Mean], *, claims: int = 1) -> list[Contrast]:
        """With intervals that hold together, also if `claims` such lists are made."""
        standard = self.standard.shared_by(len(self.challengers) * claims)
        return [contrast(means[arm], means[self.control], standard) for arm in self.challengers]

    def comparisons(self, contrasts: Sequence[Contrast]) -> list[Comparison]:
        return [
            Comparison(arm=self.names[arm], result=self._result_of(against_control), **vars(against_control))
            for arm, against_control in zip(self.challengers, contrasts, strict=True)
        ]

    def _result_of(self, against_control: Contrast) -> Literal["better", "worse", "unclear"]:
        if not against_control.sign:
            return "unclear"
        return "better" if against_control.sign == self.sign else "worse"

    def beats_the_other_challengers(self, name: str) -> bool:
        """All of these claims must be clear at once, so each may have the whole error rate (Berger, 1982)."""
        means = self.measure.means
        arm = self.names.index(name)
        others = (means[other] for other in self.challengers if other != arm)
        return all(contrast(means[arm], other, self.standard).sign == self.sign for other in others)


@dataclass(frozen=True)
class Segmenting:
    column: str
    codes: np.ndarray
    labels: dict[int, str]
    """Of the codes that some row has."""


def segmenting(test: Experiment, name: str) -> Segmenting:
    from ...scoring.segments import of_column  # It loads the metrics of models.

    column = spelt_as_in(test.sheet, name)
    codes, labels = of_column(test.sheet.frame_of([column]).loc[:, column])
    used_codes = np.flatnonzero(np.bincount(codes)).tolist()
    return Segmenting(column, codes, {code: labels[code] for code in used_codes})


def by_segment(question: Question, columns: Sequence[Segmenting], outcomes: int) -> list[Segment]:
    """The comparisons within each segment that is large enough.

    The segments of all `columns` and `outcomes` share one error rate.
    """
    question = replace(question, standard=Standard(planned=question.standard.planned).shared_by(outcomes))
    claims = sum(len(column.labels) for column in columns)
    segments = []
    for column in columns:
        segments += _segments_of(column, question, claims)
    return segments


def _segments_of(column: Segmenting, question: Question, claims: int) -> list[Segment]:
    sizes: dict[int, int] = {}
    contrasts: dict[int, list[Contrast]] = {}
    for code in column.labels:
        means = question.measure.means_among(column.codes == code, fewest=MIN_PEOPLE)
        if means:
            sizes[code] = sum(mean.size for mean in means)
            contrasts[code] = question.contrasts(means, claims=claims)

    differs: dict[int, list[str]] = {code: [] for code in contrasts}
    standard = question.standard.shared_by(claims * len(question.challengers))
    for place, arm in enumerate(question.challengers):
        effects = [of_segment[place] for of_segment in contrasts.values()]
        are_apart = stand_apart(effects, standard, sum(sizes.values()))
        for code, is_apart in zip(contrasts, are_apart, strict=True):
            if is_apart:
                differs[code].append(question.names[arm])
    return [
        Segment(
            column=column.column,
            name=column.labels[code],
            n=sizes[code],
            comparisons=question.comparisons(contrasts[code]),
            differs=differs[code],
        )
        for code in contrasts
    ]


def follows_the_arm(column: Segmenting, measure: Measure) -> bool:
    """Whether a segment is larger in some arms than assignment would make it."""
    people = measure.people
    if people.participants is not None:
        return False
    codes = column.codes
    if people.codes is not None:
        codes = np.zeros(len(people.arms), codes.dtype)
        codes[people.codes] = column.codes
    is_kept = people.arms >= 0
    arms = people.arms[is_kept]
    codes = codes[is_kept]
    sizes = people.assigned
    for code in column.labels:
        members = np.bincount(arms[codes == code], minlength=len(sizes))
        if members.sum() >= MIN_PEOPLE and equal_rates(members, sizes).p_value < STRICT / len(column.labels):
            return True
    return False


def over_time(question: Question, periods: Periods) -> list[Look]:
    """What each look would have shown. Each costs a pass over the rows, so a large table gets fewer."""
    stride = len(periods.numbers) // _ROWS_TO_FIND_PERIODS + 1
    ends = np.unique(periods.numbers[::stride])
    ends = np.union1d(ends[~np.isnan(ends)], periods.count - 1).astype(int)
    most = min(max(_ROWS_OF_ALL_LOOKS // len(periods.numbers), _MIN_LOOKS), _MAX_LOOKS)
    step = math.ceil(len(ends) / most)
    chosen_ends = ends[::-step][::-1]  # Counted from the back, so that the last period is among them.
    looks = []
    for period in chosen_ends.tolist():
        means = question.measure.means_among(periods.up_to(period), fewest=MIN_PEOPLE)
        if means:
            comparisons = question.comparisons(question.contrasts(means))
            size = sum(mean.size for mean in means)
            looks.append(Look(date=periods.label(period), n=size, comparisons=comparisons))
    return looks
