"""Dates, times of day and durations, read by dateutil and pandas."""

import re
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

_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)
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


class _Century(parser.parserinfo):
    """dateutil's own century moves with today's date."""

    def __init__(self, last_year: int) -> None:
        super().__init__()
        self.last_year = last_year

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year > 99 else self.last_year - (self.last_year - year) % 100


_century = lru_cache(_Century)


@lru_cache(2**16)
def _day(text: str, order: str = "mdy", last_year: int = 2068) -> datetime | None:
    """Days and times of day repeat far more than their pairs, so each is parsed on its own, once."""
    text, info = text.translate(_CJK), _century(last_year)
    is_named = any(map(info.month, re.findall("[A-Za-z]+", text))) and re.search(r"\d\D+\d|\d{4}", text)
    if is_named or _IN_DIGITS.fullmatch(text):
        order = order if _YEAR_LAST.fullmatch(text) else ""
        with suppress(ValueError, OverflowError):
            flags: Any = {"dayfirst": order == "dmy", "yearfirst": order == "ymd"}
            day = parser.parse(text, info, default=datetime(4, 1, 1), ignoretz=True, **flags)
            return day if day.year != 4 and day.time() == time() else None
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


def _moment(text: Any, order: str = "mdy", last_year: int = 2068) -> datetime | None:
    if not isinstance(text, str):
        if isinstance(text, datetime):
            return text
        return datetime.combine(text, time()) if isinstance(text, date) else None
    with suppress(ValueError):
        if found := _PERIOD.fullmatch(text):
            return _start_of(found[1] or found[4], found[2] or found[3])
        if _ISO.match(text):
            return datetime.fromisoformat(text)
    parts = _DAY_AND_TIME.fullmatch(text) if len(text) < 60 else None
    with suppress(ValueError, OverflowError):
        if parts and (day := _day(parts[1] + (parts[3] or ""), order, last_year)):
            return datetime.combine(day, _time(parts[2] or "00:00"))
    return None


def _since_epoch(moment: datetime) -> timedelta:
    return moment.replace(tzinfo=None) - _EPOCH - (moment.utcoffset() or timedelta())


def _shown_order(first: int, second: int) -> str | None:
    return "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else None


