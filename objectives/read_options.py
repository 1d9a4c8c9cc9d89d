"""What a user can say about a file that does not say it itself."""

import codecs
from dataclasses import dataclass
from typing import Annotated, Any

from .errors import InputError
from .settings import Option, path_of

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file that leaves doubt. None leaves the choice to the file's content.

    Args:
        query: For a database, the SQL that selects the rows.
        sheet: A workbook's sheet, by name or by number from 1. For a zip archive, the name of a file in it.
        encoding: The text encoding, such as "utf-8" or "cp1252".
        separator: The character between cells, or "tab", "space", "comma" or "semicolon".
        decimal: The decimal mark, "." or ",".
        day_first: True reads 01/02/2024 as 1 February, and False as 2 January.
        files: The folder of the images or clips that a column names. By default, the table's folder.

    Example:
        >>> ReadOptions(separator="semicolon", decimal=",").separator
        ';'
    """

    query: Annotated[str | None, Option("For a database, the rows to read.", "SQL")] = None
    sheet: Annotated[str | int | None, Option("The workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, Option("The text encoding, where the file leaves doubt.")] = None
    separator: Annotated[str | None, Option("The character between cells, or tab.")] = None
    decimal: Annotated[str | None, Option("The decimal mark: . or ,")] = None
    day_first: Annotated[
        bool | None, Option("How to read a date such as 01/02/2024.", flag="--day-first/--month-first")
    ] = None
    files: Annotated[
        Any, Option("The folder of the images or clips that a column names; by default the table's.", "DIR")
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
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"There is no encoding {self.encoding!r}. Try utf-8, utf-16, cp1252 or shift_jis."
                ) from None
