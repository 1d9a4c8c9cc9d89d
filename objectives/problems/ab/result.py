"""What `ab_test` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ....algorithms.bayes.classical import ClassicalTest
from ....algorithms.bayes.conjugate import Distribution
from ...display import as_html
from ...findings import Finding, Listing
from . import findings, wording
from .records import Arm, Assignment, OutcomeResult


@dataclass(frozen=True, kw_only=True, repr=False)
class ABTest:
    """What an A/B test found.

    `outcome`, `binary`, `direction`, `arms`, `classical` and `posteriors` are those of the first outcome.

    Attributes:
        sentence: The decision and its reasons.
        decision: "ship", "do not ship" or "keep going".
        ship: The arm to ship, or None.
        winner: The arm that is clearly better than every other, or None. It may be the control.
        control: The arm that the others are compared with.
        outcomes: The posteriors, comparisons, segments and history of each outcome, then of each guardrail.
        sequential: Whether the comparisons hold at every look.
        unit: The column that names the people, or None if no person has several rows.
        in_two_arms: How many people were left out for being in more than one arm.
        some_in_two_arms: Up to 100 of them.
        assignment: The check of the arms' sizes against the planned split.
        warnings: What casts doubt on the result.
        notes: How the table was read.
    """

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
        fit = "are off" if self.assignment.uneven else "fit"
        p_value = wording.p_value(self.assignment.p_value)
        return [f"Assignment: the arms' sizes {fit} the planned split ({p_value})."]

    def summary(self) -> dict[str, Any]:
        """What `bakeoff ab --json` prints."""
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
