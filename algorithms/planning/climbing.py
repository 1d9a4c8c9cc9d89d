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
_FULL_SHARE = 0.25
"""Of the budget: the most for a full trial."""
_SAMPLE_SHARE = 0.08
"""Of the budget: the most for a trial on a sample, which a final fit must improve."""
_DEFAULT_SHARE = 0.02
"""Of the budget: a default that takes no more climbs at once, however it screened."""
_SCREENING_SHARE = 0.4
"""Of a promotion's time: how long a contender screens before it."""
_LAST_CALL = 3.0
"""With less than this many times its forecast left, a promotion no longer waits for more screens."""
_MIN_SCREENS = 3
"""The fewest screens between promotions, where there is no clock."""
_MAX_SCREENS = 16
"""After this many screens without a promotion, the best need not beat the screens promoted earlier."""
_LEAP = 0.05
"""A leading contender's screen that beats those promoted before by this share climbs without waiting."""
_MIN_CLIMB = 3.0
"""Settings that have left the lowest rung climb again only to the top, or for this many times the work.

Nor does a climb stop at a rung this many times cheaper than the contender's highest so far.
"""
_OVER_FIXED = 1.5
"""Where even the next rung is over its share, a higher one may take this many times as long."""
_TRIALS_TO_SETTLE = 30
_TRIALS_A_PARAMETER = 10
"""A contender can settle only after this many trials for each parameter, and `_TRIALS_TO_SETTLE` in all."""
_TIMED_TRIALS = 5
"""A full trial is forecast to take as long as the quickest of this many best ones."""
_PACING_PROMOTIONS = 3
"""This many of the latest promotions show how far off the forecasts are."""


def next_step(rival: Rival, clock: Clock, *, is_likeliest: bool) -> Step | None:
    """The contender's next trial, or None if nothing that could still matter fits in the time."""
    if clock.left <= 0 or not rival.is_open:
        return None
    if rival.due:
        return rival.due
    if rival.lacks_default:
        step = _default(rival, clock, is_likeliest)
        if step:
            return step
    if not _draws_screens(rival, clock):
        return None if is_settled(rival) else _full_trial(rival, clock)
    step = _promotion(rival, clock, is_likeliest)
    if step:
        return step
    return None if is_settled(rival) else _screen(rival, clock)


def is_settled(rival: Rival) -> bool:
    """Whether the contender has had many trials, and their second half gained no more than chance would."""
    draws = max(rival.screens, rival.full, key=len)
    enough = max(_TRIALS_TO_SETTLE, _TRIALS_A_PARAMETER * rival.parameters)
    if rival.least_gain is None or rival.finished < enough or not draws:
        return False
    first_half = (score.loss for score in draws if score.number < rival.finished / 2)
    best_of_first_half = next(first_half, math.inf)
    return best_of_first_half - draws[0].loss <= rival.least_gain


def _draws_screens(rival: Rival, clock: Clock) -> bool:
    if not rival.rung_costs:
        return False
    return rival.prefers_screens or (clock.is_timed and not rival.full)


def _default(rival: Rival, clock: Clock, is_likeliest: bool) -> Step | None:
    """The next step towards a full trial of the untuned settings, if that step is urgent."""
    screen = next((score for score in rival.screens if score.is_default), None)
    if screen is None:
        if clock.is_timed and rival.rung_costs:
            return None  # Its screen comes first, to show what it costs.
        return Step(rival.name, start=0, is_default=True, comes_first=bool(rival.started))
    step = _climb(rival, screen, clock)
    if step is None:
        return None
    if step.rung != FULL:
        if is_likeliest and not (rival.full or rival.samples):
            return _first_climb(rival, clock)
        if screen.number in _sources(rival):
            return None
    is_urgent = is_likeliest or not rival.prefers_screens or step.seconds <= _DEFAULT_SHARE * clock.budget
    if not is_urgent:
        return None
    return replace(step, comes_first=True)


def _first_climb(rival: Rival, clock: Clock) -> Step | None:
    """Time may allow only one climb, so the second starting point, which adds features, is screened too."""
    if rival.next_start == 1:
        step = _screen(rival, clock)
    else:
        climbs = (_climb(rival, screen, clock) for screen in rival.screens)
        step = next(filter(None, climbs), None)
        if step and step.source in _sources(rival):
            return None
    if step is None:
        return None
    return replace(step, comes_first=True)


def _full_trial(rival: Rival, clock: Clock) -> Step | None:
    if rival.full:
        seconds = min(score.seconds for score in rival.full[:_TIMED_TRIALS])
    else:
        seconds = rival.seconds / max(rival.finished, 1)
    if seconds < clock.left:
        return Step(rival.name, start=rival.next_start, seconds=seconds)
    return None


