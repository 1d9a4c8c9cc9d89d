"""What each kind of mistake costs, from the forms in which people write it."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, require_known
from ...reading import read_table
from ..data.target import Target

_OUTCOMES = {"tp": (True, True), "fn": (True, False), "fp": (False, True), "tn": (False, False)}
"""Whether the actual and the decided class are the positive one."""
_ACTUAL, _DECIDED = "actual|true|truth|real|observed", "pred|decid|decis|forecast|action|classified|guess"


def cost_matrix(given: Any, target: Target, positive: int) -> list[list[float]]:
    """Actual classes by decided ones. Right decisions are free unless they are given a cost."""
    size = len(target.classes)
    costs = np.where(np.eye(size), 0.0, np.nan)
    for (actual, decided), cost in _by_pair(given, target, positive).items():
        if not np.isnan(number := float(pd.to_numeric(cost, errors="coerce"))):  # pyright: ignore
            costs[target.place_of(actual), target.place_of(decided)] = number
        elif not pd.isna(cost):
            raise InputError(f"The cost {cost!r} is no number.")
    for actual, decided in np.argwhere(~np.isfinite(costs)):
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
    parts = [[side.strip() for side in part.rpartition("=")[::2]] for part in given.split(",")]
    pairs = {name: value for name, value in parts if name}
    if len(pairs) < len(parts):
        raise InputError(f"{option} takes NAME=VALUE,NAME=VALUE with each name once, not {given!r}.")
    return pairs


def _by_pair(given: Any, target: Target, positive: int) -> dict[tuple[Any, Any], Any]:
    classes = target.classes
    if isinstance(given, Path) or (isinstance(given, str) and ("=" not in given or Path(given).is_file())):
        table = read_table(given)
        names = [str(name).lower() for name in table]
        if len(names) == 3 and "cost" in names:
            pair = [at for at, name in enumerate(names) if name != "cost"]
            pair = pair[::-1] if _decisions_come_first(*(names[at] for at in pair)) else pair
            table = table.iloc[:, [*pair, names.index("cost")]]
            return {(actual, decided): cost for actual, decided, cost in table.itertuples(index=False)}
        given = table.set_index(table.columns[0])
    if isinstance(given, pd.DataFrame):
        given = given.T if _decisions_come_first(given.index.name, given.columns.name) else given
        given = given.to_dict("index")
    if not isinstance(given, str | Mapping):
        if np.shape(given) != (len(classes),) * 2:
            raise InputError(
                f"A matrix of costs is {len(classes)} by {len(classes)}, in the order {classes}."
            )
        return dict(zip(itertools.product(classes, classes), np.ravel(given), strict=True))
    pairs = {}
    for key, cost in pairs_in(given, "--costs").items():
        if isinstance(cost, Mapping):
            pairs |= {(key, decided): each for decided, each in cost.items()}
        elif isinstance(key, tuple):
            pairs[key] = cost
        elif len(classes) > 2:
            raise InputError(f"{target.name!r} has {len(classes)} classes, so --costs needs a file of pairs.")
        else:
            require_known("outcome in --costs named", key := str(key).lower(), _OUTCOMES)
            pairs[tuple(classes[positive if each else 1 - positive] for each in _OUTCOMES[key])] = cost
    return pairs


def _decisions_come_first(first: Any, second: Any) -> bool:
    """The actual classes do, unless either heading says otherwise. In each, the first word counts."""
    for heading, is_first in (first, True), (second, False):
        if found := re.search(f"({_DECIDED})|{_ACTUAL}", str(heading), re.IGNORECASE):
            return bool(found[1]) == is_first
    return False
