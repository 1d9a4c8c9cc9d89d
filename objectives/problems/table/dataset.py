"""A user's table, and any test file, read into labels, features and the ties between rows."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ...errors import InputError
from ...features import Declared, Schema, column_fingerprints, fingerprint
from ...features.leakage import target_copies
from ...formatting import listed
from ...reading import Sheet, read_sheet, require_columns
from ...settings import path_of
from ...supervised.costs import pairs_in
from ...supervised.rows import Features
from ...supervised.target import Target, as_rates
from . import units
from .exposure import Exposure
from .inputs import Inputs, as_features, own_columns
from .settings import TableSettings
from .target import labels_like, read_labels, weigh
from .ties.choice import SplitChoice, choose_split
from .ties.columns import Columns

_MAX_TEXTS = 5000  # enough to spell the common words in a report
_SIGNS = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1}


class Dataset:
    """The labelled rows of `data`, then those of `test`. Its `settings` spell names as the table does."""

    def __init__(self, settings: TableSettings, *, has_pipeline: bool) -> None:
        """For a user's pipeline, the columns are also kept as they are."""
        sheet = _read(settings)
        self.settings = settings = _with_spelt_names(settings, sheet.frame)
        self.target, self.labelled, self.classes, notes, exposure = read_labels(sheet, settings)
        self.exposure: Exposure | None = None
        if exposure is not None:
            self.exposure = Exposure(settings.exposure, float(exposure.mean()))
            self.target = self.target.per_exposure(exposure / self.exposure.mean)
        self.notes, self.warnings = sheet.notes + notes, list[str]()
        frame = sheet.frame if self.labelled.all() else sheet.frame.loc[self.labelled]

        self.order_by = order_by = _names(settings.order_by)
        unused = set(settings.drop) - {settings.group, *order_by, settings.weight, settings.exposure}
        self.digests: dict[str, Any] = {"data": column_fingerprints(frame.drop(columns=list(unused)))}
        self.digests["test file"] = None
        self.test_digest = "" if settings.test is None else _digest(settings.test)
        """Of the test file as given. The one among `digests` depends on how this study reads it."""
        no_features = {settings.target, settings.group, settings.weight, *settings.drop}
        no_features.discard(settings.exposure)  # New rows need it, though no model sees it.
        self.input_columns = [name for name in frame if name not in no_features]
        parts = [self._encode(frame, sheet)]
        self.settings = replace(settings, task=self.target.task, monotone=self._signs() or None)
        # What is left out must not reach a pipeline either.
        self.columns = self.schema.columns if has_pipeline and settings.rules > 1 else self.input_columns
        if settings.test is not None:
            parts.append(self._read_test(sheet, more=self.columns if has_pipeline else []))
        self.test_rows = len(self.target.y) - len(frame)

        matrix = np.vstack([part.matrix for part in parts]) if self.test_rows else parts[0].matrix
        self.encoded = as_features(self.schema, matrix)
        self.texts = frame.loc[:, self.schema.columns_of("text")].head(_MAX_TEXTS)
        self.categorical = [name for name in self.columns if has_pipeline and frame[name].dtype == "category"]
        self.own_columns: Features | None = None
        if has_pipeline:
            tables = [own_columns(self.schema, part, self.columns) for part in parts]
            table = pd.concat(tables, ignore_index=True).astype(dict.fromkeys(self.categorical, "category"))
            self.own_columns = Features(table, [])
        if order_by:
            self.encoded.times = units.times(frame, order_by, sheet.format)
        self.group: str | None = settings.group
        """The column whose groups no split may cut, whether the user or the data chose it."""
        self._tie_rows([part.frame for part in parts])
        self.split = self._follow_the_data(frame, sheet) if settings.leaves_split_open else None
        decisions = {"split": asdict(self.split)} if self.split else {}
        if doubt := (settings.decisions or {}).get("doubt"):
            decisions = {"doubt": doubt}
            self.warnings.append(doubt)
        self.settings = replace(self.settings, decisions=decisions)

    def _follow_the_data(self, frame: pd.DataFrame, sheet: Sheet) -> SplitChoice | None:
        """Tie the rows as the study once chose to, or as the data now calls for."""
        settings = self.settings
        names = [name for name in frame if name not in (settings.target, settings.weight, settings.exposure)]
        columns = Columns(frame, names, sheet.format, self.schema)
        if settings.decisions is None:
            split = choose_split(columns, self.encoded, self.target, self.units)
        else:
            split = SplitChoice(**stored) if (stored := settings.decisions.get("split")) else None
        if not split:
            return None
        require_columns(frame, [*split.columns, *split.within])
        if split.by == "time":
            self.order_by = split.columns
            self.encoded.times = split.times(columns)
        else:
            self.group = split.columns[0]
        self._tie_rows([frame])
        return split

    def scale_exposure(self, sealed: np.ndarray) -> Target:
        """Take the sealed rows' mean exposure as the unit, so that their score is the mean for a row."""
        target = self.target
        if self.exposure and target.exposure is not None and target.weights is not None:
            mean = float(target.weights[sealed].sum() / (target.weights / target.exposure)[sealed].sum())
            self.exposure = replace(self.exposure, mean=self.exposure.mean * mean)
            self.target = replace(
                target, y=target.y * mean, weights=target.weights / mean, exposure=target.exposure / mean
            )
        return self.target

    def _encode(self, frame: pd.DataFrame, sheet: Sheet) -> Inputs:
        """Infer the schema, without any column that only repeats the target."""
        settings, y = self.settings, self.target.y
        declared = Declared(settings.text, settings.categories) if settings.rules > 1 else None
        features = frame.loc[:, [name for name in self.input_columns if name != settings.exposure]]
        self.schema = schema = Schema.infer(features, sheet.format, declared, rules=settings.rules)
        encoded = schema.encode(frame)
        copies = target_copies(encoded.matrix, schema.features, y, classes=bool(self.classes))
        copies = [name for name in copies if name not in settings.categories]
        if declared and 0 < len(copies) < len(schema.columns):
            self.schema = Schema.infer(features.drop(columns=copies), sheet.format, declared)
            encoded = self.schema.encode(frame)
            self.warnings.append(
                f"Left out as the target under another name: {listed(copies)}. Whoever has that needs no "
                "model. To learn from it all the same, name it in --categories."
            )
        if name := settings.exposure:
            columns = {**self.schema.format.columns, name: sheet.format.columns[name]}
            self.schema = replace(self.schema, format=replace(self.schema.format, columns=columns))
        self.notes += [*self.schema.notes, *encoded.notes]
        return Inputs(frame, encoded.matrix)

    def _signs(self) -> dict[str, int]:
        """1 for each column with which the prediction may only rise, and -1 where it may only fall."""
        pairs, signs = pairs_in(self.settings.monotone or {}, "--monotone"), {}
        kinds = {encoder.column: encoder.kind for encoder in self.schema.encoders}
        for name, sign in zip(require_columns(self.input_columns, pairs), pairs.values(), strict=True):
            if str(sign) not in _SIGNS:
                raise InputError(f"In --monotone, {name!r} takes + or -, not {sign!r}.")
            # One that is left out, such as a constant, cannot move the prediction at all.
            if kinds.get(name, "number") != "number":
                raise InputError(
                    f"--monotone needs numbers, and {name!r} was read as a {kinds[name]} column."
                )
            signs[name] = _SIGNS[str(sign)]
        if signs and len(self.classes) > 2:
            raise InputError("--monotone is for numbers or two classes: among more, nothing rises or falls.")
        return dict(sorted(signs.items()))

    def _read_test(self, sheet: Sheet, more: list[str]) -> Inputs:
        """Its labels and weights are added to the target."""
        settings, target = self.settings, self.target
        keep = [name for name in (target.name, settings.group, settings.weight, settings.exposure) if name]
        frame = self.schema.read(settings.test, settings.options, keep=keep, more=more)
        y = labels_like(target, frame, sheet)
        self.test_labelled = np.isfinite(y)
        frame, y = frame.loc[self.test_labelled], y[self.test_labelled].astype(target.y.dtype)
        if not len(y):
            raise InputError(f"No row of the test file has a value of {target.name!r}.")
        counts, y, weights, exposure = weigh(frame, y, sheet, settings)
        self.test_labelled[self.test_labelled] = counts
        frame = frame.loc[counts]
        encoded = self.schema.encode(frame)
        if not counts.all():
            self.notes.append(f"In the test file, rows that weigh 0 were set aside: {np.sum(~counts):,}.")
        self.notes += [f"In the test file, {note}" for note in encoded.notes]
        content = pd.DataFrame(np.column_stack([encoded.matrix, y])).rename(columns=str)
        self.digests["test file"] = fingerprint(content)
        if self.exposure and exposure is not None:
            exposure = exposure / self.exposure.mean
            y, weights = as_rates(y, weights, exposure)
        if weights is not None:
            self.digests["test file's weights"] = fingerprint(pd.DataFrame({"weight": weights}))
        self.target = target.followed_by(y, weights, exposure)
        return Inputs(frame, encoded.matrix)

    def _tie_rows(self, frames: list[pd.DataFrame]) -> None:
        """Find the units, which no split may cut: copies of a row, and groups."""
        settings, encoded, features = self.settings, self.encoded, self.schema.features
        dated, marks = self.schema.columns_of("date"), []
        if settings.rules > 1:
            dates = [at for at, feature in enumerate(features) if feature.column in dated]
            marks = units.export_marks(encoded, self.target.y, dates)
        self.marks = list(dict.fromkeys(features[at].column for at in marks))
        """The columns in which copies differ."""
        self.units = self.copies = units.copies(encoded.values, encoded.levels, marks)
        copy_count = len(frames[0]) - len(np.unique(self.units[: len(frames[0])]))
        self.group_error = None
        if self.group:
            self.group_cells: Any = pd.concat([frame[self.group].astype(object) for frame in frames])
            groups, error = units.groups(frames, self.group)
            self.group_error = error if settings.rules > 1 and settings.group else None
            joined = units.within_groups(self.units, groups)
            self.units, copy_count = (groups, 0) if joined is None else (joined, copy_count)
        encoded.units, self.copy_count = self.units, copy_count


