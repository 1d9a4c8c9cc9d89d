"""A judgement as a verdict: each contender against the winner, and against its own default."""

from dataclasses import replace

from ...algorithms.statistics.comparison import simultaneous_differences
from ...algorithms.statistics.intervals import Estimate
from ...objectives.formatting import listed
from ...objectives.problem import Judgement, Problem
from ..search.history import History
from .record import Interval, Standing, Verdict
from .wording import sentence

_STANDINGS = {-1: "better", 0: "tied", 1: "worse"}


def verdict_of(problem: Problem, judgement: Judgement, history: History) -> Verdict:
    sign = 1 if problem.direction == "minimize" else -1
    winner = judgement.results[judgement.winner]
    counts = {name: len(track.finished) for name, track in history.tracks.items()}
    unjudged = [name for name in counts if name not in judgement.results]
    rows = _standings(judgement, counts, sign)
    rows += [Standing(name=name, trials=counts[name]) for name in unjudged if counts[name]]
    warnings = list(judgement.warnings)
    untried = [name for name in unjudged if not counts[name]]
    if untried:
        warnings.append(f"The budget left no room to try {listed(untried)}; resume with more.")
    shipped = judgement.shipped or winner.sealed
    known_groups = None
    if known := judgement.known_groups:
        known_groups = {"score": known.value, "interval": known.interval}
    metrics = None if judgement.metrics is None else dict(judgement.metrics)
    incumbent = vars(judgement.incumbent) if judgement.incumbent else None
    blending_gain, blending_gain_interval = _gain(winner.sealed, winner.sealed_single, sign)
    verdict = Verdict(
        sentence="",
        metric=problem.metric,
        metric_label=problem.metric_label,
        directions=list(problem.directions),
        direction=problem.direction,
        winner=judgement.winner,
        tied=[row.name for row in rows if row.standing == "tied"],
        search_score=winner.search_score,
        score=_value_of(shipped),
        interval=_interval_of(shipped),
        metrics=metrics,
        weak_segments=list(map(dict, judgement.weak_segments)),
        split=problem.split,
        known_groups=known_groups,
        blending_gain=blending_gain,
        blending_gain_interval=blending_gain_interval,
        contenders=rows,
        baseline=problem.baseline,
        evidence=judgement.evidence,
        too_thin=judgement.too_thin,
        **vars(judgement.decisions),
        incumbent=incumbent,
        untried=untried,
        screened=[name for name in unjudged if history.tracks[name].screens],
        is_hurried=judgement.is_hurried,
        final_gain=judgement.final_gain,
        warnings=warnings,
    )
    return replace(verdict, sentence=sentence(problem, verdict, judgement.remarks))


def _standings(judgement: Judgement, trial_counts: dict[str, int], sign: int) -> list[Standing]:
    """The winner first, then the rest by search score. `sign` turns a score into a loss."""
    results = judgement.results
    rows: dict[str, Standing] = {}
    for name, result in results.items():
        gain, gain_interval = _gain(result.sealed, result.sealed_default, sign)
        rows[name] = Standing(
            name=name,
            trials=trial_counts.get(name, 0),
            search_score=result.search_score,
            score=_value_of(result.sealed),
            interval=_interval_of(result.sealed),
            default_score=_value_of(result.sealed_default),
            gain=gain,
            gain_interval=gain_interval,
            params=result.params,
            predict_seconds=result.predict_seconds,
            extras=result.extras,
        )
    winner = replace(rows.pop(judgement.winner), standing="winner")
    if reference := results[judgement.winner].sealed:
        winner = replace(winner, difference=0.0, difference_interval=(0.0, 0.0))
        sealed = {name: results[name].sealed for name in rows}
        rivals = {name: estimate for name, estimate in sealed.items() if estimate}
        gaps = simultaneous_differences(list(rivals.values()), reference)
        for name, gap in zip(rivals, gaps, strict=True):
            standing = "tied" if judgement.too_thin else _STANDINGS[sign * gap.sign]
            rows[name] = replace(
                rows[name], difference=gap.value, difference_interval=gap.interval, standing=standing
            )
    return [winner, *sorted(rows.values(), key=lambda row: sign * (row.search_score or 0))]


def _value_of(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None


def _interval_of(estimate: Estimate | None) -> Interval | None:
    return estimate.interval if estimate else None


def _gain(after: Estimate | None, before: Estimate | None, sign: int) -> tuple[float | None, Interval | None]:
    """How much better `after` is than `before`, with its interval."""
    if not (after and before):
        return None, None
    (loss,) = simultaneous_differences([before], after)
    return sign * loss.value, sorted(sign * end for end in loss.interval)
