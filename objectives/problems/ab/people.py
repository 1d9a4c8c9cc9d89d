"""The people of an experiment: which rows are one person's, and what each person's rows add up to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ....algorithms.experiments.contrasts import Standard, contrast
from ....algorithms.experiments.identifiers import in_several_arms, vary_beyond_chance
from ....algorithms.experiments.means import Units, estimate_means
from ...decisions.aggregates import MIN_CROWD, names_people, sum_up_crowds
from ...decisions.experiment import Experiment
from ...errors import InputError
from ...formatting import counted, listed, number
from .codes import Identifier
from .identifiers import names_each_row

STRICT = 0.001
"""The level of the checks that every test gets, where a false alarm casts doubt on a sound result."""
_NAMES_KEPT = 100
_NAMES_SHOWN = 5
_VARIATION_LEVEL = 0.01
"""The p-value below which rows differ more than independent trials would."""


@dataclass
class People:
    """Without a `column`, each row is a person or sums up several."""

    names: list[str]
    """The arms."""
    arms: np.ndarray
    """Each person's place in `names`, or -1 for one who is left out."""
    column: str | None = None
    codes: np.ndarray | None = None
    """Each row's person."""
    participants: np.ndarray | None = None
    """How many independent participants each row sums up."""
    in_two_arms: int = 0
    some_in_two_arms: list[str] = field(default_factory=list)

    @cached_property
    def rows(self) -> np.ndarray:
        """How many rows each person has."""
        return self.totals(None)

    def totals(self, values: np.ndarray | None, rows: np.ndarray | None = None) -> np.ndarray:
        """Each person's sum of `values`, or number of rows, among the chosen `rows`."""
        assert self.codes is not None
        if rows is None:
            return np.bincount(self.codes, values, len(self.arms))
        weights = None if values is None else values[rows]
        return np.bincount(self.codes[rows], weights, len(self.arms))

    @cached_property
    def assigned(self) -> np.ndarray:
        """How many people each arm has."""
        weights = None if self.participants is None else np.nan_to_num(self.participants)
        return np.bincount(self.arms + 1, weights, len(self.names) + 1)[1:]


def rows_as_people(test: Experiment) -> People:
    """Rows of counts stand for that many participants, unless each is one person with many visits."""
    if test.participants is None:
        return People(test.names, test.arms)
    if names_people(str(test.out_of)):
        return People(test.names, test.arms, participants=test.participants)
    for outcome in test.outcomes:
        known = (test.arms >= 0) & ~np.isnan(outcome.values)
        arms = test.arms[known]
        trials = test.participants[known]
        if outcome.is_ratio or not outcome.is_rate or sum_up_crowds(arms, trials):
            continue
        may_be_people = np.median(trials) < MIN_CROWD or names_each_row(test)
        if may_be_people and vary_beyond_chance(arms, outcome.values[known], trials, level=_VARIATION_LEVEL):
            test.notes.append(
                f"Rows differ in {outcome.name} more than independent {test.out_of} would, "
                "so each row is taken as one person."
            )
            return People(test.names, test.arms)
    return People(test.names, test.arms, participants=test.participants)


def people_by(column: str, test: Experiment, warnings: list[str]) -> People:
    """People who are in two arms saw both, so they are left out. A row that names nobody stands alone."""
    identifier = Identifier.of(test.cells(column))
    codes = identifier.codes
    count = len(identifier.labels)
    is_alone = (codes < 0) | (test.arms < 0)
    alone = int(np.count_nonzero(is_alone))
    if alone:
        nameless = np.count_nonzero(is_alone & (test.arms >= 0))
        if nameless:
            test.notes.append(f"Rows with no {column} are taken as one person each: {nameless:,}.")
        codes[is_alone] = count + np.arange(alone)
        count += alone

    arms = np.full(count, -1, test.arms.dtype)
    arms[codes] = test.arms
    crossed = np.flatnonzero(in_several_arms(codes, test.arms, count))
    arms[crossed] = -1
    people = People(test.names, arms, column, codes, in_two_arms=len(crossed))
    people.some_in_two_arms = sorted(identifier.spelt(crossed[:_NAMES_KEPT]))

    rows_lost = int(people.rows[crossed].sum())
    if 2 * rows_lost > len(codes) or not people.assigned.all():
        raise InputError(
            f"{rows_lost:,} of {len(codes):,} rows have a {column!r} that is in several arms, so that is not "
            "what was assigned. Name what was with --unit, or add --per-row if each row was assigned alone."
        )
    if len(crossed):
        named = listed(people.some_in_two_arms[:_NAMES_SHOWN])
        if len(crossed) > _NAMES_SHOWN:
            named += ", among others"
        warnings.append(
            f"Left out for being in more than one arm: {counted(len(crossed), column)} with "
            f"{counted(rows_lost, 'row')} ({named})."
        )
    return people


def furthest_apart(people: People, values: np.ndarray) -> list[tuple[str, float]]:
    """The lowest and the highest arm, with their means of each person's `values`, if those differ."""
    count = len(people.names)
    if count < 2:
        return []
    means = estimate_means(Units(people.arms, values).take(people.arms >= 0), count)
    ranked = sorted(range(count), key=lambda arm: means[arm].value)
    lowest = ranked[0]
    highest = ranked[-1]
    if not contrast(means[highest], means[lowest], Standard(STRICT).shared_by(count - 1)).sign:
        return []
    return [(people.names[arm], means[arm].value) for arm in (lowest, highest)]


def uneven_visits(people: People) -> str | None:
    """A warning, if an arm changes how many rows a person has."""
    ends = furthest_apart(people, people.rows)
    if not ends:
        return None
    (last, least), (first, most) = ends
    return (
        f"People have {number(most, digits=3)} rows each in {first} and "
        f"{number(least, digits=3)} in {last}, so a mean row may fall while the total rises. "
        "--per-person compares totals."
    )
