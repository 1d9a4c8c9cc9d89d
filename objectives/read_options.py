"""The options for reading a table, such as its separator or its encoding."""

import codecs
from dataclasses import dataclass
from typing import Annotated, Any

from .errors import InputError
from .settings import Option, path_of
from .signatures import documented

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@documented
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file whose content does not settle that. Most files need none of these options.

    Example:
        >>> ReadOptions(separator="semicolon", decimal=",").separator
        ';'
    """

    query: Annotated[
        str | None,
        Option(
            "The SQL query that selects the rows, where the input is a database's URL or an SQLite file. "
            "Use ORDER BY, as a study resumes only on the same rows in the same order.",
            "SQL",
        ),
    ] = None
    sheet: Annotated[
        str | int | None,
        Option(
            "The sheet to read from a workbook, by name or by number from 1, or the file to read from a "
            "zip archive. By default the only one that holds a table.",
            "NAME|N",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        Option(
            "The file's text encoding, such as utf-8, cp1252 or shift_jis. By default it is detected.",
            "NAME",
            python_help='The file\'s text encoding, such as "utf-8", "cp1252" or "shift_jis". By default it '
            "is detected.",
        ),
    ] = None
    separator: Annotated[
        str | None,
        Option(
            "The character between cells, or one of the words tab, space, comma and semicolon. By default "
            "it is detected.",
            "CHAR",
            python_help='The character between cells, or one of "tab", "space", "comma" and "semicolon". By '
            "default it is detected.",
        ),
    ] = None
    decimal: Annotated[
        str | None,
        Option(
            "The decimal mark in numbers: a point or a comma. By default it is inferred, and a file that "
            "leaves doubt is refused.",
            ".|,",
            type_name='"." or ","',
        ),
    ] = None
    day_first: Annotated[
        bool | None,
        Option(
            "Read a date such as 01/02/2024 as 1 February (day first) or as 2 January (month first). By "
            "default the order is inferred, and a file that leaves doubt is refused.",
            flag="--day-first/--month-first",
            python_help="True reads a date such as 01/02/2024 as 1 February, and False as 2 January. By "
            "default the order is inferred, and a file that leaves doubt is refused.",
        ),
    ] = None
    files: Annotated[
        Any,
        Option(
            "The folder in which to find the images or sound clips whose paths a column holds. By default "
            "the table's folder, and then the current one.",
            "DIR",
            type_name="str or Path",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.files is not None:
            object.__setattr__(self, "files", str(path_of(self.files)))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
                raise InputError(f"--separator takes one character, such as ';' or tab, not {separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)  # Refuses codecs that are not for text, such as base64.
            except (LookupError, ValueError):
                raise InputError(
                    f"There is no encoding {self.encoding!r}. Try utf-8, utf-16, cp1252 or shift_jis."
                ) from None


HowToRead = Annotated[
    ReadOptions | None,
    Option(
        "How to read a file whose content leaves doubt, such as its sheet, encoding or decimal mark. "
        "By default all of that is inferred.",
        role="run",
    ),
]
