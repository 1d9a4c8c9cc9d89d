"""Rows of a table in the two forms that models take: encoded, and as their own columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features import Schema
from ...features.encoders import RARE
from ...reading import ReadOptions, Source, find_columns, read_table
from ...supervised.rows import Features

_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    matrix: np.ndarray


def as_features(schema: Schema, matrix: np.ndarray) -> Features:
    levels = [len(feature.levels or ()) for feature in schema.features]
    return Features(matrix, levels, texts=schema.text_spans)


def with_columns(
    frame: pd.DataFrame, source: Source, columns: Sequence[str], options: ReadOptions | None
) -> pd.DataFrame:
    """`frame`, which a schema read from `source`, with `columns` typed as they were at tuning."""
    typed = read_table(source, options, only=columns)
    found = find_columns(typed.columns, columns)
    if missing := [name for name in columns if name not in found]:
        raise InputError(
            f"The new rows lack the column {missing[0]!r}, which the pipeline was given at tuning."
        )
    return frame.assign(**{name: typed[found[name]] for name in columns})


def categorical_columns(source: Source, columns: Sequence[str]) -> list[str]:
    """Those that the user gave pandas' category type, by which a pipeline may select them."""
    if not isinstance(source, pd.DataFrame):
        return []
    return list(find_columns([str(name) for name in source.select_dtypes("category")], columns))


def own_columns(schema: Schema, inputs: Inputs, columns: Sequence[str]) -> pd.DataFrame:
    """For a user's pipeline. Labels are spelt as at tuning, so that `Male` still means `male`."""
    table = inputs.frame.loc[:, list(columns)].reset_index(drop=True)
    for feature, codes in zip(schema.features, inputs.matrix.T, strict=True):
        if feature.levels and table[feature.column].dtype == "str":
            spellings = pd.Series([*feature.levels, RARE])[
                np.nan_to_num(codes, nan=len(feature.levels)).astype(int)
            ]
            table[feature.column] = np.where(spellings == RARE, table[feature.column], spellings)
            if {level.lower() for level in feature.levels} <= _TRUTHS.keys():
                table[feature.column] = table[feature.column].str.lower().map(_TRUTHS)
    return table
