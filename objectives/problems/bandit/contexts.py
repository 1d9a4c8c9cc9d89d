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
_NEGLIGIBLE_VARIANCE = 1e-9  # as a share of the largest component's


@dataclass(frozen=True)
class Numbers:
    """Contexts that are given as sequences of `features` numbers."""

    features: int

    def of_choices(self, given: Any, count: int) -> np.ndarray:
        wanted = f"a context of {self.features} finite numbers for each choice"
        return finite(given, (count, self.features), wanted)

    def of_table(
        self, source: "Source", options: ReadOptions | None, names: Sequence[str] | None
    ) -> tuple[np.ndarray, list[str]]:
        """Each row's vector, and notes. `names` are the columns; by default those that `decide` writes."""
        from ...reading import read_table, require_columns

        names = names or numbered(self.features)
        frame = read_table(source, options, only=names)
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
        width = len(encoder.features)
        if width > _MAX_WIDTH:
            raise InputError(f"The context has {width:,} features; the most is {_MAX_WIDTH:,}. Use fewer.")
        matrix = encoder.transform(sheet)
        level_counts = [len(feature.levels or ()) for feature in encoder.features]
        design = DesignMatrix.fit(matrix, level_counts, squash=False)
        design = replace(design, reach=np.full(len(design.source), _REACH))
        columns = design(matrix).astype(float)
        variances, axes = np.linalg.eigh(columns.T @ columns)
        # The indicators of a category add up to 1, so some directions hold nothing.
        kept = min(np.count_nonzero(variances > _NEGLIGIBLE_VARIANCE * variances[-1]), MAX_FEATURES)
        return cls(encoder, design, axes[:, -kept:])

    def vectors(self, sheet: "Sheet") -> tuple[np.ndarray, list[str]]:
        encoded = self.encoder.encode(sheet)
        return self.design(encoded.matrix) @ self.projection, encoded.notes

    def of_choices(self, given: Any, count: int) -> np.ndarray:
        is_frame = hasattr(given, "columns")
        are_rows = is_frame or (bool(given) and all(hasattr(row, "keys") for row in given))
        if not are_rows or len(given) != count:
            raise InputError(f"Each choice needs a context: a row with {', '.join(self.encoder.columns)}.")
        rows = given if is_frame else [dict(row) for row in given]
        vectors, notes = self.of_table(rows, None, None)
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
    """The names of the columns that hold a context of plain numbers in a log."""
    return [f"context_{index}" for index in range(count)]


def finite(given: Any, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    """`given` as finite floats of this shape, or else an `InputError` that says what was `wanted`."""
    with suppress(TypeError, ValueError):
        values = np.array(given, dtype=float)
        if values.shape == shape and np.isfinite(values).all():
            return values
    raise InputError(f"Expected {wanted}, not {reprlib.repr(given)}.")
