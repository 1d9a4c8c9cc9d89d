"""A policy given as a table of action probabilities."""

import os
import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from ...decisions.records import Records, places_of, read_labels, refuse_rows
from ...errors import InputError
from ...features import LabelIndex
from ...reading import ReadOptions, Source, find_columns, locate, read_sheet, require_numbers
from .model import PREFIX
from .targets import Target, by_choice, by_row, by_slot, lined_up, sorted_actions

PolicyTable = Source | np.ndarray | Mapping[object, float]
_ROUNDING = 0.02
_PROBABILITY_NAMES = ["probability", "prob", "p"]
_STARTS = (r"^", r"^[^_]*_", r"^\D*")
"""What may stand before the action in a column's name, as in p_boots or action7."""
_FORMS = (
    "A policy's table has a column for each action (probability_ACTION) and a row for each row of the log, "
    "or the log's action column and a column named probability."
)


def read_policy(source: PolicyTable, records: Records, log: Source, options: ReadOptions | None) -> Target:
    action, position = records.columns.action, records.columns.position
    action_names = [action, "action", "prediction"]
    text = [*action_names, *filter(None, [position])]
    frame = read_sheet(_as_table(source, records, log), options, text=text).frame
    slot_column = _first_of(frame, [position] if position else [])
    action_column, probability_column = _first_of(frame, action_names), _first_of(frame, _PROBABILITY_NAMES)
    wide = _action_columns(frame, records, apart=[slot_column, action_column])
    if wide:
        table = np.column_stack([_probabilities(frame, column) for column in wide])
        table = _summing_to_one(table, lambda row: f"on {locate(frame.index.name, frame.index[row])}")
        table = lined_up(table, places_of(records.actions.spellings, list(wide.values())))
        if len(frame) == len(records):
            _require_same(frame, action_column if action_column != "prediction" else None, records)
            return by_row(records, table.__getitem__)
        if slot_column is None and len(frame) == 1:
            return by_slot(records, table.repeat(len(records.slots.keys), axis=0))
        if (
            slot_column is not None
            and (slots := read_labels(frame, slot_column, "position")).counts().max() == 1
        ):
            return by_slot(records, table[np.argsort(slots.codes)][_slot_places(slots.spellings, records)])
        raise _wrong_length(frame, records)
    if probability_column is not None:
        return _from_list(frame, records, probability_column, action_column, slot_column)
    if action_column is None:
        shown = ", ".join(repr(name) for name in frame.columns[:5])
        raise InputError(
            f"No column of the policy's table ({shown}) names one of the log's actions. {_FORMS}"
        )
    if len(frame) != len(records):
        raise _wrong_length(frame, records)
    labels = read_labels(frame, action_column, "action")
    picks = places_of(labels.spellings, records.actions.spellings)[labels.codes]
    if np.array_equal(picks, records.actions.codes) and frame.shape[1] > 2:
        raise InputError(f"The policy's table only repeats the logged actions. {_FORMS}")
    return by_choice(records, picks)


def _from_list(
    frame: pd.DataFrame, records: Records, column: str, action_column: str | None, slot_column: str | None
) -> Target:
    """A probability for each action (and slot), or else for each row's logged action."""
    values = _probabilities(frame, column)
    if action_column is not None:
        actions = read_labels(frame, action_column, "action")
        slots = read_labels(frame, slot_column, "position") if slot_column else None
        slot_codes = slots.codes if slots else np.zeros(len(frame), int)
        repeated = pd.Series(slot_codes * len(actions.keys) + actions.codes).duplicated().to_numpy()
        if not repeated.any() or len(frame) != len(records):
            remedy = "It stands higher up too: give each action one row (for each --position)."
            refuse_rows(frame, action_column, repeated, remedy)
            table = np.zeros((slot_codes.max() + 1, len(actions.keys)))
            table[slot_codes, actions.codes] = values
            table = _summing_to_one(
                table, lambda at: f"for position {slots.spellings[at]!r}" if slots else "of the actions"
            )
            rows = _slot_places(slots.spellings, records) if slots else np.zeros(len(records.slots.keys), int)
            return by_slot(
                records, lined_up(table, places_of(records.actions.spellings, actions.spellings))[rows]
            )
    if len(frame) != len(records):
        raise _wrong_length(frame, records)
    _require_same(frame, action_column, records)
    note = "The policy's table gives only the logged actions' probabilities, so no reward model can be used."
    return Target(records, values, notes=[note])


