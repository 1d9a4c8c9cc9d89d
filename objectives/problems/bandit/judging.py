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
    trials = 3 * (_sealed_count(simulation) / simulation.episodes + int(has_floor))
    seconds_by_policy = []
    for name, seconds in quickest.items():
        sweep_trials = findings.episodes_to_sweep(simulation, name) / simulation.episodes
        seconds_by_policy.append(min(seconds, slowest) * (trials + sweep_trials))
    return timing.VERDICT_SECONDS + sum(seconds_by_policy)


def judge(
    simulation: Simulation, policies: Policies, searches: Sequence[ContenderTrials], seed: list[int], run: Run
) -> Judgement:
    """Score the policies, all on the same sealed episodes. In a hurry, fewer episodes are played."""
    entered = [search for search in searches if search.name in policies]
    ranked = sorted(entered, key=lambda search: search.best.value)
    if ranked:
        winner = ranked[0].name
        params = ranked[0].best.params
    else:
        winner = BASELINE
        params = {}
    policies[winner].compile(params, _PERIODS)
    grace = replace(run, deadline=max(run.deadline, time.monotonic()) + timing.GRACE_SECONDS)
    if not ranked:
        regret = float(policies[BASELINE].play({}, range(LANES), grace).regrets.mean())
        ranked = [ContenderTrials(BASELINE, [CompletedTrial(0, {}, regret, 0.0, {}, dict)], None)]

    plays = _plays(policies, ranked, winner, seed)
    played = _play_in_turns(plays, _sealed_count(simulation), grace, run)
    results = _results(ranked, played, simulation.settings.seed)
    if not played:
        too_thin = "time ran out before any sealed episode had ended"
        return Judgement(winner, results, too_thin=too_thin, warnings=[_HURRIED], is_hurried=True)

    traced = {}
    for search in ranked:
        best = (search.name, search.best.number)
        if best in played:
            traced[search.name] = played[best]
    regrets = traced[winner].regrets
    floor = simulation.settings.min_probability
    remarks = []
    charts = list(findings.behaviour(simulation, traced))
    with suppress(OutOfTime):
        if floor:
            cost = _cost_of_floor(policies, ranked, regrets, seed, run)
            remarks.append(f"keeping every arm's chance at {floor:g} or more costs {cost} in regret")
        charts.extend(findings.sweeps(policies, ranked, run))

    lacks_cost_of_floor = bool(floor) and not remarks
    is_hurried = len(regrets) < _sealed_count(simulation) or lacks_cost_of_floor
    warnings = _caveats(simulation, winner)
    if is_hurried:
        warnings.append(_HURRIED)
    worst = number(results[winner].extras["regret_p95"], digits=3)
    return Judgement(
        winner,
        results,
        evidence=f"{len(regrets):,} sealed episodes of {simulation.steps:,} steps",
        too_thin=simulation.too_thin,
        remarks=[*remarks, f"the worst 5% of episodes regret {worst} or more"],
        warnings=warnings,
        is_hurried=is_hurried,
        findings=charts,
        pseudo_values={digest_of(seed, len(regrets)): regrets},
    )


def _plays(
    policies: Policies, ranked: list[ContenderTrials], winner: str, seed: list[int]
) -> dict[Key, Callable[[range, Run], Episodes]]:
    """How to play each policy's best settings, traced, and its default ones. Winner and baseline go first."""
    plays = {}
    for search in sorted(ranked, key=lambda search: search.name not in (winner, BASELINE)):
        play = partial(policies[search.name].play, seed=seed)
        plays[search.name, search.best.number] = partial(play, search.best.params, periods=_PERIODS)
        if search.default:
            plays.setdefault((search.name, search.default.number), partial(play, search.default.params))
    return plays


def _play_in_turns(
    plays: Mapping[Key, Callable[[range, Run], Episodes]], count: int, first: Run, later: Run
) -> dict[Key, Episodes]:
    """If time runs out, the turns that all have finished count; or the first, for those who finished it."""
    parts: dict[Key, list[Episodes]] = {key: [] for key in plays}
    done = 0
    with suppress(OutOfTime):
        while done < count:
            size = min(max(done, LANES), _MAX_TURN)
            turn = range(done, min(done + size, count))
            run = later if done else first
            for key, play in plays.items():
                parts[key].append(play(turn, run))
            done = turn.stop
    finished_by_all = min(len(turns) for turns in parts.values())
    counted = max(finished_by_all, 1)
    return {key: Episodes.joined(turns[:counted]) for key, turns in parts.items() if turns}


def _results(ranked: list[ContenderTrials], played: Mapping[Key, Episodes], seed: int) -> dict[str, Result]:
    estimates = {}
    if played:
        regrets = np.transpose([episodes.regrets for episodes in played.values()])
        means = paired_means(regrets, np.random.default_rng(seed))
        estimates = dict(zip(played, means, strict=True))
    results = {}
    for search in ranked:
        best = (search.name, search.best.number)
        sealed_default = None
        if search.default:
            sealed_default = estimates.get((search.name, search.default.number))
        extras = {}
        if best in played:
            extras["regret_p95"] = float(np.quantile(played[best].regrets, 0.95))
        results[search.name] = Result(
            search.best.value,
            search.best.params,
            sealed=estimates.get(best),
            sealed_default=sealed_default,
            extras=extras,
        )
    return results


def _cost_of_floor(
    policies: Policies, ranked: list[ContenderTrials], regrets: np.ndarray, seed: list[int], run: Run
) -> str:
    """The regret that `min_probability` adds, in words.

    Settings that were tuned with a floor lean on its exploring, so the starting settings compete too.
    """
    candidates = []
    for search in ranked:
        free = policies[search.name].without_floor()
        candidates += [(free, params) for params in (search.best.params, *free.starts)]
    policy, params = min(candidates, key=lambda pair: pair[0].evaluate(pair[1], run).value)
    gaps = regrets - policy.play(params, range(len(regrets)), run, seed=seed).regrets
    (cost,) = paired_means(gaps[:, None], np.random.default_rng(0))
    if cost.interval[0] > 0:
        return with_interval(cost.value, cost.interval)
    return "nothing measurable"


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
