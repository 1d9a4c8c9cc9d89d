"""A table's target column: which rows have a label, and whether it holds classes or numbers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....algorithms.statistics.metrics import METRICS
from ....algorithms.statistics.patterns import thins_out_like_counts
from ...errors import InputError, require_known
from ...features import LabelIndex, Labels
from ...reading import ColumnFormat, Durations, Numbers, Sheet, Text, quote_cell
from ...reading.cells import spell
from ...reading.names import name_words, unique_names
from ...reading.words import GAPS
from ...supervised.data.target import TASKS, Target
from ...supervised.metric.choice import scorer_for
from ...supervised.metric.scorers import ScorerContext
from .exposure import read_exposure, require
from .settings import TableSettings

_FEW_VALUES = 10
"""So few whole numbers are taken for classes, if they repeat."""
_MIN_ROWS_A_FEW_VALUES = 3
"""The rows that each of a few whole numbers must have on average, to be a class."""
_MAX_CODES = 50
"""More whole numbers than this are not inferred to be classes."""
_MIN_ROWS_A_CODE = 10
_MAX_CLASSES_KEPT = 10_000
_LARGEST_WHOLE_LABEL = 1e18
"""It fits an int64."""
_MIN_CODE_LETTERS = 2
_MAX_CODE_LETTERS = 5
_ROWS_TO_TRY_A_METRIC = 10_000
_CLASS_NAMES = ("class", "label", "category", "type", "code")

# A few cells unlike the rest of the target are refused as mistakes, within these limits.
_MIN_ROWS_TO_DOUBT = 50
_MAX_ODD_SHARE = 0.01
_MAX_ODD_ROWS = 10
_RARER_THAN_SECOND_CLASS = 5


class TargetColumn(NamedTuple):
    target: Target
    """Only the rows that have a label."""
    labelled: np.ndarray
    classes: list[Any]
    """The target's classes as predictions give them, which need not be JSON values."""
    notes: list[str]
    exposure: np.ndarray | None = None


class Weighed(NamedTuple):
    counts: np.ndarray
    """A mask of the rows that count. The other fields hold only those rows."""
    y: Any
    weights: np.ndarray | None
    exposure: np.ndarray | None


def read_labels(sheet: Sheet, settings: TableSettings) -> TargetColumn:
    """The target with its weights. A row without a label, or with a weight or exposure of 0, is set aside."""
    target, labelled, classes, notes, _ = _read_target(sheet, settings.target, settings)
    if not labelled.all():
        notes.append(f"Rows without a target were set aside: {(~labelled).sum():,}.")
    if not (settings.weight or settings.exposure):
        return TargetColumn(target, labelled, classes, notes)
    if settings.exposure and target.classes:
        raise InputError("--exposure is for a target of counts. Leave out --task, or --exposure.")
    weighed = weigh(sheet.where(labelled), target.y, settings)
    if np.ptp(weighed.y) == 0:
        raise InputError(
            f"Only one class or value of {target.name!r} has a weight, or sample_weight, above 0."
        )
    labelled[labelled] = weighed.counts
    target = replace(target, y=weighed.y, weights=weighed.weights)
    if not weighed.counts.all():
        what = "a weight" if settings.weight else "an exposure"
        notes.append(f"Rows with {what} of 0 were set aside: {(~weighed.counts).sum():,}.")
    return TargetColumn(target, labelled, classes, notes, weighed.exposure)


def weigh(sheet: Sheet, y: np.ndarray, settings: TableSettings) -> Weighed:
    """Read and check the weights and the exposure, and set aside the rows where either is 0."""
    counts = np.ones(len(y), bool)
    weights = None
    exposure = None
    if name := settings.weight:
        weights = sheet.numbers(name)
        require(sheet, name, np.isfinite(weights) & (weights >= 0), "Every row needs a weight of 0 or more")
        if not weights.any():
            raise InputError(f"Every weight in {name!r} is zero, so no row counts.")
        counts &= weights > 0
    if name := settings.exposure:
        exposure = read_exposure(sheet, name)
        require(sheet, name, (exposure > 0) | (y == 0), "A count above 0 needs an exposure above 0")
        counts &= exposure > 0
    if not counts.any():
        raise InputError("No row has both a weight and an exposure above 0.")
    if weights is not None:
        weights = weights[counts]
    if exposure is not None:
        exposure = exposure[counts]
    return Weighed(counts, y[counts], weights, exposure)


