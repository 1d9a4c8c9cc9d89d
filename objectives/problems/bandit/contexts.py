"""A labelled table as a contextual bandit: each class is an arm, and a row's own class pays 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features import Labels, Schema, fingerprint
from ...reading import ReadOptions, Source, read_table, require_columns
from .setting import MAX_ARMS_WITH_CONTEXTS, MAX_FEATURES

MAX_ROWS = 50_000
_MAX_LEVELS = 20
_WIDEST = 1000
_FARTHEST = 6  # standard deviations; a linear model would give one wild value too much say


@dataclass(frozen=True)
class Contexts:
    """Rows to vectors: categories become indicators, all is standardised, and a wide table is projected."""

    schema: Schema
    indicators: list[list[int] | None]
    """For each feature, the codes that have an indicator, or None for a number."""
    centre: np.ndarray
    spread: np.ndarray
    projection: np.ndarray | None

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> Self:
        schema = Schema.infer(frame)
        matrix = schema.encode(frame).matrix
        columns = zip(schema.features, matrix.T, strict=True)
        indicators = [None if feature.levels is None else _commonest(codes) for feature, codes in columns]
        if (width := sum(len(codes or [0]) for codes in indicators)) > _WIDEST:
            raise InputError(f"The table makes {width:,} features; the most is {_WIDEST:,}. Use --drop.")
        wide = _widened(matrix, indicators)
        centre, spread = np.nanmean(wide, axis=0), np.nanstd(wide, axis=0)
        spread[spread == 0] = 1
        projection = None
        if width > MAX_FEATURES:
            standard = _standardised(wide, centre, spread)
            projection = np.linalg.eigh(standard.T @ standard).eigenvectors[:, : -MAX_FEATURES - 1 : -1]
        return cls(schema, indicators, centre, spread, projection)

    def vectors(self, frame: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        encoded = self.schema.encode(frame)
        standard = _standardised(_widened(encoded.matrix, self.indicators), self.centre, self.spread)
        return standard if self.projection is None else standard @ self.projection, encoded.notes

    def to_state(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_state(),
            "indicators": self.indicators,
            "centre": self.centre.tolist(),
            "spread": self.spread.tolist(),
            "projection": None if self.projection is None else self.projection.tolist(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        projection = None if state["projection"] is None else np.array(state["projection"])
        centre, spread = np.array(state["centre"]), np.array(state["spread"])
        return cls(Schema.from_state(state["schema"]), state["indicators"], centre, spread, projection)


def _commonest(codes: np.ndarray) -> list[int]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    # Of two levels, one indicator says it all.
    return np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else _MAX_LEVELS].tolist()


def _widened(matrix: np.ndarray, indicators: Sequence[list[int] | None]) -> np.ndarray:
    columns = zip(matrix.T, indicators, strict=True)
    parts = [values if codes is None else values[:, None] == codes for values, codes in columns]
    return np.column_stack(parts).astype(float)


def _standardised(wide: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.nan_to_num((wide - centre) / spread).clip(-_FARTHEST, _FARTHEST)


@dataclass(frozen=True)
class LabelledTable:
    classes: list[str]
    contexts: Contexts
    rows: np.ndarray
    """Each row's class and then its vector, as the simulator takes them."""
    fingerprint: str
    notes: list[str]
    spec: dict[str, Any]

    @classmethod
    def read(cls, source: Source, *, target: str, drop: Sequence[str], options: ReadOptions | None) -> Self:
        frame = read_table(source, options, text=[target])
        column, *dropped = require_columns(frame, [target, *drop])
        notes = list(frame.attrs.get("notes", ()))
        frame = frame.drop(columns=[name for name in dropped if name != column])
        labels = Labels.of(frame.loc[:, column])
        if not 2 <= len(labels.keys) <= MAX_ARMS_WITH_CONTEXTS:
            raise InputError(
                f"Each class of {column!r} becomes an arm, so it needs 2 to {MAX_ARMS_WITH_CONTEXTS}, "
                f"not {len(labels.keys):,}. Name another --target."
            )
        used = np.flatnonzero(labels.codes >= 0)
        if len(used) < len(frame):
            notes.append(f"Rows left out for having no {column}: {len(frame) - len(used):,}.")
        if len(used) > MAX_ROWS:
            used = np.sort(np.random.default_rng(0).choice(used, MAX_ROWS, replace=False))
            notes.append(f"Contexts come from a sample of {MAX_ROWS:,} rows.")
        features = frame.iloc[used].drop(columns=column)
        contexts = Contexts.fit(features)
        notes += contexts.schema.notes
        if contexts.projection is not None:
            notes.append(f"{len(contexts.centre)} features became {MAX_FEATURES} principal components.")
        rows = np.column_stack([labels.codes[used], contexts.vectors(features)[0]]).astype(np.float32)
        path = None if isinstance(source, pd.DataFrame) else str(Path(source).expanduser().resolve())
        spec = {"path": path, "target": column, "drop": dropped, "options": vars(options or ReadOptions())}
        return cls(labels.spellings, contexts, rows, fingerprint(frame), notes, spec)
