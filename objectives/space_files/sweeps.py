"""The parameters of a Weights & Biases sweep, rewritten as ours."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

KEYS = frozenset({"value", "values", "min", "max", "distribution"})
_SIGMAS = 3
"""A normal distribution becomes the range of so many standard deviations either way."""
_MAX_CHOICES = 64
_SHAPES = {"uniform", "log_uniform", "log_uniform_values", "inv_log_uniform", "inv_log_uniform_values"}
_SHAPES |= {"normal", "log_normal"}
_OPTIONS = {"probabilities", "q", "mu", "sigma"}


def is_sweep(table: Mapping[str, Any]) -> bool:
    """Whether a table has a sweep's `parameters` block, and not a parameter of that name."""
    block = table.get("parameters")
    return isinstance(block, Mapping) and all(isinstance(entry, Mapping) for entry in block.values())


def metric_of(table: Mapping[str, Any]) -> dict[str, str]:
    """A sweep's metric, with its `name` and its `goal` where it gives them."""
    if not is_sweep(table):
        return {}
    metric = table.get("metric")
    if not isinstance(metric, Mapping):
        return {}
    return {key: str(value) for key, value in metric.items() if value}


def translated(written: Mapping[str, Any]) -> dict[str, Any]:
    """A sweep's parameter as `ranges.range_of` reads it.

    Raises `ValueError` or `TypeError`, with the end of a sentence.
    """
    if unknown := written.keys() - KEYS - _OPTIONS:
        raise ValueError(f"a sweep's parameter has no {min(map(str, unknown))}. Name a distribution.")
    if "value" in written:
        return {"choices": [written["value"]]}
    if "values" in written:
        return {"choices": written["values"]}
    are_whole = all(isinstance(written.get(end), int) for end in ("min", "max"))
    default = "int_uniform" if are_whole else "uniform"
    distribution = str(written.get("distribution", default))
    if distribution == "int_uniform":
        low, high = _ends(written, "uniform")
        return {"low": math.ceil(low), "high": math.floor(high)}
    shape = distribution.removeprefix("q_")
    if shape not in _SHAPES:
        raise ValueError(f"there is no range for the distribution {distribution}.")
    low, high = _ends(written, shape)
    is_log = "log" in shape
    if distribution.startswith("q_"):  # A quantised distribution takes only multiples of q.
        return _multiples(low, high, written.get("q", 1), is_log=is_log)
    return {"low": float(low), "high": float(high), "log": is_log}


def _ends(written: Mapping[str, Any], shape: str) -> tuple[float, float]:
    if shape.endswith("normal"):
        middle = written.get("mu", 0)
        spread = _SIGMAS * written.get("sigma", 1)
        low = middle - spread
        high = middle + spread
    elif all(isinstance(written.get(end), int | float) for end in ("min", "max")):
        low = written["min"]
        high = written["max"]
    else:
        raise ValueError("it needs a number for min and for max.")
    if shape == "inv_log_uniform":
        return math.exp(-high), math.exp(-low)
    if shape in ("log_uniform", "log_normal"):  # These give the logarithms of their ends.
        return math.exp(low), math.exp(high)
    return low, high


def _multiples(low: float, high: float, step: float, *, is_log: bool) -> dict[str, Any]:
    """The multiples of `step` between `low` and `high`, as a range or as choices."""

    def multiple(count: int) -> float:
        return round(count * step, 12)

    if step <= 0:
        raise ValueError("q must be above 0.")
    first = round(low / step)
    last = round(high / step)
    if not is_log:
        return {"low": multiple(first), "high": multiple(last), "step": step}
    first = max(first, 1)
    if step == 1:
        return {"low": first, "high": last, "log": True}
    # Optuna has no logarithmic range with a step.
    counts = np.unique(np.rint(np.geomspace(first, last, _MAX_CHOICES)).astype(int))
    return {"choices": list(map(multiple, counts.tolist()))}
