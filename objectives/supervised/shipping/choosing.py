"""Choose what to ship, on search evidence alone and within the time that the final fit has."""

import itertools
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ....algorithms.planning.final_fits import MemberLadder, speed_up
from ... import timing
from ...contender import Run
from ...problem import CompletedTrial, ContenderTrials
from ..search.candidate import Candidate
from ..search.contender import CrossValidated
from ..search.cross_validation import CrossValidation
from ..search.source import BASELINE
from .ensembles import Recipe, blends
from .final_rungs import ladders, seconds_to_ship

log = logging.getLogger(__name__)

_POOLED_TRIALS, _FORECAST_TRIALS = 6, 2
_MIN_WEIGHT_WITH_DEFAULTS = 0.9


@dataclass(frozen=True)
class Entry:
    """A row of the leaderboard."""

    recipe: Recipe
    default: Recipe | None
    """The same from untuned settings."""
    best_single: Recipe | None = None
    """For a blend: what it must beat."""


def overhead_seconds(data: CrossValidation) -> float:
    """What a verdict takes besides its fits."""
    cells = (len(data.held_out) + len(data.splits.sealed)) * max(data.shape.classes, 2)
    judging = min(cells / timing.CELLS_JUDGED_A_SECOND, timing.MAX_JUDGING_SECONDS)
    return timing.VERDICT_SECONDS + judging + data.source.backbone_bytes / timing.BYTES_STORED_A_SECOND


def least_seconds_to_fit(run: Run) -> float:
    """A first verdict that begins late still fits a blend's quick members, whose trials stored no fits."""
    return timing.QUICK_FITS_SECONDS if run.to_beat is None else 0.0


