"""The space of an estimator's parameters, written as for bakeoff or for scikit-learn's searches."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution

from ..choices import label, labels
from ..errors import InputError
from ..space import Choice, Float, Int, Params

_QUANTILES = np.linspace(0.01, 0.99, 50)
_DRAWS = 200


class EstimatorSpace:
    def __init__(self, space: Mapping[str, Any]) -> None:
        self.ranges: dict[str, BaseDistribution] = {}
        self.objects: dict[str, dict[Any, Any]] = {}
        """Each list of choices, by the labels that Optuna stores for them."""
        for name, given in space.items():
            values = _from_scipy(given) if hasattr(given, "rvs") else given
            if isinstance(values, range) and len(values) > 1 and values.step > 0:
                values = Int(values[0], values[-1], step=values.step)
            if isinstance(values, Choice):
                values = values.choices
            self.ranges[name] = values if isinstance(values, BaseDistribution) else self._choice(name, values)

    @property
    def choices(self) -> dict[str, list[Any]]:
        """For each parameter; none for a range."""
        return {name: list(self.objects.get(name, {}).values()) for name in self.ranges}

    def chosen(self, params: Params) -> Params:
        """A trial's parameters as `set_params` takes them."""
        names = [name for name in self.ranges if name in params]
        return {name: self.objects.get(name, {}).get(params[name], params[name]) for name in names}

    def settings_of(self, estimator: Any) -> Params:
        """The estimator's own, where they are of a kind that the space holds."""
        own = estimator.get_params()
        found = {name: _finite(label(own[name])) for name in self.ranges if name in own}
        return {
            name: value
            for name, value in found.items()
            if isinstance(self.ranges[name], Choice) or isinstance(value, int | float)
        }

    def _choice(self, name: str, values: Any) -> Choice:
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise InputError(
                f"The space of {name} must be a Float, an Int, a SciPy distribution or a list of choices, "
                f"not {values!r}."
            )
        values = list(values)
        self.objects[name] = dict(zip(map(_finite, labels(values)), values, strict=True))
        return Choice(list(self.objects[name]))


def _finite(stored: Any) -> Any:
    """A study's spec is strict JSON."""
    return repr(stored) if isinstance(stored, float) and not math.isfinite(stored) else stored


def _from_scipy(distribution: Any) -> Any:
    """A range where it is flat; otherwise a list of its likely values."""
    kind = getattr(getattr(distribution, "dist", None), "name", None)
    if kind in ("uniform", "loguniform", "reciprocal"):
        low, high = map(float, distribution.support())
        return Float(low, high, log=kind != "uniform" and low > 0)
    if kind == "randint":
        low, high = map(int, distribution.support())
        return Int(low, high)
    if hasattr(distribution, "xk"):
        return distribution.xk[distribution.pk > 0]
    if hasattr(distribution, "ppf"):
        return np.unique(distribution.ppf(_QUANTILES).astype(int if hasattr(distribution, "pmf") else float))
    generator = np.random.RandomState(0)
    drawn = [distribution.rvs(random_state=generator) for _ in range(_DRAWS)]
    distinct = list({repr(each): each for each in drawn}.values())
    return (
        sorted(distinct) if all(isinstance(each, int | float | np.number) for each in distinct) else distinct
    )
