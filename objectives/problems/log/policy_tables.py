"""A policy given as a table of action probabilities."""

import os
import re
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from ...decisions.records import Records, places_of, read_labels, refuse_rows
from ...errors import InputError
from ...features import LabelIndex, Labels
from ...reading import Source, find_columns, locate, require_numbers
from .contexts import read_beside
from .model import PREFIX
from .targets import TargetPolicy, by_choice, by_row, by_slot, lined_up, sorted_actions

PolicyTable = Source | np.ndarray | Mapping[object, float]
_ROUNDING = 0.02
"""How far from 1 a row of rounded probabilities may sum."""
_MAX_PROBABILITY = 1 + 1e-9
_PROBABILITY_NAMES = ["probability", "prob", "p"]
_STARTS = (r"^", r"^[^_]*_", r"^\D*")
"""What may stand before the action in a column's name, as in p_boots or action7."""
_FORMS = (
    "A policy's table has a column for each action (probability_ACTION) and a row for each row of the log, "
    "or the log's action column and a column named probability."
)
_ONLY_LOGGED = "The policy's table gives only the logged actions' probabilities, so no reward model applies."


def read_policy(source: PolicyTable, records: Records) -> TargetPolicy:
    """The policy in a table, whose form is told from its columns and its length."""
    action_names = [records.columns.action, "action", "prediction"]
    slot_names = [records.columns.position] if records.columns.position else []
    frame = read_beside(records, _as_table(source, records), text=action_names + slot_names).frame
    action = _first_column(frame, action_names)
    slot = _first_column(frame, slot_names)
    probability = _first_column(frame, _PROBABILITY_NAMES)
    slots = read_labels(frame, slot, "position")
    is_as_long = len(frame) == len(records)

    # A column for each action, and a row for each slot or for each of the log's rows.
    action_columns = _action_columns(frame, records, apart=[slot, action])
    if action_columns:
        table = _wide_table(frame, action_columns, records)
        if not is_as_long and slots.counts().max() == 1:
            return _by_slot(records, table[np.argsort(slots.codes)], slots)
        logged_action = None if action == "prediction" else action
        _require_same_rows(frame, logged_action, records)
        return by_row(records, table.__getitem__)

    # A row for each action, or each action and slot.
    if probability and action:
        actions = read_labels(frame, action, "action")
        repeated = pd.Series(slots.codes * len(actions.keys) + actions.codes).duplicated().to_numpy()
        if not (is_as_long and repeated.any()):
            remedy = "It stands higher up too: give each action one row (for each --position)."
            refuse_rows(frame, action, repeated, remedy)
            table = _long_table(frame, probability, actions, slots, has_positions=bool(slot))
            table = lined_up(table, places_of(records.actions.spellings, actions.spellings))
            return _by_slot(records, table, slots)

    # A row for each of the log's rows, with the logged action's probability or the policy's pick.
    if probability:
        _require_same_rows(frame, action, records)
        return TargetPolicy(records, _probabilities(frame, probability), notes=[_ONLY_LOGGED])
    if action is None:
        shown = ", ".join(repr(name) for name in frame.columns[:5])
        raise InputError(
            f"No column of the policy's table ({shown}) names one of the log's actions. {_FORMS}"
        )
    _require_same_rows(frame, None, records)
    picks = _picks(frame, action, records)
    if np.array_equal(picks, records.actions.codes) and frame.shape[1] > 2:
        raise InputError(f"The policy's table only repeats the logged actions. {_FORMS}")
    return by_choice(records, picks)


def _first_column(frame: pd.DataFrame, names: list[str]) -> str | None:
    return next(iter(find_columns(frame.columns, names).values()), None)


def _wide_table(frame: pd.DataFrame, action_columns: dict[str, str], records: Records) -> np.ndarray:
    """The frame's rows × the logged actions, from a column for each action."""
    table = np.column_stack([_probabilities(frame, column) for column in action_columns])
    table = _summing_to_one(table, lambda row: f"on {locate(frame.index.name, frame.index[row])}")
    return lined_up(table, places_of(records.actions.spellings, list(action_columns.values())))


