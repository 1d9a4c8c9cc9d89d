"""What a model expects of a table, and the table as a matrix."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading import ReadOptions, Source, all_columns, find_columns, read_table
from ..reading.layout import unique_names
from ..reading.words import listed
from .encoders import ENCODERS, CategoryEncoder, DateEncoder, Encoder, Feature, TextEncoder
from .inference import Declared, LeftOut, infer_encoder

_HABITS = ("separator", "decimal", "day_first")


@dataclass(frozen=True)
class Encoded:
    matrix: np.ndarray
    """float32, one column for each feature. NaN stands for a gap and for an unseen category."""
    notes: list[str]


@dataclass(frozen=True)
class Schema:
    encoders: list[Encoder]
    notes: list[str]
    usual: ReadOptions
    """How the tuning data wrote decimals and dates, which a few new rows may be unable to show."""

    @classmethod
    def infer(cls, frame: pd.DataFrame, declared: Declared | None = None) -> Self:
        """From the feature columns of a frame that `read_table` gave."""
        encoders, remarks, left_out = [], [], defaultdict[LeftOut, list[str]](list)
        for column in frame:
            outcome = infer_encoder(frame, column, said := [], declared)
            if isinstance(outcome, LeftOut):
                left_out[outcome].append(column)
            else:
                encoders.append(outcome)
                remarks += said
        notes = [f"Left out as {reason}: {listed(columns)}." for reason, columns in left_out.items()]
        if not encoders:
            raise InputError(" ".join(["No column is left to learn from.", *notes, "Add columns that vary."]))
        if dated := [encoder.column for encoder in encoders if isinstance(encoder, DateEncoder)]:
            notes.append(f"Dates became elapsed time and calendar features: {listed(dated)}.")
        if texts := [encoder.column for encoder in encoders if isinstance(encoder, TextEncoder)]:
            notes.append(f"Read as free text: {listed(texts)}.")
        usual = ReadOptions(**{name: frame.attrs.get(name) for name in _HABITS})
        return cls(encoders, notes + remarks, usual)

    @property
    def columns(self) -> list[str]:
        return [encoder.column for encoder in self.encoders]

    @cached_property
    def features(self) -> list[Feature]:
        features = [feature for encoder in self.encoders for feature in encoder.features()]
        names = unique_names(feature.name for feature in features)
        return [replace(feature, name=name) for feature, name in zip(features, names, strict=True)]

    @property
    def text_spans(self) -> list[list[int]]:
        """The first feature and the end of each run of hashes."""
        runs = groupby(
            enumerate(self.features), lambda each: each[1].hashed and (each[1].column, each[1].hashed)
        )
        places = ([at for at, _ in run] for is_text, run in runs if is_text)
        return [[run[0], run[-1] + 1] for run in places]

    @property
    def declared(self) -> Declared:
        """Under which other rows would be read as these were."""
        kinds = (TextEncoder, CategoryEncoder)
        return Declared(
            *([each.column for each in self.encoders if isinstance(each, kind)] for kind in kinds)
        )

    def read(
        self, source: Source, options: ReadOptions | None = None, *, keep: Collection[str] = ()
    ) -> pd.DataFrame:
        """New rows, ready for `encode`: the columns it needs, and those in `keep` as they are spelt."""
        wanted = list(dict.fromkeys([*keep, *self.columns]))
        text = [*keep, *self.declared.text, *self.declared.categories]
        rows = _selected(read_table(source, options, text=text, only=wanted, usual=self.usual), wanted)
        if isinstance(source, pd.DataFrame) and source.columns.is_unique:
            return rows.assign(**{name: source[name].array for name in keep if name in source})
        return rows

    def encode(self, frame: pd.DataFrame) -> Encoded:
        """`frame` comes from `read` or `read_table`."""
        frame = _selected(frame, self.columns)
        # Filling one feature at a time would stride through all of a row-major matrix each time.
        by_feature = np.empty((len(self.features), len(frame)), np.float32)
        notes: list[str] = []
        for at, values in enumerate(
            each for encoder in self.encoders for each in encoder.encode(frame, notes)
        ):
            by_feature[at] = values
        return Encoded(np.ascontiguousarray(by_feature.T), notes)

    def to_state(self) -> dict[str, Any]:
        return {
            "encoders": [{"kind": encoder.kind, **asdict(encoder)} for encoder in self.encoders],
            "notes": list(self.notes),
            **{name: getattr(self.usual, name) for name in _HABITS},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoders = [ENCODERS[fields.pop("kind")](**fields) for fields in map(dict, state["encoders"])]
        usual = ReadOptions(**{name: state.get(name) for name in _HABITS})
        return cls(encoders, list(state["notes"]), usual)


def _selected(frame: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    found = find_columns(frame.columns, wanted)
    if missing := [repr(name) for name in wanted if name not in found]:
        present = listed(all_columns(frame))
        raise InputError(
            f"The new rows lack the column{'s' * (len(missing) > 1)} {listed(missing)}. "
            f"They have: {present}. Add or rename what is missing; cells may be empty."
        )
    selected = frame.loc[:, list(found.values())].set_axis(list(found), axis="columns")
    selected.attrs["percent"] = [name for name in found if found[name] in frame.attrs.get("percent", ())]
    return selected
