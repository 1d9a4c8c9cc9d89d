"""The verdict in one plain sentence."""

from collections.abc import Sequence

from ...objectives.formatting import counted, listed, number, with_interval
from ...objectives.problem import Judgement, Problem
from .record import Standing
from .standings import blending_gain

_MAX_NAMES = 5
_TIMES_CHEAPER = 10


def sentence(problem: Problem, judgement: Judgement, rows: Sequence[Standing]) -> str:
    winner = rows[0]
    if winner.score is None:
        label, score = problem.metric_label, number(winner.search_score)
        clauses = [f"the best {label} of {counted(winner.trials, 'trial')} is {score}"]
        if judgement.too_thin:
            flattering = f"{winner.name} led the search with {label} {score}, which flatters it"
            clauses = [f"not enough evidence: {judgement.too_thin}", flattering]
        return "; ".join([*clauses, *judgement.remarks])
    shipped = judgement.shipped
    score = (shipped.value, shipped.interval) if shipped else (winner.score, winner.interval)
    expectation = f"expect {problem.metric_label} {with_interval(*score)} on {problem.unseen}"
    beat_baseline = not any(row.name == problem.baseline and row.standing != "worse" for row in rows)
    if judgement.too_thin:
        clauses = [f"not enough evidence: {judgement.too_thin}", expectation]
    elif not beat_baseline and not _a_rival_beat_the_baseline(problem, rows):
        clauses = ["nothing beat the baseline" + _baseline_name(problem), expectation]
    else:
        clauses = [_outcome(rows), expectation, _gain(winner, problem.untuned)]
        gain, interval = blending_gain(judgement, 1 if problem.direction == "minimize" else -1)
        if interval and interval[0] > 0:
            clauses.append(f"blending gained {with_interval(gain, interval)}")
        clauses.append(_cheaper(problem, rows))
    return "; ".join(filter(None, [*clauses, *judgement.remarks]))


def _a_rival_beat_the_baseline(problem: Problem, rows: Sequence[Standing]) -> bool:
    """Whether one is ahead of the winner by measurably more than the baseline is."""
    sign = 1 if problem.direction == "minimize" else -1
    baseline = next(sign * (row.difference or 0) for row in rows if row.name == problem.baseline)
    return any(
        row.standing == "better" and max(sign * end for end in row.difference_interval or ()) < baseline
        for row in rows
    )


def _baseline_name(problem: Problem) -> str:
    return "" if problem.baseline == "baseline" else f" ({problem.baseline})"


def _outcome(rows: Sequence[Standing]) -> str:
    winner = rows[0].name
    if better := [row.name for row in rows if row.standing == "better"]:
        return f"{winner} won the search, but {listed(better)} did better on the sealed evidence"
    tied = [row.name for row in rows if row.standing == "tied"]
    if len(tied) >= _MAX_NAMES:
        tied[_MAX_NAMES - 2 :] = [f"{len(tied) - _MAX_NAMES + 2} more"]
    return f"{listed([winner, *tied])} are tied" if tied else f"{winner} wins"


def _cheaper(problem: Problem, rows: Sequence[Standing]) -> str:
    most = (rows[0].predict_seconds or 0) / _TIMES_CHEAPER
    tied = (row for row in rows if row.standing == "tied" and row.name != problem.baseline)
    name = next((row.name for row in tied if row.predict_seconds and row.predict_seconds < most), None)
    return f"{name} is tied and much cheaper to run (export --contender {name})" if name else ""


def _gain(winner: Standing, untuned: str) -> str:
    if winner.gain is None or winner.gain_interval is None:
        return ""
    if winner.gain_interval[0] > 0:
        return f"tuning gained {with_interval(winner.gain, winner.gain_interval)} over {untuned}"
    if winner.gain_interval[1] < 0:
        return f"{untuned} did better, by {number(-winner.gain, winner.gain_interval)}"
    return f"tuning gained nothing measurable over {untuned}"
