"""A user's fitted estimator or pipeline."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from ..errors import InputError
from .base import Predictor
from .dense import for_all_classes

_CHECKED_ROWS = 100
_ROWS_TO_FIND_A_RULE = 1000
_LEAST_PROBABILITY = 1e-300
_LEAST_CALIBRATED = 1e-4
_NAMED_BY_ITS_RULE = 30.0
"""The log odds of the class that an estimator names by a rule of its own."""


@dataclass(frozen=True)
class Fitted(Predictor):
    kind = "estimator"
    holds_training_rows = True
    estimator: Any
    design: DesignMatrix | None
    classes: int
    is_as_given: bool = False
    """False where a temperature is applied to the estimator's probabilities."""
    scores_its_rule: bool = False
    """Whether the classes that `predict` names are scored, in place of probabilities.

    That is so where the metric takes classes, and `predict` need not name the likeliest class.
    """
    _examples: Any = field(default=None, repr=False, compare=False)
    """Rows on which a stored copy must predict the same."""

    @classmethod
    def of(cls, estimator: Any, design: DesignMatrix | None, train: Any) -> Self:
        step = len(train) // _ROWS_TO_FIND_A_RULE + 1
        rows = _by_position(train.values)[::step]
        examples = _by_position(rows)[:_CHECKED_ROWS].copy()
        plain = cls(estimator, design, train.shape.classes, is_as_given=True, _examples=examples)
        has_rule = train.shape.scores_labels and plain._has_own_rule(rows)
        return replace(plain, scores_its_rule=has_rule)

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        if not self.classes:
            return np.asarray(self.estimator.predict(self._inputs(values)), np.float64).reshape(-1, 1)
        if self.scores_its_rule:
            return _NAMED_BY_ITS_RULE * np.eye(self.classes)[self.named_classes(values)]
        return self.log_odds(values)

    def named_classes(self, values: Any) -> np.ndarray:
        return np.asarray(self.estimator.predict(self._inputs(values))).ravel().astype(int)

    def log_odds(self, values: Any) -> np.ndarray:
        model = self.estimator
        rows = self._inputs(values)
        if hasattr(model, "predict_proba"):
            least = _LEAST_PROBABILITY if self.is_as_given else _LEAST_CALIBRATED
            scores = np.log(np.maximum(np.asarray(model.predict_proba(rows), np.float64), least))
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(rows)
        else:
            scores = 1.0 * (np.asarray(model.predict(rows))[:, None] == model.classes_)
        if scores.ndim == 1:  # One margin for two classes.
            scores = np.column_stack([0 * scores, scores])
        return for_all_classes(scores, np.asarray(model.classes_).tolist(), self.classes)

    def state(self) -> dict[str, Any]:
        from . import skops_format

        stored, opened = skops_format.dumped_and_opened(self.estimator)
        if self._examples is not None:
            self._require_the_same(opened)
        design = asdict(self.design) if self.design else None
        return {
            "skops": stored,
            "design": design,
            "classes": self.classes,
            "is_as_given": self.is_as_given,
            "scores_its_rule": self.scores_its_rule,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        from . import skops_format

        estimator = skops_format.loads(state["skops"], trust)
        design = DesignMatrix(**state["design"]) if state["design"] else None
        return cls(
            estimator,
            design,
            state["classes"],
            is_as_given=state.get("is_as_given", False),
            scores_its_rule=state.get("scores_its_rule", False),
        )

    def _inputs(self, values: Any) -> Any:
        return self.design(values) if self.design else values

    def _has_own_rule(self, values: Any) -> bool:
        """Whether the estimator's `predict` may name another class than the likeliest."""
        last = self.estimator
        if hasattr(last, "steps"):
            last = last.steps[-1][1]
        # On its training rows, a model may be too sure for its threshold to show.
        if hasattr(last, "threshold") or hasattr(last, "best_threshold_"):
            return True
        likeliest = self.log_odds(values).argmax(axis=1)
        return bool(np.any(likeliest != self.named_classes(values)))

    def _require_the_same(self, opened: Any) -> None:
        """Refuse to store an estimator whose `opened` copy predicts otherwise."""

        def answers(estimator: Any) -> np.ndarray:
            methods = [getattr(estimator, name, None) for name in ("predict", "predict_proba")]
            return np.column_stack([method(self._inputs(self._examples)) for method in methods if method])

        before = answers(self.estimator)
        try:
            is_same = np.allclose(before, answers(opened), rtol=1e-6, atol=0, equal_nan=True)
        except Exception:
            is_same = False
        if is_same:
            return
        is_random = not np.allclose(before, answers(self.estimator), equal_nan=True)
        if not is_random:
            raise InputError(
                f"{type(self.estimator).__name__} predicts otherwise once it is stored and opened again. "
                "Keep all that it learns in its attributes, as numbers, text, arrays or data frames."
            )


def _by_position(rows: Any) -> Any:
    """What slices a data frame or an array by the positions of its rows."""
    return getattr(rows, "iloc", rows)
