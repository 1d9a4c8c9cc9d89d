"""Brings the content of an older model file to today's format. No other code here knows an earlier one."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..algorithms.learning.design_matrix import DesignMatrix
from .read_options import ReadOptions

State = dict[str, Any]
_CONTEXT_REACH = 6.0


def upgraded(kind: str, state: State) -> State:
    """The state of a model file of format 1, 2 or 3, in today's format."""
    state = dict(state)
    if "members" in state:
        state["members"] = [_member(member) for member in state["members"]]
        state["blend"] = {"class_factors": state["blend"].get("favour")} | state["blend"]
    if "schema" in state:
        state["encoder"] = _encoder(state.pop("schema"))
    if kind == "table":
        state = {"input_columns": state["columns"], "categorical": ()} | state
    if kind == "bandit" and state["contexts"]:
        state["contexts"] = _contexts(state["contexts"])
    if kind == "log":
        return _with_designs(state)
    return state


def _member(state: State) -> State:
    params = state["params"]
    if "rounds" in params and "rounds" not in state:
        rounds = round(params["rounds"] * params.get("growth", 1) ** 0.5)
        return state | {"rounds": rounds}
    return state


def _encoder(schema: State) -> State:
    """An encoder's state from a schema. A column without a format was text; without an encoder, left out."""
    if "format" not in schema:
        schema = _schema_of_format_1(schema)
    types = {encoder["column"]: encoder["kind"] for encoder in schema["encoders"]}
    formats = {name: {"kind": "text"} for name in types} | schema["format"]["columns"]
    columns = {}
    for name, written in formats.items():
        if name in types:
            column_type = types[name]
            role = "feature"
        else:
            column_type = {"text": "category", "date": "date"}.get(written["kind"], "number")
            role = "ignored"
        columns[name] = {
            "type": column_type,
            "format": written,
            "role": role,
            "reason": "decided when the study began",
        }
    plan = schema["format"] | {"columns": columns}
    return schema | {"plan": plan}


def _schema_of_format_1(schema: State) -> State:
    """Each encoder held its column's format, and the schema held the file's habits."""
    from .reading import Dates, Durations, Numbers, Text

    habits = ReadOptions(
        separator=schema["separator"], decimal=schema["decimal"], day_first=schema["day_first"]
    )
    encoders = [dict(fields) for fields in schema["encoders"]]
    columns = {}
    for fields in encoders:
        words = fields.pop("gap_words", [])
        unit = fields.pop("unit", "")
        common = {"gap_words": words, "as_written": bool(words or unit)}
        written = Dates(zoned=None, **common) if fields["kind"] == "date" else Text()
        if fields["kind"] == "number":
            del fields["magnitude"]
            stated_unit = "%" if fields.pop("percent") else unit
            written = Numbers(unit=stated_unit or None, binary=fields.pop("binary"), **common)
        if unit == "hours since midnight":
            written = Durations(is_clock=True, **common)
        columns[fields["column"]] = {"kind": written.kind, **asdict(written.settled(habits))}
    table_format = {"columns": columns, "separator": habits.separator, "encoding": None}
    return {"encoders": encoders, "notes": schema["notes"], "format": table_format, "spreads": {}}


def _contexts(state: State) -> State:
    """Format 1 standardised indicators too. Their scale goes into the projection."""
    state = state | {"encoder": _encoder(state["schema"])}
    if "design" in state:
        return state
    outputs = [(column, code) for column, codes in enumerate(state["indicators"]) for code in codes or [-1]]
    source, level = np.array(outputs).T
    is_number = level < 0
    centre = np.array(state["centre"])
    spread = np.array(state["spread"])
    standardised = (np.array([[0], [1]]) - centre) / spread
    off, on = standardised.clip(-_CONTEXT_REACH, _CONTEXT_REACH)
    mean = np.where(is_number, 0, off / np.where(is_number, 1, off - on))
    design = replace(_design(source, level, centre, spread, _CONTEXT_REACH), mean=mean)
    scale = np.where(is_number, 1, on - off)
    projection = scale[:, None] * (state["projection"] or np.eye(len(source)))
    return state | {"design": asdict(design), "projection": projection}


def _with_designs(state: Any) -> Any:
    """A log's state, with the design matrix of each policy's linear model upgraded, wherever it stands."""
    from ..algorithms.offpolicy.policies import MAX_DEVIATIONS

    if not isinstance(state, dict):
        return state
    if "centres" in state:
        parts = (state[name] for name in ("columns", "levels", "centres", "scales"))
        return asdict(_design(*parts, reach=MAX_DEVIATIONS))
    converted = dict(state)
    for key, value in state.items():
        if key != "encoder":
            converted[key] = _with_designs(value)
    return converted


def _design(source: Any, level: Any, centre: Any, width: Any, reach: float) -> DesignMatrix:
    """A design matrix from the arrays of format 1, in which a `level` of -1 marks a number."""
    is_number = level < 0
    kind = np.where(is_number, DesignMatrix.LINE, DesignMatrix.LEVEL)
    origin = np.where(is_number, centre, level).astype(np.float32)
    as_level = [np.ones(len(level)), np.full(len(level), -1), centre]
    as_number = [width, centre, 0 * centre]
    width, fill, mean = np.where(is_number, as_number, as_level).astype(np.float32)
    return DesignMatrix(source.astype(np.int32), kind, origin, width, fill, mean, np.full(len(source), reach))
