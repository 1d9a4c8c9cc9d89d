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
_ROWS_FOR_FULL_IMITATION = 30_000
_ROWS_FOR_FULL_REWARD_MODEL = 100_000
"""A log with fewer rows than these is expected to take less than the full time, in proportion."""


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
        estimates = self.assessment.estimates
        low, high = self.sample.possible
        for name in ("dr", "snips"):
            if low <= estimates[name].value <= high:
                return estimates[name]
        clipped = min(max(estimates["dr"].value, low), high)
        return Estimate(clipped, (low, high))

    def extras(self) -> dict[str, object]:
        return {
            "estimates": {name: estimate.summary() for name, estimate in self.assessment.estimates.items()},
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
        self.search = log.take(~is_sealed)
        self.sealed = log.take(is_sealed)
        self._families = families
        self._challengers = _challengers(searches)
        self._critic: Critic | None = None
        self.best: dict[str, Scored] = {}
        """By contender, the leader first."""
        self._defaults: dict[str, Scored] = {}
        # Until there is time for better, the logging policy wins and only its frequencies are imitated.
        counts = np.bincount(self.search.actions, minlength=log.action_count)
        self.winner = INCUMBENT
        self.is_hurried = False
        self.shipped = Policy(Scorer(NO_CONTEXT, np.log(counts + 0.5)[:, None]), temperature=1.0)

        deadline = run.deadline
        if run.to_beat is None:  # A first verdict may run over, so that there is a winner.
            grace = timing.GRACE_SECONDS + timing.GRACE_SHARE * max(run.seconds_left, 0)
            deadline = max(run.deadline, time.monotonic()) + grace
        try:
            self._fit_winner(log, Allowance(run.threads, replace(run, deadline=deadline).check_time))
            self._fit_rivals(Allowance(run.threads, run.check_time))
        except OutOfTime:
            if run.to_beat is not None:
                raise
            self.is_hurried = True

    def _fit_winner(self, log: Feedback, allowance: Allowance) -> None:
        params = {}
        rows = self.search
        if self._challengers:
            leader = self._challengers[0]
            scored = self._score(leader.name, leader.best.params, allowance)
            self.best[leader.name] = scored
            if leader.best.value > self.search.rewards.mean():
                self.winner = leader.name
                self.shipped = scored.policy  # In case time runs out in the fit on the whole log.
                params = leader.best.params
                rows = log
        self.shipped = self._families[self.winner].fit(params, rows, allowance)

    def _fit_rivals(self, allowance: Allowance) -> None:
        for search in self._challengers[1:]:
            self.best[search.name] = self._score(search.name, search.best.params, allowance)
        for search in self._challengers:
            if not search.default:
                continue
            if search.default.number == search.best.number:
                self._defaults[search.name] = self.best[search.name]
            else:
                self._defaults[search.name] = self._score(search.name, search.default.params, allowance)

    def _score(self, name: str, params: Params, allowance: Allowance) -> Scored:
        if self._critic is None:
            self._critic = Critic(self.search, self.sealed, allowance, among=len(self.sealed))
        policy = self._families[name].fit(params, self.search, allowance)
        started = time.perf_counter()
        sample = self._critic.measure(policy.probabilities, self.sealed.contexts, allowance)
        seconds_per_1000_rows = (time.perf_counter() - started) * 1000 / len(self.sealed)
        return Scored(policy, sample, assess(sample), seconds_per_1000_rows)

    @cached_property
    def results(self) -> dict[str, Result]:
        incumbent, *others = _paired_estimates(self.sealed, [*self.best.values(), *self._defaults.values()])
        best = dict(zip(self.best, others, strict=False))
        defaults = dict(zip(self._defaults, others[len(best) :], strict=True))
        results = {INCUMBENT: Result(float(self.search.rewards.mean()), {}, incumbent)}
        for search in self._challengers:
            scored = self.best.get(search.name)
            predict_seconds = scored.predict_seconds if scored else None
            extras = scored.extras() if scored else {}
            results[search.name] = Result(
                search.best.value,
                search.best.params,
                sealed=best.get(search.name),
                sealed_default=defaults.get(search.name),
                predict_seconds=predict_seconds,
                extras=extras,
            )
        return results

    def pseudo_values(self) -> dict[str, np.ndarray]:
        """The winner's pseudo-values, as `Judgement.pseudo_values` takes them."""
        sealed = self.sealed
        units = np.arange(len(sealed)) if sealed.groups is None else sealed.groups
        blocks = units % _MAX_BLOCKS
        winner = self.best.get(self.winner)
        if winner:
            terms = winner.sample.terms
            value = winner.value.value
        else:
            terms = sealed.rewards
            value = sealed.rewards.mean()
        parts = _centred_parts([terms], blocks)[:, 0]
        return {digest_of(sealed.rewards, sealed.actions, blocks): parts + value}

    def has_won(self) -> bool:
        """Whether the leaderboard, which compares all rivals at once, will call the incumbent worse."""
        if self.winner == INCUMBENT:
            return False
        incumbent, winner, *rivals = (result.sealed for result in self.results.values() if result.sealed)
        return simultaneous_differences([incumbent, *rivals], winner)[0].sign < 0

    def why_too_thin(self) -> str | None:
        rewarded = np.count_nonzero(self.sealed.rewards)
        if rewarded < MIN_SEALED_REWARDS:
            return (
                f"only {rewarded} of the {len(self.sealed):,} sealed rows earned a reward, and "
                f"{MIN_SEALED_REWARDS} are needed to compare policies"
            )
        if not self.best:
            return "the budget ended before any policy was scored"
        lead = next(iter(self.best.values())).assessment
        reasons = lead.diagnostics.reasons
        if reasons:
            return f"for the best challenger on the sealed rows, {reasons[0]}"
        if self.has_won() and lead.gain.sign <= 0:
            return "the gain over the logging policy rests on a few heavily weighted rows"
        return None


def seconds_to_judge(search: SearchRows, sealed_rows: int, searches: Sequence[ContenderTrials]) -> float:
    """A trial fits twice the search rows and scores them once, so a verdict's step is about half of one."""
    log = search.log
    challengers = _challengers(searches)
    seconds = {}  # By trial, so that a default that is also the best counts once.
    for challenger in challengers:
        for trial in (challenger.best, challenger.default):
            if trial:
                seconds[challenger.name, trial.number] = trial.seconds
    scoring = max(0.5, sealed_rows / search.scored_rows) * sum(seconds.values())
    if challengers and challengers[0].best.value > log.rewards.mean():
        shipping = challengers[0].best.seconds
    else:
        size = min(len(log) / _ROWS_FOR_FULL_IMITATION, 1)
        shipping = timing.IMITATION_SECONDS_AN_ACTION * size * log.action_count
    reward_model = timing.REWARD_MODEL_SECONDS * min(len(log) / _ROWS_FOR_FULL_REWARD_MODEL, 1)
    return timing.LOG_VERDICT_SECONDS + reward_model + scoring + shipping


def _challengers(searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
    """All but the incumbent, best first."""
    challengers = [search for search in searches if search.name != INCUMBENT]
    return sorted(challengers, key=lambda search: -search.best.value)


def _centred_parts(terms: Sequence[np.ndarray], groups: np.ndarray | None) -> np.ndarray:
    """Independent units by policies, from each policy's terms for the rows."""
    rows = np.column_stack(terms)
    rows -= rows.mean(axis=0)
    if groups is None:
        return rows
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return sums * len(sums) / len(rows)


def _paired_estimates(sealed: Feedback, scored: Sequence[Scored]) -> list[Estimate]:
    """The incumbent's estimate, then each policy's, with shared draws for the paired differences."""
    units = _centred_parts([sealed.rewards, *(policy.sample.terms for policy in scored)], sealed.groups)
    values = [on_policy(sealed.rewards, sealed.groups), *(policy.value for policy in scored)]
    return [
        replace(value, draws=centred.draws + value.value, units=centred.units)
        for value, centred in zip(values, paired_means(units, np.random.default_rng(0)), strict=True)
    ]
