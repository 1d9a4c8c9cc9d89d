"""A file or a data frame becomes typed columns: all of it at tuning, and a batch at a time for new rows."""

from ..read_options import ReadOptions
from .batches import Batch, read_batches
from .cells import ColumnFormat, Text, Words
from .dates import Dates, Durations
from .names import find_columns, require_columns
from .numbers import Numbers
from .opening import Source
from .raw import locate, quote_cell
from .sheet import Sheet, read_sheet, read_table
from .table_format import TableFormat, format_of, read_values, require_numbers
from .writing import write_table

__all__ = [
    "Batch",
    "ColumnFormat",
    "Dates",
    "Durations",
    "Numbers",
    "ReadOptions",
    "Sheet",
    "Source",
    "TableFormat",
    "Text",
    "Words",
    "find_columns",
    "format_of",
    "locate",
    "quote_cell",
    "read_batches",
    "read_sheet",
    "read_table",
    "read_values",
    "require_columns",
    "require_numbers",
    "write_table",
]
