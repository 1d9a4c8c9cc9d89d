"""Trials' parameters as points in a unit cube, and back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from ...algorithms.search.cube import Cube
from ...algorithms.search.proposal import Limits
from ...objectives.space import Choice, Float, Int, Params

_MIN_STEPS_OF_A_SCALE = 6


class Encoding:
    """The space of some trials. Where the ends of a range have differed, it spans them all."""

    def __init__(self, trials: Sequence[FrozenTrial]) -> None:
        spans: dict[str, BaseDistribution | None] = {}
        previous = None
        for trial in trials:
            if trial.distributions != previous:
                for name, values in trial.distributions.items():
                    spans[name] = _spanning(spans.get(name, values), values)
            previous = trial.distributions
        self.ranges: dict[str, BaseDistribution] = {
            name: values for name, values in sorted(spans.items()) if values and not values.single()
        }
        self.cube = cube_of(list(self.ranges.values()))

    def points(self, settings: Sequence[Params]) -> np.ndarray:
        """A row for each of the settings, with NaN for a parameter that they lack."""
        values = np.empty((len(settings), len(self.ranges)))
        for place, (name, distribution) in enumerate(self.ranges.items()):
            if isinstance(distribution, Choice):
                place_of = distribution.to_internal_repr
                column = [place_of(params[name]) if name in params else math.nan for params in settings]
            else:
                column = [params.get(name, math.nan) for params in settings]
            values[:, place] = column
        # An enqueued value may lie outside its range.
        return self.cube.coordinates(values.clip(self.cube.low, self.cube.high))

    def params(self, point: np.ndarray) -> Params:
        values = self.cube.values(point).tolist()
        return {
            name: distribution.to_external_repr(value)
            for (name, distribution), value in zip(self.ranges.items(), values, strict=True)
            if not math.isnan(value)
        }

    def knows(self, name: str, values: BaseDistribution) -> bool:
        return name in self.ranges and _spanning(self.ranges[name], values) is not None

    def fits(self, trial: FrozenTrial) -> bool:
        """Whether a trial that the encoding was not made from has a point in the cube."""
        shared = trial.distributions.keys() & self.ranges.keys()
        return all(self.knows(name, trial.distributions[name]) for name in shared)

    def limits(self, fixed: Params, asked: dict[str, BaseDistribution]) -> Limits:
        """For a trial that has the values `fixed`, and asks for parameters in these ranges."""
        numbers = {name: values for name, values in asked.items() if isinstance(values, Float | Int)}
        lowest = {name: values.low for name, values in numbers.items()}
        highest = {name: values.high for name, values in numbers.items()}
        lower, upper = self.points([fixed | lowest, fixed | highest])
        applies = np.array([name in fixed or name in asked for name in self.ranges])
        return Limits(np.nan_to_num(lower, nan=-np.inf), np.nan_to_num(upper, nan=np.inf), applies)


def cube_of(ranges: Sequence[Any]) -> Cube:
    def row(values: Any) -> tuple[float, ...]:
        if isinstance(values, Choice):
            return 0, len(values.choices) - 1, 1, False, not _is_a_scale(values.choices)
        return values.low, values.high, values.step or 0, values.log, False

    rows = np.array(list(map(row, ranges)), float).reshape(-1, 5)
    low, high, step, is_log, is_choice = rows.T
    return Cube(low, high, step, is_log > 0, is_choice > 0)


def _is_a_scale(choices: Sequence[Any]) -> bool:
    """Numbers in order, such as those of np.logspace, of which neighbours are likely to do alike."""
    if len(choices) < _MIN_STEPS_OF_A_SCALE:
        return False
    if not all(type(choice) in (int, float) for choice in choices):
        return False
    return list(choices) in (sorted(choices), sorted(choices, reverse=True))


def _spanning(earlier: Any, later: Any) -> BaseDistribution | None:
    """The least range that holds both; None if they are not of one kind, and so cannot be modelled."""
    if type(earlier) is not type(later):
        return None
    if isinstance(later, Choice):
        return later if later == earlier else None
    if later.log != earlier.log:
        return None
    if later.low <= earlier.low and later.high >= earlier.high:
        return later
    low = min(earlier.low, later.low)
    high = max(earlier.high, later.high)
    if (later.low, later.step) == (earlier.low, earlier.step):
        return type(later)(low, high, log=later.log, step=later.step)
    return type(later)(low, high, log=later.log)
