"""The verdict of a log study: each contender's policy on the sealed rows, and the policy that ships."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ....algorithms.offpolicy.crossfit import Critic, fit_reward_model
from ....algorithms.offpolicy.linear import fit_classifier, fit_linear_rewards
from ....algorithms.offpolicy.policies import Policy
from ....algorithms.offpolicy.scorers import Allowance, Feedback
from ...contender import OutOfTime, Run
from ...findings import Finding
from ...problem import CompletedTrial, ContenderTrials, Judgement, Result, leading
from . import findings
from .contenders import INCUMBENT
from .contexts import ESTIMATED
from .evidence import allowance_of
from .model import LogPolicy
from .provenance import row_hashes
from .sealed import (
    Scored,
    beats_incumbent,
    extras_of,
    paired_estimates,
    remarks_on,
    score_policy,
    why_too_thin,
)

if TYPE_CHECKING:
    from .problem import Log

_HURRIED_ROWS = 5000
_IMITATION = "Nothing beat the logging policy in the search, so this only imitates it. Keep the real one."
_UNPROVEN = "The sealed rows did not show that this policy beats the logging policy. Test it before use."


def seconds_to_judge(problem: "Log", entrants: Sequence[ContenderTrials]) -> float:
    """A trial is two fits' worth of rows and one scoring of the search rows; a verdict's step is half."""
    step = max(0.5, problem.is_sealed.sum() / problem.search.scored_rows)
    challengers = [entrant for entrant in entrants if entrant.name != INCUMBENT]
    trials = [each for entrant in challengers for each in _to_score(entrant).values()]
    leader = leading(entrants, problem.direction)
    shipping = leader.best.seconds
    if leader.name == INCUMBENT:
        shipping = 1e-6 * min(len(problem.search.log), 30_000) * problem.log.action_count
    evaluator = 2e-5 * min(len(problem.search.log), 100_000)
    return 0.8 + evaluator + shipping + step * sum(each.seconds for each in trials)


def judge(problem: "Log", entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
    search, sealed = problem.search.log, problem.log.take(np.flatnonzero(problem.is_sealed))
    challengers = sorted(
        (each for each in entrants if each.name != INCUMBENT), key=lambda each: -each.best.value
    )
    bar = float(search.rewards.mean())
    leader = challengers[0] if challengers else None
    winner = leader.name if leader and leader.best.value > bar else INCUMBENT
    in_time, unhurried = allowance_of(run), Allowance(run.threads)
    critic = _critic(search, sealed, run) if leader else None
    scored: dict[tuple[str, int], Scored] = {}

    def score(name: str, candidate: CompletedTrial, allowance: Allowance) -> None:
        if critic and (name, candidate.number) not in scored:
            policy = problem.families[name].fit(candidate.params, search, allowance)
            scored[name, candidate.number] = score_policy(policy, critic, allowance)

    # In the order of need: whatever the deadline cuts off is only a rival's or a default's score.
    warnings = [ESTIMATED] if problem.is_estimated else []
    if leader and winner != INCUMBENT:
        score(winner, leader.best, unhurried)
        policy, search_policy = scored[winner, leader.best.number].policy, None
        try:
            final = problem.families[winner].fit(leader.best.params, problem.log, in_time)
            policy, search_policy = final, policy
        except OutOfTime:
            warnings.append("Time ran out, so the policy is fitted on the search rows only.")
    else:
        with suppress(OutOfTime):
            for entrant in challengers[:1]:
                score(entrant.name, entrant.best, in_time)
        policy, search_policy = _imitation(problem, run), None
    try:
        for kind in ("best", "default"):
            for entrant in challengers:
                if candidate := _to_score(entrant).get(kind):
                    score(entrant.name, candidate, in_time)
    except OutOfTime:
        warnings.append("Time ran out before every policy was scored on the sealed rows; resume with more.")

    incumbent, *others = paired_estimates(sealed, list(scored.values()))
    estimates = dict(zip(scored, others, strict=True))
    best = {
        each.name: scored[key] for each in challengers if (key := (each.name, each.best.number)) in scored
    }
    results = {INCUMBENT: Result(bar, {}, incumbent)}
    for entrant in challengers:
        own = best.get(entrant.name)
        results[entrant.name] = Result(
            entrant.best.value,
            entrant.best.params,
            estimates.get((entrant.name, entrant.best.number)),
            estimates.get((entrant.name, entrant.default.number)) if entrant.default else None,
            own.predict_seconds if own else None,
            extras_of(own.assessment) if own else {},
        )
    lead = best.get(leader.name) if leader else None
    has_won = beats_incumbent(winner, results)
    too_thin = why_too_thin(sealed, lead, has_won=has_won)
    caveats = [ESTIMATED] if problem.is_estimated else []
    if too_thin or not has_won:
        caveats.append(_IMITATION if winner == INCUMBENT else _UNPROVEN)
    hashes, actions = row_hashes(problem.log.contexts, problem.log.actions), problem.actions.spellings
    return Judgement(
        winner=winner,
        results=results,
        model=LogPolicy(problem.schema, actions, policy, search_policy, hashes, problem.is_sealed, caveats),
        evidence=f"{len(sealed):,} sealed rows",
        too_thin=too_thin,
        remarks=remarks_on(lead if has_won and not too_thin else None, is_estimated=problem.is_estimated),
        warnings=warnings,
        findings=_findings(problem, sealed, best, leader.name) if leader and lead else [],
    )


def _to_score(entrant: ContenderTrials) -> dict[str, CompletedTrial]:
    has_other_default = entrant.default and entrant.default.number != entrant.best.number
    return {"best": entrant.best} | (
        {"default": entrant.default} if entrant.default and has_other_default else {}
    )


def _critic(search: Feedback, sealed: Feedback, run: Run) -> Critic:
    """Any reward model leaves DR unbiased, so in a hurry a rough one serves."""
    allowance = allowance_of(replace(run, deadline=run.deadline - 0.6 * min(run.seconds_left, 1e9)))
    try:
        return Critic(
            fit_reward_model(search, allowance=allowance), sealed, among=len(sealed), allowance=allowance
        )
    except OutOfTime:
        return Critic(
            fit_linear_rewards(search.thinned(_HURRIED_ROWS), penalty=10), sealed, among=len(sealed)
        )


def _imitation(problem: "Log", run: Run) -> Policy:
    try:
        return problem.families[INCUMBENT].fit({}, problem.search.log, allowance_of(run))
    except OutOfTime:
        few = problem.search.log.thinned(_HURRIED_ROWS)
        return Policy(fit_classifier(few, np.ones(len(few)), penalty=100), temperature=1.0)


def _findings(problem: "Log", sealed: Feedback, best: dict[str, Scored], leader: str) -> list[Finding]:
    lead, actions = best[leader], replace(problem.actions, codes=sealed.actions)
    own = findings.of_policy(
        lead.assessment, lead.measured.weights, actions, lead.measured.shares, name=leader
    )
    return [findings.gains({name: each.assessment for name, each in best.items()}), *own]
