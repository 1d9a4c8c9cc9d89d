"""Our trials as an Optuna storage in memory, for samplers, pruners and users' objectives to work on."""

import copy
import json
import time
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from .studies import ENQUEUED, Owner
from .trials import id_of

Directions = Sequence[StudyDirection | str]
Trials = Callable[[], Sequence[FrozenTrial]]

_SECONDS_BETWEEN_SAVES = 2.0
# The most that all three databases can hold.
_MAX_NAME_LENGTH = 512
MAX_STEP = 2**31 - 1
_MAX_ATTRIBUTE_BYTES = 4_000_000
_NO_SAMPLER = optuna.samplers.RandomSampler()


class ViewedStudy(optuna.Study):
    """A study whose loop is ours, so that `stop` only has to leave word."""

    _was_stopped = False

    def stop(self) -> None:
        self._was_stopped = True

    def take_stop(self) -> bool:
        """Whether `stop` has been called since this was last asked."""
        was_stopped = self._was_stopped
        self._was_stopped = False
        return was_stopped

    def __reduce__(self) -> tuple[Any, ...]:
        """Saved, it is a plain study in memory."""
        return optuna.Study, (self.study_name, self._storage)


class TrialsView(InMemoryStorage):
    """One study whose trials are whatever `trials()` returns."""

    def __init__(
        self, directions: Directions, trials: Trials, attrs: Mapping[str, Any] | None = None
    ) -> None:
        """`attrs` are the study's, under "user" and "system"."""
        super().__init__()
        self._directions: list[StudyDirection] = []
        for direction in directions:
            if isinstance(direction, str):
                direction = StudyDirection[direction.upper()]
            self._directions.append(direction)
        self._trials = trials
        self._attrs = attrs or {}
        self.name = "view"

    def as_study(self, sampler: Any, pruner: Any = None, name: str = "view") -> ViewedStudy:
        self.name = name
        return ViewedStudy(name, self, sampler or _NO_SAMPLER, pruner)

    def in_memory(self) -> InMemoryStorage:
        """A copy that is Optuna's own."""
        storage = InMemoryStorage()
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or it announces a new study.
        held = storage._studies[storage.create_new_study(self._directions, self.name)]
        optuna.logging.set_verbosity(verbosity)
        held.user_attrs = dict(self.get_study_user_attrs(0))
        held.system_attrs = dict(self.get_study_system_attrs(0))
        for trial in self._trials():
            storage.create_new_trial(0, trial)
        return storage

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self.in_memory(),)

    def get_study_id_from_name(self, study_name: str) -> int:
        return 0

    def get_study_directions(self, study_id: int) -> list[StudyDirection]:
        return self._directions

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        return self._attrs.get("system", {})

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        return self._attrs.get("user", {})

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        trials = [trial for trial in self._trials() if states is None or trial.state in states]
        return copy.deepcopy(trials) if deepcopy else trials

    def get_trial(self, trial_id: int) -> FrozenTrial:
        return next(trial for trial in self._trials() if id_of(trial) == trial_id)

    def get_best_trial(self, study_id: int) -> FrozenTrial:
        return BaseStorage.get_best_trial(self, study_id)

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        """TPE leaves notes for other workers here; they read our stored parameters instead."""


class TrialWriter:
    """Takes what a running trial sets. This one stores nothing. `study_attrs` reads those of the study."""

    def __init__(self, study_attrs: Callable[[Owner], dict[str, Any]]) -> None:
        self.study_attrs = study_attrs

    def add_param(self, name: str, value: float, distribution: BaseDistribution) -> None: ...
    def save_progress(self) -> None: ...
    def set_study_attr(self, key: str, value: Any) -> None: ...


