"""Dates, times of day and durations, read by dateutil and pandas."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dateutil import parser

from ..read_options import ReadOptions
from .cells import TEXT, CellError, ColumnFormat

_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MICROSECOND = timedelta(microseconds=1)
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES |= {"CET": 1, "CEST": 2, "JST": 9, "UTC": 0, "GMT": 0, "Z": 0}
_TIME = (
    rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?i: ?[ap]\.?m\.?)?(?: ?(?:{'|'.join(_ZONES)}))?(?: ?[+-]\d[\d:]*)?"
)
_DAY_AND_TIME = re.compile(rf"(.+?)(?:(?:T|:|,? +(?:at )?)({_TIME})( \d{{4}})?)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
# dateutil finds a date in nearly anything, so this keeps versions, sizes and codes from it.
_IN_DIGITS = re.compile(
    r"(?:[12]\d{3}|0001|9999)([-/.])\d\d?\1\d\d?|(?:19|20)\d\d[-/]\d\d|\d\d/(?:19|20)\d\d|"
    r"\d\d?[-/.]\d\d?[-/.][12]\d{3}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d+)")
_CJK = str.maketrans("年月", "--", "日")
_SPAN = re.compile(
    r"-?(?:\d+(?:\.\d+)? ?(?:weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|ms|[dhms]),? ?)*"
    r"(?:\+?\d+:\d\d:\d\d(?:\.\d+)?)?"
)
_ISO_SPAN = re.compile(r"P(?:[\d.]+[WD])*(?:T(?:[\d.]+[HMS])+)?(?<!P)")
_SECONDS_IN = {"W": 604_800, "D": 86_400, "H": 3600, "M": 60, "S": 1}
_PERIOD = re.compile(
    r"((?:1[89]|2[01])\d\d)[-: ]?([HSQMW]\d\d?)|([HSQW]\d\d?)[-/ ]((?:1[89]|2[01])\d\d)", re.I
)
_MONTHS_IN = {"H": 6, "S": 6, "Q": 3, "M": 1}
_FIRST_PART = {"dmy": "day", "mdy": "month", "ymd": "year"}
_DEFAULT_LAST_YEAR = 2068
_NO_YEAR = 4
"""dateutil fills in this year where the text has none."""
_TOO_LONG_FOR_A_DATE = 60
_QUICK_CHECK_ROWS = 100
_MIN_DISTINCT_DAYS = 2
_MIN_DISTINCT_MONTHS = 10
"""How many different numbers such as 20240131, or 202401, make a column one of dates."""
_MANY_DAYS = 20
"""A part of a date with this many different values is the day of the month rather than the year."""


class _Century(parser.parserinfo):
    """dateutil's own century moves with today's date."""

    def __init__(self, last_year: int) -> None:
        super().__init__()
        self.last_year = last_year

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        if century_specified or year > 99:
            return year
        return self.last_year - (self.last_year - year) % 100


_century = lru_cache(_Century)


@lru_cache(2**16)
def _day(text: str, order: str = "mdy", last_year: int = _DEFAULT_LAST_YEAR) -> datetime | None:
    """The day that a text without a time of day names, if any.

    Days and times of day repeat far more than their pairs, so each is parsed on its own, once.
    """
    text = text.translate(_CJK)
    info = _century(last_year)
    names_a_month = any(map(info.month, re.findall("[A-Za-z]+", text)))
    is_in_words = names_a_month and re.search(r"\d\D+\d|\d{4}", text)
    if not (is_in_words or _IN_DIGITS.fullmatch(text)):
        return None
    if not _YEAR_LAST.fullmatch(text):
        order = ""
    with suppress(ValueError, OverflowError):
        flags: Any = {"dayfirst": order == "dmy", "yearfirst": order == "ymd"}
        day = parser.parse(text, info, default=datetime(_NO_YEAR, 1, 1), ignoretz=True, **flags)
        if day.year != _NO_YEAR and day.time() == time():
            return day
    return None


@lru_cache(2**17)
def _time(text: str) -> time:
    with suppress(ValueError):
        return time.fromisoformat(text)
    text = re.sub("(UTC|GMT) ?(?=[+-])", "", text)  # dateutil would turn the sign round, as POSIX does.
    moment = parser.parse(text, tzinfos={name: 3600 * hours for name, hours in _ZONES.items()})
    moment.utcoffset()  # It raises for an offset of more than a day.
    return moment.timetz()


def _start_of(year: str, period: str) -> datetime:
    """The first day of a half, a quarter, a month or an ISO week."""
    letter = period[0].upper()
    number = int(period[1:])
    if letter == "W":
        return datetime.fromisocalendar(int(year), number, 1)
    return datetime(int(year), (number - 1) * _MONTHS_IN[letter] + 1, 1)


def _moment(text: Any, order: str = "mdy", last_year: int = _DEFAULT_LAST_YEAR) -> datetime | None:
    """The date and time in a cell, or None if the cell holds no date."""
    if not isinstance(text, str):
        if isinstance(text, datetime):
            return text
        if isinstance(text, date):
            return datetime.combine(text, time())
        return None
    with suppress(ValueError):
        if period := _PERIOD.fullmatch(text):  # As 2024-Q1, or as Q1 2024.
            return _start_of(period[1] or period[4], period[2] or period[3])
        if _ISO.match(text):
            return datetime.fromisoformat(text)
    if len(text) >= _TOO_LONG_FOR_A_DATE:
        return None
    parts = _DAY_AND_TIME.fullmatch(text)
    if not parts:
        return None
    day_text, time_text, trailing_year = parts.groups("")
    with suppress(ValueError, OverflowError):
        if day := _day(day_text + trailing_year, order, last_year):
            return datetime.combine(day, _time(time_text or "00:00"))
    return None


def _since_epoch(moment: datetime) -> timedelta:
    return moment.replace(tzinfo=None) - _EPOCH - (moment.utcoffset() or timedelta())


def _shown_order(first: int, second: int) -> str | None:
    """The order that a date's first two numbers prove, if only one of them can be a month."""
    if first > 12 >= second:
        return "dmy"
    if second > 12 >= first:
        return "mdy"
    return None


