"""Choose what to ship, on search evidence alone and within the time that the final fit has."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from joblib import cpu_count

from .. import timing
from ..contender import Run
from ..problem import CompletedTrial, ContenderTrials
from .contender import Candidate, CrossValidated
from .cross_validation import CrossValidation
from .ensembles import Recipe, blends, jobs_for, speed_up

log = logging.getLogger(__name__)

BASELINE = "baseline"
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
    binning = len(data.splits.final) * data.shape.features / timing.CELLS_BINNED_A_SECOND
    judging = min(cells / timing.CELLS_JUDGED_A_SECOND, timing.MAX_JUDGING_SECONDS)
    return timing.VERDICT_SECONDS + judging + binning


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

    def weights(self, searches: Sequence[ContenderTrials]) -> dict[str, float]:
        """Each contender's share of what would ship now."""
        shares: dict[str, float] = defaultdict(float)
        if recipe := self.forecast(searches):
            for member, weight in zip(recipe.members, recipe.blend.weights, strict=True):
                shares[member.contender.name] += weight
        return dict(shares)

    def seconds_to_judge(self, searches: Sequence[ContenderTrials]) -> float:
        if searches and not any(each.name == self.eligible[0] for each in searches):
            return math.inf  # The likeliest winner has no full trial, so the verdict will fit it on a sample.
        recipe = self.forecast(searches)
        return overhead_seconds(self.data) + (1.2 * recipe.seconds_to_refit(cpu_count()) if recipe else 0.0)

    def forecast(self, searches: Sequence[ContenderTrials]) -> Recipe | None:
        """What would ship now, given time. It is worked out again only when a leading trial has changed."""
        best = (self._candidates(each)[:_FORECAST_TRIALS] for each in self._rivals(searches))
        pool = [each for its in best for each in its if self._is_quick(each)]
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
                if each and each.seconds_to_refit <= allowance and self._is_quick(each)
            ]

        pool = admitted(itertools.chain(*found.values()))
        if self.ensemble and len({each.contender.name for each in pool}) > 1:
            untuned, together = admitted(defaults.values()), allowance * speed_up(jobs_for(pool, run.threads))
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
        return sorted(names, key=lambda name: self.loss(entries[name].recipe.search_score))

    def allowance(self, run: Run) -> float:
        """The seconds for one fit of each member."""
        return run.seconds_left - overhead_seconds(self.data)

    def loss(self, score: float) -> float:
        return self.data.scorer.sign * score

    def _best(self, recipes: Sequence[Recipe]) -> Recipe | None:
        return min(recipes, key=lambda recipe: self.loss(recipe.search_score), default=None)

    def _rivals(self, searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
        """Another command may have brought contenders that this one does not know."""
        return [each for each in searches if each.name != BASELINE and each.name in self.contenders]

    def _candidates(self, search: ContenderTrials) -> list[Candidate]:
        """Its best trials, with any that predict too slowly last."""
        best = [Candidate(self.contenders[search.name], trial) for trial in search.trials[:_POOLED_TRIALS]]
        return sorted(best, key=self._is_quick, reverse=True)

    def _is_quick(self, candidate: Candidate) -> bool:
        return self.data.max_latency is None or candidate.row_seconds <= self.data.max_latency

    def _default(self, search: ContenderTrials, run: Run) -> Candidate | None:
        """Evaluated here if the search's space or its time left it out, and there is time for it now."""
        contender = self.contenders[search.name]
        if search.default:
            return Candidate(contender, search.default)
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
