"""The result of an A/B test: as data, as a sentence, and as findings for a page."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ....algorithms.bayes.classical import ClassicalTest
from ....algorithms.bayes.conjugate import Distribution
from ...display import as_html
from ...findings import Chart, Finding, Listing, Series
from ...formatting import number, with_interval

_SECTION = "The arms"


@dataclass(frozen=True, kw_only=True)
class Arm:
    name: str
    n: int
    observed: float
    """The sample's own mean, which is the maximum-likelihood estimate."""
    mean: float
    """The posterior's mean. `interval` is its 95% credible interval."""
    interval: tuple[float, float]
    probability_best: float
    expected_loss: float
    difference: float | None
    """This arm's mean less the control's."""
    difference_interval: tuple[float, float] | None


@dataclass(frozen=True)
class Assignment:
    expected: list[float]
    p_value: float
    uneven: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class ABTest:
    """What `ab_test` found. `winner` is None unless one arm is best with probability 95% or more."""

    outcome: str
    binary: bool
    direction: str
    control: str
    arms: list[Arm]
    winner: str | None
    classical: ClassicalTest
    assignment: Assignment
    warnings: list[str]
    notes: list[str]
    posteriors: Sequence[Distribution] = field(repr=False)

    @property
    def sentence(self) -> str:
        leader = max(self.arms, key=lambda arm: arm.probability_best)
        chance = _chance(leader.probability_best)
        loss = f"the expected loss from choosing it is {self._loss(leader)}"
        aim = f"the {'highest' if self.direction == 'maximize' else 'lowest'} {self._measure}"
        if self.winner:
            return f"{self.winner} has {aim}, with probability {chance}; {loss}"
        opening = "no winner, as assignment is uneven" if self.assignment.uneven else "no clear winner"
        return f"{opening}: {leader.name} has {aim} with probability {chance}; {loss}"

    @property
    def _measure(self) -> str:
        return f"rate of {self.outcome}" if self.binary else f"mean {self.outcome}"

    @property
    def checks(self) -> list[str]:
        fit = "are off" if self.assignment.uneven else "fit"
        return [
            f"Classical test of no difference: {_p(self.classical.p_value)} ({self.classical.name}).",
            f"Assignment: the arms' sizes {fit} the planned split ({_p(self.assignment.p_value)}).",
        ]

    def summary(self) -> dict[str, Any]:
        """What `bakeoff ab --json` prints."""
        shown = asdict(self)
        del shown["posteriors"]
        return {"sentence": self.sentence, **shown}

    def listing(self) -> Listing:
        columns = ["arm", "n", "observed", "posterior mean (95% interval)", f"difference from {self.control}"]
        narrowest = min((arm.interval for arm in self.arms), key=np.ptp)
        rows = [
            [
                arm.name,
                f"{arm.n:,}",
                number(arm.observed, narrowest, percent=self.binary),
                with_interval(arm.mean, arm.interval, narrowest, percent=self.binary),
                with_interval(
                    arm.difference, arm.difference_interval, narrowest, signed=True, percent=self.binary
                ),
                _chance(arm.probability_best),
                self._loss(arm),
            ]
            for arm in self.arms
        ]
        columns += ["P(best)", "expected loss"]
        return Listing(
            title=self.outcome, note=" ".join(self.checks), section=_SECTION, columns=columns, rows=rows
        )

    def findings(self) -> list[Finding]:
        curves = []
        for arm, belief in zip(self.arms, self.posteriors, strict=True):
            x = np.linspace(*belief.interval(0.9995 if arm.n > 10 else 0.99), 200)
            curves.append(Series(arm.name, x.tolist(), belief.density(x).tolist()))
        posteriors = Chart(
            title="Where each arm's true mean may lie",
            note="Posterior densities. The less they overlap, the surer the result.",
            section=_SECTION,
            kind="line",
            series=curves,
            x_label=self._measure,
            y_label="density",
        )
        return [self.listing(), posteriors]

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        return f"<ABTest: {self.sentence}>"

    def _repr_html_(self) -> str:
        return as_html(self.sentence, [self.listing()], [*self.checks, *self.notes, *self.warnings])

    def _loss(self, arm: Arm) -> str:
        """A leader's loss is often far below the intervals' precision, and is never exactly nothing."""
        least = 1e-4 * (arm.interval[1] - arm.interval[0])
        shown = number(max(arm.expected_loss, least), digits=2, percent=self.binary)
        return "<" * (arm.expected_loss <= least) + shown


def _chance(probability: float) -> str:
    return ">99.9%" if probability > 0.9995 else "<0.1%" if probability < 0.0005 else f"{probability:.1%}"


def _p(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
