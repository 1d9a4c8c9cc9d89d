"""Numbers as people write them: 1,234.5 and 1.234,5 and $12 and (3.2) and 12% and 12 kg and <1."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ..read_options import ReadOptions
from .cells import TEXT, CellError, ColumnFormat
from .words import GAPS_AMONG_NUMBERS, TRUTHS, nulled, pc, some, tidy, without

ANY_UNIT = "*"
_BOUND = re.compile(r"([<>≤≥]=?) ?(.+)|(.*\d) ?\+")
_FIRST_NUMBER = re.compile(r"[(\[$€£]?(-?\d+(?:[.,]\d+)?)([kKMB]\b)?")
_MULTIPLES = {None: 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_SYMBOL = r"[A-Z]{0,2}[$¢-¥֏৳฿៛₠-⃀]"
_CURRENCY = rf"{_SYMBOL}|USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD"
_MEASURE = r"(?<= )[^\W\d][^\d\s)]{0,11}[23]?|°[CF]?|[kmc]?[gm]|lbs?|ms|ft"
_AMOUNT = re.compile(
    rf"([-+(]?) ?({_CURRENCY})? ?([-+(]?)([.,]?\d(?:[\d.,' ]*[\d.])?(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
    rf" ?(%|{_CURRENCY}|{_MEASURE})?([-)]?)"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_DIGITS = {
    ".": re.compile(
        r"(\d+\.?\d*|\.\d+)(e.*)?|inf.*|[1-9]\d{0,2}((,\d\d)*(,\d{3})+|([ ']\d{3})+)(\.\d*)?", re.I
    ),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?(e.*)?|,\d+|inf.*", re.I),
}
_FOR_FLOAT = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Not NFKC, which turns 10² into 102.
_NARROW |= str.maketrans("−–’￥\u00a0\u2009\u202f\u3000", "--'¥    ")
_USUAL_GAPS = pa.array(
    {spelling for word in GAPS_AMONG_NUMBERS for spelling in (word, word.upper(), word.title())}, TEXT
)
_USUAL_SHAPES = 3
_MIN_SHARE_OF_USUAL_SHAPES = 0.9
_QUICK_CHECK_ROWS = 20


def _split(text: str) -> tuple[int, str, str] | None:
    """The sign, the digits and the unit of an amount, or None if the text is no amount."""
    if not text.isascii():
        text = text.translate(_NARROW)
    amount = _AMOUNT.fullmatch(text)
    if not amount:
        return None
    outer_sign, unit_before, inner_sign, digits, unit_after, end_sign = amount.groups("")
    sign = _SIGNS.get(outer_sign + inner_sign + end_sign)
    if sign is None:
        return None
    return sign, digits, unit_before + unit_after


def _bound(text: str) -> tuple[str, int]:
    """The limit in a cell such as <1 or 20+, and -1 if the value lies below it or 1 if above."""
    bound = _BOUND.fullmatch(text)
    if not bound:
        return text, 0
    side = -1 if text.startswith(("<", "≤")) else 1
    return bound[2] or bound[3], side


def begin_with_amounts(cells: list[str]) -> bool:
    """Whether the cells begin with amounts, as 120/80, 85m² and 1.2K do.

    Unlike most identifiers, such cells differ in little but their digits.
    """
    shapes = Counter(re.sub(r"-?[\d.,]+", "0", cell) for cell in cells if _FIRST_NUMBER.match(cell))
    usual = sum(count for _, count in shapes.most_common(_USUAL_SHAPES))
    return usual > _MIN_SHARE_OF_USUAL_SHAPES * len(cells)


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _is_denomination(unit: str) -> bool:
    return bool(re.fullmatch(f"%|{_CURRENCY}", unit))


@dataclass(frozen=True, kw_only=True)
class Numbers(ColumnFormat):
    kind = "number"
    python_types = (int, float, Decimal, np.number)
    decimal: str | None = None
    doubtful: str = ""
    """The marks for which 1,234 or 1.234 is refused, since nothing says whether they set off thousands."""
    unit: str | None = ""
    """Such as %, $ or kg. None takes any currency."""
    has_bounds: bool = False
    whole: bool = False
    binary: bool = False
    """Only 0 and 1 at tuning, so that new rows may say yes and no."""

    @classmethod
    def propose(cls, sample: list[Any]) -> tuple[int, Self]:
        """How many of these cells are numbers, and the format that they show."""
        typed = sum(isinstance(cell, cls.python_types) for cell in sample)
        splits = [_split(_bound(cell)[0]) for cell in sample if isinstance(cell, str)]
        amounts = [parts for parts in splits if parts]
        units = Counter(unit for _, _, unit in amounts)
        usual = max(units, key=lambda unit: (_is_denomination(unit), units[unit]), default="")
        alike = {
            unit for unit in units if _singular(unit) in ("", _singular(usual)) or _is_denomination(unit)
        }
        fitting = [digits for _, digits, unit in amounts if unit in alike]
        with_point = sum(bool(_DIGITS["."].fullmatch(digits)) for digits in fitting)
        with_comma = sum(bool(_DIGITS[","].fullmatch(digits)) for digits in fitting)
        decimal = None
        if with_point > with_comma:
            decimal = "."
        elif with_comma > with_point:
            decimal = ","
        return typed + max(with_point, with_comma), cls(decimal=decimal, unit=usual)

    @property
    def has_measure(self) -> bool:
        """Whether the unit is a word such as kg or USD, rather than % or a currency's symbol."""
        return not re.fullmatch(f"%?|{_SYMBOL}", self.unit or "")

    def remarks(self) -> list[str]:
        remarks = []
        if self.decimal == "," and not self.whole:
            remarks.append("Numbers have a decimal comma")
        if self.unit == "%":
            remarks.append("Percentages are read as fractions")
        elif self.unit:
            remarks.append(f"Read as numbers in {self.unit}")
        if self.has_bounds:
            remarks.append("Bounds such as <1 lie just beyond their limits")
        return remarks

    def settled(self, habits: ReadOptions) -> Self:
        decimal = self.decimal or habits.decimal
        if decimal or habits.separator in (None, ","):
            doubtful = ""
        elif habits.separator == ";":
            doubtful = ".,"
        else:
            doubtful = ","
        return replace(self, decimal=decimal, doubtful=doubtful)

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        if options.decimal:
            return replace(self, decimal=options.decimal, doubtful="")
        if options.separator in (None, tuned_separator or ","):
            return self
        # Another separator means another program, whose marks may differ too.
        if options.separator == ",":
            doubtful = ".," if self.decimal == "," else ","
            return replace(self, decimal=".", doubtful=doubtful)
        if self.whole:
            return replace(self, doubtful=".,")
        other_mark = "." if self.decimal == "," else ","
        return replace(self, doubtful=other_mark)

    def value(self, cell: Any) -> Any:
        if type(cell) is float or type(cell) is int or isinstance(cell, np.number | Decimal):
            if self.unit == "%" and abs(cell) > 0:
                raise self._other_unit("")
            return float(cell) if isinstance(cell, Decimal) else cell
        if self.unit is None and isinstance(cell, timedelta):
            return cell.total_seconds()
        return super().value(cell)

    def parse(self, text: str) -> float:
        amount = _split(text)
        side = 0
        if amount is None:
            limit, side = _bound(text)
            amount = _split(limit)
        if amount is None:
            if self.unit == ANY_UNIT and (first := _FIRST_NUMBER.match(text)):
                return float(first[1].replace(",", ".")) * _MULTIPLES[first[2]]
            if self.binary and text.lower() in TRUTHS:
                return TRUTHS[text.lower()]
            raise self.stray()
        sign, digits, unit = amount
        mark = self.decimal or "."
        if not _DIGITS[mark].fullmatch(digits):
            other = "," if mark == "." else "."
            if _DIGITS[other].fullmatch(digits):
                raise self.stray(
                    f"The column's decimal mark is {mark!r}; pass --decimal {other} if it changed"
                )
            raise self.stray()
        ambiguous = _EITHER_MARK.fullmatch(digits) if self.doubtful else None
        if ambiguous and ambiguous[1] in self.doubtful:
            raise CellError(
                "where the mark may set off decimals or thousands. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
        number = sign * float(digits.translate(_FOR_FLOAT[mark]))
        if side:  # Half of its last digit beyond the limit, so that it keeps its place in the order.
            decimals = len(digits.partition(mark)[2])
            number += side * 0.5 / 10**decimals
        if unit != self.unit and not self._takes(unit, number):
            raise self._other_unit(unit)
        return number / 100 if unit == "%" else number

    def _takes(self, unit: str, number: float) -> bool:
        """Whether the column accepts a number in a unit other than its own."""
        if self.unit == ANY_UNIT:
            return True
        if not unit:
            return self.unit != "%" or not number
        if self.unit is None:
            return bool(re.fullmatch(_SYMBOL, unit))
        return _singular(unit) == _singular(self.unit)

    def _other_unit(self, unit: str) -> CellError:
        if self.unit == "%" and not unit:
            return CellError("which may be a fraction or a percentage. Write it with %, as the column is.")
        usual = f"is in {self.unit}" if self.unit else "has no unit"
        if _is_denomination(unit):
            return CellError(f"but the column {usual}. Convert it: currencies and percentages are not mixed.")
        return self.stray(f"The column {usual}")

    def cast(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        if self.unit == "%":
            return None
        if cells.type == TEXT:
            mark = self.decimal or "."
            if mark in self.doubtful:
                return plain_numbers(cells, None)
            return plain_numbers(cells, mark)
        is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        return cells.to_numpy() if is_numeric else None


def plain_numbers(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """Text that holds only plain numbers and gaps, converted by Arrow. With no mark, they must be whole."""
    if decimal == ",":
        if some(pc.match_substring(cells, ".")):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    kinds = [pa.int64(), pa.float64()] if decimal else [pa.int64()]
    for cleaned in (_unchanged, _without_usual_gaps, _without_any_gaps):  # The cheapest first.
        for kind in kinds:
            with suppress(pa.ArrowInvalid):
                # A failing cast words an error for every bad cell, so a few cells go first.
                cleaned(cells[:_QUICK_CHECK_ROWS]).cast(kind)
                text = cleaned(cells)
                numbers = text.cast(kind)
                # More cells begin with a zero than are zero: codes such as 02134, or 0x1F.
                if kind == pa.int64() and _count(pc.starts_with(text, "0")) > _count(pc.equal(numbers, 0)):
                    return None
                return numbers.to_numpy()
    return None


def _unchanged(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells


def _without_usual_gaps(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return nulled(cells, pc.is_in(cells, _USUAL_GAPS))


def _without_any_gaps(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return without(tidy(cells), GAPS_AMONG_NUMBERS)


def _count(flags: pa.ChunkedArray) -> int:
    return pc.sum(flags, min_count=0).as_py()
