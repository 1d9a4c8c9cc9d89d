"""From each arm's mean to its posterior, its chance of being best, and the classical test."""

from numbers import Real
from typing import Any

import numpy as np

from ....algorithms.bayes.best import difference_interval, expected_loss, probability_best
from ....algorithms.bayes.classical import ClassicalTest, equal_means, equal_rates
from ....algorithms.bayes.conjugate import Beta, Negated, Student
from ....algorithms.experiments.means import Mean
from ...decisions.columns import numbers_in
from ...errors import InputError
from .comparing import Question
from .measure import Measure
from .records import Arm

_MIN_SHAPE = 0.1
_MAX_SHAPE = 1e9
_ROUNDING = 1e-12


def checked_prior(given: Any, measures: list[Measure]) -> Beta:
    if given is None:
        return Beta()
    if not any(measure.is_rate for measure in measures):
        raise InputError("A Beta prior suits only a binary outcome, unlike this one. Leave it out.")
    shapes = tuple(numbers_in(given, "--prior"))
    if len(shapes) != 2 or not all(map(_is_shape, shapes)):
        raise InputError(f"The prior is Beta's two shapes, each from 0.1 to 10^9, such as 1,1; not {shapes}.")
    return Beta(*shapes)


def _is_shape(value: Any) -> bool:
    return isinstance(value, Real) and _MIN_SHAPE <= float(value) <= _MAX_SHAPE


def posteriors_of(measure: Measure, prior: Beta) -> list[Beta] | list[Student]:
    if measure.is_rate:
        return [prior.update(*_successes_and_failures(mean)) for mean in measure.means]
    return [Student(mean.value, mean.variance**0.5, mean.degrees) for mean in measure.means]


def arms_of(question: Question, beliefs: list[Beta] | list[Student]) -> list[Arm]:
    aims = beliefs if question.sign > 0 else [Negated(belief) for belief in beliefs]
    chances = probability_best(aims)
    losses = expected_loss(aims)
    reference = beliefs[question.control]
    observed = question.measure.observed()
    arms = []
    for place, (name, belief) in enumerate(zip(question.names, beliefs, strict=True)):
        difference = None
        interval_of_difference = None
        if place != question.control:
            difference = float(belief.mean - reference.mean)
            interval_of_difference = difference_interval(belief, reference)
        arms.append(
            Arm(
                name=name,
                n=question.measure.means[place].size,
                observed=observed[place],
                mean=float(belief.mean),
                interval=belief.interval(),
                probability_best=float(chances[place]),
                expected_loss=max(float(losses[place]), 0.0),
                difference=difference,
                difference_interval=interval_of_difference,
            )
        )
    return arms


def classical_test(measure: Measure) -> ClassicalTest:
    if not measure.has_independent_trials and all(mean.variance > 0 for mean in measure.means):
        return equal_means(measure.means)
    successes, failures = np.rint([_successes_and_failures(mean) for mean in measure.means]).T
    return equal_rates(successes, successes + failures)


def _successes_and_failures(rate: Mean) -> tuple[float, float]:
    trials = rate.trials or 0.0
    successes = min(max(rate.value, 0.0), 1.0) * trials
    if abs(successes - round(successes)) < _ROUNDING * trials:
        successes = min(round(successes), trials)
    return successes, trials - successes
