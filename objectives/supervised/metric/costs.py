"""What each kind of mistake costs, from the forms in which people write it."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...errors import InputError, require_known
from ...reading import read_table
from ..data.target import Target

_OUTCOMES = {"tp": (True, True), "fn": (True, False), "fp": (False, True), "tn": (False, False)}
"""Whether the actual and the decided class are the positive one."""
_ACTUAL = "actual|true|truth|real|observed"
_DECIDED = "pred|decid|decis|forecast|action|classified|guess"


def cost_matrix(given: Any, target: Target, positive: int) -> list[list[float]]:
    """Actual classes by decided ones. Right decisions are free unless they are given a cost."""
    size = len(target.classes)
    costs = np.where(np.eye(size), 0.0, np.nan)
    for (actual, decided), cost in _by_pair(given, target, positive).items():
        number = float(pd.to_numeric(cost, errors="coerce"))  # pyright: ignore
        if not np.isnan(number):
            costs[target.place_of(actual), target.place_of(decided)] = number
        elif not pd.isna(cost):
            raise InputError(f"The cost {cost!r} is no number.")
    missing = np.argwhere(~np.isfinite(costs))
    if len(missing):
        actual, decided = missing[0]
        mistake = f"{target.classes[actual]!r} for {target.classes[decided]!r}"
        raise InputError(f"--costs must give a cost for every mistake, and lacks that of taking {mistake}.")
    regrets = costs - costs.diagonal()[:, None]
    if (regrets < 0).any() or not regrets.any(axis=1).all():
        raise InputError("In --costs, a mistake must cost more than the right decision.")
    return costs.tolist()


def pairs_in(given: str | Mapping[Any, Any], option: str) -> dict[Any, Any]:
    """A mapping, or its text: "a=1,b=2"."""
    if not isinstance(given, str):
        return dict(given)
    parts = given.split(",")
    pairs = {}
    for part in parts:
        name, _, value = part.rpartition("=")
        if name.strip():
            pairs[name.strip()] = value.strip()
    if len(pairs) < len(parts):
        raise InputError(f"{option} takes NAME=VALUE,NAME=VALUE with each name once, not {given!r}.")
    return pairs


def _by_pair(given: Any, target: Target, positive: int) -> dict[tuple[Any, Any], Any]:
    """The costs by (actual, decided), from a file, a DataFrame, a matrix, a mapping or its text."""
    if _is_a_file(given):
        table = read_table(given)
        headings = [str(name).lower() for name in table]
        if len(headings) == 3 and "cost" in headings:
            return _from_long_table(table, headings)
        given = table.set_index(table.columns[0])
    if isinstance(given, pd.DataFrame):
        if _decisions_come_first(given.index.name, given.columns.name):
            given = given.T
        given = given.to_dict("index")
    if isinstance(given, str | Mapping):
        return _from_mapping(pairs_in(given, "--costs"), target, positive)
    return _from_matrix(given, target.classes)


def _is_a_file(given: Any) -> bool:
    if isinstance(given, str):
        return "=" not in given or Path(given).is_file()
    return isinstance(given, Path)


def _from_long_table(table: pd.DataFrame, headings: list[str]) -> dict[tuple[Any, Any], Any]:
    """From a row for each pair, with the cost in a column of that name."""
    pair = [column for column, heading in enumerate(headings) if heading != "cost"]
    if _decisions_come_first(*(headings[column] for column in pair)):
        pair.reverse()
    table = table.iloc[:, [*pair, headings.index("cost")]]
    return {(actual, decided): cost for actual, decided, cost in table.itertuples(index=False)}


def _from_matrix(matrix: Any, classes: list[Any]) -> dict[tuple[Any, Any], Any]:
    size = len(classes)
    if np.shape(matrix) != (size, size):
        raise InputError(f"A matrix of costs is {size} by {size}, in the order {classes}.")
    return dict(zip(itertools.product(classes, classes), np.ravel(matrix), strict=True))


def _from_mapping(given: Mapping[Any, Any], target: Target, positive: int) -> dict[tuple[Any, Any], Any]:
    """A key is an actual class with a mapping of its own, a pair of classes, or an outcome such as fp."""
    classes = target.classes
    pairs = {}
    for key, cost in given.items():
        if isinstance(cost, Mapping):
            pairs |= {(key, decided): amount for decided, amount in cost.items()}
        elif isinstance(key, tuple):
            pairs[key] = cost
        elif len(classes) > 2:
            raise InputError(f"{target.name!r} has {len(classes)} classes, so --costs needs a file of pairs.")
        else:
            outcome = str(key).lower()
            require_known("outcome in --costs named", outcome, _OUTCOMES)
            is_positive, is_flagged = _OUTCOMES[outcome]
            actual = positive if is_positive else 1 - positive
            decided = positive if is_flagged else 1 - positive
            pairs[classes[actual], classes[decided]] = cost
    return pairs


def _decisions_come_first(first: Any, second: Any) -> bool:
    """Whether two headings put the decided class before the actual one. By default the actual one leads."""
    first_side = _side_named_by(first)
    if first_side:
        return first_side == "decided"
    return _side_named_by(second) == "actual"


def _side_named_by(heading: Any) -> Literal["decided", "actual"] | None:
    """The first telling word of the heading counts."""
    match = re.search(f"(?P<decided>{_DECIDED})|{_ACTUAL}", str(heading), re.IGNORECASE)
    if not match:
        return None
    return "decided" if match["decided"] else "actual"
