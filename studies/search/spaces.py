"""A user's changes to the search spaces, and whether earlier trials still fit them."""

import json
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution

from ...objectives.errors import InputError, require_known
from ...objectives.problem import Problem
from ...objectives.space import Choice, Float, Int

Ranges = dict[str, BaseDistribution]
SpaceChanges = str | Path | Mapping[str, Any]

_TWO_NUMBERS = "two numbers could be a range or choices. Write {low = A, high = B} or {choices = [A, B]}."


def read_changes(changes: SpaceChanges, problem: Problem) -> dict[str, Ranges]:
    """From a TOML file, or a mapping of the same shape, with one table for each contender."""
    found: dict[str, Ranges] = {}
    for name, table in _read(changes).items():
        require_known("contender in this run named", name, problem.contenders)
        if not problem.contenders[name].declares_space:
            raise InputError(
                "A function sets its own ranges. Change them in its code rather than with --space."
            )
        if not isinstance(table, Mapping):
            raise InputError(
                f"In the space, {name} must be a table: write [{name}], then one line a parameter."
            )
        ranges, found[name] = problem.contenders[name].space.ranges, {}
        for key, written in table.items():
            require_known(f"parameter of {name} named", key, ranges)
            found[name][key] = _parsed(f"{name}.{key}", written, ranges[key])
    return found


def read_space(space: SpaceChanges) -> Ranges:
    """A whole space, written as one table of `read_changes` is."""
    if not (table := _read(space)):
        raise InputError(
            "The space has no parameters. Write one a line, such as x = {low = 0.0, high = 1.0}."
        )
    return {name: _parsed(name, written, None) for name, written in table.items()}


def to_spec(ranges: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    return {name: json.loads(distribution_to_json(values)) for name, values in ranges.items()}


def from_spec(spec: Mapping[str, Any], contender: str, key: str = "space") -> Ranges:
    """The ranges that a study's spec holds for a contender; none if it is new."""
    stored = spec.get("contenders", {}).get(contender, {}).get(key, {})
    return {name: json_to_distribution(json.dumps(values)) for name, values in stored.items()}


def edited(spec: Mapping[str, Any], contender: str, declared: Mapping[str, BaseDistribution]) -> Ranges:
    """The ranges of a user's own contender that are not as the user declared them last time."""
    earlier = from_spec(spec, contender, "declared") or from_spec(spec, contender)
    return {name: values for name, values in declared.items() if earlier.get(name, values) != values}


def require_widened(contender: str, stored: Ranges, changes: Ranges) -> None:
    for name, values in changes.items():
        if name in stored and not _covers(values, stored[name]):
            raise InputError(
                f"The space of {contender}.{name} changed from {describe(stored[name])} to "
                f"{describe(values)}, which its earlier trials do not fit. A range may only widen; "
                "for anything else, start a new study with --name."
            )


def _covers(new: BaseDistribution, old: BaseDistribution) -> bool:
    """Whether every trial from `old` is a trial of `new`, and Optuna can hold both in one study."""
    if isinstance(new, Float | Int) and isinstance(old, Float | Int):
        alike = (type(new), new.log, new.step) == (type(old), old.log, old.step)
        return alike and new.low <= old.low and new.high >= old.high
    return new == old


def describe(values: BaseDistribution) -> str:
    if isinstance(values, Float | Int):
        return f"{values.low:g} to {values.high:g}" + (" (log)" if values.log else "")
    assert isinstance(values, Choice)
    return "one of " + ", ".join(map(str, values.choices))


def _read(given: SpaceChanges) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    try:
        return tomllib.loads(Path(given).expanduser().read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the space file {given} as UTF-8 TOML: {error}") from error


def _parsed(name: str, written: Any, before: BaseDistribution | None) -> BaseDistribution:
    """`before` is the range that it replaces, if any, whose kind of values it must keep."""
    try:
        match written:
            case BaseDistribution():
                return written
            case {"choices": choices, **others} if not others:
                return _choice(before, choices)
            case {**fields}:
                return _range(before or _new_range(fields), fields)
            case [first, second] if {type(first), type(second)} <= {int, float}:
                if not isinstance(before, Choice):
                    raise ValueError(_TWO_NUMBERS)
        return _choice(before, written if isinstance(written, list | tuple) else [written])
    except (TypeError, ValueError) as error:
        raise InputError(f"In the space, {name} = {written!r} is wrong: {error}") from error


def _new_range(written: dict[str, Any]) -> Float | Int:
    """A range between whole numbers holds only those."""
    if not {"low", "high"} <= written.keys():
        raise ValueError("a range has a low and a high.")
    is_whole = all(isinstance(written.get(key, 1), int) for key in ("low", "high", "step"))
    return Int(0, 1) if is_whole else Float(0, 1)


def _choice(before: BaseDistribution | None, choices: Any) -> Choice:
    if not isinstance(choices, list | tuple):
        raise ValueError("choices are a list.")
    known = before.choices if isinstance(before, Choice) else [None]
    is_closed = all(isinstance(each, str | bool) for each in known)  # Other words would mean nothing.
    for choice in choices:
        if isinstance(before, Float | Int):
            _check_number(before, choice)
        elif before and is_closed and choice not in known:
            raise ValueError(f"it can be {describe(before)}.")
        elif not isinstance(choice, str | int | float | None) or choice != choice:
            raise ValueError("a choice is a number, a word, true or false.")
    return Choice(list(dict.fromkeys(choices)))


def _range(before: BaseDistribution, written: dict[str, Any]) -> BaseDistribution:
    if not isinstance(before, Float | Int):
        raise ValueError(f"it is no range, but {describe(before)}. Write a list.")
    if unknown := written.keys() - {"low", "high", "log", "step"}:
        raise ValueError(f"a range has low, high, log and step, but no {min(unknown)}.")
    range_: dict[str, Any] = {"low": before.low, "high": before.high} | written
    for key in range_.keys() - {"log"}:
        _check_number(before, range_[key])
    range_.setdefault("log", before.log and range_["low"] > 0 and "step" not in range_)
    if not isinstance(range_["log"], bool):
        raise ValueError("log is true or false.")
    return type(before)(**range_)


def _check_number(before: BaseDistribution, value: Any) -> None:
    whole = isinstance(before, Int)
    is_number = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value)):
        raise ValueError(f"it takes {'whole' if whole else 'finite'} numbers.")
