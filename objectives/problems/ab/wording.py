"""An A/B test's result in words."""

from collections.abc import Sequence

from ...formatting import listed, number, span
from .decision import Decision, gains, harms, unproven
from .records import Arm, Comparison, OutcomeResult

POINTS = " percentage points"
_MAX_LOSERS_NAMED = 3
_LEAST_LOSS_SHOWN = 1e-4  # as a share of the width of the arm's interval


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
    return clauses + [_guardrail(result, arm) for result in results if result.guardrail]


def _against_shipping(
    arm: str, results: Sequence[OutcomeResult], control: str, tolerance: float | None
) -> list[str]:
    harm = _changes(harms(results, arm, tolerance), arm, control)
    if len(results[0].comparisons) == 1:
        clauses = [f"do not ship {arm}: {harm}"]
    else:
        clauses = [f"do not ship any arm: each is clearly worse on something, and in {arm}, {harm}"]
    better = [result.name for result in gains(results, arm)]
    if better:
        clauses.append(f"it is better on {listed(better)}")
    return clauses


def _for_going_on(
    arm: str, results: Sequence[OutcomeResult], control: str, tolerance: float | None
) -> list[str]:
    better = gains(results, arm)
    if better:
        doubts = [_guardrail(result, arm) for result in unproven(results, arm, tolerance)]
        return [f"keep going: in {arm}, {_changes(better, arm, control)}", f"but {listed(doubts)}"]
    first = results[0]
    comparison = first.of(arm)
    size = difference(comparison, first.binary, POINTS)
    clauses = ["keep going: no clear winner", f"in {arm}, {measure(first)} differs from {control} by {size}"]
    if comparison.lift is not None:
        clauses[-1] += f", a lift of {lift(comparison)}"
    losers = [other.arm for other in first.comparisons if harms(results, other.arm, tolerance)]
    if losers:
        clauses.append(
            f"{listed(losers, limit=_MAX_LOSERS_NAMED)} can be stopped for being clearly worse on something"
        )
    return clauses


def _changes(results: Sequence[OutcomeResult], arm: str, control: str) -> str:
    return ", and ".join(_change(result, arm, control) for result in results)


def _change(result: OutcomeResult, arm: str, control: str) -> str:
    comparison = result.of(arm)
    subject = f"the guardrail {result.name}" if result.guardrail else measure(result)
    size = number(abs(comparison.difference) * _scale(result.binary), _scaled(comparison, result.binary))
    if result.binary:
        size += POINTS
    way = "higher" if comparison.difference > 0 else "lower"
    clause = f"{subject} is {size} {way} than in {control}"
    if comparison.lift is not None:
        clause += f", a lift of {lift(comparison)}"
    return clause


def _guardrail(result: OutcomeResult, arm: str) -> str:
    """What is not ruled out. It names the way, so that a guardrail whose direction was forgotten shows."""
    comparison = result.of(arm)
    good = "higher" if result.direction == "maximize" else "lower"
    bad = "lower" if result.direction == "maximize" else "higher"
    if comparison.result == "better":
        return f"the guardrail {result.name} is clearly {good}, which is taken as better"
    gain = result.least_gain(arm)
    if gain is not None:
        return f"the guardrail {result.name} may be up to {number(-gain, digits=2, percent=True)} {bad}"
    return f"the guardrail {result.name} changes by {difference(comparison, result.binary, POINTS)}"


def measure(result: OutcomeResult) -> str:
    name = f"the rate of {result.name}" if result.binary else f"mean {result.name}"
    return f"{name} per row" if result.per_row else name


def difference(comparison: Comparison, is_rate: bool, points: str = " pp") -> str:
    """As in "+3.4 pp (+1.8 to +5.0)"."""
    interval = _scaled(comparison, is_rate)
    size = number(comparison.difference * _scale(is_rate), interval, signed=True)
    if is_rate:
        size += points
    return f"{size} ({span(interval, signed=True)})"


def lift(comparison: Comparison) -> str:
    """As in "+34% (+17% to +54%)"."""
    interval = comparison.lift_interval
    if interval is None:
        return ""
    size = number(comparison.lift, interval, signed=True, percent=True)
    return f"{size} ({span(interval, signed=True, percent=True)})"


def loss(arm: Arm, is_rate: bool) -> str:
    """A leader's loss is often far below the intervals' precision, and is never exactly nothing."""
    least = _LEAST_LOSS_SHOWN * (arm.interval[1] - arm.interval[0])
    shown = number(max(arm.expected_loss, least) * _scale(is_rate), digits=2)
    if is_rate:
        shown += " pp"
    return f"<{shown}" if arm.expected_loss <= least else shown


def chance(probability: float) -> str:
    if probability > 0.9995:
        return ">99.9%"
    if probability < 0.0005:
        return "<0.1%"
    return f"{probability:.1%}"


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def _scale(is_rate: bool) -> int:
    return 100 if is_rate else 1


def _scaled(comparison: Comparison, is_rate: bool) -> list[float]:
    return [end * _scale(is_rate) for end in comparison.interval]