def _as_table(source: PolicyTable, records: Records, log: Source) -> Source:
    if isinstance(source, Mapping) or (isinstance(source, pd.Series) and len(source) != len(records)):
        return pd.DataFrame(list(source.items()), columns=["action", "probability"])
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return source
    array, names = np.asarray(source), [PREFIX + action for action in sorted_actions(records, log)]
    if array.shape == (len(records),):
        return pd.DataFrame({"probability": array})
    if array.ndim in (1, 2) and array.shape[-1] == len(names):
        return pd.DataFrame(np.atleast_2d(array), columns=names)
    raise InputError(
        f"A policy's array has the shape ({len(records)}, {len(names)}), with the actions in sorted order, "
        f"or one of those two lengths; this {type(source).__name__} has the shape {array.shape}."
    )


def _first_of(frame: pd.DataFrame, names: list[str]) -> str | None:
    return next(iter(find_columns(frame.columns, names).values()), None)


def _action_columns(frame: pd.DataFrame, records: Records, *, apart: list[str | None]) -> dict[str, str]:
    """Each column that holds one action's probabilities, and that action."""
    names = [name for name in frame if name not in apart and not name.startswith("Unnamed: ")]
    if prefixed := [name for name in names if name.lower().replace(" ", "_").startswith(PREFIX)]:
        readings = [{name: name[len(PREFIX) :] for name in prefixed}]
    else:
        readings = [{name: re.sub(start, "", name) for name in names} for start in _STARTS]
    logged = LabelIndex(records.actions.spellings)
    for reading in readings:
        found = [place for place in logged.find_all(reading.values()) if place >= 0]
        if len(found) >= (1 if prefixed else min(2, len(records.actions.keys))):
            if len(set(found)) < len(found):
                raise InputError("Two columns of the policy's table name the same action. Keep one of them.")
            return reading
    return {}


def _probabilities(frame: pd.DataFrame, column: str) -> np.ndarray:
    values = require_numbers(frame, column)
    refuse_rows(frame, column, ~((values >= 0) & (values <= 1 + 1e-9)), "A probability lies between 0 and 1.")
    return values


def _summing_to_one(table: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    sums = table.sum(axis=1)
    if (is_off := np.abs(sums - 1) > _ROUNDING).any():
        row = int(is_off.argmax())
        raise InputError(
            f"The policy's probabilities {place(row)} add up to {sums[row]:.4g}, not 1. "
            "Give every action's probability, with enough digits."
        )
    return table / sums[:, None]


def _slot_places(positions: list[str], records: Records) -> np.ndarray:
    places = places_of(records.slots.spellings, positions)
    if (places < 0).any():
        lacking = records.slots.spellings[int(places.argmin())]
        raise InputError(
            f"The policy's table has no row for position {lacking!r}. Give one for each position."
        )
    return places


def _require_same(frame: pd.DataFrame, action_column: str | None, records: Records) -> None:
    """A copy of the log's action column shows whether the rows are in the log's order."""
    if action_column is not None:
        labels = read_labels(frame, action_column, "action")
        differs = (
            places_of(labels.spellings, records.actions.spellings)[labels.codes] != records.actions.codes
        )
        refuse_rows(frame, action_column, differs, "The log has another action there: keep the log's order.")


def _wrong_length(frame: pd.DataFrame, records: Records) -> InputError:
    return InputError(
        f"The policy's table has {len(frame):,} rows and the log {len(records):,}. "
        "Give one row for each row of the log, in its order; or one for all rows; or one for each --position."
    )
