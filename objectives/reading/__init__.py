"""A file, a query or a data frame becomes rows of values, under one plan for its columns.

`opening` makes a `RawTable` of any source. `whole` gathers all of it and has `inference` make the
`ColumnPlan`. `batches` reads new rows by that plan. Both give a `Sheet`.
"""

# ruff: noqa: F401
from ..read_options import ReadOptions
from .batches import kept_columns, read_at_once, read_batches
from .cells import Cells, ColumnFormat, Text, Words
from .columns import quote_cell, require_numbers
from .dates import Dates, Durations
from .names import find_columns, require_columns
from .numbers import Numbers
from .opening import Source
from .plan import Column, ColumnPlan, Role, stored_plan
from .raw import locate
from .sheet import Sheet
from .whole import as_labels, read_header, read_sheet, read_table
from .writing import write_table

__all__ = ["ColumnPlan", "ReadOptions", "read_table", "write_table"]