def _screen(rival: Rival, clock: Clock) -> Step | None:
    """A trial on the lowest rung, if its result could be used."""
    step = Step(rival.name, rung=0, start=rival.next_start)
    if not rival.screens:
        if rival.is_too_slow and clock.is_timed:
            return None
        return step
    if not rival.parameters or not any(_climb(rival, screen, clock) for screen in rival.screens):
        return None  # It could find nothing new, or nothing that there is time to use.
    return replace(step, seconds=median_low(screen.seconds for screen in rival.screens))


def _promotion(rival: Rival, clock: Clock, is_likeliest: bool) -> Step | None:
    """A climb of the best sample or else of the best screen, if one is due."""
    sources = _sources(rival)
    if rival.samples:
        sample = rival.samples[0]
        is_beaten = rival.full and rival.full[0].loss < sample.loss
        if sample.number not in sources and not is_beaten:
            step = _climb(rival, sample, clock)
            if step:
                return step

    for screen in rival.screens:
        if screen.number in sources:
            continue
        step = _climb(rival, screen, clock)
        if step:
            return _if_due(step, screen, rival, clock, is_likeliest)
    return None


def _if_due(step: Step, screen: Score, rival: Rival, clock: Clock, is_likeliest: bool) -> Step | None:
    """`step`, which promotes `screen`, or None if the contender should screen more settings first."""
    uncancelled = [promotion for promotion in rival.promotions if not promotion.is_cancelled]
    latest = max((promotion.number for promotion in rival.promotions), default=-1)
    seconds_since = [score.seconds for score in rival.screens if score.number > latest]
    climbed = {promotion.source for promotion in uncancelled}
    to_beat = min((score.loss for score in rival.screens if score.number in climbed), default=math.inf)

    if screen.loss >= to_beat and len(seconds_since) < _MAX_SCREENS:
        return None
    if not clock.is_timed:
        return step if len(seconds_since) >= _MIN_SCREENS else None
    if is_likeliest and screen.loss < to_beat - _LEAP * abs(to_beat) and climbed:
        return replace(step, comes_first=True)
    if clock.left < _LAST_CALL * step.seconds:
        return replace(step, is_last_call=True, comes_first=is_likeliest and not uncancelled)
    if sum(seconds_since) >= _SCREENING_SHARE * step.seconds or is_settled(rival):
        return step
    return None


def _sources(rival: Rival) -> set[int | None]:
    """The numbers of the trials that have been promoted."""
    return {promotion.source for promotion in rival.promotions}


def _climb(rival: Rival, score: Score, clock: Clock) -> Step | None:
    """Promote `score` to the highest rung within its share of the budget. A screen may exceed that share."""
    pace = _pace(rival)

    def step_to(rung: int) -> Step:
        start = 0 if score.is_default else None
        is_default = score.is_default and rung == FULL and rival.lacks_default
        seconds = pace * _forecast(rival, score, rung)
        return Step(rival.name, rung, start, score.number, is_default, seconds)

    top = step_to(FULL)
    if not clock.is_timed or top.seconds <= min(_FULL_SHARE * clock.budget, clock.left / MARGIN):
        return top

    if score.rung == 0:
        above_screens = (*rival.full[:1], *rival.samples)
        highest_cost = max((_cost(rival, other.rung) for other in above_screens), default=0.0)
        least_cost = highest_cost / _MIN_CLIMB
    else:
        least_cost = _MIN_CLIMB * _cost(rival, score.rung)
    steps = [step_to(rung) for rung in range(score.rung + 1, len(rival.rung_costs))]
    steps.append(top)
    worthwhile = [step for step in steps if _cost(rival, step.rung) >= least_cost]

    most_seconds = _SAMPLE_SHARE * clock.budget
    if score.rung == 0:
        most_seconds = max(most_seconds, _OVER_FIXED * worthwhile[0].seconds)
    affordable = [step for step in worthwhile if step.seconds <= min(most_seconds, clock.left / MARGIN)]
    return affordable[-1] if affordable else None


def _cost(rival: Rival, rung: int) -> float:
    """The work of a trial on `rung`, as a share of a full trial's."""
    if rung < len(rival.rung_costs):
        return rival.rung_costs[rung]
    return 1.0


def _forecast(rival: Rival, score: Score, rung: int) -> float:
    """The seconds that the settings of `score` would take on `rung`."""
    return score.fixed_seconds + (score.seconds_in_full - score.fixed_seconds) * _cost(rival, rung)


def _pace(rival: Rival) -> float:
    """How many times their forecasts the latest promotions took, so that a busy machine gets lower rungs."""
    ended = [promotion for promotion in rival.promotions if promotion.seconds is not None]
    ratios = [1.0]
    for promotion in ended[-_PACING_PROMOTIONS:]:
        sources = (score for score in (*rival.samples, *rival.screens) if score.number == promotion.source)
        source = next(sources, None)
        if source is None:
            continue
        forecast = _forecast(rival, source, promotion.rung)
        if not forecast:
            continue
        ratio = (promotion.seconds or 0.0) / forecast
        if promotion.is_cancelled:
            ratio = max(ratio, OVERRUN)
        ratios.append(ratio)
    return median(ratios)
