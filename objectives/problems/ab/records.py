"""The parts of an A/B test's result, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ....algorithms.bayes.classical import ClassicalTest
from ....algorithms.bayes.conjugate import Distribution
from ...public import Returned

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One arm of an A/B test, and what is believed of its true mean on one outcome.

    Attributes:
        name (str): The arm.
        n (int): How many people it has, which may be fewer than its rows.
        observed (float): The sample's own mean, after any cap and before any covariate.
        mean (float): The estimate of the true mean (the posterior's mean).
        interval (pair of float): The 95% credible interval of the true mean.
        probability_best (float): The probability that this is the best arm.
        expected_loss (float): How much choosing this arm is expected to lose against the best one.
        difference (float): This arm's mean minus the control's. None for the control.
        difference_interval (pair of float): The credible interval of `difference`.
    """

    name: str
    n: int
    observed: float
    mean: float
    interval: Interval
    probability_best: float
    expected_loss: float
    difference: float | None
    difference_interval: Interval | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One arm against the control on one outcome. The test's decision rests on these figures.

    Attributes:
        arm (str): The arm.
        result (str): "better", "worse" or "unclear".
        difference (float): The arm's mean minus the control's.
        standard_error (float): The standard error of `difference`.
        interval (pair of float): The confidence interval of `difference`. It holds together with those of the
            other arms and outcomes.
        p_value (float): Welch's p-value, for this comparison alone and one look.
        lift (float): The difference as a share of the control's mean. None unless that is clearly above 0.
        lift_interval (pair of float): The confidence interval of `lift`, or None.
    """

    arm: str
    difference: float
    standard_error: float
    p_value: float
    interval: Interval
    lift: float | None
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
class OutcomeResult(Returned):
    """All that an A/B test found on one outcome or guardrail.

    Attributes:
        name (str): The outcome.
        guardrail (bool): Whether it only must not get worse.
        binary (bool): Whether it is a rate.
        per_row (bool): Whether it is the mean of rows, of which a person has several.
        direction (str): Which way is better: "maximize" or "minimize".
        arms (list of Arm): Each arm's size and mean.
        comparisons (list of Comparison): Each other arm against the control.
        classical: The `name` and `p_value` of the textbook test.
        segments (list): For each value `name` of a `column` that the test was broken down by, its `n` people,
            their `comparisons`, and in `differs` the arms whose effect there is clearly not that elsewhere.
        history (list): For each `date` of a sequential test, the `n` people and the `comparisons` up to then.
        posteriors (list): For each arm, the belief about its true mean.
    """

    _in_help = ("of",)

    name: str
    guardrail: bool
    binary: bool
    per_row: bool
    direction: str
    arms: list[Arm]
    comparisons: list[Comparison]
    classical: ClassicalTest
    segments: list[Segment]
    history: list[Look]
    posteriors: Sequence[Distribution] = field(repr=False)

    def of(self, arm: str) -> Comparison:
        """Find one arm's comparison with the control.

        Args:
            arm (str): Any arm but the control.

        Returns:
            Its `Comparison`.
        """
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
