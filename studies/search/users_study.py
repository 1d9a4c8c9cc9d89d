"""The study that callbacks are given, and that a script holds. It has the user's own sampler and objects."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import optuna
from optuna.trial import FrozenTrial

from ...objectives.space import Choice
from ...storage.optuna_adapter.lending import Loan
from ...storage.optuna_adapter.views import RunningView, objects_among

OBJECTS = "bakeoff:objects"
"""The system attribute that names a trial's `params` and `attrs` whose objects are stored as text."""


class Originals:
    """The choices and attributes that a database cannot hold, as far as this process has met them."""

    def __init__(self) -> None:
        self.choices: dict[str, Sequence[Any]] = {}
        self.trial_attrs: dict[int, dict[str, Any]] = {}
        self.study_attrs: dict[str, Any] = {}

    def restored(self, trial: FrozenTrial) -> FrozenTrial:
        """The trial with the objects in place of the text that stands for them."""
        names = self.choices.keys() & trial.params
        attrs = self.trial_attrs.get(trial.number)
        if not (names or attrs):
            return trial
        shown = copy.copy(trial)
        shown.params = dict(trial.params)
        shown.distributions = dict(trial.distributions)
        for name in names:
            place = int(trial.distributions[name].to_internal_repr(trial.params[name]))
            shown.params[name] = self.choices[name][place]
            shown.distributions[name] = _with_choices(trial.distributions[name], self.choices[name])
        shown.user_attrs = trial.user_attrs | (attrs or {})
        return shown

    def are_known_for(self, trial: FrozenTrial) -> bool:
        needed = trial.system_attrs.get(OBJECTS, {})
        has_attrs = not needed.get("attrs") or trial.number in self.trial_attrs
        return has_attrs and self.choices.keys() >= set(needed.get("params", ()))


def _with_choices(stored: Any, choices: Sequence[Any]) -> Choice:
    """A copy, since a new one would warn again that objects cannot be stored."""
    distribution = copy.copy(stored)
    distribution.choices = tuple(choices)
    return distribution


_originals: WeakKeyDictionary[optuna.Study, Originals] = WeakKeyDictionary()


def originals_of(study: optuna.Study) -> Originals:
    return _originals.setdefault(study, Originals())


class UsersStudy:
    """The user's study, lent to one run so that it shows that run's trials."""

    def __init__(self, study: optuna.Study) -> None:
        self.study = study
        self.originals = originals_of(study)
        self.originals.study_attrs |= objects_among(study.user_attrs)
        self._loan = Loan(study, self.originals.restored)
        self._first = {"sampler": study.sampler, "pruner": study.pruner}

    @property
    def replaced(self) -> Mapping[str, Any]:
        """The sampler or pruner that the user's code has given the study since the run began."""
        present = {kind: getattr(self.study, kind) for kind in self._first}
        return {kind: tool for kind, tool in present.items() if tool is not self._first[kind]}

    @contextmanager
    def showing(self, view: RunningView, number: int) -> Iterator[None]:
        """Make the study show `view`. The objects set in the view are kept for the trial of that number."""
        view.study_objects = self.originals.study_attrs
        self.originals.trial_attrs[number] = view.objects
        with self._loan.showing(view):
            yield

    def take_stop(self) -> bool:
        return self._loan.take_stop()
