"""Measure every policy's best and default settings on episodes whose seeds the search never saw."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....algorithms.bandits.simulator import Episodes
from ....algorithms.statistics.comparison import paired_means
from ...contender import OutOfTime, Run
from ...formatting import number
from ...problem import ContenderTrials, Judgement, Result
from ...space import Params
from . import charts, sweeps
from .contenders import SEALED, Course, PolicyContender, rounds
from .rules import RULES

if TYPE_CHECKING:
    from .problem import Bandit

PERIODS = 100
_MIN_SEALED = 256
_MAX_TRACED = 1024
_FIXED_SECONDS = 0.5  # for compiling the tracer, and for the charts

Entry = tuple[str, int]
"""A contender's name and one of its trials' numbers."""


def sealed_count(course: Course) -> int:
    return max(2 * course.episodes, _MIN_SEALED)


def seconds_to_judge(course: Course, entrants: Sequence[ContenderTrials]) -> float:
    # A policy's first trial may have paid for compiling it, so it is not trusted beyond the others.
    quickest = {entrant.name: min(trial.seconds for trial in entrant.trials) for entrant in entrants}
    slowest = max((quickest[entrant.name] for entrant in entrants if len(entrant.trials) > 1), default=np.inf)
    seconds = _FIXED_SECONDS
    for entrant in entrants:
        episodes = len(_entries(entrant)) * sealed_count(course) + sweeps.episodes_needed(
            course, entrant.name
        )
        seconds += min(quickest[entrant.name], slowest) * episodes / course.episodes
    return seconds


def _entries(entrant: ContenderTrials) -> dict[Entry, Params]:
    """The best trial, and then the default if that is another."""
    return {(entrant.name, each.number): each.params for each in (entrant.best, entrant.default) if each}


def judge(problem: "Bandit", entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
    course, policies = problem.course, problem.policies
    ranked = sorted((each for each in entrants if each.name in policies), key=lambda each: each.best.value)
    winner, bests = ranked[0], {(each.name, each.best.number): each.best.params for each in ranked}
    entries = bests | {key: params for each in ranked for key, params in _entries(each).items()}
    played = _play_sealed(policies, entries, set(bests), sealed_count(course), run)
    regrets = np.column_stack([episodes.regrets for episodes in played.values()])
    estimates = dict(zip(played, paired_means(regrets, np.random.default_rng(course.seed)), strict=True))
    tuned = {name: played[name, number] for name, number in bests if (name, number) in played}
    tails = {name: float(np.quantile(episodes.regrets, 0.95)) for name, episodes in tuned.items()}
    results = {
        each.name: Result(
            search_score=each.best.value,
            params=each.best.params,
            sealed=estimates.get((each.name, each.best.number)),
            sealed_default=estimates.get((each.name, each.default.number)) if each.default else None,
            extras={"regret_p95": tails.get(each.name)},
        )
        for each in ranked
    }
    warnings = _caveats(course, winner)
    if len(played) < len(entries) or len(regrets) < sealed_count(course):
        warnings.append(f"Time ran out after {len(regrets):,} of {sealed_count(course):,} sealed episodes.")
    return Judgement(
        winner.name,
        results,
        model=problem.policy(winner.name, **winner.best.params) if winner.name in RULES else None,
        evidence=f"{len(regrets):,} sealed episodes of {course.setting.steps:,} steps",
        remarks=[f"the worst 5% of episodes regret {number(tails[winner.name], digits=3)} or more"],
        warnings=warnings,
        findings=[*charts.behaviour(course.setting, tuned), *sweeps.curves(policies, ranked, run)],
    )


def _play_sealed(
    policies: Mapping[str, PolicyContender],
    entries: Mapping[Entry, Params],
    traced: set[Entry],
    count: int,
    run: Run,
) -> dict[Entry, Episodes]:
    """Round by round, so that when time runs out, all that have results have them on the same episodes."""
    parts: dict[Entry, list[Episodes]] = {}
    with suppress(OutOfTime):
        for episodes in rounds(count, run.threads):
            # Tracing a long round would take memory in proportion to it.
            cut = min(max(episodes.start, _MAX_TRACED), episodes.stop)
            for entry, params in entries.items():
                allowed = run if parts else replace(run, deadline=np.inf)  # The winner is always measured.
                pieces = [
                    policies[entry[0]].play(
                        params, piece, allowed, seeds=SEALED, periods=periods * (entry in traced)
                    )
                    for piece, periods in (
                        (range(episodes.start, cut), PERIODS),
                        (range(cut, episodes.stop), 0),
                    )
                    if piece
                ]
                parts.setdefault(entry, []).append(Episodes.joined(pieces))
    finished = min(map(len, parts.values()))
    return {entry: Episodes.joined(each[:finished]) for entry, each in parts.items()}


def _caveats(course: Course, winner: ContenderTrials) -> list[str]:
    caveats = []
    if course.environment.table is not None:
        caveats.append(
            "Sealed episodes draw from the same rows as the search, so new rows may cost more regret."
        )
    elif course.setting.means is not None:
        caveats.append(
            "These settings were tuned on one known set of arms and may not carry to others. If you do not "
            "know the arms' means, tune on arms drawn from a prior: --random-arms N --prior A,B."
        )
    if winner.name not in RULES:
        caveats.append(
            f"{winner.name} is your own class, so there is nothing to export: build it from its params."
        )
    return caveats
