"""The size and the days that a test needs, from a baseline or from earlier data."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....algorithms.experiments.contrasts import Standard
from ....algorithms.experiments.means import Mean
from ....algorithms.experiments.sizes import units_needed
from ...decisions.aggregates import MAX_ARMS
from ...decisions.columns import numbers_in
from ...display import as_html
from ...errors import InputError
from ...formatting import counted, number
from ...settings import called_with, fields_of
from .measure import MIN_PEOPLE, Measure
from .periods import Periods
from .preparing import prepare
from .settings import PlanSettings, name_and_direction, one_number, one_share, usual_control
from .wording import POINTS

_MAX_SIZE = 10**12
_WEEK = 7
_SLOWING = 0.9
"""New people are taken to be running out if the last days bring less than this share of the mean pace."""
_MIN_POWER = 0.5
_MIN_PER_DAY = 1e-3
_MAX_OUTCOMES = 999
_MAX_SD = 1e100
_MAX_SPARSENESS = 8
"""Days for each that has rows. Weekly rows have 7; more hints at a date such as 1970 for none."""
_ABOUT_DATA = (
    "outcome",
    "unit",
    "per_person",
    "covariate",
    "cap",
    "date",
    "success",
    "out_of",
    "per_row",
    "blank",
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    """How many people and days an A/B test needs. Get it from `objectives.plan_test`.

    Printing it gives its `sentence`, and `summary` gives it as a dict.

    Attributes:
        sentence (str): The plan in words.
        size (int): How many people all arms need together.
        arms (list of int): How many each arm needs, the control first.
        days (int): How many days those people take to come, or None if that is not known.
        baseline (float): The control's mean.
        sd (float): The standard deviation of one person's outcome, after any cap and covariates.
        difference (float): The change that the test can find, in the outcome's own units.
        lift (float): That change as a share of the baseline. None unless the baseline is above 0.
        power (float): The chance of finding a change of that size.
        sequential (bool): Whether the plan lets you look at the test as often as you like.
        notes (list of str): How any earlier data were read, and what the plan assumes.
    """

    sentence: str
    size: int
    arms: list[int]
    days: int | None
    baseline: float
    sd: float
    difference: float
    lift: float | None
    power: float
    sequential: bool
    notes: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """Give the result as a dict of plain values, ready for `json.dumps`."""
        return asdict(self)

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        return f"<Plan: {self.sentence}>"

    def _repr_html_(self) -> str:
        return as_html(self.sentence, notes=self.notes)


@dataclass(frozen=True)
class _Baseline:
    mean: float
    variance: float
    """Of one person."""
    is_rate: bool

    @classmethod
    def of(cls, mean: Mean, measure: Measure) -> "_Baseline":
        return cls(mean.value, mean.variance * mean.size, measure.is_rate)


class _Outlook(NamedTuple):
    """What a test can expect."""

    baseline: _Baseline
    """At the test's end."""
    days: int | None = None
    may_take_longer: bool = False


@dataclass(frozen=True)
class _Design:
    """How the test will be run and judged."""

    shares: list[float]
    standard: Standard
    power: float
    lift: float | None
    difference: float | None

    def change(self, baseline: _Baseline) -> float:
        if self.difference is not None:
            return self.difference
        if baseline.mean <= 0:
            raise InputError(f"A lift needs a baseline above 0, not {baseline.mean:g}. Give --difference.")
        return baseline.mean * (self.lift or 0)

    def size(self, baseline: _Baseline) -> int:
        """The people of all arms together, for the smallest arm to have the power."""
        change = self.change(baseline)
        shares = (self.shares[0], min(self.shares[1:]))
        variances = (baseline.variance, baseline.variance)
        if_alike = 0.0
        if baseline.is_rate:
            rates = np.array([baseline.mean, baseline.mean + change])
            if not 0 < rates[1] < 1:
                raise InputError(f"A rate of {rates[0]:.4g} cannot change by {change:+.4g}. Ask for less.")
            # Repeated visits and covariates scale the variance of independent trials.
            scale = baseline.variance / (rates[0] * (1 - rates[0]))
            pooled = float(np.average(rates, weights=shares))
            variances = baseline.variance, float(scale * rates[1] * (1 - rates[1]))
            if_alike = float(scale * pooled * (1 - pooled))
        if max(variances) > _MAX_SIZE * change**2:
            raise InputError("That change is too small for any test to find. Ask for a larger one.")
        return units_needed(change, variances, shares, self.standard, self.power, if_alike)


