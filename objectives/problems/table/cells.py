"""The texts or files in a table's column, and their vectors."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...features.embedded import EmbeddedColumn, by_row, widths_of
from ...features.file_cells import MEDIA, contents_of
from ...media_files.folders import digest_of
from ...preparation import Preparation
from ...pretrained.corpus import Corpus
from ...pretrained.embedder import Embedder
from ...reading import ColumnPlan, Sheet
from ...reading.inference import SHARED_WORDS

_MAX_TEXT_ROWS = 500_000
"""Their vectors take 750 MB for each column."""


@dataclass
class Cells:
    """One column's texts or files, in the table and then in any test file."""

    column: str
    kind: str
    contents: list[Any]
    """Texts or paths, and None for a gap."""
    codes: np.ndarray
    """For each row, its index in `contents`."""

    @classmethod
    def of(cls, sheets: Sequence[Sheet], column: str) -> Self:
        contents = []
        codes = []
        for sheet in sheets:
            sheet_contents, sheet_codes = contents_of(sheet, column)
            codes.append(sheet_codes + len(contents))
            contents += sheet_contents
        return cls(column, sheets[0].plan.columns[column].type, contents, np.concatenate(codes))

    @cached_property
    def corpus(self) -> Corpus:
        items = [item for item in self.contents if item is not None]
        digests = [_digest(item) for item in items]
        return Corpus(items, digests, f"cells of {self.column}")

    def take(self, rows: np.ndarray) -> "Cells":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells(self.column, self.kind, [self.contents[code] for code in used], codes)

    def embedded(self, embedder: Embedder, preparation: Preparation) -> tuple[EmbeddedColumn, np.ndarray]:
        """The column as the embedder reads it, and each row's vector."""
        embedder.load(preparation)
        vectors = self.corpus.vectors(embedder, preparation)
        is_filled = np.array([item is not None for item in self.contents])
        column = EmbeddedColumn(self.column, embedder, widths_of(vectors))
        return column, by_row(vectors, is_filled, self.codes)


def _digest(item: Path | str) -> bytes:
    if isinstance(item, Path):
        return digest_of(item)
    return hashlib.sha256(item.encode()).digest()


def columns_to_embed(plan: ColumnPlan, rows: int) -> list[str]:
    """The columns that an encoder could read. Files come first, since they are nothing without one."""
    columns = {name: plan.columns[name] for name in plan.features}
    files = [name for name, column in columns.items() if column.type in MEDIA]
    if rows > _MAX_TEXT_ROWS:
        return files
    # Codes that share words are no language.
    texts = [
        name for name, column in columns.items() if column.type == "text" and column.reason != SHARED_WORDS
    ]
    return files + texts
