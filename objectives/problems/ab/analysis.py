"""From each arm's outcomes to its posterior, and from the posteriors to a decision."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ....algorithms.bayes.best import difference_interval, expected_loss, probability_best
from ....algorithms.bayes.classical import equal_means, equal_rates, planned_split
from ....algorithms.bayes.conjugate import Beta, Negated, Student
from ...decisions.columns import numbers_in
from ...decisions.experiment import Experiment, read_experiment
from ...errors import InputError, require_known
from ...settings import called_with
from .result import ABTest, Arm, Assignment
from .settings import ABSettings

CONVINCING = 0.95
_UNEVEN = 0.001  # Strict, because the check is made on every test and a false alarm voids one.
_FEW_EVENTS = 5


@called_with(ABSettings)
def ab_test(settings: ABSettings) -> ABTest:
    """Say which arm of an experiment is best, how sure that is, and what it costs to be wrong.

    The source is a file or a DataFrame. `split` is a dict by arm, and `prior` a pair.

    Returns:
        Each arm's posterior in `arms`, the `winner` or None, and a `sentence` that sums them up.

    Example:
        >>> import pandas as pd
        >>> counts = pd.DataFrame({"page": ["old", "new"], "bought": [100, 150], "visitors": 1000})
        >>> ab_test(counts, arm="page", outcome="bought", out_of="visitors").winner
        'new'
    """
    require_known("direction", settings.direction, ("maximize", "minimize"))
    split, prior = numbers_in(settings.split, "--split"), numbers_in(settings.prior, "--prior")
    test = read_experiment(settings.source, settings.arm, settings.outcome, settings, settings.options)
    named_control = (name for name in test.names if name.casefold() == "control")
    control = next(named_control, test.names[0]) if settings.control is None else str(settings.control)
    require_known("arm", control, test.names)
    beliefs, is_maximised = _posteriors(test, prior), settings.direction == "maximize"
    aims = beliefs if is_maximised else [Negated(belief) for belief in beliefs]
    chances, losses = probability_best(aims), expected_loss(aims)
    reference = beliefs[test.names.index(control)]
    arms = [
        Arm(
            name=name,
            n=int(test.sizes[index]),
            observed=float(test.means[index]),
            mean=float(belief.mean),
            interval=belief.interval(),
            probability_best=float(chances[index]),
            expected_loss=max(float(losses[index]), 0.0),
            difference=None if name == control else float(belief.mean - reference.mean),
            difference_interval=None if name == control else difference_interval(belief, reference),
        )
        for index, (name, belief) in enumerate(zip(test.names, beliefs, strict=True))
    ]
    assignment = _assignment(test, split)
    leader, observed = int(chances.argmax()), test.means if is_maximised else -test.means
    # A flat prior makes a small arm look good when rates are low; it must not decide the test.
    is_clear = chances[leader] >= CONVINCING and (observed >= observed[leader]).sum() == 1
    return ABTest(
        outcome=settings.outcome,
        binary=test.values is None,
        direction=settings.direction,
        control=control,
        arms=arms,
        winner=test.names[leader] if is_clear and not assignment.uneven else None,
        classical=equal_means(test.values) if test.values else equal_rates(test.successes, test.sizes),
        assignment=assignment,
        warnings=_warnings(test, assignment, planned=split is not None),
        notes=test.notes,
        posteriors=beliefs,
    )


def _posteriors(test: Experiment, prior: Any) -> list[Beta] | list[Student]:
    if test.values is not None:
        if prior is not None:
            raise InputError("A Beta prior suits only a binary outcome, unlike this one. Leave it out.")
        return [Student.of_mean(values) for values in test.values]
    prior = (1, 1) if prior is None else tuple(prior)
    if len(prior) != 2 or not all(isinstance(shape, Real) and 0.1 <= float(shape) <= 1e9 for shape in prior):
        raise InputError(f"The prior is Beta's two shapes, each from 0.1 to 10^9, such as 1,1; not {prior}.")
    return [
        Beta(*prior).update(won, size - won) for won, size in zip(test.successes, test.sizes, strict=True)
    ]


def _assignment(test: Experiment, split: Mapping[str, float] | None) -> Assignment:
    planned = dict.fromkeys(test.names, 1.0)
    if split is not None:
        planned = {str(name): share for name, share in split.items()} if isinstance(split, Mapping) else {}
    for name in planned:
        require_known("arm", name, test.names)
    shares = np.array([planned.get(name, 0) for name in test.names], dtype=float)
    if not (np.isfinite(shares) & (shares > 0)).all():
        example = ",".join(f"{name}=50" for name in test.names)
        raise InputError(f"The split needs a share above 0 for each arm, as in {example}; not {split}.")
    p_value = planned_split(test.assigned, shares).p_value
    return Assignment((shares / shares.sum()).tolist(), p_value, uneven=p_value < _UNEVEN)


def _warnings(test: Experiment, assignment: Assignment, *, planned: bool) -> list[str]:
    warnings = []
    if assignment.uneven:
        shares = test.assigned / test.assigned.sum()
        found = ", ".join(f"{name} {share:.1%}" for name, share in zip(test.names, shares, strict=True))
        warnings.append(
            f"Assignment is uneven: {found}, against {'the planned' if planned else 'an equal'} split. "
            "Rows may have been lost from some arms, which biases every figure here."
            + ("" if planned else " If this split was planned, give it with --split.")
        )
    if test.values is None:
        rarer = np.minimum(test.successes, test.sizes - test.successes)
        if thin := [name for name, count in zip(test.names, rarer, strict=True) if count < _FEW_EVENTS]:
            warnings.append(
                f"Fewer than {_FEW_EVENTS} successes or failures in {', '.join(thin)}: the prior counts."
            )
    for name, values in zip(test.names, test.values or (), strict=False):
        squares = (values - values.mean()) ** 2
        if len(values) >= 30 and squares.max() > squares.sum() / 2:
            warnings.append(
                f"One value in {name}, {values[squares.argmax()]:,g}, makes "
                f"{squares.max() / squares.sum():.0%} of its variance. The result hangs on that row."
            )
    return warnings
