"""Measure every policy's best and default settings on episodes whose seeds the search never saw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ....algorithms.statistics.comparison import paired_means
from ...contender import OutOfTime, Run
from ...formatting import number, with_interval
from ...problem import ContenderTrials, Judgement, Result
from ...space import Params
from . import charts, sweeps
from .charts import Course
from .contenders import PolicyContender
from .rules import BASELINE, RULES
from .simulation import Simulation

_PERIODS = 100
_MIN_SEALED = 256
_TRACED_AT_ONCE = 1024  # Tracing takes memory in proportion.
_FIXED_SECONDS = 0.5  # for compiling the tracer, and for the charts
_HURRIED = "Time ran out before every policy had played the sealed episodes; resume with more."


def sealed_count(simulation: Simulation) -> int:
    return max(2 * simulation.episodes, _MIN_SEALED)


def seconds_to_judge(simulation: Simulation, searches: Sequence[ContenderTrials]) -> float:
    # A policy's first trial may have paid for compiling it, so it is not trusted beyond the others.
    quickest = {search.name: min(trial.seconds for trial in search.trials) for search in searches}
    slowest = max((quickest[search.name] for search in searches if len(search.trials) > 1), default=np.inf)
    # The best settings are traced, which doubles their cost, and then the default ones play.
    episodes = 3 * sealed_count(simulation) + 3 * simulation.episodes * bool(
        simulation.settings.min_probability
    )
    return _FIXED_SECONDS + sum(
        min(seconds, slowest) * (episodes + sweeps.episodes_needed(simulation, name)) / simulation.episodes
        for name, seconds in quickest.items()
    )


def judge(
    simulation: Simulation,
    policies: Mapping[str, PolicyContender],
    searches: Sequence[ContenderTrials],
    seed: Sequence[int],
    run: Run,
) -> Judgement:
    """Whoever gets a score has played every sealed episode. Only a first verdict may leave rivals out."""
    ranked = sorted((each for each in searches if each.name in policies), key=lambda each: each.best.value)
    results = {each.name: Result(each.best.value, each.best.params) for each in ranked}
    assured = run if run.to_beat is not None else replace(run, deadline=math.inf)
    if not results:
        results[BASELINE] = Result(policies[BASELINE].evaluate({}, assured).value, {})
    winner, sealed = next(iter(results)), range(sealed_count(simulation))

    def follow(name: str, run: Run) -> Course:
        parts = (sealed[at : at + _TRACED_AT_ONCE] for at in sealed[::_TRACED_AT_ONCE])
        play, params = policies[name].play, results[name].params
        return Course.of(play(params, part, run, seed=seed, periods=_PERIODS) for part in parts)

    courses = {name: follow(name, assured) for name in results if name in (winner, BASELINE)}
    defaults, remarks, is_hurried = {}, [], False
    try:
        for name in [name for name in results if name not in courses]:
            courses[name] = follow(name, run)
        for each in ranked:
            if each.default and each.default.number != each.best.number:
                defaults[each.name] = (
                    policies[each.name].play(each.default.params, sealed, run, seed=seed).regrets
                )
            elif each.default:
                defaults[each.name] = courses[each.name].regrets
        if least := simulation.settings.min_probability:
            free, params = _best_without_floor(policies, results, run)
            remarks = [
                _cost_of_floor(
                    least, courses[winner].regrets - free.play(params, sealed, run, seed=seed).regrets
                )
            ]
    except OutOfTime:
        if run.to_beat is not None:
            raise
        is_hurried = True

    regrets = np.column_stack([*(each.regrets for each in courses.values()), *defaults.values()])
    estimates = paired_means(regrets, np.random.default_rng(simulation.settings.seed))
    of_default = dict(zip(defaults, estimates[len(courses) :], strict=True))
    for (name, course), estimate in zip(courses.items(), estimates, strict=False):
        tail = {"regret_p95": float(np.quantile(course.regrets, 0.95))}
        results[name] = replace(
            results[name], sealed=estimate, sealed_default=of_default.get(name), extras=tail
        )
    worst = number(results[winner].extras["regret_p95"], digits=3)
    in_order = {name: courses[name] for name in results if name in courses}
    return Judgement(
        winner,
        results,
        evidence=f"{len(sealed):,} sealed episodes of {simulation.steps:,} steps",
        too_thin=simulation.data.too_thin if simulation.data else None,
        remarks=[*remarks, f"the worst 5% of episodes regret {worst} or more"],
        warnings=_caveats(simulation, winner) + [_HURRIED] * is_hurried,
        is_hurried=is_hurried,
        findings=[*charts.behaviour(simulation, in_order), *sweeps.curves(policies, ranked, run)],
    )


def _best_without_floor(
    policies: Mapping[str, PolicyContender], results: Mapping[str, Result], run: Run
) -> tuple[PolicyContender, Params]:
    """Settings that were tuned with a floor lean on its exploring, so the starting ones compete too."""
    free = {name: policies[name].without_floor() for name in results}
    candidates = [
        (each, params) for name, each in free.items() for params in (results[name].params, *each.starts)
    ]
    return min(
        candidates,
        key=lambda pair: pair[0].play(pair[1], range(pair[0].simulation.episodes), run).regrets.mean(),
    )


def _cost_of_floor(least: float, gaps: np.ndarray) -> str:
    (cost,) = paired_means(gaps[:, None], np.random.default_rng(0))
    amount = with_interval(cost.value, cost.interval) if cost.interval[0] > 0 else "nothing measurable"
    return f"keeping every arm's chance at {least:g} or more costs {amount} in regret"


def _caveats(simulation: Simulation, winner: str) -> list[str]:
    caveats = []
    if simulation.data and not simulation.log:
        caveats.append(
            "Sealed episodes draw from the same rows as the search, so new rows may cost more regret."
        )
    elif simulation.means is not None:
        caveats.append(
            "These settings were tuned on one known set of arms and may not carry to others. If you do not "
            "know the arms' means, tune on a log of them (--log) or on a prior (--random-arms N --prior A,B)."
        )
    if winner not in RULES:
        caveats.append(
            f"{winner} is your own class, so there is nothing to export: build it from its params."
        )
    return caveats
