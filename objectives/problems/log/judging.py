"""The verdict of a log study: each contender's policy on the sealed rows, and the policy that ships."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....algorithms.offpolicy.crossfit import Critic, fit_reward_model
from ....algorithms.offpolicy.scorers import Feedback
from ...contender import OutOfTime, Run
from ...features import Schema
from ...problem import ContenderTrials, Judgement, Result, leading
from . import findings
from .contenders import INCUMBENT, Family
from .contexts import ESTIMATED
from .evidence import SearchRows, allowance_of
from .model import LogPolicy
from .provenance import row_hashes
from .scoring import (
    Scored,
    beats_incumbent,
    extras_of,
    gain_remark,
    paired_estimates,
    score_policy,
    why_too_thin,
)

_IMITATION = "Nothing beat the logging policy in the search, so this only imitates it. Keep the real one."
_UNPROVEN = "The sealed rows did not show that this policy beats the logging policy. Test it before use."


@dataclass(frozen=True)
class Evidence:
    """The whole log, sealed rows included."""

    log: Feedback
    is_sealed: np.ndarray
    schema: Schema
    actions: list[str]


def seconds_to_judge(search: SearchRows, sealed_rows: int, searches: Sequence[ContenderTrials]) -> float:
    """A trial is two fits' worth of rows and one scoring of the search rows; a verdict's step is half."""
    step, rows = max(0.5, sealed_rows / search.scored_rows), len(search.log)
    challengers = [each for each in searches if each.name != INCUMBENT]
    trials = {
        (each.name, one.number): one for each in challengers for one in (each.best, each.default) if one
    }
    shipping = 1e-6 * min(rows, 30_000) * search.log.action_count
    if searches and (leader := leading(searches, "maximize")).name != INCUMBENT:
        shipping = leader.best.seconds
    return 0.8 + 2e-5 * min(rows, 100_000) + shipping + step * sum(each.seconds for each in trials.values())


def judge(
    evidence: Evidence,
    families: Mapping[str, Family],
    searches: Sequence[ContenderTrials],
    run: Run,
    *,
    estimated: bool,
) -> Judgement:
    """The clock changes no score and no policy. Only a first verdict may leave rivals without a score."""
    log = evidence.log
    search, sealed = (log.take(np.flatnonzero(rows)) for rows in (~evidence.is_sealed, evidence.is_sealed))
    challengers = sorted(
        (each for each in searches if each.name != INCUMBENT), key=lambda each: -each.best.value
    )
    bar, warnings = float(search.rewards.mean()), [ESTIMATED] * estimated
    winner = next((each.name for each in challengers[:1] if each.best.value > bar), INCUMBENT)
    assured = allowance_of(run if run.to_beat is not None else replace(run, deadline=math.inf))
    if winner == INCUMBENT:
        policy = families[winner].fit({}, search, assured)
    else:
        policy = families[winner].fit(challengers[0].best.params, log, assured)

    # The leader's best trial comes first, then the rivals' best, then the defaults.
    wanted = {(each.name, each.best.number): each.best for each in challengers}
    wanted |= {(each.name, each.default.number): each.default for each in challengers if each.default}
    scored: dict[tuple[str, int], Scored] = {}
    if wanted:
        critic = Critic(
            fit_reward_model(search, allowance=assured), sealed, among=len(sealed), allowance=assured
        )
        try:
            for key, trial in wanted.items():
                allowance = allowance_of(run) if scored else assured
                scored[key] = score_policy(
                    families[key[0]].fit(trial.params, search, allowance), critic, allowance
                )
        except OutOfTime:
            if run.to_beat is not None:
                raise
            warnings.append(
                "Time ran out before every policy was scored on the sealed rows; resume with more."
            )

    incumbent, *others = paired_estimates(sealed, list(scored.values()))
    estimates, results = dict(zip(scored, others, strict=True)), {INCUMBENT: Result(bar, {}, incumbent)}
    best = {
        each.name: scored[key] for each in challengers if (key := (each.name, each.best.number)) in scored
    }
    for challenger in challengers:
        own = best.get(challenger.name)
        results[challenger.name] = Result(
            challenger.best.value,
            challenger.best.params,
            estimates.get((challenger.name, challenger.best.number)),
            estimates.get((challenger.name, challenger.default.number)) if challenger.default else None,
            predict_seconds=own.predict_seconds if own else None,
            extras=extras_of(own.assessment) if own else {},
        )
    lead, has_won = next(iter(best.values()), None), beats_incumbent(winner, results)
    too_thin = why_too_thin(sealed, lead, has_won=has_won)
    caveats, remarks = [ESTIMATED] * estimated, ["the propensities are estimated"] * estimated
    if lead and has_won and not too_thin:
        remarks.insert(0, gain_remark(lead.assessment))
    else:
        caveats.append(_IMITATION if winner == INCUMBENT else _UNPROVEN)
    charts = []
    if lead:
        weights, shares = lead.measured.weights, lead.measured.shares
        own = findings.of_policy(
            lead.assessment, weights, evidence.actions, sealed.actions, shares, name=next(iter(best))
        )
        charts = [findings.gains({name: each.assessment for name, each in best.items()}), *own]
    search_policy = lead.policy if lead and winner != INCUMBENT else None
    hashes = row_hashes(log.contexts, log.actions)
    return Judgement(
        winner=winner,
        results=results,
        model=LogPolicy(
            evidence.schema, evidence.actions, policy, search_policy, hashes, evidence.is_sealed, caveats
        ),
        evidence=f"{len(sealed):,} sealed rows",
        too_thin=too_thin,
        remarks=remarks,
        warnings=warnings,
        findings=charts,
        is_hurried=len(scored) < len(wanted),
    )
