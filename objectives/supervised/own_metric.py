"""A user's own metric: a function of the truth and the predictions, or a scikit-learn scorer."""

import inspect
import re
import runpy
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...algorithms.statistics.metrics import Metric
from ..errors import InputError, require_known
from .target import Target

_TAKES_PROBABILITIES = re.compile("prob|score")
"""In the name of a function's second parameter, as in scikit-learn's `y_proba` and `y_score`."""
_PROBED_ROWS = 2000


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


@dataclass
class _Predicted:
    """Stands in for a fitted estimator, so that a scorer finds our outputs where it looks for them."""

    outputs: np.ndarray
    metric: Metric
    classes: np.ndarray
    gave_labels: bool = False

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.classes)

    def predict(self, _: Any = None) -> np.ndarray:
        self.gave_labels = True
        return self.classes[self.metric.decide(self.outputs)] if len(self.classes) else self.outputs[:, 0]

    def predict_proba(self, _: Any = None) -> np.ndarray:
        return self.outputs[:, np.argsort(self.classes)]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("classifier" if len(self.classes) else "regressor", TargetTags(required=True))


@dataclass
class OwnFunction:
    """A `Metric.function` that calls the user's once for each weighting, with the user's own labels."""

    given: Any
    classes: np.ndarray
    is_weighted: bool
    parameters: list[inspect.Parameter]
    took_labels: bool = field(default=False, init=False)

    @property
    def is_scorer(self) -> bool:
        positional = [each for each in self.parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
        required = [
            each for each in positional if each.default is each.empty and each.name != "sample_weight"
        ]
        return len(required) == 3 or (bool(positional) and positional[0].name == "estimator")

    def __call__(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as of a precision where a trial flags nothing.
            return np.array([self._score(metric, y, outputs, each) for each in weights])

    def _score(self, metric: Metric, y: np.ndarray, outputs: np.ndarray, weights: np.ndarray) -> float:
        counts = weights > 0 if self.is_weighted else np.round(weights).astype(int)
        rows = np.repeat(np.arange(len(y)), counts)
        options = {"sample_weight": weights[rows]} if self.is_weighted else {}
        truth = self.classes[y[rows]] if len(self.classes) else y[rows]
        model = _Predicted(outputs[rows].astype(np.float64), metric, self.classes)
        if self.is_scorer:
            score = self.given(model, model.outputs, truth, **options)
        elif (
            len(self.classes) and self.parameters[1:] and _TAKES_PROBABILITIES.search(self.parameters[1].name)
        ):
            chances = model.predict_proba()
            score = self.given(truth, chances[:, 1] if len(self.classes) == 2 else chances, **options)
        else:
            score = self.given(truth, model.predict(), **options)
        self.took_labels = model.gave_labels
        return float(score)


def own_metric(given: Any, name: str, direction: str | None, target: Target, rows: np.ndarray) -> Metric:
    """It is tried on `rows` at once. That also shows its direction: which way perfect predictions lie."""
    if not callable(given):
        raise InputError(f"The metric must be a name, a function or a scikit-learn scorer, not {given!r}.")
    parameters = list(inspect.signature(given).parameters.values())
    function = OwnFunction(given, np.array(target.classes), target.weights is not None, parameters)
    metric = Metric(name, name, "numbers", "gain", function, is_slow=True)
    rows = rows[np.argsort(target.y[rows], kind="stable")]
    rows = np.union1d(
        rows[:: len(rows) // _PROBED_ROWS + 1], rows[np.unique(target.y[rows], return_index=True)[1]][:200]
    )
    y = target.y[rows]
    perfect = (
        0.98 * np.eye(len(target.classes))[y] + 0.02 / len(target.classes) if target.classes else y[:, None]
    )
    probes = {
        "perfect": perfect,
        "random": np.random.default_rng(0).permutation(perfect),
        "constant": np.tile(perfect.mean(axis=0), (len(y), 1)),
    }
    scores = {}
    for kind, outputs in probes.items():
        try:
            scores[kind] = metric(y, outputs, target.weights_of(rows))
        except Exception as error:
            hint = " With --weight it must take sample_weight." if "sample_weight" in str(error) else ""
            raise InputError(f"The metric {name} failed: {type(error).__name__}: {error}.{hint}") from error
        if np.isnan(scores[kind]) or (kind != "perfect" and np.isinf(scores[kind])):
            raise InputError(
                f"The metric {name} gives {scores[kind]} for {kind} predictions. It must give a number."
            )
    if not (direction or function.is_scorer or scores["perfect"] != scores["random"]):
        raise InputError(f"The metric {name} scores perfect and random predictions alike. Give --direction.")
    is_loss = (
        direction == "minimize"
        if direction
        else not function.is_scorer and scores["perfect"] < scores["random"]
    )
    takes = "numbers" if not target.classes else "labels" if function.took_labels else "probabilities"
    return replace(metric, takes=takes, scale="loss" if is_loss else "gain")
