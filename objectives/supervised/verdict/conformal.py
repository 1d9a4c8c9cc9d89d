"""Fit a regression's prediction intervals to its out-of-fold errors, and measure them on the sealed rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....algorithms.statistics.jackknife import System
from ....algorithms.statistics.periods import quantiles_of_next_period
from ....algorithms.statistics.splitting import deal
from ...findings import Listing
from ...formatting import number
from ...problem import Decisions, Judgement
from ..data.rows import Features, Rows, Shape
from ..family import Family, Fitting
from ..fitted.member import Member
from ..fitted.model import SupervisedModel
from ..fitted.spread import MIN_RELATIVE_SIZE, Spread
from ..search.cross_validation import CrossValidation

LEVEL = 0.9
_LEVELS_LISTED = (0.5, 0.8, LEVEL, 0.95)
_TOLERATED_SHORTFALL = 0.05
"""Of the coverage below `LEVEL`. Beyond it, the verdict says that the intervals were widened."""
_MIN_ROWS = 2000
_MAX_ROWS = 10_000
_MAX_CELLS = 300_000
_ROWS_A_BIN = 80
_MAX_BINS = 12
_MIN_SHARE_OF_MEAN_ROOT = 0.1
"""No bin's mean root of the errors counts as less than this share of all rows' mean root."""
_MAX_SCORES = 2000
_MAX_TRUST = 2.0
_TINY = 1e-150

# The trees are small and shallow: any noise in the usual error makes the intervals wider.
_TREE_PARAMS = {"learning_rate": 0.1, "num_leaves": 6, "min_data_in_leaf": 20, "feature_fraction": 0.5}
_ROWS_FOR_A_LARGER_LEAF = 50
"""The least size of a leaf grows by one with so many rows."""
_ROWS_A_ROUND = 100
_MIN_ROUNDS = 3
_MAX_ROUNDS = 50


class _FittedSpread(NamedTuple):
    spread: Spread
    rows: np.ndarray
    """The rows that the spread rests on."""
    scores: np.ndarray
    """Their errors over their usual errors."""


def with_intervals(
    judgement: Judgement,
    model: SupervisedModel,
    shipped: System,
    held_out: np.ndarray,
    opened: CrossValidation,
    trees: Family,
) -> Judgement:
    """The judgement with the intervals' coverage. Also gives `model` its spread.

    `trees` is LightGBM, which learns where the errors are large.
    """
    assert shipped.elsewhere
    sealed = opened.splits.sealed
    features = opened.source.features(trees, {})
    spread, past, scores = _fit(held_out, shipped.elsewhere.outputs, opened, trees)
    y, predictions, weights = _as_predicted(sealed, shipped.outputs, opened)
    usual = spread.usual_errors(features.take(sealed), predictions)
    model.spread = spread
    times = opened.splits.times
    if times is not None:
        spread = _for_another_period(spread, scores, times[past])
        model.spread = spread
        if opened.splits.seals_the_latest:  # What ships also allows for the periods that test it here.
            scores = np.append(scores, (y - predictions) / np.maximum(usual, _TINY))
            model.spread = _for_another_period(spread, scores, times[np.append(past, sealed)])

    coverages = {}
    rows = []
    for level in _LEVELS_LISTED:
        lower, upper = spread.bounds(predictions, usual, level).T
        coverages[level] = float(np.average((lower <= y) & (y <= upper), weights=weights))
        width = float(np.average(upper - lower, weights=weights))
        rows.append([f"{level:.0%}", f"{coverages[level]:.1%}", number(width)])
    listing = Listing(
        title="Prediction intervals",
        note="What bakeoff predict --interval gives, measured on the sealed rows.",
        columns=["asked for", "covered", "mean width"],
        rows=rows,
    )
    coverage = coverages[LEVEL]
    remark = f"its {LEVEL:.0%} prediction intervals covered {coverage:.0%}"
    if opened.splits.seals_the_latest and coverage < LEVEL - _TOLERATED_SHORTFALL:
        remark += ", and have been widened since"
    return replace(
        judgement,
        decisions=Decisions(interval_coverage=coverage),
        remarks=[*judgement.remarks, remark],
        findings=[*judgement.findings, listing],
    )


def _as_predicted(
    rows: np.ndarray, outputs: np.ndarray, data: CrossValidation
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Labels, predictions and weights as the user sees them: counts, where the search saw rates."""
    y, _, weights = data.scored(rows, outputs)
    if data.target.exposure is None or weights is None:
        return y, outputs[:, 0], weights
    exposure = data.target.exposure[rows]
    return y * exposure, outputs[:, 0] * exposure, weights / exposure


def _for_another_period(spread: Spread, scores: np.ndarray, times: np.ndarray) -> Spread:
    return replace(spread, scores=quantiles_of_next_period(scores, times, spread.shares))


