"""bakeoff's default pruner for objectives that train by steps, for any Optuna study."""

import math
from itertools import islice
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search.curves import Curve, is_hopeless
from .results import curve_of, identity_of, is_feasible, signs_of

_LEADERS = 3
_MIN_STEPS = 3
_GROWTH = 1 + 1 / 32
"""A curve is looked at again when it has grown so much, which keeps a step's cost flat."""
_MAX_KEPT = 1000


class CurvePruner(optuna.pruners.BasePruner):
    """Stops a trial that trails the three best complete trials, and at its pace would not catch up.

    It is the default pruner for your own code in `studies.tune`, and works in any Optuna study with one
    direction. The objective calls `trial.report` and `trial.should_prune`, as usual in Optuna. There are no
    parameters.

    Nothing is stopped until three trials are complete. Trials are compared by their means over the later half
    of the steps so far, so one noisy step stops nothing. A trial that reports NaN or infinity is stopped.
    Where trials report only one or two steps, Optuna's `MedianPruner` decides.

    Example:
        >>> import optuna
        >>> from bakeoff import studies
        >>> def objective(trial):
        ...     floor = trial.suggest_float("floor", 0, 1)
        ...     for epoch in range(20):
        ...         trial.report(floor + 0.5**epoch, epoch)
        ...         if trial.should_prune():
        ...             raise optuna.TrialPruned
        ...     return floor
        >>> sampler = optuna.samplers.RandomSampler(0)
        >>> study = optuna.create_study(sampler=sampler, pruner=studies.CurvePruner())
        >>> study.optimize(objective, n_trials=10)
        >>> any(trial.state.name == "PRUNED" for trial in study.trials)
        True
    """

    def __init__(self) -> None:
        self._steps_seen: dict[tuple[Any, ...], int] = {}
        """For each trial, how many steps it had when it was last let go on."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        step = trial.last_step
        if step is None:
            return False
        key = identity_of(study, trial)
        count = len(trial.intermediate_values)
        has_diverged = not math.isfinite(trial.intermediate_values[step])
        if count < _GROWTH * self._steps_seen.get(key, 0) and not has_diverged:
            return False

        (sign,) = signs_of(study.directions)
        leaders = _leaders(study, sign)
        if len(leaders) < _LEADERS:
            should_stop = False
        elif has_diverged:
            should_stop = bool(step >= max(curve.steps[0] for curve in leaders))
        elif max(len(curve.steps) for curve in leaders) < _MIN_STEPS:
            should_stop = bool(optuna.pruners.MedianPruner().prune(study, trial))
        else:
            should_stop = is_hopeless(curve_of(trial, sign), leaders)

        if len(self._steps_seen) > _MAX_KEPT:
            self._steps_seen.clear()
        self._steps_seen[key] = 0 if should_stop else count
        return should_stop


def _leaders(study: optuna.Study, sign: int) -> list[Curve]:
    """The curves of the best complete trials, best first."""
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    best_first = sorted(complete, key=lambda trial: sign * trial.values[0])
    curves = (curve_of(trial, sign) for trial in best_first if is_feasible(trial))
    with_steps = (curve for curve in curves if len(curve.steps))
    return list(islice(with_steps, _LEADERS))
