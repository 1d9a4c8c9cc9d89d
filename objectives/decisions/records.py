"""A log's columns, read and checked row by row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.offpolicy.availability import Availability
from ..errors import InputError
from ..features import LabelIndex, Labels, TableEncoder
from ..reading import (
    ReadOptions,
    Sheet,
    Source,
    as_labels,
    locate,
    quote_cell,
    read_sheet,
    require_columns,
    require_numbers,
    stored_plan,
)
from .available import read_available, read_draws, served_columns
from .columns import AVAILABLE, DRAW, POSITION, LogColumns

MAX_SLOTS = 100
_MIN_PROPENSITY = 1e-12
_MAX_PROPENSITY = 1 + 1e-9
_MAX_DIGITS_COMPARED = 300
_MAX_REWARD = 1e15


@dataclass(frozen=True)
class Records:
    sheet: Sheet
    columns: LogColumns
    """Spelt as in the frame."""
    actions: Labels
    rewards: np.ndarray
    propensities: np.ndarray | None
    slots: Labels
    groups: np.ndarray | None
    available: Availability | None
    served: list[str]
    """The columns that a served policy wrote about its choices, which are no context."""
    notes: list[str]
    source: Source
    options: ReadOptions | None

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def frame(self) -> pd.DataFrame:
        return self.sheet.frame

    @property
    def served_notes(self) -> list[str]:
        notes = []
        if DRAW in self.served and self.columns.group is None:
            notes.append(f"Rows that share a {DRAW} count as one unit. --group names a larger one.")
        if self.available:
            notes.append(f"Each row's choice is among the actions in {self.columns.available or AVAILABLE}.")
        return notes

    @cached_property
    def ranks(self) -> np.ndarray | None:
        """Where a served policy ranked several arms, each row's rank from 1."""
        if DRAW not in self.served or POSITION not in (*self.frame, *self.sheet.spare):
            return None
        return np.nan_to_num(require_numbers(self.sheet.frame_of([POSITION]), POSITION), nan=1).astype(int)

    def read_by(self, encoder: TableEncoder) -> Sheet:
        """The same rows, under the plan of a model that was tuned on another log."""
        sheet = encoder.read(self.source, self.options)
        return sheet.where(np.isin(sheet.lines, self.sheet.lines))

    def take(self, rows: np.ndarray) -> "Records":
        propensities = None if self.propensities is None else self.propensities[rows]
        groups = None
        if self.groups is not None:
            _, groups = np.unique(self.groups[rows], return_inverse=True)  # Numbered from 0 again.
        available = self.available.take(rows) if self.available else None
        return replace(
            self,
            sheet=self.sheet.take(rows),
            actions=replace(self.actions, codes=self.actions.codes[rows]),
            rewards=self.rewards[rows],
            propensities=propensities,
            slots=replace(self.slots, codes=self.slots.codes[rows]),
            groups=groups,
            available=available,
        )


def read_records(
    source: Source,
    columns: LogColumns,
    options: ReadOptions | None = None,
    *,
    with_context: bool = True,
    decisions: Mapping[str, Any] | None = None,
) -> Records:
    wanted = [*columns.parts.values(), *(columns.context or ()), *(columns.drop or ())]
    labels = [name for part, name in columns.parts.items() if part not in ("reward", "propensity")]
    only = None if with_context and columns.context is None else wanted
    sheet = read_sheet(
        source,
        options,
        types=as_labels(labels),
        only=only,
        stored=stored_plan(decisions),
        with_roles=with_context,
        may_be_needed=lambda name, _: name in (AVAILABLE, DRAW, POSITION),
    )
    frame = sheet.frame
    columns = _as_spelt(columns, frame, wanted)

    actions = read_labels(frame, columns.action, "action")
    slots = _read_slots(frame, columns.position)
    rewards = _read_rewards(frame, columns.reward)
    propensities = None if columns.propensity is None else _read_propensities(frame, columns.propensity)
    groups = None if columns.group is None else read_labels(frame, columns.group, "group").codes
    notes = [*sheet.table.notes, *actions.notes]

    served = served_columns(sheet, columns.drop or ())
    if groups is None and DRAW in served:
        groups = read_draws(served[DRAW])
    available = None
    if columns.available:
        available = read_available(frame, columns.available, actions)
    elif AVAILABLE in served:
        available = read_available(served[AVAILABLE].to_frame(), AVAILABLE, actions)
    return Records(
        sheet,
        columns,
        actions,
        rewards,
        propensities,
        slots,
        groups,
        available,
        list(served),
        notes,
        source,
        options,
    )