def _fit(held_out: np.ndarray, outputs: np.ndarray, data: CrossValidation, trees: Family) -> _FittedSpread:
    """Fit a spread to the out-of-fold `outputs` of the rows `held_out`, or to a sample of them."""
    rng = np.random.default_rng(0)
    most_rows = int(np.clip(_MAX_CELLS // data.shape.features, _MIN_ROWS, _MAX_ROWS))
    kept = np.sort(rng.permutation(len(held_out))[:most_rows])
    indices = held_out[kept]
    y, predictions, weights = _as_predicted(indices, outputs[kept], data)
    errors = y - predictions

    # Roots, so that one large error does not widen all of its neighbours' intervals.
    roots = np.sqrt(np.abs(errors))
    knots, sizes = _errors_by_prediction(predictions, roots)
    usual = np.interp(predictions, knots, sizes)
    is_count = data.shape.metric == "poisson" and bool(predictions.min() > 0)
    if is_count:
        usual *= np.sqrt(predictions / np.clip(predictions, knots[0], knots[-1]))

    features, columns = _features_for_trees(data, trees, indices)
    shape = Shape(len(y), data.shape.features, 0, "rmse", data.shape.has_categories)
    rows = Rows(features, np.arange(len(y)), roots / np.sqrt(usual), shape)
    member, factors = _fit_factors(trees, rows, _second_half(data, indices, rng))
    scores = errors / (usual * np.maximum(factors, MIN_RELATIVE_SIZE) ** 2)

    stored_scores, shares = _distribution(scores, weights)
    spread = Spread(knots, sizes, member, stored_scores, shares, data.floor, columns, is_count)
    return _FittedSpread(spread, indices, scores)


def _errors_by_prediction(predictions: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For bins of similar predictions: the mean prediction, and the usual error from the errors' `roots`."""
    count = np.clip(len(predictions) // _ROWS_A_BIN, 1, _MAX_BINS)
    bins = np.array_split(np.argsort(predictions), count)
    knots = np.array([predictions[rows].mean() for rows in bins], np.float64)
    least_root = _MIN_SHARE_OF_MEAN_ROOT * roots.mean() or _TINY
    sizes = np.maximum([roots[rows].mean() for rows in bins], least_root) ** 2
    return knots, sizes


def _features_for_trees(
    data: CrossValidation, trees: Family, indices: np.ndarray
) -> tuple[Features, np.ndarray | None]:
    """The features of these rows; and which columns those are, if not all."""
    features = data.source.features(trees, {})
    values = features.take(indices)
    if not features.texts:
        return Features(values, features.levels), None
    # The hashes of words are many, and no quantities.
    columns = features.plain_columns
    if not len(columns):
        columns = np.zeros(1, int)
    levels = [features.levels[column] for column in columns]
    return Features(values[:, columns], levels), columns


def _second_half(data: CrossValidation, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which of these rows form the second of two halves."""
    times = data.splits.times
    if times is not None:  # Dealt at random, a fit would learn which periods went wrong.
        ranks = np.argsort(np.argsort(times[indices], kind="stable"))
        return ranks >= len(indices) / 2
    units = data.splits.units[indices]
    if len(np.unique(units)) <= 1:
        units = indices
    return deal(units, np.zeros(len(indices), int), 2, rng) == 1


def _fit_factors(trees: Family, rows: Rows, is_second: np.ndarray) -> tuple[Member, np.ndarray]:
    """A member that predicts `rows.y`, and its output for each row from the fit that has not seen it."""
    least_leaf = max(_TREE_PARAMS["min_data_in_leaf"], len(rows) // _ROWS_FOR_A_LARGER_LEAF)
    params = _TREE_PARAMS | {"min_data_in_leaf": least_leaf}
    run = Fitting(rounds=int(np.clip(len(rows) // _ROWS_A_ROUND, _MIN_ROUNDS, _MAX_ROUNDS)))
    fits = []
    factors = np.empty(len(rows))
    # Each half is scored by a fit to the other, or the scores would be too small.
    for half in (is_second, ~is_second):
        fit = trees.fit(rows.subset(~half), params, run)
        fits.append(fit)
        factors[half] = fit.scores(rows.subset(half).values)[:, 0]
    # The fits count for more where they proved right, and for less where they found only noise.
    centred = factors - factors.mean()
    slope = centred @ rows.y / (centred @ centred or 1)
    trust = float(np.clip(slope, 0, _MAX_TRUST))
    member = Member(trees.name, params, fits, {"scale": trust, "offsets": [1 - trust], "link": None})
    return member, 1 + trust * (factors - 1)


def _distribution(scores: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The scores to store, in order, and the chance that a new row's score lies below each."""
    order = np.argsort(scores)
    counts = np.ones(len(scores))
    if weights is not None:
        counts = weights[order] / weights.mean()
    shares = (counts.cumsum() - (counts - 1) / 2) / (len(scores) + 1)  # i / (n + 1), where weights are equal.
    stored = np.unique(np.linspace(0, len(scores) - 1, _MAX_SCORES).astype(int))
    return scores[order][stored], shares[stored]
