"""What `ab_test` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ....algorithms.bayes.classical import ClassicalTest
from ....algorithms.bayes.conjugate import Distribution
from ...display import as_html
from ...findings import Finding, Listing
from ...public import Returned
from . import findings, wording
from .people import STRICT
from .records import Arm, Assignment, OutcomeResult


@dataclass(frozen=True, kw_only=True, repr=False)
class ABTest(Returned):
    """What an A/B test found. Get it from `objectives.ab_test`.

    Printing it gives its `sentence`, and `summary` gives it as a dict.

    Attributes:
        sentence (str): The decision and its reasons.
        decision (str): "ship", "do not ship" or "keep going".
        ship (str): The arm to ship, or None.
        winner (str): The arm that is clearly better than every other, or None. It may be the control.
        control (str): The arm that the others are compared with.
        outcomes (list of OutcomeResult): The figures for each outcome, and then for each guardrail.
        outcome (str): The first outcome's name.
        binary (bool): Whether the first outcome is a rate.
        direction (str): Which way the first outcome is better: "maximize" or "minimize".
        arms (list of Arm): Each arm's size and mean on the first outcome.
        classical: The `name` and `p_value` of the textbook test of the first outcome.
        posteriors (list): For each arm, the belief about its true mean on the first outcome, with the methods
            `density`, `cdf`, `quantile` and `interval`.
        sequential (bool): Whether the comparisons hold however often you look.
        unit (str): The column that names the people, or None if no person has several rows.
        in_two_arms (int): How many people were left out for being in more than one arm.
        some_in_two_arms (list of str): Up to 100 of those people.
        assignment: The check of the arms' sizes against the planned split, with its `p_value` and whether
            they are `uneven`.
        warnings (list of str): What casts doubt on the result.
        notes (list of str): How the table was read.
    """

    _in_help = ("summary",)

    sentence: str
    decision: str
    ship: str | None
    winner: str | None
    control: str
    outcomes: list[OutcomeResult]
    sequential: bool
    unit: str | None
    in_two_arms: int
    some_in_two_arms: list[str]
    assignment: Assignment
    warnings: list[str]
    notes: list[str]

    @property
    def outcome(self) -> str:
        return self.outcomes[0].name

    @property
    def binary(self) -> bool:
        return self.outcomes[0].binary

    @property
    def direction(self) -> str:
        return self.outcomes[0].direction

    @property
    def arms(self) -> list[Arm]:
        return self.outcomes[0].arms

    @property
    def classical(self) -> ClassicalTest:
        return self.outcomes[0].classical

    @property
    def posteriors(self) -> Sequence[Distribution]:
        return self.outcomes[0].posteriors

    @property
    def checks(self) -> list[str]:
        p_value = wording.p_value(self.assignment.p_value)
        shares = "/".join(f"{100 * share:.3g}" for share in self.assignment.expected)
        if self.assignment.uneven:
            finding = f"are off the planned split of {shares} ({p_value})"
        else:
            finding = f"may come from a split of {shares} ({p_value}; an alarm needs under {STRICT})"
        return [f"Assignment: the arms' sizes {finding}."]

    def summary(self) -> dict[str, Any]:
        """Give the result as a dict of plain values, without the `posteriors`."""
        shown = asdict(self)
        for outcome in shown["outcomes"]:
            del outcome["posteriors"]
        first = shown["outcomes"][0]
        of_first = {key: first[key] for key in ("binary", "direction", "arms", "classical")}
        return {"sentence": self.sentence, "outcome": self.outcome, **of_first, **shown}

    def listings(self) -> list[Listing]:
        """The tables that `bakeoff ab` prints."""
        return [
            *map(findings.of_arms, self.outcomes),
            *findings.of_segments(self.outcomes),
            self._against_control(),
        ]

    def findings(self) -> list[Finding]:
        """The tables and plots of the page."""
        page: list[Finding] = [self._against_control()]
        page += [findings.over_time(outcome, self.control) for outcome in self.outcomes if outcome.history]
        page += findings.of_segments(self.outcomes)
        page += map(findings.of_arms, self.outcomes)
        page += map(findings.posteriors, self.outcomes)
        return page

    def _against_control(self) -> Listing:
        return findings.against_control(self.outcomes, self.control, is_sequential=self.sequential)

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        return f"<ABTest: {self.sentence}>"

    def _repr_html_(self) -> str:
        remarks = [*self.checks, *self.notes, *self.warnings]
        return as_html(self.sentence, self.listings(), remarks, with_titles=True)
