"""A user's table, and any test file, read into labels, features and the ties between rows."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features import Declared, Schema, column_fingerprints, fingerprint
from ...reading import Sheet, read_sheet, require_columns
from ...supervised.rows import Features
from ...supervised.target import Target
from . import units
from .inputs import Inputs, as_features, own_columns
from .monotone import read_signs
from .settings import TableSettings
from .target import labels_like, read_labels, read_weights

_MAX_TEXTS = 5000  # enough to spell the common words in a report


class Dataset:
    """The labelled rows of `data`, then those of `test`. The names of columns are as the file spells them."""

    def __init__(self, settings: TableSettings, *, keep_columns: bool) -> None:
        """`keep_columns` also keeps the columns as they are, for a user's pipeline."""
        data, options, drop = settings.data, settings.options, _names(settings.drop)
        is_new = settings.rules > 1
        stated = [_names(settings.text), _names(settings.categories)]
        # As text, so that nothing in a dropped column can stop the run.
        sheet = read_sheet(
            data, options, text=[name for name in chain(drop, *stated) if name != settings.order_by]
        )
        frame, self.notes = sheet.frame, sheet.notes
        if not is_new and sheet.given is not None:  # 0.1.0 left a named index out.
            frame = frame.drop(
                columns=[name for name in data.index.names if name in frame and name not in (*data, *drop)]
            )
        target, *self.drop = require_columns(frame, [settings.target, *drop])
        self.group, self.order_by, self.weight = (
            None if name in (None, "") else require_columns(frame, [name])[0]
            for name in (settings.group, settings.order_by, settings.weight)
        )
        if target in (*self.drop, self.group, self.order_by, self.weight):
            raise InputError(f"The target {target!r} cannot also be dropped, or group, order or weigh rows.")

        self.declared = Declared(*(sorted(set(require_columns(frame, names))) for names in stated))
        roles = [target, self.group, *self.drop, *self.declared.text, *self.declared.categories]
        for name in chain(self.declared.text, self.declared.categories):
            if roles.count(name) > 1:
                raise InputError(
                    f"The column {name!r} cannot be more than one of these: the target, dropped, the group, "
                    "text and a category."
                )

        column = read_labels(sheet, target, self.weight, settings)
        labels, self.labelled, self.classes = column.target, column.labelled, column.classes
        self.notes += column.notes
        if not self.labelled.all():
            frame = frame.loc[self.labelled]
        used = [
            name
            for name in frame
            if name not in self.drop or name in (self.group, self.order_by, self.weight)
        ]
        self.digests: dict[str, Any] = {"data": column_fingerprints(frame.loc[:, used]), "test file": None}

        self.columns = [name for name in frame if name not in (target, self.group, self.weight, *self.drop)]
        self.schema = Schema.infer(
            frame.loc[:, self.columns], sheet.format, self.declared if is_new else None, rules=settings.rules
        )
        self.signs = read_signs(settings.monotone or {}, frame.loc[:, self.columns], self.schema)
        if self.signs and len(labels.classes) > 2:
            raise InputError("--monotone is for numbers or two classes: among more, nothing rises or falls.")
        if keep_columns and is_new:
            self.columns = self.schema.columns  # What is left out must not reach a pipeline either.
        encoded = self.schema.encode(frame)
        self.notes += [*self.schema.notes, *encoded.notes]
        parts, matrix, y = [Inputs(frame, encoded.matrix)], encoded.matrix, labels.y
        weights = labels.weights
        if settings.test is not None:
            inputs, test_labels = self._read_test(
                settings, labels, sheet, self.columns if keep_columns else []
            )
            parts, matrix, y = [*parts, inputs], np.vstack([matrix, inputs.matrix]), np.append(y, test_labels)
            if weights is not None and self.weight:
                weights = np.append(weights, more := read_weights(inputs.frame, self.weight, sheet))
                self.digests["test file's weights"] = fingerprint(pd.DataFrame({"weight": more}))
        self.target, self.test_rows = Target(target, y, labels.classes, weights), len(y) - len(frame)
        self.encoded = as_features(self.schema, matrix)
        self.texts = frame.loc[:, list(self.schema.declared.text)].head(_MAX_TEXTS)
        self.own_columns: Features | None = None
        self.categorical = [name for name in self.columns if keep_columns and frame[name].dtype == "category"]
        if keep_columns:
            tables = [own_columns(self.schema, part, self.columns) for part in parts]
            table = pd.concat(tables, ignore_index=True).astype(dict.fromkeys(self.categorical, "category"))
            self.own_columns = Features(table, [])

        self.times = (
            units.times(frame, self.order_by, sheet.format.columns[self.order_by]) if self.order_by else None
        )
        marks = self._export_marks() if is_new else []
        self.marks = list(dict.fromkeys(self.schema.features[at].column for at in marks))
        """The columns in which copies differ."""
        self.units = units.copies(matrix, self.encoded.levels, marks)
        self.copy_count = len(frame) - len(np.unique(self.units[: len(frame)]))
        if self.group:
            groups = units.groups([part.frame for part in parts], self.group, allow_blanks=not is_new)
            joined = units.within_groups(self.units, groups)
            self.units, self.copy_count = (groups, 0) if joined is None else (joined, self.copy_count)
        self.encoded.units, self.encoded.times = self.units, self.times

    def _export_marks(self) -> list[int]:
        dated = [encoder.column for encoder in self.schema.encoders if encoder.kind == "date"]
        dates = [at for at, feature in enumerate(self.schema.features) if feature.column in dated]
        matrix, levels = self.encoded.values, self.encoded.levels
        return units.export_marks(matrix, levels, self.target.y, dates, ordered=self.times is not None)

    def _read_test(
        self, settings: TableSettings, labels: Target, sheet: Sheet, more: list[str]
    ) -> tuple[Inputs, np.ndarray]:
        keep = [labels.name, *filter(None, [self.group, self.weight])]
        frame = self.schema.read(settings.test, settings.options, keep=keep, more=more)
        y = labels_like(labels, frame, sheet)
        self.test_labelled = np.isfinite(y)
        frame, y = frame.loc[self.test_labelled], y[self.test_labelled].astype(labels.y.dtype)
        if not len(y):
            raise InputError(f"No row of the test file has a value of {labels.name!r}.")
        encoded = self.schema.encode(frame)
        self.notes += [f"In the test file, {note}" for note in encoded.notes]
        content = pd.DataFrame(np.column_stack([encoded.matrix, y])).rename(columns=str)
        self.digests["test file"] = fingerprint(content)
        return Inputs(frame, encoded.matrix), y


def _names(given: Sequence[str] | str) -> Sequence[str]:
    return [given] if isinstance(given, str | int) else given
