"""The difference between two arms' means, with an interval that allows for other claims and other looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from scipy import special

from .means import Mean

ALPHA = 0.05
_LOPSIDED = 1.2
"""The ratio of two arms' sizes from which skewed outcomes can mislead Welch's test."""


@dataclass(frozen=True)
class Standard:
    """How much evidence a claim needs."""

    alpha: float = ALPHA
    """The chance that an interval misses the truth."""
    planned: float | None = None
    """For intervals that hold at every look: the two arms' size at which they are narrowest."""

    def shared_by(self, claims: int) -> Self:
        """Bonferroni's: with the chance 1 − alpha, all of so many intervals hold."""
        return replace(self, alpha=self.alpha / claims)

    def errors_needed(self, degrees: float, units: float) -> float:
        """How many standard errors an interval reaches to each side.

        For every look it is the normal mixture boundary, √((1 + 1/r) ln((1 + r) / α²)), where r grows with
        the units (Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, 2024).

        Example:
            >>> round(Standard().errors_needed(degrees=1e6, units=5000), 2)
            1.96
            >>> round(Standard(planned=5000).errors_needed(degrees=1e6, units=5000), 2)
            3.04
        """
        tail = self.alpha / 2
        if self.planned is not None:
            surprise = -2 * math.log(self.alpha)
            r = (surprise + math.log(surprise + 1)) * units / self.planned
            boundary = math.sqrt((1 + 1 / r) * (math.log1p(r) + surprise))
            tail = max(float(special.ndtr(-boundary)), 1e-100)
        return -float(special.stdtrit(degrees, tail))


@dataclass(frozen=True)
class Contrast:
    """One arm's mean less another's."""

    difference: float
    standard_error: float
    p_value: float
    """Welch's, for this comparison alone and one look."""
    interval: tuple[float, float]
    """To the standard that was asked for."""
    lift: float | None
    """The difference as a share of the other arm's mean, if that is clearly above 0."""
    lift_interval: tuple[float, float] | None

    @property
    def sign(self) -> int:
        """1 if the difference is clearly above 0, −1 if it is clearly below, and else 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)


def contrast(arm: Mean, control: Mean, standard: Standard) -> Contrast:
    """Compare two independent means.

    Example:
        >>> found = contrast(Mean.of_trials(150, 1000), Mean.of_trials(100, 1000), Standard())
        >>> round(found.lift, 2), found.sign
        (0.5, 1)
    """
    difference = arm.value - control.value
    variance = arm.variance + control.variance
    degrees = _welch_degrees(arm, control)
    cautious = max(variance, _variance_if_alike(arm, control))
    reach = standard.errors_needed(degrees, arm.size + control.size) * math.sqrt(cautious)

    score = 0.0
    if cautious:
        score = abs(difference) / math.sqrt(variance or cautious)
    lift_interval = _lift_interval(arm, control, reach)
    lift = difference / control.value if lift_interval else None
    return Contrast(
        difference=difference,
        standard_error=math.sqrt(variance),
        p_value=2 * float(special.stdtr(degrees, -score)),
        interval=(difference - reach, difference + reach),
        lift=lift,
        lift_interval=lift_interval,
    )


def _welch_degrees(first: Mean, second: Mean) -> float:
    total = first.variance + second.variance
    if not total:
        return min(first.degrees, second.degrees)
    return 1 / sum((mean.variance / total) ** 2 / mean.degrees for mean in (first, second))


def _variance_if_alike(first: Mean, second: Mean) -> float:
    """The variance of the difference if the arms were the same, or 0 where Welch's is as good.

    A small arm often lacks the rare successes or large values, and its own variance then looks too low.
    """
    if first.trials and second.trials:
        rate = (first.value * first.trials + second.value * second.trials) / (first.trials + second.trials)
        return rate * (1 - rate) * (1 / first.trials + 1 / second.trials)
    if max(first.units, second.units) < _LOPSIDED * min(first.units, second.units):
        return 0.0
    squares = first.unit_variance * first.degrees + second.unit_variance * second.degrees
    return squares / (first.degrees + second.degrees) * (1 / first.units + 1 / second.units)


def _lift_interval(arm: Mean, control: Mean, reach: float) -> tuple[float, float] | None:
    """Fieller's interval for the ratio of the means, less 1. It holds 0 just when the difference's does."""
    variance = arm.variance + control.variance
    if control.value <= 0 or not variance:
        return None
    ratio = arm.value / control.value
    squared_reach = (reach / control.value) ** 2
    of_arm = squared_reach * arm.variance / variance
    of_control = squared_reach * control.variance / variance
    if of_control >= 1:
        return None
    spread = math.sqrt(of_arm * (1 - of_control) + ratio**2 * of_control)
    return (ratio - spread) / (1 - of_control) - 1, (ratio + spread) / (1 - of_control) - 1


def stand_apart(contrasts: Sequence[Contrast], standard: Standard, units: float) -> list[bool]:
    """For each of some independent differences, whether it clearly differs from the others' weighted mean."""
    if len(contrasts) < 2 or not all(compared.standard_error for compared in contrasts):
        return [False] * len(contrasts)
    needed = standard.errors_needed(math.inf, units)
    are_apart = []
    for compared in contrasts:
        others = [other for other in contrasts if other is not compared]
        precision = sum(other.standard_error**-2 for other in others)
        mean_of_others = sum(other.difference / other.standard_error**2 for other in others) / precision
        low, high = compared.interval
        reach = max(needed * compared.standard_error, (high - low) / 2)
        gap = abs(compared.difference - mean_of_others)
        are_apart.append(gap > math.hypot(reach, needed / math.sqrt(precision)))
    return are_apart
