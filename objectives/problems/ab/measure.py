"""One outcome, measured on people: their totals, capped and adjusted, and each arm's mean."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....algorithms.experiments.means import Caps, Mean, Units, estimate_means
from ...decisions.experiment import Outcome
from ...formatting import counted, number
from .people import People

MIN_PEOPLE = 30
"""In each arm, for a segment or an early date to be compared."""
_FIRST_ROWS = 100_000


@dataclass
class Measure:
    outcome: Outcome
    people: People
    covariates: np.ndarray | None
    """People × numbers that were known before the test."""
    per_person: bool
    """Whether a person's rows are added up, rather than averaged with all others."""
    caps: Caps | None = None

    @property
    def name(self) -> str:
        return self.outcome.name

    @property
    def is_rate(self) -> bool:
        return self.outcome.is_rate and not (self.is_total and self.outcome.counts is not None)

    @property
    def is_total(self) -> bool:
        return self.per_person and not self.outcome.is_ratio and self.people.participants is None

    @property
    def is_per_row(self) -> bool:
        """Whether the outcome is the mean of rows, of which a person has several."""
        if self.people.codes is None or self.outcome.counts is not None:
            return False
        return not self.is_total and not self._is_a_trait

    @cached_property
    def units(self) -> Units:
        """Each person's figures, from all rows."""
        return self._units(None)

    @cached_property
    def means(self) -> list[Mean]:
        """Each arm's mean. An arm in which a rare amount has not come up yet is given the others' spread."""
        means = self._means(self.units, None)
        widest = max(mean.unit_variance for mean in means)
        for arm, mean in enumerate(means):
            is_all_zero = not mean.variance and not mean.value
            if not self.is_rate and is_all_zero and mean.units >= MIN_PEOPLE:
                means[arm] = replace(mean, variance=widest / mean.units)
        return means

    def means_among(self, rows: np.ndarray, *, fewest: int) -> list[Mean] | None:
        """Each arm's mean among the chosen rows. None if an arm has fewer than `fewest` people there."""
        units = self._units(rows)
        count = len(self.people.names)
        counts = np.bincount(units.arms, units.counts, count)
        sizes = counts if self._counts_trials else np.bincount(units.arms, minlength=count)
        if sizes.min() < fewest or not counts.all():
            return None
        return self._means(units, rows)

    def observed(self) -> list[float]:
        """Each arm's mean before any covariate."""
        if self.covariates is None:
            return [mean.value for mean in self.means]
        totals = np.bincount(self.units.arms, self.units.values)
        counts = np.bincount(self.units.arms, self.units.counts)
        return (totals / counts).tolist()

    def sizes(self, rows: np.ndarray | None = None) -> list[int]:
        """Each arm's people who have the outcome, among the chosen rows."""
        people = self.people
        if people.participants is None:
            units = self.units if rows is None else self._units(rows)
            return np.bincount(units.arms, minlength=len(people.names)).tolist()
        is_counted = (people.arms >= 0) & ~np.isnan(self.outcome.values + people.participants)
        if rows is not None:
            is_counted &= rows
        counts = np.bincount(people.arms[is_counted], people.participants[is_counted], len(people.names))
        return counts.astype(int).tolist()

    @property
    def has_independent_trials(self) -> bool:
        """Whether successes and failures can simply be counted."""
        return self.is_rate and self.covariates is None and (self.units.counts is None or self._counts_trials)

    def cap_at(self, level: float) -> str | None:
        """Cap the amounts from now on, and return a note on it."""
        if self.is_rate:
            return None
        caps = Caps.at_quantile(self.units, level)
        if caps.high <= max(caps.low, self.units.values.min()) or not caps.count:
            share = f"{100 * level:g}% of people"
            return f"{self.name} is not capped, as {share} have no more than {number(caps.high)}."
        capped = caps.apply(self.units)
        changed = int(np.count_nonzero(capped.values != self.units.values))
        self.caps = caps
        self.units = capped
        whose = "each person's total " if self.people.codes is not None else ""
        bounds = f"at {number(caps.high)}"
        if caps.low < 0:
            bounds += f" and at {number(caps.low)}"
        return f"Capped {whose}{self.name} {bounds}, which changed {counted(changed, 'value')}."

    @property
    def _counts_trials(self) -> bool:
        return self.is_rate and self.people.participants is not None and not self.outcome.is_ratio

    def _means(self, units: Units, rows: np.ndarray | None) -> list[Mean]:
        count = len(self.people.names)
        if not self.has_independent_trials:
            means = estimate_means(units, count, is_rate=self.is_rate)
            if self.people.participants is None:
                return means
            return [replace(mean, people=size) for mean, size in zip(means, self.sizes(rows), strict=True)]
        arms = units.arms.astype(np.intp)
        successes = np.bincount(arms, units.values, count)
        trials = np.bincount(arms, units.counts, count)
        return list(map(Mean.of_trials, successes, trials))

    @cached_property
    def _known(self) -> np.ndarray | None:
        """The rows that have the outcome; None if all do."""
        is_gap = np.isnan(self.outcome.values)
        return ~is_gap if is_gap.any() else None

    def _units(self, rows: np.ndarray | None) -> Units:
        if self._known is not None:
            rows = self._known if rows is None else rows & self._known
        people = self.people
        outcome = self.outcome
        if people.codes is None:
            counts = None if self.is_total else outcome.counts
            units = Units(people.arms, outcome.values, counts, self.covariates)
            is_present = True if rows is None else rows
        else:
            visits = people.rows if rows is None else people.totals(None, rows)
            units = self._summed(rows, visits)
            is_present = visits > 0
        units = units.take((people.arms >= 0) & is_present)
        return self.caps.apply(units) if self.caps else units

    def _summed(self, rows: np.ndarray | None, visits: np.ndarray) -> Units:
        """Each person's rows, among the chosen ones, as one unit. `visits` counts those rows."""
        people = self.people
        outcome = self.outcome
        units = Units(people.arms, people.totals(outcome.values, rows), covariates=self.covariates)
        if self.is_total and self.is_rate:  # Whether the person ever succeeded.
            return replace(units, values=np.minimum(units.values, 1))
        if self.is_total:
            return units
        if self._is_a_trait:
            return replace(units, values=units.values / np.maximum(visits, 1))
        if outcome.counts is None:
            return replace(units, counts=visits)
        return replace(units, counts=people.totals(outcome.counts, rows))

    @cached_property
    def _is_a_trait(self) -> bool:
        """Whether each person has one value, repeated on all their rows, and so is to count once."""
        if self.people.codes is None or self.outcome.counts is not None:
            return False
        rows = slice(None) if self._known is None else self._known
        codes = self.people.codes[rows]
        values = self.outcome.values[rows]
        by_person = np.empty(len(self.people.arms))
        for part in slice(_FIRST_ROWS), slice(None):  # The first rows mostly tell.
            by_person[codes[part]] = values[part]
            if not np.array_equal(by_person[codes[part]], values[part]):
                return False
        return True
