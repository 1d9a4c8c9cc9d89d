"""Rows of a table in the two forms that models take: encoded, and as their own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...features import TableEncoder
from ...features.encoders import RARE
from ...reading import Role, Sheet
from ...reading.words import GAPS
from ...supervised.data.rows import Features

_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Inputs:
    """The same rows as they were read, and encoded."""

    sheet: Sheet
    matrix: np.ndarray

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.sheet.take(rows), self.matrix[rows])


def as_features(encoder: TableEncoder, matrix: np.ndarray) -> Features:
    levels = [len(feature.levels or ()) for feature in encoder.features]
    return Features(matrix, levels, texts=encoder.text_spans, vectors=encoder.vector_spans)


def types_of(frame: pd.DataFrame) -> dict[Any, str]:
    """The columns that are numbers or dates by their type. Stated so, they are taken as they are."""
    kinds = {"i": "number", "u": "number", "f": "number", "M": "date"}
    return {
        name: kinds[dtype.kind] for name, dtype in frame.infer_objects().dtypes.items() if dtype.kind in kinds
    }


def identifiers(encoder: TableEncoder) -> list[int]:
    """The features that may only name the rows, so that copies of a row can differ in them."""
    optional = encoder.plan.with_role(Role.OPTIONAL)
    return [index for index, feature in enumerate(encoder.features) if feature.column in optional]


def plain_columns(encoder: TableEncoder) -> list[str]:
    """The user's column behind each feature that is not part of a text or a vector."""
    return [feature.column for feature in encoder.features if not feature.part_of]


def by_plain_column(signs: Mapping[str, int], encoder: TableEncoder) -> list[int]:
    """The sign of each plain column, for `Shape.monotone`; empty if no sign is given."""
    if not signs:
        return []
    return [signs.get(name, 0) for name in plain_columns(encoder)]


def own_columns(encoder: TableEncoder, inputs: Inputs, columns: Sequence[str]) -> pd.DataFrame:
    """The table that a user's pipeline takes. Labels are spelt as at tuning, so `Male` still means `male`."""
    table = inputs.sheet.frame_of(columns).reset_index(drop=True)
    for feature, codes in zip(encoder.features, inputs.matrix.T, strict=True):
        if not feature.levels:
            continue
        cells = table[feature.column]
        if cells.dtype.kind != "O":
            continue
        spellings = np.array([*feature.levels, RARE], object)[np.nan_to_num(codes, nan=-1).astype(int)]
        cells = cells.astype(object)
        is_gap = cells.astype(str).str.lower().isin(GAPS) | (cells == "NA")
        table[feature.column] = np.where(spellings == RARE, cells.mask(is_gap), spellings)
        if {level.lower() for level in feature.levels} <= _TRUTHS.keys():
            table[feature.column] = table[feature.column].str.lower().map(_TRUTHS)
    return table
