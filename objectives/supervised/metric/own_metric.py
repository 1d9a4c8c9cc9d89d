"""A user's own metric: a function of the truth and the predictions, or a scikit-learn scorer."""

import copy
import inspect
import re
import runpy
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ....algorithms.statistics.metrics import Metric
from ...errors import InputError, require_known
from ...predictors.estimator import Fitted
from ..data.target import Target
from .scorers import Predicted, PredictedForRows, ScorerContext, with_rows


def function_in_file(file: Path, name: str) -> Callable[..., Any]:
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    if str(file.parent) not in sys.path:  # It may import its neighbours, in a worker too.
        sys.path.append(str(file.parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        raise InputError(f"Importing {file} failed: {type(error).__name__}: {error}") from error
    require_known(f"function in {file.name} named", name, [key for key in names if callable(names[key])])
    return names[name]


class OwnFunction:
    """A `Metric.function` that calls the user's once for each weighting, with the user's own labels."""

    def __init__(self, given: Any, name: str, target: Target, context: ScorerContext) -> None:
        self.given, self._classes = given, np.array(target.classes)
        self._is_weighted = target.weights is not None
        parameters = inspect.signature(given).parameters
        first, second, *_ = *parameters, "", ""
        required = [
            key
            for key, each in parameters.items()
            if each.kind == each.POSITIONAL_OR_KEYWORD and each.default is each.empty
        ]
        self.is_scorer = first == "estimator" or len(set(required) - {"sample_weight"}) == 3
        # As scikit-learn names them: y_proba and y_score.
        sign = re.search("prob|score", second) or re.search("auc|brier|log_?loss", name)
        self.wants_probabilities = bool(sign)
        self.takes_rows = self.is_scorer and not type(given).__module__.startswith("sklearn.")
        """scikit-learn's own scorers only ask for predictions."""
        self.context = context
        self.fitted: Callable[[], Fitted] | None = None
        """Gives the user's estimator whose outputs are scored, where that is known."""
        self.took_labels = False
        self.event = 1
        """Of two classes in sorted order, the one whose probability it is given."""

    @property
    def event_label(self) -> Any:
        """None unless it is given one class's probabilities."""
        gets_one = len(self._classes) == 2 and self.wants_probabilities and not self.is_scorer
        return np.sort(self._classes)[self.event] if gets_one else None

    def for_fit(self, fitted: Callable[[], Fitted]) -> "OwnFunction":
        bound = copy.copy(self)
        bound.fitted = cache(fitted)
        return bound

    def __call__(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        scores = np.full(len(weights), np.nan)
        has_rows = not self.takes_rows or getattr(y, "rows", None) is not None
        for at, each in enumerate(weights):
            try:
                with warnings.catch_warnings(action="ignore"):  # As of a precision where nothing is flagged.
                    scores[at] = float(self._score(metric, y, outputs, each))
            except Exception as error:
                if (
                    len(weights) == 1 and has_rows
                ):  # Among many, one may lack a class, and is then just undefined.
                    hint = " With --weight it must take sample_weight." * ("sample_weight" in str(error))
                    cause = f"{type(error).__name__}: {error}"
                    raise InputError(f"The metric {metric.name} failed: {cause}.{hint}") from error
        return scores

    def _score(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> Any:
        copies = weights > 0 if self._is_weighted else np.round(weights).astype(int)
        rows = np.repeat(np.arange(len(y)), copies)
        options = {"sample_weight": weights[rows]} if self._is_weighted else {}
        classes, labels = self._classes, np.asarray(y)[rows]
        truth = classes[labels] if len(classes) else labels
        model = Predicted(outputs[rows].astype(np.float64), metric, classes)
        if self.takes_rows:
            places = getattr(y, "rows", None)
            X = None if places is None else self.context.rows(places[rows])
            model = PredictedForRows(model, X, self.context, self.fitted)
            score = self.given(model, X, truth, **options)
        elif self.is_scorer:
            score = self.given(model, model.outputs, truth, **options)
        elif len(classes) and self.wants_probabilities:
            score = self.given(
                truth, model.predict_proba()[:, self.event if len(classes) == 2 else ...], **options
            )
        else:
            score = self.given(truth, model.predict(), **options)
        self.took_labels = model.gave_labels
        return score


def own_metric(
    given: Any,
    name: str,
    direction: str | None,
    target: Target,
    rows: np.ndarray,
    context: ScorerContext,
    positive: Any = None,
) -> Metric:
    """It is tried on `rows` at once. That also shows its direction: which way perfect predictions lie."""
    if not callable(given):
        raise InputError(f"The metric must be a name, a function or a scikit-learn scorer, not {given!r}.")
    function, y, classes = OwnFunction(given, name, target, context), target.y[rows], len(target.classes)
    metric = Metric(name, name, "numbers", "gain", function, is_slow=True)
    if function.event_label is not None:
        function.event = _event(metric, function, direction, target, rows, positive)
    # Not quite perfect, since a metric may take the logarithm of a prediction.
    perfect = 0.98 * np.eye(classes)[y] + 0.02 / classes if classes else (y + 1e-6 * (y.mean() - y))[:, None]
    probes = {
        "perfect": perfect,
        "random": np.random.default_rng(0).permutation(perfect),
        "constant": np.tile(perfect.mean(axis=0), (len(y), 1)),
    }
    scores = {
        kind: metric(with_rows(y, rows), outputs, target.weights_of(rows)) for kind, outputs in probes.items()
    }
    for kind, score in scores.items():
        if np.isnan(score) or (kind != "perfect" and np.isinf(score)):
            raise InputError(
                f"The metric {name} gives {score} for {kind} predictions. It must give a number."
            )
    if not (direction or function.is_scorer):
        if scores["perfect"] == scores["random"]:
            raise InputError(
                f"The metric {name} scores perfect and random predictions alike. Give --direction."
            )
        direction = "minimize" if scores["perfect"] < scores["random"] else "maximize"
    takes = "numbers" if not classes else "labels" if function.took_labels else "probabilities"
    return replace(metric, takes=takes, scale="loss" if direction == "minimize" else "gain")


def _event(
    metric: Metric,
    function: OwnFunction,
    direction: str | None,
    target: Target,
    rows: np.ndarray,
    positive: Any,
) -> int:
    """Of two classes in sorted order, the one whose probability the function is written for.

    It is the one with which right predictions score better. Where it is not known which way is better,
    it is the later class, as in scikit-learn, unless the other is named or alone scores 1.
    """
    y, weights = target.y[rows], target.weights_of(rows)
    right = (1 - 2e-3) * np.eye(2)[y] + 1e-3
    probes = (
        right,
        np.random.default_rng(0).permutation(right),
        np.tile(right.mean(axis=0), (len(y), 1)),
        0.4 + 0.2 * right,
    )
    scores = []
    for event in 0, 1:
        function.event = event
        scores.append([metric(y, each, weights) for each in probes])
    (earlier, *_), (later, at_random, constant, timid) = scores

    sign = {"maximize": 1, "minimize": -1}.get(direction or "", 0)
    # A metric that heeds the probabilities, and not just their order, prefers a constant to wild guesses.
    if not sign and timid != later and abs(constant - at_random) > 0.15 * abs(later - at_random):
        sign = int(np.sign(constant - at_random))
    is_named = positive is not None and target.place_of(positive) == np.argsort(target.classes)[0]
    if not sign and (is_named or (earlier == 1 and later != 0)):
        sign = 1
    return 0 if sign * (earlier - later) > 0 else 1