def _digest(source: Any) -> str:
    if (path := path_of(source)) and path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return joblib.hash(source) or ""


def _read(settings: TableSettings) -> Sheet:
    drop = _names(settings.drop)
    # Dropped columns are read as text too, so that nothing in them can stop the run.
    drop = [name for name in drop if name != settings.exposure]
    named = [*drop, *_names(settings.text), *_names(settings.categories)]
    text = [name for name in named if name not in _names(settings.order_by)]
    sheet = read_sheet(settings.data, settings.options, text=text)
    if settings.rules > 1 or not isinstance(settings.data, pd.DataFrame):
        return sheet
    # 0.1.0 left a named index out.
    levels = [name for name in settings.data.index.names if name not in (*settings.data, *drop)]
    return replace(sheet, frame=sheet.frame.drop(columns=levels, errors="ignore"))


def _with_spelt_names(settings: TableSettings, frame: pd.DataFrame) -> TableSettings:
    """Each column under the name that the table gives it. None may have roles that clash."""
    target, *drop = require_columns(frame, [settings.target, *_names(settings.drop)])
    group, weight, exposure = (
        None if name in (None, "") else require_columns(frame, [name])[0]
        for name in (settings.group, settings.weight, settings.exposure)
    )
    order = _names(settings.order_by)
    order = require_columns(frame, [part for name in order for part in str(name).split(",")])
    if target in (*drop, group, *order, weight, exposure):
        raise InputError(f"The target {target!r} cannot also be dropped, or group, order or weigh rows.")
    text, categories = (
        sorted(set(require_columns(frame, _names(names)))) for names in (settings.text, settings.categories)
    )
    for name in text + categories:
        if [target, group, *drop, *text, *categories].count(name) > 1:
            roles = "the target, dropped, the group, text and a category"
            raise InputError(f"The column {name!r} cannot be more than one of these: {roles}.")
    order_by = order if len(order) > 1 else next(iter(order), None)
    settings = replace(
        settings, target=target, group=group, order_by=order_by, weight=weight, exposure=exposure
    )
    return replace(settings, drop=sorted(drop), text=text, categories=categories)


def _names(given: Sequence[str] | str | None) -> Sequence[str]:
    if given is None or (isinstance(given, str) and not given):
        return []
    return [given] if isinstance(given, str | int) else given
