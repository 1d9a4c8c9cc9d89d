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
    """A user's space as Optuna's ranges, and the way back from a trial's parameters to the user's objects."""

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
            if not isinstance(values, BaseDistribution):
                values = self._choice(name, values)
            self.ranges[name] = values

    @property
    def choices(self) -> dict[str, list[Any]]:
        """The objects that each parameter can take; none for a range."""
        return {name: list(self.objects.get(name, {}).values()) for name in self.ranges}

    def chosen(self, params: Params) -> Params:
        """A trial's parameters as `set_params` takes them."""
        chosen = {}
        for name in self.ranges:
            if name in params:
                objects = self.objects.get(name, {})
                chosen[name] = objects.get(params[name], params[name])
        return chosen

    def settings_of(self, estimator: Any) -> Params:
        """The estimator's own settings, where they are of a kind that the space holds."""
        settings = estimator.get_params()
        stored = {name: _finite(label(settings[name])) for name in self.ranges if name in settings}
        return {
            name: value
            for name, value in stored.items()
            if isinstance(self.ranges[name], Choice) or isinstance(value, int | float)
        }

    def _choice(self, name: str, values: Any) -> Choice:
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise InputError(
                f"The space of {name} must be a Float, an Int, a SciPy distribution or a list of choices, "
                f"not {values!r}."
            )
        values = list(values)
        stored = map(_finite, labels(values))
        self.objects[name] = dict(zip(stored, values, strict=True))
        return Choice(list(self.objects[name]))


def _finite(stored: Any) -> Any:
    """NaN and infinity become text, since a study's spec is strict JSON."""
    if isinstance(stored, float) and not math.isfinite(stored):
        return repr(stored)
    return stored


def _from_scipy(distribution: Any) -> Any:
    """A range where the distribution is flat; otherwise a list of its likely values."""
    family = getattr(distribution, "dist", None)
    kind = getattr(family, "name", None)
    if kind in ("uniform", "loguniform", "reciprocal"):
        low, high = map(float, distribution.support())
        return Float(low, high, log=kind != "uniform" and low > 0)
    if kind == "randint":
        low, high = map(int, distribution.support())
        return Int(low, high)
    if hasattr(distribution, "xk"):
        return distribution.xk[distribution.pk > 0]
    if hasattr(distribution, "ppf"):
        dtype = int if hasattr(distribution, "pmf") else float
        return np.unique(distribution.ppf(_QUANTILES).astype(dtype))
    return _distinct_draws(distribution)


def _distinct_draws(distribution: Any) -> list[Any]:
    generator = np.random.RandomState(0)
    drawn = [distribution.rvs(random_state=generator) for _ in range(_DRAWS)]
    distinct = list({repr(value): value for value in drawn}.values())
    if all(isinstance(value, int | float | np.number) for value in distinct):
        return sorted(distinct)
    return distinct
