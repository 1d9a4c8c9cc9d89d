"""A Pareto front as a verdict stores it: its knee, and the trial that a user's conditions pick from it.

`show` needs these, so they use no NumPy.
"""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...objectives.errors import InputError, require_known
from ...objectives.formatting import cell

Row = dict[str, Any]
"""An entry of `Verdict.pareto`. A plain Optuna study may have infinite values, which are None here."""

_SUM_DIGITS = 3
"""Sums of shortfalls that agree to so many decimals tie."""
_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_CONDITION = re.compile(rf"\s*([^<>=]+?)\s*({'|'.join(_COMPARISONS)})\s*([^<>=\s].*?)\s*")


class _Condition(NamedTuple):
    name: str
    compare: Callable[[Any, Any], bool]
    wanted: str

    def holds(self, value: Any) -> bool:
        is_equality = self.compare in (operator.eq, operator.ne)
        if isinstance(value, int | float) and not isinstance(value, bool):
            with suppress(ValueError):
                wanted = float(self.wanted)
                is_printed_so = is_equality and cell(value) == cell(wanted) and isinstance(value, float)
                if is_printed_so:
                    return self.compare(wanted, wanted)
                return self.compare(value, wanted)
        if is_equality:
            return self.compare(str(value), self.wanted.strip("'\""))
        if value is None:
            return False
        raise InputError(f"In --where, {self.name} takes two numbers, not {value!r} and {self.wanted!r}.")


def aim_names(summary: dict[str, Any]) -> list[str]:
    return summary["metric_names"] or [f"value_{place}" for place in range(len(summary["directions"]))]


def knee(front: Sequence[Row], directions: Sequence[str], aims: Sequence[int] = ()) -> Row:
    """The row with the least sum of these `aims`, or of all, each scaled from its best, 0, to its worst, 1.

    With two aims, it lies furthest from the line between the front's ends.
    """
    if not _finite(front):
        return front[0]
    front = _finite(front)
    shortfalls = []
    for aim in aims or range(len(directions)):
        values = [row["values"][aim] for row in front]
        best = min(values) if directions[aim] == "minimize" else max(values)
        span = max(values) - min(values)
        shortfalls.append([abs(value - best) / (span or 1) for value in values])
    # On a straight front all sums tie, and the most even row is taken.
    ranks = [(round(sum(of_row), _SUM_DIGITS), max(of_row)) for of_row in zip(*shortfalls, strict=True)]
    return front[ranks.index(min(ranks))]


def narrowed(summary: dict[str, Any], where: Sequence[str]) -> dict[str, Any]:
    """The summary with only the rows of the front that meet every condition.

    Its `pick` is the best of these rows on the aims that no condition names.
    """
    front = summary["pareto"]
    if not front:
        raise InputError(f"--where picks from a Pareto front, and the study {summary['name']!r} has none.")
    aims = aim_names(summary)
    facts_by_row = [row["params"] | dict(zip(aims, row["values"], strict=True)) for row in front]
    names = [name for facts in facts_by_row for name in facts]
    known = list(dict.fromkeys([*aims, *names]))
    conditions = [_parsed(text, known) for text in where]
    kept = [row for row, facts in zip(front, facts_by_row, strict=True) if _meets(facts, conditions)]
    if not kept:
        raise InputError(f"No trial on the front has {' and '.join(where)}. It spans {_spans(front, aims)}.")
    bound = {condition.name for condition in conditions}
    free = [place for place, name in enumerate(aims) if name not in bound]
    return summary | {"pareto": kept, "pick": knee(kept, summary["directions"], free)}


def _meets(facts: dict[str, Any], conditions: Sequence[_Condition]) -> bool:
    return all(condition.name in facts and condition.holds(facts[condition.name]) for condition in conditions)


def _spans(front: Sequence[Row], aims: Sequence[str]) -> str:
    """Each aim's lowest and highest value, in words."""
    columns = zip(*(row["values"] for row in _finite(front)), strict=True)
    return "; ".join(
        f"{name} from {cell(min(values))} to {cell(max(values))}"
        for name, values in zip(aims, columns, strict=False)
    )


def spread(front: Sequence[Row], count: int, *marked: Row) -> list[Row]:
    """About `count` rows from one end to the other, with the extremes of every aim and the `marked` rows."""
    last = len(front) - 1
    places = {round(last * step / (count - 1)) for step in range(count)}
    kept = list(marked)
    if finite := _finite(front):
        for values in zip(*(row["values"] for row in finite), strict=True):
            kept += [finite[values.index(min(values))], finite[values.index(max(values))]]
    return [row for place, row in enumerate(front) if place in places or row in kept]


def _finite(front: Sequence[Row]) -> list[Row]:
    return [row for row in front if None not in row["values"]]


def _parsed(condition: str, known: Sequence[str]) -> _Condition:
    match = _CONDITION.fullmatch(condition)
    if not match:
        raise InputError(f"--where takes a condition such as '{known[0]}<=10', not {condition!r}.")
    name, comparison, wanted = match.groups()
    require_known("aim or parameter", name, known)
    return _Condition(name, _COMPARISONS[comparison], wanted)
