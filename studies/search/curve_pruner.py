"""bakeoff's default pruner for objectives that train by steps, for any Optuna study."""

import math
from itertools import islice

import optuna
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search.curves import is_hopeless
from .results import curve_of, is_feasible, signs_of

_LEADERS = 3
_CHECKS = 32
"""A curve of more steps is looked at only now and then, so that a step's cost stays flat."""


class CurvePruner(optuna.pruners.BasePruner):
    """Stops a trial that trails the three best complete trials, and at its pace would not catch up.

    It compares means over the later half of the steps so far, so that one noisy step stops nothing. A value
    that is not finite stops it too. It has no settings, and waits for three complete trials.

    Example:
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

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        count = len(trial.intermediate_values)
        if not count or count % (1 + count // _CHECKS):
            return False
        (sign,) = signs_of(study.directions)
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        best_first = sorted(complete, key=lambda each: sign * each.values[0])
        feasible = (curve_of(each, sign) for each in best_first if is_feasible(each))
        leaders = list(islice((each for each in feasible if len(each.steps)), _LEADERS))
        if len(leaders) < _LEADERS:
            return False
        step = max(trial.intermediate_values)
        if not math.isfinite(trial.intermediate_values[step]):
            return bool(step >= max(each.steps[0] for each in leaders))
        return is_hopeless(curve_of(trial, sign), leaders)
