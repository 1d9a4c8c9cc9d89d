"""The contexts that policies are given, plain numbers or rows of a table, as the vectors that rules take."""

import reprlib
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ....algorithms.learning.design_matrix import DesignMatrix
from ...errors import InputError
from ...read_options import ReadOptions
from .checks import MAX_FEATURES

if TYPE_CHECKING:  # A service whose contexts are numbers need not load pandas.
    from ...features import TableEncoder
    from ...reading import Sheet, Source

_MAX_WIDTH = 1000
_REACH = 6.0  # standard deviations; a linear model would give one wild value too much say


@dataclass(frozen=True)
class Numbers:
    features: int

    def of_choices(self, given: Any, count: int) -> np.ndarray:
        wanted = f"a context of {self.features} finite numbers for each choice"
        return finite(given, (count, self.features), wanted)

    def of_table(
        self, source: "Source", options: ReadOptions | None, names: Sequence[str] | None
    ) -> tuple[np.ndarray, list[str]]:
        """With notes. `names` are the columns; by default those that `decide` writes."""
        from ...reading import read_table, require_columns

        frame = read_table(source, options, only=(names := names or numbered(self.features)))
        return self.of_choices(frame[require_columns(frame, names)], len(frame)), []


@dataclass(frozen=True)
class Contexts:
    """Like `Numbers`, for a policy that was tuned on columns."""

    encoder: "TableEncoder"
    design: DesignMatrix
    projection: np.ndarray
    """Onto the principal components, of which a wide table keeps only the first."""

    @classmethod
    def fit(cls, sheet: "Sheet", names: Sequence[str]) -> Self:
        from ...features import TableEncoder

        encoder = TableEncoder.fit_context(sheet, names)
        if not encoder.encoders:
            raise InputError(
                " ".join(["No column is left to learn from.", *encoder.notes, "Add columns that vary."])
            )
        if (width := len(encoder.features)) > _MAX_WIDTH:
            raise InputError(f"The context has {width:,} features; the most is {_MAX_WIDTH:,}. Use fewer.")
        matrix = encoder.transform(sheet)
        design = DesignMatrix.fit(matrix, [len(each.levels or ()) for each in encoder.features], squash=False)
        design = replace(design, reach=np.full(len(design.source), _REACH))
        columns = design(matrix).astype(float)
        variances, axes = np.linalg.eigh(columns.T @ columns)
        # The indicators of a category add up to 1, so some directions hold nothing.
        kept = min(np.count_nonzero(variances > 1e-9 * variances[-1]), MAX_FEATURES)
        return cls(encoder, design, axes[:, -kept:])

    def vectors(self, sheet: "Sheet") -> tuple[np.ndarray, list[str]]:
        encoded = self.encoder.encode(sheet)
        return self.design(encoded.matrix) @ self.projection, encoded.notes

    def of_choices(self, given: Any, count: int) -> np.ndarray:
        is_frame = hasattr(given, "columns")
        if not (is_frame or all(hasattr(row, "keys") for row in given or [None])) or len(given) != count:
            raise InputError(f"Each choice needs a context: a row with {', '.join(self.encoder.columns)}.")
        vectors, notes = self.of_table(given if is_frame else [*map(dict, given)], None, None)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return vectors

    def of_table(self, source: "Source", options: Any, names: Any) -> tuple[np.ndarray, list[str]]:
        return self.vectors(self.encoder.read(source, options))

    def state(self) -> dict[str, Any]:
        design = {name: values.tolist() for name, values in asdict(self.design).items()}
        return {"encoder": self.encoder.state(), "design": design, "projection": self.projection.tolist()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        from ...features import TableEncoder

        design = DesignMatrix(**{name: np.array(values) for name, values in state["design"].items()})
        return cls(TableEncoder.from_state(state["encoder"]), design, np.array(state["projection"]))


def numbered(count: int) -> list[str]:
    return [f"context_{index}" for index in range(count)]


def finite(given: Any, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        values = np.array(given, dtype=float)
        if values.shape == shape and np.isfinite(values).all():
            return values
    raise InputError(f"Expected {wanted}, not {reprlib.repr(given)}.")
