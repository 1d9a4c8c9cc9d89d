"""What every fitted model supplies, and how it stores itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self, get_args

import numpy as np

from .. import registry
from ..errors import InputError


class Predictor(ABC):
    """A fitted model. As a dataclass of JSON values, arrays, bytes and such dataclasses, it stores itself."""

    kind: ClassVar[str]
    """Its key in `registry.PREDICTORS`."""
    holds_training_rows: ClassVar[bool] = False

    @abstractmethod
    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        """Rows by 1 in the target's units, or rows by classes as log odds."""

    @property
    def bare(self) -> "Predictor":
        """What the family fitted, without any features that are generated for it."""
        return self

    def bare_inputs(self, values: np.ndarray) -> np.ndarray:
        """The encoded rows as the library of `bare` takes them."""
        return values

    def state(self) -> dict[str, Any]:
        return _as_state(self)

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        return _from_state(cls, state)


def _as_state(instance: Any) -> dict[str, Any]:
    values = {each.name: getattr(instance, each.name) for each in fields(instance)}
    return {name: _as_state(value) if is_dataclass(value) else value for name, value in values.items()}


def _from_state(kind: Any, state: dict[str, Any]) -> Any:
    values = dict(state)
    for each in fields(kind):
        field_type = (get_args(each.type) or [each.type])[0]  # X for X | None.
        if is_dataclass(field_type) and isinstance(values.get(each.name), dict):
            values[each.name] = _from_state(field_type, values[each.name])
    return kind(**values)


def restored_predictor(kind: str, state: dict[str, Any], trust: Sequence[str]) -> Predictor:
    if kind not in registry.PREDICTORS:
        raise InputError("This model was written by a newer bakeoff. Upgrade bakeoff to open it.")
    return registry.load(registry.PREDICTORS[kind]).from_state(state, trust=trust)


@dataclass(frozen=True)
class Constant(Predictor):
    kind = "constant"
    score: list[float]

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return np.tile(self.score, (values.shape[0], 1))
