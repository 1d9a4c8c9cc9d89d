"""A table's target column: which rows have a label, and whether it holds classes or numbers."""

from typing import Any

import numpy as np
import pandas as pd

from ....algorithms.statistics.metrics import METRICS
from ...errors import InputError, require_known
from ...features import Labels, label_key
from ...reading import (
    ReadOptions,
    Source,
    find_columns,
    quote_cell,
    read_numbers,
    read_table,
    require_numbers,
)
from ...reading.words import GAPS
from ...supervised.target import TASKS, Target

_FEW_VALUES, _MAX_CODES = 10, 50


def read_target(
    frame: pd.DataFrame, column: str, task: str | None, metric: str | None = None
) -> tuple[Target, np.ndarray]:
    """The target of the rows that have one, and which rows those are."""
    if task is not None:
        require_known("task", task, [*TASKS, "classification"])
    if frame[column].dtype.kind == "M":
        raise InputError(
            f"The target {column!r} holds dates. Predict a number instead, such as days since a start."
        )
    is_numeric = frame[column].dtype.kind in "iuf"
    if task is None and is_numeric and metric in METRICS and not METRICS[metric].for_classes:
        task = "regression"
    if task == "regression" or (task is None and not is_numeric and _is_mostly_numbers(frame, column)):
        values, is_numeric = require_numbers(frame, column), True
    else:
        values = read_numbers(frame, column)[0] if is_numeric else np.empty(0)
    if is_numeric:
        labelled = np.isfinite(values)
        distinct, y, counts = np.unique(values[labelled], return_inverse=True, return_counts=True)
        is_whole = bool(np.all(distinct % 1 == 0))
        classes: list[Any] = [int(each) for each in distinct[: 10**4]] if is_whole else distinct.tolist()
        if task == "regression" or (task is None and not _are_codes(counts, is_whole)):
            y, classes = values[labelled], []
    else:
        labels = _labels(frame[column])
        labelled, classes = labels.codes >= 0, labels.spellings
        y = labels.codes[labelled]
    if not labelled.any():
        raise InputError(f"The target {column!r} is empty in every row.")
    if task == "binary" and len(classes) > 2:
        raise InputError(
            f"The task is binary, but {column!r} has {len(classes):,} classes. Use --task multiclass."
        )
    return Target(column, y, classes), labelled


def labels_like(target: Target, frame: pd.DataFrame) -> np.ndarray:
    """The labels of further rows, coded as `target` codes them; NaN where there is none."""
    if not target.classes:
        return require_numbers(frame, target.name)
    known = {label_key(str(label)): code for code, label in enumerate(target.classes)}
    labels = Labels.of(frame.loc[:, target.name], gaps=GAPS | {"na"}.difference(known))
    codes = np.array([*(known.get(key, -1) for key in labels.keys), np.nan])[labels.codes]
    if (codes == -1).any():
        cell = quote_cell(frame, target.name, int(np.argmax(codes == -1)))
        raise InputError(f"{cell}, a class that the training rows lack. Mend it, or move such rows to them.")
    return codes


def as_given(target: Target, data: Source, options: ReadOptions | None) -> Target:
    """The classes as given: a DataFrame's True stays a boolean, and a file's 007 keeps its zeros."""
    name, classes = target.name, target.classes
    if classes and isinstance(data, pd.DataFrame):
        names = [str(each) for each in data.columns]
        found = find_columns(names, [name])
        return _in_own_types(target, data.iloc[:, names.index(found[name])]) if found else target
    if classes and isinstance(classes[0], int) and classes != [0, 1]:
        spelt = read_table(data, options, text=[name], only=[name]).loc[:, name].dropna().drop_duplicates()
        if spelt.astype(str).str.fullmatch(r"0\d+").any():
            return _in_own_types(target, spelt)
    return target


def _in_own_types(target: Target, given: pd.Series) -> Target:
    values = [each.item() if isinstance(each, np.generic) else each for each in given.dropna().unique()]
    own = {label_key(str(each)): each for each in reversed(values) if isinstance(each, str | int | float)}
    own |= {str(int(each)): each for each in values if isinstance(each, bool)}
    return Target(target.name, target.y, [own.get(label_key(str(label)), label) for label in target.classes])


def _labels(column: Any) -> Labels:
    """NA is a gap, unless it stands among other codes such as EU and APAC."""
    labels = Labels.of(column)
    are_codes = all(label.isupper() and 2 <= len(label) <= 5 for label in labels.spellings)
    is_yes_no = {"yes", "no"} <= set(labels.keys) or {"true", "false"} <= set(labels.keys)
    return labels if are_codes and not is_yes_no else Labels.of(column, gaps=GAPS | {"na"})


def _is_mostly_numbers(frame: pd.DataFrame, column: str) -> bool:
    """A measurement with a stray word in it, which must not pass for a great many classes."""
    values, strays = read_numbers(frame, column)
    return bool(strays.any() and strays.mean() < 0.1 and len(np.unique(values)) > _FEW_VALUES + 1)


def _are_codes(counts: np.ndarray, is_whole: bool) -> bool:
    """Two values; a few whole numbers; or more that are about equally common, as no measurement is."""
    if len(counts) <= 2 or not is_whole:
        return len(counts) <= 2
    if len(counts) <= _FEW_VALUES:
        return bool(counts.mean() >= 3)
    return bool(len(counts) <= _MAX_CODES and counts.min() >= max(10, counts.max() / 2))
