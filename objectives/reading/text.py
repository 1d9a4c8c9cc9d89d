"""Free text as a row of hashes, which needs no vocabulary. Each fold then learns what the words mean."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

from ...algorithms.learning.text_scores import HASH_BITS

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese: each sign is a word.
_SYMBOLS = "!?$%\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = re.compile(rf"[{_UNSPACED}{_SYMBOLS}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0dff])+")
_SIGN_OR_WORD = re.compile(rf"[{_UNSPACED}\u0e80-\u109f\u1780-\u17ff]|[^\s,;|{_UNSPACED}]{{2,}}")
"""Lao, Tibetan, Burmese and Khmer have no spaces either."""
_NO_WORD = re.compile(r".*[\d_@].*|\W*")
_MIN_WORDS_A_CELL = 2.2
_MIN_VOCABULARY = 12
_MIN_CELLS_WITH_A_WORD = 3


def words(text: str) -> list[str]:
    """Split a text into words. Saved models rest on this and on `hashes`: never change them."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def trigrams(tokens: Sequence[str]) -> list[str]:
    """Every three letters in a row, by which forms and misspellings of a word resemble each other."""
    text = f" {' '.join(tokens)} "
    return [text[start : start + 3] for start in range(len(text) - 2)]


def hashes(tokens: Sequence[str]) -> list[int]:
    mask = (1 << HASH_BITS) - 1
    return [code & mask for code in map(zlib.crc32, map(str.encode, tokens))]


def is_prose(cells: Sequence[str]) -> bool:
    """Whether cells have several words each, and many different ones.

    Codes, addresses of mail and `Order no 17` do not.
    """
    tokens = [word for cell in cells for word in _SIGN_OR_WORD.findall(cell) if not _NO_WORD.fullmatch(word)]
    return len(tokens) >= _MIN_WORDS_A_CELL * len(cells) and len(set(tokens)) >= _MIN_VOCABULARY


def share_words(cells: Sequence[str]) -> bool:
    """Whether some word sets a part of the cells apart from the rest, as a surname or a domain does."""
    counts = Counter(word for cell in cells for word in set(words(cell)) if word.isalpha())
    min_cells = max(_MIN_CELLS_WITH_A_WORD, len(cells) / 50)
    return any(min_cells <= count < len(cells) for count in counts.values())