def _read_slots(frame: pd.DataFrame, column: str | None) -> Labels:
    slots = read_labels(frame, column, "position")
    if len(slots.keys) > MAX_SLOTS:
        raise InputError(
            f"Column {column!r} has {len(slots.keys):,} positions, past the limit of {MAX_SLOTS}. "
            "--position names the slot in which the action was shown."
        )
    return slots


def _read_rewards(frame: pd.DataFrame, column: str) -> np.ndarray:
    rewards = require_numbers(frame, column)
    is_valid = np.abs(rewards) <= _MAX_REWARD
    refuse_rows(frame, column, ~is_valid, "Every row needs a finite reward: 0 where nothing was earned.")
    return rewards


def _read_propensities(frame: pd.DataFrame, column: str) -> np.ndarray:
    propensities = require_numbers(frame, column)
    is_valid = (propensities >= _MIN_PROPENSITY) & (propensities <= _MAX_PROPENSITY)
    remedy = (
        "A propensity is the probability with which the logged action was chosen: above 0 and at most 1. "
        "Correct the log; dropping such rows may bias the result."
    )
    refuse_rows(frame, column, ~is_valid, remedy)
    return propensities


def as_typed(labels: Sequence[str]) -> list[Any]:
    """The labels as `int` if all are whole numbers, and else as they are."""
    if all(re.fullmatch(r"0|[1-9][0-9]{0,17}", label) for label in labels):
        return [int(label) for label in labels]
    return list(labels)


def places_of(wanted: Sequence[str], labels: Sequence[object]) -> np.ndarray:
    """Where each of the `wanted` stands among `labels`, or -1. No two get the same place."""
    places = LabelIndex(labels).find_all(wanted)
    spellings = {str(label) for label in labels}
    is_shared = pd.Series(places).duplicated(keep=False).to_numpy()
    is_inexact = [name not in spellings for name in wanted]
    return np.where(is_shared & is_inexact, -1, places)


def read_labels(frame: pd.DataFrame, column: str | None, what: str) -> Labels:
    """Whole numbers come in their own order, 2 before 10. Without a column, all rows have an empty label."""
    if column is None:
        return Labels([""], [""], np.broadcast_to(0, len(frame)))
    labels = Labels.of(frame.loc[:, column])
    refuse_rows(frame, column, labels.codes < 0, f"Every row needs its {what}.")
    if not all(key.removeprefix("-").isdecimal() for key in labels.keys):
        return labels
    order = sorted(range(len(labels.keys)), key=lambda place: int(labels.keys[place][:_MAX_DIGITS_COMPARED]))
    keys = [labels.keys[place] for place in order]
    spellings = [labels.spellings[place] for place in order]
    new_codes = np.argsort(order).astype(np.int32)
    return Labels(keys, spellings, new_codes[labels.codes], labels.notes)


def refuse_rows(frame: pd.DataFrame, column: str, is_bad: np.ndarray, remedy: str) -> None:
    """Raise an `InputError` that quotes the first bad row, if there is one."""
    count = int(is_bad.sum())
    if not count:
        return
    row = int(is_bad.argmax())
    if pd.isna(frame[column].iloc[row]):
        cause = f"Column {column!r} is empty on {locate(frame.index.name, frame.index[row])}"
    else:
        cause = quote_cell(frame, column, row)
    others = f", the first of {count:,} such rows" if count > 1 else ""
    raise InputError(f"{cause}{others}. {remedy}")


def _as_spelt(columns: LogColumns, frame: pd.DataFrame, wanted: list[str]) -> LogColumns:
    """The columns under the frame's own spelling of their names. A column with two parts is refused."""
    spelt = dict(zip(wanted, require_columns(frame, wanted), strict=True))
    parts = {part: spelt[name] for part, name in columns.parts.items()}
    context = None if columns.context is None else [spelt[name] for name in columns.context]
    drop = None if columns.drop is None else [spelt[name] for name in columns.drop]

    uses = list(parts.items()) + [("context", name) for name in context or ()]
    taken: dict[str, str] = {}
    for part, name in uses:
        earlier = taken.setdefault(name, part)
        may_share = part == "context" and earlier in ("position", "group")
        if earlier != part and not may_share:
            raise InputError(f"Column {name!r} cannot be both the {earlier} and the {part}. Name another.")
    return replace(columns, **parts, context=context, drop=drop)  # pyright: ignore[reportArgumentType]
