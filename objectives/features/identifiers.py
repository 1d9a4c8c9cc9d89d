"""Telling a row's name or number from a measurement that happens to differ in every row."""

import re

import numpy as np

from ..reading.names import name_words

_MIN_ROWS = 10
_THINGS = "user|customer|client|account|order|patient|passenger|record|row|item|product|transaction|invoice|"
_THINGS += "employee|member|session|sample|case|ticket|loan|listing|subject|student|serial|phone|policy"
_KEY_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|key|idx|pk)|id .*|({_THINGS}) ?(id|no|nr|num|number|index)|(s|sl|sr) no|"
    r"index|row|pid|uid|no|nr|order|serial|level 0|unnamed \d+( \d+)?|"
)
_TIME_NAME = re.compile(
    r"(.* )?(t|x|time|step|period|(second|minute|hour|day|week|month|quarter|year)s?|age)( .*)?"
)


def is_key(name: str, values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat, under a name like `customer_id`."""
    if not _KEY_NAME.fullmatch(name_words(name)) or np.any(values != np.rint(values)):
        return False
    return len(np.unique(values)) >= 0.95 * len(values)


def is_counter(name: str, values: np.ndarray) -> bool:
    """0, 1, 2 and on down the rows, but for those set aside; and not called a time."""
    if len(values) < 3 * _MIN_ROWS or not 0 <= values[0] <= 10 or values[-1] > 1.5 * len(values):
        return False
    steps = np.diff(values)
    is_count = np.all(steps >= 1) and np.all(values == np.rint(values)) and np.median(steps) == 1
    return bool(is_count) and not _TIME_NAME.fullmatch(name_words(name))


def is_free_text(distinct: int, rows: int) -> bool:
    """So many labels that most occur once: names, codes and comments."""
    return distinct == rows >= _MIN_ROWS or distinct > max(rows / 2, 3 * _MIN_ROWS)
