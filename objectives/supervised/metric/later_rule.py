"""Costs or a least precision that a study is given after it has begun. They change its decisions only."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ....algorithms.statistics import thresholds
from ....algorithms.statistics.jackknife import System
from ....algorithms.statistics.metrics import METRICS, Metric
from ...errors import InputError
from ..data.target import Target
from ..settings import SupervisedSettings
from .costs import cost_matrix

S = TypeVar("S", bound=SupervisedSettings)

_OF_THE_SEARCH = ("metric", "direction", "costs", "min_precision", "positive")


def as_later_rule(settings: SupervisedSettings, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The changes by which a study that was searched otherwise takes up these costs, or this precision.

    If neither is asked for, it keeps the later rule that it has.
    """
    stored = settings.with_defaults(stored)
    asked = [settings.costs, settings.min_precision]
    is_nameable = isinstance(stored["metric"], str)  # A function from Python is not at hand.
    if not any([*asked, settings.later_costs, settings.later_min_precision]):
        return {name: stored[name] for name in ("later_costs", "later_min_precision") if stored[name]}
    if not (any(asked) and is_nameable) or asked == [stored["costs"], stored["min_precision"]]:
        return {}
    if settings.positive not in (None, stored["positive"]):
        return {}  # The search's scores may rest on that, so it is refused as a change.
    later = {"later_costs": settings.costs, "later_min_precision": settings.min_precision}
    return later | {name: stored[name] for name in _OF_THE_SEARCH}


def later_rule(settings: S, scorer: Metric, target: Target) -> tuple[Metric | None, S]:
    """The metric to decide by, if any; and the settings with its costs as a matrix."""
    costs = settings.later_costs
    precision = settings.later_min_precision
    if costs is None and precision is None:
        return None, settings
    if costs is not None and precision is not None:
        raise InputError("--costs and --min-precision are two ways to decide. Give one.")
    if not (target.classes and settings.calibrate):
        raise InputError("--costs and --min-precision are for a study of classes, without --no-calibrate.")
    if costs is not None:
        costs = cost_matrix(costs, target, scorer.positive)
        rule = replace(METRICS["cost"], positive=scorer.positive, costs=costs)
        return rule, replace(settings, later_costs=costs)
    if len(target.classes) != 2:
        raise InputError(f"--min-precision is for two classes, and there are {len(target.classes)}.")
    if not 0 < (precision or 0) < 1:
        raise InputError(f"--min-precision lies between 0 and 1, unlike {precision}.")
    rule = replace(METRICS["recall"], positive=scorer.positive, min_precision=precision)
    return rule, settings


def decided_by(rule: Metric, shipped: System) -> System:
    """The same outputs, under the decision that serves `rule` best out of fold."""
    assert shipped.elsewhere
    y, outputs, weights = shipped.elsewhere
    return replace(shipped, metric=thresholds.tuned(rule, np.asarray(y), outputs, weights))
