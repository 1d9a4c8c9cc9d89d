"""Any scikit-learn estimator or pipeline, with a space, as a contender."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from optuna.distributions import BaseDistribution

from .. import sources
from ..contender import Run
from ..errors import InputError, require_known, require_name
from ..predictors.base import Predictor
from ..predictors.estimator import Fitted
from ..public import Public
from ..space import Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family
from .dense import design_or_sparse
from .estimator_space import EstimatorSpace


def _weights_keyword(estimator: Any) -> str:
    """The keyword under which the estimator's `fit` takes the rows' weights; empty if it takes none."""
    from sklearn.utils.validation import has_fit_parameter

    steps = getattr(estimator, "steps", None)
    if not steps:
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else ""
    name, last = steps[-1]
    keyword = _weights_keyword(last)
    if not keyword:
        return ""
    return f"{name}__{keyword}"


class Estimator(Family, Public):
    """Your own scikit-learn estimator or pipeline, to race among the `models` of an `objectives.Table`.

    Classes reach the estimator as 0, 1, ... in sorted order, and the labels in a `class_weight` or a
    `pos_label` are translated to match. Only bakeoff calls this class's methods.

    Args:
        estimator (estimator): An unfitted classifier, regressor or pipeline. Its own settings are tried
            first.
        space (dict, optional): The parameters to tune, named as for `set_params`. Each has an
            `objectives.Float`, `Int` or `Choice`, a SciPy distribution or a list of choices. Default: nothing
            is tuned.
        name (str, optional): Its name on the leaderboard. Default: the name of its class, or of the class of
            a pipeline's last step.
        encode (bool, optional): True gives it an array of standardised numbers, with gaps filled and
            categories one-hot. False gives it the table's own columns. Default: False for a pipeline, and
            True otherwise.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> from bakeoff import objectives, studies
        >>> space = {"n_neighbors": objectives.Int(1, 20)}
        >>> near = objectives.Estimator(KNeighborsClassifier(), space, name="near")
        >>> problem = objectives.Table(*load_wine(return_X_y=True), models=[near])
        >>> studies.tune(problem, trials=1, workers=0, progress=False).best_params
        {'n_neighbors': 5}
    """

    _in_help = ()
    knows_defaults = True
    takes_sparse = True
    keeps_decisions = True
    has_users_space = True
    _is_known_to_load = False

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, BaseDistribution | Sequence[Any]] | None = None,
        *,
        name: str | None = None,
        encode: bool | None = None,
    ) -> None:
        from sklearn.pipeline import Pipeline

        if not hasattr(estimator, "get_params") or isinstance(estimator, type):
            raise InputError(f"Expected a scikit-learn estimator such as Ridge(), not {estimator!r}.")
        is_pipeline = isinstance(estimator, Pipeline)
        self.estimator = estimator
        if not name:
            last = estimator[-1] if is_pipeline else estimator
            name = type(last).__name__
        self.name = name
        require_name("contender", self.name)
        self.takes_columns = is_pipeline if encode is None else not encode
        self._weights_keyword = _weights_keyword(estimator)
        self.takes_weights = bool(self._weights_keyword)
        _check_space(self.name, estimator, space or {})
        self._space = EstimatorSpace(space or {})

    def needs_calibration(self, params: Params) -> bool:
        return not hasattr(self._configured(params, seed=0), "predict_proba")

    @property
    def fingerprint(self) -> str:
        from sklearn.base import clone

        return sources.fingerprint(clone(self.estimator))

    @property
    def choices_fingerprint(self) -> str:
        return sources.fingerprint(self._space.choices)

    def space(self, shape: Shape) -> Space:
        from sklearn.utils import get_tags

        kind = None
        if hasattr(self.estimator, "__sklearn_tags__"):
            kind = get_tags(self.estimator).estimator_type
        wrong_kind = "regressor" if shape.classes else "classifier"
        if kind == wrong_kind:
            read_as = "classes" if shape.classes else "numbers"
            raise InputError(
                f"{self.name} is a {kind}, but the target was read as {read_as}. "
                "Give another estimator, or set the task."
            )
        return Space(self._space.ranges)

    def starts(self, shape: Shape) -> Sequence[Params]:
        """The estimator's own settings, where the space can hold them."""
        return [self._space.settings_of(self.estimator)]

    def _configured(self, params: Params, seed: int) -> Any:
        """An unfitted copy with a trial's `params`, and with `seed` for each `random_state` that is unset."""
        from sklearn.base import clone

        model: Any = clone(self.estimator)
        unseeded = {
            name: seed
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        }
        copies: Any = clone(self._space.chosen(params), safe=False)
        return model.set_params(**unseeded).set_params(**copies)

    def fit(self, train: Rows, params: Params, run: Run, seed: int = 0) -> Predictor:
        model = self._configured(params, seed)
        _translate_labels(model, train.shape.labels)
        if self.takes_columns:
            design = None
            columns = train.values
        else:
            design, columns = design_or_sparse(train)
        weights = {}
        if train.weights is not None:
            weights[self._weights_keyword] = train.weights
        model.fit(columns, train.y, **weights)
        fitted = Fitted.of(model, design, train)
        if not self._is_known_to_load:  # Better a failed first trial than a verdict without its model.
            fitted.state()
            self._is_known_to_load = True
        return fitted

    @cached_property
    def own_classes(self) -> list[str]:  # pyright: ignore[reportIncompatibleMethodOverride]
        from ..predictors import skops_format

        return skops_format.types_to_trust([self.estimator, list(self._space.choices.values())])


def _translate_labels(model: Any, labels: Sequence[Any]) -> None:
    """Replace the labels in each `class_weight` and `pos_label` by the codes that the model is fitted to."""
    codes = {label: code for code, label in enumerate(labels)}
    for name, given in model.get_params().items():
        if name.endswith("class_weight") and isinstance(given, dict) and given.keys() <= codes.keys():
            weights = {codes[label]: weight for label, weight in given.items()}
            model.set_params(**{name: weights})
        elif name.endswith("pos_label") and isinstance(given, str) and given in codes:
            model.set_params(**{name: codes[given]})


def _check_space(name: str, estimator: Any, space: Mapping[str, Any]) -> None:
    for parameter, values in space.items():
        is_of_searched_step = any(parameter.startswith(f"{step}__") for step in space)
        if not is_of_searched_step:  # Else a new step may have it.
            require_known(f"parameter of {name} named", parameter, estimator.get_params())
        is_pair = isinstance(values, tuple) and len(values) == 2
        if is_pair and all(type(value) in (int, float) for value in values):
            raise InputError(
                f"The space of {parameter}, {values!r}, could be a range or two choices. "
                f"Write objectives.Float{values!r}, objectives.Int{values!r} or {list(values)!r}."
            )
