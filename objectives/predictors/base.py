"""What every fitted model supplies, and how it stores itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self, get_args, get_origin

import numpy as np

from .. import registry


class Stored:
    """A dataclass that stores itself. Its fields hold JSON values, arrays, bytes and such dataclasses.

    A field that is added later needs a default, which earlier files then get.
    """

    def state(self) -> dict[str, Any]:
        return _state_of_fields(self)

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        return _from_fields(cls, state, trust)


class Predictor(Stored, ABC):
    """A fitted model."""

    kind: ClassVar[str]
    """Its key in `registry.PREDICTORS`."""
    holds_training_rows: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        registry.define(registry.PREDICTORS, cls)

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


@dataclass(frozen=True)
class Constant(Predictor):
    kind = "constant"
    score: list[float]

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return np.tile(self.score, (values.shape[0], 1))


def _state_of_fields(instance: Any) -> dict[str, Any]:
    return {each.name: _stored(getattr(instance, each.name)) for each in fields(instance) if each.init}


def _stored(value: Any) -> Any:
    if isinstance(value, list):
        return [_stored(each) for each in value]
    if isinstance(value, Predictor):
        return [value.kind, value.state()]
    if hasattr(value, "from_state"):
        return value.state()
    return _state_of_fields(value) if is_dataclass(value) else value


def _from_fields(kind: Any, state: dict[str, Any], trust: Sequence[str]) -> Any:
    present = [each for each in fields(kind) if each.name in state]
    return kind(**{each.name: _restored(each.type, state[each.name], trust) for each in present})


def _restored(hint: Any, stored: Any, trust: Sequence[str]) -> Any:
    kind = (get_args(hint) or [hint])[0]  # X for list[X] and for X | None.
    if get_origin(hint) is list:
        return [_restored(kind, each, trust) for each in stored]
    if kind is Predictor:
        name, state = stored
        return registry.find(registry.PREDICTORS, name).from_state(state, trust=trust)
    if not (isinstance(stored, dict) and hasattr(kind, "__dataclass_fields__")):
        return stored
    if issubclass(kind, Stored):
        return kind.from_state(stored, trust=trust)
    return kind.from_state(stored) if hasattr(kind, "from_state") else _from_fields(kind, stored, trust)
