"""From a file and its settings to outcomes that are measured on people. A test and a plan both start here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...decisions.experiment import (
    MIN_VALUES,
    Experiment,
    read_experiment,
    refuse_empty_arm,
    refuse_huge,
    require_spread,
    spelt_as_in,
)
from ...errors import InputError
from ...formatting import listed
from ...reading import Cells, Dates, Source, find_columns, read_table, require_columns, require_numbers
from ...reading.names import name_key, tidy_name, unique_names
from .identifiers import find_unit, holds_dates, may_name_people, refuse_hidden_people
from .measure import Measure
from .people import People, furthest_apart, people_by, rows_as_people, uneven_visits
from .settings import Measuring, as_list, one_share

_MAX_COVARIATES = 20


@dataclass(frozen=True)
class Prepared:
    table: Experiment
    people: People
    measures: list[Measure]
    dates: np.ndarray | None
    """Each row's date, if dates were wanted and found."""
    warnings: list[str]


def prepare(
    source: Source,
    arm: str | None,
    outcomes: Sequence[str],
    settings: Measuring,
    *,
    by: Sequence[str] = (),
    wants_dates: bool,
) -> Prepared:
    """Read the table, find its people, and measure each outcome on them.

    `by` names the columns of segments. Notes are added to the table's.
    """
    level = _cap_level(settings.cap)
    covariates = as_list(settings.covariate)

    def may_be_needed(name: str, cells: Cells) -> bool:
        if settings.unit is not None and name_key(name) == name_key(tidy_name(settings.unit)):
            return True
        if holds_dates(cells):
            return wants_dates and settings.date is None
        return settings.unit is None and not settings.per_row and may_name_people(cells)

    also = [*by, *covariates, *as_list(settings.date)]
    table = read_experiment(
        source, arm, outcomes, settings, settings.options, also=also, may_be_needed=may_be_needed
    )
    table.segmenting = [spelt_as_in(table.sheet, name) for name in by]
    warnings: list[str] = []
    people = _people(table, settings, warnings)
    known_before = _covariates(table, people, covariates, warnings)
    measures = [Measure(outcome, people, known_before, settings.per_person) for outcome in table.outcomes]
    for measure in measures:
        _require_people(measure)
        note = measure.cap_at(level) if level else None
        if note:
            table.notes.append(note)
        for name, mean in zip(table.names, measure.means, strict=True):
            if not measure.is_rate or (measure.outcome.is_ratio and mean.units < MIN_VALUES):
                require_spread(name, measure.name, mean)
    if any(measure.is_per_row for measure in measures):
        warning = uneven_visits(people)
        if warning:
            warnings.append(warning)
    dates = _dates(table, settings) if wants_dates else None
    return Prepared(table, people, measures, dates, warnings)


def _cap_level(cap: object) -> float | None:
    if cap is None:
        return None
    level = one_share(cap, "--cap", "99.9%")
    if not 0.5 < level <= 1:
        raise InputError(f"--cap is a quantile above 50% and at most 100%, such as 99.9%; not {cap!r}.")
    return level


def _people(table: Experiment, settings: Measuring, warnings: list[str]) -> People:
    column = None
    if settings.unit is not None:
        (column,) = require_columns(unique_names(table.sheet.table.header), [settings.unit])
        if column not in (*table.sheet.spare, *table.segmenting) and column != settings.date:
            raise InputError(f"Column {column!r} cannot be the unit and have another part too. Name another.")
    elif not settings.per_row and len(table.names) == 1:
        refuse_hidden_people(table)
    elif not settings.per_row:
        column = find_unit(table, warnings)
    if column is None:
        return rows_as_people(table)

    people = people_by(column, table, warnings)
    if settings.unit is None:
        table.notes.append(
            f"{column} repeats and stays within its arm, so the {len(table.arms):,} rows are taken as "
            f"{people.assigned.sum() + people.in_two_arms:,} people. --unit or --per-row overrides this."
        )
    return people


