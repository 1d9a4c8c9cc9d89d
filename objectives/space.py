"""Search spaces: named ranges, some of which apply only under another parameter's value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import BaseTrial

from .errors import InputError

Params = dict[str, Any]
Float = FloatDistribution
Int = IntDistribution
Choice = CategoricalDistribution
_STEP_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Space:
    """The parameters to search, each with its range or its choices.

    Args:
        ranges: An Optuna distribution for each parameter's name.
        only_if: The condition of each parameter that does not always apply.
            `only_if={"gamma": ("kernel", ["rbf"])}` samples gamma only where the earlier kernel is rbf.
        at_most: For a whole number, a function of the earlier parameters that gives its highest value.
        objects: The lists and tables among the choices, by the text that stands for each.
    """

    ranges: Mapping[str, BaseDistribution] = field(default_factory=dict)
    only_if: Mapping[str, tuple[str, Sequence[Any]]] = field(default_factory=dict)
    at_most: Mapping[str, Callable[[Params], int]] = field(default_factory=dict)
    objects: Mapping[str, Any] = field(default_factory=dict)

    def __or__(self, other: "Space") -> "Space":
        return Space(
            {**self.ranges, **other.ranges},
            {**self.only_if, **other.only_if},
            {**self.at_most, **other.at_most},
            {**self.objects, **other.objects},
        )

    def as_written(self, params: Params) -> Params:
        """`params`, with each choice that is stored as text, such as a list, as the user wrote it."""
        return {name: self.objects.get(value, value) for name, value in params.items()}

    def in_order(self) -> "Space":
        """This space, with each parameter after the parameter that it depends on."""
        ordered: dict[str, BaseDistribution] = {}
        for name in self.ranges:
            chain = [name]
            while chain[-1] in self.only_if:
                parent, _ = self.only_if[chain[-1]]
                if parent in chain:
                    raise InputError(
                        f"In the space, the conditions of {', '.join(chain)} go round in a circle."
                    )
                chain.append(parent)
            ordered |= {link: self.ranges[link] for link in reversed(chain) if link in self.ranges}
        return replace(self, ranges=ordered)

    def suggest(self, trial: BaseTrial) -> Params:
        """Ask an Optuna trial for a value of each parameter that applies."""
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

    def point_among(self, values: Params) -> Params | None:
        """Those of `values` that apply, if they make a whole point of this space."""
        point: Params = {}
        for name, range_ in self.ranges.items():
            if self._applies(name, point):
                is_number = type(values.get(name)) in (int, float)
                is_of_its_kind = is_number or (name in values and isinstance(range_, Choice))
                if not (is_of_its_kind and contains(range_, values[name])):
                    return None
                point[name] = _nearest(range_, values[name])
        return point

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
        return parent in chosen and chosen[parent] in values


def contains(values: BaseDistribution, value: Any) -> bool:
    """Whether `value` is among the choices, or within the range and on one of its steps."""
    try:
        number = values.to_internal_repr(value)
    except ValueError:
        return False
    if not isinstance(values, Float | Int):
        return True
    steps = (number - values.low) / values.step if values.step else 0
    return values.low <= number <= values.high and abs(steps - round(steps)) < _STEP_TOLERANCE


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
    steps = round((inside - values.low) / values.step)
    return min(values.low + steps * values.step, values.high)
