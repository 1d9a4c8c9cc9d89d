"""The verdict on labelled data: train the winner, then measure it and its rivals on the sealed rows."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.learning.blending import Blend
from ...algorithms.statistics.jackknife import System, jackknife_scores, rows_with_half_the_loss
from ...algorithms.statistics.metrics import MeanLoss
from ..contender import OutOfTime, Run
from ..formatting import counted
from ..problem import Judgement, Result
from .choosing import BASELINE, Chooser, Entry, overhead_seconds
from .contender import CrossValidated, Fits
from .cross_validation import CrossValidation
from .final_fit import fit_members
from .member import Member

_log = logging.getLogger(__name__)

_MIN_ROWS, _MIN_UNITS, _MIN_OF_A_CLASS = 20, 5, 5
_GRACE_SECONDS, _GRACE_SHARE = 1.0, 0.15
_FEW_ROWS, _FEW_SHARE = 10, 0.02
_SIMPLE_ROWS = 3000
_SIMPLE_SECONDS = 3.0


@dataclass(frozen=True)
class Row:
    """A result that is yet to be measured, with outputs for the sealed rows under the names of its fields."""

    result: Result
    systems: Mapping[str, System]


@dataclass(frozen=True)
class Shipment:
    winner: str
    members: list[Member]
    blend: Blend
    sealed: System
    """The outputs by which this very model is scored, with its threshold."""
    held_out: np.ndarray
    """The rows of `sealed.elsewhere`."""
    last_fold: float
    """Its search score there: all that a fit on a sample can be compared by."""
    rows: Mapping[str, Row]
    warnings: Sequence[str] = ()
    is_hurried: bool = False


def ship_winner(
    opened: CrossValidation, chooser: Chooser, entries: Mapping[str, Entry], wanted: Sequence[str], run: Run
) -> Shipment:
    """The first of `wanted` that can be trained in the time. `opened` has the labels of all rows.

    Raises `OutOfTime` if there is none, or if the time allows nothing better than `run.to_beat`.
    """
    grace = 0.0 if run.to_beat is not None else _GRACE_SECONDS + _GRACE_SHARE * max(run.seconds_left, 0)
    run = replace(run, deadline=run.deadline - overhead_seconds(opened) / 3)
    able = [
        name for name in wanted if entries[name].recipe.members[0].seconds_to_refit < run.seconds_left + grace
    ]
    if not able or (able[0] == BASELINE and wanted[0] != BASELINE):
        raise OutOfTime
    name, recipe = able[0], entries[able[0]].recipe
    fitted = fit_members(opened, recipe.members, recipe.blend.weights, run, grace=grace)
    if not (kept := [at for at, each in enumerate(fitted) if each.member.predictors]):
        raise OutOfTime
    if is_cut := len(kept) < len(fitted):
        _log.info("The clock cancelled %d of %d members", len(fitted) - len(kept), len(fitted))
        recipe = recipe.keeping(opened, kept)
        entries = {**entries, name: replace(entries[name], recipe=recipe, default=None)}
    is_hurried = is_cut or name != wanted[0]
    if is_hurried:
        require_better(chooser, recipe.search_score, run)
    warnings = [f"There was no time to train {wanted[0]}, which led the search. Resume with more."] * (
        name != wanted[0]
    )
    family = recipe.members[0].contender.family
    if len(kept) == 1 and (most := family.most_rows(opened.shape) or math.inf) < len(opened.splits.final):
        rows = f"{len(opened.splits.final):,} {opened.row_word}"
        warnings.append(f"{family.name} is too slow for {rows} and learnt from {most:,} of them.")
    outputs = recipe.blend(np.stack([fitted[at].sealed for at in kept]))
    sealed = _system(opened, outputs, recipe.outputs("out_of_fold"), opened.held_out)
    rows = {name: _row(entry, opened) for name, entry in entries.items()}
    members, last_fold = (
        [fitted[at].member for at in kept],
        opened.fold_scores(recipe.outputs("out_of_fold"))[-1],
    )
    return Shipment(
        name, members, recipe.blend, sealed, np.unique(opened.held_out), last_fold, rows, warnings, is_hurried
    )


def require_better(chooser: Chooser, search_score: float, run: Run) -> None:
    """What a short time allows must not replace a better model."""
    if run.to_beat is not None and chooser.loss(search_score) >= chooser.loss(run.to_beat):
        raise OutOfTime


def ship_samples(
    data: CrossValidation, simple: Sequence[CrossValidated], likely: CrossValidated, run: Run
) -> Shipment:
    """The best of a few fits on samples: `simple` whatever the clock says, and `likely` while it allows."""
    fits = {}
    for each in simple:
        with suppress(OutOfTime):  # Only slow features, such as spectrograms, can run out of this time.
            at_least = replace(run, deadline=max(run.deadline, time.monotonic() + _SIMPLE_SECONDS))
            fits[each.name] = each, each.fit_sample(each.defaults, at_least, _SIMPLE_ROWS)
    run, rows = replace(run, deadline=run.deadline - overhead_seconds(data) / 3), _SIMPLE_ROWS
    with suppress(OutOfTime):
        while True:
            run.check_time()
            started = time.monotonic()
            fits[likely.name] = likely, likely.fit_sample(likely.defaults, data.threaded(run), rows)
            room = (0.7 * max(run.seconds_left, 0) / (time.monotonic() - started)) ** (
                1 / likely.family.cost_power
            )
            if room < 1.5 or rows >= len(data.splits.search):
                break
            rows = round(rows * (4 if room > 8 else room))
    winner = min(fits, key=lambda name: data.scorer.sign * fits[name][1].value)
    shown = {name: _sample_row(*each, data, run) for name, each in fits.items()}
    best = fits[winner][1]
    warning = (
        f"The time was too short for a tuned model, so this is an untuned {winner} that learnt from "
        f"{best.details.rows:,} {data.row_word}. Resume with more."
    )
    return Shipment(
        winner,
        [best.member],
        Blend([1.0]),
        shown[winner].systems["sealed"],
        np.unique(best.held_out),
        best.value,
        shown,
        [warning],
        True,
    )


def _sample_row(contender: CrossValidated, fits: Fits, data: CrossValidation, run: Run) -> Row:
    outputs = contender.predict(fits.member, data.splits.sealed, run)
    return Row(
        Result(fits.value, fits.member.params),
        {"sealed": _system(data, outputs, fits.out_of_fold, fits.held_out)},
    )


def _row(entry: Entry, data: CrossValidation) -> Row:
    recipe, first = entry.recipe, entry.recipe.members[0]
    cost = sum(each.details.predict_seconds for each in recipe.members)
    if entry.best_single:
        weights = {each.label: w for each, w in zip(recipe.members, recipe.blend.weights, strict=True)}
        result = Result(recipe.search_score, weights, predict_seconds=cost)
    else:
        plain = first.contender.family.plain_params(first.trial.params, data.shape)
        extras = {"rounds": first.details.rounds, "library_params": plain or None, **first.details.extras}
        extras = {key: value for key, value in extras.items() if value is not None}
        result = Result(recipe.search_score, first.trial.params, predict_seconds=cost, extras=extras)
    compared = {"sealed": recipe, "sealed_default": entry.default, "sealed_single": entry.best_single}
    systems = {
        field: _system(data, each.outputs("sealed"), each.outputs("out_of_fold"), data.held_out)
        for field, each in compared.items()
        if each
    }
    return Row(result, systems)


def _system(data: CrossValidation, sealed: np.ndarray, out_of_fold: np.ndarray, rows: np.ndarray) -> System:
    rows, first = np.unique(rows, return_index=True)  # Repeated folds predict a row more than once.
    elsewhere = data.scored(rows, out_of_fold[first])
    return System(data.tuned(elsewhere), sealed, elsewhere)


def measure(opened: CrossValidation, shipment: Shipment) -> Judgement:
    """The only place, with the diagnostics, where sealed labels are scored. The model is yet to be added."""
    sealed, word = opened.splits.sealed, opened.row_word
    y, units = opened.target.y[sealed], opened.splits.units[sealed]
    systems = {
        (name, field): each for name, row in shipment.rows.items() for field, each in row.systems.items()
    }
    every, weights = [shipment.sealed, *systems.values()], opened.target.weights_of(sealed)
    estimates = jackknife_scores(every, y, units, np.random.default_rng(0), weights) or []
    results = {name: row.result for name, row in shipment.rows.items()}
    for (name, field), estimate in zip(systems, estimates[1:], strict=False):
        results[name] = replace(results[name], **{field: estimate})
    undefined = None if estimates else f"{opened.scorer.label} is undefined on the sealed {word}"
    return Judgement(
        shipment.winner,
        results,
        evidence=f"{len(y):,} sealed {word}",
        too_thin=why_too_thin(opened, y, units) or undefined,
        warnings=[*_scarce_classes(opened, y), *_heavy_tail(opened, shipment.sealed), *shipment.warnings],
        shipped=estimates[0] if estimates else None,
        is_hurried=shipment.is_hurried,
    )


def why_too_thin(data: CrossValidation, y: np.ndarray, units: np.ndarray) -> str | None:
    word = data.row_word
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
        f"on fewer than {_MIN_OF_A_CLASS} sealed {data.row_word}, which widens every interval. "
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
        f"Half of the error comes from {few} of the {len(sealed):,} sealed {data.row_word}. The interval "
        "allows for errors as large as any seen, but under so heavy a tail no sample rules out larger ones."
    ]
