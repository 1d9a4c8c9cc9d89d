"""The parts of Optuna's own trial loop that it does not make public."""

from typing import Any, Self

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FixedTrial, FrozenTrial

from .views import TrialsView

set_constraints = _process_constraints_after_trial
"""What a sampler does with its `constraints_func`."""


def contains(distribution: BaseDistribution, value: Any) -> bool:
    try:
        return distribution._contains(distribution.to_internal_repr(value))
    except ValueError:
        return False


def take_stop(study: optuna.Study) -> bool:
    """Whether `study.stop()` has been called since this was last asked."""
    was_called, study._stop_flag = study._stop_flag, False
    return was_called


class LiveTrial(optuna.Trial):
    """The running trial of a view. Its objective may call `study.stop()`, copy it and pickle it."""

    def __init__(self, study: optuna.Study, trial: FrozenTrial) -> None:
        study._thread_local.in_optimize_loop = True
        super().__init__(study, trial._trial_id)
        self.enqueued = self._fixed_params = dict(self._fixed_params)
        """The parameters that the trial must take."""

    def check(self, name: str, distribution: BaseDistribution) -> None:
        """Hears of each parameter before it is drawn, and may raise."""

    def _suggest(self, name: str, distribution: BaseDistribution) -> Any:
        self.check(name, distribution)
        return super()._suggest(name, distribution)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """scikit-learn clones an estimator's callbacks, and the trial in them."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it can be read; what is set on it there is lost, as in Optuna."""
        study = TrialsView(self.study.directions, list).as_study(None, name=self.study.study_name)
        drawn = {"_suggested_params": self.params, "_distributions": self.distributions}
        return FixedTrial, (self.params, self.number), {"study": study, **drawn}
