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

_FEW_VALUES, _MAX_CODES = 10, 50
_ROWS_TO_TRY_A_METRIC = 10_000
_CLASS_NAMES = ("class", "label", "category", "type", "code")
_MIN_ROWS_TO_DOUBT, _MAX_ODD_SHARE, _MAX_ODD_ROWS = 50, 0.01, 10


class TargetColumn(NamedTuple):
    target: Target
    """Of the rows that have a label."""
    labelled: np.ndarray
    classes: list[Any]
    """The target's classes as predictions give them, which need not be JSON values."""
    notes: list[str]
    exposure: np.ndarray | None = None


class Weighed(NamedTuple):
    counts: np.ndarray
    """Which rows count. The other fields are of those."""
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
    counts = np.ones(len(y), bool)
    weights = exposure = None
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
    return Weighed(counts, *(None if each is None else each[counts] for each in (y, weights, exposure)))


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
        built_in = METRICS.get(settings.metric) if isinstance(settings.metric, str) else None
        wants_numbers = settings.quantile is not None or (built_in and not built_in.for_classes)
        is_amount = is_numeric and (wants_numbers or _are_counts(name, labels, settings))
        task = (
            "regression"
            if is_amount or settings.exposure
            else _infer_task(column, written, labels, is_numeric=is_numeric)
        )
    if task == "regression":
        values = sheet.numbers(name)
        return TargetColumn(Target(name, values[np.isfinite(values)], []), np.isfinite(values), [], [])
    if task == "binary" and (count := len(labels.spellings)) > 2:
        raise InputError(f"The task is binary, but {name!r} has {count:,} classes. Use --task multiclass.")
    own, labelled = _as_given(sheet, name, labels.spellings), labels.codes >= 0
    classes = [str(label) if isinstance(label, pd.Interval) else label for label in own]
    return TargetColumn(Target(name, labels.codes[labelled], classes), labelled, own, list(labels.notes))


def labels_like(
    target: Target, sheet: Sheet, advice: str = "Mend it, or move such rows to them."
) -> np.ndarray:
    """The labels of further rows, coded as `target` codes them; NaN where there is none."""
    if not target.classes:
        return sheet.numbers(target.name)
    frame = sheet.frame_of([target.name])
    known = LabelIndex(target.classes)
    labels = Labels.of(frame.loc[:, target.name], gaps=GAPS if known.find("NA") >= 0 else GAPS | {"na"})
    codes = np.append(known.find_all(labels.spellings), np.nan)[labels.codes]
    if (codes == -1).any():
        cell = quote_cell(frame, target.name, int(np.argmax(codes == -1)))
        raise InputError(f"{cell}, a class that the training rows lack. {advice}")
    return codes


def _numbered(values: np.ndarray) -> Labels:
    codes, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan), sort=True)
    is_whole = not np.any(distinct % 1) and np.all(np.abs(distinct) <= 1e18)
    classes: Any = distinct.astype(np.int64) if is_whole else distinct
    return Labels(classes, classes, codes)


def _worded(column: Any) -> Labels:
    """NA is a gap, unless it stands among other codes such as EU and APAC. Numbered codes go by number."""
    labels = Labels.of(column)
    are_codes = all(label.isupper() and 2 <= len(label) <= 5 for label in labels.spellings)
    if not are_codes or {"yes", "no"} <= set(labels.keys) or {"true", "false"} <= set(labels.keys):
        labels = Labels.of(column, gaps=GAPS | {"na"})
    order = np.argsort(numbers := _numbers(labels), kind="stable")
    if np.isnan(numbers).any():
        return labels
    spellings, codes = [labels.spellings[at] for at in order], np.append(np.argsort(order), -1)[labels.codes]
    return replace(labels, keys=spellings, spellings=spellings, codes=codes)


def _numbers(labels: Labels) -> np.ndarray:
    return np.asarray(pd.to_numeric(np.asarray(labels.spellings), errors="coerce"), np.float64)


def _infer_task(column: Any, written: ColumnFormat, labels: Labels, *, is_numeric: bool) -> str:
    """Refuses where a few odd cells would decide."""
    name = column.name
    counts = labels.counts()
    numbers = _numbers(labels)
    if isinstance(written, Text) and written.is_category:
        return "classification"
    may_be_amounts = not is_numeric and (len(counts) > _MAX_CODES or written.gap_words)
    if may_be_amounts and (isinstance(written, Numbers | Durations) or getattr(written, "amounts", None)):
        return "regression"  # A word among the amounts is then refused with its line.
    is_whole, second_count = numbers % 1 == 0, np.sort(counts)[-2:][0]
    suspects = [counts < second_count]  # Beside two common classes.
    if not is_numeric or _are_codes(name, counts[is_whole]):
        suspects.append(~is_whole if is_numeric else np.isnan(numbers))
    limit = min(max(1, _MAX_ODD_SHARE * counts.sum()), second_count / 5)
    for is_odd in suspects if counts.sum() >= _MIN_ROWS_TO_DOUBT else ():
        if 0 < counts[is_odd].sum() <= limit and counts[is_odd].max() < _MAX_ODD_ROWS:
            cell = quote_cell(column.to_frame(), name, int(np.append(is_odd, False)[labels.codes].argmax()))
            raise InputError(
                f"{cell}, unlike nearly all of the target, and that would change the task. Correct the cell "
                "or leave it empty, or say what is meant with --task multiclass or --task regression."
            )
    is_classes = not is_numeric or len(counts) <= 2 or (is_whole.all() and _are_codes(name, counts))
    return "classification" if is_classes else "regression"


def _are_counts(name: str, labels: Labels, settings: TableSettings) -> bool:
    """A few whole numbers that look like counts, where no option asks for classes."""
    values, is_declared = _numbers(labels), name_words(name).endswith(_CLASS_NAMES)
    if is_declared or len(values) > _MAX_CODES or not thins_out_like_counts(values, labels.counts()):
        return False
    y = values[labels.codes[labels.codes >= 0]]
    try:
        scorer_for(
            settings, Target(name, y, []), np.arange(min(len(y), _ROWS_TO_TRY_A_METRIC)), ScorerContext()
        )
    except InputError:
        return False
    return True


def _are_codes(name: str, counts: np.ndarray) -> bool:
    """A few whole numbers; or more that are named as classes, or are equally common as no amounts are."""
    if len(counts) <= _FEW_VALUES or (len(counts) <= _MAX_CODES and name_words(name).endswith(_CLASS_NAMES)):
        return bool(counts.sum() >= 3 * len(counts) > 0)
    return bool(len(counts) <= _MAX_CODES and counts.min() >= max(10, counts.max() / 2))


def _as_given(sheet: Sheet, name: str, labels: Any) -> list[Any]:
    """A frame's True stays a boolean, its "1" stays text and its intervals stay intervals."""
    labels, written = np.asarray(labels[:10_000], object).tolist(), sheet.plan.columns[name].format
    if sheet.table.frame is None:
        is_boolean = isinstance(written, Text) and written.is_boolean
        return [label == "True" for label in labels] if is_boolean else labels
    distinct = (
        sheet.table.frame.iloc[:, unique_names(sheet.table.header).index(name)].dropna().unique()[:10_000]
    )
    given = [each.item() if isinstance(each, np.generic) else each for each in distinct]
    given = [each for each in given if isinstance(getattr(each, "left", each), str | int | float | np.number)]
    places = LabelIndex([spell(each) for each in given]).find_all(labels)
    return [label if at < 0 else given[at] for label, at in zip(labels, places, strict=True)]
