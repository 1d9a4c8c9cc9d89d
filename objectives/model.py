"""What a study ships: a fitted model or policy, and its file format."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from . import bundle, registry
from .errors import InputError
from .keywords import for_the_reader
from .public import Public
from .read_options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 4
"""`migration.py` brings earlier ones forward."""
_CLAIM = "claim.json"


@dataclass(frozen=True)
class Predictions(Public):
    """What a model's or a policy's `predictions` returns, and each part of its `stream`.

    Attributes:
        table (DataFrame): A row for each input row, in order. After any kept columns come `prediction` and,
            for classes or actions, `probability_LABEL`.
        notes (list of str): Remarks on the rows, such as on values that the model has never seen. In a
            stream, they cover all the rows so far.
        progress (float): In a stream, the share of the rows that is done, from 0 to 1.
    """

    _in_help = ()

    table: "pd.DataFrame"
    notes: Sequence[str] = ()
    progress: float = 1.0

    def keeping(self, kept: "pd.DataFrame") -> Self:
        """These predictions, with the `kept` columns before their own. The rows are in the same order."""
        import pandas as pd

        clashes = [name for name in kept if name in self.table]
        if clashes:
            raise InputError(f"The column {clashes[0]!r} cannot be kept: the predictions have that name.")
        if kept.columns.empty:
            return self
        return replace(self, table=pd.concat([kept.set_axis(self.table.index), self.table], axis="columns"))

    def announced(self) -> "pd.DataFrame":
        """The table, with the notes given as Python warnings."""
        for note in self.notes:
            warnings.warn(for_the_reader(note), stacklevel=3)
        return self.table


class Model(ABC):
    """What a study ships. A subclass says how it predicts, and how it is stored without a pickle."""

    kind: ClassVar[str]
    """The class's key in `registry.MODELS`."""
    export_notes: Sequence[str] = ()
    """What someone who shares the file should know, such as that it holds training rows."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        registry.define(registry.MODELS, cls)

    @abstractmethod
    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        """Predict for a file or for data in memory.

        Args:
            source (str, Path, DataFrame or list of dict): The new rows.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

        Returns:
            A `Predictions`, whose `table` has a row for each new row.
        """

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[Predictions]:
        """The predictions in parts. A model that can read a part at a time needs little memory for them."""
        yield self.predictions(source, keep=keep, options=options)

    def with_interval(self, level: float) -> Self:
        """This model, with `lower` and `upper` among its predictions. They hold that share of new values."""
        raise InputError("--interval is for a model that predicts numbers from a table.")

    def with_reasons(self, count: int, label: int | None = None) -> Self:
        """This model, with each row's `count` main reasons among its predictions, for the class `label`."""
        raise InputError("--explain is for a model of a table.")

    def for_users(self) -> Any:
        """What `load_model` gives for this model."""
        return self

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What to store of the model, as JSON values, arrays and bytes: never a pickle."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        """The model that gave this `state`. `trust` names the user's own classes that may be loaded."""

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        header = {"format": FORMAT, "kind": self.kind, "notes": list(self.export_notes)}
        return bundle.pack(header | {"state": self.state()})


def state_of(content: dict[str, Any]) -> dict[str, Any]:
    """The model's state in an unpacked model file, in today's format."""
    if content["format"] == FORMAT:
        return content["state"]
    from .migration import upgraded

    return upgraded(content["kind"], content["state"])


def model_from_bytes(packed: bytes, *, trust: Sequence[str] = (), name: str = "The stored model") -> Any:
    """`load_model` for the content of a file. Messages call the model by `name`."""
    try:
        content = bundle.unpack(packed)
        if content["format"] > FORMAT:
            raise InputError(f"{name} was written by a newer bakeoff. Upgrade bakeoff to open it.")
        model_class = registry.find(registry.MODELS, content["kind"])
        model = model_class.from_state(state_of(content), trust=trust)
        if bundle.has(packed, _CLAIM):
            model.take_claim(bundle.unpack(packed, _CLAIM))
        return model.for_users()
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as error:  # A foreign or damaged file can fail in any way.
        raise InputError(
            f"{name} is not a bakeoff model, or it is damaged. Write it again with bakeoff export."
        ) from error


def with_claim(packed: bytes, claim: dict[str, Any]) -> bytes:
    """A stored model, with the fields of its `Claim` beside it."""
    return bundle.pack(claim, compress=False, onto=packed, index=_CLAIM)


def export_notes_of(packed: bytes, *, trust: Sequence[str] = ()) -> list[str]:
    """A stored model's `export_notes`. It is loaded only if it is too old to have them beside its state."""
    notes = bundle.outline(packed).get("notes")
    if notes is not None:
        return notes
    try:
        return list(model_from_bytes(packed, trust=trust).export_notes)
    except (InputError, ImportError):  # Such as an estimator that is not trusted here.
        return ["The file may hold training rows."]


def load_model(path: str | Path, *, trust: Sequence[str] = ()) -> Any:
    """Open a model or a policy that `Study.export` wrote.

    It needs no database, and runs no code from the file.

    Args:
        path (str or Path): The exported file.
        trust (list of str, optional): The full names of your own classes and functions that the model may
            load, such as "my_module.MyClass". They must be importable.

    Returns:
        For a table, a fitted scikit-learn estimator (`TunedEstimator`). For a bandit, a `BanditPolicy`, and
        for a log, a `LogPolicy`. For images, an `ImageModel`, and for clips, an `AudioModel`.

    Raises:
        InputError: If the file is no bakeoff model, is from a newer bakeoff, or needs more `trust`.

    Example:
        >>> from bakeoff import objectives, studies
        >>> rows = {"size": [50, 60, 70, 80] * 20, "price": [5.0, 6.0, 7.0, 8.0] * 20}
        >>> problem = objectives.Table(rows, "price", task="regression", models="ridge")
        >>> path = studies.tune(problem, trials=1, workers=0, progress=False).export("prices.bakeoff")
        >>> objectives.load_model(path).predict({"size": 65}).round(1)
        array([6.5])
    """
    return model_from_bytes(Path(path).expanduser().read_bytes(), trust=trust, name=str(path))
