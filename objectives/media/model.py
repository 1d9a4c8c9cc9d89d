"""A winner on clips or images, which predicts for files a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..errors import InputError
from ..model import Predictions
from ..read_options import ReadOptions
from ..supervised.member import Member
from ..supervised.model import SupervisedModel
from .folders import Found


@dataclass(frozen=True)
class Encoder(ABC):
    """How clips or images become features, at tuning and at prediction. Its fields are stored."""

    @abstractmethod
    def find(self, source: Any) -> Found: ...

    @abstractmethod
    def batches(self, found: Found) -> Iterator[Any]:
        """Once all are read, `found` has notes on those that the model may misjudge."""

    @abstractmethod
    def encode(self, batch: Any, family: str, params: dict[str, Any], check_time: Callable[[], None]) -> Any:
        """The features that a trial of this family, with these settings, learns on."""


@dataclass(eq=False, repr=False)
class MediaModel(SupervisedModel):
    encoder_class: ClassVar[type[Encoder]]
    encoder: Encoder

    def values_for(self, member: Member, inputs: Any) -> np.ndarray:
        if member.family == "baseline":
            return np.zeros((len(inputs), 1))
        return self.encoder.encode(inputs, member.family, member.params, lambda: None)

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        if others := [name for name in keep if name != "file"]:
            raise InputError(f"There is no column {others[0]!r} to keep: only file, which is always kept.")
        found = self.encoder.find(source)
        threads = cpu_count() if len(found.names) > 1000 else 1
        outputs = np.vstack([self.answers(batch, threads) for batch in self.encoder.batches(found)])
        return self.as_predictions(outputs, pd.DataFrame({"file": found.names}), found.notes)

    def state(self) -> dict[str, Any]:
        state = super().state()
        return state.pop("encoder") | state

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        stored = {each.name: state[each.name] for each in fields(cls.encoder_class) if each.name in state}
        stored = {name: tuple(each) if isinstance(each, list) else each for name, each in stored.items()}
        return super().from_state(state | {"encoder": cls.encoder_class(**stored)}, trust=trust)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({' + '.join(member.family for member in self.members)})"
