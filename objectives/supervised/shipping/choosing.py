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

_POOLED_TRIALS = 6
"""How many of each contender's best full trials a blend may draw on."""
_FORECAST_TRIALS = 2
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
    """Turns the searches' trials into the rows of the leaderboard, and ranks them."""

    data: CrossValidation
    contenders: Mapping[str, CrossValidated]
    eligible: Sequence[str]
    """The contenders that may win without an ensemble."""
    ensemble: bool
    _forecast: tuple[list[tuple[str, float]], Recipe] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_forecast": None}

    def final_fits(self, searches: Sequence[ContenderTrials], cores: int) -> list[MemberLadder]:
        """The ladder of each member that would ship now."""
        recipe = self.forecast(searches)
        if not recipe:
            return []
        return ladders(self.data, recipe.members, recipe.blend.weights, cores)

    def has_time_for_the_best(self, searches: Sequence[ContenderTrials], run: Run) -> bool:
        recipe = self.forecast(searches)
        seconds = 0.0
        if recipe:
            seconds = sum(seconds_to_ship(self.data, member) for member in recipe.members)
        return seconds / speed_up(run.threads) <= self.allowance(run)

    def with_screen(
        self, entries: dict[str, Entry], searches: Sequence[ContenderTrials], run: Run, *, may_fit: bool
    ) -> tuple[dict[str, Entry], list[str]]:
        """The entries and their order, led by the likeliest contender's best screen if that beats them.

        With `may_fit`, its default is screened here if the clock left it none.
        """
        name = self.eligible[0]
        wanted = self.ranked(entries)
        screens = [trial for search in searches if search.name == name for trial in search.screens]
        if not (screens or may_fit):
            return entries, wanted
        best_screen = screens[0] if screens else None
        screen = Recipe.of(self.on_lowest_rung(self.contenders[name], best_screen, run))
        leader = entries[wanted[0]].recipe
        rival = self.data.fold_scores(leader.outputs("out_of_fold"))[-1]
        if self.loss(screen.search_score) >= self.loss(rival):
            return entries, wanted
        return entries | {name: Entry(screen, None)}, [name, *wanted]

    def on_lowest_rung(self, contender: CrossValidated, trial: CompletedTrial | None, run: Run) -> Candidate:
        """A screen that can ship. Only slow features, such as spectrograms, can make this run out of time."""
        tuned = trial.params if trial else {}
        params = contender.defaults | tuned
        at_least = max(run.deadline, time.monotonic() + timing.SIMPLE_SECONDS)
        self.data.source.features(contender.family, params, replace(run, deadline=at_least))
        stored = None
        if trial:
            stored = Candidate(contender, trial).own_fits()
        return Candidate(contender, contender.on_lowest_rung(trial, stored, Run(run.threads)))

    def forecast(self, searches: Sequence[ContenderTrials]) -> Recipe | None:
        """What would ship now, given time. It is worked out again only when a leading trial has changed."""
        pool: list[Candidate] = []
        for search in self._rivals(searches):
            pool += self._by_score(self._candidates(search))[:_FORECAST_TRIALS]
        if not self._may_blend(pool):
            eligible = [candidate for candidate in pool if candidate.contender.name in self.eligible]
            return self._best([Recipe.of(candidate) for candidate in eligible])
        key = [(candidate.label, candidate.trial.value) for candidate in pool]
        if self._forecast:
            earlier_key, recipe = self._forecast
            if earlier_key == key:
                return recipe
        recipe = blends(self.data, pool, quickly=True)["ensemble"]
        self._forecast = (key, recipe)
        return recipe

    def entries(self, searches: Sequence[ContenderTrials], run: Run) -> dict[str, Entry]:
        """Every contender's best trial, and the blends that can be fitted in the time."""
        by_name = {search.name: search for search in searches}
        for_defaults = run.share(timing.DEFAULTS_SHARE)
        candidates = {search.name: self._candidates(search) for search in self._rivals(searches)}
        defaults = {name: self._default(by_name[name], for_defaults) for name in candidates}
        # The baseline costs nothing, so it is measured even where the budget left it out.
        baseline = Recipe.of(self._evaluated(BASELINE, Run()))

        entries = {}
        for name, best in candidates.items():  # No list is empty: a rival has a trial or a sample.
            default = defaults[name]
            untuned = Recipe.of(default) if default else None
            entries[name] = Entry(Recipe.of(best[0]), untuned)
        single = self._best([entry.recipe for entry in entries.values()])
        entries |= self._blend_entries(itertools.chain(*candidates.values()), defaults, single, run)
        return entries | {BASELINE: Entry(baseline, baseline)}

    def _blend_entries(
        self,
        candidates: Iterable[Candidate],
        defaults: Mapping[str, Candidate | None],
        best_single: Recipe | None,
        run: Run,
    ) -> dict[str, Entry]:
        allowance = self.allowance(run)

        def is_admitted(candidate: Candidate) -> bool:
            return seconds_to_ship(self.data, candidate) <= allowance and self._is_quick(candidate)

        pool = [candidate for candidate in candidates if is_admitted(candidate)]
        if not self._may_blend(pool):
            return {}
        seconds_on_all_cores = allowance * speed_up(run.threads)
        untuned = [default for default in defaults.values() if default and is_admitted(default)]
        untuned_blends = {}
        if untuned:
            untuned_blends = blends(self.data, untuned, seconds_on_all_cores)

        entries = {}
        for name, recipe in blends(self.data, pool, seconds_on_all_cores).items():
            if len(recipe.members) <= 1:
                continue
            # Tuning must get no credit for a family that the blend of the defaults lacks.
            weights = zip(recipe.members, recipe.blend.weights, strict=True)
            covered = sum(weight for member, weight in weights if defaults[member.contender.name])
            is_fair = covered >= _MIN_WEIGHT_WITH_DEFAULTS * sum(recipe.blend.weights)
            default = untuned_blends.get(name) if is_fair else None
            entries[name] = Entry(recipe, default, best_single)
        return entries

    def ranked(self, entries: Mapping[str, Entry]) -> list[str]:
        """The names of the entries that may win, by search score."""

        def may_win(name: str) -> bool:
            if not (self.ensemble or name in self.eligible):
                return False
            return name == BASELINE or self._is_quick(entries[name].recipe.members[0])

        def expected_loss(name: str) -> float:
            recipe = entries[name].recipe
            contenders = [member.contender.name for member in recipe.members]
            weighted = list(zip(contenders, recipe.blend.weights, strict=True))
            return self.loss(recipe.search_score) - self.data.head_start(weighted)

        return sorted(filter(may_win, entries), key=expected_loss)

    def allowance(self, run: Run) -> float:
        """The seconds for the members' fits."""
        return max(run.seconds_left - overhead_seconds(self.data), least_seconds_to_fit(run))

    def loss(self, score: float) -> float:
        return self.data.scorer.sign * score

    def _may_blend(self, pool: Sequence[Candidate]) -> bool:
        return self.ensemble and len({candidate.contender.name for candidate in pool}) > 1

    def _best(self, recipes: Sequence[Recipe]) -> Recipe | None:
        return min(recipes, key=lambda recipe: self.loss(recipe.search_score), default=None)

    def _rivals(self, searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
        """The searches with a result, but for the baseline's."""
        # Another command may have brought contenders that this one does not know.
        known = [search for search in searches if search.name in self.contenders]
        return [search for search in known if search.name != BASELINE and (search.trials or search.samples)]

    def _candidates(self, search: ContenderTrials) -> list[Candidate]:
        """A search's best full trials and then its best samples, with any that predict too slowly last."""
        trials = [*search.trials[:_POOLED_TRIALS], *search.samples]
        best = [Candidate(self.contenders[search.name], trial) for trial in trials]
        return sorted(best, key=self._is_quick, reverse=True)

    def _by_score(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        quick = filter(self._is_quick, candidates)
        return sorted(quick, key=lambda candidate: self.loss(candidate.trial.value))

    def _is_quick(self, candidate: Candidate) -> bool:
        return self.data.source.max_latency is None or candidate.row_seconds <= self.data.source.max_latency

    def _default(self, search: ContenderTrials, run: Run) -> Candidate | None:
        """The default's trial. If the search's space or time left it out, it is run here, given time."""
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