def _require_people(measure: Measure) -> None:
    """Refuse an arm that is empty once the people in two arms are left out."""
    if not measure.people.in_two_arms:
        return
    names = measure.people.names
    sizes = np.bincount(measure.units.arms, measure.units.counts, len(names))
    refuse_empty_arm(names, measure.name, sizes)


def _covariates(
    table: Experiment, people: People, names: Sequence[str], warnings: list[str]
) -> np.ndarray | None:
    """People × numbers. That a number is missing, as for a new customer, is one more of them."""
    if not names:
        return None
    if people.participants is not None:
        raise InputError("A covariate needs rows of single people, and these rows sum up many. Leave it out.")
    if len(names) > _MAX_COVARIATES:
        raise InputError(
            f"There are {len(names):,} covariates, and the most is {_MAX_COVARIATES}. Name fewer."
        )
    measured = []
    for outcome in table.outcomes:
        measured.append(outcome.name)
        if outcome.is_ratio:
            measured += outcome.name.rsplit("/", 1)
    columns = []
    for name in dict.fromkeys(spelt_as_in(table.sheet, name) for name in names):
        if find_columns(measured, [name]):
            raise InputError(f"{name!r} is an outcome. A covariate must have been known before the test.")
        values = _persons_values(table, people, name)
        is_gap = np.isnan(values)
        if is_gap[people.arms >= 0].all():
            raise InputError(f"The covariate {name!r} is empty. Leave it out.")
        if is_gap[people.arms >= 0].any():
            new_columns = [np.where(is_gap, 0, values), is_gap]
        else:
            new_columns = [np.nan_to_num(values)]
        if any(furthest_apart(people, column) for column in new_columns):
            warnings.append(
                f"The covariate {name} differs between the arms. If the test could change it, "
                "taking it out biases the result."
            )
        columns += new_columns
    return np.column_stack(columns).astype(float, copy=False)


def _persons_values(table: Experiment, people: People, name: str) -> np.ndarray:
    """The mean of each person's rows, which as a rule all hold the same."""
    frame = table.sheet.frame_of([name])
    if frame[name].dtype.kind == "M":
        raise InputError(f"{name!r} holds dates. A covariate must be numbers, or yes and no.")
    values = require_numbers(frame, name)
    refuse_huge(frame, name, values)
    if people.codes is None:
        return values
    is_gap = np.isnan(values)
    known = ~is_gap if is_gap.any() else None
    rows = people.rows if known is None else people.totals(None, known)
    return np.divide(people.totals(values, known), rows, out=np.full(len(rows), np.nan), where=rows > 0)


def _dates(table: Experiment, settings: Measuring) -> np.ndarray | None:
    sheet = table.sheet
    if settings.date is not None:
        name = spelt_as_in(sheet, settings.date)
        column = sheet.frame_of([name])[name]
        if column.dtype.kind not in "Miuf":
            raise InputError(f"{name!r} holds no dates, nor numbers of days. Name another --date.")
        return column.to_numpy()

    names = [name for name in sheet.plan.columns if isinstance(sheet.plan.columns[name].format, Dates)]
    names += [name for name in sheet.spare if holds_dates(sheet.cells(name))]
    if len(names) > 1:
        table.notes.append(f"{listed(names)} hold dates. Name the one of the row's event with --date.")
    if len(names) != 1:
        return None
    try:
        if names[0] in sheet.spare:
            frame = read_table(pa.table({names[0]: sheet.cells(names[0])}), settings.options)
        else:
            frame = sheet.frame_of(names)
    except InputError:  # A column that was not asked for must not stop the analysis.
        table.notes.append(
            f"The dates in {names[0]} are unclear, and not used. --date {names[0]!r} says why."
        )
        return None
    column = frame[names[0]]
    return column.to_numpy() if column.dtype.kind == "M" else None
