"""The parts of an A/B test's result, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ....algorithms.bayes.classical import ClassicalTest
from ....algorithms.bayes.conjugate import Distribution

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Arm:
    """What is believed of one arm's true mean."""

    name: str
    n: int
    """Its people, not their rows."""
    observed: float
    """The sample's own mean, after any cap and before any covariate."""
    mean: float
    """The posterior's mean. `interval` is its 95% credible interval."""
    interval: Interval
    probability_best: float
    expected_loss: float
    difference: float | None
    """This arm's mean less the control's."""
    difference_interval: Interval | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One arm against the control, by the frequentist figures that decide."""

    arm: str
    difference: float
    standard_error: float
    p_value: float
    """Welch's, for this comparison alone and one look."""
    interval: Interval
    """It holds together with those of the other arms and outcomes."""
    lift: float | None
    """The difference as a share of the control's mean, if that is clearly above 0."""
    lift_interval: Interval | None
    result: Literal["better", "worse", "unclear"]


@dataclass(frozen=True, kw_only=True)
class Segment:
    """The comparisons among the rows that have one value in a column."""

    column: str
    name: str
    n: int
    comparisons: list[Comparison]
    differs: list[str]
    """The arms whose effect here is clearly not that in the column's other segments."""


@dataclass(frozen=True, kw_only=True)
class Look:
    """The comparisons among the rows up to a date."""

    date: str | float
    n: int
    comparisons: list[Comparison]


@dataclass(frozen=True, kw_only=True)
class OutcomeResult:
    """All that is known of one outcome or guardrail."""

    name: str
    guardrail: bool
    binary: bool
    """Whether it is a rate."""
    per_row: bool
    """Whether it is the mean of rows, of which a person has several."""
    direction: str
    arms: list[Arm]
    comparisons: list[Comparison]
    classical: ClassicalTest
    segments: list[Segment]
    history: list[Look]
    posteriors: Sequence[Distribution] = field(repr=False)

    def of(self, arm: str) -> Comparison:
        """The comparison of this arm with the control."""
        return {comparison.arm: comparison for comparison in self.comparisons}[arm]

    def least_gain(self, arm: str) -> float | None:
        """The worse end of the lift's interval, above 0 if even that is better than the control."""
        interval = self.of(arm).lift_interval
        if interval is None:
            return None
        low, high = interval
        return low if self.direction == "maximize" else -high


@dataclass(frozen=True)
class Assignment:
    expected: list[float]
    p_value: float
    uneven: bool
