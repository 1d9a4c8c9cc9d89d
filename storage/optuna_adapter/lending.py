"""Show our trials through an `optuna.Study` that a user's code holds."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.storages import InMemoryStorage
from optuna.trial import FrozenTrial

from .trials import id_of
from .views import RunningView, TrialsView


class Loan(TrialsView):
    """The storage of `study` while trials run. Each thread sees the view of its own trial.

    Every trial passes through `shown` on its way to the user.
    """

    def __init__(self, study: optuna.Study, shown: Callable[[FrozenTrial], FrozenTrial]) -> None:
        def shown_trials() -> list[FrozenTrial]:
            return [shown(trial) for trial in self._view.get_all_trials(0, deepcopy=False)]

        super().__init__(study.directions, shown_trials)
        self.name = study.study_name
        self._study = study
        self._own_storage = study._storage
        self._own_study_id = study._study_id
        self._views: dict[int, RunningView] = {}
        self._latest: RunningView

    @contextmanager
    def showing(self, view: RunningView) -> Iterator[None]:
        """Let this thread see `view` through the study, inside this block."""
        study = self._study
        thread = threading.get_ident()
        with self._lock:
            self._views[thread] = view
            self._latest = view
            study._storage = self
            study._study_id = 0
        study._thread_local.in_optimize_loop = True  # Or `stop` refuses.
        try:
            yield
        finally:
            study._thread_local.in_optimize_loop = False
            with self._lock:
                del self._views[thread]
                # A study that has no storage of its own goes on showing the latest trials.
                if not self._views and not isinstance(self._own_storage, TrialsView):
                    study._storage = self._own_storage
                    study._study_id = self._own_study_id

    def take_stop(self) -> bool:
        """Whether `stop` has been called since this was last asked."""
        was_stopped = self._study._stop_flag
        self._study._stop_flag = False
        return was_stopped

    @property
    def _view(self) -> RunningView:
        return self._views.get(threading.get_ident(), self._latest)

    def create_new_trial(self, study_id: int, template_trial: FrozenTrial | None = None) -> int:
        return self._view.create_new_trial(study_id, template_trial)

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        return self._view.get_study_system_attrs(study_id)

    def set_study_system_attr(self, study_id: int, key: str, value: Any) -> None:
        self._view.set_study_system_attr(study_id, key, value)

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        return self._view.get_study_user_attrs(study_id)

    def set_study_user_attr(self, study_id: int, key: str, value: Any) -> None:
        self._view.set_study_user_attr(study_id, key, value)


def trials_of(study: optuna.Study) -> list[FrozenTrial]:
    """Not copies, since their attributes may be large objects."""
    return study.get_trials(deepcopy=False)


def fill(study: optuna.Study, trials: Sequence[FrozenTrial]) -> None:
    """Give a study in memory these trials, numbered from 0. Those that it has finished stay as they are."""
    if not isinstance(study._storage, InMemoryStorage):  # As of a study that was unpickled.
        view = TrialsView(study.directions, lambda: trials_of(study), {"user": study.user_attrs})
        view.name = study.study_name
        study._storage = view.in_memory()
        study._study_id = 0
    storage = study._storage
    study_id = study._study_id
    present = trials_of(study)
    for number, trial in enumerate(trials):
        if number < len(present) and present[number].state.is_finished():
            continue
        placed = copy.copy(trial)
        if number < len(present):
            placed._trial_id = id_of(present[number])
        else:
            placed._trial_id = storage.create_new_trial(study_id)
        storage._set_trial(placed._trial_id, placed)
        storage._update_cache(placed._trial_id, study_id)
