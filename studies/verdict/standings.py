"""Compare every contender with the winner, and each with its own default, on the sealed evidence."""

from collections.abc import Mapping
from dataclasses import replace

from ...algorithms.statistics.comparison import simultaneous_differences
from ...algorithms.statistics.intervals import Estimate
from ...objectives.problem import Judgement, Result
from .record import Interval, Standing

_STANDINGS = {-1: "better", 0: "tied", 1: "worse"}


def standings(judgement: Judgement, trial_counts: Mapping[str, int], *, sign: int) -> list[Standing]:
    """The winner first, then the rest by search score. `sign` turns a score into a loss."""
    results = judgement.results
    rows = {name: _row(name, result, trial_counts.get(name, 0), sign) for name, result in results.items()}
    winner = replace(rows.pop(judgement.winner), standing="winner")
    if reference := results[judgement.winner].sealed:
        winner = replace(winner, difference=0.0, difference_interval=(0.0, 0.0))
        rivals = {name: sealed for name in rows if (sealed := results[name].sealed)}
        for name, gap in zip(rivals, simultaneous_differences(list(rivals.values()), reference), strict=True):
            standing = "tied" if judgement.too_thin else _STANDINGS[sign * gap.sign]
            rows[name] = replace(
                rows[name], difference=gap.value, difference_interval=gap.interval, standing=standing
            )
    without_result = [
        Standing(name=name, trials=count)
        for name, count in trial_counts.items()
        if count and name not in results
    ]
    return [winner, *sorted(rows.values(), key=lambda row: sign * (row.search_score or 0)), *without_result]


def _row(name: str, result: Result, trials: int, sign: int) -> Standing:
    row = Standing(
        name=name,
        trials=trials,
        search_score=result.search_score,
        params=result.params,
        predict_seconds=result.predict_seconds,
        extras=result.extras,
    )
    if result.sealed:
        row = replace(row, score=result.sealed.value, interval=result.sealed.interval)
    if result.sealed and result.sealed_default:
        gain, interval = _gain(result.sealed, result.sealed_default, sign)
        row = replace(row, default_score=result.sealed_default.value, gain=gain, gain_interval=interval)
    return row


def blending_gain(judgement: Judgement, sign: int) -> tuple[float, Interval] | tuple[None, None]:
    if (result := judgement.results.get(judgement.winner)) and result.sealed and result.sealed_single:
        return _gain(result.sealed, result.sealed_single, sign)
    return None, None


def _gain(after: Estimate, before: Estimate, sign: int) -> tuple[float, Interval]:
    (loss,) = simultaneous_differences([before], after)
    return sign * loss.value, sorted(sign * end for end in loss.interval)
