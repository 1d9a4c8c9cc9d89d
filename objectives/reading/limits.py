"""The largest table that is read into memory."""

from ..errors import InputError

MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 16 * 2**20
MAX_UNSTREAMED_BYTES = 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def check_size(name: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    check_limit(name, size, MAX_BYTES, "bytes when unpacked")
    check_limit(name, columns, MAX_COLUMNS, "columns")
    check_limit(name, rows, MAX_ROWS, "rows")
    check_limit(name, rows * columns, MAX_CELLS, "cells")


def check_limit(name: str, count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"{name} is past the limit of {most:,} {what}. Use fewer rows or columns.")
