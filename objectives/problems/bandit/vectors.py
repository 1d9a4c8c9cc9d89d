"""The contexts that a live policy is given, as the vectors that its rule takes."""

import reprlib
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError

if TYPE_CHECKING:  # A service whose contexts are numbers need not load pandas.
    from ...reading import ReadOptions, Source
    from .contexts import Contexts


@dataclass(frozen=True)
class Vectors:
    features: int
    contexts: "Contexts | None" = None
    """How a row becomes a vector. Without it, a context is `features` numbers."""

    def of_choices(self, given: Any, count: int = 1) -> np.ndarray:
        if not self.contexts:
            wanted = f"a context of {self.features} finite numbers for each choice"
            return finite(given, (count, self.features), wanted)
        is_rows = hasattr(given, "columns") or all(hasattr(row, "keys") for row in given or [None])
        if not is_rows or len(given) != count:
            columns = ", ".join(self.contexts.schema.columns)
            raise InputError(f"Each choice needs a context: a row with {columns}.")
        vectors, notes = self.of_table(given if hasattr(given, "columns") else [*map(dict, given)])
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return vectors

    def of_table(
        self, source: "Source", options: "ReadOptions | None" = None, names: Sequence[str] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """With notes. `names` are the columns of plain numbers; by default those that `decide` writes."""
        from ...reading import read_table, require_columns

        if self.contexts:
            return self.contexts.vectors(self.contexts.schema.read(source, options))
        frame = read_table(source, options, only=(names := names or numbered(self.features)))
        return self.of_choices(frame[require_columns(frame, names)], len(frame)), []


def numbered(count: int) -> list[str]:
    return [f"context_{index}" for index in range(count)]


def finite(given: Any, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        values = np.array(given, dtype=float)
        if values.shape == shape and np.isfinite(values).all():
            return values
    raise InputError(f"Expected {wanted}, not {reprlib.repr(given)}.")
