"""Ship the best that the search has finished, trained as far as the time allows."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import timing
from ...contender import OutOfTime, Run
from ...errors import InputError
from ...problem import ContenderTrials
from ..fitted.member import Member
from ..search.candidate import Candidate
from ..search.contender import CrossValidated
from ..search.cross_validation import CrossValidation
from .choosing import BASELINE, Chooser, Entry, least_seconds_to_fit, overhead_seconds
from .ensembles import Recipe
from .final_fit import MemberFits, fit_members
from .final_rungs import seconds_to_ship

log = logging.getLogger(__name__)

_FEW_ROWS = 3000
"""What the likeliest contender's default learns from, when no trial could finish."""
_LIKE_GAIN = 0.005
"""Final fits that are expected to gain this much less than the stored verdict's are no worse."""


@dataclass(frozen=True)
class Shipment:
    """The winner's trained members, beside the leaderboard that it was chosen from."""

    winner: str
    entries: Mapping[str, Entry]
    members: list[Member]
    sealed: np.ndarray
    """The outputs by which this very model is scored."""
    warnings: Sequence[str] = ()
    is_hurried: bool = False
    gain: float = 0.0
    """See `Judgement.final_gain`."""

    @property
    def recipe(self) -> Recipe:
        return self.entries[self.winner].recipe

    def with_floor(self, floor: float | None) -> "Shipment":
        """Every entry's predictions raised to at least `floor`."""
        if floor is None:
            return self

        def raised(recipe: Any) -> Any:
            if recipe is None:
                return None
            return replace(recipe, blend=replace(recipe.blend, lowest=floor))

        entries = {
            name: Entry(raised(entry.recipe), raised(entry.default), raised(entry.best_single))
            for name, entry in self.entries.items()
        }
        return replace(self, entries=entries, sealed=np.maximum(self.sealed, floor))


def ship(
    opened: CrossValidation,
    chooser: Chooser,
    searches: Sequence[ContenderTrials],
    run: Run,
    *,
    stand_in: CrossValidated,
) -> Shipment:
    """Choose the winner and train it.

    `opened` has the labels of all rows. `stand_in` is fitted if no contender has anything to ship.

    Raises `OutOfTime` if the time allows nothing better than `run.to_beat`.
    """
    entries = chooser.entries(searches, run)
    wanted = chooser.ranked(entries)
    if opened.source.max_latency and wanted == [BASELINE] and len(entries) > 1:
        advice = "" if "ridge" in entries else ", or add --models ridge"
        raise InputError(
            "No contender's best trials predict a row within the study's --max-latency. They are all stored: "
            f"give a larger one{advice}, and run it again."
        )
    likeliest = chooser.eligible[0]
    # The forecast costs a blend, and matters only against a stored verdict.
    has_time = run.to_beat is None or chooser.has_time_for_the_best(searches, run)
    has_rival = wanted != [BASELINE] or likeliest == BASELINE
    if not has_rival and len(entries) > 1 and math.isinf(run.deadline):
        raise InputError(f"No trial of {likeliest} is complete, so it cannot be shipped. Give more --trials.")

    # A screen can show more than the contenders that were quick enough to climb. But its score rests on
    # one fold, by whose luck it must not replace a stored verdict.
    may_ship_a_screen = run.to_beat is None or not has_rival
    if likeliest not in entries and not opened.source.max_latency and may_ship_a_screen:
        may_fit = has_rival and likeliest == stand_in.name and math.isfinite(run.deadline)
        entries, wanted = chooser.with_screen(entries, searches, run, may_fit=may_fit)
    try:
        if wanted == [BASELINE] and not has_rival:
            raise OutOfTime
        shipment = ship_first(opened, entries, wanted, run)
    except OutOfTime:
        if run.to_beat is not None:
            raise
        shipment = _ship_stand_in(opened, chooser, entries, stand_in, run)
    if run.earlier_gain is None:
        is_short = shipment.winner != wanted[0]
    else:
        is_lower = math.isfinite(run.deadline) and shipment.gain < run.earlier_gain - _LIKE_GAIN
        is_short = is_lower or shipment.is_hurried or not has_time
    if is_short:
        _require_better(opened, shipment, run)
    return shipment


