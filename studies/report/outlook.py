"""Whether more tuning is likely to pay, judged by what the last doubling of the trials brought."""

from typing import NamedTuple

import numpy as np
from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, counted, listed
from .pareto import is_beaten
from .study_data import Aim, StudyData, is_scored

_MIN_TRIALS = 10


class Outlook(NamedTuple):
    answer: str
    reason: str


def outlook(study_data: StudyData) -> Outlook:
    summary, aim = study_data.summary, study_data.aims[0]
    trials = [trial for _, trial in study_data.in_order]
    scored = [(name, trial) for name, trial in study_data.in_order if is_scored(trial)]
    if not scored:
        return Outlook("Too early to tell", "No trial has given a score yet.")
    if summary["untried"]:
        return Outlook("Likely", f"The budget left no room to try {listed(summary['untried'])}.")
    leader, best = min(scored, key=lambda each: aim.loss(each[1]))
    tried = len(study_data.trials[leader]) if best.params else len(trials)
    earlier, later = (
        [trial for trial in half if is_scored(trial)]
        for half in (trials[: len(trials) // 2], trials[len(trials) // 2 :])
    )
    if tried < _MIN_TRIALS or not earlier:
        count = counted(len(study_data.trials[leader]), "trial")
        return Outlook("Too early to tell", f"{leader}, which leads the search, has had only {count}.")
    recent = f"The last {len(trials) - len(trials) // 2:,} of {len(trials):,} trials"
    if len(study_data.aims) > 1:
        return _of_a_front(earlier, later, study_data.aims, recent)
    gain = min(map(aim.loss, earlier)) - aim.loss(best)
    if gain <= 0:
        return Outlook("Unlikely", f"{recent} found nothing better.")
    if interval := summary["interval"]:
        yardstick, words = interval[1] - interval[0], "the interval's width"
    else:
        typical = float(np.median([aim.loss(trial) for trial in earlier]))
        yardstick, words = typical - aim.loss(best), "the way from a typical early trial to the best"
    reason = f"{recent} improved the search score by {cell(gain, 2)}"
    if gain < 0.1 * yardstick:
        return Outlook("Unlikely", f"{reason}, under a tenth of {words}.")
    if gain < 0.5 * yardstick:
        return Outlook("Perhaps a little", f"{reason}, under half of {words}.")
    return Outlook("Likely", f"{reason}, over half of {words}.")


def _of_a_front(
    earlier: list[FrozenTrial], later: list[FrozenTrial], aims: list[Aim], recent: str
) -> Outlook:
    before, after = (
        np.array([[aim.loss(trial) for aim in aims] for trial in half]).reshape(-1, len(aims))
        for half in (earlier, later)
    )
    front = before[~is_beaten(before, by=before)]
    beaten = int(is_beaten(front, by=after).sum())
    answer = "Unlikely" if not beaten else "Likely" if 2 * beaten > len(front) else "Perhaps a little"
    return Outlook(answer, f"{recent} beat {beaten:,} of the {len(front):,} that were on the front before.")
