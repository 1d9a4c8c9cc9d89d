"""The verdict on labelled data: choose on the folds, measure on the sealed rows, train on all rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...algorithms.learning.blending import Blend
from ...algorithms.statistics.jackknife import jackknife_scores
from ..contender import Run
from ..problem import CompletedTrial, ContenderTrials, Judgement, Result
from .diagnostics import diagnostics
from .ensembles import build_ensembles
from .final_fit import Recipe, fit_recipe

if TYPE_CHECKING:
    from .problem import Supervised

_POOLED_TRIALS = 6
_LIKELY_MEMBERS = 4
_MIN_ROWS, _MIN_UNITS, _MIN_OF_A_CLASS = 20, 5, 5


@dataclass(frozen=True)
class _Entry:
    result: Result
    recipe: Recipe
    out_of_fold: np.ndarray
    sealed: np.ndarray
    sealed_default: np.ndarray | None


def seconds_to_judge(problem: "Supervised", entrants: Sequence[ContenderTrials]) -> float:
    rivals = [entrant for entrant in entrants if entrant.name != problem.baseline]
    leaders = sorted(rivals, key=lambda entrant: problem.scorer.sign * entrant.best.value)
    costs = [problem.contenders[entrant.name].seconds_to_refit(entrant.best) for entrant in leaders]
    return _overhead(problem) + 1.1 * sum(costs[: _LIKELY_MEMBERS if problem.ensemble else 1])


def _overhead(problem: "Supervised") -> float:
    cells = (len(problem.held_out) + len(problem.splits.sealed)) * max(problem.shape.classes, 2)
    return 0.6 + min(cells / 200_000, 3.0) + _binning_seconds(problem)


def _binning_seconds(problem: "Supervised") -> float:
    """A trial's cost leaves this out, since its folds are binned once for all trials."""
    return len(problem.splits.final) * problem.shape.features / 3_000_000