def ship_first(
    opened: CrossValidation, entries: Mapping[str, Entry], wanted: Sequence[str], run: Run
) -> Shipment:
    """The first of `wanted` that can ship in the time, or else `OutOfTime`."""
    is_first = run.to_beat is None
    grace = 0.0
    if is_first:
        grace = timing.GRACE_SECONDS + timing.GRACE_SHARE * max(run.seconds_left, 0)
    run = replace(run, deadline=run.deadline - overhead_seconds(opened) / 2)
    name = _first_in_time(opened, entries, wanted, max(run.seconds_left, 0) + grace)
    recipe = entries[name].recipe
    if is_first and len(recipe.members) > 1:
        run = replace(run, deadline=max(run.deadline, time.monotonic() + least_seconds_to_fit(run)))

    fitted = fit_members(opened, recipe, run, grace=grace)
    cancelled = sum(not fits.member.predictors for fits in fitted)
    if cancelled == len(fitted):
        raise OutOfTime
    if cancelled:
        log.info("The clock cancelled %d of %d members.", cancelled, len(fitted))
    if cancelled or not all(member.is_full for member in recipe.members):
        recipe, fitted = _reweighted(opened, recipe, fitted)
        entries = {**entries, name: replace(entries[name], recipe=recipe, default=None)}

    warnings = _warnings_on_rows(opened, fitted)
    if name != wanted[0]:
        warnings.append(f"There was no time to train {wanted[0]}, which led the search. Resume with more.")
    return Shipment(
        winner=name,
        entries=entries,
        members=[fits.member for fits in fitted],
        sealed=recipe.blend(np.stack([fits.sealed for fits in fitted])),
        warnings=warnings,
        is_hurried=cancelled > 0 or name != wanted[0] or fitted[0].lacks_rows,
        gain=float(np.average([fits.gain for fits in fitted], weights=recipe.blend.weights)),
    )


def _first_in_time(
    data: CrossValidation, entries: Mapping[str, Entry], wanted: Sequence[str], seconds: float
) -> str:
    """The first of `wanted` whose weightiest member is quick enough. The baseline ships only if it leads."""
    for name in wanted:
        if seconds_to_ship(data, entries[name].recipe.members[0]) <= seconds:
            if name == BASELINE and wanted[0] != BASELINE:
                raise OutOfTime
            return name
    raise OutOfTime


def _reweighted(
    data: CrossValidation, recipe: Recipe, fitted: Sequence[MemberFits]
) -> tuple[Recipe, list[MemberFits]]:
    """The recipe without its cancelled members, and the final fits in its new order.

    The weights were chosen for the trials' fits, and some members have since learnt from more rows.
    """
    factors = [0.0] * len(fitted)
    for place, fits in enumerate(fitted):
        if fits.member.predictors:
            factors[place] = math.sqrt(fits.growth)
    recipe = recipe.reweighted(data, factors)
    by_label = {fits.candidate.label: fits for fits in fitted}
    return recipe, [by_label[member.label] for member in recipe.members]


def _warnings_on_rows(data: CrossValidation, fitted: Sequence[MemberFits]) -> list[str]:
    """A warning, if the weightiest member has not learnt from all rows."""
    first = fitted[0]
    rows = f"{len(data.splits.final):,} {data.source.row_word}"
    if first.lacks_rows:
        return [f"The time allowed {first.family.name} {first.rows:,} of the {rows}. Resume with more."]
    most = first.family.max_rows(data.shape) or math.inf
    if len(fitted) == 1 and most < len(data.splits.final):
        return [f"{first.family.name} is too slow for {rows} and learnt from {most:,} of them."]
    return []


def _ship_stand_in(
    opened: CrossValidation,
    chooser: Chooser,
    entries: Mapping[str, Entry],
    stand_in: CrossValidated,
    run: Run,
) -> Shipment:
    """The likeliest contender's default on a few rows, or else `stand_in` whatever the clock says."""
    likeliest = chooser.contenders[chooser.eligible[0]]
    candidate = None
    if likeliest.ladder and likeliest.name != stand_in.name and run.seconds_left > 0:
        with suppress(OutOfTime):
            candidate = Candidate(likeliest, likeliest.on_lowest_rung(None, None, run, _FEW_ROWS))
    if candidate is None:
        candidate = chooser.on_lowest_rung(stand_in, None, run)
    name = candidate.contender.name
    entries = {name: Entry(Recipe.of(candidate), None), BASELINE: entries[BASELINE]}
    shipment = ship_first(opened, entries, [name], replace(run, helpers=()))
    warning = f"The time was too short for a tuned model, so this is an untuned {name}."
    advice = shipment.warnings[0] if shipment.is_hurried else "Resume with more."
    return replace(shipment, warnings=[f"{warning} {advice}"], is_hurried=True)


def _require_better(data: CrossValidation, shipment: Shipment, run: Run) -> None:
    """Raise `OutOfTime` unless the shipment is expected to beat the stored verdict, if there is one."""

    def expected_loss(score: float, gain: float) -> float:
        return data.scorer.sign * score - gain * data.room_to_gain(score)

    if run.to_beat is None:
        return
    new_loss = expected_loss(shipment.recipe.search_score, shipment.gain)
    stored_loss = expected_loss(run.to_beat, run.earlier_gain or 0.0)
    if new_loss >= stored_loss:
        raise OutOfTime