@dataclass
class Chooser:
    data: CrossValidation
    contenders: Mapping[str, CrossValidated]
    eligible: Sequence[str]
    """Those that may win without an ensemble."""
    ensemble: bool
    _forecast: tuple[list[tuple[str, float]], Recipe] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_forecast": None}

    def final_fits(self, searches: Sequence[ContenderTrials], cores: int) -> list[MemberLadder]:
        """Those of what would ship now."""
        recipe = self.forecast(searches)
        return ladders(self.data, recipe.members, recipe.blend.weights, cores) if recipe else []

    def has_time_for_the_best(self, searches: Sequence[ContenderTrials], run: Run) -> bool:
        recipe = self.forecast(searches)
        seconds = sum(seconds_to_ship(self.data, each) for each in recipe.members) if recipe else 0.0
        return seconds / speed_up(run.threads) <= self.allowance(run)

    def with_screen(
        self, entries: dict[str, Entry], searches: Sequence[ContenderTrials], run: Run, *, may_fit: bool
    ) -> tuple[dict[str, Entry], list[str]]:
        """The entries and their order, led by the likeliest contender's best screen if that beats them.

        With `may_fit`, its default is screened here if the clock left it none.
        """
        name, wanted = self.eligible[0], self.ranked(entries)
        screens = [each for search in searches if search.name == name for each in search.screens]
        if not (screens or may_fit):
            return entries, wanted
        screen = Recipe.of(self.on_lowest_rung(self.contenders[name], next(iter(screens), None), run))
        rival = self.data.fold_scores(entries[wanted[0]].recipe.outputs("out_of_fold"))[-1]
        if self.loss(screen.search_score) >= self.loss(rival):
            return entries, wanted
        return entries | {name: Entry(screen, None)}, [name, *wanted]

    def on_lowest_rung(self, contender: CrossValidated, trial: CompletedTrial | None, run: Run) -> Candidate:
        """Only slow features, such as spectrograms, can make it run out of time."""
        params = contender.defaults | (trial.params if trial else {})
        at_least = max(run.deadline, time.monotonic() + timing.SIMPLE_SECONDS)
        self.data.source.features(contender.family, params, replace(run, deadline=at_least))
        stored = Candidate(contender, trial).own_fits() if trial else None
        return Candidate(contender, contender.on_lowest_rung(trial, stored, Run(run.threads)))

    def forecast(self, searches: Sequence[ContenderTrials]) -> Recipe | None:
        """What would ship now, given time. It is worked out again only when a leading trial has changed."""
        best = (self._by_score(self._candidates(each))[:_FORECAST_TRIALS] for each in self._rivals(searches))
        pool = [each for its in best for each in its]
        if not (self.ensemble and len({each.contender.name for each in pool}) > 1):
            return self._best([Recipe.of(each) for each in pool if each.contender.name in self.eligible])
        key = [(each.label, each.trial.value) for each in pool]
        if not self._forecast or self._forecast[0] != key:
            self._forecast = key, blends(self.data, pool, quickly=True)["ensemble"]
        return self._forecast[1]

    def entries(self, searches: Sequence[ContenderTrials], run: Run) -> dict[str, Entry]:
        """Every contender's best trial, and the blends that can be fitted in the time."""
        by_name = {each.name: each for each in searches}
        for_defaults = run.share(timing.DEFAULTS_SHARE)
        found = {each.name: self._candidates(each) for each in self._rivals(searches)}
        defaults = {name: self._default(by_name[name], for_defaults) for name in found}
        found = {
            name: its for name, best in found.items() if (its := best or [*filter(None, [defaults[name]])])
        }
        # The baseline costs nothing, so it is measured even where the budget left it out.
        baseline = Recipe.of(self._evaluated(BASELINE, Run()))
        entries = {
            name: Entry(Recipe.of(best[0]), (default := defaults[name]) and Recipe.of(default))
            for name, best in found.items()
        }
        allowance = self.allowance(run)

        def admitted(candidates: Iterable[Candidate | None]) -> list[Candidate]:
            return [
                each
                for each in candidates
                if each and seconds_to_ship(self.data, each) <= allowance and self._is_quick(each)
            ]

        pool = admitted(itertools.chain(*found.values()))
        if self.ensemble and len({each.contender.name for each in pool}) > 1:
            untuned, together = admitted(defaults.values()), allowance * speed_up(run.threads)
            of_defaults = blends(self.data, untuned, together) if untuned else {}
            single = self._best([entry.recipe for entry in entries.values()])
            for name, recipe in blends(self.data, pool, together).items():
                # Tuning must get no credit for a family that the blend of the defaults lacks.
                weights = zip(recipe.members, recipe.blend.weights, strict=True)
                covered = sum(weight for each, weight in weights if defaults[each.contender.name])
                is_fair = covered >= _MIN_WEIGHT_WITH_DEFAULTS * sum(recipe.blend.weights)
                if len(recipe.members) > 1:
                    entries[name] = Entry(recipe, of_defaults.get(name) if is_fair else None, single)
        return entries | {BASELINE: Entry(baseline, baseline)}

    def ranked(self, entries: Mapping[str, Entry]) -> list[str]:
        """Those that may win, by search score."""
        names = [name for name in entries if self.ensemble or name in self.eligible]
        names = [
            name for name in names if name == BASELINE or self._is_quick(entries[name].recipe.members[0])
        ]

        def expected_loss(name: str) -> float:
            recipe = entries[name].recipe
            members = [each.contender.name for each in recipe.members]
            return self.loss(recipe.search_score) - self.data.head_start(
                list(zip(members, recipe.blend.weights, strict=True))
            )

        return sorted(names, key=expected_loss)

    def allowance(self, run: Run) -> float:
        """The seconds for the members' fits."""
        return max(run.seconds_left - overhead_seconds(self.data), least_seconds_to_fit(run))

    def loss(self, score: float) -> float:
        return self.data.scorer.sign * score

    def _best(self, recipes: Sequence[Recipe]) -> Recipe | None:
        return min(recipes, key=lambda recipe: self.loss(recipe.search_score), default=None)

    def _rivals(self, searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
        """Another command may have brought contenders that this one does not know."""
        return [
            each
            for each in searches
            if each.name != BASELINE and each.name in self.contenders and (each.trials or each.samples)
        ]

    def _candidates(self, search: ContenderTrials) -> list[Candidate]:
        """Its best full trials and then its best samples, with any that predict too slowly last."""
        trials = [*search.trials[:_POOLED_TRIALS], *search.samples]
        best = [Candidate(self.contenders[search.name], trial) for trial in trials]
        return sorted(best, key=self._is_quick, reverse=True)

    def _by_score(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(filter(self._is_quick, candidates), key=lambda each: self.loss(each.trial.value))

    def _is_quick(self, candidate: Candidate) -> bool:
        return self.data.source.max_latency is None or candidate.row_seconds <= self.data.source.max_latency

    def _default(self, search: ContenderTrials, run: Run) -> Candidate | None:
        """Evaluated here if the search's space or its time left it out, and there is time for it now."""
        contender = self.contenders[search.name]
        if search.default:
            return Candidate(contender, search.default)
        if not search.trials:
            return None
        try:
            run.check_time(search.best.seconds)
            return self._evaluated(search.name, run)
        except Exception as error:  # Also where a user's estimator needs settings that only its space gives.
            log.info("%s has no default to compare with: %r", search.name, error)
            return None

    def _evaluated(self, name: str, run: Run) -> Candidate:
        contender = self.contenders[name]
        result = contender.evaluate({}, run)
        trial = CompletedTrial(0, contender.defaults, result.value, 0, result.details, lambda: result.arrays)
        return Candidate(contender, trial)
