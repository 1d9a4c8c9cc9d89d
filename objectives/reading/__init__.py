"""A file or a data frame becomes typed columns: all of it at tuning, and a batch at a time for new rows.

`opening` makes a `RawTable` of any source. `sheet` gathers all of it and has `inference` choose each column's
format; `batches` reads new rows by those formats.
"""

# ruff: noqa: F401
from ..read_options import ReadOptions
from .batches import Batch, TableFormat, read_batches
from .cells import ColumnFormat, Text, Words
from .columns import format_of, quote_cell, read_values, require_numbers
from .dates import Dates, Durations
from .names import find_columns, require_columns
from .numbers import Numbers
from .opening import Source
from .raw import locate
from .sheet import Sheet, read_sheet, read_table
from .writing import write_table

__all__ = ["ReadOptions", "read_table", "write_table"]
