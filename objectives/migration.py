"""Brings the content of an older model file to today's format. No other code here knows an earlier one."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..algorithms.learning.design_matrix import DesignMatrix
from .read_options import ReadOptions

State = dict[str, Any]
_CONTEXT_REACH = 6.0


def upgraded(kind: str, state: State) -> State:
    """From formats 1 to 3."""
    state = dict(state)
    if "members" in state:
        state["members"] = [_member(each) for each in state["members"]]
        state["blend"] = {"class_factors": state["blend"].get("favour")} | state["blend"]
    if "schema" in state:
        state["encoder"] = _encoder(state.pop("schema"))
    if kind == "table":
        state = {"input_columns": state["columns"], "categorical": ()} | state
    if kind == "bandit" and state["contexts"]:
        state["contexts"] = _contexts(state["contexts"])
    return _with_designs(state) if kind == "log" else state


def _member(state: State) -> State:
    params = state["params"]
    if "rounds" in params and "rounds" not in state:
        return state | {"rounds": round(params["rounds"] * params.get("growth", 1) ** 0.5)}
    return state


def _encoder(schema: State) -> State:
    """A column without a format was text, and one without an encoder was left out."""
    schema = schema if "format" in schema else _schema_of_format_1(schema)
    types = {each["column"]: each["kind"] for each in schema["encoders"]}
    formats = {name: {"kind": "text"} for name in types} | schema["format"]["columns"]
    columns = {
        name: {
            "type": types.get(name) or {"text": "category", "date": "date"}.get(written["kind"], "number"),
            "format": written,
            "role": "feature" if name in types else "ignored",
            "reason": "decided when the study began",
        }
        for name, written in formats.items()
    }
    return schema | {"plan": schema["format"] | {"columns": columns}}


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
            sign = "%" if fields.pop("percent") else None
            written = Numbers(unit=sign or unit or None, binary=fields.pop("binary"), **common)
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
    outputs = [(at, code) for at, codes in enumerate(state["indicators"]) for code in codes or [-1]]
    source, level = np.array(outputs).T
    centre = np.array(state["centre"])
    spread = np.array(state["spread"])
    off, on = ((np.array([[0], [1]]) - centre) / spread).clip(-_CONTEXT_REACH, _CONTEXT_REACH)
    design = _design(source, level, centre, spread, _CONTEXT_REACH)
    design = replace(design, mean=np.where(level < 0, 0, off / np.where(level < 0, 1, off - on)))
    projection = np.where(level < 0, 1, on - off)[:, None] * (state["projection"] or np.eye(len(source)))
    return state | {"design": asdict(design), "projection": projection}


def _with_designs(state: Any) -> Any:
    """The linear models of a log's policies, wherever they stand."""
    from ..algorithms.offpolicy.policies import MAX_DEVIATIONS

    if not isinstance(state, dict):
        return state
    if "centres" in state:
        parts = (state[name] for name in ("columns", "levels", "centres", "scales"))
        return asdict(_design(*parts, reach=MAX_DEVIATIONS))
    return {key: each if key == "encoder" else _with_designs(each) for key, each in state.items()}


def _design(source: Any, level: Any, centre: Any, width: Any, reach: float) -> DesignMatrix:
    """From format 1, in which a `level` of -1 marks a number."""
    is_number = level < 0
    kind = np.where(is_number, DesignMatrix.LINE, DesignMatrix.LEVEL)
    origin = np.where(is_number, centre, level).astype(np.float32)
    as_level = [np.ones(len(level)), np.full(len(level), -1), centre]
    width, fill, mean = np.where(is_number, [width, centre, 0 * centre], as_level).astype(np.float32)
    return DesignMatrix(source.astype(np.int32), kind, origin, width, fill, mean, np.full(len(source), reach))
