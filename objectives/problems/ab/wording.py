"""An A/B test's result in words."""

from collections.abc import Sequence

from ...formatting import listed, number, span
from .decision import Decision, gains, harms, unproven
from .records import Arm, Comparison, OutcomeResult

POINTS = " percentage points"


def sentence(
    decision: Decision,
    results: Sequence[OutcomeResult],
    control: str,
    tolerance: float | None,
    *,
    is_uneven: bool,
    is_sequential: bool,
) -> str:
    """The advice, its reasons, and for how many looks it holds."""
    if is_uneven:
        return "do not ship: no winner, as assignment is uneven"
    arm = decision.arm
    if decision.advice == "ship":
        clauses = _for_shipping(decision, results, control)
    elif decision.advice == "do not ship":
        clauses = _against_shipping(arm, results, control, tolerance)
    else:
        clauses = _for_going_on(arm, results, control, tolerance)
    looks = "however often you look" if is_sequential else "for one look only"
    return "; ".join([*clauses, f"this holds {looks}"])


def _for_shipping(decision: Decision, results: Sequence[OutcomeResult], control: str) -> list[str]:
    arm = decision.arm
    clauses = [f"ship {arm}: {_changes(gains(results, arm), arm, control)}"]
    if decision.winner is None:
        clauses.append("it is not clearly the best of all arms")
    return clauses + [_guardrail(each, arm) for each in results if each.guardrail]


def _against_shipping(
    arm: str, results: Sequence[OutcomeResult], control: str, tolerance: float | None
) -> list[str]:
    harm = _changes(harms(results, arm, tolerance), arm, control)
    if len(results[0].comparisons) == 1:
        clauses = [f"do not ship {arm}: {harm}"]
    else:
        clauses = [f"do not ship any arm: each is clearly worse on something, and in {arm}, {harm}"]
    if better := [each.name for each in gains(results, arm)]:
        clauses.append(f"it is better on {listed(better)}")
    return clauses


def _for_going_on(
    arm: str, results: Sequence[OutcomeResult], control: str, tolerance: float | None
) -> list[str]:
    if better := gains(results, arm):
        doubts = [_guardrail(each, arm) for each in unproven(results, arm, tolerance)]
        return [f"keep going: in {arm}, {_changes(better, arm, control)}", f"but {listed(doubts)}"]
    first = results[0]
    comparison = first.of(arm)
    size = difference(comparison, first.binary, POINTS)
    clauses = ["keep going: no clear winner", f"in {arm}, {measure(first)} differs from {control} by {size}"]
    if comparison.lift is not None:
        clauses[-1] += f", a lift of {lift(comparison)}"
    others = [each.arm for each in first.comparisons]
    if losers := [each for each in others if harms(results, each, tolerance)]:
        clauses.append(f"{listed(losers, limit=3)} can be stopped for being clearly worse on something")
    return clauses


def _changes(results: Sequence[OutcomeResult], arm: str, control: str) -> str:
    clauses = []
    for each in results:
        comparison = each.of(arm)
        subject = f"the guardrail {each.name}" if each.guardrail else measure(each)
        size = number(abs(comparison.difference) * _scale(each.binary), _scaled(comparison, each.binary))
        way = "higher" if comparison.difference > 0 else "lower"
        clause = f"{subject} is {size}{POINTS * each.binary} {way} than in {control}"
        clauses.append(clause if comparison.lift is None else f"{clause}, a lift of {lift(comparison)}")
    return ", and ".join(clauses)


def _guardrail(result: OutcomeResult, arm: str) -> str:
    """What is not ruled out. It names the way, so that a guardrail whose direction was forgotten shows."""
    comparison = result.of(arm)
    good, bad = ("higher", "lower") if result.direction == "maximize" else ("lower", "higher")
    if comparison.result == "better":
        return f"the guardrail {result.name} is clearly {good}, which is taken as better"
    if (gain := result.least_gain(arm)) is not None:
        return f"the guardrail {result.name} may be up to {number(-gain, digits=2, percent=True)} {bad}"
    return f"the guardrail {result.name} changes by {difference(comparison, result.binary, POINTS)}"


def measure(result: OutcomeResult) -> str:
    name = f"the rate of {result.name}" if result.binary else f"mean {result.name}"
    return f"{name} per row" if result.per_row else name


def difference(comparison: Comparison, is_rate: bool, points: str = " pp") -> str:
    """As in "+3.4 pp (+1.8 to +5.0)"."""
    interval = _scaled(comparison, is_rate)
    size = number(comparison.difference * _scale(is_rate), interval, signed=True)
    return f"{size}{points * is_rate} ({span(interval, signed=True)})"


def lift(comparison: Comparison) -> str:
    """As in "+34% (+17% to +54%)"."""
    if (interval := comparison.lift_interval) is None:
        return ""
    size = number(comparison.lift, interval, signed=True, percent=True)
    return f"{size} ({span(interval, signed=True, percent=True)})"


def loss(arm: Arm, is_rate: bool) -> str:
    """A leader's loss is often far below the intervals' precision, and is never exactly nothing."""
    least = 1e-4 * (arm.interval[1] - arm.interval[0])
    shown = number(max(arm.expected_loss, least) * _scale(is_rate), digits=2) + " pp" * is_rate
    return f"<{shown}" if arm.expected_loss <= least else shown


def chance(probability: float) -> str:
    if probability > 0.9995:
        return ">99.9%"
    return "<0.1%" if probability < 0.0005 else f"{probability:.1%}"


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def _scale(is_rate: bool) -> int:
    return 100 if is_rate else 1


def _scaled(comparison: Comparison, is_rate: bool) -> list[float]:
    return [end * _scale(is_rate) for end in comparison.interval]
