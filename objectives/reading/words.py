"""Cells and names as text: their tidy form, and the words that stand for a gap."""

import re
import unicodedata
from typing import Any

import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # Its functions are made at import, so a type checker cannot see them.

GAPS = frozenset(
    {"", "?", "n/a", "#n/a", "#n/a n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "\\n", "#div/0!"}
    | {"#value!", "#ref!", "#name?", "#num!", "#null!", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
)
"""A gap in any column. All are in lower case."""
GAPS_OR_LABELS = frozenset({"na", "none"})
"""pandas reads these as gaps, yet they can be North America or a diagnosis."""
GAPS_AMONG_NUMBERS = GAPS | GAPS_OR_LABELS | {"-", "--", "–", "—", ".", "..", "n.a.", "missing", "unknown"}
TRUTHS = {"true": 1, "yes": 1, "t": 1, "y": 1, "1": 1, "false": 0, "no": 0, "f": 0, "n": 0, "0": 0}

PADDING = " \t\r\n\v\f\0\u00a0\u2009\u202f\u3000\u200b\ufeff"
_LONGEST_GAP_WORD = 10


def tidy_cell(text: str) -> str:
    """The text without padding, with accents composed and one kind of line end."""
    text = unicodedata.normalize("NFC", text.strip(PADDING))
    return re.sub("\r\n?", "\n", text) if "\r" in text else text


def tidy(cells: pa.Array) -> pa.Array:
    """`tidy_cell` of each; blank cells become null."""
    cells = pc.utf8_trim(cells, PADDING)
    if not every(pc.ascii_is_printable(cells)):
        cells = pa.array([cell and tidy_cell(cell) for cell in cells.to_pylist()], cells.type)
    return nulled(cells, pc.equal(cells, ""))


def fold(text: str) -> str:
    """The text without differences of case, spacing and width."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def without(cells: pa.Array, words: frozenset[str]) -> pa.Array:
    """Null in place of these lower-case words, in any case."""
    return nulled(cells, pc.is_in(pc.ascii_lower(cells), pa.array(words, cells.type)))


def without_gap_words(cells: pa.Array) -> pa.Array:
    """Null in place of the words for a gap in a column of labels.

    `None` is a label, and so is `NA` among codes such as EU and APAC.
    """
    cells = without(cells, GAPS)
    is_na = pc.equal(cells, "NA")
    if some(is_na):
        others = without(cells, frozenset({"na"})).drop_null()
        are_codes = every(matches(others, "[A-Z]{2,5}"))
        if not are_codes or set(map(fold, others.to_pylist())) <= TRUTHS.keys():
            return nulled(cells, is_na)
    return cells


def nulled(cells: pa.Array, flags: pa.Array) -> pa.Array:
    return pc.if_else(flags, None, cells) if some(flags) else cells


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def every(flags: pa.Array) -> bool:
    return pc.all(flags, min_count=0).as_py()


def some(flags: pa.Array) -> bool:
    return pc.any(flags, min_count=0).as_py()


def is_gap(text: str) -> bool:
    """Whether a tidy cell of free text, or a path, stands for a gap."""
    return len(text) <= _LONGEST_GAP_WORD and (text == "NA" or text.lower() in GAPS)
