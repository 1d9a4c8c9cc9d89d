"""Each arm against the control: overall, within segments, and up to each date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....algorithms.bayes.classical import equal_rates
from ....algorithms.experiments.contrasts import Contrast, Standard, contrast, stand_apart
from ....algorithms.experiments.means import Mean
from ...decisions.experiment import Experiment, spelt_as_in
from .measure import MIN_PEOPLE, Measure
from .people import STRICT
from .periods import Periods
from .records import Comparison, Look, Segment

_MIN_LOOKS, _MAX_LOOKS = 7, 60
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
        found = []
        for arm, each in zip(self.challengers, contrasts, strict=True):
            result = ("unclear", "better", "worse")[each.sign * self.sign]
            found.append(Comparison(arm=self.names[arm], result=result, **vars(each)))
        return found

    def beats_the_other_challengers(self, name: str) -> bool:
        """All of these must be clear at once, so each may have the whole error rate (Berger, 1982)."""
        means, arm = self.measure.means, self.names.index(name)
        others = (means[each] for each in self.challengers if each != arm)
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
    return Segmenting(column, codes, {at: labels[at] for at in np.flatnonzero(np.bincount(codes)).tolist()})


def by_segment(question: Question, columns: Sequence[Segmenting], outcomes: int) -> list[Segment]:
    """The segments of all `columns` and `outcomes` share one error rate. Small ones get no comparison."""
    question = replace(question, standard=Standard(planned=question.standard.planned).shared_by(outcomes))
    claims = sum(len(each.labels) for each in columns)
    found = []
    for column in columns:
        means = {
            at: question.measure.means_among(column.codes == at, fewest=MIN_PEOPLE) for at in column.labels
        }
        sizes = {at: sum(mean.size for mean in own) for at, own in means.items() if own}
        contrasts = {at: question.contrasts(own, claims=claims) for at, own in means.items() if own}

        differs: dict[int, list[str]] = {at: [] for at in contrasts}
        standard = question.standard.shared_by(claims * len(question.challengers))
        for place, arm in enumerate(question.challengers):
            of_arm = [own[place] for own in contrasts.values()]
            for at, is_apart in zip(
                contrasts, stand_apart(of_arm, standard, sum(sizes.values())), strict=True
            ):
                if is_apart:
                    differs[at].append(question.names[arm])
        found += [
            Segment(
                column=column.column,
                name=column.labels[at],
                n=sizes[at],
                comparisons=question.comparisons(own),
                differs=differs[at],
            )
            for at, own in contrasts.items()
        ]
    return found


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
    arms, codes, sizes = people.arms[is_kept], codes[is_kept], people.assigned
    for at in column.labels:
        own = np.bincount(arms[codes == at], minlength=len(sizes))
        if own.sum() >= MIN_PEOPLE and equal_rates(own, sizes).p_value < STRICT / len(column.labels):
            return True
    return False


def over_time(question: Question, periods: Periods) -> list[Look]:
    """What each look would have shown. Each costs a pass over the rows, so a large table gets fewer."""
    ends = np.unique(periods.numbers[:: len(periods.numbers) // 100_000 + 1])
    ends = np.union1d(ends[~np.isnan(ends)], periods.count - 1).astype(int)
    most = min(max(_ROWS_OF_ALL_LOOKS // len(periods.numbers), _MIN_LOOKS), _MAX_LOOKS)
    step = -(-len(ends) // most)
    looks = []
    for period in ends[::-step][::-1].tolist():
        if means := question.measure.means_among(periods.up_to(period), fewest=MIN_PEOPLE):
            comparisons = question.comparisons(question.contrasts(means))
            size = sum(mean.size for mean in means)
            looks.append(Look(date=periods.label(period), n=size, comparisons=comparisons))
    return looks
