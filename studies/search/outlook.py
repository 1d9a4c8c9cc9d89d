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
_MIN_TRIALS, _TRIALS_A_PARAMETER = 15, 5
_MAX_TRIALS_WITHOUT_A_SCORE = 200
_EARLY_TRIALS = 10
_SMALL_AND_LARGE = {"interval": (0.1, 0.5), "way": (0.02, 0.2), "volume": (0.005, 0.02)}
"""A late gain, as a share of each yardstick."""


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
    """`finished` has each contender's trials. `interval` is that of the winner's sealed score.

    `spent` are the contenders that can have no more trials.
    """
    owned = [(name, trial) for name, trials in finished.items() for trial in trials]
    in_order = sorted(owned, key=lambda each: id_of(each[1]))
    places = np.array([place for place, (_, trial) in enumerate(in_order) if is_scored(trial)], int)
    total = len(in_order)
    # Copies that are not believed are left out of `finished`.
    left_out = spec.get(COPIED_TRIALS, 0) - sum(is_copied(trial) for _, trial in owned)
    stale = int(np.clip(spec.get(STALE_TRIALS, 0) - max(left_out, 0), 0, total))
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
    leader, best = in_order[places[losses[:, 0].argmin()]]
    own = len(finished[leader]) if best.params and leader not in spent else total
    holds = " The score holds either way." if interval else ""
    if not len(earlier) or own < _MIN_TRIALS_WITH_AN_INTERVAL:
        return Outlook(
            "unknown", f"The search gave {leader} {counted(len(finished[leader]), 'trial')}.{holds}"
        )

    parameters = len({(name, key) for name, trial in owned for key in trial.params})
    needed = _MIN_TRIALS_WITH_AN_INTERVAL if interval else _MIN_TRIALS + _TRIALS_A_PARAMETER * parameters
    recent = f"The last {total - middle:,} of {total:,} trials"
    if losses.shape[1] > 1:
        found = _by_volume(earlier, losses, recent)
    else:
        found = _by_gain(earlier, losses, interval, recent)
    if found.answer != "unlikely" or total - stale >= needed:
        return found
    if stale:
        return Outlook(
            "unknown", f"Since it was changed or copied, it has had {counted(total - stale, 'trial')}."
        )
    too_few = (
        f"It takes {needed:,} trials to tell that from a pause, with {counted(parameters, 'parameter')}."
    )
    return Outlook("unknown", f"{found.reason} {too_few}")


def _by_volume(earlier: np.ndarray, losses: np.ndarray, recent: str) -> Outlook:
    growth = 1 - volume_share(earlier, losses)
    return Outlook(_graded(growth, "volume"), f"{recent} added {growth:.1%} of the front's hypervolume.")


def _by_gain(
    earlier: np.ndarray, losses: np.ndarray, interval: Sequence[float] | None, recent: str
) -> Outlook:
    gain = float(earlier.min() - losses.min())
    if gain <= 0:
        return Outlook("unlikely", f"{recent} found nothing better.")
    # Later trials crowd round the best, and a yardstick of theirs would shrink with the gains.
    share = gain / float(np.median(earlier[:_EARLY_TRIALS]) - losses.min())
    answer, yardstick = _graded(share, "way"), "the way from a typical early trial to the best"
    if answer != "unlikely" and interval and interval[1] > interval[0]:
        share = gain / (interval[1] - interval[0])
        answer, yardstick = _graded(share, "interval"), "the interval's width"
    part = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return Outlook(answer, f"{recent} improved the search score by {cell(gain, 2)}, {part} of {yardstick}.")


def _graded(share: float, yardstick: str) -> Answer:
    small, large = _SMALL_AND_LARGE[yardstick]
    if share < small:
        return "unlikely"
    return "a little" if share < large else "likely"
