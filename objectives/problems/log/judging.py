"""Each contender's policy on the sealed rows, and the policy that ships."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....algorithms.offpolicy.assessment import Assessment, assess
from ....algorithms.offpolicy.crossfit import Critic
from ....algorithms.offpolicy.estimators import ModelledSample, on_policy
from ....algorithms.offpolicy.feedback import Allowance, Feedback
from ....algorithms.offpolicy.policies import NO_CONTEXT, Policy, Scorer
from ....algorithms.statistics.comparison import paired_means, simultaneous_differences
from ....algorithms.statistics.intervals import Estimate
from ... import timing
from ...contender import OutOfTime, Run
from ...problem import ContenderTrials, Result
from ...sealed import digest_of
from ...space import Params
from .contenders import INCUMBENT, PolicyFamily
from .evidence import SearchRows

MIN_SEALED_REWARDS = 50
"""Choosing among policies takes more than measuring one."""
_MAX_BLOCKS = 400


@dataclass(frozen=True)
class Scored:
    """A policy that was fitted on the search rows, and its result on the sealed ones."""

    policy: Policy
    sample: ModelledSample
    assessment: Assessment
    predict_seconds: float

    @property
    def value(self) -> Estimate:
        """DR, or SNIPS where that is impossible; failing both, any possible reward."""
        estimates, (low, high) = self.assessment.estimates, self.sample.possible
        possible = (estimates[name] for name in ("dr", "snips") if low <= estimates[name].value <= high)
        return next(possible, Estimate(min(max(estimates["dr"].value, low), high), (low, high)))

    def extras(self) -> dict[str, object]:
        return {
            "estimates": {name: each.summary() for name, each in self.assessment.estimates.items()},
            "gain_over_logging": self.assessment.gain.summary(),
            "effective_sample_size": self.sample.effective_size,
            "reliable": self.assessment.diagnostics.reliable,
        }


class SealedTest:
    """Fits and scores the policies, the most needed first. Out of time, a first verdict keeps what it has."""

    def __init__(
        self,
        log: Feedback,
        is_sealed: np.ndarray,
        families: Mapping[str, PolicyFamily],
        searches: Sequence[ContenderTrials],
        run: Run,
    ) -> None:
        self.search, self.sealed = log.take(~is_sealed), log.take(is_sealed)
        self._families, self._challengers = families, _challengers(searches)
        self._critic: Critic | None = None
        self.best: dict[str, Scored] = {}
        """By contender, the leader first."""
        self._defaults: dict[str, Scored] = {}
        # Until there is time for better, the logging policy wins and only its frequencies are imitated.
        counts = np.bincount(self.search.actions, minlength=log.action_count)
        self.winner, self.is_hurried = INCUMBENT, False
        self.shipped = Policy(Scorer(NO_CONTEXT, np.log(counts + 0.5)[:, None]), temperature=1.0)

        grace = timing.GRACE_SECONDS + timing.GRACE_SHARE * max(run.seconds_left, 0)
        deadline = max(run.deadline, time.monotonic()) + grace if run.to_beat is None else run.deadline
        try:
            self._fit_winner(log, Allowance(run.threads, replace(run, deadline=deadline).check_time))
            self._fit_rivals(Allowance(run.threads, run.check_time))
        except OutOfTime:
            if run.to_beat is not None:
                raise
            self.is_hurried = True

    def _fit_winner(self, log: Feedback, allowance: Allowance) -> None:
        params, rows = {}, self.search
        for leader in self._challengers[:1]:
            scored = self.best[leader.name] = self._score(leader.name, leader.best.params, allowance)
            if leader.best.value > self.search.rewards.mean():
                self.winner, self.shipped, params, rows = leader.name, scored.policy, leader.best.params, log
        self.shipped = self._families[self.winner].fit(params, rows, allowance)

    def _fit_rivals(self, allowance: Allowance) -> None:
        for each in self._challengers[1:]:
            self.best[each.name] = self._score(each.name, each.best.params, allowance)
        for each in self._challengers:
            if each.default and each.default.number == each.best.number:
                self._defaults[each.name] = self.best[each.name]
            elif each.default:
                self._defaults[each.name] = self._score(each.name, each.default.params, allowance)

    def _score(self, name: str, params: Params, allowance: Allowance) -> Scored:
        self._critic = self._critic or Critic(self.search, self.sealed, allowance, among=len(self.sealed))
        policy, started = self._families[name].fit(params, self.search, allowance), time.perf_counter()
        sample = self._critic.measure(policy.probabilities, self.sealed.contexts, allowance)
        seconds = (time.perf_counter() - started) * 1000 / len(self.sealed)
        return Scored(policy, sample, assess(sample), seconds)

    @cached_property
    def results(self) -> dict[str, Result]:
        incumbent, *others = _paired_estimates(self.sealed, [*self.best.values(), *self._defaults.values()])
        best = dict(zip(self.best, others, strict=False))
        defaults = dict(zip(self._defaults, others[len(best) :], strict=True))
        results = {INCUMBENT: Result(float(self.search.rewards.mean()), {}, incumbent)}
        for each in self._challengers:
            own = self.best.get(each.name)
            results[each.name] = Result(
                each.best.value,
                each.best.params,
                sealed=best.get(each.name),
                sealed_default=defaults.get(each.name),
                predict_seconds=own.predict_seconds if own else None,
                extras=own.extras() if own else {},
            )
        return results

    def pseudo_values(self) -> dict[str, np.ndarray]:
        """The winner's, as `Judgement.pseudo_values`."""
        sealed, winner = self.sealed, self.best.get(self.winner)
        blocks = (np.arange(len(sealed)) if sealed.groups is None else sealed.groups) % _MAX_BLOCKS
        parts = _centred_parts([winner.sample.terms if winner else sealed.rewards], blocks)[:, 0]
        value = winner.value.value if winner else sealed.rewards.mean()
        return {digest_of(sealed.rewards, sealed.actions, blocks): parts + value}

    def has_won(self) -> bool:
        """Whether the leaderboard, which compares all rivals at once, will call the incumbent worse."""
        if self.winner == INCUMBENT:
            return False
        incumbent, winner, *rivals = (each.sealed for each in self.results.values() if each.sealed)
        return simultaneous_differences([incumbent, *rivals], winner)[0].sign < 0

    def why_too_thin(self) -> str | None:
        if (rewarded := np.count_nonzero(self.sealed.rewards)) < MIN_SEALED_REWARDS:
            return (
                f"only {rewarded} of the {len(self.sealed):,} sealed rows earned a reward, and "
                f"{MIN_SEALED_REWARDS} are needed to compare policies"
            )
        if not self.best:
            return "the budget ended before any policy was scored"
        lead = next(iter(self.best.values())).assessment
        if reasons := lead.diagnostics.reasons:
            return f"for the best challenger on the sealed rows, {reasons[0]}"
        if self.has_won() and lead.gain.sign <= 0:
            return "the gain over the logging policy rests on a few heavily weighted rows"
        return None


