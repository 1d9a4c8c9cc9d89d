"""Search spaces: named ranges, some of which apply only under another parameter's value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import BaseTrial

Params = dict[str, Any]
Float = FloatDistribution
Int = IntDistribution
Choice = CategoricalDistribution


@dataclass(frozen=True)
class Space:
    """`only_if={"gamma": ("kernel", ["rbf"])}` samples gamma only where the earlier kernel is rbf."""

    ranges: Mapping[str, BaseDistribution] = field(default_factory=dict)
    only_if: Mapping[str, tuple[str, Sequence[Any]]] = field(default_factory=dict)
    at_most: Mapping[str, Callable[[Params], int]] = field(default_factory=dict)
    """For a whole number, the highest value that the earlier parameters allow."""

    def __or__(self, other: "Space") -> "Space":
        return Space(
            {**self.ranges, **other.ranges},
            {**self.only_if, **other.only_if},
            {**self.at_most, **other.at_most},
        )

    def suggest(self, trial: BaseTrial) -> Params:
        params: Params = {}
        for name in self.ranges:
            if self._applies(name, params):
                params[name] = _suggest(trial, name, self._range(name, params))
        return params

    def nearest(self, wanted: Params) -> Params:
        """The point of this space closest to `wanted`; what `wanted` does not name stays open."""
        params: Params = {}
        for name in self.ranges:
            if name in wanted and self._applies(name, params):
                params[name] = _nearest(self._range(name, params), wanted[name])
        return params

    def holds(self, params: Params) -> bool:
        """Whether `params` is a point of this space, with nothing left open."""
        needed = [name for name in self.ranges if self._applies(name, params)]
        return all(name in params for name in needed) and self.nearest(params).items() <= params.items()

    def _range(self, name: str, chosen: Params) -> BaseDistribution:
        values = self.ranges[name]
        if name not in self.at_most or not isinstance(values, Int):
            return values
        high = min(values.high, self.at_most[name](chosen))
        return Int(min(values.low, high), high, log=values.log, step=values.step)

    def _applies(self, name: str, chosen: Params) -> bool:
        if name not in self.only_if:
            return True
        parent, values = self.only_if[name]
        return chosen.get(parent) in values


def contains(values: BaseDistribution, value: Any) -> bool:
    try:
        number = values.to_internal_repr(value)
    except ValueError:
        return False
    if not isinstance(values, Float | Int):
        return True
    steps = (number - values.low) / values.step if values.step else 0
    return values.low <= number <= values.high and abs(steps - round(steps)) < 1e-8


def _suggest(trial: BaseTrial, name: str, values: BaseDistribution) -> Any:
    if isinstance(values, Float):
        return trial.suggest_float(name, values.low, values.high, step=values.step, log=values.log)
    if isinstance(values, Int):
        return trial.suggest_int(name, values.low, values.high, step=values.step, log=values.log)
    assert isinstance(values, Choice)
    return trial.suggest_categorical(name, values.choices)


def _nearest(values: BaseDistribution, wanted: Any) -> Any:
    if isinstance(values, Choice):
        return wanted if wanted in values.choices else values.choices[0]
    assert isinstance(values, Float | Int)
    inside = min(max(wanted, values.low), values.high)
    if values.step is None:
        return float(inside)
    return min(values.low + round((inside - values.low) / values.step) * values.step, values.high)
