"""Whether a user's objective gives the same result twice, and whether its constraints hold on repeats."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle

from ..contender import Repeat
from ..formatting import number
from ..problem import CompletedTrial, ContenderTrials

MAX_CHECKS = 10
_CHANCE_TO_MISS_NOISE = 0.01
_SAME_WITHIN = 1e-6
_ROUNDING = 1e-13
"""Both are shares of a value."""
_SHARE_OF_THE_LEAD = 0.01
_RUNNER_UP = 5
"""The lead is the gap between the best trial and the trial of this rank."""
_STEPS_TO_BREAK = 10
_CHECKS_OF_A_FLAG = 4


def trials_to_check(search: ContenderTrials, asked: int | None) -> list[CompletedTrial]:
    """The trials to repeat, in turn, before a function is taken for repeatable.

    The best one will do, unless trials share values: a noisy 0 or 1 often comes twice by chance. Then it
    takes turns with the latest worse trials, which lie near it and so are the likeliest to change.
    """
    size = len(search.trials)
    values = {trial.value for trial in search.trials}
    if len(values) == size:
        # A constraint that only says yes or no may say the same twice by chance.
        if _has_constant_constraint(search):
            return [search.best] * min(size, asked or size, _CHECKS_OF_A_FLAG)
        return [search.best]

    worse = [trial for trial in search.trials if trial.value != search.best.value]
    needed = MAX_CHECKS
    if worse:
        chance_of_a_tie = max(1 - len(worse) / size, 1 / len(values))
        needed = math.ceil(math.log(_CHANCE_TO_MISS_NOISE, chance_of_a_tie))
    # A tie among a few slow trials must not multiply their cost, unless it is all successes and failures.
    limit = MAX_CHECKS if values <= {0, 1} else min(size, MAX_CHECKS)
    count = asked or min(needed, limit)
    latest = cycle(sorted(worse, key=lambda trial: -trial.number) or [search.best])
    trials = []
    for turn in range(count):
        if turn % 2 == 0:
            trials.append(search.best)
        else:
            trials.append(next(latest))
    return trials


def _has_constant_constraint(search: ContenderTrials) -> bool:
    """Whether any constraint has the same value in every trial."""
    return any(
        all(trial.constraints.get(name) == value for trial in search.trials)
        for name, value in search.best.constraints.items()
    )


def has_differed(search: ContenderTrials, repeats: Sequence[Repeat]) -> bool:
    """Whether any repeat gave another value than its trial, or shows that a constraint may break.

    Threads may add numbers up in any order. That is no noise if it is small beside both the value and
    the gaps between the leading trials.
    """
    searched = {trial.number: trial for trial in search.trials}
    runner_up = search.trials[:_RUNNER_UP][-1]
    lead = abs(runner_up.value - search.best.value)
    for repeat in repeats:
        trial = searched[repeat.number]
        size = abs(trial.value)
        allowed = max(min(_SAME_WITHIN * size, _SHARE_OF_THE_LEAD * lead), _ROUNDING * size)
        if abs(repeat.value - trial.value) > allowed:
            return True
    return may_break_constraints(search, repeats)


def may_break_constraints(search: ContenderTrials, repeats: Iterable[Repeat]) -> bool:
    """Whether a constraint differed on a repeat, by enough to matter beside its distance from 0."""
    searched = {trial.number: trial.constraints for trial in search.trials}
    for repeat in repeats:
        for name, value in (repeat.constraints or {}).items():
            before = searched[repeat.number].get(name, value)
            is_same = math.isclose(value, before, rel_tol=_SAME_WITHIN)
            if not is_same and max(value, before) + _STEPS_TO_BREAK * abs(value - before) > 0:
                return True
    return False


def violations(repeats: Iterable[Repeat]) -> dict[str, list[float]]:
    """Each constraint's values. A constraint holds where its value is 0 or less."""
    values = defaultdict(list)
    for repeat in repeats:
        for name, value in (repeat.constraints or {}).items():
            values[name].append(value)
    return values


def worst_violation(repeats: Iterable[Repeat]) -> float:
    """The largest mean of a constraint; infinite where no repeat gave any."""
    return max((sum(values) / len(values) for values in violations(repeats).values()), default=math.inf)


def broken_constraints(repeats: Iterable[Repeat]) -> list[str]:
    """A clause for each constraint that a repeat broke."""
    clauses = []
    for name, values in violations(repeats).items():
        broken = sum(value > 0 for value in values)
        if broken:
            mean = sum(values) / len(values)
            clauses.append(
                f"the constraint {name} was broken in {broken:,} of {len(values):,} fresh runs, "
                f"and is {number(mean, digits=2)} on average"
            )
    return clauses