def _long_table(
    frame: pd.DataFrame, probability: str, actions: Labels, slots: Labels, *, has_positions: bool
) -> np.ndarray:
    """Slots × the frame's own actions, from a row for each pair."""
    table = np.zeros((len(slots.keys), len(actions.keys)))
    table[slots.codes, actions.codes] = _probabilities(frame, probability)
    if has_positions:
        return _summing_to_one(table, lambda row: f"for position {slots.spellings[row]!r}")
    return _summing_to_one(table, lambda _: "of the actions")


def _as_table(source: PolicyTable, records: Records) -> Source:
    if isinstance(source, Mapping) or (isinstance(source, pd.Series) and len(source) != len(records)):
        return pd.DataFrame(list(source.items()), columns=["action", "probability"])
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return source
    array = np.asarray(source)
    names = [PREFIX + action for action in sorted_actions(records)]
    if array.shape == (len(records),):
        return pd.DataFrame({"probability": array})
    if array.ndim in (1, 2) and array.shape[-1] == len(names):
        return pd.DataFrame(np.atleast_2d(array), columns=names)
    raise InputError(
        f"A policy's array has the shape ({len(records)}, {len(names)}), with the actions in sorted order, "
        f"or one of those two lengths; this {type(source).__name__} has the shape {array.shape}."
    )


def _action_columns(frame: pd.DataFrame, records: Records, *, apart: list[str | None]) -> dict[str, str]:
    """Each column that holds one action's probabilities, and that action."""
    names = [name for name in frame if name not in apart and not name.startswith("Unnamed: ")]
    prefixed = [name for name in names if name.lower().replace(" ", "_").startswith(PREFIX)]
    if prefixed:
        readings = [{name: name[len(PREFIX) :] for name in prefixed}]
        min_matches = 1
    else:
        readings = [{name: re.sub(start, "", name) for name in names} for start in _STARTS]
        min_matches = min(2, len(records.actions.keys))
    logged = LabelIndex(records.actions.spellings)
    for reading in readings:
        matches = [place for place in logged.find_all(reading.values()) if place >= 0]
        if len(matches) < min_matches:
            continue
        if len(set(matches)) < len(matches):
            raise InputError("Two columns of the policy's table name the same action. Keep one of them.")
        return reading
    return {}


def _probabilities(frame: pd.DataFrame, column: str) -> np.ndarray:
    values = require_numbers(frame, column)
    is_probability = (values >= 0) & (values <= _MAX_PROBABILITY)
    refuse_rows(frame, column, ~is_probability, "A probability lies between 0 and 1.")
    return values


def _summing_to_one(table: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    sums = table.sum(axis=1)
    is_off = np.abs(sums - 1) > _ROUNDING
    if is_off.any():
        row = int(is_off.argmax())
        raise InputError(
            f"The policy's probabilities {place(row)} add up to {sums[row]:.4g}, not 1. "
            "Give every action's probability, with enough digits."
        )
    return table / sums[:, None]


def _by_slot(records: Records, table: np.ndarray, slots: Labels) -> TargetPolicy:
    """`table` has a row for each of `slots`, or a single one for all."""
    logged = records.slots.spellings
    has_positions = any(slots.spellings)
    places = places_of(logged, slots.spellings) if has_positions else np.zeros(len(logged), int)
    if (places < 0).any():
        lacking = logged[places.argmin()]
        raise InputError(f"The policy's table has no row for position {lacking!r}. Give one for each.")
    return by_slot(records, table[places])


def _picks(frame: pd.DataFrame, column: str, records: Records) -> np.ndarray:
    labels = read_labels(frame, column, "action")
    return places_of(labels.spellings, records.actions.spellings)[labels.codes]


def _require_same_rows(frame: pd.DataFrame, action: str | None, records: Records) -> None:
    """A copy of the log's action column shows whether the rows are in the log's order."""
    if len(frame) != len(records):
        raise InputError(
            f"The policy's table has {len(frame):,} rows and the log {len(records):,}. Give one row for each "
            "row of the log, in its order; or one for all rows; or one for each --position."
        )
    if action is not None:
        differs = _picks(frame, action, records) != records.actions.codes
        refuse_rows(frame, action, differs, "The log has another action there: keep the log's order.")
