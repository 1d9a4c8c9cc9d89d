"""The verdict of a log study: each contender's policy on the sealed rows, and the policy that ships."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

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
from ...features import Schema
from ...formatting import with_interval
from ...problem import ContenderTrials, Judgement, Result
from ...space import Params
from . import findings
from .contenders import INCUMBENT, PolicyFamily
from .contexts import ESTIMATED
from .evidence import SearchRows
from .model import LogPolicy
from .provenance import row_hashes

LOG_VERDICT_SECONDS, REWARD_MODEL_SECONDS, IMITATION_SECONDS_AN_ACTION = 0.8, 2.0, 0.03
"""For a log: any verdict, and the two models that no trial has timed, on the most rows that they take."""
MIN_SEALED_REWARDS = 50
"""Choosing among policies takes more than measuring one."""
_IMITATION = "No policy was found to beat the logging policy, so this only imitates it. Keep the real one."
_UNPROVEN = "The sealed rows did not show that this policy beats the logging policy. Test it before use."
_HURRIED = "Time ran out before every policy was fitted and scored on the sealed rows; resume with more."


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


@dataclass
class Fits:
    """What a verdict had time for. Policies are listed by contender, the leader first."""

    best: dict[str, Scored] = field(default_factory=dict)
    defaults: dict[str, Scored] = field(default_factory=dict)
    shipped: Policy | None = None
    is_hurried: bool = False


@dataclass(frozen=True)
class Judge:
    log: Feedback
    """All of it, sealed rows included."""
    is_sealed: np.ndarray
    schema: Schema
    actions: list[str]
    families: Mapping[str, PolicyFamily]
    is_estimated: bool

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        search, sealed = self.log.take(~self.is_sealed), self.log.take(self.is_sealed)
        challengers, bar = _challengers(searches), float(search.rewards.mean())
        winner = next((each.name for each in challengers[:1] if each.best.value > bar), INCUMBENT)
        fits = self._fit(winner, challengers, search, sealed, run)
        leader, lead = next(iter(fits.best.items()), (INCUMBENT, None))
        winner = winner if lead else INCUMBENT

        incumbent, *others = _paired_estimates(sealed, [*fits.best.values(), *fits.defaults.values()])
        of_best = dict(zip(fits.best, others, strict=False))
        of_default = dict(zip(fits.defaults, others[len(of_best) :], strict=True))
        results = {INCUMBENT: Result(bar, {}, incumbent)}
        for each in challengers:
            own = fits.best.get(each.name)
            results[each.name] = Result(
                each.best.value,
                each.best.params,
                sealed=of_best.get(each.name),
                sealed_default=of_default.get(each.name),
                predict_seconds=own.predict_seconds if own else None,
                extras=own.extras() if own else {},
            )

        # As the leaderboard will have it, where all rivals are compared with the winner at once.
        rivals = [incumbent, *others[1 : len(of_best)]]
        has_won = winner != INCUMBENT and simultaneous_differences(rivals, of_best[winner])[0].sign < 0
        too_thin = _why_too_thin(sealed, lead, has_won=has_won)
        caveats, remarks, charts = [ESTIMATED] * self.is_estimated, [], []
        if lead and has_won and not too_thin:
            gain = lead.assessment.gain
            remarks.append(f"the gain over the logging policy is {with_interval(gain.value, gain.interval)}")
        else:
            caveats.append(_IMITATION if winner == INCUMBENT else _UNPROVEN)
        if lead:
            charts = [findings.gains({name: each.assessment for name, each in fits.best.items()})]
            charts += findings.of_policy(lead.assessment, lead.sample, self.actions, sealed.actions, leader)
        search_policy = lead.policy if lead and winner != INCUMBENT else None
        return Judgement(
            winner=winner,
            results=results,
            model=self._model(fits.shipped, search_policy, caveats),
            evidence=f"{len(sealed):,} sealed rows",
            too_thin=too_thin,
            remarks=remarks + ["the propensities are estimated"] * self.is_estimated,
            warnings=[ESTIMATED] * self.is_estimated + [_HURRIED] * fits.is_hurried,
            findings=charts,
            is_hurried=fits.is_hurried,
        )

    def _fit(
        self, winner: str, challengers: list[ContenderTrials], search: Feedback, sealed: Feedback, run: Run
    ) -> Fits:
        """The most needed come first. When time runs out, a first verdict keeps what it has."""
        grace = timing.GRACE_SECONDS + timing.GRACE_SHARE * max(run.seconds_left, 0)
        with_grace = replace(run, deadline=max(run.deadline, time.monotonic()) + grace)
        optional = Allowance(run.threads, run.check_time)
        essential = Allowance(run.threads, with_grace.check_time) if run.to_beat is None else optional
        get_critic = cache(lambda: Critic(search, sealed, essential, among=len(sealed)))

        def score(name: str, params: Params, allowance: Allowance = optional) -> Scored:
            policy, critic = self.families[name].fit(params, search, allowance), get_critic()
            started = time.perf_counter()
            sample = critic.measure(policy.probabilities, sealed.contexts, allowance)
            seconds = (time.perf_counter() - started) * 1000 / len(sealed)
            return Scored(policy, sample, assess(sample), seconds)

        fits = Fits()
        try:
            fits.best = {each.name: score(each.name, each.best.params, essential) for each in challengers[:1]}
            params, rows = ({}, search) if winner == INCUMBENT else (challengers[0].best.params, self.log)
            fits.shipped = self.families[winner].fit(params, rows, essential)
            for each in challengers[1:]:
                fits.best[each.name] = score(each.name, each.best.params)
            for each in challengers:
                if each.default:
                    is_best = each.default.number == each.best.number
                    fits.defaults[each.name] = (
                        fits.best[each.name] if is_best else score(each.name, each.default.params)
                    )
        except OutOfTime:
            if run.to_beat is not None:
                raise
            fits.is_hurried = True
        return fits

    def _model(self, shipped: Policy | None, search_policy: Policy | None, caveats: list[str]) -> LogPolicy:
        """With no time for the last fit, the one that was scored ships, or else the actions' frequencies."""
        log = self.log
        counts = np.bincount(log.actions[~self.is_sealed], minlength=log.action_count)
        frequencies = Policy(Scorer(NO_CONTEXT, np.log(counts + 0.5)[:, None]), temperature=1.0)
        return LogPolicy(
            schema=self.schema,
            actions=self.actions,
            policy=shipped or search_policy or frequencies,
            search_policy=search_policy,
            hashes=row_hashes(log.contexts, log.actions),
            is_sealed=self.is_sealed,
            caveats=caveats,
            logged=log.actions.astype(np.int16),
        )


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
    shipping = IMITATION_SECONDS_AN_ACTION * min(len(log) / 30_000, 1) * log.action_count
    if challengers and challengers[0].best.value > log.rewards.mean():
        shipping = challengers[0].best.seconds
    reward_model = REWARD_MODEL_SECONDS * min(len(log) / 100_000, 1)
    return LOG_VERDICT_SECONDS + reward_model + scoring + shipping


