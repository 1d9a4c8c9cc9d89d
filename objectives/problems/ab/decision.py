"""The advice that follows from an A/B test's comparisons: "ship", "do not ship" or "keep going"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .comparing import Question
from .records import OutcomeResult


@dataclass(frozen=True)
class Decision:
    advice: Literal["ship", "do not ship", "keep going"]
    arm: str
    """The arm to ship, or else the challenger that the advice is most about."""
    winner: str | None = None
    """The arm, perhaps the control, that beats all others on an outcome. "ship" may have none."""


def decide(
    questions: Sequence[Question],
    results: Sequence[OutcomeResult],
    tolerance: float | None,
    *,
    is_uneven: bool,
) -> Decision:
    """An arm ships if it is clearly better on some outcome and clearly worse on nothing.

    Every winner has a comparison with the control that is clear, and those hold together. So where the arms
    are the same, the chance of any winner is at most the error rate.

    `questions` and `results` match, one for each outcome or guardrail; the first ranks the challengers.
    `tolerance` is how much worse a guardrail may get, as a share of the control's value. `is_uneven` says
    that the arms' sizes do not fit the planned split, so that no comparison can be trusted.
    """
    first = questions[0]
    ranked = sorted(results[0].comparisons, key=lambda comparison: -first.sign * comparison.difference)
    challengers = [comparison.arm for comparison in ranked]
    if is_uneven:
        return Decision("do not ship", challengers[0])

    harmless = [arm for arm in challengers if not harms(results, arm, tolerance)]
    improving = [arm for arm in harmless if gains(results, arm)]
    safe = [arm for arm in improving if not unproven(results, arm, tolerance)]
    for arm in safe:
        gained = gains(results, arm)
        won = (question for question, result in zip(questions, results, strict=True) if result in gained)
        if any(question.beats_the_other_challengers(arm) for question in won):
            return Decision("ship", arm, winner=arm)
    if safe:
        return Decision("ship", safe[0])
    if improving:
        return Decision("keep going", improving[0])
    if harmless:
        return Decision("keep going", harmless[0])

    # Every challenger does harm. The control wins only if they all lose on the outcomes themselves.
    goals = [result for result in results if not result.guardrail]
    all_lose = all(harms(goals, arm, None) and not gains(goals, arm) for arm in challengers)
    winner = first.names[first.control] if all_lose else None
    return Decision("do not ship", challengers[0], winner=winner)


def gains(results: Sequence[OutcomeResult], arm: str) -> list[OutcomeResult]:
    """The outcomes on which the arm is clearly better than the control."""
    return [result for result in results if not result.guardrail and result.of(arm).result == "better"]


def harms(results: Sequence[OutcomeResult], arm: str, tolerance: float | None) -> list[OutcomeResult]:
    """The outcomes and guardrails on which the arm is clearly worse; a guardrail, beyond any tolerance."""
    worse = [result for result in results if result.of(arm).result == "worse"]
    return [
        result for result in worse if not (result.guardrail and _may_be_tolerable(result, arm, tolerance))
    ]


def unproven(results: Sequence[OutcomeResult], arm: str, tolerance: float | None) -> list[OutcomeResult]:
    """The guardrails that may still be worse than is tolerated."""
    if tolerance is None:
        return []
    return [result for result in results if result.guardrail and not _is_tolerable(result, arm, tolerance)]


def _is_tolerable(result: OutcomeResult, arm: str, tolerance: float) -> bool:
    """Whether even the worse end of the interval is within the tolerance."""
    gain = result.least_gain(arm)
    if gain is not None:
        return gain >= -tolerance
    # The control's value is near 0, so a relative change has no interval. Go by the plain difference.
    difference = result.of(arm).difference
    if result.direction == "maximize":
        return difference >= 0
    return difference <= 0


def _may_be_tolerable(result: OutcomeResult, arm: str, tolerance: float | None) -> bool:
    """For an arm that is clearly worse: whether the milder end of the interval is within the tolerance."""
    interval = result.of(arm).lift_interval
    if tolerance is None or interval is None:
        return False
    return min(abs(end) for end in interval) <= tolerance
