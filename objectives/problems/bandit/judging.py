"""Measure every policy's best and default settings on episodes whose seeds the search never saw."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ....algorithms.bandits.lanes import LANES
from ....algorithms.bandits.simulator import Episodes
from ....algorithms.statistics.comparison import paired_means
from ... import timing
from ...contender import OutOfTime, Run
from ...formatting import number, with_interval
from ...problem import CompletedTrial, ContenderTrials, Judgement, Result
from ...sealed import digest_of
from . import findings
from .contenders import PolicyContender
from .rules import BASELINE, RULES
from .simulation import Simulation

Policies = Mapping[str, PolicyContender]
Key = tuple[str, int]
"""A policy's name, and the number of one of its trials."""

_PERIODS = 100
_MIN_SEALED = 256
_MAX_TURN = 1024  # episodes; tracing takes memory in proportion
_HURRIED = "Time ran out before all the sealed episodes were played; resume with more."


def _sealed_count(simulation: Simulation) -> int:
    return max(2 * simulation.episodes, _MIN_SEALED)


def seconds_to_judge(simulation: Simulation, searches: Sequence[ContenderTrials]) -> float:
    # A policy's first trial may have paid for compiling it, so it is not trusted beyond the others.
    quickest = {search.name: min(trial.seconds for trial in search.trials) for search in searches}
    slowest = max((quickest[search.name] for search in searches if len(search.trials) > 1), default=np.inf)
    # The best settings are traced, which doubles their cost, and then the default ones play.
    has_floor = simulation.settings.min_probability > 0
    trials = 3 * (_sealed_count(simulation) / simulation.episodes + has_floor)
    return timing.VERDICT_SECONDS + sum(
        min(seconds, slowest) * (trials + findings.episodes_to_sweep(simulation, name) / simulation.episodes)
        for name, seconds in quickest.items()
    )


def judge(
    simulation: Simulation, policies: Policies, searches: Sequence[ContenderTrials], seed: list[int], run: Run
) -> Judgement:
    """All that get a score have played the same episodes. In a hurry, those are fewer than all."""
    ranked = sorted((each for each in searches if each.name in policies), key=lambda each: each.best.value)
    winner, params = (ranked[0].name, ranked[0].best.params) if ranked else (BASELINE, {})
    policies[winner].compile(params, _PERIODS)
    grace = replace(run, deadline=max(run.deadline, time.monotonic()) + timing.GRACE_SECONDS)
    if not ranked:
        regret = float(policies[BASELINE].play({}, range(LANES), grace).regrets.mean())
        ranked = [ContenderTrials(BASELINE, [CompletedTrial(0, {}, regret, 0.0, {}, dict)], None)]

    plays = {}
    for each in sorted(ranked, key=lambda each: each.name not in (winner, BASELINE)):
        play = partial(policies[each.name].play, seed=seed)
        plays[each.name, each.best.number] = partial(play, each.best.params, periods=_PERIODS)
        if each.default:
            plays.setdefault((each.name, each.default.number), partial(play, each.default.params))
    played = _play_in_turns(plays, _sealed_count(simulation), grace, run)
    results = _results(ranked, played, simulation.settings.seed)
    if not played:
        too_thin = "time ran out before any sealed episode had ended"
        return Judgement(winner, results, too_thin=too_thin, warnings=[_HURRIED], is_hurried=True)

    traced = {each.name: played[key] for each in ranked if (key := (each.name, each.best.number)) in played}
    regrets, least = traced[winner].regrets, simulation.settings.min_probability
    remarks, charts = [], list(findings.behaviour(simulation, traced))
    with suppress(OutOfTime):
        if least:
            cost = _cost_of_floor(policies, ranked, regrets, seed, run)
            remarks.append(f"keeping every arm's chance at {least:g} or more costs {cost} in regret")
        charts.extend(findings.sweeps(policies, ranked, run))
    is_hurried = len(regrets) < _sealed_count(simulation) or bool(least and not remarks)
    worst = number(results[winner].extras["regret_p95"], digits=3)
    return Judgement(
        winner,
        results,
        evidence=f"{len(regrets):,} sealed episodes of {simulation.steps:,} steps",
        too_thin=simulation.too_thin,
        remarks=[*remarks, f"the worst 5% of episodes regret {worst} or more"],
        warnings=_caveats(simulation, winner) + [_HURRIED] * is_hurried,
        is_hurried=is_hurried,
        findings=charts,
        pseudo_values={digest_of(seed, len(regrets)): regrets},
    )


def _play_in_turns(
    plays: Mapping[Key, Callable[[range, Run], Episodes]], count: int, first: Run, later: Run
) -> dict[Key, Episodes]:
    """If time runs out, the turns that all have finished count; or the first, for those who finished it."""
    parts: dict[Key, list[Episodes]] = {key: [] for key in plays}
    done = 0
    with suppress(OutOfTime):
        while done < count:
            turn = range(done, count)[: min(max(done, LANES), _MAX_TURN)]
            for key, play in plays.items():
                parts[key].append(play(turn, later if done else first))
            done = turn.stop
    turns = max(min(map(len, parts.values())), 1)
    return {key: Episodes.joined(each[:turns]) for key, each in parts.items() if each}


def _results(ranked: list[ContenderTrials], played: Mapping[Key, Episodes], seed: int) -> dict[str, Result]:
    regrets = np.transpose([each.regrets for each in played.values()])
    means = paired_means(regrets, np.random.default_rng(seed)) if played else []
    estimates, results = dict(zip(played, means, strict=True)), {}
    for each in ranked:
        best = each.name, each.best.number
        results[each.name] = Result(
            each.best.value,
            each.best.params,
            sealed=estimates.get(best),
            sealed_default=each.default and estimates.get((each.name, each.default.number)),
            extras={"regret_p95": float(np.quantile(played[best].regrets, 0.95))} if best in played else {},
        )
    return results


def _cost_of_floor(
    policies: Policies, ranked: list[ContenderTrials], regrets: np.ndarray, seed: list[int], run: Run
) -> str:
    """Settings that were tuned with a floor lean on its exploring, so the starting ones compete too."""
    free = [(policies[each.name].without_floor(), each.best.params) for each in ranked]
    candidates = [(policy, params) for policy, best in free for params in (best, *policy.starts)]
    policy, params = min(candidates, key=lambda pair: pair[0].evaluate(pair[1], run).value)
    gaps = regrets - policy.play(params, range(len(regrets)), run, seed=seed).regrets
    (cost,) = paired_means(gaps[:, None], np.random.default_rng(0))
    return with_interval(cost.value, cost.interval) if cost.interval[0] > 0 else "nothing measurable"


def _caveats(simulation: Simulation, winner: str) -> list[str]:
    caveats = []
    if simulation.is_labelled:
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
