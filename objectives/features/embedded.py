"""A column of texts, images or clips, as a pretrained encoder sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..pretrained.embedder import Embedder, embedders_of
from ..reading import Sheet
from .encoders import Feature
from .file_cells import contents_of


@dataclass(frozen=True)
class EmbeddedColumn:
    column: str
    embedder: Embedder
    widths: list[int]
    """The width of each layer's vector."""

    def features(self) -> list[Feature]:
        places = range(sum(self.widths))
        return [Feature(f"{self.column} (vector {place})", self.column, part_of="vector") for place in places]

    def encode(self, sheet: Sheet) -> np.ndarray:
        from joblib import cpu_count

        contents, codes = contents_of(sheet, self.column)
        is_filled = np.array([content is not None for content in contents])
        if not is_filled.any():
            return np.full((len(codes), sum(self.widths)), np.nan, np.float32)
        items = [content for content in contents if content is not None]
        threads = cpu_count() if len(items) > self.embedder.batch_size else 1
        return by_row(self.embedder.vectors(items, threads), is_filled, codes)


def by_row(vectors: np.ndarray, is_filled: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Rows by features, from the records of the contents that are no gaps."""
    matrix = np.full((len(is_filled), sum(widths_of(vectors))), np.nan, np.float32)
    matrix[is_filled] = np.hstack([vectors[name] for name in vectors.dtype.names or ()])
    return matrix[codes]


def widths_of(vectors: np.ndarray) -> list[int]:
    """The width of each layer's vector, in which the layer's poolings stand side by side."""
    widths: dict[str, int] = {}
    for name in vectors.dtype.names or ():
        layer = name.partition("_")[0]
        widths[layer] = widths.get(layer, 0) + vectors[name].shape[1]
    return list(widths.values())


def states_of(embedded: Sequence[EmbeddedColumn]) -> list[dict[str, Any]]:
    return [vars(column) | {"embedder": column.embedder.state()} for column in embedded]


def from_states(state: Sequence[dict[str, Any]]) -> list[EmbeddedColumn]:
    embedders = embedders_of([fields["embedder"] for fields in state])
    return [
        EmbeddedColumn(**fields | {"embedder": embedder})
        for fields, embedder in zip(state, embedders, strict=True)
    ]
