"""A user's fitted estimator or pipeline."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ...algorithms.learning.design_matrix import DesignMatrix
from .base import Predictor
from .dense import for_all_classes


@dataclass(frozen=True)
class Fitted(Predictor):
    kind = "estimator"
    holds_training_rows = True
    estimator: Any
    design: DesignMatrix | None
    classes: int

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        model, rows = self.estimator, self.design(values) if self.design else values
        if not self.classes:
            return np.asarray(model.predict(rows), np.float64).reshape(-1, 1)
        if hasattr(model, "predict_proba"):
            scores = np.log(np.maximum(model.predict_proba(rows), 1e-4))
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(rows)
        else:
            scores = 1.0 * (np.asarray(model.predict(rows))[:, None] == model.classes_)
        scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
        return for_all_classes(scores, np.asarray(model.classes_).tolist(), self.classes)

    def state(self) -> dict[str, Any]:
        from . import skops_format

        design = self.design and asdict(self.design)
        return {"skops": skops_format.dumps(self.estimator), "design": design, "classes": self.classes}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        from . import skops_format

        estimator = skops_format.loads(state["skops"], trust)
        return cls(estimator, state["design"] and DesignMatrix(**state["design"]), state["classes"])
