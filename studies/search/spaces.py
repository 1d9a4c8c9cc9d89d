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


def read_changes(changes: SpaceChanges, problem: Problem) -> dict[str, Ranges]:
    """From a TOML file, or a mapping of the same shape, with one table for each contender."""
    tables = changes if isinstance(changes, Mapping) else _read_toml(Path(changes))
    found: dict[str, Ranges] = {}
    for name, table in tables.items():
        require_known("contender in this run named", name, problem.contenders)
        contender = problem.contenders[name]
        if not contender.declares_space:
            raise InputError(
                "A function sets its own ranges. Change them in its code rather than with --space."
            )
        if not isinstance(table, Mapping):
            raise InputError(
                f"In the space, {name} must be a table: write [{name}], then one line a parameter."
            )
        found[name] = {}
        for parameter, written in table.items():
            require_known(f"parameter of {name} named", parameter, contender.space.ranges)
            try:
                found[name][parameter] = _changed(contender.space.ranges[parameter], written)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"In the space, {name}.{parameter} = {written!r} is wrong: {error}"
                ) from error
    return found


def read_space(space: SpaceChanges) -> Ranges:
    """A whole space, written as one table of `read_changes` is. A range between whole numbers holds those."""
    found: Ranges = {}
    for name, written in (space if isinstance(space, Mapping) else _read_toml(Path(space))).items():
        try:
            found[name] = _changed(_alike(written), written)
        except (TypeError, ValueError) as error:
            raise InputError(f"In the space, {name} = {written!r} is wrong: {error}") from error
    if not found:
        raise InputError(
            "The space has no parameters. Write one a line, such as x = {low = 0.0, high = 1.0}."
        )
    return found


def _alike(written: Any) -> BaseDistribution:
    """A stand-in for the range that `written` would change."""
    if isinstance(written, Mapping) and "choices" not in written:
        if not {"low", "high"} <= written.keys():
            raise ValueError("a range has a low and a high.")
        is_whole = all(isinstance(written.get(key, 1), int) for key in ("low", "high", "step"))
        return Int(0, 1) if is_whole else Float(0, 1)
    is_pair = isinstance(written, list | tuple) and [type(each) in (int, float) for each in written] == [
        True,
        True,
    ]
    return Float(0, 1) if is_pair else Choice([None])


def to_spec(ranges: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    return {name: json.loads(distribution_to_json(values)) for name, values in ranges.items()}


def from_spec(stored: Mapping[str, Any]) -> Ranges:
    return {name: json_to_distribution(json.dumps(values)) for name, values in stored.items()}


def covers(new: BaseDistribution, old: BaseDistribution) -> bool:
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


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the space file {path} as UTF-8 TOML: {error}") from error


def _changed(before: BaseDistribution, written: Any) -> BaseDistribution:
    if isinstance(written, BaseDistribution):
        return written
    if isinstance(written, Mapping) and list(written) == ["choices"]:
        return _choice(before, written["choices"])
    if isinstance(written, Mapping):
        return _range(before, dict(written))
    if not isinstance(written, list | tuple):
        return _choice(before, [written])
    if len(written) == 2 and not isinstance(before, Choice):
        raise ValueError(
            "two numbers could be a range or choices. Write {low = A, high = B} or {choices = [A, B]}."
        )
    return _choice(before, written)


def _choice(before: BaseDistribution, choices: Any) -> Choice:
    if not isinstance(choices, list | tuple):
        raise ValueError("choices are a list.")
    for choice in choices:
        if not isinstance(before, Choice):
            _check_number(before, choice)
        elif all(isinstance(each, str | bool) for each in before.choices) and choice not in before.choices:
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
    if (
        isinstance(value, bool)
        or not isinstance(value, int if whole else int | float)
        or not math.isfinite(value)
    ):
        raise ValueError(f"it takes {'whole' if whole else 'finite'} numbers.")