class RunningView(TrialsView):
    """The whole study as a running trial sees it. What the trial sets goes on to `writer`."""

    def __init__(
        self, directions: Directions, trials: Trials, running: FrozenTrial, writer: TrialWriter
    ) -> None:
        super().__init__(directions, trials)
        self.running = running
        self._writer = writer
        self._saved = time.monotonic()
        self.enqueued: list[FrozenTrial] = []
        """New trials. They are stored with the result, so a trial that is run again enqueues them once."""
        self.given_params: dict[str, Any] = dict(running.system_attrs.get(ENQUEUED, {}))
        """The parameters that the trial was enqueued with. Changes reach the trial, and are not stored."""
        self.study_system_attrs: dict[str, Any] = {}
        """What the sampler has noted. It too is stored with the result."""
        self.objects: dict[str, Any] = {}
        self.study_objects: dict[str, Any] = {}
        """The user attributes of the trial, and of the study, that are stored in another form than given."""

    def create_new_trial(self, study_id: int, template_trial: FrozenTrial | None = None) -> int:
        if template_trial is None or template_trial.state != TrialState.WAITING:
            raise NotImplementedError("An objective may enqueue trials in its study, but not ask or add them")
        self.enqueued.append(template_trial)
        return -1

    def get_trial(self, trial_id: int) -> FrozenTrial:
        if trial_id != id_of(self.running):
            return super().get_trial(trial_id)
        # Optuna writes into the trial that it gets; its raw attributes must not replace our plain ones.
        trial = copy.copy(self.running)
        trial.user_attrs = dict(trial.user_attrs)
        if self.given_params:
            trial.system_attrs = trial.system_attrs | {ENQUEUED: self.given_params}
        return trial

    def set_trial_param(
        self, trial_id: int, param_name: str, param_value_internal: float, distribution: BaseDistribution
    ) -> None:
        self._writer.add_param(_checked(param_name), param_value_internal, distribution)

    def set_trial_intermediate_value(self, trial_id: int, step: int, intermediate_value: float) -> None:
        if step > MAX_STEP:
            raise ValueError(f"A step can be {MAX_STEP:,} at most, not {step:,}")
        self.running.intermediate_values[step] = intermediate_value
        if time.monotonic() > self._saved + _SECONDS_BETWEEN_SAVES:
            self._writer.save_progress()
            self._saved = time.monotonic()

    def set_trial_user_attr(self, trial_id: int, key: str, value: Any) -> None:
        self.running.user_attrs[_checked(key)] = _stored_beside(self.objects, key, value)

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        self.running.system_attrs[_checked(key)] = storable(value)

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        return self._writer.study_attrs("system") | self.study_system_attrs

    def set_study_system_attr(self, study_id: int, key: str, value: Any) -> None:
        self.study_system_attrs[_checked(key)] = storable(value)

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        return self._writer.study_attrs("user") | self.study_objects

    def set_study_user_attr(self, study_id: int, key: str, value: Any) -> None:
        self._writer.set_study_attr(_checked(key), _stored_beside(self.study_objects, key, value))


def _stored_beside(objects: dict[str, Any], key: str, value: Any) -> Any:
    """The value to store. If that is not the given one, `objects` keeps the given one."""
    objects.pop(key, None)
    objects |= objects_among({key: value})
    return storable(value)


def objects_among(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that a database would give back in another form."""
    return {key: value for key, value in attrs.items() if not _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | np.number | np.bool_ | None)


def storable(value: Any) -> Any:
    """An objective written for an in-memory study may set arrays, or any object at all."""

    def plain(leaf: Any) -> Any:
        if hasattr(leaf, "tolist") and not isinstance(leaf, type):
            return leaf.tolist()
        return repr(leaf)

    text = json.dumps(value, skipkeys=True, default=plain)
    if len(text) > _MAX_ATTRIBUTE_BYTES:
        raise ValueError(f"An attribute can take {_MAX_ATTRIBUTE_BYTES:,} bytes as JSON, not {len(text):,}")
    return json.loads(text)


def _checked(name: Any) -> str:
    name = str(name)
    if len(name) > _MAX_NAME_LENGTH or "\0" in name:
        raise ValueError(f"A name can have {_MAX_NAME_LENGTH} characters and no NUL, unlike {name[:40]!r}...")
    return name
