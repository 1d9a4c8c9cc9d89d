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
        """The fields by name, as JSON values, arrays and bytes."""
        return _state_of_fields(self)

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        """Rebuild an instance from what `state()` gave.

        `trust` names the user's own classes and functions that loading may run.
        """
        return _from_fields(cls, state, trust)


class Predictor(Stored, ABC):
    """A fitted model: a dataclass whose fields are all that is stored. See `Stored`."""

    kind: ClassVar[str]
    """Its name in stored files. A built-in kind must be added to `registry.PREDICTORS` by hand."""
    holds_training_rows: ClassVar[bool] = False
    """Whether its fields may keep training rows, as support vectors do. An export then warns of it."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        registry.define(registry.PREDICTORS, cls)  # Registers only the user's own classes.

    @abstractmethod
    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        """Predict the encoded rows in `values`, on at most `threads` threads.

        The result is rows by 1 in the target's units, or rows by classes as log odds: numbers whose softmax
        gives the probabilities. Every class needs a column, even one that the training rows lacked.
        """

    @property
    def bare(self) -> "Predictor":
        """What the family fitted, without any features that are generated for it."""
        return self

    def bare_inputs(self, values: np.ndarray) -> np.ndarray:
        """The encoded rows as the library of `bare` takes them."""
        return values


@dataclass(frozen=True)
class Constant(Predictor):
    """Gives every row the same scores."""

    kind = "constant"
    score: list[float]

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return np.tile(self.score, (values.shape[0], 1))


def _state_of_fields(instance: Any) -> dict[str, Any]:
    return {field.name: _stored(getattr(instance, field.name)) for field in fields(instance) if field.init}


def _stored(value: Any) -> Any:
    if isinstance(value, list):
        return [_stored(item) for item in value]
    if isinstance(value, Predictor):
        return [value.kind, value.state()]
    if hasattr(value, "from_state"):
        return value.state()
    if is_dataclass(value):
        return _state_of_fields(value)
    return value


def _from_fields(kind: Any, state: dict[str, Any], trust: Sequence[str]) -> Any:
    present = [field for field in fields(kind) if field.name in state]
    arguments = {field.name: _restored(field.type, state[field.name], trust) for field in present}
    return kind(**arguments)


def _restored(hint: Any, stored: Any, trust: Sequence[str]) -> Any:
    """The inverse of `_stored`, for a field whose type is `hint`."""
    arguments = get_args(hint)
    kind = arguments[0] if arguments else hint  # X for list[X] and for X | None.
    if get_origin(hint) is list:
        return [_restored(kind, item, trust) for item in stored]
    if kind is Predictor:
        name, state = stored
        return registry.find(registry.PREDICTORS, name).from_state(state, trust=trust)
    if not (isinstance(stored, dict) and hasattr(kind, "__dataclass_fields__")):
        return stored
    if issubclass(kind, Stored):
        return kind.from_state(stored, trust=trust)
    if hasattr(kind, "from_state"):
        return kind.from_state(stored)
    return _from_fields(kind, stored, trust)