@called_with(PlanSettings)
def plan_test(settings: PlanSettings) -> Plan:
    """Say how many people, and how many days, an A/B test needs to find a change.

    Give the present rate as `baseline`, or earlier data with its `outcome`. Then give the smallest change
    worth finding, as `lift` or `difference`. The plan is for the intervals by which `ab_test` decides.

    Returns:
        The `size` of all arms together, the `days`, and a `sentence`.

    Example:
        >>> plan = plan_test(baseline=0.1, lift=0.2, per_day=1000)
        >>> plan.arms, plan.days
        ([3842, 3842], 8)
    """
    design = _design(settings)
    notes: list[str] = []
    if settings.source is None:
        outlook = _Outlook(_stated_baseline(settings))
    else:
        outlook = _from_earlier_data(settings, design, notes)
    baseline = outlook.baseline
    days = outlook.days
    size = design.size(baseline)
    arms = [math.ceil(size * share) for share in design.shares]
    if settings.per_day is not None:
        days = math.ceil(sum(arms) / one_number(settings.per_day, "--per-day", "2000"))
    if days is not None and days < _WEEK:
        notes.append("A test of less than a week misses the people of some weekdays.")
    if settings.sequential:
        notes.append(f"Give the test --planned {sum(arms)} with --sequential. It will often end sooner.")

    change = design.change(baseline)
    lift = change / baseline.mean if baseline.mean > 0 else None
    return Plan(
        sentence=_sentence(arms, _duration(days, outlook.may_take_longer), baseline, change, design),
        size=sum(arms),
        arms=arms,
        days=days,
        baseline=baseline.mean,
        sd=math.sqrt(baseline.variance),
        difference=change,
        lift=lift,
        power=design.power,
        sequential=settings.sequential,
        notes=notes,
    )


def _design(settings: PlanSettings) -> _Design:
    if (settings.lift is None) == (settings.difference is None):
        raise InputError("Say what change matters with one of --lift 5% and --difference X.")
    lift = None
    difference = None
    if settings.lift is not None:
        lift = one_share(settings.lift, "--lift", "5%")
    else:
        difference = one_number(settings.difference, "--difference", "0.5%")
    if not (lift or difference):
        raise InputError("No test can find a change of 0. Give the smallest that matters.")
    power = one_share(settings.power, "--power", "80%")
    if not _MIN_POWER <= power < 1:
        raise InputError(f"--power is from 50% to below 100%, not {settings.power}.")
    if settings.per_day is not None and one_number(settings.per_day, "--per-day", "2000") < _MIN_PER_DAY:
        raise InputError(f"--per-day is a number of people above 0, not {settings.per_day}.")
    if settings.outcomes not in range(1, _MAX_OUTCOMES + 1):
        raise InputError(f"--outcomes is a whole number from 1 to {_MAX_OUTCOMES}, not {settings.outcomes}.")
    shares = _shares(settings)
    standard = Standard(planned=1 if settings.sequential else None)
    claims = (len(shares) - 1) * settings.outcomes
    return _Design(shares, standard.shared_by(claims), power, lift, difference)


def _shares(settings: PlanSettings) -> list[float]:
    split = numbers_in(settings.split, "--split")
    if isinstance(split, Mapping):
        control = usual_control(list(map(str, split)))
        control_first = sorted(split, key=lambda name: str(name) != control)
        split = [split[name] for name in control_first]
    if isinstance(split, int | float):
        split = [split]
    arms = settings.arms
    if arms is None:
        arms = 2 if split is None else len(split)
    if arms not in range(2, MAX_ARMS + 1):
        raise InputError(f"A test has 2 to {MAX_ARMS} arms, not {arms}.")
    if split is None:
        return [1 / arms] * int(arms)
    shares = np.array(split, float)
    if len(shares) != arms or not (np.isfinite(shares) & (shares > 0)).all():
        raise InputError(f"--split needs a share above 0 for each of {arms} arms, the control's first.")
    return (shares / shares.sum()).tolist()


def _stated_baseline(settings: PlanSettings) -> _Baseline:
    for setting in fields_of(settings):
        if setting.name in _ABOUT_DATA and getattr(settings, setting.name):
            raise InputError(
                f"{setting.flag} is for a plan from earlier data. Name their file, or leave it out."
            )
    if settings.baseline is None:
        raise InputError(
            "Give the control's rate with --baseline 10%, or a file of earlier data and its --outcome."
        )
    mean = one_number(settings.baseline, "--baseline", "10%")
    if settings.sd is not None:
        if not 0 < one_number(settings.sd, "--sd", "12.5") < _MAX_SD:
            raise InputError(f"--sd must be above 0, not {settings.sd}.")
        return _Baseline(mean, float(settings.sd) ** 2, is_rate=False)
    if not 0 < mean < 1:
        raise InputError(
            f"A rate lies between 0 and 1, as 10% does. If {mean:g} is a mean amount, add its --sd X."
        )
    return _Baseline(mean, mean * (1 - mean), is_rate=True)


