"""The trial that an objective is given. It allows what a trial of an in-memory study allows."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, check_distribution_compatibility
from optuna.trial import FrozenTrial

from ...objectives.choices import labels
from ...storage.optuna_adapter.running import LiveTrial
from .history import Track


class Trial(LiveTrial):
    def __init__(self, study: optuna.Study, trial: FrozenTrial, track: Track) -> None:
        super().__init__(study, trial)
        self._track = track
        self._chosen: dict[str, Any] = {}

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        choices = list(choices)
        stored = labels(choices)
        self._chosen[name] = chosen = super().suggest_categorical(name, stored)
        if isinstance(chosen, str):
            self._chosen[name] = choices[stored.index(chosen)]
        return self._chosen[name]

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._chosen

    def report(self, value: float, step: int) -> None:
        if len(self.study.directions) == 1:
            super().report(value, step)

    def should_prune(self) -> bool:
        return len(self.study.directions) == 1 and super().should_prune()

    def check(self, name: str, distribution: BaseDistribution) -> None:
        # Optuna's storages make this check, and its samplers and plots rely on it.
        if (earlier := self._track.distributions.get(name)) is not None:
            try:
                check_distribution_compatibility(earlier, distribution)
            except ValueError:
                raise ValueError(
                    f"{name!r} was {earlier} in earlier trials and is now {distribution}. "
                    "Only the ends of a range may change; otherwise give it another name"
                ) from None
