"""One reader and one writer for tables, whatever their format."""

from ..read_options import ReadOptions
from .cells import distinct_text, read_dates, read_numbers, refuse_strays, require_numbers
from .places import locate, quote_cell
from .table import Source, all_columns, find_columns, read_table, require_columns
from .writing import write_table

__all__ = [
    "ReadOptions",
    "Source",
    "all_columns",
    "distinct_text",
    "find_columns",
    "locate",
    "quote_cell",
    "read_dates",
    "read_numbers",
    "read_table",
    "refuse_strays",
    "require_columns",
    "require_numbers",
    "write_table",
]
