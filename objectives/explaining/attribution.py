"""SHAP values of the shipped model: exact where all its fits are trees or linear, and sampled otherwise."""

import math
from dataclasses import dataclass

import numpy as np

from ...algorithms.explaining.importance import changes_per_row
from ...algorithms.explaining.shapley import Shapley, adding_up, chained, sampled_shapley
from ..contender import Run
from ..supervised.data.target import Target
from ..supervised.fitted.member import outputs_of
from .additive import Additive, additive
from .pool import PoolModel
from .result import Method

MAX_ROWS = 300
MIN_ROWS = 20
_MIN_EXACT_ROWS = 3 * MIN_ROWS
"""A summary is sampled where the time allows exact values for fewer rows."""
_MAX_REFERENCES = 1000
_MIN_REFERENCES = 4
"""The rows that one row is compared with."""
_MAX_SHARED = 16
_MIN_SHARED = 2
"""The references that all rows of a summary share."""
_ROWS_A_REFERENCE = 20
"""A summary spends its walks on about so many rows for each reference."""
_CANDIDATES_A_REFERENCE = 20
_TIME_SHARE = 0.8
_TOLERANCE = 1e-3
"""Exact values must add up to the model's prediction within this."""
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
        if logs.shape[1] == 2:
            return logs - logs[:, ::-1]
        return logs - logs.mean(axis=1, keepdims=True)

    def words(self, output: int | None) -> str:
        """The name of the scale, for one output or for all of them."""
        name = self.target.name
        classes = self.target.classes
        if not classes:
            return name
        event = f"each class of {name}" if output is None else f"{name} = {classes[output]}"
        if not self.is_log_odds:
            return f"probability of {event}"
        if len(classes) > 2:
            return f"log odds of {event}, against the average class"
        return f"log odds of {event}"


@dataclass(frozen=True)
class Attribution:
    shapley: Shapley
    scale: Scale
    method: Method
    rows: np.ndarray
    """The rows of the pool that are explained."""

    @property
    def method_words(self) -> str:
        if self.method == "chained":
            return "exact for each fit, and carried to this scale by the chain rule"
        return self.method


class Attributor:
    def __init__(self, model: PoolModel, target: Target, background: np.ndarray) -> None:
        """`background` holds rows of the pool, drawn at random from those that the model learnt from."""
        self._model = model
        self._pool = model.pool
        self._target = target
        self._background = background
        self._predictions_a_walk = max(2 * changes_per_row(model.pool.cells[background]), 1)
        parts = [additive(fit) for member in model.members for fit in member.predictors]
        self._parts: list[Additive] = []
        """Each fit as a sum over its features. It is empty unless all fits are such sums."""
        if all(parts):
            self._parts = [part for part in parts if part]

    def one(self, row: int, run: Run, rng: np.random.Generator) -> Attribution:
        """The SHAP values of one row of the pool."""
        rows = np.array([row])
        if self._affordable_exactly(run) >= 1:
            exact = self._exact(rows)
            if exact:
                return exact
        references = int(np.clip(self._affordable_walks(run), _MIN_REFERENCES, _MAX_REFERENCES))
        return self._sampled(rows, references, rng)

    def many(self, run: Run, rng: np.random.Generator) -> Attribution | None:
        """As many rows of the background as time allows; None if that is too few to summarise."""
        rows = self._background[:MAX_ROWS]
        min_rows = min(MIN_ROWS, len(rows))
        count = int(min(self._affordable_exactly(run), len(rows)))
        if count >= min(_MIN_EXACT_ROWS, len(rows)):
            exact = self._exact(rows[:count])
            if exact:
                return exact
        walks = self._affordable_walks(run)
        shared = int(np.clip(math.sqrt(walks / _ROWS_A_REFERENCE), _MIN_SHARED, _MAX_SHARED))
        least_seconds = min_rows * shared * self._predictions_a_walk * self._model.seconds_a_row
        if least_seconds > max(run.seconds_left, 1):
            return None
        count = int(np.clip(walks / shared, min_rows, len(rows)))
        return self._sampled(rows[:count], shared, rng)

    def _affordable_walks(self, run: Run) -> float:
        """How many walks from a reference to a row the time allows."""
        return self._model.affordable(_TIME_SHARE * run.seconds_left) / self._predictions_a_walk

    def _affordable_exactly(self, run: Run) -> float:
        """How many rows can have exact values."""
        if not self._parts:
            return 0
        predictions = self._model.affordable(_TIME_SHARE * run.seconds_left)
        return predictions / max(part.cost for part in self._parts)

    def _exact(self, rows: np.ndarray) -> Attribution | None:
        """None if the parts do not add up to what the model really predicts."""
        by_part = [part.shap(self._pool.matrix[rows], self._model.threads) for part in self._parts]
        by_feature = np.concatenate([shapley.values for shapley in by_part], axis=2).transpose(1, 0, 2)
        bases = [shapley.base for shapley in by_part]
        inner = Shapley(self._pool.by_column(by_feature).transpose(1, 0, 2), np.concatenate(bases))
        is_log_odds = bool(self._target.classes) and all(part.is_log_odds for part in self._parts)
        scale = Scale(self._target, is_log_odds)

        def outer(sums: np.ndarray) -> np.ndarray:
            """From the parts' sums, side by side, to the model's outputs on `scale`."""
            pieces = np.split(sums, np.cumsum([len(base) for base in bases])[:-1], axis=1)
            scores = (part.link(piece) for part, piece in zip(self._parts, pieces, strict=True))
            outputs = [
                np.mean([outputs_of(next(scores), member.calibration) for _ in member.predictors], axis=0)
                for member in self._model.members
            ]
            return scale(self._model.blend(np.stack(outputs)))

        actual = scale(self._model(self._pool.cells[rows]))
        added_up = outer(inner.base + inner.values.sum(axis=1))
        if not np.allclose(added_up, actual, rtol=_TOLERANCE, atol=_TOLERANCE):
            return None
        shapley, is_linear = chained(inner, outer)
        method = "exact" if is_linear else "chained"
        return Attribution(adding_up(shapley, actual), scale, method, rows)

    def _sampled(self, rows: np.ndarray, references: int, rng: np.random.Generator) -> Attribution:
        cells = self._pool.cells
        shapley = sampled_shapley(self._model, cells[rows], cells[self._spread(references)], rng)
        if len(rows) > 1:
            shapley = shapley.centred()
        return Attribution(shapley, Scale(self._target), "sampled", rows)

    def _spread(self, count: int) -> np.ndarray:
        """References whose predictions are spread like everyone's, so that few of them give a true base."""
        rows = self._background
        if count >= len(rows):
            return np.tile(rows, count // len(rows))
        rows = rows[: _CANDIDATES_A_REFERENCE * count]
        outputs = self._model(self._pool.cells[rows])
        likeliest = np.full(len(rows), -1)
        if outputs.shape[1] > 2:
            likeliest = outputs.argmax(axis=1)
        order = np.lexsort((outputs[np.arange(len(rows)), likeliest], likeliest))
        middles = ((np.arange(count) + 0.5) * len(rows) / count).astype(int)
        return rows[order[middles]]
