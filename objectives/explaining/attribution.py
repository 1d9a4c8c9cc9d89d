"""SHAP values of the shipped model: exact where all its fits are trees or linear, and sampled otherwise."""

import math
from dataclasses import dataclass

import numpy as np

from ...algorithms.explaining.importance import changes_per_row
from ...algorithms.explaining.shapley import Shapley, adding_up, chained, sampled_shapley
from ..contender import Run
from ..supervised.data.target import Target
from ..supervised.fitted.member import outputs_of
from .additive import additive
from .pool import PoolModel
from .result import Method

MAX_ROWS, MIN_ROWS = 300, 20
_MAX_REFERENCES, _MIN_REFERENCES = 1000, 4
_MAX_SHARED, _MIN_SHARED = 16, 2
_TINY = 1e-300


@dataclass(frozen=True)
class Scale:
    """A function of the shipped model's outputs, with one column for each of them."""

    target: Target
    is_log_odds: bool = False

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        if not self.is_log_odds:
            return outputs
        logs = np.log(np.maximum(outputs, _TINY))
        return logs - logs[:, ::-1] if logs.shape[1] == 2 else logs - logs.mean(axis=1, keepdims=True)

    def words(self, output: int | None) -> str:
        """For one output, or for all of them."""
        name, classes = self.target.name, self.target.classes
        if not classes:
            return name
        event = f"each class of {name}" if output is None else f"{name} = {classes[output]}"
        if not self.is_log_odds:
            return f"probability of {event}"
        return f"log odds of {event}" + (", against the average class" if len(classes) > 2 else "")


@dataclass(frozen=True)
class Attribution:
    shapley: Shapley
    scale: Scale
    method: Method
    rows: np.ndarray
    """The rows of the pool that it explains."""

    @property
    def method_words(self) -> str:
        chain = "exact for each fit, and carried to this scale by the chain rule"
        return chain if self.method == "chained" else self.method


class Attributor:
    def __init__(self, model: PoolModel, target: Target, background: np.ndarray) -> None:
        """`background` holds rows of the pool, drawn at random from those that the model learnt from."""
        self._model, self._pool, self._target, self._background = model, model.pool, target, background
        self._predictions_a_walk = max(2 * changes_per_row(model.pool.cells[background]), 1)
        parts = [additive(fit) for member in model.members for fit in member.predictors]
        self._parts = [part for part in parts if part] if all(parts) else []

    def one(self, row: int, run: Run, rng: np.random.Generator) -> Attribution:
        rows = np.array([row])
        if self._affordable_exactly(run) >= 1 and (exact := self._exact(rows)):
            return exact
        walks = self._model.affordable(0.8 * run.seconds_left) / self._predictions_a_walk
        return self._sampled(rows, int(np.clip(walks, _MIN_REFERENCES, _MAX_REFERENCES)), rng)

    def many(self, run: Run, rng: np.random.Generator) -> Attribution | None:
        """As many rows of the background as time allows; None if that is too few to summarise."""
        rows = self._background[:MAX_ROWS]
        min_rows = min(MIN_ROWS, len(rows))
        count = int(min(self._affordable_exactly(run), len(rows)))
        if count >= min(3 * min_rows, len(rows)) and (exact := self._exact(rows[:count])):
            return exact
        walks = self._model.affordable(0.8 * run.seconds_left) / self._predictions_a_walk
        shared = int(np.clip(math.sqrt(walks / 20), _MIN_SHARED, _MAX_SHARED))
        least_seconds = min_rows * shared * self._predictions_a_walk * self._model.seconds_a_row
        if least_seconds > max(run.seconds_left, 1):
            return None
        return self._sampled(rows[: int(np.clip(walks / shared, min_rows, len(rows)))], shared, rng)

    def _affordable_exactly(self, run: Run) -> float:
        """How many rows can have exact values."""
        if not self._parts:
            return 0
        return self._model.affordable(0.8 * run.seconds_left) / max(part.cost for part in self._parts)

    def _exact(self, rows: np.ndarray) -> Attribution | None:
        """None if the parts do not add up to what the model really predicts."""
        members, blend = self._model.members, self._model.blend
        each = [part.shap(self._pool.matrix[rows], self._model.threads) for part in self._parts]
        by_feature = np.concatenate([found.values for found in each], axis=2).transpose(1, 0, 2)
        bases = [found.base for found in each]
        inner = Shapley(self._pool.by_column(by_feature).transpose(1, 0, 2), np.concatenate(bases))
        is_log_odds = bool(self._target.classes) and all(part.is_log_odds for part in self._parts)
        scale = Scale(self._target, is_log_odds)

        def outer(sums: np.ndarray) -> np.ndarray:
            pieces = np.split(sums, np.cumsum([len(base) for base in bases])[:-1], axis=1)
            scores = (part.link(piece) for part, piece in zip(self._parts, pieces, strict=True))
            outputs = [
                np.mean([outputs_of(next(scores), member.calibration) for _ in member.predictors], axis=0)
                for member in members
            ]
            return scale(blend(np.stack(outputs)))

        actual = scale(self._model(self._pool.cells[rows]))
        if not np.allclose(outer(inner.base + inner.values.sum(axis=1)), actual, rtol=1e-3, atol=1e-3):
            return None
        found, is_linear = chained(inner, outer)
        return Attribution(adding_up(found, actual), scale, "exact" if is_linear else "chained", rows)

    def _sampled(self, rows: np.ndarray, references: int, rng: np.random.Generator) -> Attribution:
        cells = self._pool.cells
        found = sampled_shapley(self._model, cells[rows], cells[self._spread(references)], rng)
        return Attribution(found.centred() if len(rows) > 1 else found, Scale(self._target), "sampled", rows)

    def _spread(self, count: int) -> np.ndarray:
        """References whose predictions are spread like everyone's, so that few of them give a true base."""
        rows = self._background
        if count >= len(rows):
            return np.tile(rows, count // len(rows))
        rows = rows[: 20 * count]
        outputs = self._model(self._pool.cells[rows])
        likeliest = outputs.argmax(axis=1) if outputs.shape[1] > 2 else np.full(len(rows), -1)
        order = np.lexsort((outputs[np.arange(len(rows)), likeliest], likeliest))
        return rows[order[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]]