@dataclass(frozen=True, kw_only=True)
class Dates(ColumnFormat):
    """Times with a zone become UTC, so that equal instants are equal."""

    kind = "date"
    dtype = "datetime64[us]"
    python_types = (date,)
    order: str | None = None
    """Of 01/02/03: dmy, mdy or ymd."""
    last_year: int = 2068
    """A year of two digits lies in the hundred years that end with this one."""
    short_years: bool = False
    needs_order: bool = False
    """Some of its cells are written like 01/02/2003."""
    zoned: bool | None = False
    """None takes times with and without a zone."""

    @classmethod
    def propose(cls, sample: list[Any]) -> tuple[int, Self]:
        """How many of these cells are dates, and the format that they show."""
        dated = {cell: moment for cell in sample if (moment := _moment(cell))}
        parts = [found for cell in dated if (found := _YEAR_LAST.match(str(cell)))]
        firsts, seconds, lasts = ([int(each[at]) for each in parts] for at in (1, 3, 4))
        shown = list(filter(None, map(_shown_order, firsts, seconds)))
        order = max(sorted(set(shown)), key=shown.count, default=None)
        if parts and max(seconds) <= 12 and max(lasts) <= 31 and len(set(lasts)) >= 20 > len(set(firsts)):
            order = "ymd"  # 24-01-31: a few years with every day, not a few days in every year.
        readings = ([_moment(cell, order or "mdy", last) for last in (2099, 1999)] for cell in dated)
        short = sorted({late.year % 100 for late, early in readings if late and early and late != early})
        zoned = 2 * sum(each.tzinfo is not None for each in dated.values()) > len(dated)
        last_year = _last_year(short or [0])
        return len(dated), cls(
            order=order, last_year=last_year, short_years=bool(short), zoned=zoned, needs_order=bool(parts)
        )

    @classmethod
    def are_written_as(cls, numbers: np.ndarray) -> bool:
        """Whether all are days like 20240131, or months like 202401, as hardly any amounts would be."""
        for part in numbers[:100], numbers:
            known = pd.unique(part[~np.isnan(part)])
            are_days = np.all((known > 19_000_000) & (known < 21_000_000))
            are_months = np.all((known > 190_000) & (known < 210_000))
            if not (are_days or are_months) or np.any(known % 1):
                return False
            if np.isnat(cls().read(known.tolist(), [])).any():
                return False
        return len(known) > (1 if are_days else 9)

    def value(self, cell: Any) -> Any:
        if isinstance(cell, date) and cell is not pd.NaT:
            return self._microseconds(_moment(cell) or _EPOCH)
        return super().value(cell)

    def remarks(self) -> list[str]:
        first = (
            {"dmy": "day", "mdy": "month", "ymd": "year"}.get(self.order or "") if self.needs_order else None
        )
        remarks = [f"Dates have the {first} first"] * bool(first) + ["Times became UTC"] * bool(self.zoned)
        years = f"Years of two digits lie between {self.last_year - 99} and {self.last_year}"
        return remarks + [years] * self.short_years

    def settled(self, habits: ReadOptions) -> Self:
        return self if self.order else self.for_new_file(habits, None)

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        return replace(self, order={True: "dmy", False: "mdy", None: self.order}[options.day_first])

    def parse(self, text: str) -> int:
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return self._from_number(float(text))
        order = self.order
        if order != "ymd" and (parts := _YEAR_LAST.match(text)):
            order = self._order(int(parts[1]), int(parts[3]), is_dotted=parts[2] == ".")
        if (moment := _moment(text, order or "mdy", self.last_year)) is None:
            raise self.stray()
        return self._microseconds(moment)

    def _order(self, first: int, second: int, *, is_dotted: bool) -> str:
        shown = _shown_order(first, second)
        if self.order and shown and shown != self.order:
            usual, its = ("day", "month") if self.order == "dmy" else ("month", "day")
            raise CellError(f"but the column has the {usual} first. If that has changed, pass --{its}-first.")
        if order := self.order or shown or ("dmy" if is_dotted or first == second or first > 12 else None):
            return order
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
        for digits, rest in (4, "0101"), (6, "01"):
            if 18 <= number / 10 ** (digits - 2) < 22 and (day := _moment(f"{number:.0f}{rest}T00")):
                return self._microseconds(day)
        if 10_000 <= number <= 80_000:
            return self._microseconds(_SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400)))
        if 1e7 <= number <= 3e7 and (day := _moment(f"{number:.0f}T00")):
            return self._microseconds(day)
        if 1e8 <= number <= 1e13:
            return 1000 * round(number * 1000 if number <= 1e10 else number)
        raise self.stray()

    def cast(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        if self.short_years:
            return None
        if pa.types.is_timestamp(cells.type) and self.zoned in (None, cells.type.tz is not None):
            return cells.cast(pa.timestamp("us", cells.type.tz), safe=False).to_numpy()
        if cells.type == TEXT:
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(kind := pa.timestamp("us", "UTC" if self.zoned else None))
                return cells.cast(kind).to_numpy()
        return None


def _last_year(years: list[int]) -> int:
    """The century turns in the widest gap between the years, whose middle lies between 1941 and 2040."""
    gap, first = max(((year - years[at - 1] - 1) % 100, year) for at, year in enumerate(years))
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
        clock = cls(is_clock=True).read(sample, [])
        found = [cell for cell, hours in zip(sample, clock, strict=True) if not np.isnan(hours)]
        is_clock = all(isinstance(cell, str) and re.fullmatch(_TIME, cell) for cell in found) and not np.any(
            clock >= 24
        )
        has_seconds = not is_clock and any(_SPAN.fullmatch(str(cell)) for cell in found)
        return len(found), cls(is_clock=is_clock, short_is_minutes=has_seconds)

    def remarks(self) -> list[str]:
        return ["Times of day are read as hours" if self.is_clock else "Durations are read as seconds"]

    def value(self, cell: Any) -> Any:
        if isinstance(cell, timedelta):
            return cell.total_seconds() / (3600 if self.is_clock else 1)
        return super().value(cell)

    def parse(self, text: str) -> float:
        try:
            return self._seconds(text) / (3600 if self.is_clock else 1)
        except (ValueError, OverflowError):
            raise self.stray() from None

    def _seconds(self, text: str) -> float:
        if short := re.fullmatch(r"(\d+):([0-5]\d(\.\d+)?)", text):  # A lap time has fractions of seconds.
            return (60 * int(short[1]) + float(short[2])) * (1 if self.short_is_minutes or short[3] else 60)
        if _ISO_SPAN.fullmatch(text):  # pandas misreads fractions and long minutes in these.
            return sum(float(count) * _SECONDS_IN[unit] for count, unit in re.findall(r"([\d.]+)(\w)", text))
        if _SPAN.fullmatch(text):
            return pd.Timedelta(re.sub(r"(hr|min|sec)s", r"\1", re.sub("weeks?", "W", text))).total_seconds()
        if re.fullmatch(_TIME, text):
            return _since_epoch(datetime.combine(_EPOCH, _time(text))).total_seconds()
        raise ValueError(text)

    def cast(self, cells: pa.ChunkedArray) -> Any:
        if pa.types.is_duration(cells.type):
            return cells.to_numpy() / np.timedelta64(1, "h" if self.is_clock else "s")
        return None
