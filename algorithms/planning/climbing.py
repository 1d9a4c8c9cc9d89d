"""One contender's next trial: a starting point, a draw, or a promotion up the ladder.

Most settings are tried on the lowest rung. Now and then the best of them climbs, as in asynchronous
successive halving (Li et al., 2020), but straight to the highest rung that the budget allows.
"""

import math
from dataclasses import replace
from statistics import median, median_low

from .state import FULL, Clock, Rival, Score, Step

OVERRUN = 2.5
"""A trial may take this many times its forecast."""
MARGIN = 1.15
"""A promotion or a final fit is planned only where this many times its forecast is left."""
_FULL_SHARE, _SAMPLE_SHARE = 0.25, 0.08
"""Of the budget: the most for a full trial, and else for one on a sample, which a final fit must improve."""
_DEFAULT_SHARE = 0.02
"""Of the budget: a default that takes no more climbs at once, however it screened."""
_SCREENING_SHARE = 0.4
"""Of a promotion's time: how long a contender screens before it."""
_LAST_CALL = 3.0
"""With less than this many times its forecast left, a promotion no longer waits for more screens."""
_MIN_SCREENS, _MAX_SCREENS = 3, 16
"""Between promotions: the least without a clock, and after how many one need not beat the earlier ones."""
_LEAP = 0.05
"""A leading contender's screen that beats those promoted before by this share climbs without waiting."""
_MIN_CLIMB = 3.0
"""Settings that have left the lowest rung climb again to the top, or for this many times the work.

Nor do any stop at a rung this many times below the contender's highest.
"""
_OVER_FIXED = 1.5
"""Where even the next rung is over its share, a higher one may take this many times as long."""
_TRIALS_TO_SETTLE, _TRIALS_A_PARAMETER = 30, 10


def next_step(rival: Rival, clock: Clock, *, is_likeliest: bool) -> Step | None:
    """None if nothing that could still matter fits in the time."""
    if clock.left <= 0 or not rival.is_open:
        return None
    if rival.due:
        return rival.due
    if rival.lacks_default and (step := _default(rival, clock, is_likeliest)):
        return step
    if not _draws_screens(rival, clock):
        return None if is_settled(rival) else _full_trial(rival, clock)
    step = _promotion(rival, clock, is_likeliest)
    return step or (None if is_settled(rival) else _screen(rival, clock))


def is_settled(rival: Rival) -> bool:
    """Whether it has had many trials, and their second half gained no more than chance would."""
    draws = max(rival.screens, rival.full, key=len)
    enough = max(_TRIALS_TO_SETTLE, _TRIALS_A_PARAMETER * rival.parameters)
    if rival.least_gain is None or rival.finished < enough or not draws:
        return False
    earlier = next((each.loss for each in draws if each.number < rival.finished / 2), math.inf)
    return earlier - draws[0].loss <= rival.least_gain


def _draws_screens(rival: Rival, clock: Clock) -> bool:
    if not rival.rung_costs:
        return False
    return rival.prefers_screens or (clock.is_timed and not rival.full)


def _default(rival: Rival, clock: Clock, is_likeliest: bool) -> Step | None:
    screen = next((each for each in rival.screens if each.is_default), None)
    if screen is None:
        if clock.is_timed and rival.rung_costs:
            return None  # Its screen comes first, to show what it costs.
        return Step(rival.name, start=0, is_default=True, comes_first=bool(rival.started))
    step = _climb(rival, screen, clock)
    if step and step.rung != FULL and is_likeliest and not (rival.full or rival.samples):
        return _first_climb(rival, clock)
    if step is None or (step.rung != FULL and screen.number in _sources(rival)):
        return None
    is_urgent = is_likeliest or not rival.prefers_screens or step.seconds <= _DEFAULT_SHARE * clock.budget
    return replace(step, comes_first=True) if is_urgent else None


def _first_climb(rival: Rival, clock: Clock) -> Step | None:
    """There may be time for no other. So the second starting point, which adds features, gets a look too."""
    if rival.next_start == 1:
        step = _screen(rival, clock)
    else:
        climbs = (_climb(rival, each, clock) for each in rival.screens)
        best = next(filter(None, climbs), None)
        step = best if best and best.source not in _sources(rival) else None
    return step and replace(step, comes_first=True)


