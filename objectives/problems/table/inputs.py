"""Rows of a table in the two forms that models take: encoded, and as their own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...features import Schema
from ...features.encoders import RARE
from ...reading.words import GAPS
from ...supervised.rows import Features

_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    """It may be left empty where no pipeline takes it."""
    matrix: np.ndarray


def as_features(schema: Schema, matrix: np.ndarray) -> Features:
    levels = [len(feature.levels or ()) for feature in schema.features]
    return Features(matrix, levels, texts=schema.text_spans)


def plain_columns(schema: Schema) -> list[str]:
    """The user's column behind each feature that is not part of a text."""
    return [feature.column for feature in schema.features if not feature.hashed]


def by_plain_column(signs: Mapping[str, int], schema: Schema) -> list[int]:
    """For `Shape.monotone`."""
    return [signs.get(name, 0) for name in plain_columns(schema)] if signs else []


def own_columns(schema: Schema, inputs: Inputs, columns: Sequence[str]) -> pd.DataFrame:
    """For a user's pipeline. Labels are spelt as at tuning, so that `Male` still means `male`."""
    table = inputs.frame.loc[:, list(columns)].reset_index(drop=True)
    for feature, codes in zip(schema.features, inputs.matrix.T, strict=True):
        if feature.levels and (cells := table[feature.column]).dtype.kind == "O":
            spellings = np.array([*feature.levels, RARE], object)[np.nan_to_num(codes, nan=-1).astype(int)]
            cells = cells.astype(object)
            is_gap = cells.astype(str).str.lower().isin(GAPS) | (cells == "NA")
            table[feature.column] = np.where(spellings == RARE, cells.mask(is_gap), spellings)
            if {level.lower() for level in feature.levels} <= _TRUTHS.keys():
                table[feature.column] = table[feature.column].str.lower().map(_TRUTHS)
    return table
