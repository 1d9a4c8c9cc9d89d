"""Measure the shipped model and its rivals on the sealed rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ....algorithms.statistics.jackknife import (
    System,
    jackknife_scores,
    pseudo_values_of,
    rows_with_half_the_loss,
)
from ....algorithms.statistics.metrics import MeanLoss
from ...formatting import counted
from ...problem import Judgement, Result
from ...sealed import digest_of
from ..search.cross_validation import CrossValidation
from ..shipping.choosing import Entry
from ..shipping.ensembles import Recipe
from ..shipping.shipment import Shipment

_MIN_ROWS = 20
_MIN_UNITS = 5
_MIN_OF_A_CLASS = 5
_FEW_ROWS = 10
_FEW_SHARE = 0.02
"""The tail is heavy where half of the loss comes from rows that are few by both of these measures."""


def system_of(data: CrossValidation, recipe: Recipe, sealed: np.ndarray | None = None) -> System:
    """Outputs for the sealed rows, by default those of the fold fits, with the threshold that suits them."""
    # Repeated folds predict a row more than once.
    rows, places = np.unique(recipe.held_out(data), return_index=True)
    elsewhere = data.scored(rows, recipe.outputs("out_of_fold")[places])
    first = recipe.members[0]
    fit = None
    if first.contender.is_users_estimator:
        fit = partial(first.contender.fit_on_a_fold, first.trial.params)
    metric = data.scorer_of(fit, data.tuned(elsewhere))
    if sealed is None:
        sealed = recipe.outputs("sealed")
    return System(metric, sealed, elsewhere)


def measure(opened: CrossValidation, shipment: Shipment, shipped: System) -> Judgement:
    """A judgement with all sealed scores. The model and the findings are yet to be added."""
    sealed = opened.splits.sealed
    word = opened.source.row_word
    y = opened.scored(sealed, shipped.outputs).y
    units = opened.splits.units[sealed]
    weights = opened.target.weights_of(sealed)
    systems = _leaderboard_systems(opened, shipment)
    rng = np.random.default_rng(0)
    estimates = jackknife_scores([shipped, *systems.values()], y, units, rng, weights) or []
    results = {name: _result(entry, opened) for name, entry in shipment.entries.items()}
    for (name, field), estimate in zip(systems, estimates[1:], strict=False):
        results[name] = replace(results[name], **{field: estimate})
    if estimates:
        shipped_score = estimates[0]
        undefined = None
        pseudo_values = _pseudo_values(opened, shipped)
    else:
        shipped_score = None
        undefined = f"{opened.scorer.label} is undefined on the sealed {word}"
        pseudo_values = {}
    return Judgement(
        shipment.winner,
        results,
        evidence=f"{len(y):,} sealed {word}",
        too_thin=why_too_thin(opened, y, units) or undefined,
        warnings=[*_scarce_classes(opened, y), *_heavy_tail(opened, shipped), *shipment.warnings],
        shipped=shipped_score,
        pseudo_values=pseudo_values,
        is_hurried=shipment.is_hurried,
        final_gain=shipment.gain,
    )


def _leaderboard_systems(opened: CrossValidation, shipment: Shipment) -> dict[tuple[str, str], System]:
    """By the name of the entry, and the field of its `Result` that the score goes into."""
    systems = {}
    for name, entry in shipment.entries.items():
        recipes = {
            "sealed": entry.recipe,
            "sealed_default": entry.default,
            "sealed_single": entry.best_single,
        }
        for field, recipe in recipes.items():
            if recipe:
                systems[name, field] = system_of(opened, recipe)
    return systems


def _pseudo_values(opened: CrossValidation, shipped: System) -> dict[str, np.ndarray]:
    """The jackknife's pseudo-values, under a digest of the evidence that they rest on.

    They are by units; and also by rows, for a study with other columns, in which other rows are copies.
    """
    sealed = opened.splits.sealed
    y, _, weights = opened.scored(sealed, shipped.outputs)
    units, _ = pd.factorize(opened.splits.units[sealed])
    groupings = [units]
    are_only_copies = not (opened.splits.seals_the_latest or opened.splits.is_grouped)
    if are_only_copies and units.max() + 1 < len(y):
        groupings.append(np.arange(len(y)))
    places = sealed
    if opened.splits.has_test:
        places = sealed - len(opened.splits.final)
    weights_or_empty = () if weights is None else weights

    by_digest = {}
    for grouping in groupings:
        digest = opened.source.test_digest + digest_of(places, y, weights_or_empty, grouping)
        values = pseudo_values_of(shipped, y, grouping, weights)
        if np.isfinite(values).all():
            by_digest[digest] = values
    return by_digest


def _predict_seconds(recipe: Recipe) -> float | None:
    """For 1,000 rows, if that is known. An encoder that members share counts once."""
    encoders: dict[str, float] = {}
    for member in recipe.members:
        encoders |= member.details.encoding_seconds or {}
    of_members = sum(member.details.predict_seconds for member in recipe.members)
    seconds = of_members + 1000 * sum(encoders.values())
    return seconds or None


def _result(entry: Entry, data: CrossValidation) -> Result:
    recipe = entry.recipe
    cost = _predict_seconds(recipe)
    if entry.best_single:
        labels = [member.label for member in recipe.members]
        weights = dict(zip(labels, recipe.blend.weights, strict=True))
        return Result(recipe.search_score, weights, predict_seconds=cost)
    first = recipe.members[0]
    plain = first.contender.family.plain_params(first.trial.params, data.shape)
    extras = {"rounds": first.details.rounds, "library_params": plain or None, **first.details.extras}
    if not first.is_full:
        extras |= {"rows": first.details.rows, "effort": first.details.effort}
    extras = {key: value for key, value in extras.items() if value is not None}
    return Result(recipe.search_score, first.trial.params, predict_seconds=cost, extras=extras)


def why_too_thin(data: CrossValidation, y: np.ndarray, units: np.ndarray) -> str | None:
    """Why sealed rows with these labels and units are too little evidence, or None if they are enough."""
    word = data.source.row_word
    if len(y) < _MIN_ROWS:
        return f"only {counted(len(y), word[:-1])} could be sealed"
    groups = len(np.unique(units))
    if groups < _MIN_UNITS:
        return f"the sealed {word} form only {counted(groups, 'independent group')}"
    if data.shape.classes:
        of_other_classes = len(y) - np.bincount(y).max()
        if not of_other_classes:
            return f"all of the sealed {word} are of one class"
        if of_other_classes < _MIN_OF_A_CLASS:
            return f"all but {of_other_classes} of the sealed {word} are of one class"
    return None


def _scarce_classes(data: CrossValidation, y: np.ndarray) -> list[str]:
    if data.shape.classes <= 2:
        return []
    counts = np.bincount(y)
    scarce = int(((counts > 0) & (counts < _MIN_OF_A_CLASS)).sum())
    if not scarce or data.scorer.scale != "share" or data.scorer.name == "accuracy":
        return []
    rest = "rests" if scarce == 1 else "rest"
    return [
        f"In {data.scorer.label} classes weigh the same, and {scarce} of them {rest} "
        f"on fewer than {_MIN_OF_A_CLASS} sealed {data.source.row_word}, which widens every interval. "
        "Merge rare classes, or use log_loss."
    ]


def _heavy_tail(data: CrossValidation, shipped: System) -> list[str]:
    sealed = data.splits.sealed
    metric = shipped.metric
    if not isinstance(metric, MeanLoss) or metric.costs:  # Costs have a known bound.
        return []
    few = rows_with_half_the_loss(metric, data.scored(sealed, shipped.outputs))
    if not 0 < few <= min(_FEW_SHARE * len(sealed), _FEW_ROWS):
        return []
    return [
        f"Half of the error comes from {few} of the {len(sealed):,} sealed {data.source.row_word}. "
        "The interval allows for errors as large as any seen, but under so heavy a tail no sample rules out "
        "larger ones."
    ]