def _challengers(searches: Sequence[ContenderTrials]) -> list[ContenderTrials]:
    return sorted((each for each in searches if each.name != INCUMBENT), key=lambda each: -each.best.value)


def _paired_estimates(sealed: Feedback, scored: Sequence[Scored]) -> list[Estimate]:
    """The incumbent's, then each policy's, with shared draws for the paired differences."""
    units = np.column_stack([sealed.rewards, *(each.sample.terms for each in scored)])
    units -= units.mean(axis=0)
    if sealed.groups is not None:
        sums = np.column_stack([np.bincount(sealed.groups, column) for column in units.T])
        units = sums * len(sums) / len(sealed)
    values = [on_policy(sealed.rewards, sealed.groups), *(each.value for each in scored)]
    return [
        replace(value, draws=centred.draws + value.value, units=centred.units)
        for value, centred in zip(values, paired_means(units, np.random.default_rng(0)), strict=True)
    ]


def _why_too_thin(sealed: Feedback, lead: Scored | None, *, has_won: bool) -> str | None:
    if (rewarded := np.count_nonzero(sealed.rewards)) < MIN_SEALED_REWARDS:
        return (
            f"only {rewarded} of the {len(sealed):,} sealed rows earned a reward, and "
            f"{MIN_SEALED_REWARDS} are needed to compare policies"
        )
    if lead is None:
        return "the budget ended before any policy was scored"
    if reasons := lead.assessment.diagnostics.reasons:
        return f"for the best challenger on the sealed rows, {reasons[0]}"
    if has_won and not lead.assessment.gain.interval[0] > 0:
        return "the gain over the logging policy rests on a few heavily weighted rows"
    return None
