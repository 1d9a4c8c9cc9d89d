"""Whether more tuning is likely to pay, judged by what the last doubling of the trials brought."""

import numpy as np
from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, counted, listed
from ...storage.optuna_adapter.trials import id_of
from .pareto import front_of
from .study_data import Aim, StudyData, is_scored

_MIN_TRIALS = 10
UNKNOWN = "More tuning may find better settings."
UNLIKELY = "More tuning is unlikely to pay."
A_LITTLE = "More tuning may gain a little."
LIKELY = "More tuning is likely to pay."


def outlook(study_data: StudyData) -> str:
    summary, aim = study_data.summary, study_data.aims[0]
    trials = [trial for _, trial in study_data.in_order]
    scored = [(name, trial) for name, trial in study_data.in_order if is_scored(trial)]
    if not scored:
        return f"{UNKNOWN} No trial has given a score yet."
    if summary["untried"]:
        return f"{LIKELY} The budget left no room to try {listed(summary['untried'])}."
    leader, best = min(scored, key=lambda each: aim.loss(each[1]))
    tried = len(study_data.trials[leader]) if best.params else len(trials)
    earlier, later = (
        [trial for trial in half if is_scored(trial)]
        for half in (trials[: len(trials) // 2], trials[len(trials) // 2 :])
    )
    if tried < _MIN_TRIALS or not earlier:
        holds = " The score above holds either way." * bool(summary["interval"])
        return (
            f"{UNKNOWN} The search gave {leader} {counted(len(study_data.trials[leader]), 'trial')}.{holds}"
        )
    recent = f"The last {len(trials) - len(trials) // 2:,} of {len(trials):,} trials"
    if len(study_data.aims) > 1:
        return _of_a_front(earlier, later, study_data.aims, recent)
    gain = min(map(aim.loss, earlier)) - aim.loss(best)
    if gain <= 0:
        return f"{UNLIKELY} {recent} found nothing better."
    if interval := summary["interval"]:
        yardstick, words = interval[1] - interval[0], "the interval's width"
    else:
        typical = float(np.median([aim.loss(trial) for trial in earlier]))
        yardstick, words = typical - aim.loss(best), "the way from a typical early trial to the best"
    reason = f"{recent} improved the search score by {cell(gain, 2)}"
    if gain < 0.1 * yardstick:
        return f"{UNLIKELY} {reason}, under a tenth of {words}."
    if gain < 0.5 * yardstick:
        return f"{A_LITTLE} {reason}, under half of {words}."
    return f"{LIKELY} {reason}, over half of {words}."


def _of_a_front(earlier: list[FrozenTrial], later: list[FrozenTrial], aims: list[Aim], recent: str) -> str:
    front = set(map(id_of, front_of(earlier, aims)))
    beaten = len(front - set(map(id_of, front_of([*earlier, *later], aims))))
    answer = UNLIKELY if not beaten else LIKELY if 2 * beaten > len(front) else A_LITTLE
    return f"{answer} {recent} beat {beaten:,} of the {len(front):,} that were best before."