def seconds_to_judge(search: SearchRows, sealed_rows: int, searches: Sequence[ContenderTrials]) -> float:
    """A trial fits twice the search rows and scores them once, so a verdict's step is about half of one."""
    log, challengers = search.log, _challengers(searches)
    seconds = {
        (each.name, one.number): one.seconds
        for each in challengers
        for one in (each.best, each.default)
        if one
    }
    scoring = max(0.5, sealed_rows / search.scored_rows) * sum(seconds.values())
    shipping = timing.IMITATION_SECONDS_AN_ACTION * min(len(log) / 30_000, 1) * log.action_count
    if challengers and challengers[0].best.value > log.rewards.mean():
        shipping = challengers[0].best.seconds
    reward_model = timing.REWARD_MODEL_SECONDS * min(len(log) / 100_000, 1)
    return timing.LOG_VERDICT_SECONDS + reward_model + scoring + shipping


def _challengers(searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
    return sorted((each for each in searches if each.name != INCUMBENT), key=lambda each: -each.best.value)


def _centred_parts(terms: Sequence[np.ndarray], groups: np.ndarray | None) -> np.ndarray:
    """Independent units by policies, from each policy's terms for the rows."""
    rows = np.column_stack(terms)
    rows -= rows.mean(axis=0)
    if groups is None:
        return rows
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return sums * len(sums) / len(rows)


def _paired_estimates(sealed: Feedback, scored: Sequence[Scored]) -> list[Estimate]:
    """The incumbent's, then each policy's, with shared draws for the paired differences."""
    units = _centred_parts([sealed.rewards, *(each.sample.terms for each in scored)], sealed.groups)
    values = [on_policy(sealed.rewards, sealed.groups), *(each.value for each in scored)]
    return [
        replace(value, draws=centred.draws + value.value, units=centred.units)
        for value, centred in zip(values, paired_means(units, np.random.default_rng(0)), strict=True)
    ]
