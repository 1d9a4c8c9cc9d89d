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
_SAME_WITHIN, _ROUNDING = 1e-6, 1e-13
_SHARE_OF_THE_LEAD, _RUNNER_UP = 0.01, 5
_STEPS_TO_BREAK = 10
_CHECKS_OF_A_FLAG = 4


def trials_to_check(search: ContenderTrials, asked: int | None) -> list[CompletedTrial]:
    """The trials to repeat, in turn, before a function is taken for repeatable.

    The best one will do, unless trials share values: a noisy 0 or 1 often comes twice by chance. Then it
    takes turns with the latest worse trials, which lie near it and so are the likeliest to change.
    """
    size, values = len(search.trials), {each.value for each in search.trials}
    if len(values) == size:
        # A constraint that only says yes or no may say the same twice by chance.
        has_flag = any(
            all(each.constraints.get(name) == value for each in search.trials)
            for name, value in search.best.constraints.items()
        )
        return [search.best] * (min(size, asked or size, _CHECKS_OF_A_FLAG) if has_flag else 1)
    worse = [each for each in search.trials if each.value != search.best.value]
    chance = max(1 - len(worse) / size, 1 / len(values))
    needed = math.ceil(math.log(_CHANCE_TO_MISS_NOISE, chance)) if worse else MAX_CHECKS
    # A tie among a few slow trials must not multiply their cost, unless it is all successes and failures.
    limit = MAX_CHECKS if values <= {0, 1} else min(size, MAX_CHECKS)
    latest = cycle(sorted(worse, key=lambda each: -each.number) or [search.best])
    return [next(latest) if turn % 2 else search.best for turn in range(asked or min(needed, limit))]


def has_differed(search: ContenderTrials, repeats: Sequence[Repeat]) -> bool:
    """Whether any repeat gave another value than its trial, or shows that a constraint may break.

    Threads may add numbers up in any order. That is no noise if it is small beside both the value and
    the gaps between the leading trials.
    """
    searched = {each.number: each for each in search.trials}
    lead = abs(search.trials[:_RUNNER_UP][-1].value - search.best.value)
    for repeat in repeats:
        trial = searched[repeat.number]
        size = abs(trial.value)
        allowed = max(min(_SAME_WITHIN * size, _SHARE_OF_THE_LEAD * lead), _ROUNDING * size)
        if abs(repeat.value - trial.value) > allowed:
            return True
    return may_break_constraints(search, repeats)


def may_break_constraints(search: ContenderTrials, repeats: Iterable[Repeat]) -> bool:
    """Whether a constraint differed on a repeat, by enough to matter beside its distance from 0."""
    searched = {each.number: each.constraints for each in search.trials}
    for repeat in repeats:
        for name, value in (repeat.constraints or {}).items():
            before = searched[repeat.number].get(name, value)
            is_same = math.isclose(value, before, rel_tol=_SAME_WITHIN)
            if not is_same and max(value, before) + _STEPS_TO_BREAK * abs(value - before) > 0:
                return True
    return False


def violations(repeats: Iterable[Repeat]) -> dict[str, list[float]]:
    """Each constraint's values. It holds where they are 0 or less."""
    found = defaultdict(list)
    for repeat in repeats:
        for name, value in (repeat.constraints or {}).items():
            found[name].append(value)
    return found


def worst_violation(repeats: Iterable[Repeat]) -> float:
    """The largest mean of a constraint; infinite where no repeat gave any."""
    return max((sum(values) / len(values) for values in violations(repeats).values()), default=math.inf)


def broken_constraints(repeats: Iterable[Repeat]) -> list[str]:
    """A clause for each that a repeat broke."""
    return [
        f"the constraint {name} was broken in {broken:,} of {len(values):,} fresh runs, "
        f"and is {number(sum(values) / len(values), digits=2)} on average"
        for name, values in violations(repeats).items()
        if (broken := sum(value > 0 for value in values))
    ]
