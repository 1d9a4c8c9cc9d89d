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
    """`before` is the range that it replaces, if any, whose kind of values it must keep.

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
    return _choice(before, written if isinstance(written, list | tuple) else [written])


def as_written(values: BaseDistribution) -> dict[str, Any]:
    """What `range_of` reads as `values`."""
    if isinstance(values, Choice):
        return {"choices": list(values.choices)}
    assert isinstance(values, Float | Int)
    step = {} if values.step is None else {"step": values.step}
    return {"low": values.low, "high": values.high, "log": values.log} | step


def stored_choice(choice: Any) -> Any:
    """A list or a table is stored as its JSON, since Optuna holds only numbers and text."""
    return json.dumps(choice) if isinstance(choice, list | tuple | Mapping) else choice


def describe(values: BaseDistribution) -> str:
    if isinstance(values, Float | Int):
        return f"{values.low:g} to {values.high:g}" + (" (log)" if values.log else "")
    assert isinstance(values, Choice)
    return "one of " + ", ".join(map(str, values.choices))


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
    choices = list(map(stored_choice, choices))
    for choice in choices:
        if isinstance(before, Float | Int):
            _check_number(before, choice)
        elif before and is_closed and choice not in known:
            raise ValueError(f"it can be {describe(before)}.")
        elif not isinstance(choice, str | int | float | None) or choice != choice:
            raise ValueError("a choice is a number, a word, a list, true or false.")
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
