"""What a study ships: a fitted model or policy, and its file format."""

import warnings
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from . import bundle, registry
from .errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from .reading import ReadOptions

FORMAT = 1


@dataclass(frozen=True)
class Predictions:
    table: "pd.DataFrame"
    """One row for each input row, in order; the first column after any carried ones is `prediction`."""
    notes: Sequence[str] = ()
    """In a stream, they cover all the rows so far."""
    progress: float = 1.0
    """The share of the source that is done."""

    def announced(self) -> "pd.DataFrame":
        """The table, with the notes given as Python warnings."""
        for note in self.notes:
            warnings.warn(note, stacklevel=3)
        return self.table


class Model(ABC):
    kind: ClassVar[str]
    """Its key in `registry.MODELS`."""
    export_notes: Sequence[str] = ()
    """What someone who shares the file should know, such as that it holds training rows."""

    @abstractmethod
    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: "ReadOptions | None" = None
    ) -> Predictions:
        """Predict for a file or for data in memory, carrying the columns `keep` through."""

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: "ReadOptions | None" = None
    ) -> Iterator[Predictions]:
        """The predictions in parts. A model that can read a part at a time needs little memory for them."""
        yield self.predictions(source, keep=keep, options=options)

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """JSON values, arrays and bytes: never a pickle."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        """`trust` names the user's own classes that may be loaded."""

    def to_bytes(self) -> bytes:
        return bundle.pack({"format": FORMAT, "kind": self.kind, "state": self.state()})


def model_from_bytes(packed: bytes, *, trust: Sequence[str] = ()) -> Any:
    try:
        content = bundle.unpack(packed)
        version, kind, state = content["format"], content["kind"], content["state"]
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise InputError("This is not a bakeoff model, or it is damaged. Export it again.") from error
    if version > FORMAT or kind not in registry.MODELS:
        raise InputError("This model was written by a newer bakeoff. Upgrade bakeoff to open it.")
    return registry.load(registry.MODELS[kind]).from_state(state, trust=trust)


def load_model(path: str | Path, *, trust: Sequence[str] = ()) -> Any:
    """Open a file written by `bakeoff export`."""
    return model_from_bytes(Path(path).read_bytes(), trust=trust)
