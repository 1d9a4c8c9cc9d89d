"""The verdict on a user's objective. If it is noisy, its winner is measured again on fresh runs.

The lowest of many noisy values is mostly luck. So some repeats choose among the leading trials, and the
rest, which chose nothing, measure the winner, its rivals and its first trial.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...algorithms.statistics.comparison import DRAWS
from ...algorithms.statistics.intervals import Estimate, student_quantile
from ..contender import Repeat, Repeats, Run
from ..findings import Chart, Finding, Series
from ..formatting import counted, number
from ..problem import CompletedTrial, ContenderTrials, Judgement, Result
from . import checks

_MAX_DEFAULT_REPEATS = 200
_MIN_REPEATS_TO_CHOOSE = 9
_MAX_FAILED_CHECKS = 3
_RUNS_TO_KEEP_CONSTRAINTS = 3
_BROKEN = (
    "The winner kept a constraint in the search by luck, and breaks it on average. Give more --repeats, "
    "so that a trial that keeps it can be found, or leave a margin in the constraint."
)


class _Entry(NamedTuple):
    contender: str
    trial: CompletedTrial

    @property
    def label(self) -> str:
        return f"{self.contender}, trial {self.trial.number}"


def _default_repeats(trials: int) -> int:
    """A tenth of the trials."""
    return min(max(trials // 10, 1), _MAX_DEFAULT_REPEATS)


def likely_repeats(searches: Sequence[ContenderTrials]) -> int:
    """How many the verdict may run where the user gives no number."""
    tenth = _default_repeats(sum(len(each.trials) for each in searches))
    if tenth >= checks.MAX_CHECKS:
        return max(tenth, len(searches))
    return max(tenth, sum(len(checks.trials_to_check(each, None)) for each in searches))


class NoiseJudge:
    """`sign` turns a value into a loss. `asked` is the user's number of repeats, if they gave one."""

    def __init__(
        self, searches: Sequence[ContenderTrials], repeats: Repeats, sign: int, asked: int | None
    ) -> None:
        self._searches = {each.name: each for each in searches}
        self._repeats, self._sign, self._asked = repeats, sign, asked
        self._budget = _default_repeats(repeats.trial_count) if asked is None else asked
        self._noisy: set[str] = set()
        self._spent_choosing = 0
        self._passed_over: dict[str, int] = {}

    def judge(self, run: Run) -> Judgement:
        best = sorted((_Entry(each.name, each.best) for each in self._searches.values()), key=self._loss)
        if self._budget:
            self._noisy = {name for name, each in self._searches.items() if self._is_noisy(each, run)}
        if not self._noisy:
            return self._by_search_alone(best)
        chosen = self._choose(run.share(1 / 3))
        judgement = self._measured(chosen, best, run)
        runs = self._runs(chosen[0], "final")
        doubts = [_BROKEN] if 0 < checks.worst_violation(runs) < math.inf else []
        remarks = [*judgement.remarks, *checks.broken_constraints(runs)]
        if count := self._passed_over.get(chosen[0].contender):
            remarks.append(f"it passes over {counted(count, 'better trial')}, for a constraint kept by luck")
        return replace(judgement, remarks=remarks, warnings=[*judgement.warnings, *doubts])

    def _measured(self, chosen: list[_Entry], best: list[_Entry], run: Run) -> Judgement:
        (winner, *rivals) = chosen
        trials = self._searches[winner.contender].trials
        first = _Entry(winner.contender, min(trials, key=lambda each: each.number))
        others = rivals if first == winner else [*rivals, first]
        self._measure(winner, others, best, run)
        fresh = {each.label: self._values(each, "final") for each in [winner, *others]}
        if first != winner and fresh[first.label]:
            fresh[first.label].append(first.trial.value)  # Nothing chose it for that value.
        if len(fresh[winner.label]) < 2 and winner.contender in self._noisy:
            again = "".join(f" (one gave {number(value)})" for value in fresh[winner.label])
            thin = f"the objective is noisy, and there was no room for two fresh runs{again}"
            return self._by_search_alone(chosen, thin)
        return self._by_fresh_runs(chosen, first, fresh)

    def _is_noisy(self, search: ContenderTrials, run: Run) -> bool:
        """Repeats trials until a result differs. Stored repeats count, so a study pays for this once."""
        wanted = checks.trials_to_check(search, self._asked)
        while not checks.has_differed(search, done := self._succeeded(search.name)):
            count = len(self._repeats.done)
            failures = sum(each.contender == search.name for each in self._repeats.done) - len(done)
            if len(done) >= len(wanted) or failures >= _MAX_FAILED_CHECKS:
                return False
            trial = wanted[len(done)]
            self._repeat(_Entry(search.name, trial), "final" if trial is search.best else "check", run)
            if len(self._repeats.done) == count:  # There is no time.
                return False
        return True

    def _succeeded(self, contender: str) -> list[Repeat]:
        return [each for each in self._repeats.done if each.contender == contender and not each.failure]

    def _within_constraints(self, search: ContenderTrials, budget: int, run: Run) -> ContenderTrials:
        """Its trials from the first that keeps its constraints when it is repeated, found by bisection.

        Where a constraint is noisy, the best trials are those that kept it by luck. If none that was
        repeated keeps it, they begin with the one that came nearest.
        """
        if not checks.may_break_constraints(search, self._succeeded(search.name)):
            return search
        entries = [_Entry(search.name, trial) for trial in search.trials]
        broken, kept, place, tried = -1, len(entries), 0, [0]
        while broken + 1 < kept and self._spent_choosing < budget:
            tried.append(place)
            if self._keeps_constraints(entries[place], budget, run):
                kept = place
            else:
                broken = place
            place = (broken + kept) // 2
        if kept == len(entries):
            kept = min(tried, key=lambda at: checks.worst_violation(self._runs(entries[at], "constraints")))
        self._passed_over[search.name] = kept
        return replace(search, trials=search.trials[kept:])

    def _keeps_constraints(self, entry: _Entry, budget: int, run: Run) -> bool:
        runs = min(_RUNS_TO_KEEP_CONSTRAINTS if budget > 10 else 1, budget - self._spent_choosing)
        for turn in range(1, runs + 1):
            self._spent_choosing += 1
            if len(self._runs(entry, "constraints")) < turn:
                self._repeat(entry, "constraints", run)
            if checks.worst_violation(self._runs(entry, "constraints")[:turn]) > 0:
                return False
        return True

    def _choose(self, run: Run) -> list[_Entry]:
        """Successive halving of the leading trials. Gives each contender's choice, the winner first."""
        budget = self._budget // 3 if self._budget >= _MIN_REPEATS_TO_CHOOSE else 0
        searches = [
            self._within_constraints(each, self._budget // 2, run) for each in self._searches.values()
        ]
        best = sorted((_Entry(each.name, each.best) for each in searches), key=self._loss)
        # Halving looks at values alone, and would favour those that keep a noisy constraint by luck.
        budget = 0 if self._spent_choosing else budget
        size = max(size for size in range(1, budget + 2) if _halving_cost(size) <= budget)
        every = [_Entry(each.name, trial) for each in searches for trial in each.trials[:size]]
        leading, dropped, rounds = sorted(every, key=self._loss)[:size], [], 0
        while len(leading) > 1:
            rounds += 1
            self._spent_choosing += len(leading)
            for entry in leading:
                if len(self._runs(entry, "choose")) < rounds:
                    self._repeat(entry, "choose", run)
            leading.sort(key=self._mean_loss)
            leading, dropped = leading[: len(leading) // 2], leading[len(leading) // 2 :] + dropped
        choices: dict[str, _Entry] = {}
        for entry in [*leading, *dropped, *best]:
            choices.setdefault(entry.contender, entry)
        return list(choices.values())

    def _measure(self, winner: _Entry, others: list[_Entry], best: list[_Entry], run: Run) -> None:
        """The winner takes two shares and each of the others one, as far as each can have two runs."""
        own = [winner] if winner.contender in self._noisy else []
        others = [each for each in others if each.contender in self._noisy]

        def room() -> int:
            checked = [each for each in best if each not in own + others and self._runs(each, "final")]
            return self._budget - self._spent_choosing - len(checked)

        while others and room() < 2 * len(others) + 3 * len(own):
            others.pop()
        share = max(room() // (len(others) + 2), 2)
        wanted = [(each, room() - share * len(others)) for each in own] + [(each, share) for each in others]
        for turn in range(1, room() + 1):  # In turns, so that all have some runs if the time ends first.
            for entry, count in wanted:
                if len(self._runs(entry, "final")) < turn <= count:
                    self._repeat(entry, "final", run)

    def _repeat(self, entry: _Entry, purpose: str, run: Run) -> None:
        is_certain = purpose == "choose" and entry.contender not in self._noisy
        if run.seconds_left > entry.trial.seconds and not is_certain:
            self._repeats.run(Repeat(entry.contender, entry.trial.number, purpose))

    def _runs(self, entry: _Entry, purpose: str) -> list[Repeat]:
        key = (entry.contender, entry.trial.number, purpose)
        return [each for each in self._repeats.done if (each.contender, each.number, each.purpose) == key]

    def _values(self, entry: _Entry, purpose: str) -> list[float]:
        if entry.contender not in self._noisy:
            return [entry.trial.value]
        return [each.value for each in self._runs(entry, purpose) if not each.failure]

    def _loss(self, entry: _Entry) -> tuple[float, int]:
        return self._sign * entry.trial.value, entry.trial.number

    def _mean_loss(self, entry: _Entry) -> float:
        return self._sign * float(np.mean([entry.trial.value, *self._values(entry, "choose")]))

    def _by_search_alone(self, chosen: list[_Entry], too_thin: str | None = None) -> Judgement:
        results = {each.contender: Result(each.trial.value, each.trial.params) for each in chosen}
        warnings = self._failures()
        if too_thin:
            warnings.append("For a score with an interval, run the same command with --repeats 10.")
        elif self._budget and not self._succeeded(chosen[0].contender):
            why = "No repeat succeeded" if warnings else "There was no time to repeat a trial"
            warnings.append(f"{why}. If the objective is noisy, this flatters it.")
        remarks = [f"{chosen[0].contender} wins"] if len(chosen) > 1 and not too_thin else []
        return Judgement(chosen[0].contender, results, too_thin=too_thin, remarks=remarks, warnings=warnings)

    def _by_fresh_runs(self, chosen: list[_Entry], first: _Entry, fresh: dict[str, list[float]]) -> Judgement:
        winner, rng = chosen[0], np.random.default_rng(0)
        units = max(len(fresh[winner.label]), 2)
        estimates = {
            each.label: _estimate(fresh[each.label], self._deviation(each, fresh[each.label]), units, rng)
            for each in [*chosen, first]
            if len(fresh[each.label]) > 1 or each.contender not in self._noisy
        }
        results = {
            name: Result(at.value, at.params, estimates.get(_Entry(name, at).label)) for name, at in chosen
        }
        if winner.contender in self._noisy:
            results[winner.contender] = replace(
                results[winner.contender], sealed_default=estimates.get(first.label)
            )
        warnings = self._failures()
        if unmeasured := [each.contender for each in chosen if each.label not in estimates]:
            warnings.append(
                f"There were too few repeats to measure {', '.join(unmeasured)}; give more --repeats."
            )
        entries = [*chosen, first] if first != winner else chosen
        evidence = counted(len(fresh[winner.label]), "fresh run")
        findings = _findings(entries, fresh[winner.label], estimates)
        return Judgement(winner.contender, results, evidence=evidence, warnings=warnings, findings=findings)

    def _deviation(self, entry: _Entry, values: list[float]) -> float:
        """Noisy values that agree by chance are not certain: the search's nearest other value joins them."""
        if entry.contender not in self._noisy:
            return 0.0
        trials = self._searches[entry.contender].trials
        if len(set(values)) == 1 and (
            values[0] != entry.trial.value or len({trial.value for trial in trials}) < len(trials)
        ):
            others = {trial.value for trial in trials} - {values[0]}
            values = [*values, min(others, key=lambda each: abs(each - values[0]), default=values[0])]
        return float(np.std(values, ddof=1))

    def _failures(self) -> list[str]:
        reasons = [each.failure for each in self._repeats.done if each.failure]
        return [f"{counted(len(reasons), 'repeat')} failed. The last: {reasons[-1]}"] if reasons else []


def _findings(entries: list[_Entry], runs: list[float], estimates: dict[str, Estimate]) -> list[Finding]:
    """`runs` are those of the winner, which is the first of `entries`."""
    searched = {each.label: each.trial.value for each in entries if each.label in estimates}
    means = [estimates[label].value for label in searched]
    low, high = zip(*(estimates[label].interval for label in searched), strict=True)
    chart = partial(Chart, section="The repeats", y_label="value")
    return [
        chart(
            title="The search's value against fresh runs",
            note="The search picks the luckiest value. Fresh runs show what the settings usually give.",
            kind="ranked",
            series=[
                Series("mean of fresh runs", list(searched), means, low, high),
                Series("in the search", list(searched), list(searched.values())),
            ],
        ),
        chart(
            title="Each fresh run of the winner",
            note="One more run with these settings will scatter like these, more widely than their mean.",
            kind="scatter",
            series=[
                Series(entries[0].contender, range(1, len(runs) + 1), runs),
                Series("their mean", [1, len(runs)], means[:1] * 2, style="reference"),
            ],
            x_label="run",
        ),
    ]


def _halving_cost(size: int) -> int:
    return size + _halving_cost(size // 2) if size > 1 else 0


def _estimate(values: list[float], deviation: float, units: int, rng: np.random.Generator) -> Estimate:
    """Student's interval of a mean. Its draws are scaled so that a difference gets Banerjee's interval."""
    mean, margin = float(np.mean(values)), student_quantile(len(values)) * deviation / math.sqrt(len(values))
    draws = mean + margin / student_quantile(units) * rng.standard_normal(DRAWS)
    return Estimate(mean, (mean - margin, mean + margin), draws, units)
