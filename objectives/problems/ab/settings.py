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
        str | None, Option("The person or other unit that was assigned, if it has several rows.", "COL")
    ] = None
    per_person: Annotated[
        bool, Option("Compare each person's total, or whether they ever succeeded, not the mean row.")
    ] = False
    covariate: Annotated[
        str | Sequence[str] | None,
        Option("Numbers known before the test. What they predict is taken out of the noise.", "A,B"),
    ] = None
    cap: Annotated[Any, Option("Lower the largest amounts to this quantile.", "99.9%")] = None
    sequential: Annotated[bool, Option("Use intervals that hold however often you look.")] = False
    date: Annotated[str | None, Option("When each row happened; by default the only dates.", "COL")] = None
    split: Annotated[Any, Option("The planned share of each arm; by default equal.", "A=90,B=10")] = None
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.")] = None


@dataclass(frozen=True, kw_only=True)
class ABSettings(Measuring):
    source: Annotated[
        Any, Option("A row for each person or visit, or see --out-of.", "FILE", role="input")
    ] = field(kw_only=False)
    arm: Annotated[str, Option("Which variant the row saw.", "COL")]
    outcome: Annotated[
        str | Sequence[str],
        Option(
            "Yes and no, any number, or a ratio such as revenue/orders. There may be several. "
            "COL:min or COL:max says which way is better.",
            "COL",
            has_commas=True,
        ),
    ]
    guardrail: Annotated[
        str | Sequence[str] | None,
        Option("Outcomes that must not get worse, such as errors:min.", "COL", has_commas=True),
    ] = None
    tolerance: Annotated[
        Any, Option("Ship only once each guardrail is shown to be less than this much worse.", "2%")
    ] = None
    by: Annotated[
        str | Sequence[str] | None, Option("Compare within these columns' segments too.", "A,B")
    ] = None
    planned: Annotated[
        int | None,
        Option(f"For --sequential, the size expected at the end; by default {PLANNED_SIZE:,}.", "N"),
    ] = None
    control: Annotated[str | None, Option("The arm that the others are compared with.", "ARM")] = None
    prior: Annotated[Any, Option("The two shapes of a rate's Beta prior; by default 1,1.", "A,B")] = None
    direction: Annotated[str, Option("Which way is better.", "maximize|minimize")] = "maximize"


@dataclass(frozen=True, kw_only=True)
class PlanSettings(Measuring):
    source: Annotated[Any, Option("Earlier data, in place of --baseline.", "FILE", role="input")] = field(
        default=None, kw_only=False
    )
    outcome: Annotated[str | None, Option("The outcome in the earlier data.", "COL")] = None
    baseline: Annotated[Any, Option("The control's rate, or with --sd its mean.", "10%")] = None
    sd: Annotated[float | None, Option("The standard deviation of one person's amount.", "X")] = None
    lift: Annotated[Any, Option("The smallest change that matters, as a share of the baseline.", "5%")] = None
    difference: Annotated[Any, Option("That change in the outcome's own units, in place of --lift.", "X")] = (
        None
    )
    arms: Annotated[int | None, Option("How many arms, with the control; by default 2.", "N")] = None
    outcomes: Annotated[int, Option("How many outcomes the test will judge.", "N")] = 1
    power: Annotated[Any, Option("The chance of finding that change.", "80%")] = 0.8
    per_day: Annotated[float | None, Option("How many new people come each day.", "N")] = None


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