def _read_target(sheet: Sheet, name: str, settings: TableSettings) -> TargetColumn:
    task = settings.task
    column = sheet.frame_of([name])[name]
    if task is not None:
        require_known("task", task, [*TASKS, "classification"])
    if column.dtype.kind == "M":
        raise InputError(f"The target {name!r} holds dates. Predict a number, such as days since a start.")
    written = sheet.plan.columns[name].format
    has_only_marks = (
        isinstance(written, Numbers) and written.gap_words and sheet.marks_of_gaps(name) == written.gap_words
    )
    is_numeric = column.dtype.kind in "iuf" or bool(has_only_marks)
    labels = _numbered(sheet.numbers(name)) if is_numeric else _worded(column)
    if not len(labels.spellings):
        raise InputError(f"The target {name!r} is empty in every row.")
    if task is None:
        is_amount = is_numeric and (_asks_for_numbers(settings) or _are_counts(name, labels, settings))
        if is_amount or settings.exposure:
            task = "regression"
        else:
            task = _infer_task(column, written, labels, is_numeric=is_numeric)
    if task == "regression":
        values = sheet.numbers(name)
        labelled = np.isfinite(values)
        return TargetColumn(Target(name, values[labelled], []), labelled, [], [])
    count = len(labels.spellings)
    if task == "binary" and count > 2:
        raise InputError(f"The task is binary, but {name!r} has {count:,} classes. Use --task multiclass.")
    classes = _as_given(sheet, name, labels.spellings)
    labelled = labels.codes >= 0
    target = Target(name, labels.codes[labelled], storable_classes(classes))
    return TargetColumn(target, labelled, classes, list(labels.notes))


def _asks_for_numbers(settings: TableSettings) -> bool:
    """Whether the quantile or the metric is only for regression."""
    if settings.quantile is not None:
        return True
    if not isinstance(settings.metric, str):
        return False
    built_in = METRICS.get(settings.metric)
    return built_in is not None and not built_in.for_classes


def storable_classes(classes: list[Any]) -> list[Any]:
    """The classes with each interval as text, since a `Target` holds JSON values."""
    return [str(label) if isinstance(label, pd.Interval) else label for label in classes]


def labels_like(
    target: Target, sheet: Sheet, advice: str = "Mend it, or move such rows to them."
) -> np.ndarray:
    """The labels of further rows, coded as `target` codes them; NaN where there is none."""
    if not target.classes:
        return sheet.numbers(target.name)
    frame = sheet.frame_of([target.name])
    known = LabelIndex(target.classes)
    has_class_na = known.find("NA") >= 0
    gaps = GAPS if has_class_na else GAPS | {"na"}
    labels = Labels.of(frame.loc[:, target.name], gaps=gaps)
    codes = np.append(known.find_all(labels.spellings), np.nan)[labels.codes]
    if (codes == -1).any():
        cell = quote_cell(frame, target.name, int(np.argmax(codes == -1)))
        raise InputError(f"{cell}, a class that the training rows lack. {advice}")
    return codes


def _numbered(values: np.ndarray) -> Labels:
    codes, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan), sort=True)
    is_whole = not np.any(distinct % 1) and np.all(np.abs(distinct) <= _LARGEST_WHOLE_LABEL)
    classes: Any = distinct.astype(np.int64) if is_whole else distinct
    return Labels(classes, classes, codes)


def _worded(column: Any) -> Labels:
    """NA is a gap, unless it stands among other codes such as EU and APAC. Numbered codes go by number."""
    labels = Labels.of(column)
    are_codes = all(
        label.isupper() and _MIN_CODE_LETTERS <= len(label) <= _MAX_CODE_LETTERS for label in labels.spellings
    )
    if not are_codes or {"yes", "no"} <= set(labels.keys) or {"true", "false"} <= set(labels.keys):
        labels = Labels.of(column, gaps=GAPS | {"na"})
    numbers = _numbers(labels)
    if np.isnan(numbers).any():
        return labels
    order = np.argsort(numbers, kind="stable")
    spellings = [labels.spellings[index] for index in order]
    codes = np.append(np.argsort(order), -1)[labels.codes]
    return replace(labels, keys=spellings, spellings=spellings, codes=codes)


def _numbers(labels: Labels) -> np.ndarray:
    return np.asarray(pd.to_numeric(np.asarray(labels.spellings), errors="coerce"), np.float64)


