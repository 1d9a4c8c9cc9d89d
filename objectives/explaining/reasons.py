"""Each row's main reasons, quickly enough for a whole file, and from the model alone.

A tree's or a linear fit's SHAP values are scaled to add up on the scale of the prediction. For any other
fit, a column's effect is how far the prediction moves when its cell is replaced by a typical one.
"""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ...algorithms.learning.crosses import Deviations, TargetMeans
from ...algorithms.learning.pairs import Pairs
from ...algorithms.learning.text_scores import TextScores
from ..errors import InputError
from ..features import TableEncoder
from ..features.encoders import Feature
from ..predictors.base import Predictor
from ..predictors.with_features import Generator, WithFeatures
from ..supervised.fitted.member import Member, outputs_of
from .additive import Additive, additive

_CELLS_AT_ONCE = 4_000_000
_LEAST_STEP = 1e-4
"""A slope is measured over no shorter a step."""


class Reasons:
    """For each row, the `count` columns that move its prediction most."""

    def __init__(
        self, members: Sequence[Member], blend: Blend, encoder: TableEncoder, count: int, label: int | None
    ) -> None:
        """`label` is the output to explain; by default each row's largest."""
        if not (isinstance(count, Integral) and count > 0):
            raise InputError(f"--explain takes how many reasons to give, such as 3, not {count!r}.")
        if any(member.takes_columns for member in members):
            raise InputError(
                "--explain cannot look into your own pipeline. Explain one row at a time instead."
            )
        self._members = members
        self._blend = blend
        self._label = label
        self._names = np.array(encoder.columns, object)
        self._count = min(count, len(self._names))
        places = {name: place for place, name in enumerate(encoder.columns)}
        self._owners = np.array([places[feature.column] for feature in encoder.features])
        self._typical = np.array([_typical(feature, encoder) for feature in encoder.features], np.float32)

    def of(self, matrix: np.ndarray, threads: int, exposure: np.ndarray | None) -> pd.DataFrame:
        """`reason_1` names a column, and `effect_1` is what it adds to the probability or the number."""
        parts = np.array_split(matrix, matrix.size // _CELLS_AT_ONCE + 1)
        effects = np.vstack([self._effects(part, threads) for part in parts if len(part)])
        if exposure is not None:
            effects = effects * exposure[:, None]
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, : self._count]
        largest = np.take_along_axis(effects, order, 1)
        columns = {}
        for rank, (places, sizes) in enumerate(zip(order.T, largest.T, strict=True), 1):
            columns[f"reason_{rank}"] = np.where(sizes == 0, np.array(None), self._names[places])
            columns[f"effect_{rank}"] = sizes
        return pd.DataFrame(columns)

    def _effects(self, matrix: np.ndarray, threads: int) -> np.ndarray:
        """What each column adds to each row's explained output, as rows by columns."""
        if self._label is None:
            outputs = self._blend(np.stack([member.outputs(matrix, threads) for member in self._members]))
            explained = outputs.argmax(axis=1)
        else:
            explained = np.full(len(matrix), self._label)
        total = sum(self._blend.weights) if self._blend.pooling == "log" else 1
        weights = np.divide(self._blend.weights, total)
        effects = np.zeros((len(matrix), len(self._names)))
        for member, weight in zip(self._members, weights, strict=True):
            for fit in member.predictors:
                as_sum = additive(fit.bare)
                if as_sum:
                    of_fit = self._by_shap(as_sum, member, fit, matrix, explained, threads)
                else:
                    of_fit = self._by_replacing(member, fit, matrix, explained, threads)
                effects += weight / len(member.predictors) * of_fit
        return effects

    def _by_shap(
        self,
        as_sum: Additive,
        member: Member,
        fit: Predictor,
        matrix: np.ndarray,
        explained: np.ndarray,
        threads: int,
    ) -> np.ndarray:
        if isinstance(fit, WithFeatures):
            shapley = as_sum.shap(fit.inputs(matrix), threads)
        else:
            shapley = as_sum.shap(matrix, threads)
        rows = np.arange(len(matrix))
        moves = shapley.values.sum(axis=1)

        def output_at(sums: np.ndarray) -> np.ndarray:
            return outputs_of(as_sum.link(sums), member.calibration)[rows, explained]

        # The mean slope on the way from the base to the row, for each of the fit's own outputs in turn.
        steps = np.where(np.abs(moves) < _LEAST_STEP, _LEAST_STEP, moves)
        sums = np.tile(shapley.base, (len(matrix), 1))
        by_feature = np.zeros(shapley.values.shape[:2])
        before = output_at(sums)
        for output in range(moves.shape[1]):
            sums[:, output] += steps[:, output]
            after = output_at(sums)
            slopes = (after - before) / steps[:, output]
            by_feature += shapley.values[:, :, output] * slopes[:, None]
            before = after
        return by_feature @ self._shares(fit, matrix[:1])

    def _by_replacing(
        self, member: Member, fit: Predictor, matrix: np.ndarray, explained: np.ndarray, threads: int
    ) -> np.ndarray:
        def output_of(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            outputs = outputs_of(fit.scores(values, threads), member.calibration)
            return outputs[np.arange(len(values)), wanted]

        actual = output_of(matrix, explained)
        effects = np.zeros((len(matrix), len(self._names)))
        for column in range(len(self._names)):
            is_own = self._owners == column
            cells = matrix[:, is_own]
            typical = self._typical[is_own]
            are_both_gaps = np.isnan(cells) & np.isnan(typical)
            differs = (cells != typical) & ~are_both_gaps
            rows = np.flatnonzero(differs.any(axis=1))
            if len(rows):
                replaced = np.where(is_own, self._typical, matrix[rows])
                effects[rows, column] = actual[rows] - output_of(replaced, explained[rows])
        return effects

    def _shares(self, fit: Predictor, row: np.ndarray) -> np.ndarray:
        """The fit's own features by the user's columns. A generated one is shared among its sources."""
        if isinstance(fit, WithFeatures):
            sources = [[feature] for feature in fit.columns]
            for generator in fit.generators:
                groups = _sources(generator)
                for group in groups:
                    run_length = generator(row).shape[1] // len(groups)
                    sources += [group] * run_length
        else:
            sources = [[feature] for feature in range(len(self._owners))]
        shares = np.zeros((len(sources), len(self._names)))
        for place, features in enumerate(sources):
            columns = np.unique(self._owners[features])
            shares[place, columns] = 1 / len(columns)
        return shares


def _sources(generator: Generator) -> list[list[int]]:
    """The encoded features behind each of the equal runs of a generator's columns."""
    match generator:
        case Pairs(terms):
            return [[left, right] for left, _, right in terms]
        case Deviations(crosses, numbers=numbers):
            return [[number, *cross] for number, cross in zip(numbers, crosses, strict=True)]
        case TargetMeans(crosses):
            return crosses
        case TextScores(spans):
            return [[first for first, _ in spans]]
    return [generator.span[:1]]


def _typical(feature: Feature, encoder: TableEncoder) -> float:
    """About the median or the commonest level, from what the encoder keeps of the tuning rows; else a gap."""
    edges, shares = encoder.spreads.get(feature.name) or ([], [])
    if not edges:
        if feature.fill is None:
            return np.nan
        return feature.fill - feature.offset
    at_edges = shares[1::2][: len(edges)]  # Each edge has a bin of its own.
    is_a_code = feature.levels or max(at_edges) > 0.5
    if is_a_code:
        return edges[int(np.argmax(at_edges))]
    return float(np.median(edges))