def _full_trial(rival: Rival, clock: Clock) -> Step | None:
    best = [each.seconds for each in rival.full[:5]]
    likely = min(best) if best else rival.seconds / max(rival.finished, 1)
    return Step(rival.name, start=rival.next_start, seconds=likely) if likely < clock.left else None


def _screen(rival: Rival, clock: Clock) -> Step | None:
    step = Step(rival.name, rung=0, start=rival.next_start)
    if not rival.screens:
        return None if rival.is_too_slow and clock.is_timed else step
    if not rival.parameters or not any(_climb(rival, each, clock) for each in rival.screens):
        return None  # It could find nothing new, or nothing that there is time to use.
    return replace(step, seconds=median_low(each.seconds for each in rival.screens))


def _promotion(rival: Rival, clock: Clock, is_likeliest: bool) -> Step | None:
    sources = _sources(rival)
    for sample in rival.samples[:1]:
        is_wanted = sample.number not in sources and not (rival.full and rival.full[0].loss < sample.loss)
        if is_wanted and (step := _climb(rival, sample, clock)):
            return step

    climbs = ((each, _climb(rival, each, clock)) for each in rival.screens if each.number not in sources)
    best, step = next(((each, step) for each, step in climbs if step), (None, None))
    if best is None or step is None:
        return None
    reached = [each for each in rival.promotions if not each.is_cancelled]
    latest = max((each.number for each in rival.promotions), default=-1)
    since = [each.seconds for each in rival.screens if each.number > latest]
    climbed = {each.source for each in reached}
    to_beat = min((each.loss for each in rival.screens if each.number in climbed), default=math.inf)
    if best.loss >= to_beat and len(since) < _MAX_SCREENS:
        return None
    if not clock.is_timed:
        return step if len(since) >= _MIN_SCREENS else None
    if is_likeliest and best.loss < to_beat - _LEAP * abs(to_beat) and climbed:
        return replace(step, comes_first=True)
    if clock.left < _LAST_CALL * step.seconds:
        return replace(step, is_last_call=True, comes_first=is_likeliest and not reached)
    return step if sum(since) >= _SCREENING_SHARE * step.seconds or is_settled(rival) else None


def _sources(rival: Rival) -> set[int | None]:
    return {each.source for each in rival.promotions}


def _climb(rival: Rival, score: Score, clock: Clock) -> Step | None:
    """To the highest rung within its share of the budget. From the lowest, it may exceed that share."""

    def step_to(rung: int) -> Step:
        start = 0 if score.is_default else None
        is_default = score.is_default and rung == FULL and rival.lacks_default
        seconds = pace * _forecast(rival, score, rung)
        return Step(rival.name, rung, start, score.number, is_default, seconds)

    pace = _pace(rival)
    top = step_to(FULL)
    if not clock.is_timed or top.seconds <= min(_FULL_SHARE * clock.budget, clock.left / MARGIN):
        return top
    higher = [*map(step_to, range(score.rung + 1, len(rival.rung_costs))), top]
    reached = max((_cost(rival, each.rung) for each in (*rival.full[:1], *rival.samples)), default=0.0)
    least = reached / _MIN_CLIMB if score.rung == 0 else _MIN_CLIMB * _cost(rival, score.rung)
    higher = [step for step in higher if _cost(rival, step.rung) >= least]
    most = _SAMPLE_SHARE * clock.budget
    if score.rung == 0:
        most = max(most, _OVER_FIXED * higher[0].seconds)
    within = [step for step in higher if step.seconds <= min(most, clock.left / MARGIN)]
    return within[-1] if within else None


def _cost(rival: Rival, rung: int) -> float:
    return rival.rung_costs[rung] if rung < len(rival.rung_costs) else 1.0


def _forecast(rival: Rival, score: Score, rung: int) -> float:
    return score.fixed_seconds + (score.seconds_in_full - score.fixed_seconds) * _cost(rival, rung)


def _pace(rival: Rival) -> float:
    """How many times their forecasts its latest promotions took, so that a busy machine gets lower rungs."""
    ratios = []
    for promotion in [each for each in rival.promotions if each.seconds is not None][-3:]:
        scores = (each for each in (*rival.samples, *rival.screens) if each.number == promotion.source)
        if (source := next(scores, None)) and (forecast := _forecast(rival, source, promotion.rung)):
            ratio = (promotion.seconds or 0.0) / forecast
            ratios.append(max(ratio, OVERRUN) if promotion.is_cancelled else ratio)
    return median([1.0, *ratios])
