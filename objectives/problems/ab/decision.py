"""From the comparisons to ship, do not ship or keep going."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .comparing import Question
from .records import OutcomeResult


@dataclass(frozen=True)
class Decision:
    advice: Literal["ship", "do not ship", "keep going"]
    arm: str
    """The one to ship, or else the challenger that the advice is most about."""
    winner: str | None = None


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
    """
    first = questions[0]
    ranked = sorted(results[0].comparisons, key=lambda each: -first.sign * each.difference)
    challengers = [each.arm for each in ranked]
    if is_uneven:
        return Decision("do not ship", challengers[0])

    harmless = [arm for arm in challengers if not harms(results, arm, tolerance)]
    improving = [arm for arm in harmless if gains(results, arm)]
    safe = [arm for arm in improving if not unproven(results, arm, tolerance)]
    for arm in safe:
        won = (
            question
            for question, result in zip(questions, results, strict=True)
            if result in gains(results, arm)
        )
        if any(question.beats_the_other_challengers(arm) for question in won):
            return Decision("ship", arm, winner=arm)
    if safe:
        return Decision("ship", safe[0])
    if harmless:
        return Decision("keep going", (improving or harmless)[0])

    goals = [result for result in results if not result.guardrail]
    all_lose = all(harms(goals, arm, None) and not gains(goals, arm) for arm in challengers)
    return Decision("do not ship", challengers[0], winner=first.names[first.control] if all_lose else None)


def gains(results: Sequence[OutcomeResult], arm: str) -> list[OutcomeResult]:
    """The outcomes on which the arm is clearly better than the control."""
    return [each for each in results if not each.guardrail and each.of(arm).result == "better"]


def harms(results: Sequence[OutcomeResult], arm: str, tolerance: float | None) -> list[OutcomeResult]:
    """The outcomes and guardrails on which it is clearly worse; a guardrail, by more than any tolerance."""
    worse = [each for each in results if each.of(arm).result == "worse"]
    return [each for each in worse if not (each.guardrail and _may_be_tolerable(each, arm, tolerance))]


def unproven(results: Sequence[OutcomeResult], arm: str, tolerance: float | None) -> list[OutcomeResult]:
    """The guardrails that may still be worse than is tolerated."""
    if tolerance is None:
        return []
    return [each for each in results if each.guardrail and not _is_tolerable(each, arm, tolerance)]


def _is_tolerable(result: OutcomeResult, arm: str, tolerance: float) -> bool:
    if (gain := result.least_gain(arm)) is not None:
        return gain >= -tolerance
    # The control has next to none, so no share of it could ever be shown.
    difference = result.of(arm).difference
    return difference >= 0 if result.direction == "maximize" else difference <= 0


def _may_be_tolerable(result: OutcomeResult, arm: str, tolerance: float | None) -> bool:
    interval = result.of(arm).lift_interval
    return tolerance is not None and interval is not None and min(map(abs, interval)) <= tolerance
