"""A log's columns, read and checked row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features import Labels
from ...reading import (
    ReadOptions,
    Source,
    locate,
    quote_cell,
    read_table,
    require_columns,
    require_numbers,
)

PARTS = ("action", "reward", "propensity", "position", "group")
MAX_SLOTS = 100
_MIN_PROPENSITY = 1e-12
_LARGEST_REWARD = 1e15


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column plays which part. Studies store these fields, so they only ever grow."""

    action: str
    reward: str
    propensity: str | None = None
    position: str | None = None
    group: str | None = None
    context: Sequence[str] | None = None
    """By default, every other column that was known before the action."""
    drop: Sequence[str] | None = None
    estimate_propensity: bool = False

    def __post_init__(self) -> None:
        for part in ("context", "drop"):
            if (names := getattr(self, part)) is not None:
                object.__setattr__(self, part, [names] if isinstance(names, str) else list(names))
        if self.propensity is None and not self.estimate_propensity:
            raise InputError(
                "Name the column that holds each logged action's probability with --propensity. If the log "
                "has none, --estimate-propensity estimates it from the context, which is less sure."
            )
        if self.propensity is not None and self.estimate_propensity:
            raise InputError("Logged propensities beat estimated ones. Leave out --estimate-propensity.")

    @property
    def parts(self) -> dict[str, str]:
        named = {part: getattr(self, part) for part in PARTS}
        return {part: name for part, name in named.items() if name is not None}


@dataclass(frozen=True)
class Records:
    frame: pd.DataFrame
    columns: Columns
    """Spelt as in the frame."""
    actions: Labels
    rewards: np.ndarray
    propensities: np.ndarray | None
    slots: Labels
    """One label, for all rows, where the log has no positions."""
    groups: np.ndarray | None

    def __len__(self) -> int:
        return len(self.rewards)

    def take(self, rows: np.ndarray) -> "Records":
        return replace(
            self,
            frame=self.frame.iloc[rows],
            actions=replace(self.actions, codes=self.actions.codes[rows]),
            rewards=self.rewards[rows],
            propensities=None if self.propensities is None else self.propensities[rows],
            slots=replace(self.slots, codes=self.slots.codes[rows]),
            groups=None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1],
        )


def read_records(
    source: Source, columns: Columns, options: ReadOptions | None = None, *, with_context: bool = True
) -> Records:
    wanted = [*columns.parts.values(), *(columns.context or ()), *(columns.drop or ())]
    labels = [name for part, name in columns.parts.items() if part in ("action", "position", "group")]
    only = None if with_context and columns.context is None else wanted
    frame = read_table(source, options, text=labels, only=only)
    columns = _as_spelt(columns, frame, wanted)

    actions = read_labels(frame, columns.action, "action")
    if columns.position is None:
        slots = Labels([""], [""], np.broadcast_to(0, len(frame)))
    elif len((slots := read_labels(frame, columns.position, "position")).keys) > MAX_SLOTS:
        raise InputError(
            f"Column {columns.position!r} has {len(slots.keys):,} positions, past the limit of {MAX_SLOTS}. "
            "--position names the slot in which the action was shown."
        )
    rewards = require_numbers(frame, columns.reward)
    remedy = "Every row needs a finite reward: 0 where nothing was earned."
    refuse_rows(frame, columns.reward, ~(np.abs(rewards) <= _LARGEST_REWARD), remedy)
    propensities = None
    if columns.propensity is not None:
        propensities = require_numbers(frame, columns.propensity)
        is_valid = (propensities >= _MIN_PROPENSITY) & (propensities <= 1 + 1e-9)
        remedy = (
            "A propensity is the probability with which the logged action was chosen: above 0 and at most 1. "
            "Correct the log; dropping such rows may bias the result."
        )
        refuse_rows(frame, columns.propensity, ~is_valid, remedy)
    groups = None if columns.group is None else read_labels(frame, columns.group, "group").codes
    return Records(frame, columns, actions, rewards, propensities, slots, groups)


def read_labels(frame: pd.DataFrame, column: str, what: str) -> Labels:
    """Whole numbers come in their own order, so that 2 stands before 10."""
    labels = Labels.of(frame.loc[:, column])
    refuse_rows(frame, column, labels.codes < 0, f"Every row needs its {what}.")
    if not all(key.removeprefix("-").isdecimal() for key in labels.keys):
        return labels
    order = sorted(range(len(labels.keys)), key=lambda place: int(labels.keys[place][:300]))
    keys, spellings = [labels.keys[at] for at in order], [labels.spellings[at] for at in order]
    return Labels(keys, spellings, np.argsort(order).astype(np.int32)[labels.codes])


def refuse_rows(frame: pd.DataFrame, column: str, is_bad: np.ndarray, remedy: str) -> None:
    if not (count := int(is_bad.sum())):
        return
    row = int(is_bad.argmax())
    if pd.isna(frame[column].iloc[row]):
        cause = f"Column {column!r} is empty on {locate(frame, int(frame.index[row]))}"
    else:
        cause = quote_cell(frame, column, row)
    others = f", the first of {count:,} such rows" if count > 1 else ""
    raise InputError(f"{cause}{others}. {remedy}")


def _as_spelt(columns: Columns, frame: pd.DataFrame, wanted: list[str]) -> Columns:
    found = dict(zip(wanted, require_columns(frame, wanted), strict=True))
    parts = {part: found[name] for part, name in columns.parts.items()}
    context, drop = (names and [found[name] for name in names] for names in (columns.context, columns.drop))
    taken: dict[str, str] = {}
    for part, name in [*parts.items(), *(("context", name) for name in context or ())]:
        earlier = taken.setdefault(name, part)
        if earlier != part and not (part == "context" and earlier in ("position", "group")):
            raise InputError(f"Column {name!r} cannot be both the {earlier} and the {part}. Name another.")
    return replace(columns, **parts, context=context, drop=drop)  # pyright: ignore[reportArgumentType]
