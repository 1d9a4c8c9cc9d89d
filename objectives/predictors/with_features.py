"""A predictor behind the fitted generators of its features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...algorithms.learning.crosses import Deviations, TargetMeans
from ...algorithms.learning.pairs import Pairs
from ...algorithms.learning.text_scores import TextScores
from ...algorithms.learning.vector_scores import VectorScores
from .base import Predictor

Generator = TextScores | VectorScores | TargetMeans | Pairs | Deviations
_GENERATORS = {
    "text": TextScores,
    "vectors": VectorScores,
    "means": TargetMeans,
    "pairs": Pairs,
    "deviations": Deviations,
}


@dataclass(frozen=True)
class WithFeatures(Predictor):
    kind = "with_features"
    columns: np.ndarray
    """The encoded features that pass through, before the generated ones."""
    highest: np.ndarray
    """For each of `columns`, the code at which further levels are pooled, or infinity."""
    generators: list[Generator]
    predictor: Predictor

    @property
    def holds_training_rows(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        """The target mean of a category with one row is that row's label."""
        has_means = any(isinstance(generator, TargetMeans) for generator in self.generators)
        return has_means or self.predictor.holds_training_rows

    @property
    def bare(self) -> Predictor:
        return self.predictor

    def inputs(self, values: np.ndarray) -> np.ndarray:
        generated = [generator(values) for generator in self.generators]
        return joined(values, self.columns, self.highest, generated)

    def bare_inputs(self, values: np.ndarray) -> np.ndarray:
        return self.predictor.bare_inputs(self.inputs(values))

    def scores(self, values: Any, threads: int = 1) -> np.ndarray:
        return self.predictor.scores(self.inputs(values), threads)

    def state(self) -> dict[str, Any]:
        names = {kind: name for name, kind in _GENERATORS.items()}
        generators = [[names[type(generator)], vars(generator)] for generator in self.generators]
        return super().state() | {"generators": generators}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        generators = [_GENERATORS[name](**fields) for name, fields in state["generators"]]
        return super().from_state(state | {"generators": generators}, trust=trust)


def joined(
    values: np.ndarray, columns: np.ndarray, highest: np.ndarray, added: Sequence[np.ndarray]
) -> np.ndarray:
    """The `columns` of `values`, each capped at its `highest` code, and then the `added` features."""
    return np.hstack([np.minimum(values[:, columns], highest), *added], dtype=np.float32)
