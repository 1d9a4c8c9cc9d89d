"""From what the user asked for to the metric that scores the rows."""

import os
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ....algorithms.statistics.metrics import METRICS, Metric
from ...errors import InputError, require_known
from ...problem import checked_directions
from ...settings import path_of
from ..data.target import Target
from ..settings import SupervisedSettings, metric_file
from .costs import cost_matrix
from .own_metric import function_in_file, own_metric
from .scorers import ScorerContext

S = TypeVar("S", bound=SupervisedSettings)

_OF_THE_RARER_CLASS = ("f1", "average_precision", "recall", "precision")


def scorer_for(settings: S, target: Target, rows: np.ndarray, context: ScorerContext) -> tuple[Metric, S]:
    """The metric, and the settings with what was inferred filled in. Only the labels of `rows` are read."""
    given = settings.metric
    if given is None:
        given = _implied_metric(settings, target)
    direction = settings.direction
    if direction:
        direction = checked_directions(direction)[0]
    in_file = metric_file(given)
    if in_file:
        path, name = in_file
        function = function_in_file(path, name)
        metric = own_metric(function, name, direction, target, rows, context, settings.positive)
        given = f"{path}:{name}"
    elif not isinstance(given, str):
        metric = own_metric(given, _name_of(given), direction, target, rows, context, settings.positive)
    elif given in METRICS:
        metric = _built_in(given, direction, target)
    else:
        from sklearn.metrics import get_scorer, get_scorer_names

        require_known("metric", given, _suiting(target), unlisted=[*METRICS, *get_scorer_names()])
        metric = own_metric(get_scorer(given), given, direction, target, rows, context)
    _require_options_to_suit(settings, given, target)

    positive = target.positive(settings.positive, rows, by_rarity=given in _OF_THE_RARER_CLASS)
    metric = replace(metric, positive=(settings.decisions or {}).get("positive", positive))
    costs = None
    if settings.costs is not None:
        costs = cost_matrix(settings.costs, target, metric.positive)
    costs_file = path_of(settings.costs)
    if costs_file and os.path.isfile(costs_file):  # noqa: PTH113
        settings = replace(settings, costs_file=str(costs_file))
    metric = replace(metric, costs=costs, min_precision=settings.min_precision)
    if settings.quantile is not None:
        metric = replace(metric, quantile=settings.quantile, label=f"{metric.label} at {settings.quantile:g}")
    return metric, replace(settings, metric=given, costs=costs)


def _implied_metric(settings: SupervisedSettings, target: Target) -> str:
    """The metric that another option calls for, or else the task's usual one."""
    if settings.costs is not None:
        return "cost"
    if settings.min_precision is not None:
        return "recall"
    if settings.quantile is not None:
        return "pinball"
    if target.classes:
        return "log_loss"
    if target.exposure is not None:
        return "poisson"
    return "rmse"


def _suiting(target: Target) -> list[str]:
    """The names of the built-in metrics for the target's task."""
    return [metric.name for metric in METRICS.values() if metric.for_classes == bool(target.classes)]


def _built_in(name: str, direction: str | None, target: Target) -> Metric:
    if name not in _suiting(target):
        raise InputError(
            f"The metric {name} does not suit a {target.task} task. "
            f"Choose from {', '.join(_suiting(target))}, or set --task."
        )
    metric = METRICS[name]
    if direction and (direction == "minimize") != (metric.sign == 1):
        raise InputError(f"One does not {direction} {name}. Leave out --direction.")
    if name in ("rmsle", "poisson") and target.y.min() < 0:
        raise InputError(
            f"{name} takes logarithms, and {target.name!r} has negative values. Use rmse or mae."
        )
    if name == "mape" and not target.y.all():
        raise InputError(f"mape divides by {target.name!r}, which is 0 in some rows. Use mae or rmsle.")
    return metric


def _require_options_to_suit(settings: SupervisedSettings, given: Any, target: Target) -> None:
    shares = [
        ("--min-precision", settings.min_precision, "recall"),
        ("--quantile", settings.quantile, "pinball"),
    ]
    for option, share, metric in shares:
        if share is None:
            continue
        if given != metric:
            raise InputError(f"{option} goes with --metric {metric}, and with no other.")
        if not 0 < share < 1:
            raise InputError(f"{option} must lie between 0 and 1, unlike {share}.")
    if settings.costs is not None and given != "cost":
        raise InputError("--costs goes with --metric cost, and with no other.")
    if target.exposure is not None and given != "poisson":
        raise InputError("--exposure goes with --metric poisson, and with no other.")
    if settings.min_precision and not settings.calibrate:
        raise InputError("--min-precision needs a tuned threshold. Leave out --no-calibrate.")
    if given == "cost" and settings.costs is None:
        raise InputError("The metric cost needs --costs, such as fp=1,fn=50.")
    for_two_classes = {"--positive": settings.positive, "--min-precision": settings.min_precision}
    for option, value in for_two_classes.items():
        if value is not None and target.task != "binary":
            raise InputError(f"{option} is for two classes, and the task is {target.task}.")


def _name_of(given: Any) -> str:
    """The name of a function, or of the function in a scorer."""
    function = getattr(given, "func", given)
    name = getattr(function, "__name__", None)
    if not name:  # A scorer shows as `make_scorer(f1_score, ...)`.
        _, _, arguments = repr(given).partition("(")
        name = arguments.split(",")[0]
    return name if name.isidentifier() else "score"
