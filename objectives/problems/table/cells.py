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
    """None for a gap."""
    codes: np.ndarray
    """Which of those each row has."""

    @classmethod
    def of(cls, sheets: Sequence[Sheet], column: str) -> Self:
        contents, codes = [], []
        for sheet in sheets:
            more, its = contents_of(sheet, column)
            codes.append(its + len(contents))
            contents += more
        return cls(column, sheets[0].plan.columns[column].type, contents, np.concatenate(codes))

    @cached_property
    def corpus(self) -> Corpus:
        items = [each for each in self.contents if each is not None]
        digests = [
            digest_of(each) if isinstance(each, Path) else hashlib.sha256(each.encode()).digest()
            for each in items
        ]
        return Corpus(items, digests, f"cells of {self.column}")

    def take(self, rows: np.ndarray) -> "Cells":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells(self.column, self.kind, [self.contents[at] for at in used], codes)

    def embedded(self, embedder: Embedder, preparation: Preparation) -> tuple[EmbeddedColumn, np.ndarray]:
        """With its features for each row."""
        embedder.load(preparation)
        vectors = self.corpus.vectors(embedder, preparation)
        is_filled = np.array([each is not None for each in self.contents])
        return EmbeddedColumn(self.column, embedder, widths_of(vectors)), by_row(
            vectors, is_filled, self.codes
        )


def columns_to_embed(plan: ColumnPlan, rows: int) -> list[str]:
    """The files first, since they are nothing without an encoder. Codes that share words are no language."""
    columns = {name: plan.columns[name] for name in plan.features}
    files = [name for name, each in columns.items() if each.type in MEDIA]
    texts = [name for name, each in columns.items() if each.type == "text" and each.reason != SHARED_WORDS]
    return files + (texts if rows <= _MAX_TEXT_ROWS else [])