def _usual_order(dates: list[re.Match[str]]) -> str | None:
    """The order that most of these matches of `_YEAR_LAST` show, if any shows an order."""
    if not dates:
        return None
    firsts = [int(parts[1]) for parts in dates]
    seconds = [int(parts[3]) for parts in dates]
    lasts = [int(parts[4]) for parts in dates]
    may_end_in_days = max(seconds) <= 12 and max(lasts) <= 31
    if may_end_in_days and len(set(lasts)) >= _MANY_DAYS > len(set(firsts)):
        return "ymd"  # 24-01-31: a few years with every day, not a few days in every year.
    shown = list(filter(None, map(_shown_order, firsts, seconds)))
    return max(sorted(set(shown)), key=shown.count, default=None)


def _short_years(cells: Iterable[Any], order: str) -> list[int]:
    """The years that are written with two digits, sorted. Only their reading changes with the century."""
    years = set()
    for cell in cells:
        late = _moment(cell, order, 2099)
        early = _moment(cell, order, 1999)
        if late and early and late != early:
            years.add(late.year % 100)
    return sorted(years)


@dataclass(frozen=True, kw_only=True)
class Dates(ColumnFormat):
    """Times with a zone become UTC, so that equal instants are equal."""

    kind = "date"
    dtype = "datetime64[us]"
    python_types = (date,)
    order: str | None = None
    """How to read 01/02/03: dmy, mdy or ymd."""
    last_year: int = _DEFAULT_LAST_YEAR
    """A year of two digits lies in the hundred years that end with this one."""
    short_years: bool = False
    needs_order: bool = False
    """Some of its cells are written like 01/02/2003."""
    zoned: bool | None = False
    """None takes times with and without a zone."""

    @classmethod
    def propose(cls, sample: list[Any]) -> tuple[int, Self]:
        """How many of these cells are dates, and the format that they show."""
        moments = {cell: moment for cell in sample if (moment := _moment(cell))}
        year_last = [parts for cell in moments if (parts := _YEAR_LAST.match(str(cell)))]
        order = _usual_order(year_last)
        short_years = _short_years(moments, order or "mdy")
        with_zone = sum(moment.tzinfo is not None for moment in moments.values())
        return len(moments), cls(
            order=order,
            last_year=_last_year(short_years or [0]),
            short_years=bool(short_years),
            zoned=2 * with_zone > len(moments),
            needs_order=bool(year_last),
        )

    @classmethod
    def are_written_as(cls, numbers: np.ndarray) -> bool:
        """Whether all are days like 20240131, or months like 202401, as hardly any amounts would be."""
        for part in numbers[:_QUICK_CHECK_ROWS], numbers:
            known = pd.unique(part[~np.isnan(part)])
            are_days = np.all((known > 19_000_000) & (known < 21_000_000))
            are_months = np.all((known > 190_000) & (known < 210_000))
            if not (are_days or are_months) or np.any(known % 1):
                return False
            if np.isnat(cls().read(known.tolist(), [])).any():
                return False
        min_distinct = _MIN_DISTINCT_DAYS if are_days else _MIN_DISTINCT_MONTHS
        return len(known) >= min_distinct

    def value(self, cell: Any) -> Any:
        if isinstance(cell, date) and cell is not pd.NaT:
            return self._microseconds(_moment(cell) or _EPOCH)
        return super().value(cell)

    def remarks(self) -> list[str]:
        remarks = []
        if self.needs_order and self.order in _FIRST_PART:
            remarks.append(f"Dates have the {_FIRST_PART[self.order]} first")
        if self.zoned:
            remarks.append("Times became UTC")
        if self.short_years:
            remarks.append(f"Years of two digits lie between {self.last_year - 99} and {self.last_year}")
        return remarks

    def settled(self, habits: ReadOptions) -> Self:
        return self if self.order else self.for_new_file(habits, None)

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        if options.day_first is None:
            return self
        order = "dmy" if options.day_first else "mdy"
        return replace(self, order=order)

    def parse(self, text: str) -> int:
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return self._from_number(float(text))
        order = self.order
        parts = None if order == "ymd" else _YEAR_LAST.match(text)
        if parts:
            order = self._order(int(parts[1]), int(parts[3]), is_dotted=parts[2] == ".")
        moment = _moment(text, order or "mdy", self.last_year)
        if moment is None:
            raise self.stray()
        return self._microseconds(moment)

    def _order(self, first: int, second: int, *, is_dotted: bool) -> str:
        """The order in which to read a date that begins with these two numbers."""
        shown = _shown_order(first, second)
        if self.order and shown and shown != self.order:
            usual = _FIRST_PART[self.order]
            new = _FIRST_PART[shown]
            raise CellError(f"but the column has the {usual} first. If that has changed, pass --{new}-first.")
        if self.order:
            return self.order
        if shown:
            return shown
        if is_dotted or first == second or first > 12:
            return "dmy"
        raise CellError(
            "and no date shows whether the day or the month comes first. Pass --day-first or --month-first."
        )

    def _microseconds(self, moment: datetime) -> int:
        if self.zoned and not moment.tzinfo:
            raise CellError("but the column's times have a time zone. Add its offset.")
        if self.zoned is False and moment.tzinfo:
            raise CellError("but the column's times have no time zone. Write it in their local time.")
        # A full year about a century from the middle of the short ones shows that those were misread.
        # Databases write 1900 for an unknown date.
        if self.short_years and moment.year > 1900 and 75 < abs(moment.year - (self.last_year - 50)) < 125:
            raise CellError(
                f"but the column's years of two digits were taken to lie between {self.last_year - 99} and "
                f"{self.last_year}. Write all of its years with four digits, and tune on those."
            )
        return _since_epoch(moment) // _MICROSECOND

    def _from_number(self, number: float) -> int:
        """A year, a spreadsheet's day, 202401, 20240131, or a Unix time: the ranges do not overlap."""
        if 18 <= number / 100 < 22 and (day := _moment(f"{number:.0f}0101T00")):  # A year.
            return self._microseconds(day)
        if 18 <= number / 10_000 < 22 and (day := _moment(f"{number:.0f}01T00")):  # A year and a month.
            return self._microseconds(day)
        if 10_000 <= number <= 80_000:  # A spreadsheet's day.
            return self._microseconds(_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)))
        if 1e7 <= number <= 3e7 and (day := _moment(f"{number:.0f}T00")):  # A year, a month and a day.
            return self._microseconds(day)
        if 1e8 <= number <= 1e10:  # Unix time in seconds.
            return 1000 * round(number * 1000)
        if 1e10 < number <= 1e13:  # Unix time in milliseconds.
            return 1000 * round(number)
        raise self.stray()

    def cast(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        if self.short_years:
            return None
        if pa.types.is_timestamp(cells.type) and self.zoned in (None, cells.type.tz is not None):
            return cells.cast(pa.timestamp("us", cells.type.tz), safe=False).to_numpy()
        if cells.type == TEXT:
            zone = "UTC" if self.zoned else None
            kind = pa.timestamp("us", zone)
            with suppress(pa.ArrowInvalid):
                cells[:_QUICK_CHECK_ROWS].cast(kind)  # Fails early on a column in another format.
                return cells.cast(kind).to_numpy()
        return None


def _last_year(years: list[int]) -> int:
    """The last year of the century that holds these sorted years of two digits.

    The century turns in the widest gap between the years, and their middle lies between 1941 and 2040.
    """
    gaps = [(year - years[index - 1] - 1) % 100 for index, year in enumerate(years)]
    gap, first = max(zip(gaps, years, strict=True))
    middle = first + (99 - gap) // 2
    return 2040 - (2040 - middle) % 100 + 50


@dataclass(frozen=True, kw_only=True)
class Durations(ColumnFormat):
    kind = "duration"
    python_types = (timedelta,)
    is_clock: bool = False
    """Times of day, which become hours. Other durations become seconds."""
    short_is_minutes: bool = False
    """Whether 3:45 is minutes and seconds, as it is beside 1:02:10."""

    @classmethod
    def propose(cls, sample: list[Any]) -> tuple[int, Self]:
        """How many of these cells are durations, and the format that they show."""
        hours = cls(is_clock=True).read(sample, [])
        durations = [cell for cell, value in zip(sample, hours, strict=True) if not np.isnan(value)]
        look_like_times = all(isinstance(cell, str) and re.fullmatch(_TIME, cell) for cell in durations)
        is_clock = look_like_times and not np.any(hours >= 24)
        has_seconds = not is_clock and any(_SPAN.fullmatch(str(cell)) for cell in durations)
        return len(durations), cls(is_clock=is_clock, short_is_minutes=has_seconds)

    def remarks(self) -> list[str]:
        if self.is_clock:
            return ["Times of day are read as hours"]
        return ["Durations are read as seconds"]

    def value(self, cell: Any) -> Any:
        if isinstance(cell, timedelta):
            seconds = cell.total_seconds()
            return seconds / 3600 if self.is_clock else seconds
        return super().value(cell)

    def parse(self, text: str) -> float:
        seconds_in_unit = 3600 if self.is_clock else 1
        try:
            return self._seconds(text) / seconds_in_unit
        except (ValueError, OverflowError):
            raise self.stray() from None

    def _seconds(self, text: str) -> float:
        if short := re.fullmatch(r"(\d+):([0-5]\d(\.\d+)?)", text):
            sixtieths = 60 * int(short[1]) + float(short[2])
            is_lap_time = short[3] is not None  # A lap time has fractions of seconds.
            if self.short_is_minutes or is_lap_time:
                return sixtieths
            return sixtieths * 60
        if _ISO_SPAN.fullmatch(text):  # pandas misreads fractions and long minutes in these.
            return sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(r"([\d.]+)(\w)", text))
        if _SPAN.fullmatch(text):
            for_pandas = re.sub("weeks?", "W", text)
            for_pandas = re.sub(r"(hr|min|sec)s", r"\1", for_pandas)
            return pd.Timedelta(for_pandas).total_seconds()
        if re.fullmatch(_TIME, text):
            return _since_epoch(datetime.combine(_EPOCH, _time(text))).total_seconds()
        raise ValueError(text)

    def cast(self, cells: pa.ChunkedArray) -> Any:
        if pa.types.is_duration(cells.type):
            unit = "h" if self.is_clock else "s"
            return cells.to_numpy() / np.timedelta64(1, unit)
        return None
