"""Whether more trials are likely to pay, judged by what the second half of them brought."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from optuna.trial import FrozenTrial

from ...algorithms.search.pareto import volume_share
from ...objectives.formatting import cell, counted, listed
from ...storage.optuna_adapter.trials import id_of
from .results import is_scored, signs_of
from .warm_start import is_copied

Answer = Literal["unknown", "unlikely", "a little", "likely", "wider range"]

STALE_TRIALS = "stale_trials"
"""In a spec: how many trials were copied in, or came before the ranges or the code last changed."""
COPIED_TRIALS = "copied_trials"

_OPENINGS: dict[Answer, str] = {
    "unknown": "More tuning may find better settings.",
    "unlikely": "More tuning is unlikely to pay.",
    "a little": "More tuning may gain a little.",
    "likely": "More tuning is likely to pay.",
    "wider range": "A wider range is likely to pay.",
}
_MIN_TRIALS_WITH_AN_INTERVAL = 10
_MIN_TRIALS = 15
_TRIALS_A_PARAMETER = 5
_MAX_TRIALS_WITHOUT_A_SCORE = 200
_EARLY_TRIALS = 10


class _Thresholds(NamedTuple):
    """The shares of a yardstick from which a late gain counts as small, and as large."""

    small: float
    large: float


_OF_THE_INTERVAL = _Thresholds(small=0.1, large=0.5)
_OF_THE_WAY = _Thresholds(small=0.02, large=0.2)
_OF_THE_VOLUME = _Thresholds(small=0.005, large=0.02)


class Outlook(NamedTuple):
    answer: Answer
    reason: str

    def __str__(self) -> str:
        return f"{_OPENINGS[self.answer]} {self.reason}"


def outlook(
    finished: Mapping[str, Sequence[FrozenTrial]],
    spec: Mapping[str, Any],
    *,
    interval: Sequence[float] | None = None,
    untried: Sequence[str] = (),
    spent: Collection[str] = (),
) -> Outlook:
    """Judge whether more trials are likely to pay.

    Args:
        finished: Each contender's finished trials.
        spec: The study's spec.
        interval: The interval of the winner's sealed score.
        untried: The contenders that the budget left no room for.
        spent: The contenders that can have no more trials.
    """
    owned = [(name, trial) for name, trials in finished.items() for trial in trials]
    in_order = sorted(owned, key=lambda pair: id_of(pair[1]))
    places = np.array([place for place, (_, trial) in enumerate(in_order) if is_scored(trial)], int)
    total = len(in_order)
    stale = _count_stale([trial for _, trial in owned], spec)
    if all(name in spent for name in finished):
        return Outlook("unlikely", "Every point of the space has been tried.")
    if not len(places):
        answer = "unknown" if total - stale < _MAX_TRIALS_WITHOUT_A_SCORE else "unlikely"
        return Outlook(answer, "No trial has given a score yet.")
    if untried:
        return Outlook("likely", f"The budget left no room to try {listed(untried)}.")

    losses = np.array([in_order[place][1].values for place in places]) * signs_of(spec["directions"])
    middle = (stale + total) // 2
    earlier = losses[places < middle]
    best_place = places[losses[:, 0].argmin()]
    leader, best = in_order[best_place]
    can_be_tuned = best.params and leader not in spent
    trials_that_count = len(finished[leader]) if can_be_tuned else total
    if not len(earlier) or trials_that_count < _MIN_TRIALS_WITH_AN_INTERVAL:
        reason = f"The search gave {leader} {counted(len(finished[leader]), 'trial')}."
        if interval:
            reason += " The score holds either way."
        return Outlook("unknown", reason)

    recent = f"The last {total - middle:,} of {total:,} trials"
    if losses.shape[1] > 1:
        judged = _by_volume(earlier, losses, recent)
    else:
        judged = _by_gain(earlier, losses, interval, recent)

    # "Unlikely" takes enough trials to tell the end of the gains from a pause.
    parameters = len({(name, key) for name, trial in owned for key in trial.params})
    needed = _MIN_TRIALS + _TRIALS_A_PARAMETER * parameters
    if interval:
        needed = _MIN_TRIALS_WITH_AN_INTERVAL
    fresh = total - stale
    if judged.answer != "unlikely" or fresh >= needed:
        return judged
    if stale:
        return Outlook("unknown", f"Since it was changed or copied, it has had {counted(fresh, 'trial')}.")
    too_few = (
        f"It takes {needed:,} trials to tell that from a pause, with {counted(parameters, 'parameter')}."
    )
    return Outlook("unknown", f"{judged.reason} {too_few}")


def _count_stale(trials: Sequence[FrozenTrial], spec: Mapping[str, Any]) -> int:
    """How many of the trials were copied in, or came before the latest change."""
    # Copies that are not believed are left out of `trials`.
    left_out = spec.get(COPIED_TRIALS, 0) - sum(map(is_copied, trials))
    stale = spec.get(STALE_TRIALS, 0) - max(left_out, 0)
    return int(np.clip(stale, 0, len(trials)))


def _by_volume(earlier: np.ndarray, losses: np.ndarray, recent: str) -> Outlook:
    growth = 1 - volume_share(earlier, losses)
    answer = _graded(growth, _OF_THE_VOLUME)
    return Outlook(answer, f"{recent} added {growth:.1%} of the front's hypervolume.")


def _by_gain(
    earlier: np.ndarray, losses: np.ndarray, interval: Sequence[float] | None, recent: str
) -> Outlook:
    gain = float(earlier.min() - losses.min())
    if gain <= 0:
        return Outlook("unlikely", f"{recent} found nothing better.")
    # Later trials crowd round the best, and a yardstick of theirs would shrink with the gains.
    share = gain / float(np.median(earlier[:_EARLY_TRIALS]) - losses.min())
    answer = _graded(share, _OF_THE_WAY)
    yardstick = "the way from a typical early trial to the best"
    if answer != "unlikely" and interval and interval[1] > interval[0]:
        share = gain / (interval[1] - interval[0])
        answer = _graded(share, _OF_THE_INTERVAL)
        yardstick = "the interval's width"
    part = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return Outlook(answer, f"{recent} improved the search score by {cell(gain, 2)}, {part} of {yardstick}.")


def _graded(share: float, thresholds: _Thresholds) -> Answer:
    if share < thresholds.small:
        return "unlikely"
    if share < thresholds.large:
        return "a little"
    return "likely"
