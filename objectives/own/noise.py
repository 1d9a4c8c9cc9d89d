"""The verdict on a user's objective. If it is noisy, its winner is measured again on fresh runs.

The lowest of many noisy values is mostly luck. So some repeats choose among the leading trials, and the
rest, which chose nothing, measure the winner, its rivals and its first trial.
"""

import math
from collections.abc import Iterable, Sequence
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
_SMALL_CONSTRAINT_BUDGET = 10
"""With no more repeats than this for the constraints, a trial is checked by a single run."""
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
    """How many repeats the verdict may run where the user gives no number."""
    tenth = _default_repeats(sum(len(search.trials) for search in searches))
    if tenth >= checks.MAX_CHECKS:
        return max(tenth, len(searches))
    return max(tenth, sum(len(checks.trials_to_check(search, None)) for search in searches))


class NoiseJudge:
    """Checks each contender for noise, chooses among the leading trials, and measures the choice.

    `sign` turns a value into a loss. `asked` is the user's number of repeats, if they gave one.
    """

    def __init__(
        self, searches: Sequence[ContenderTrials], repeats: Repeats, sign: int, asked: int | None
    ) -> None:
        self._searches = {search.name: search for search in searches}
        self._repeats = repeats
        self._sign = sign
        self._asked = asked
        self._budget = _default_repeats(repeats.trial_count) if asked is None else asked
        self._noisy: set[str] = set()
        self._spent_choosing = 0
        self._passed_over: dict[str, int] = {}

    def judge(self, run: Run) -> Judgement:
        best = self._best_of_each(self._searches.values())
        if self._budget:
            self._noisy = {name for name, search in self._searches.items() if self._is_noisy(search, run)}
        if not self._noisy:
            return self._by_search_alone(best)
        chosen = self._choose(run.share(1 / 3))
        judgement = self._measured(chosen, best, run)

        winner = chosen[0]
        runs = self._runs(winner, "final")
        warnings = list(judgement.warnings)
        if 0 < checks.worst_violation(runs) < math.inf:
            warnings.append(_BROKEN)
        remarks = [*judgement.remarks, *checks.broken_constraints(runs)]
        if count := self._passed_over.get(winner.contender):
            remarks.append(f"it passes over {counted(count, 'better trial')}, for a constraint kept by luck")
        return replace(judgement, remarks=remarks, warnings=warnings)

    def _best_of_each(self, searches: Iterable[ContenderTrials]) -> list[_Entry]:
        """Each contender's best trial, the best of all first."""
        return sorted((_Entry(search.name, search.best) for search in searches), key=self._loss)

    def _measured(self, chosen: list[_Entry], best: list[_Entry], run: Run) -> Judgement:
        """Run the chosen trials and the winner's first trial afresh, and judge by those runs."""
        winner, *rivals = chosen
        trials = self._searches[winner.contender].trials
        first = _Entry(winner.contender, min(trials, key=lambda trial: trial.number))
        others = rivals if first == winner else [*rivals, first]
        self._measure(winner, others, best, run)
        fresh = {entry.label: self._values(entry, "final") for entry in [winner, *others]}
        if first != winner and fresh[first.label]:
            fresh[first.label].append(first.trial.value)  # Nothing chose it for that value.
        winners_values = fresh[winner.label]
        if len(winners_values) < 2 and winner.contender in self._noisy:
            too_thin = "the objective is noisy, and there was no room for two fresh runs"
            if winners_values:
                too_thin += f" (one gave {number(winners_values[0])})"
            return self._by_search_alone(chosen, too_thin)
        return self._by_fresh_runs(chosen, first, fresh)

    def _is_noisy(self, search: ContenderTrials, run: Run) -> bool:
        """Repeats trials until a result differs. Stored repeats count, so a study pays for this once."""
        wanted = checks.trials_to_check(search, self._asked)
        while True:
            succeeded = self._succeeded(search.name)
            if checks.has_differed(search, succeeded):
                return True
            attempts = sum(repeat.contender == search.name for repeat in self._repeats.done)
            if len(succeeded) >= len(wanted) or attempts - len(succeeded) >= _MAX_FAILED_CHECKS:
                return False
            trial = wanted[len(succeeded)]
            purpose = "final" if trial is search.best else "check"
            count_before = len(self._repeats.done)
            self._repeat(_Entry(search.name, trial), purpose, run)
            if len(self._repeats.done) == count_before:  # There is no time.
                return False

    def _succeeded(self, contender: str) -> list[Repeat]:
        return [
            repeat for repeat in self._repeats.done if repeat.contender == contender and not repeat.failure
        ]

    def _within_constraints(self, search: ContenderTrials, budget: int, run: Run) -> ContenderTrials:
        """The search, from its first trial that keeps the constraints when repeated, found by bisection.

        Where a constraint is noisy, the best trials are those that kept it by luck. If no repeated trial
        keeps it, the trials begin with the one that came nearest.
        """
        if not checks.may_break_constraints(search, self._succeeded(search.name)):
            return search
        entries = [_Entry(search.name, trial) for trial in search.trials]
        broken = -1  # The last rank that is known to break a constraint.
        kept = len(entries)  # The first rank that is known to keep them all.
        place = 0
        tried = [0]
        while broken + 1 < kept and self._spent_choosing < budget:
            tried.append(place)
            if self._keeps_constraints(entries[place], budget, run):
                kept = place
            else:
                broken = place
            place = (broken + kept) // 2
        if kept == len(entries):
            kept = min(
                tried, key=lambda rank: checks.worst_violation(self._runs(entries[rank], "constraints"))
            )
        self._passed_over[search.name] = kept
        return replace(search, trials=search.trials[kept:])

    def _keeps_constraints(self, entry: _Entry, budget: int, run: Run) -> bool:
        wanted = _RUNS_TO_KEEP_CONSTRAINTS if budget > _SMALL_CONSTRAINT_BUDGET else 1
        runs = min(wanted, budget - self._spent_choosing)
        for turn in range(1, runs + 1):
            self._spent_choosing += 1
            if len(self._runs(entry, "constraints")) < turn:
                self._repeat(entry, "constraints", run)
            if checks.worst_violation(self._runs(entry, "constraints")[:turn]) > 0:
                return False
        return True

    def _choose(self, run: Run) -> list[_Entry]:
        """Each contender's choice among its leading trials, the winner first."""
        searches = [
            self._within_constraints(search, self._budget // 2, run) for search in self._searches.values()
        ]
        best = self._best_of_each(searches)
        # Halving looks at values alone, and would favour trials that keep a noisy constraint by luck.
        may_halve = self._budget >= _MIN_REPEATS_TO_CHOOSE and not self._spent_choosing
        budget = self._budget // 3 if may_halve else 0
        size = max(size for size in range(1, budget + 2) if _halving_cost(size) <= budget)
        candidates = [_Entry(search.name, trial) for search in searches for trial in search.trials[:size]]
        leading = sorted(candidates, key=self._loss)[:size]
        choices: dict[str, _Entry] = {}
        for entry in [*self._ranked_by_halving(leading, run), *best]:
            choices.setdefault(entry.contender, entry)
        return list(choices.values())

    def _ranked_by_halving(self, leading: list[_Entry], run: Run) -> list[_Entry]:
        """Successive halving: repeat each trial, drop the worse half, and so on. The best comes first."""
        dropped: list[_Entry] = []
        rounds = 0
        while len(leading) > 1:
            rounds += 1
            self._spent_choosing += len(leading)
            for entry in leading:
                if len(self._runs(entry, "choose")) < rounds:
                    self._repeat(entry, "choose", run)
            leading = sorted(leading, key=self._mean_loss)
            half = len(leading) // 2
            dropped = leading[half:] + dropped
            leading = leading[:half]
        return leading + dropped

    def _measure(self, winner: _Entry, others: list[_Entry], best: list[_Entry], run: Run) -> None:
        """Run the final repeats.

        The winner takes two shares and each of the others one, as far as each can have two runs.
        """
        noisy_winner = [winner] if winner.contender in self._noisy else []
        others = [entry for entry in others if entry.contender in self._noisy]

        def repeats_left() -> int:
            measured = noisy_winner + others
            only_checked = [entry for entry in best if entry not in measured and self._runs(entry, "final")]
            return self._budget - self._spent_choosing - len(only_checked)

        while others and repeats_left() < 2 * len(others) + 3 * len(noisy_winner):
            others.pop()
        room = repeats_left()
        share = max(room // (len(others) + 2), 2)
        wanted = [(entry, room - share * len(others)) for entry in noisy_winner]
        wanted += [(entry, share) for entry in others]
        for turn in range(1, room + 1):  # In turns, so that all have some runs if the time ends first.
            for entry, count in wanted:
                if len(self._runs(entry, "final")) < turn <= count:
                    self._repeat(entry, "final", run)

    def _repeat(self, entry: _Entry, purpose: str, run: Run) -> None:
        is_certain = purpose == "choose" and entry.contender not in self._noisy
        if run.seconds_left > entry.trial.seconds and not is_certain:
            self._repeats.run(Repeat(entry.contender, entry.trial.number, purpose))

    def _runs(self, entry: _Entry, purpose: str) -> list[Repeat]:
        key = (entry.contender, entry.trial.number, purpose)
        done = self._repeats.done
        return [repeat for repeat in done if (repeat.contender, repeat.number, repeat.purpose) == key]

    def _values(self, entry: _Entry, purpose: str) -> list[float]:
        if entry.contender not in self._noisy:
            return [entry.trial.value]
        return [repeat.value for repeat in self._runs(entry, purpose) if not repeat.failure]

    def _loss(self, entry: _Entry) -> tuple[float, int]:
        return self._sign * entry.trial.value, entry.trial.number

    def _mean_loss(self, entry: _Entry) -> float:
        return self._sign * float(np.mean([entry.trial.value, *self._values(entry, "choose")]))

    def _by_search_alone(self, chosen: list[_Entry], too_thin: str | None = None) -> Judgement:
        """A verdict by the search's own values. `too_thin` says why a noisy winner was not measured."""
        winner = chosen[0].contender
        results = {entry.contender: Result(entry.trial.value, entry.trial.params) for entry in chosen}
        warnings = self._failures()
        if too_thin:
            warnings.append("For a score with an interval, run the same command with --repeats 10.")
        elif self._budget and not self._succeeded(winner):
            why = "No repeat succeeded" if warnings else "There was no time to repeat a trial"
            warnings.append(f"{why}. If the objective is noisy, this flatters it.")
        remarks = []
        if len(chosen) > 1 and not too_thin:
            remarks.append(f"{winner} wins")
        return Judgement(winner, results, too_thin=too_thin, remarks=remarks, warnings=warnings)

    def _by_fresh_runs(self, chosen: list[_Entry], first: _Entry, fresh: dict[str, list[float]]) -> Judgement:
        """A verdict by the values of the `fresh` runs, which are listed under each entry's label."""
        winner = chosen[0]
        rng = np.random.default_rng(0)
        units = max(len(fresh[winner.label]), 2)
        estimates = {}
        for entry in [*chosen, first]:
            values = fresh[entry.label]
            if len(values) > 1 or entry.contender not in self._noisy:
                estimates[entry.label] = _estimate(values, self._deviation(entry, values), units, rng)
        results = {
            entry.contender: Result(entry.trial.value, entry.trial.params, estimates.get(entry.label))
            for entry in chosen
        }
        if winner.contender in self._noisy:
            results[winner.contender] = replace(
                results[winner.contender], sealed_default=estimates.get(first.label)
            )
        warnings = self._failures()
        unmeasured = [entry.contender for entry in chosen if entry.label not in estimates]
        if unmeasured:
            warnings.append(
                f"There were too few repeats to measure {', '.join(unmeasured)}; give more --repeats."
            )
        entries = [*chosen, first] if first != winner else chosen
        evidence = counted(len(fresh[winner.label]), "fresh run")
        findings = _findings(entries, fresh[winner.label], estimates)
        return Judgement(winner.contender, results, evidence=evidence, warnings=warnings, findings=findings)

    def _deviation(self, entry: _Entry, values: list[float]) -> float:
        """The standard deviation of an entry's fresh values.

        Noisy values that agree by chance are not certain: the search's nearest other value joins them.
        """
        if entry.contender not in self._noisy:
            return 0.0
        if len(set(values)) == 1:
            agreed = values[0]
            trials = self._searches[entry.contender].trials
            searched = {trial.value for trial in trials}
            has_ties = len(searched) < len(trials)
            if agreed != entry.trial.value or has_ties:
                nearest = min(searched - {agreed}, key=lambda value: abs(value - agreed), default=agreed)
                values = [*values, nearest]
        return float(np.std(values, ddof=1))

    def _failures(self) -> list[str]:
        """A warning, if any repeat failed."""
        reasons = [repeat.failure for repeat in self._repeats.done if repeat.failure]
        if not reasons:
            return []
        return [f"{counted(len(reasons), 'repeat')} failed. The last: {reasons[-1]}"]


def _findings(entries: list[_Entry], runs: list[float], estimates: dict[str, Estimate]) -> list[Finding]:
    """The charts of the repeats. `runs` are the values of the winner, which is the first of `entries`."""
    searched = {entry.label: entry.trial.value for entry in entries if entry.label in estimates}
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
    """How many repeats successive halving takes for `size` trials."""
    if size <= 1:
        return 0
    return size + _halving_cost(size // 2)


def _estimate(values: list[float], deviation: float, units: int, rng: np.random.Generator) -> Estimate:
    """Student's interval of a mean. Its draws are scaled so that a difference gets Banerjee's interval."""
    mean = float(np.mean(values))
    margin = student_quantile(len(values)) * deviation / math.sqrt(len(values))
    draws = mean + margin / student_quantile(units) * rng.standard_normal(DRAWS)
    return Estimate(mean, (mean - margin, mean + margin), draws, units)
