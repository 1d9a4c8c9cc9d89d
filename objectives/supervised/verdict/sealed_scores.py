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

_MIN_ROWS, _MIN_UNITS, _MIN_OF_A_CLASS = 20, 5, 5
_FEW_ROWS, _FEW_SHARE = 10, 0.02


def system_of(data: CrossValidation, recipe: Recipe, sealed: np.ndarray | None = None) -> System:
    """Outputs for the sealed rows, by default those of the fold fits, with the threshold that suits them."""
    # Repeated folds predict a row more than once.
    rows, places = np.unique(recipe.held_out(data), return_index=True)
    elsewhere = data.scored(rows, recipe.outputs("out_of_fold")[places])
    first = recipe.members[0]
    fit = partial(first.contender.fit_on_a_fold, first.trial.params)
    metric = data.scorer_of(fit if first.contender.is_users_estimator else None, data.tuned(elsewhere))
    return System(metric, recipe.outputs("sealed") if sealed is None else sealed, elsewhere)


def measure(opened: CrossValidation, shipment: Shipment, shipped: System) -> Judgement:
    """The model and the findings are yet to be added."""
    sealed, word = opened.splits.sealed, opened.source.row_word
    y, units = opened.scored(sealed, shipped.outputs).y, opened.splits.units[sealed]
    systems = {
        (name, field): system_of(opened, recipe)
        for name, entry in shipment.entries.items()
        for field, recipe in zip(
            ("sealed", "sealed_default", "sealed_single"),
            (entry.recipe, entry.default, entry.best_single),
            strict=True,
        )
        if recipe
    }
    every, weights = [shipped, *systems.values()], opened.target.weights_of(sealed)
    estimates = jackknife_scores(every, y, units, np.random.default_rng(0), weights) or []
    results = {name: _result(entry, opened) for name, entry in shipment.entries.items()}
    for (name, field), estimate in zip(systems, estimates[1:], strict=False):
        results[name] = replace(results[name], **{field: estimate})
    undefined = None if estimates else f"{opened.scorer.label} is undefined on the sealed {word}"
    return Judgement(
        shipment.winner,
        results,
        evidence=f"{len(y):,} sealed {word}",
        too_thin=why_too_thin(opened, y, units) or undefined,
        warnings=[*_scarce_classes(opened, y), *_heavy_tail(opened, shipped), *shipment.warnings],
        shipped=estimates[0] if estimates else None,
        pseudo_values=_pseudo_values(opened, shipped) if estimates else {},
        is_hurried=shipment.is_hurried,
        final_gain=shipment.gain,
    )


def _pseudo_values(opened: CrossValidation, shipped: System) -> dict[str, np.ndarray]:
    """By units; and by rows, for a study with other columns, in which other rows are copies."""
    sealed = opened.splits.sealed
    y, _, weights = opened.scored(sealed, shipped.outputs)
    units, rows = pd.factorize(opened.splits.units[sealed])[0], np.arange(len(y))
    are_only_copies = not (opened.splits.seals_the_latest or opened.splits.is_grouped)
    ways = [units, rows] if are_only_copies and units.max() + 1 < len(y) else [units]
    places = sealed - len(opened.splits.final) if opened.splits.has_test else sealed
    evidence = places, y, () if weights is None else weights
    found = {
        opened.source.test_digest + digest_of(*evidence, each): pseudo_values_of(shipped, y, each, weights)
        for each in ways
    }
    return {digest: values for digest, values in found.items() if np.isfinite(values).all()}


def _result(entry: Entry, data: CrossValidation) -> Result:
    recipe, first = entry.recipe, entry.recipe.members[0]
    details = [each.details for each in recipe.members]
    encoders = {name: seconds for each in details for name, seconds in (each.encoding_seconds or {}).items()}
    cost = (sum(each.predict_seconds for each in details) + 1000 * sum(encoders.values())) or None
    if entry.best_single:
        weights = {each.label: w for each, w in zip(recipe.members, recipe.blend.weights, strict=True)}
        return Result(recipe.search_score, weights, predict_seconds=cost)
    plain = first.contender.family.plain_params(first.trial.params, data.shape)
    extras = {"rounds": first.details.rounds, "library_params": plain or None, **first.details.extras}
    if not first.is_full:
        extras |= {"rows": first.details.rows, "effort": first.details.effort}
    extras = {key: value for key, value in extras.items() if value is not None}
    return Result(recipe.search_score, first.trial.params, predict_seconds=cost, extras=extras)


def why_too_thin(data: CrossValidation, y: np.ndarray, units: np.ndarray) -> str | None:
    word = data.source.row_word
    if len(y) < _MIN_ROWS:
        return f"only {counted(len(y), word[:-1])} could be sealed"
    if (groups := len(np.unique(units))) < _MIN_UNITS:
        return f"the sealed {word} form only {counted(groups, 'independent group')}"
    if data.shape.classes and (rarer := len(y) - np.bincount(y).max()) < _MIN_OF_A_CLASS:
        return f"all {f'but {rarer} ' if rarer else ''}of the sealed {word} are of one class"
    return None


def _scarce_classes(data: CrossValidation, y: np.ndarray) -> list[str]:
    counts = np.bincount(y) if data.shape.classes > 2 else np.empty(0)
    scarce = int(((counts > 0) & (counts < _MIN_OF_A_CLASS)).sum())
    if not scarce or data.scorer.scale != "share" or data.scorer.name == "accuracy":
        return []
    return [
        f"In {data.scorer.label} classes weigh the same, and {scarce} of them rest{'s' * (scarce == 1)} "
        f"on fewer than {_MIN_OF_A_CLASS} sealed {data.source.row_word}, which widens every interval. "
        "Merge rare classes, or use log_loss."
    ]


def _heavy_tail(data: CrossValidation, shipped: System) -> list[str]:
    sealed = data.splits.sealed
    if not isinstance(metric := shipped.metric, MeanLoss) or metric.costs:  # Costs have a known bound.
        return []
    few = rows_with_half_the_loss(metric, data.scored(sealed, shipped.outputs))
    if not 0 < few <= min(_FEW_SHARE * len(sealed), _FEW_ROWS):
        return []
    return [
        f"Half of the error comes from {few} of the {len(sealed):,} sealed {data.source.row_word}. "
        "The interval allows for errors as large as any seen, but under so heavy a tail no sample rules out "
        "larger ones."
    ]