def _infer_task(column: Any, written: ColumnFormat, labels: Labels, *, is_numeric: bool) -> str:
    """Classification or regression. Refuses where a few odd cells would decide."""
    name = column.name
    counts = labels.counts()
    numbers = _numbers(labels)
    if isinstance(written, Text) and written.is_category:
        return "classification"
    may_be_amounts = not is_numeric and (len(counts) > _MAX_CODES or written.gap_words)
    if may_be_amounts and (isinstance(written, Numbers | Durations) or getattr(written, "amounts", None)):
        return "regression"  # A word among the amounts is then refused with its line.
    if counts.sum() >= _MIN_ROWS_TO_DOUBT:
        _refuse_odd_cells(column, labels, counts, numbers, is_numeric=is_numeric)
    if not is_numeric or len(counts) <= 2:
        return "classification"
    if _are_codes(name, counts) and np.all(numbers % 1 == 0):
        return "classification"
    return "regression"


def _refuse_odd_cells(
    column: Any, labels: Labels, counts: np.ndarray, numbers: np.ndarray, *, is_numeric: bool
) -> None:
    """Refuse a few stray labels: beside two common classes, words among numbers, or fractions among codes."""
    name = column.name
    is_whole = numbers % 1 == 0
    second_count = np.sort(counts)[-2:][0]
    suspects = [counts < second_count]
    if not is_numeric:
        suspects.append(np.isnan(numbers))
    elif _are_codes(name, counts[is_whole]):
        suspects.append(~is_whole)
    limit = min(max(1, _MAX_ODD_SHARE * counts.sum()), second_count / _RARER_THAN_SECOND_CLASS)
    for is_odd in suspects:
        if 0 < counts[is_odd].sum() <= limit and counts[is_odd].max() < _MAX_ODD_ROWS:
            first_row = int(np.append(is_odd, False)[labels.codes].argmax())
            cell = quote_cell(column.to_frame(), name, first_row)
            raise InputError(
                f"{cell}, unlike nearly all of the target, and that would change the task. Correct the cell "
                "or leave it empty, or say what is meant with --task multiclass or --task regression."
            )


def _are_counts(name: str, labels: Labels, settings: TableSettings) -> bool:
    """Whether the target is a few whole numbers that look like counts, and no option asks for classes."""
    values = _numbers(labels)
    is_declared = name_words(name).endswith(_CLASS_NAMES)
    if is_declared or len(values) > _MAX_CODES or not thins_out_like_counts(values, labels.counts()):
        return False
    y = values[labels.codes[labels.codes >= 0]]
    rows = np.arange(min(len(y), _ROWS_TO_TRY_A_METRIC))
    try:
        scorer_for(settings, Target(name, y, []), rows, ScorerContext())
    except InputError:
        return False
    return True


def _are_codes(name: str, counts: np.ndarray) -> bool:
    """Whether whole numbers with these counts stand for classes.

    They do if they are few or named as classes, and repeat; or if they are equally common, as no amounts are.
    """
    if len(counts) > _MAX_CODES:
        return False
    if len(counts) <= _FEW_VALUES or name_words(name).endswith(_CLASS_NAMES):
        return bool(len(counts) > 0 and counts.sum() >= _MIN_ROWS_A_FEW_VALUES * len(counts))
    return bool(counts.min() >= max(_MIN_ROWS_A_CODE, counts.max() / 2))


def _as_given(sheet: Sheet, name: str, labels: Any) -> list[Any]:
    """A frame's True stays a boolean, its "1" stays text and its intervals stay intervals."""
    labels = np.asarray(labels[:_MAX_CLASSES_KEPT], object).tolist()
    written = sheet.plan.columns[name].format
    if sheet.table.frame is None:
        if isinstance(written, Text) and written.is_boolean:
            return [label == "True" for label in labels]
        return labels
    position = unique_names(sheet.table.header).index(name)
    distinct = sheet.table.frame.iloc[:, position].dropna().unique()[:_MAX_CLASSES_KEPT]
    given = []
    for value in distinct:
        plain = value.item() if isinstance(value, np.generic) else value
        # An interval is judged by its left end.
        if isinstance(getattr(plain, "left", plain), str | int | float | np.number):
            given.append(plain)
    places = LabelIndex([spell(value) for value in given]).find_all(labels)
    return [label if place < 0 else given[place] for label, place in zip(labels, places, strict=True)]
