"""An A/B test, from its settings to its result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....algorithms.bayes.classical import planned_split
from ....algorithms.bayes.conjugate import Beta
from ....algorithms.experiments.contrasts import Standard
from ...decisions.columns import numbers_in
from ...errors import InputError, require_known
from ...settings import called_with
from . import beliefs, comparing, wording
from .comparing import Question, Segmenting
from .decision import decide
from .measure import MIN_PEOPLE, Measure
from .people import STRICT, People
from .periods import Periods
from .preparing import Prepared, prepare
from .records import Assignment, OutcomeResult
from .result import ABTest
from .settings import (
    PLANNED_SIZE,
    ABSettings,
    as_list,
    name_and_direction,
    one_number,
    one_share,
    usual_control,
)

MAX_OUTCOMES = 50
_FEW_EVENTS = 5
_MIN_PLANNED = 10
_MAX_PLANNED = 1e12


@called_with(ABSettings)
def ab_test(settings: ABSettings) -> ABTest:
    """Analyse an A/B test, and say whether to ship.

    Each variant, called an arm, is compared with the control on each outcome, by intervals that all hold
    together with 95% confidence. The decision is "ship", "do not ship" or "keep going". Nothing is stored.

    Returns:
        The `decision`, a `sentence` with its reasons, and the figures of each of the `outcomes`.

    Example:
        >>> import pandas as pd
        >>> counts = pd.DataFrame({"page": ["old", "new"], "bought": [100, 150], "visitors": 1000})
        >>> test = ab_test(counts, arm="page", outcome="bought", out_of="visitors")
        >>> test.decision, test.winner
        ('ship', 'new')
    """
    _check(settings)
    tolerance = _tolerance(settings)
    outcomes = [*as_list(settings.outcome), *as_list(settings.guardrail)]
    aims = [name_and_direction(outcome, settings.direction) for outcome in outcomes]
    by = list(dict.fromkeys(as_list(settings.by)))
    names = [name for name, _ in aims]
    data = prepare(settings.source, settings.arm, names, settings, by=by, wants_dates=settings.sequential)
    people = data.people
    warnings = data.warnings

    control = _control(people.names, settings.control)
    questions = _questions(data, settings, control, [direction for _, direction in aims])
    prior = beliefs.checked_prior(settings.prior, data.measures)
    segments = [comparing.segmenting(data.table, name) for name in by]
    periods = None if data.dates is None else Periods.of(data.dates, may_be_hours=True)
    results = [_result(question, prior, segments, periods, len(questions)) for question in questions]

    assignment = _assignment(people, settings.split, warnings)
    for measure in data.measures:
        warnings += _thin_evidence(measure, is_named=len(results) > 1)
    for column in segments:
        _remark_on(column, data, results[0])
    decision = decide(questions, results, tolerance, is_uneven=assignment.uneven)
    sentence = wording.sentence(
        decision, results, control, tolerance, is_uneven=assignment.uneven, is_sequential=settings.sequential
    )
    shipped = decision.arm if decision.advice == "ship" else None
    return ABTest(
        sentence=sentence,
        decision=decision.advice,
        ship=shipped,
        winner=decision.winner,
        control=control,
        outcomes=results,
        sequential=settings.sequential,
        unit=people.column,
        in_two_arms=people.in_two_arms,
        some_in_two_arms=people.some_in_two_arms,
        assignment=assignment,
        warnings=warnings,
        notes=list(dict.fromkeys(data.table.notes)),
    )


def _check(settings: ABSettings) -> None:
    require_known("direction", settings.direction, ("maximize", "minimize"))
    goals = as_list(settings.outcome)
    guardrails = as_list(settings.guardrail)
    if not goals or len(goals) + len(guardrails) > MAX_OUTCOMES:
        raise InputError(
            f"A test has 1 to {MAX_OUTCOMES} outcomes and guardrails, and an --outcome among them."
        )
    if not settings.sequential and (settings.date is not None or settings.planned is not None):
        raise InputError("--date and --planned are for a test that is looked at often. Add --sequential.")
    if settings.planned is not None:
        planned = one_number(settings.planned, "--planned", "50000")
        if not _MIN_PLANNED <= planned <= _MAX_PLANNED:
            raise InputError(f"--planned is a number of people from 10 to 10^12, not {settings.planned}.")


def _tolerance(settings: ABSettings) -> float | None:
    if settings.tolerance is None:
        return None
    tolerance = one_share(settings.tolerance, "--tolerance", "2%")
    if tolerance < 0 or not as_list(settings.guardrail):
        raise InputError(
            "--tolerance is how much worse a --guardrail may get: give one, and a share from 0 up."
        )
    return tolerance


def _control(names: Sequence[str], given: Any) -> str:
    if given is None:
        return usual_control(names) or names[0]
    require_known("arm", str(given), names)
    return str(given)


def _questions(data: Prepared, settings: ABSettings, control: str, directions: list[str]) -> list[Question]:
    """A question for each measure. The outcomes share one error rate, and the guardrails another."""
    times_named = Counter(measure.name for measure in data.measures)
    repeated = [name for name, count in times_named.items() if count > 1]
    if repeated:
        raise InputError(f"{repeated[0]!r} is named twice among the outcomes and guardrails. Name it once.")
    names = data.people.names
    goals = len(as_list(settings.outcome))
    guardrails = len(data.measures) - goals
    planned_for_a_pair = None
    if settings.sequential:
        planned_for_a_pair = float(settings.planned or PLANNED_SIZE) * 2 / len(names)
    standard = Standard(planned=planned_for_a_pair)
    questions = []
    for place, (measure, direction) in enumerate(zip(data.measures, directions, strict=True)):
        is_guardrail = place >= goals
        sharers = guardrails if is_guardrail else goals
        questions.append(
            Question(measure, names.index(control), direction, is_guardrail, standard.shared_by(sharers))
        )
    return questions


def _result(
    question: Question, prior: Beta, segments: list[Segmenting], periods: Periods | None, outcomes: int
) -> OutcomeResult:
    measure = question.measure
    posteriors = beliefs.posteriors_of(measure, prior)
    return OutcomeResult(
        name=measure.name,
        guardrail=question.is_guardrail,
        binary=measure.is_rate,
        per_row=measure.is_per_row,
        direction=question.direction,
        arms=beliefs.arms_of(question, posteriors),
        comparisons=question.comparisons(question.contrasts(measure.means)),
        classical=beliefs.classical_test(measure),
        segments=comparing.by_segment(question, segments, outcomes),
        history=comparing.over_time(question, periods) if periods else [],
        posteriors=posteriors,
    )


def _assignment(people: People, given: Any, warnings: list[str]) -> Assignment:
    """Check the arms' sizes against the planned split, and add a warning if they are off."""
    split = numbers_in(given, "--split")
    shares = _planned_shares(split, people.names)
    p_value = planned_split(people.assigned, shares).p_value
    is_uneven = p_value < STRICT
    if is_uneven:
        warnings.append(_uneven_warning(people, has_split=split is not None))
    return Assignment((shares / shares.sum()).tolist(), p_value, uneven=is_uneven)


