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
_CELLS_IN_CACHE, _MIN_ROWS_AT_ONCE = 2**16, 256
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
    """Their features come last."""

    @classmethod
    def fit(cls, sheet: Sheet, plan: ColumnPlan, *, keeps_all_levels: bool = True) -> Self:
        """Only a problem whose folds learn from long lists of labels should keep them all."""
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
        """For a policy. It has no search that could weigh an identifier or a text, so those are left out."""
        plan = replace(sheet.plan, columns={name: sheet.plan.columns[name] for name in names})
        doubtful = [name for name in plan.features if plan.columns[name].may_be_identifier]
        if len(doubtful) < len(plan.columns) or any(plan.columns[name].type != "number" for name in doubtful):
            plan = plan.changed(doubtful, role=Role.IGNORED, reason="identifiers or free text")
        texts = [name for name in plan.features if plan.columns[name].type == "text"]
        return cls.fit(sheet, plan.changed(texts, type="category"), keeps_all_levels=False)

    def _with_spreads(self, sheet: Sheet) -> Self:
        """Of the columns in which new rows should be spread as these are."""
        watched = [
            each
            for each in self.encoders
            if each.kind in ("number", "category") and self.plan.columns[each.column].role == Role.FEATURE
        ]
        part = replace(self, encoders=watched)
        sample = part.transform(sheet.take(np.arange(0, len(sheet), len(sheet) // _ROWS_FOR_SPREADS + 1)))
        pairs = zip(part.features, sample.T, strict=True)
        return replace(
            self, spreads={each.name: spread_of(values) for each, values in pairs if each.name == each.column}
        )

    @cached_property
    def columns(self) -> list[str]:
        return [encoder.column for encoder in self.encoders]

    def columns_of(self, kind: str) -> list[str]:
        return [encoder.column for encoder in self.encoders if encoder.kind == kind]

    @cached_property
    def features(self) -> list[Feature]:
        features = [feature for each in [*self.encoders, *self.embedded] for feature in each.features()]
        names = unique_names(feature.name for feature in features)
        return [replace(feature, name=name) for feature, name in zip(features, names, strict=True)]

    @property
    def text_spans(self) -> list[list[int]]:
        """The first feature and the end of each run of hashes."""
        runs = defaultdict(list)
        for at, feature in enumerate(self.features):
            if feature.part_of and feature.part_of != "vector":
                runs[feature.column, feature.part_of].append(at)
        return [[run[0], run[-1] + 1] for run in runs.values()]

    @property
    def vector_spans(self) -> list[list[int]]:
        """The same for each layer's vector."""
        widths = [width for each in self.embedded for width in each.widths]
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
        rows = max(2 * _CELLS_AT_ONCE // max(len(self.features), 32), 1000)
        return read_batches(source, self.plan, (*more, *self.columns), options, rows=rows, may_lack=may_lack)

    def read(self, source: Source, options: ReadOptions | None = None, more: Sequence[Any] = ()) -> Sheet:
        """All of the new rows."""
        return read_at_once(source, self.plan, (*more, *self.columns), options)

    def encode(self, sheet: Sheet) -> Encoded:
        """`transform`, with notes on the odd cells."""
        matrix = self.transform(sheet, remarks := Remarks())
        return Encoded(matrix, remarks.notes())

    def transform(self, sheet: Sheet, remarks: Remarks | None = None) -> np.ndarray:
        """Rows by `features`, as float32. NaN stands for a gap and for an unseen category."""
        remarks = remarks or Remarks()
        features = [values for each in self.encoders for values in each.encode(_values(sheet, each), remarks)]
        matrix = np.empty((len(sheet), len(features)), np.float32)
        # Filling one feature at a time would stride through all of the matrix each time.
        step = max(_CELLS_IN_CACHE // max(len(features), 1), _MIN_ROWS_AT_ONCE)
        for start in range(0, len(sheet) if features else 0, step):
            rows = slice(start, start + step)
            parts = [values[rows] for values in features] if len(sheet) > step else features
            matrix[rows] = self._bounded(np.array(parts, np.float64), remarks).T
        return (
            np.hstack([matrix, *(each.encode(sheet) for each in self.embedded)]) if self.embedded else matrix
        )

    def _bounded(self, block: np.ndarray, remarks: Remarks) -> np.ndarray:
        """Features by rows, without infinities, first gaps and offsets."""
        offsets, fills = self._adjustments[:, :, None]
        if not (is_finite := np.isfinite(block)).all():
            for what, flags in (_INFINITE, np.isinf(block)), (FIRST_GAP, np.isnan(block) & ~np.isnan(fills)):
                for at in np.flatnonzero(flags.any(axis=1)):
                    name = self.features[at].column
                    column = self.plan.columns[name]
                    if what == _INFINITE or not (column.role == Role.OPTIONAL and column.may_be_identifier):
                        remarks.add(name, what, flags[at].sum())
            np.copyto(block, fills, where=~is_finite)
        block -= offsets
        return np.minimum(np.maximum(block, -_LARGEST, out=block), _LARGEST, out=block)

    @cached_property
    def _adjustments(self) -> np.ndarray:
        own = (each for each in self.features if each.part_of != "vector")
        return np.array([(each.offset, each.fill) for each in own], np.float64).T

    def state(self) -> dict[str, Any]:
        encoders = [{"kind": encoder.kind, **asdict(encoder)} for encoder in self.encoders]
        state = {
            "plan": self.plan.state(),
            "encoders": encoders,
            "notes": self.notes,
            "spreads": self.spreads,
        }
        return state | ({"embedded": states_of(self.embedded)} if self.embedded else {})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoders = [ENCODERS[fields.pop("kind")](**fields) for fields in map(dict, state["encoders"])]
        plan = ColumnPlan.from_state(state["plan"])
        columns = from_states(state.get("embedded", ()))
        return cls(plan, encoders, list(state["notes"]), state["spreads"], columns)


def _values(sheet: Sheet, encoder: Encoder) -> Any:
    is_file = isinstance(encoder, FileEncoder)
    return contents_of(sheet, encoder.column) if is_file else sheet.values(encoder.column)
