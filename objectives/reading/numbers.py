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
_BOUNDS = "Bounds such as <1 lie just beyond their limits"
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
    {each for word in GAPS_AMONG_NUMBERS for each in (word, word.upper(), word.title())}, TEXT
)


def _split(text: str) -> tuple[int, str, str] | None:
    """The sign, the digits and the unit."""
    if found := _AMOUNT.fullmatch(text if text.isascii() else text.translate(_NARROW)):
        outer, before, inner, digits, after, end = found.groups("")
        if sign := _SIGNS.get(outer + inner + end):
            return sign, digits, before + after
    return None


def _bound(text: str) -> tuple[str, int]:
    """Of a cell such as <1 or 20+, the limit, and -1 if the value lies below it or 1 if above."""
    if not (found := _BOUND.fullmatch(text)):
        return text, 0
    return found[2] or found[3], -1 if text.startswith(("<", "≤")) else 1


def begin_with_amounts(cells: list[str]) -> bool:
    """As 120/80, 85m² and 1.2K do. Unlike most identifiers, they differ in little but their digits."""
    shapes = Counter(re.sub(r"-?[\d.,]+", "0", cell) for cell in cells if _FIRST_NUMBER.match(cell))
    return sum(count for _, count in shapes.most_common(3)) > 0.9 * len(cells)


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
        found = [parts for cell in sample if isinstance(cell, str) and (parts := _split(_bound(cell)[0]))]
        units = Counter(unit for _, _, unit in found)
        unit = max(units, key=lambda each: (_is_denomination(each), units[each]), default="")
        alike = {each for each in units if _singular(each) in ("", _singular(unit)) or _is_denomination(each)}
        fitting = [digits for _, digits, its in found if its in alike]
        point, comma = (sum(bool(_DIGITS[mark].fullmatch(each)) for each in fitting) for mark in ".,")
        decimal = None if point == comma else "." if point > comma else ","
        return typed + max(point, comma), cls(decimal=decimal, unit=unit)

    @property
    def has_measure(self) -> bool:
        return not re.fullmatch(f"%?|{_SYMBOL}", self.unit or "")

    def remarks(self) -> list[str]:
        unit = "Percentages are read as fractions" if self.unit == "%" else f"Read as numbers in {self.unit}"
        has_comma = self.decimal == "," and not self.whole
        remarks = {"Numbers have a decimal comma": has_comma, unit: self.unit, _BOUNDS: self.has_bounds}
        return [remark for remark, holds in remarks.items() if holds]

    def settled(self, habits: ReadOptions) -> Self:
        decimal = self.decimal or habits.decimal
        doubtful = "" if decimal else {None: "", ",": "", ";": ".,"}.get(habits.separator, ",")
        return replace(self, decimal=decimal, doubtful=doubtful)

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        if options.decimal:
            return replace(self, decimal=options.decimal, doubtful="")
        if options.separator in (None, tuned_separator or ","):
            return self
        # Another separator means another program, whose marks may differ too.
        if options.separator == ",":
            return replace(self, decimal=".", doubtful=".," if self.decimal == "," else ",")
        return replace(self, doubtful=".," if self.whole else "." if self.decimal == "," else ",")

    def value(self, cell: Any) -> Any:
        if type(cell) is float or type(cell) is int or isinstance(cell, np.number | Decimal):
            if self.unit == "%" and abs(cell) > 0:
                raise self._other_unit("")
            return float(cell) if isinstance(cell, Decimal) else cell
        if self.unit is None and isinstance(cell, timedelta):
            return cell.total_seconds()
        return super().value(cell)

    def parse(self, text: str) -> float:
        found, side = _split(text), 0
        if found is None:
            limit, side = _bound(text)
            found = _split(limit)
        if found is None and self.unit == ANY_UNIT and (first := _FIRST_NUMBER.match(text)):
            return float(first[1].replace(",", ".")) * _MULTIPLES[first[2]]
        if found is None:
            if self.binary and text.lower() in TRUTHS:
                return TRUTHS[text.lower()]
            raise self.stray()
        (sign, digits, unit), mark = found, self.decimal or "."
        if not _DIGITS[mark].fullmatch(digits):
            if _DIGITS[other := ".,".strip(mark)].fullmatch(digits):
                raise self.stray(
                    f"The column's decimal mark is {mark!r}; pass --decimal {other} if it changed"
                )
            raise self.stray()
        if self.doubtful and (either := _EITHER_MARK.fullmatch(digits)) and either[1] in self.doubtful:
            raise CellError(
                "where the mark may set off decimals or thousands. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
        number = sign * float(digits.translate(_FOR_FLOAT[mark]))
        if side:  # Half of its last digit beyond the limit, so that it keeps its place in the order.
            number += side * 0.5 / 10 ** len(digits.partition(mark)[2])
        if unit != self.unit and not self._takes(unit, number):
            raise self._other_unit(unit)
        return number / 100 if unit == "%" else number

    def _takes(self, unit: str, number: float) -> bool:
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
            return plain_numbers(cells, None if mark in self.doubtful else mark)
        is_numeric = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
        return cells.to_numpy() if is_numeric else None


def plain_numbers(cells: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """Text that holds only plain numbers and gaps, converted by Arrow. With no mark, they must be whole."""
    if decimal == ",":
        if some(pc.match_substring(cells, ".")):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    for cleaned in (
        lambda part: part,
        lambda part: nulled(part, pc.is_in(part, _USUAL_GAPS)),
        lambda part: without(tidy(part), GAPS_AMONG_NUMBERS),
    ):
        for kind in [pa.int64(), pa.float64()][: 2 if decimal else 1]:
            with suppress(pa.ArrowInvalid):
                cleaned(cells[:20]).cast(kind)  # A failing cast words an error for every bad cell.
                numbers = (text := cleaned(cells)).cast(kind)
                # More cells begin with a zero than are zero: codes such as 02134, or 0x1F.
                if kind == pa.int64() and _count(pc.starts_with(text, "0")) > _count(pc.equal(numbers, 0)):
                    return None
                return numbers.to_numpy()
    return None


def _count(flags: pa.ChunkedArray) -> int:
    return pc.sum(flags, min_count=0).as_py()
