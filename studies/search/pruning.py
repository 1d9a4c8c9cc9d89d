"""Prune a trial whose steps (folds, blocks of episodes) trail those of the contender's best trial."""

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from ...algorithms.statistics.racing import is_hopeless
from .history import Track

_YARDSTICKS = 8
"""How many of the best trials a running trial is compared with."""


class PairedPruner(optuna.pruners.BasePruner):
    def __init__(self, track: Track) -> None:
        self._track = track

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        track = self._track
        finished = [_steps(track.by_number[candidate.number]) for candidate in track.ranked[:_YARDSTICKS]]
        alike = [steps for steps in finished if len(steps) == len(finished[0])]
        return bool(alike) and is_hopeless(track.sign * _steps(trial), track.sign * np.array(alike))


def _steps(trial: FrozenTrial) -> np.ndarray:
    return np.array([value for _, value in sorted(trial.intermediate_values.items())])
