"""Fit a regression's prediction intervals to its out-of-fold errors, and measure them on the sealed rows."""

from dataclasses import replace
from typing import Any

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
_MIN_ROWS, _MAX_ROWS, _MAX_CELLS = 2000, 10_000, 300_000
_ROWS_A_BIN, _MAX_BINS = 80, 12
_MAX_SCORES = 2000
_MAX_TRUST = 2.0


def with_intervals(
    judgement: Judgement,
    model: SupervisedModel,
    shipped: System,
    held_out: np.ndarray,
    opened: CrossValidation,
    trees: Family,
) -> Judgement:
    """Also gives `model` its spread. `trees` is LightGBM, which learns where the errors are large."""
    assert shipped.elsewhere
    sealed, features = opened.splits.sealed, opened.source.features(trees, {})
    spread, errors = _fit(held_out, shipped.elsewhere.outputs, opened, trees)
    y, predictions, weights = _as_predicted(sealed, shipped.outputs, opened)
    usual, rows = spread.usual_errors(features.take(sealed), predictions), {}
    model.spread = spread
    if (times := opened.splits.times) is not None:
        past, scores = errors
        spread = _for_another_period(spread, scores, times[past])
        model.spread = spread
        if opened.splits.seals_the_latest:  # What ships also allows for the periods that test it here.
            scores = np.append(scores, (y - predictions) / np.maximum(usual, 1e-150))
            model.spread = _for_another_period(spread, scores, times[np.append(past, sealed)])
    for level in _LEVELS_LISTED:
        lower, upper = spread.bounds(predictions, usual, level).T
        rows[level] = [
            float(np.average(each, weights=weights)) for each in ((lower <= y) & (y <= upper), upper - lower)
        ]
    listing = Listing(
        title="Prediction intervals",
        note="What bakeoff predict --interval gives, measured on the sealed rows.",
        columns=["asked for", "covered", "mean width"],
        rows=[[f"{level:.0%}", f"{share:.1%}", number(width)] for level, (share, width) in rows.items()],
    )
    coverage = rows[LEVEL][0]
    remark = f"its {LEVEL:.0%} prediction intervals covered {coverage:.0%}"
    if opened.splits.seals_the_latest and coverage < LEVEL - 0.05:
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


def _fit(
    held_out: np.ndarray, outputs: np.ndarray, data: CrossValidation, trees: Family
) -> tuple[Spread, tuple[np.ndarray, np.ndarray]]:
    """The spread; and the rows that it rests on, with their errors over their usual errors."""
    rng = np.random.default_rng(0)
    most = int(np.clip(_MAX_CELLS // data.shape.features, _MIN_ROWS, _MAX_ROWS))
    kept = np.sort(rng.permutation(len(held_out))[:most])
    indices = held_out[kept]
    y, predictions, weights = _as_predicted(indices, outputs[kept], data)
    errors = y - predictions
    # Roots, so that one large error does not widen all of its neighbours' intervals.
    roots = np.sqrt(np.abs(errors))
    bins = np.array_split(np.argsort(predictions), np.clip(len(y) // _ROWS_A_BIN, 1, _MAX_BINS))
    knots = np.array([predictions[each].mean() for each in bins], np.float64)
    sizes = np.maximum([roots[each].mean() for each in bins], 0.1 * roots.mean() or 1e-150) ** 2
    usual = np.interp(predictions, knots, sizes)
    if is_count := data.shape.metric == "poisson" and bool(predictions.min() > 0):
        usual *= np.sqrt(predictions / np.clip(predictions, knots[0], knots[-1]))

    shape = Shape(len(y), data.shape.features, 0, "rmse", data.shape.has_categories)
    features = data.source.features(trees, {})
    values, levels, columns = features.take(indices), features.levels, None
    if features.texts:  # The hashes of words are many, and no quantities.
        columns = features.plain_columns if len(features.plain_columns) else np.zeros(1, int)
        values, levels = values[:, columns], [levels[at] for at in columns]
    rows = Rows(Features(values, levels), np.arange(len(y)), roots / np.sqrt(usual), shape)
    # Small and shallow: any noise in the usual error makes the intervals wider.
    params = {
        "learning_rate": 0.1,
        "num_leaves": 6,
        "min_data_in_leaf": max(20, len(y) // 50),
        "feature_fraction": 0.5,
    }
    run, fits, factors = Fitting(rounds=int(np.clip(len(y) // 100, 3, 50))), [], np.empty(len(y))
    # Each half is scored by a fit to the other, or the scores would be too small.
    units = data.splits.units[indices]
    is_second = deal(units if len(np.unique(units)) > 1 else indices, np.zeros(len(y), int), 2, rng) == 1
    if (times := data.splits.times) is not None:  # Or a fit would learn which periods went wrong.
        is_second = np.argsort(np.argsort(times[indices], kind="stable")) >= len(y) / 2
    for half in is_second, ~is_second:
        fits.append(trees.fit(rows.subset(~half), params, run))
        factors[half] = fits[-1].scores(rows.subset(half).values)[:, 0]
    # The fits count for more where they proved right, and for less where they found only noise.
    centred = factors - factors.mean()
    trust = float(np.clip(centred @ rows.y / (centred @ centred or 1), 0, _MAX_TRUST))
    member = Member(trees.name, params, fits, {"scale": trust, "offsets": [1 - trust], "link": None})
    scores = errors / (usual * np.maximum(1 + trust * (factors - 1), MIN_RELATIVE_SIZE) ** 2)

    order = np.argsort(scores)
    counts = np.ones(len(y)) if weights is None else weights[order] / weights.mean()
    shares = (counts.cumsum() - (counts - 1) / 2) / (len(y) + 1)  # i / (n + 1), where weights are equal.
    stored = np.unique(np.linspace(0, len(y) - 1, _MAX_SCORES).astype(int))
    spread = Spread(
        knots, sizes, member, scores[order][stored], shares[stored], data.floor, columns, is_count
    )
    return spread, (indices, scores)