def judge(problem: "Supervised", entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
    entrants = _with_baseline(problem, entrants)
    entries = {entrant.name: _single(problem, entrant) for entrant in entrants}
    if problem.ensemble:
        entries |= _ensembles(problem, entrants, run)
    winner = min(entries, key=lambda name: problem.scorer.sign * entries[name].result.search_score)
    best = entries[winner]
    members, blend, hurried = fit_recipe(problem, best.recipe, run)
    blend = replace(blend, favour=problem.scorer.favour)
    model = problem.model(members, blend)
    results, too_thin = _measured(problem, entries)
    y = problem.target.y[problem.splits.sealed]
    return Judgement(
        winner,
        results,
        model,
        evidence=f"{len(y):,} sealed {problem.row_word}",
        too_thin=too_thin,
        warnings=[*problem.warnings, *_scarce_classes(problem, y), *hurried],
        findings=[
            *diagnostics(y, best.sealed, blend.decide(best.sealed), problem.target),
            *problem.findings(best.sealed, model),
        ],
    )


def _scarce_classes(problem: "Supervised", sealed_labels: np.ndarray) -> list[str]:
    counts = np.bincount(sealed_labels) if problem.shape.classes > 2 else np.empty(0)
    scarce = int(((counts > 0) & (counts < _MIN_OF_A_CLASS)).sum())
    if not scarce or problem.scorer.scale != "share" or problem.metric == "accuracy":
        return []
    return [
        f"In {problem.metric_label} classes weigh the same, and {scarce} of them rest{'s' * (scarce == 1)} "
        f"on fewer than {_MIN_OF_A_CLASS} sealed {problem.row_word}, which widens every interval. "
        "Merge rare classes, or use log_loss."
    ]


def _with_baseline(problem: "Supervised", entrants: Sequence[ContenderTrials]) -> Sequence[ContenderTrials]:
    """The baseline costs nothing, so it is measured even where the budget left it out."""
    assert problem.baseline
    if any(entrant.name == problem.baseline for entrant in entrants):
        return entrants
    result = problem.contenders[problem.baseline].evaluate({})
    only = CompletedTrial(0, {}, result.value, 0.0, result.details, lambda: result.arrays)
    return [*entrants, ContenderTrials(problem.baseline, [only], only)]


def _single(problem: "Supervised", entrant: ContenderTrials) -> _Entry:
    best, arrays = entrant.best, entrant.best.arrays()
    contender = problem.contenders[entrant.name]
    extras = contender.learned(best)
    if plain := contender.family.plain_params(best.params, problem.shape):
        extras["library_params"] = plain
    result = Result(best.value, best.params, predict_seconds=best.details["predict_seconds"], extras=extras)
    default = entrant.default.arrays()["sealed"] if entrant.default else None
    return _Entry(
        result,
        Recipe([(entrant.name, best)], Blend([1.0])),
        arrays["out_of_fold"],
        arrays["sealed"],
        default,
    )


def _ensembles(problem: "Supervised", entrants: Sequence[ContenderTrials], run: Run) -> dict[str, _Entry]:
    rivals = [entrant for entrant in entrants if entrant.name != problem.baseline]
    if len(rivals) < 2:
        return {}
    pool = [(entrant.name, trial) for entrant in rivals for trial in entrant.trials[:_POOLED_TRIALS]]
    arrays = [trial.arrays() for _, trial in pool]
    costs = np.array([problem.contenders[name].seconds_to_refit(trial) for name, trial in pool])
    out_of_fold = np.stack([each["out_of_fold"] for each in arrays])
    # What someone who tried each family's default and kept the best would have had.
    defaults = [entrant.default for entrant in rivals if entrant.default]
    untuned = min(defaults, key=lambda trial: problem.scorer.sign * trial.value, default=None)
    entries = {}
    allowance = run.seconds_left - (_overhead(problem) + _binning_seconds(problem)) / 2
    for name, built in build_ensembles(problem, out_of_fold, costs, allowance).items():
        members = [pool[index] for index in built.members]
        weights = {
            f"{family} #{trial.number}": weight
            for (family, trial), weight in zip(members, built.blend.weights, strict=True)
        }
        cost = sum(trial.details["predict_seconds"] for _, trial in members)
        entries[name] = _Entry(
            Result(problem.search_score(built.out_of_fold), weights, predict_seconds=cost),
            Recipe(members, built.blend),
            built.out_of_fold,
            built.blend(np.stack([arrays[index]["sealed"] for index in built.members])),
            untuned.arrays()["sealed"] if untuned else None,
        )
    return entries


def _measured(problem: "Supervised", entries: dict[str, _Entry]) -> tuple[dict[str, Result], str | None]:
    """The only place, with the diagnostics, where sealed labels are scored."""
    sealed = problem.splits.sealed
    y, units = problem.target.y[sealed], problem.splits.units[sealed]
    systems = {(name, False): entry.sealed for name, entry in entries.items()}
    systems |= {
        (name, True): entry.sealed_default
        for name, entry in entries.items()
        if entry.sealed_default is not None
    }
    estimates = jackknife_scores(problem.scorer, y, list(systems.values()), units, np.random.default_rng(0))
    found = dict(zip(systems, estimates or (), strict=False))
    results = {
        name: replace(entry.result, sealed=found.get((name, False)), sealed_default=found.get((name, True)))
        for name, entry in entries.items()
    }
    rarer = len(y) - np.bincount(y).max() if problem.shape.classes else math.inf
    if len(y) < _MIN_ROWS:
        return results, f"only {len(y)} {problem.row_word[: -1 if len(y) == 1 else None]} could be sealed"
    if (groups := len(np.unique(units))) < _MIN_UNITS:
        return (
            results,
            f"the sealed {problem.row_word} form only {groups} independent group{'s' * (groups > 1)}",
        )
    if rarer < _MIN_OF_A_CLASS:
        return (
            results,
            f"all {f'but {rarer} ' if rarer else ''}of the sealed {problem.row_word} are of one class",
        )
    return (
        results,
        None if estimates else f"{problem.metric_label} is undefined on the sealed {problem.row_word}",
    )
