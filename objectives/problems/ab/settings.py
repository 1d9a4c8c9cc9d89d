"""What a user can say about an A/B test, and about one that is being planned."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import ExperimentOptions, numbers_in
from ...errors import InputError
from ...read_options import ReadOptions
from ...settings import Option

PLANNED_SIZE = 20_000
_CONTROLS = ("control", "ctrl", "baseline", "base", "holdout", "original", "old", "current", "existing")
_WITH_DIRECTION = re.compile(r"(.+):(min|max)(?:imi[sz]e)?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Measuring(ExperimentOptions):
    """What a test shares with the earlier data that it is planned from."""

    unit: Annotated[
        str | None,
        Option(
            "The column that names what was assigned to an arm, such as a person or a store, if that has "
            "several rows. By default bakeoff looks for a column whose values repeat and stay within one "
            "arm.",
            "COL",
        ),
    ] = None
    per_person: Annotated[
        bool,
        Option(
            "Where a person has several rows, compare each person's total, or whether they ever succeeded. "
            "Otherwise the mean row is compared, such as the revenue of a visit."
        ),
    ] = False
    covariate: Annotated[
        str | Sequence[str] | None,
        Option(
            "Up to 20 numeric columns that were known before the test, such as earlier spending. What they "
            "predict is taken out of the outcomes (CUPED), which narrows the intervals.",
            "A,B",
        ),
    ] = None
    cap: Annotated[
        Any,
        Option(
            "Lower extreme amounts to this quantile, such as 99.9%, so that a few outliers do not decide. "
            "It must be above 50%. By default nothing is capped.",
            "SHARE",
            python_help='Lower extreme amounts to this quantile, such as 0.999 or "99.9%", so that a few '
            "outliers do not decide. It must be above 0.5. By default nothing is capped.",
            type_name="float or str",
        ),
    ] = None
    sequential: Annotated[
        bool,
        Option(
            "Use wider intervals that stay valid however often you look, so that the test may stop as soon "
            "as it is clear. Otherwise a result holds for one look, at a size that was fixed beforehand."
        ),
    ] = False
    date: Annotated[
        str | None,
        Option(
            "The column that says when each row happened. A sequential test is plotted over it, and a plan "
            "learns from it how fast people arrive. By default the table's column of dates, if it has just "
            "one.",
            "COL",
        ),
    ] = None
    split: Annotated[
        Any,
        Option(
            "The share of people that each arm is meant to get, such as A=90,B=10. A test whose arms "
            "clearly stray from it ships nothing. By default the shares are equal.",
            "A=90,B=10",
            python_help='The share of people that each arm is meant to get, as in `{"A": 90, "B": 10}`. A '
            "test whose arms clearly stray from it ships nothing. By default the shares are "
            "equal.",
            type_name="dict",
        ),
    ] = None
    options: Annotated[
        ReadOptions | None,
        Option(
            "How to read a file whose content leaves doubt, such as its sheet, encoding or decimal mark. "
            "By default all of that is inferred."
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ABSettings(Measuring):
    source: Annotated[
        Any,
        Option(
            "The test's results: a table with a row for each person or visit. A row may also sum up many "
            "people, whom --out-of counts.",
            "FILE",
            role="input",
            type_name="DataFrame or path",
        ),
    ] = field(kw_only=False)
    arm: Annotated[
        str,
        Option(
            "The column that holds the variant that each row was given. There may be 2 to 50 variants, "
            "called arms.",
            "COL",
        ),
    ]
    outcome: Annotated[
        str | Sequence[str],
        Option(
            "The column to compare, which holds yes and no or any numbers; or a ratio of two columns, such "
            "as revenue/orders. Add :min or :max to say which way is better, as in errors:min. Repeat the "
            "option for several outcomes.",
            "COL",
            has_commas=True,
            python_help="The column to compare, which holds yes and no or any numbers; or a ratio of two "
            'columns, such as "revenue/orders". Add ":min" or ":max" to say which way is '
            'better, as in "errors:min". Give a list for several outcomes.',
        ),
    ]
    guardrail: Annotated[
        str | Sequence[str] | None,
        Option(
            "An outcome that need not improve but must not get worse, such as errors:min. An arm that is "
            "clearly worse on it does not ship. Repeat the option for several.",
            "COL",
            has_commas=True,
            python_help='An outcome that need not improve but must not get worse, such as "errors:min", or '
            "a list of them. An arm that is clearly worse on one does not ship.",
        ),
    ] = None
    tolerance: Annotated[
        Any,
        Option(
            "Ship an arm only once each guardrail is shown to be less than this much worse than in the "
            "control, such as 2%. By default a guardrail stops only an arm that is clearly worse.",
            "SHARE",
            python_help="Ship an arm only once each guardrail is shown to be less than this share worse "
            'than in the control, such as 0.02 or "2%". By default a guardrail stops only an '
            "arm that is clearly worse.",
            type_name="float or str",
        ),
    ] = None
    by: Annotated[
        str | Sequence[str] | None,
        Option(
            "Also compare the arms within each segment of these columns, such as each device. Segments "
            "never change the decision.",
            "A,B",
        ),
    ] = None
    planned: Annotated[
        int | None,
        Option(
            "For a sequential test, the number of people expected by its end, around which the intervals "
            f"are tightest. Keep it the same at every look. By default {PLANNED_SIZE:,}.",
            "N",
        ),
    ] = None
    control: Annotated[
        str | None,
        Option(
            "The arm that the others are compared with. By default one with a name such as control, "
            "baseline or old, or else the first by name.",
            "ARM",
        ),
    ] = None
    prior: Annotated[
        Any,
        Option(
            "The two shapes of the Beta prior for a yes-or-no outcome. It affects the posterior figures, "
            "and not the decision. By default 1 and 1, under which all rates are equally likely.",
            "A,B",
            type_name="pair of floats",
        ),
    ] = None
    direction: Annotated[
        str,
        Option(
            "Whether higher or lower values are better, for each outcome and guardrail that does not end "
            "in :min or :max.",
            "maximize|minimize",
        ),
    ] = "maximize"


@dataclass(frozen=True, kw_only=True)
class PlanSettings(Measuring):
    source: Annotated[
        Any,
        Option(
            "A table from before the test, from which to measure the baseline, its variance and how fast "
            "people arrive. Without it, give --baseline.",
            "FILE",
            role="input",
            type_name="DataFrame or path",
        ),
    ] = field(default=None, kw_only=False)
    outcome: Annotated[
        str | None,
        Option(
            "The column of the earlier data that the test will compare. It holds yes and no, or any numbers.",
            "COL",
        ),
    ] = None
    baseline: Annotated[
        Any,
        Option(
            "The control's present rate, such as 10%. For an amount such as revenue, give its mean here "
            "and its standard deviation as --sd. It is needed unless there is earlier data.",
            "RATE|MEAN",
            python_help='The control\'s present rate, such as 0.1 or "10%". For an amount such as revenue, '
            "give its mean here and its standard deviation as `sd`. It is needed unless there "
            "is earlier data.",
            type_name="float or str",
        ),
    ] = None
    sd: Annotated[
        float | None,
        Option(
            "The standard deviation of one person's amount, where --baseline is a mean. Without it the "
            "baseline is taken for a rate.",
            "X",
        ),
    ] = None
    lift: Annotated[
        Any,
        Option(
            "The smallest change worth finding, as a share of the baseline: 5% takes a rate of 10% to "
            "10.5%. It is negative for a fall. Give either this or --difference.",
            "SHARE",
            python_help='The smallest change worth finding, as a share of the baseline: 0.05 or "5%" takes '
            "a rate of 10% to 10.5%. It is negative for a fall. Give either this or "
            "`difference`.",
            type_name="float or str",
        ),
    ] = None
    difference: Annotated[
        Any,
        Option(
            "The smallest change worth finding, in the outcome's own units: for a rate, 0.005 is half a "
            "percentage point. Give either this or --lift.",
            "X",
            type_name="float or str",
        ),
    ] = None
    arms: Annotated[
        int | None,
        Option(
            "The number of arms, from 2 to 50, counting the control. By default as many as --split has "
            "shares, or else 2.",
            "N",
        ),
    ] = None
    outcomes: Annotated[
        int,
        Option(
            "The number of outcomes that the test will judge, not counting guardrails. More outcomes need "
            "more people.",
            "N",
        ),
    ] = 1
    power: Annotated[
        Any,
        Option(
            "The chance that the test finds the change if it is real, from 50% to below 100%.",
            "SHARE",
            python_help="The chance that the test finds the change if it is real, from 0.5 to below 1. Text "
            'such as "90%" works too.',
            type_name="float or str",
        ),
    ] = 0.8
    per_day: Annotated[
        float | None,
        Option(
            "The number of new people who enter the test each day, from which its length in days follows. "
            "By default that is measured from earlier data with dates, if there is any.",
            "N",
        ),
    ] = None


def as_list(names: Any) -> list[Any]:
    if names is None:
        return []
    if isinstance(names, str | int):
        return [names]
    return list(names)


def name_and_direction(outcome: Any, usual: str) -> tuple[str, str]:
    """From "errors:min", ("errors", "minimize"). An outcome that names no direction gets the `usual` one."""
    match = _WITH_DIRECTION.fullmatch(str(outcome))
    if match:
        return match[1], f"{match[2]}imize"
    return str(outcome), usual


def usual_control(arms: Sequence[str]) -> str | None:
    """The arm that is named as controls are, such as "control", "Control group" or "old_page"."""
    for word in _CONTROLS:
        exact = [name for name in arms if name.casefold() == word]
        if exact:
            return exact[0]
        begun = [name for name in arms if re.split(r"[\W_]", name.casefold())[0] == word]
        if len(begun) == 1:
            return begun[0]
    return None


def one_number(given: Any, option: str, example: str) -> float:
    """From a number, or from text such as "0.05" or "5%"."""
    try:
        value = given
        if isinstance(given, str):
            (value,) = numbers_in(given, option)
        value = float(value)
        if math.isfinite(value):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"{option} takes one number, such as {example}; not {given!r}.")


def one_share(given: Any, option: str, example: str) -> float:
    """As `one_number`. But a bare 5 is far likelier to mean 5% than 500%, so it is refused."""
    value = one_number(given, option, example)
    if abs(value) >= 1 and "%" not in str(given):
        raise InputError(
            f"{option} takes a share, such as {example}. If {given} is a percentage, add the sign."
        )
    return value
