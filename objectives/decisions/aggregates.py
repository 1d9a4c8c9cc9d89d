"""Whether each row of an experiment is one participant, or sums up many, as a day's row does."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading import Cells, Sheet, require_numbers
from ..reading.inference import is_serial
from ..reading.names import name_words

_PERSON = "(visitor|user|participant|customer|recipient|subject|trial)"
_PEOPLE = re.compile(
    rf"((n|num|number|total|unique|daily) (of )?)*{_PERSON}s|{_PERSON}s? (count|total)|people|sample size|n"
)
_EVENTS = re.compile(r"(.* )?(sessions|visits|(page)?views|impressions|exposures|sent|traffic|count|total)")
_PERIOD = re.compile(r"(.* )?(date|day|hour|week|month|period)")
_MAX_SUMMARY_ROWS = 400  # in an arm: a year of days
MIN_CROWD = 20
MAX_ARMS = 50
_UNEQUAL_COUNTS = 0.01
"""The p-value below which a column is taken to differ between the arms."""
_MIN_FILLED_SHARE = 0.9
"""Of all pairs of a period and an arm: how many must have a row, for rows to be periods."""
_REMEDY = (
    "If a row sums up many participants, name the column that counts them with --out-of. "
    "If each row is one participant, add --per-row."
)


def may_count_participants(name: str, first_cells: Cells) -> bool:
    """Whether `find_participants` may want this column."""
    return len(first_cells) <= _MAX_SUMMARY_ROWS * MAX_ARMS or names_people(name)


def names_people(column: str) -> bool:
    return bool(_PEOPLE.fullmatch(name_words(column)))


def counts_participants(sheet: Sheet, arms: np.ndarray, column: str, counts: np.ndarray) -> bool:
    """Whether what a ratio is divided by counts each row's participants, rather than one person's visits."""
    known = (arms >= 0) & ~np.isnan(counts)
    arms = arms[known]
    counts = counts[known]
    if not len(arms) or (counts != np.rint(counts)).any() or (counts < 0).any():
        return False
    if names_people(column):
        return True
    are_periods = any(_PERIOD.fullmatch(name_words(name)) for name in sheet.spare)
    is_one_an_arm = len(arms) == _arm_count(arms)
    is_traffic = bool(_EVENTS.fullmatch(name_words(column)))
    return is_traffic and (are_periods or is_one_an_arm) and sum_up_crowds(arms, counts)


def sum_up_crowds(arms: np.ndarray, counts: np.ndarray) -> bool:
    """Whether rows are few and large, as days are, rather than single people with their visits."""
    are_few = len(arms) <= _MAX_SUMMARY_ROWS * _arm_count(arms)
    return are_few and bool(np.median(counts) >= MIN_CROWD)


def find_participants(sheet: Sheet, arms: np.ndarray, outcomes: np.ndarray) -> str | None:
    """The spare column that counts each row's participants, or None if a row is one participant.

    In doubt, it raises an `InputError` that asks the user. `arms` are codes, from 0.
    """
    words = {name: name_words(name) for name in sheet.spare if name != "Unnamed: 0"}
    known = (arms >= 0) & ~np.isnan(outcomes)
    is_short = np.count_nonzero(known) <= _MAX_SUMMARY_ROWS * _arm_count(arms)
    wanted = [name for name in words if is_short or _PEOPLE.fullmatch(words[name])]
    if not wanted or not known.any():
        return None

    frame = sheet.frame_of(wanted)
    arms = arms[known]
    outcomes = outcomes[known]
    counts = {}
    for name in wanted:
        values = _counts(frame, name, known)
        if values is not None:
            counts[name] = values
    is_binary = np.isin(outcomes, (0, 1)).all()
    is_summary = not is_binary or is_tabulated(arms, outcomes)
    crowds = [name for name in counts if is_summary and np.median(counts[name]) >= MIN_CROWD]
    named = [name for name in counts if _PEOPLE.fullmatch(words[name])]
    if not named:
        named = [name for name in crowds if _EVENTS.fullmatch(words[name])]
    if len(named) == 1 and is_summary:
        return named[0]

    suspects = named or [name for name in crowds if _sets_the_scale(counts[name], arms, outcomes)]
    if suspects:
        raise InputError(f"Column {suspects[0]!r} may count the participants behind each row. {_REMEDY}")
    if is_summary:
        for name in wanted:
            if _PERIOD.fullmatch(words[name]) and _once_in_each_arm(frame.loc[known, name], arms):
                raise InputError(f"Each arm has one row for each {name!r}, so rows are not people. {_REMEDY}")
    return None


def is_tabulated(arms: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether each arm has one row for its successes and one for its failures."""
    rows = 2 * _arm_count(arms)
    if len(arms) != rows:
        return False
    return np.array_equal(np.sort(2 * arms + outcomes), range(rows)) and outcomes.max() == 1


def _arm_count(arms: np.ndarray) -> int:
    return int(arms.max()) + 1


def _counts(frame: pd.DataFrame, column: str, rows: np.ndarray) -> np.ndarray | None:
    """The column's values in these rows, if they could be counts."""
    try:
        values = require_numbers(frame, column)[rows]
    except InputError:  # A column that was not asked for must not stop the analysis.
        return None
    is_whole = (values >= 0).all() and (values == np.rint(values)).all()
    is_name = is_serial(values) or np.array_equal(np.diff(values), np.ones(len(values) - 1))
    if is_whole and np.median(values) > 1 and not is_name:
        return values
    return None


def _sets_the_scale(counts: np.ndarray, arms: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether the outcome could count a part of `counts`, which differ between arms as no trait would."""
    from scipy import stats

    if (outcomes > counts).any() or (outcomes != np.rint(outcomes)).any() or np.median(outcomes) < 2:
        return False
    by_arm = [counts[arms == arm] for arm in np.unique(arms)]
    if len(by_arm) < 2 or not np.ptp(counts) > 0:
        return False
    return bool(stats.kruskal(*by_arm).pvalue < _UNEQUAL_COUNTS)


def _once_in_each_arm(periods: pd.Series, arms: np.ndarray) -> bool:
    table = pd.crosstab(periods.to_numpy(), arms).to_numpy()
    return table.size > 0 and table.max() == 1 and table.mean() > _MIN_FILLED_SHARE
