"""One trial's model: its fits, and how their scores become outputs."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ....algorithms.learning.calibration import LINKS, softmax
from ....algorithms.learning.group_effects import GroupEffects
from ...predictors.base import Predictor, Stored


def outputs_of(scores: np.ndarray, calibration: dict[str, Any] | None) -> np.ndarray:
    """Probabilities, or numbers in the target's units."""
    scores = scores.astype(np.float64)
    if calibration:
        scores = scores * calibration["scale"] + calibration["offsets"]
    if scores.shape[1] > 1:
        return softmax(scores)
    if not calibration:
        return scores
    if calibration["link"]:
        _, from_link = LINKS[calibration["link"]]
        return from_link(scores)
    if "lowest" in calibration:
        return np.maximum(scores, calibration["lowest"])
    return scores


@dataclass(frozen=True)
class Member(Stored):
    """One trial's part of a model. With no predictors yet, it is the recipe that `fitting.refit` follows."""

    family: str
    params: dict[str, Any]
    predictors: list[Predictor]
    """Fits from different seeds or rows, whose outputs are averaged."""
    calibration: dict[str, Any] | None = None
    takes_columns: bool = False
    rounds: int | None = None
    fold_rows: float | None = None
    """How many rows the fits had that found `rounds`."""
    effort: float = 1.0
    group_effects: GroupEffects | None = None

    def outputs(self, values: Any, threads: int = 1) -> np.ndarray:
        by_fit = (outputs_of(fit.scores(values, threads), self.calibration) for fit in self.predictors)
        outputs = sum(by_fit, np.zeros(1)) / len(self.predictors)
        if self.group_effects:
            return self.group_effects(values, outputs)
        return outputs

    def without_floor(self) -> Self:
        """The member without the least number that its calibration allows."""
        calibration = self.calibration
        if calibration:
            calibration = {key: value for key, value in calibration.items() if key != "lowest"}
        return replace(self, calibration=calibration)
