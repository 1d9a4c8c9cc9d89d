"""The trial that an objective is given. It allows what a trial of an in-memory study allows."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import optuna
from optuna.distributions import BaseDistribution, check_distribution_compatibility
from optuna.trial import FrozenTrial, TrialState, create_trial

from ...objectives.choices import label, label_among, labels
from ...objectives.space import Choice, Float, Int
from ...storage.optuna_adapter.studies import ENQUEUED, FOLDER, RESTART
from ...storage.optuna_adapter.trials import id_of
from ...storage.optuna_adapter.views import RunningView, TrialsView, storable
from .history import Track


def with_labels(trial: FrozenTrial) -> FrozenTrial:
    """A trial of an in-memory study, with text in place of each object that a database cannot hold."""
    stored = copy.copy(trial)
    stored.params = dict(trial.params)
    stored.distributions = dict(trial.distributions)
    for name, values in trial.distributions.items():
        if isinstance(values, Choice):
            choices = labels(values.choices)
            stored.distributions[name] = Choice(choices)
            stored.params[name] = label_among(trial.params[name], choices)
    attrs = dict(trial.system_attrs)
    if ENQUEUED in attrs:
        attrs[ENQUEUED] = {name: label(value) for name, value in attrs[ENQUEUED].items()}
    for key in FOLDER, RESTART:  # They belong to the study that it comes from.
        attrs.pop(key, None)
    stored.user_attrs = {key: storable(value) for key, value in trial.user_attrs.items()}
    stored.system_attrs = {key: storable(value) for key, value in attrs.items()}
    return stored


class Trial(optuna.Trial):
    """The running trial of `view`, from which `study` was made. The objective may copy and pickle it."""

    def __init__(
        self,
        study: optuna.Study,
        view: RunningView,
        track: Track,
        choices: dict[str, Any] | None = None,
        open_folder: Callable[[], Path] | None = None,
    ) -> None:
        """`choices` gets the objects of each parameter whose choices are stored as text."""
        super().__init__(study, id_of(view.running))
        self.open_folder = open_folder
        """What `objectives.trial_dir` calls."""
        self._track = track
        self._given = view.given_params
        self._chosen: dict[str, Any] = {}
        self._choices = {} if choices is None else choices

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        self._check(name, Float(low, high, step=step, log=log))
        return super().suggest_float(name, low, high, step=step, log=log)

    def suggest_int(self, name: str, low: int, high: int, *, step: int = 1, log: bool = False) -> int:
        self._check(name, Int(low, high, step=step, log=log))
        return super().suggest_int(name, low, high, step=step, log=log)

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        choices = list(choices)
        stored = self._labels_to_store(name, choices)
        if name in self._given:
            self._given[name] = label_among(self._given[name], stored)
        self._check(name, Choice(stored))
        chosen = super().suggest_categorical(name, stored)
        has_objects = any(
            isinstance(text, str) and not isinstance(choice, str)
            for text, choice in zip(stored, choices, strict=True)
        )
        if has_objects:
            self._choices[name] = choices
        place = int(Choice(stored).to_internal_repr(chosen))
        self._chosen[name] = choices[place]
        return self._chosen[name]

    def _labels_to_store(self, name: str, choices: list[Any]) -> Sequence[Any]:
        stored = labels(choices)
        earlier = self._track.distributions.get(name)
        if isinstance(earlier, Choice) and list(earlier.choices) == list(map(label, choices)) != stored:
            return list(earlier.choices)  # Version 0.1 stored 1 and 1.0 as one choice.
        return stored

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._chosen

    def report(self, value: float, step: int) -> None:
        if len(self.study.directions) == 1:
            super().report(value, step)

    def should_prune(self) -> bool:
        return len(self.study.directions) == 1 and super().should_prune()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """scikit-learn clones an estimator's callbacks, and the trial in them."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process can read the trial, but what it sets on the trial is lost, as in Optuna."""
        frozen = create_trial(state=TrialState.RUNNING)
        frozen.number = self.number
        frozen.params = self.params
        frozen.distributions = self.distributions
        study = TrialsView(self.study.directions, list).as_study(None, name=self.study.study_name)
        return copy.copy, (frozen,), {"study": study}

    def _check(self, name: str, distribution: BaseDistribution) -> None:
        # Optuna's storages make this check, and its samplers and plots rely on it.
        earlier = self._track.distributions.get(name)
        if earlier is None:
            return
        try:
            check_distribution_compatibility(earlier, distribution)
        except ValueError:
            raise ValueError(
                f"{name!r} was {earlier} in earlier trials and is now {distribution}. "
                "Only the ends of a range may change; otherwise give it another name"
            ) from None
