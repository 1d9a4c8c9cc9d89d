"""The verdict in one plain sentence."""

from collections.abc import Sequence

from ...objectives.formatting import counted, listed, number, with_interval
from ...objectives.problem import Problem
from .closeness import most_lost
from .record import Standing, Verdict

_MAX_NAMES = 4
_TIMES_CHEAPER = 10
"""A tied rival is pointed out if it predicts so many times faster than the winner."""
_ROUNDING = 1e-6
"""A gain below this share of the score is taken for rounding."""


def sentence(problem: Problem, verdict: Verdict, remarks: Sequence[str] = ()) -> str:
    """`remarks` are about the winner, so any word on a cheaper rival comes after them."""
    has_a_winner = verdict.contenders[0].score is not None and not verdict.too_thin
    clauses = [_on_the_winner(problem, verdict), *remarks]
    if has_a_winner and not _nothing_beat_the_baseline(verdict):
        clauses.append(_cheaper_tie(verdict))
    return "; ".join(filter(None, clauses))


def _on_the_winner(problem: Problem, verdict: Verdict) -> str:
    winner = verdict.contenders[0]
    label = verdict.metric_label
    doubt = f"not enough evidence: {verdict.too_thin}"
    if winner.score is None:
        score = number(winner.search_score)
        if verdict.too_thin:
            return f"{doubt}; {winner.name} led the search with {label} {score}, which flatters it"
        return f"the best {label} of {counted(winner.trials, 'trial')} is {score}"
    expectation = f"expect {label} {with_interval(verdict.score, verdict.interval)} on {problem.unseen}"
    if known := verdict.known_groups:
        expectation += f", and {with_interval(known['score'], known['interval'])} on more of the known ones"
    if verdict.too_thin:
        return f"{doubt}; {expectation}"
    if _nothing_beat_the_baseline(verdict):
        name = "" if verdict.baseline == "baseline" else f" ({verdict.baseline})"
        return f"nothing beat the baseline{name}; {expectation}"
    clauses = [_outcome(verdict), expectation, _gain(winner, problem.untuned)]
    interval = verdict.blending_gain_interval
    if interval and interval[0] > 0:
        clauses.append(f"blending gained {with_interval(verdict.blending_gain, interval)}")
    return "; ".join(filter(None, clauses))


def _nothing_beat_the_baseline(verdict: Verdict) -> bool:
    """A rival beat the baseline if it is ahead of the winner by measurably more than the baseline is."""
    baseline = next((row for row in verdict.contenders if row.name == verdict.baseline), None)
    if baseline is None or baseline.standing == "worse":
        return False
    sign = 1 if verdict.direction == "minimize" else -1
    baseline_gap = sign * (baseline.difference or 0)
    for row in verdict.contenders:
        ends = row.difference_interval or ()
        if row.standing == "better" and all(sign * end < baseline_gap for end in ends):
            return False
    return True


def _outcome(verdict: Verdict) -> str:
    winner = verdict.contenders[0].name
    better = [row.name for row in verdict.contenders if row.standing == "better"]
    if better:
        return f"{winner} won the search, but {listed(better)} did better on the sealed evidence"
    undecided = verdict.undecided
    close = [name for name in verdict.tied if name not in undecided]
    if close:
        opening = f"{listed([winner, *close], limit=_MAX_NAMES)} are tied"
    elif undecided:
        opening = f"{winner} leads"
    else:
        opening = f"{winner} wins"
    if not undecided:
        return opening
    are = "are" if len(undecided) > 1 else "is"
    return f"{opening}, and whether {listed(undecided, limit=_MAX_NAMES)} {are} as good is undecided"


def _cheaper_tie(verdict: Verdict) -> str:
    limit = (verdict.contenders[0].predict_seconds or 0) / _TIMES_CHEAPER
    passed_over = [verdict.baseline, *verdict.undecided]
    for row in verdict.contenders:
        if row.standing == "tied" and row.name not in passed_over and 0 < (row.predict_seconds or 0) < limit:
            assert row.difference_interval and verdict.direction
            most = number(most_lost(verdict.direction, row.difference_interval), digits=2)
            return (
                f"{row.name} is much cheaper to run and loses {most} at most (export --contender {row.name})"
            )
    return ""


def _gain(winner: Standing, untuned: str) -> str:
    if winner.gain is None or winner.gain_interval is None:
        return ""
    rounding = _ROUNDING * abs(winner.score or 0)
    if winner.gain_interval[0] > rounding:
        return f"tuning gained {with_interval(winner.gain, winner.gain_interval)} over {untuned}"
    if winner.gain_interval[1] < -rounding:
        return f"{untuned} did better, by {number(-winner.gain, winner.gain_interval)}"
    return f"tuning gained nothing measurable over {untuned}"
