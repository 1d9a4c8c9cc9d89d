"""What a model expects of a table, and the table as a matrix."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..formatting import listed
from ..reading import Batch, ReadOptions, Source, TableFormat, Text, read_batches, read_values
from ..reading.names import unique_names
from .encoders import ENCODERS, FIRST_GAP, Encoder, Feature
from .former import former_format, upgraded_schema
from .inference import Declared, LeftOut, infer_encoder
from .remarks import Remarks, Spread, spread_of

Names = Sequence[str]
_LARGEST = 1e30  # Leaves float32 room for sums over the rows.
_INFINITE = "an infinite value, taken as missing"
_CELLS_AT_ONCE = 2**21
_ROWS_FOR_SPREADS = 5000


@dataclass(frozen=True)
class Encoded:
    matrix: np.ndarray
    """float32, one column for each feature. NaN stands for a gap and for an unseen category."""
    notes: list[str]


@dataclass(frozen=True)
class Schema:
    encoders: list[Encoder]
    notes: list[str]
    format: TableFormat
    """How each column is read. A column that it lacks is text."""
    spreads: Mapping[str, Spread] = field(default_factory=dict)

    @classmethod
    def infer(
        cls, frame: pd.DataFrame, written: TableFormat, declared: Declared | None = None, *, rules: int = 2
    ) -> Self:
        """From the feature columns of a sheet's frame, and its format. `rules` is 1 in a study of 0.1.0."""
        encoders, remarks, left_out = [], [], defaultdict[LeftOut, list[str]](list)
        formats = {name: written.columns[name] for name in frame}
        for name in formats:
            if declared and (name in declared.text or name in declared.categories):
                formats[name] = formats[name] if isinstance(formats[name], Text) else Text()
            elif rules == 1:
                formats[name] = former_format(frame, name, formats[name])
            outcome = infer_encoder(frame, name, formats[name], said := [], declared, merge_alike=rules == 1)
            if isinstance(outcome, LeftOut):
                left_out[outcome].append(name)
            else:
                encoders.append(replace(outcome, fill=None) if rules == 1 else outcome)
                remarks += said
        notes = [f"Left out as {reason}: {listed(columns)}." for reason, columns in left_out.items()]
        if not encoders:
            raise InputError(" ".join(["No column is left to learn from.", *notes, "Add columns that vary."]))
        schema = cls(encoders, notes, replace(written, columns=formats))
        if dated := schema.columns_of("date"):
            notes.append(f"Dates became elapsed time and calendar features: {listed(dated)}.")
        if texts := schema.columns_of("text"):
            notes.append(f"Read as free text: {listed(texts)}.")
        watched = replace(schema, encoders=[each for each in encoders if each.kind in ("number", "category")])
        sample = watched.encode(frame.iloc[:: len(frame) // _ROWS_FOR_SPREADS + 1]).matrix
        spreads = dict(zip(watched.columns, map(spread_of, sample.T), strict=True))
        return replace(schema, notes=notes + remarks, spreads=spreads)

    @property
    def columns(self) -> list[str]:
        return [encoder.column for encoder in self.encoders]

    def columns_of(self, kind: str) -> list[str]:
        return [encoder.column for encoder in self.encoders if encoder.kind == kind]

    @cached_property
    def features(self) -> list[Feature]:
        features = [feature for encoder in self.encoders for feature in encoder.features()]
        names = unique_names(feature.name for feature in features)
        return [replace(feature, name=name) for feature, name in zip(features, names, strict=True)]

    @property
    def text_spans(self) -> list[list[int]]:
        """The first feature and the end of each run of hashes."""
        runs = defaultdict(list)
        for at, feature in enumerate(self.features):
            if feature.hashed:
                runs[feature.column, feature.hashed].append(at)
        return [[run[0], run[-1] + 1] for run in runs.values()]

    def batches(
        self, source: Source, options: ReadOptions | None = None, *, keep: Names = (), more: Names = ()
    ) -> Iterator[Batch]:
        """New rows for `encode_batch`, a bounded number at a time. `more` names columns to read as well."""
        rows = max(2 * _CELLS_AT_ONCE // max(len(self.features), 32), 1000)
        columns = (*self.columns, *more)
        return read_batches(source, self._format, columns, options=options, keep=keep, rows=rows)

    def read(
        self, source: Source, options: ReadOptions | None = None, *, keep: Names = (), more: Names = ()
    ) -> pd.DataFrame:
        """All of the new rows as a frame for `encode`, with the columns in `keep` as they are spelt."""
        parts = []
        for batch in self.batches(source, options, keep=keep, more=more):
            frame, kept = batch.frame([name for name in batch.places if name not in batch.keep]), batch.kept()
            kept = kept.set_axis(batch.keep, axis="columns").set_axis(frame.index)
            parts.append(pd.concat([frame, kept], axis="columns"))
        return pd.concat(parts)

    def encode(self, frame: pd.DataFrame) -> Encoded:
        """`frame` comes from `read` or from the sheet that was tuned on."""
        formats, remarks = self._format.columns, Remarks()
        matrix = self._matrix(lambda name: read_values(frame, name, formats[name]), len(frame), remarks)
        return Encoded(matrix, remarks.notes())

    def encode_batch(self, batch: Batch, remarks: Remarks) -> np.ndarray:
        return self._matrix(batch.values, len(batch), remarks)

    def _matrix(self, values_of: Callable[[str], Any], rows: int, remarks: Remarks) -> np.ndarray:
        """As many features at a time as fit in a little memory: all of them for one row."""
        # Filling one feature at a time would stride through all of a row-major matrix each time.
        by_feature, done, waiting = np.empty((len(self.features), rows), np.float32), 0, []
        for encoder in self.encoders:
            waiting += encoder.encode(values_of(encoder.column), remarks)
            if len(waiting) * rows >= _CELLS_AT_ONCE / 16 or encoder is self.encoders[-1]:
                places, done = slice(done, done + len(waiting)), done + len(waiting)
                by_feature[places] = self._bounded(np.array(waiting, np.float64), places, remarks)
                waiting.clear()
        return np.ascontiguousarray(by_feature.T)

    def _bounded(self, block: np.ndarray, places: slice, remarks: Remarks) -> np.ndarray:
        """Without infinities, first gaps and offsets."""
        offsets, fills = self._adjustments[:, places, None]
        if not (is_finite := np.isfinite(block)).all():
            for what, flags in (_INFINITE, np.isinf(block)), (FIRST_GAP, np.isnan(block) & ~np.isnan(fills)):
                for at in np.flatnonzero(flags.any(axis=1)):
                    remarks.add(self.features[places.start + at].column, what, flags[at].sum())
            np.copyto(block, fills, where=~is_finite)
        block -= offsets
        return np.minimum(np.maximum(block, -_LARGEST, out=block), _LARGEST, out=block)

    @cached_property
    def _adjustments(self) -> np.ndarray:
        return np.array([(each.offset, each.fill) for each in self.features], np.float64).T

    @cached_property
    def _format(self) -> TableFormat:
        return replace(self.format, columns=dict.fromkeys(self.columns, Text()) | dict(self.format.columns))

    def state(self) -> dict[str, Any]:
        encoders = [{"kind": encoder.kind, **asdict(encoder)} for encoder in self.encoders]
        written = self.format.state()
        return {"encoders": encoders, "notes": self.notes, "format": written, "spreads": self.spreads}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state = state if "format" in state else upgraded_schema(state)
        encoders = [ENCODERS[fields.pop("kind")](**fields) for fields in map(dict, state["encoders"])]
        return cls(encoders, list(state["notes"]), TableFormat.from_state(state["format"]), state["spreads"])