def _from_earlier_data(settings: PlanSettings, design: _Design, notes: list[str]) -> _Outlook:
    """The baseline in earlier data, and the test's days if those data have dates."""
    if settings.outcome is None or settings.baseline is not None or settings.sd is not None:
        raise InputError(
            "Earlier data need their --outcome COL, and give the --baseline and --sd themselves."
        )
    outcome, _ = name_and_direction(settings.outcome, "")
    data = prepare(settings.source, None, [outcome], settings, wants_dates=settings.per_day is None)
    (measure,) = data.measures
    notes += [*data.table.notes, *data.warnings]
    whole = _Baseline.of(measure.means[0], measure)
    if not whole.variance or (whole.is_rate and not 0 < whole.mean < 1):
        raise InputError(f"{measure.name!r} is the same for everyone in the earlier data. Use more of them.")
    periods = None if data.dates is None else Periods.of(data.dates, may_be_hours=False)
    if periods is None:
        return _Outlook(whole)
    if periods.count > _MAX_SPARSENESS * len(pd.unique(periods.numbers)):
        notes.append(
            f"Most days since {periods.label(0)} have no rows, so the pace is unknown. Give --per-day."
        )
        return _Outlook(whole)
    return _at_the_earlier_pace(measure, periods, whole, design, notes)


def _at_the_earlier_pace(
    measure: Measure, periods: Periods, whole: _Baseline, design: _Design, notes: list[str]
) -> _Outlook:
    """The days until enough people have come. `whole` is the baseline of all the earlier data."""

    def people(days: int) -> int:
        return measure.sizes(periods.up_to(days - 1))[0]

    def baseline(days: int) -> _Baseline:
        """People who come again have fewer rows in a shorter test, which changes their variance."""
        if measure.people.codes is None:
            return whole
        means = measure.means_among(periods.up_to(days - 1), fewest=MIN_PEOPLE)
        if not means:
            return whole
        so_far = _Baseline.of(means[0], measure)
        has_same_sign = so_far.mean * whole.mean > 0
        always_succeeds = so_far.is_rate and so_far.mean >= 1
        if so_far.variance > 0 and has_same_sign and not always_succeeds:
            return so_far
        return whole

    def are_enough(days: int) -> bool:
        return people(days) >= design.size(baseline(days))

    span = periods.count
    days_too_few = bisect.bisect(range(1, span + 1), False, key=are_enough)
    days = days_too_few + 1
    if days <= span:
        return _Outlook(baseline(days), days)

    last = span
    if measure.people.codes is not None:
        # Those who come again are no new people, so the rate is that of the last days.
        last = min(_WEEK, math.ceil(span / 2))
    per_day = (people(span) - people(span - last)) / last
    lacking = design.size(whole) - people(span)
    if not per_day:
        notes.append(
            f"No new people came in the last {counted(last, 'day')}, so more days would not bring enough."
        )
        return _Outlook(whole)
    notes.append(
        f"The earlier data end after {counted(span, 'day')}. "
        f"From then on, {per_day:,.0f} new people a day are assumed."
    )
    is_slowing = per_day < _SLOWING * people(span) / span
    further_days = max(math.ceil(lacking / per_day), 1)
    return _Outlook(whole, span + further_days, may_take_longer=is_slowing)


def _duration(days: int | None, may_take_longer: bool) -> str:
    if days is None:
        return ""
    if may_take_longer:
        return f", or at least {counted(days, 'day')},"
    return f", or {counted(days, 'day')},"


def _sentence(arms: list[int], duration: str, baseline: _Baseline, change: float, design: _Design) -> str:
    if len(set(arms)) == 1:
        by_arm = f"{arms[0]:,} in each of {len(arms)} arms"
    else:
        by_arm = " + ".join(f"{size:,}" for size in arms)
    needs = f"{sum(arms):,} people ({by_arm}){duration}"
    if baseline.is_rate:
        amount = number(change * 100, digits=3, signed=True) + POINTS
    else:
        amount = number(change, digits=3, signed=True)
    start = number(baseline.mean, digits=3, percent=baseline.is_rate)
    effect = f"a change of {amount} from {start}"
    if baseline.mean > 0:
        effect += f", a lift of {number(change / baseline.mean, digits=2, signed=True, percent=True)}"
    looks = "one look, at the end" if design.standard.planned is None else "any number of looks"
    return f"the test needs {needs} to find {effect}, with {100 * design.power:g}% power and {looks}"
