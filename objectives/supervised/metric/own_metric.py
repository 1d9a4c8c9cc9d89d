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
from typing import Any, NamedTuple

import numpy as np

from ....algorithms.statistics.metrics import Metric
from ...errors import InputError, require_known
from ...predictors.estimator import Fitted
from ..data.target import Target
from .scorers import Predicted, PredictedForRows, ScorerContext, with_rows

_MIN_GAIN_OF_A_CONSTANT = 0.15
"""Over random predictions, as a share of what right ones gain. Beyond it, the gain shows the direction."""


def function_in_file(file: Path, name: str) -> Callable[..., Any]:
    """Run the user's file, and return its function of that name."""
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
        self.given = given
        self._classes = np.array(target.classes)
        self._is_weighted = target.weights is not None
        parameters = inspect.signature(given).parameters
        first, second, *_ = [*parameters, "", ""]
        required = [
            parameter.name
            for parameter in parameters.values()
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.default is parameter.empty
        ]
        self.is_scorer = first == "estimator" or len(set(required) - {"sample_weight"}) == 3
        # As scikit-learn names them: y_proba and y_score.
        hint = re.search("prob|score", second) or re.search("auc|brier|log_?loss", name)
        self.wants_probabilities = bool(hint)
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
        """The class whose probabilities the function is given, or None if it is given anything else."""
        if len(self._classes) == 2 and self.wants_probabilities and not self.is_scorer:
            return np.sort(self._classes)[self.event]
        return None

    def for_fit(self, fitted: Callable[[], Fitted]) -> "OwnFunction":
        bound = copy.copy(self)
        bound.fitted = cache(fitted)
        return bound

    def __call__(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        scores = np.full(len(weights), np.nan)
        has_rows = not self.takes_rows or getattr(y, "rows", None) is not None
        for place, weighting in enumerate(weights):
            try:
                with warnings.catch_warnings(action="ignore"):  # As of a precision where nothing is flagged.
                    scores[place] = float(self._score(metric, y, outputs, weighting))
            except Exception as error:
                # Among many weightings, one may lack a class, and its score is then just undefined.
                if len(weights) == 1 and has_rows:
                    hint = ""
                    if "sample_weight" in str(error):
                        hint = " With --weight it must take sample_weight."
                    cause = f"{type(error).__name__}: {error}"
                    raise InputError(f"The metric {metric.name} failed: {cause}.{hint}") from error
        return scores

    def _score(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> Any:
        if self._is_weighted:
            rows = np.flatnonzero(weights > 0)
            options = {"sample_weight": weights[rows]}
        else:  # The function may take no weights, so rows are repeated instead.
            rows = np.repeat(np.arange(len(y)), np.round(weights).astype(int))
            options = {}
        classes = self._classes
        labels = np.asarray(y)[rows]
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
            probabilities = model.predict_proba()
            if len(classes) == 2:
                probabilities = probabilities[:, self.event]
            score = self.given(truth, probabilities, **options)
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
    """The user's function as a metric.

    It is tried on `rows` at once. That also shows its direction: which way perfect predictions lie.
    """
    if not callable(given):
        raise InputError(f"The metric must be a name, a function or a scikit-learn scorer, not {given!r}.")
    function = OwnFunction(given, name, target, context)
    metric = Metric(name, name, "numbers", "gain", function, is_slow=True)
    if function.event_label is not None:
        function.event = _event(metric, function, direction, target, rows, positive)
    scores = _probe_scores(metric, target, rows)
    if not (direction or function.is_scorer):
        if scores.perfect == scores.random:
            raise InputError(
                f"The metric {name} scores perfect and random predictions alike. Give --direction."
            )
        direction = "minimize" if scores.perfect < scores.random else "maximize"
    if not target.classes:
        takes = "numbers"
    elif function.took_labels:
        takes = "labels"
    else:
        takes = "probabilities"
    scale = "loss" if direction == "minimize" else "gain"
    return replace(metric, takes=takes, scale=scale)


class _ProbeScores(NamedTuple):
    """A metric's scores for three kinds of predictions. Messages show these names."""

    perfect: float
    random: float
    constant: float


def _probe_scores(metric: Metric, target: Target, rows: np.ndarray) -> _ProbeScores:
    """Raises `InputError` unless the metric gives a number for each kind of predictions."""
    y = target.y[rows]
    perfect = _nearly_perfect(y, len(target.classes))

    def score_of(outputs: np.ndarray) -> float:
        return metric(with_rows(y, rows), outputs, target.weights_of(rows))

    probes = [perfect, _shuffled(perfect), _constant(perfect)]
    scores = _ProbeScores(*map(score_of, probes))
    for kind, score in scores._asdict().items():
        if np.isnan(score) or (kind != "perfect" and np.isinf(score)):
            raise InputError(
                f"The metric {metric.name} gives {score} for {kind} predictions. It must give a number."
            )
    return scores


def _nearly_perfect(y: np.ndarray, classes: int) -> np.ndarray:
    """Not quite perfect, since a metric may take the logarithm of a prediction."""
    if classes:
        return 0.98 * np.eye(classes)[y] + 0.02 / classes
    return (y + 1e-6 * (y.mean() - y))[:, None]


def _shuffled(outputs: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(outputs)


def _constant(outputs: np.ndarray) -> np.ndarray:
    return np.tile(outputs.mean(axis=0), (len(outputs), 1))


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
    y = target.y[rows]
    weights = target.weights_of(rows)
    right = (1 - 2e-3) * np.eye(2)[y] + 1e-3
    right_but_timid = 0.4 + 0.2 * right
    probes = [right, _shuffled(right), _constant(right), right_but_timid]

    def scores_for(event: int) -> list[float]:
        function.event = event
        return [metric(y, outputs, weights) for outputs in probes]

    earlier, *_ = scores_for(0)
    later, at_random, constant, timid = scores_for(1)

    sign = {"maximize": 1, "minimize": -1}.get(direction or "", 0)
    # A metric that heeds the probabilities, and not just their order, prefers a constant to wild guesses.
    heeds_probabilities = timid != later
    least_gain = _MIN_GAIN_OF_A_CONSTANT * abs(later - at_random)
    if not sign and heeds_probabilities and abs(constant - at_random) > least_gain:
        sign = int(np.sign(constant - at_random))
    is_named = positive is not None and target.place_of(positive) == np.argsort(target.classes)[0]
    if not sign and (is_named or (earlier == 1 and later != 0)):
        sign = 1
    return 0 if sign * (earlier - later) > 0 else 1