def _planned_shares(split: Any, names: list[str]) -> np.ndarray:
    if split is None:
        planned = dict.fromkeys(names, 1.0)
    elif isinstance(split, Mapping):
        planned = {str(name): share for name, share in split.items()}
    else:
        planned = {}  # Shares without names are refused below.
    for name in planned:
        require_known("arm", name, names)
    shares = np.array([planned.get(name, 0) for name in names], dtype=float)
    if not (np.isfinite(shares) & (shares > 0)).all():
        example = ",".join(f"{name}=50" for name in names)
        raise InputError(f"The split needs a share above 0 for each arm, as in {example}; not {split}.")
    return shares


def _uneven_warning(people: People, *, has_split: bool) -> str:
    shares = people.assigned / people.assigned.sum()
    observed = ", ".join(f"{name} {share:.1%}" for name, share in zip(people.names, shares, strict=True))
    expected = "the planned" if has_split else "an equal"
    warning = (
        f"Assignment is uneven: {observed}, against {expected} split. "
        "Rows may have been lost from some arms, which biases every figure here."
    )
    if not has_split:
        warning += " If this split was planned, give it with --split."
    return warning


def _thin_evidence(measure: Measure, *, is_named: bool) -> list[str]:
    names = measure.people.names
    about = f"{measure.name}: " if is_named else ""
    if measure.is_rate:
        rarer = [min(mean.value, 1 - mean.value) * (mean.trials or 0) for mean in measure.means]
        thin = [name for name, count in zip(names, rarer, strict=True) if round(count) < _FEW_EVENTS]
        if not thin:
            return []
        return [
            f"{about}Fewer than {_FEW_EVENTS} successes or failures in {', '.join(thin)}: the prior counts."
        ]
    return [
        f"{about}One value in {name}, {measure.units.values[mean.outlier]:,g}, makes over half of its "
        "variance. The result hangs on it; --cap 99.9% tames such values."
        for name, mean in zip(names, measure.means, strict=True)
        if mean.units >= MIN_PEOPLE and mean.outlier is not None
    ]


def _remark_on(column: Segmenting, data: Prepared, first: OutcomeResult) -> None:
    compared = sum(segment.column == column.column for segment in first.segments)
    small = len(column.labels) - compared
    if small:
        data.table.notes.append(
            f"Segments of {column.column} left out, with under {MIN_PEOPLE} people in an arm: {small}."
        )
    if comparing.follows_the_arm(column, data.measures[0]):
        data.warnings.append(
            f"{column.column} differs between the arms. If the test could change it, its segments compare "
            "unlike people."
        )
