"""A user's table, and any test file, read into labels, features and the ties between rows."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ....algorithms.statistics.splitting import count_distinct
from ...errors import InputError
from ...features import TableEncoder, column_fingerprints, fingerprint
from ...features.embedded import EmbeddedColumn
from ...formatting import listed
from ...reading import ColumnPlan, Sheet, require_columns, stored_plan
from ...reading.totals import rows_of_totals
from ...settings import files_at, path_of
from ...supervised.data.rows import Features
from ...supervised.data.target import Target, as_rates
from ...supervised.metric.costs import pairs_in
from . import units
from .cells import Cells, columns_to_embed
from .exposure import Exposure
from .inputs import Inputs, as_features, identifiers, own_columns
from .planning import COPY, given_the_target, names_in, read_planned
from .settings import TableSettings
from .target import labels_like, read_labels, weigh
from .ties.choice import SplitChoice, choose_split
from .ties.columns import Columns

_MAX_TEXTS = 5000  # enough to spell the common words in a report
_SIGNS = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1}


class Dataset:
    """The labelled rows of `data`, then those of `test`. Its `settings` spell names as the table does."""

    def __init__(self, settings: TableSettings, *, has_pipeline: bool) -> None:
        """With `has_pipeline`, the columns are also kept as they are, for the user's pipeline."""
        decided = settings.decisions or {}
        self._decided = decided
        stored = stored_plan(decided)
        sheet, settings = read_planned(settings, stored)
        self.settings = settings
        self.target, self.labelled, self.classes, notes, exposure = read_labels(sheet, settings)
        sheet = sheet.where(self.labelled)
        self.lines = sheet.lines
        plan = sheet.plan if stored else given_the_target(sheet, self.target)
        self.exposure: Exposure | None = None
        if exposure is not None:
            self.exposure = Exposure(settings.exposure, float(exposure.mean()))
            self.target = self.target.per_exposure(exposure / self.exposure.mean)
        self.notes = sheet.table.notes + notes
        self.warnings: list[str] = []
        if "doubt" in decided:
            self.warnings.append(decided["doubt"])

        self.order_by = names_in(settings.order_by)
        unused = set(settings.drop) - {settings.group, *self.order_by, settings.weight, settings.exposure}
        self.digests: dict[str, Any] = {
            "data": column_fingerprints(sheet, unused),
            "test file": None,
        }
        no_features = {settings.target, settings.group, settings.weight, *settings.drop} - {settings.exposure}
        self.input_columns = [name for name in plan.columns if name not in no_features]
        parts = [self._encode(sheet, plan)]
        self.settings = replace(settings, task=self.target.task, monotone=self._signs() or None)
        # What is left out must not reach a pipeline either.
        self.columns = self.encoder.columns if has_pipeline else self.input_columns
        self.test_digest = ""
        """The test file's digest as given. That in `digests` depends on how this study reads the file."""
        if settings.test is not None:
            parts.append(self._read_test())
        self.test_rows = len(self.target.y) - len(sheet)

        self._join(parts, plan)
        self.categorical: list[str] = []
        self.own_columns: Features | None = None
        if has_pipeline:
            self._keep_own_columns(parts)
        if self.order_by:
            self.encoded.times = units.times(sheet, self.order_by)
        self.group: str | None = settings.group
        """The column whose groups no split may cut, whether the user or the data chose it."""
        self._tie_rows([part.sheet for part in parts])
        self.split: SplitChoice | None = None
        if settings.leaves_split_open:
            self.split = self._follow_the_data(sheet)
        stored_split = asdict(self.split) if self.split else None
        decisions = {**decided, "plan": plan.state(), "split": stored_split}
        self.settings = replace(self.settings, decisions=decisions)

    def _join(self, parts: list[Inputs], plan: ColumnPlan) -> None:
        """Put the features of the table and of any test file into one matrix."""
        matrix = parts[0].matrix
        if self.test_rows:
            matrix = np.vstack([part.matrix for part in parts])
        self.encoded = as_features(self.encoder, matrix)
        self._sheets: list[Sheet] = []
        if columns_to_embed(plan, len(matrix)):
            self._sheets = [part.sheet for part in parts]
        files = [index for index, feature in enumerate(self.encoder.features) if feature.part_of == "content"]
        if files:
            self.digests["files that the table names"] = joblib.hash(matrix[:, files])
        self.texts = parts[0].sheet.frame_of(self.encoder.columns_of("text")).head(_MAX_TEXTS)

    def _keep_own_columns(self, parts: list[Inputs]) -> None:
        """Keep the columns unencoded, as a user's pipeline takes them."""
        sheet = parts[0].sheet
        self.categorical = [name for name in self.columns if sheet.frame[name].dtype == "category"]
        tables = [own_columns(self.encoder, part, self.columns) for part in parts]
        table = pd.concat(tables, ignore_index=True).astype(dict.fromkeys(self.categorical, "category"))
        self.own_columns = Features(table, [])

    def _follow_the_data(self, sheet: Sheet) -> SplitChoice | None:
        """Tie the rows as the study once chose to, or as the data now calls for."""
        settings = self.settings
        others = settings.target, settings.weight, settings.exposure
        columns = Columns(sheet, [name for name in sheet.plan.columns if name not in others], self.encoder)
        if settings.decisions is None:
            split = choose_split(columns, self.encoded, self.target, self.units)
        else:
            stored = settings.decisions.get("split")
            split = SplitChoice(**stored) if stored else None
        if not split:
            return None
        require_columns(sheet.plan.columns, [*split.columns, *split.within])
        if split.by == "time":
            self.order_by = split.columns
            self.encoded.times = split.times(columns)
        else:
            self.group = split.columns[0]
        self._tie_rows([sheet])
        return split

    def cells_to_embed(self) -> list[Cells]:
        if not self._sheets:
            return []
        names = columns_to_embed(self.encoder.plan, len(self.units))
        return [Cells.of(self._sheets, name) for name in names]

    def set_vectors(self, embedded: Sequence[tuple[EmbeddedColumn, np.ndarray]]) -> None:
        """Append the pretrained vectors to the other features, in place of any earlier vectors."""
        if not (embedded or self.encoder.embedded):
            return
        width = len(replace(self.encoder, embedded=()).features)
        without_vectors = self.encoded.values[:, :width]
        self.encoder = replace(self.encoder, embedded=[column for column, _ in embedded])
        matrix = np.hstack([without_vectors, *(vectors for _, vectors in embedded)])
        encoded = as_features(self.encoder, matrix)
        self.encoded = replace(encoded, units=self.encoded.units, times=self.encoded.times)

    def require_groups(self) -> None:
        """Refuse blank groups. Reading the table does not, since a resumed study may have begun with some."""
        if self.group_error:
            raise self.group_error

    def __getstate__(self) -> dict[str, Any]:
        """A worker needs only the vectors."""
        return vars(self) | {"_sheets": []}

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

    def _encode(self, sheet: Sheet, plan: ColumnPlan) -> Inputs:
        if not plan.features:
            raise InputError(
                " ".join(["No column is left to learn from.", *plan.notes(), "Add columns that vary."])
            )
        stored = self._decided.get("encoder")
        self.encoder = TableEncoder.from_state(stored) if stored else TableEncoder.fit(sheet, plan)
        encoded = self.encoder.encode(sheet)
        self.notes += [note for note in [*self.encoder.notes, *encoded.notes] if COPY not in note]
        if copies := [name for name, column in plan.columns.items() if column.reason == COPY]:
            self.warnings.append(
                f"Left out as {COPY}: {listed(copies)}. Whoever has that needs no model. To learn from it "
                "all the same, name it in --categories or --types."
            )
        return Inputs(sheet, encoded.matrix)

    def _signs(self) -> dict[str, int]:
        """1 for each column with which the prediction may only rise, and -1 where it may only fall."""
        pairs = pairs_in(self.settings.monotone or {}, "--monotone")
        kinds = {encoder.column: encoder.kind for encoder in self.encoder.encoders}
        signs = {}
        for name, sign in zip(require_columns(self.input_columns, pairs), pairs.values(), strict=True):
            if str(sign) not in _SIGNS:
                raise InputError(f"In --monotone, {name!r} takes + or -, not {sign!r}.")
            # A column that is left out, such as a constant, cannot move the prediction at all.
            if kinds.get(name, "number") != "number":
                raise InputError(
                    f"--monotone needs numbers, and {name!r} was read as a {kinds[name]} column."
                )
            signs[name] = _SIGNS[str(sign)]
        if signs and len(self.classes) > 2:
            raise InputError("--monotone is for numbers or two classes: among more, nothing rises or falls.")
        return dict(sorted(signs.items()))

    def _read_test(self) -> Inputs:
        """Read and encode the test file, and append its labels and weights to the target."""
        settings = self.settings
        target = self.target
        more = [name for name in (target.name, settings.group, settings.weight, settings.exposure) if name]
        sheet = self.encoder.read(settings.test, settings.options, more)
        self.test_digest = _digest(settings.test)
        sheet.verbatim = frozenset(more)
        totals = rows_of_totals(sheet, [*self.encoder.columns, target.name])
        sheet = sheet.where(~np.isin(np.arange(len(sheet)), totals))
        y = labels_like(target, sheet)
        is_labelled = np.isfinite(y)
        if not is_labelled.any():
            raise InputError(f"No row of the test file has a value of {target.name!r}.")
        sheet = sheet.where(is_labelled)
        counts, y, weights, exposure = weigh(sheet, y[is_labelled].astype(target.y.dtype), settings)
        sheet = sheet.where(counts)
        self.test_lines = sheet.lines
        encoded = self.encoder.encode(sheet)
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
        return Inputs(sheet, encoded.matrix)

    def _tie_rows(self, sheets: list[Sheet]) -> None:
        """Find the units, which no split may cut: copies of a row, rows that share a file, and groups."""
        encoded = self.encoded
        features = self.encoder.features
        dates = self._features_of(self.encoder.columns_of("date"))
        marks = units.export_marks(encoded, self.target.y, dates)
        self.marks = list(dict.fromkeys(features[index].column for index in marks))
        """The columns in which copies differ."""
        self.copies = units.copies(encoded.values, encoded.levels, [*marks, *identifiers(self.encoder)])
        self.units = self.copies
        table_rows = len(sheets[0])
        self.copy_count = table_rows - count_distinct(self.units[:table_rows])
        for name in self.encoder.columns_of("file"):
            content = self._features_of([name])
            self.units = units.with_shared_files(self.units, encoded.values[:, content])
        self.group_error = None
        if self.group:
            self._tie_groups(sheets, self.group)
        encoded.units = self.units

    def _tie_groups(self, sheets: list[Sheet], column: str) -> None:
        frames = [sheet.frame_of([column]) for sheet in sheets]
        self.group_cells: Any = pd.concat([frame[column].astype(object) for frame in frames])
        groups, error = units.groups(frames, column)
        if self.settings.group and not self._decided:
            self.group_error = error
        joined = units.within_groups(self.units, groups)
        if joined is None:  # The rows that seemed copies are equal by chance.
            self.units = groups
            self.copy_count = 0
        else:
            self.units = joined

    def _features_of(self, columns: Sequence[str]) -> list[int]:
        return [index for index, feature in enumerate(self.encoder.features) if feature.column in columns]


def _digest(source: Any) -> str:
    path = path_of(source)
    if not path:
        return joblib.hash(source) or ""
    digest = hashlib.sha256()
    for name in files_at(path):
        with name.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
