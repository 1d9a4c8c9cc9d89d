"""One parameter's range or choices, from the way that it is written."""

import json
import math
from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution

from ..space import Choice, Float, Int

KEYS = frozenset({"low", "high", "log", "step", "choices"})
_TWO_NUMBERS = "two numbers could be a range or choices. Write {low = A, high = B} or {choices = [A, B]}."


def range_of(written: Any, before: BaseDistribution | None) -> BaseDistribution:
    """The range or the choices that a user has `written`.

    `before` is the range that this one replaces, if any, whose kind of values it must keep.

    Raises `ValueError` or `TypeError`, with the end of a sentence.
    """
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
    if isinstance(written, list | tuple):
        return _choice(before, written)
    return _choice(before, [written])


def as_written(values: BaseDistribution) -> dict[str, Any]:
    """What `range_of` reads as `values`."""
    if isinstance(values, Choice):
        return {"choices": list(values.choices)}
    assert isinstance(values, Float | Int)
    written = {"low": values.low, "high": values.high, "log": values.log}
    if values.step is not None:
        written["step"] = values.step
    return written


def stored_choice(choice: Any) -> Any:
    """A list or a table is stored as its JSON, since Optuna holds only numbers and text."""
    if isinstance(choice, list | tuple | Mapping):
        return json.dumps(choice)
    return choice


def describe(values: BaseDistribution) -> str:
    if isinstance(values, Float | Int):
        scale = " (log)" if values.log else ""
        return f"{values.low:g} to {values.high:g}{scale}"
    assert isinstance(values, Choice)
    return "one of " + ", ".join(map(str, values.choices))


def _new_range(written: dict[str, Any]) -> Float | Int:
    """A stand-in of the right kind for a parameter without an earlier range: whole if its numbers are."""
    if not {"low", "high"} <= written.keys():
        raise ValueError("a range has a low and a high.")
    is_whole = all(isinstance(written.get(key, 1), int) for key in ("low", "high", "step"))
    return Int(0, 1) if is_whole else Float(0, 1)


def _choice(before: BaseDistribution | None, choices: Any) -> Choice:
    if not isinstance(choices, list | tuple):
        raise ValueError("choices are a list.")
    known = before.choices if isinstance(before, Choice) else [None]
    is_closed = all(isinstance(choice, str | bool) for choice in known)  # Other words would mean nothing.
    choices = list(map(stored_choice, choices))
    for choice in choices:
        if isinstance(before, Float | Int):
            _check_number(before, choice)
        elif before and is_closed and choice not in known:
            raise ValueError(f"it can be {describe(before)}.")
        elif not isinstance(choice, str | int | float | None) or choice != choice:  # The second is NaN.
            raise ValueError("a choice is a number, a word, a list, true or false.")
    return Choice(list(dict.fromkeys(choices)))


def _range(before: BaseDistribution, written: dict[str, Any]) -> BaseDistribution:
    if not isinstance(before, Float | Int):
        raise ValueError(f"it is no range, but {describe(before)}. Write a list.")
    if unknown := written.keys() - {"low", "high", "log", "step"}:
        raise ValueError(f"a range has low, high, log and step, but no {min(unknown)}.")
    fields: dict[str, Any] = {"low": before.low, "high": before.high} | written
    for key in fields.keys() - {"log"}:
        _check_number(before, fields[key])
    stays_logarithmic = before.log and fields["low"] > 0 and "step" not in fields
    fields.setdefault("log", stays_logarithmic)
    if not isinstance(fields["log"], bool):
        raise ValueError("log is true or false.")
    return type(before)(**fields)


def _check_number(before: BaseDistribution, value: Any) -> None:
    if isinstance(before, Int):
        allowed = int
        adjective = "whole"
    else:
        allowed = int | float
        adjective = "finite"
    is_number = isinstance(value, allowed) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value)):
        raise ValueError(f"it takes {adjective} numbers.")
