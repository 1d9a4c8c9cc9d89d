"""Train what was chosen or, short of time, the best that the time allows."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import timing
from ..contender import OutOfTime, Run
from ..errors import InputError
from ..problem import ContenderTrials
from .choosing import BASELINE, Chooser, Entry, overhead_seconds
from .contender import CrossValidated
from .cross_validation import CrossValidation
from .ensembles import Recipe
from .final_fit import fit_members
from .member import Member

log = logging.getLogger(__name__)

_SIMPLE_ROWS = 3000


@dataclass(frozen=True)
class Shipment:
    winner: str
    entries: Mapping[str, Entry]
    members: list[Member]
    sealed: np.ndarray
    """The outputs by which this very model is scored."""
    warnings: Sequence[str] = ()
    is_hurried: bool = False

    @property
    def recipe(self) -> Recipe:
        return self.entries[self.winner].recipe

    def with_floor(self, floor: float | None) -> "Shipment":
        """Every entry's predictions raised to at least `floor`."""
        if floor is None:
            return self

        def raised(recipe: Any) -> Any:
            return recipe and replace(recipe, blend=replace(recipe.blend, lowest=floor))

        entries = {
            name: Entry(raised(each.recipe), raised(each.default), raised(each.best_single))
            for name, each in self.entries.items()
        }
        return replace(self, entries=entries, sealed=np.maximum(self.sealed, floor))


def ship(
    opened: CrossValidation,
    chooser: Chooser,
    searches: Sequence[ContenderTrials],
    run: Run,
    *,
    simple: Sequence[CrossValidated],
) -> Shipment:
    """`opened` has the labels of all rows. The `simple` contenders are fitted if nothing else can be.

    Raises `OutOfTime` if the time allows nothing better than `run.to_beat`.
    """
    entries, likeliest = chooser.entries(searches, run), chooser.eligible[0]
    wanted, ideal = chooser.ranked(entries), chooser.forecast(searches)
    if ideal and ideal.seconds_to_refit(run.threads) > chooser.allowance(run):
        _require_better(chooser, entries[wanted[0]].recipe.search_score, run)
    if opened.max_latency and wanted == [BASELINE] and len(entries) > 1:
        raise InputError(
            "No contender's best trials predict a row within --max-latency. They are all stored: "
            "allow more, or add --models ridge, and run it again."
        )
    shipment = None
    if wanted != [BASELINE] or likeliest == BASELINE:
        with suppress(OutOfTime):
            shipment = ship_first(opened, entries, wanted, run)
    elif len(entries) > 1 and math.isinf(run.deadline):
        raise InputError(f"No trial of {likeliest} is complete, so it cannot be shipped. Give more --trials.")

    # A sample can show more than the contenders that were quick enough for full trials. But its score rests
    # on one fold, by whose luck it must not replace the verdict on such trials.
    is_too_slow = math.isfinite(run.deadline) and likeliest not in entries and not opened.max_latency
    if (is_too_slow or not shipment) and (run.to_beat is None or len(entries) == 1):
        certain = [chooser.contenders[BASELINE], *([] if shipment else simple)]
        sampled = _ship_sample(opened, certain, chooser.contenders[likeliest], run)
        rival = shipment and opened.fold_scores(shipment.recipe.outputs("out_of_fold"))[-1]
        if rival is None or chooser.loss(sampled.recipe.search_score) < chooser.loss(rival):
            shipment = sampled
    if not shipment:
        raise OutOfTime
    if shipment.is_hurried:
        _require_better(chooser, shipment.recipe.search_score, run)
    return shipment


def ship_first(
    opened: CrossValidation, entries: Mapping[str, Entry], wanted: Sequence[str], run: Run
) -> Shipment:
    """The first of `wanted` that can be trained in the time, or else `OutOfTime`."""
    is_first = run.to_beat is None
    grace = timing.GRACE_SECONDS + timing.GRACE_SHARE * max(run.seconds_left, 0) if is_first else 0.0
    run = _leaving_time_to_finish(opened, run)
    seconds = run.seconds_left + grace
    name = next((each for each in wanted if entries[each].recipe.members[0].seconds_to_refit < seconds), None)
    if name is None or name == BASELINE != wanted[0]:
        raise OutOfTime
    recipe = entries[name].recipe
    fitted = fit_members(opened, recipe, run, grace=grace)
    if not (kept := [at for at, each in enumerate(fitted) if each.member.predictors]):
        raise OutOfTime
    if is_cut := len(kept) < len(fitted):
        log.info("The clock cancelled %d of %d members.", len(fitted) - len(kept), len(fitted))
        recipe = recipe.keeping(opened, kept)
        entries = {**entries, name: replace(entries[name], recipe=recipe, default=None)}
    warnings, family = [], recipe.members[0].contender.family
    if name != wanted[0]:
        warnings.append(f"There was no time to train {wanted[0]}, which led the search. Resume with more.")
    if len(kept) == 1 and (most := family.max_rows(opened.shape) or math.inf) < len(opened.splits.final):
        rows = f"{len(opened.splits.final):,} {opened.row_word}"
        warnings.append(f"{family.name} is too slow for {rows} and learnt from {most:,} of them.")
    members, sealed = [fitted[at].member for at in kept], np.stack([fitted[at].sealed for at in kept])
    return Shipment(name, entries, members, recipe.blend(sealed), warnings, is_cut or name != wanted[0])


def _ship_sample(
    data: CrossValidation, certain: Sequence[CrossValidated], likeliest: CrossValidated, run: Run
) -> Shipment:
    """The best of some fits on samples: `certain` whatever the clock says, `likeliest` while it allows."""
    fits = {}
    for each in certain:
        with suppress(OutOfTime):  # Only slow features, such as spectrograms, can run out of this time.
            at_least = replace(run, deadline=max(run.deadline, time.monotonic() + timing.SIMPLE_SECONDS))
            data.features(each.family, each.defaults, at_least)
            fits[each.name] = each.sampled(_SIMPLE_ROWS, replace(run, deadline=math.inf))
    run, rows, room = _leaving_time_to_finish(data, run), _SIMPLE_ROWS, math.inf
    with suppress(OutOfTime):
        while room > 1.5:
            run.check_time()
            started = time.monotonic()
            fits[likeliest.name] = likeliest.sampled(rows, data.threaded(run))
            times = 0.7 * max(run.seconds_left, 0) / (time.monotonic() - started)
            room = times ** (1 / likeliest.family.cost_power) if rows < len(data.splits.search) else 0
            rows = round(rows * (4 if room > 8 else room))
    name = min(fits, key=lambda name: data.scorer.sign * fits[name][0].trial.value)
    best, member = fits[name]
    warning = (
        f"The time was too short for a tuned model, so this is an untuned {name} that learnt from "
        f"{best.details.rows:,} {data.row_word}. Resume with more."
    )
    entries = {name: Entry(Recipe.of(candidate), None) for name, (candidate, _) in fits.items()}
    return Shipment(name, entries, [member], best.arrays["sealed"], [warning], is_hurried=True)


def _leaving_time_to_finish(data: CrossValidation, run: Run) -> Run:
    return replace(run, deadline=run.deadline - overhead_seconds(data) / 3)


def _require_better(chooser: Chooser, search_score: float, run: Run) -> None:
    if run.to_beat is not None and chooser.loss(search_score) >= chooser.loss(run.to_beat):
        raise OutOfTime
