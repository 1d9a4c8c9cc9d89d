"""The one way from a table's cells to a matrix."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..reading import ColumnPlan, ReadOptions, Role, Sheet, Source, read_at_once, read_batches
from ..reading.names import unique_names
from .embedded import EmbeddedColumn, from_states, states_of
from .encoders import ENCODERS, FIRST_GAP, CategoryEncoder, Encoder, Feature, FileEncoder
from .file_cells import MEDIA, contents_of
from .labels import Labels
from .remarks import Remarks, Spread, spread_of

_LARGEST = 1e30  # Leaves float32 room for sums over the rows.
_INFINITE = "an infinite value, taken as missing"
_CELLS_AT_ONCE = 2**21
_MIN_BATCH_ROWS = 1000
_CELLS_IN_CACHE = 2**16
_MIN_ROWS_AT_ONCE = 256
_ROWS_FOR_SPREADS = 5000


@dataclass(frozen=True)
class Encoded:
    matrix: np.ndarray
    notes: list[str]


@dataclass(frozen=True)
class TableEncoder:
    """A plan, and what was learnt of each of its features: their levels, and what fills a gap."""

    plan: ColumnPlan
    encoders: list[Encoder]
    notes: list[str] = field(default_factory=list)
    spreads: Mapping[str, Spread] = field(default_factory=dict)
    embedded: Sequence[EmbeddedColumn] = ()
    """The columns that go through a pretrained encoder. Their features come last."""

    @classmethod
    def fit(cls, sheet: Sheet, plan: ColumnPlan, *, keeps_all_levels: bool = True) -> Self:
        """Fit an encoder to each feature of the plan.

        Only a problem whose folds learn from long lists of labels should keep all levels.
        """
        encoders = []
        notes = plan.notes()
        for name in plan.features:
            column: Any = plan.columns[name]
            if column.type in MEDIA:
                encoders.append(FileEncoder(name))
                continue
            if column.type != "category":
                encoders.append(ENCODERS[column.type].fit(name, sheet.values(name)))
                continue
            labels = Labels.of_feature(name, sheet.values(name))
            encoder = CategoryEncoder.fit(name, labels, column.format.amounts, keeps_all=keeps_all_levels)
            if encoder.pools_rare and not keeps_all_levels:
                pooled = f"all but the {len(encoder.levels)} commonest count as one"
                notes.append(f"{name} has {len(labels.keys):,} categories: {pooled}.")
            notes += labels.notes
            encoders.append(encoder)
        return cls(plan, encoders, notes)._with_spreads(sheet)

    @classmethod
    def fit_context(cls, sheet: Sheet, names: Sequence[str]) -> Self:
        """Fit the encoder of a policy's context, the columns `names`.

        A policy has no search that could weigh an identifier or a text, so those are left out.
        """
        plan = replace(sheet.plan, columns={name: sheet.plan.columns[name] for name in names})
        doubtful = [name for name in plan.features if plan.columns[name].may_be_identifier]
        if len(doubtful) < len(plan.columns) or any(plan.columns[name].type != "number" for name in doubtful):
            plan = plan.changed(doubtful, role=Role.IGNORED, reason="identifiers or free text")
        texts = [name for name in plan.features if plan.columns[name].type == "text"]
        return cls.fit(sheet, plan.changed(texts, type="category"), keeps_all_levels=False)

    def _with_spreads(self, sheet: Sheet) -> Self:
        """This encoder, with the spread of each column in which new rows should be like the sheet's."""
        watched = [
            encoder
            for encoder in self.encoders
            if encoder.kind in ("number", "category")
            and self.plan.columns[encoder.column].role == Role.FEATURE
        ]
        part = replace(self, encoders=watched)
        rows = np.arange(0, len(sheet), len(sheet) // _ROWS_FOR_SPREADS + 1)
        sample = part.transform(sheet.take(rows))
        spreads = {}
        for feature, values in zip(part.features, sample.T, strict=True):
            if feature.name == feature.column:
                spreads[feature.name] = spread_of(values)
        return replace(self, spreads=spreads)

    @cached_property
    def columns(self) -> list[str]:
        return [encoder.column for encoder in self.encoders]

    def columns_of(self, kind: str) -> list[str]:
        return [encoder.column for encoder in self.encoders if encoder.kind == kind]

    @cached_property
    def features(self) -> list[Feature]:
        features = [feature for encoder in [*self.encoders, *self.embedded] for feature in encoder.features()]
        names = unique_names(feature.name for feature in features)
        return [replace(feature, name=name) for feature, name in zip(features, names, strict=True)]

    @property
    def text_spans(self) -> list[list[int]]:
        """The first feature and the end of each run of hashes."""
        runs = defaultdict(list)
        for index, feature in enumerate(self.features):
            if feature.part_of and feature.part_of != "vector":
                runs[feature.column, feature.part_of].append(index)
        return [[run[0], run[-1] + 1] for run in runs.values()]

    @property
    def vector_spans(self) -> list[list[int]]:
        """The first feature and the end of each layer's vector."""
        widths = [width for column in self.embedded for width in column.widths]
        ends = itertools.accumulate(widths, initial=len(self.features) - sum(widths))
        return [list(span) for span in itertools.pairwise(ends)]

    def batches(
        self,
        source: Source,
        options: ReadOptions | None = None,
        more: Sequence[Any] = (),
        may_lack: Sequence[str] = (),
    ) -> Iterator[Sheet]:
        """New rows, a bounded number at a time. `more` names columns to read beside the features."""
        rows = max(2 * _CELLS_AT_ONCE // max(len(self.features), 32), _MIN_BATCH_ROWS)
        return read_batches(source, self.plan, (*more, *self.columns), options, rows=rows, may_lack=may_lack)

    def read(self, source: Source, options: ReadOptions | None = None, more: Sequence[Any] = ()) -> Sheet:
        """All of the new rows."""
        return read_at_once(source, self.plan, (*more, *self.columns), options)

    def encode(self, sheet: Sheet) -> Encoded:
        """`transform`, with notes on the odd cells."""
        remarks = Remarks()
        matrix = self.transform(sheet, remarks)
        return Encoded(matrix, remarks.notes())

    def transform(self, sheet: Sheet, remarks: Remarks | None = None) -> np.ndarray:
        """Rows by `features`, as float32. NaN stands for a gap and for an unseen category."""
        remarks = remarks or Remarks()
        features = []
        for encoder in self.encoders:
            features += encoder.encode(_values(sheet, encoder), remarks)
        matrix = np.empty((len(sheet), len(features)), np.float32)
        if features:
            # Filling one feature at a time would stride through all of the matrix each time.
            step = max(_CELLS_IN_CACHE // len(features), _MIN_ROWS_AT_ONCE)
            for start in range(0, len(sheet), step):
                rows = slice(start, start + step)
                parts = [values[rows] for values in features] if len(sheet) > step else features
                matrix[rows] = self._bounded(np.array(parts, np.float64), remarks).T
        if not self.embedded:
            return matrix
        return np.hstack([matrix, *(column.encode(sheet) for column in self.embedded)])

    def _bounded(self, block: np.ndarray, remarks: Remarks) -> np.ndarray:
        """Change a block of features by rows in place: fill infinities and first gaps, subtract offsets."""
        offsets, fills = self._adjustments[:, :, None]
        is_finite = np.isfinite(block)
        if not is_finite.all():
            is_infinite = np.isinf(block)
            for index in np.flatnonzero(is_infinite.any(axis=1)):
                remarks.add(self.features[index].column, _INFINITE, is_infinite[index].sum())
            is_first_gap = np.isnan(block) & ~np.isnan(fills)
            for index in np.flatnonzero(is_first_gap.any(axis=1)):
                name = self.features[index].column
                column = self.plan.columns[name]
                if not (column.role == Role.OPTIONAL and column.may_be_identifier):
                    remarks.add(name, FIRST_GAP, is_first_gap[index].sum())
            np.copyto(block, fills, where=~is_finite)
        block -= offsets
        np.maximum(block, -_LARGEST, out=block)
        return np.minimum(block, _LARGEST, out=block)

    @cached_property
    def _adjustments(self) -> np.ndarray:
        """Two rows: the offset, and the fill or NaN, of each feature that is not embedded."""
        features = (feature for feature in self.features if feature.part_of != "vector")
        return np.array([(feature.offset, feature.fill) for feature in features], np.float64).T

    def state(self) -> dict[str, Any]:
        encoders = [{"kind": encoder.kind, **asdict(encoder)} for encoder in self.encoders]
        state = {
            "plan": self.plan.state(),
            "encoders": encoders,
            "notes": self.notes,
            "spreads": self.spreads,
        }
        if self.embedded:
            state["embedded"] = states_of(self.embedded)
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoders = []
        for stored in state["encoders"]:
            fields = dict(stored)
            kind = fields.pop("kind")
            encoders.append(ENCODERS[kind](**fields))
        plan = ColumnPlan.from_state(state["plan"])
        columns = from_states(state.get("embedded", ()))
        return cls(plan, encoders, list(state["notes"]), state["spreads"], columns)


def _values(sheet: Sheet, encoder: Encoder) -> Any:
    if isinstance(encoder, FileEncoder):
        return contents_of(sheet, encoder.column)
    return sheet.values(encoder.column)
