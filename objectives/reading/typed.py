"""Readers of the sources whose cells have types: data frames, Parquet, Feather, JSON and workbooks."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError, require_known
from .cells import Cells, cells_of, normalised, spell
from .layout import HEAD_ROWS, TAIL_ROWS, find_header, refusing_second_header, rows_before_notes
from .raw import MAX_UNSTREAMED_BYTES, MAX_WORKBOOK_CELLS, Block, RawTable
from .text_file import TextFile
from .words import PADDING

JSON_BLOCK_BYTES = 2**22
_JSON_LINES = re.compile(rb"\s*(?:\{[^\r\n]*\}[ \t]*[\r\n]\s*\{|[^\s\[{])")
FEW_ROWS = 100
"""Up to here, Python values are quicker than a library call for each column."""
_PARQUET_CELLS_AT_ONCE = 2**22
_PARQUET_BUFFER_BYTES = 2**20
_COLUMNS = (list, tuple, range, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def read_memory(source: Any, table: RawTable) -> None:
    """A pandas frame, one record or a list of them, a dict of columns, or any frame that Narwhals knows."""
    if isinstance(source, Mapping) and _are_columns(source):
        try:
            source = pd.DataFrame(source)
        except ValueError as error:
            raise InputError(f"These columns make no table: {error}.") from error
    if isinstance(source, Mapping):
        source = [source]
    elif isinstance(source, pd.Series):
        source = [source.to_dict()]
    if isinstance(source, list) and all(isinstance(record, Mapping) for record in source):
        table.blocks = iter([_records_block(source, range(1, len(source) + 1), table)])
    elif isinstance(source, pd.DataFrame):
        _read_pandas(source, table)
    else:
        arrow = _arrow_table(source)
        table.blocks = _arrow_blocks(arrow.schema, [arrow], table)


def _arrow_table(source: Any) -> pa.Table:
    """Any frame that Narwhals knows, as an Arrow table."""
    import narwhals

    frame: Any = narwhals.from_native(source, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        raise InputError(f"A table is a file's path or a data frame, not a {type(source).__name__}.")
    try:
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        return frame.to_arrow()
    except pa.ArrowException as error:
        raise InputError(f"A column has a type that Arrow lacks ({error}). Cast it to another.") from error


def _are_columns(source: Mapping[Any, Any]) -> bool:
    """Whether a mapping holds columns rather than one record.

    `DataFrame.to_dict` gives a dict for each column, all with the same keys.
    """
    kinds = set(map(type, source.values()))
    if kinds != {dict}:
        return any(issubclass(kind, _COLUMNS) for kind in kinds)
    nested = list(source.values())
    are_numbered = all(str(key).isdigit() for key in nested[0])
    return are_numbered or (len(nested) > 1 and all(inner.keys() == nested[0].keys() for inner in nested))


def _flattened(record: Mapping[Any, Any], whole: Container[str] = ()) -> Mapping[Any, Any]:
    """{"customer": {"age": 30}} has the column customer.age."""
    if dict not in set(map(type, record.values())):
        return record
    flat = {}
    for key, value in record.items():
        if key in whole or not isinstance(value, dict):
            flat[key] = value
        elif value:
            flat |= {f"{key}.{inner_key}": cell for inner_key, cell in _flattened(value).items()}
        else:
            flat[key] = None
    return flat


def _records_block(records: list[Any], lines: range | np.ndarray, table: RawTable) -> Block:
    """A record may lack keys, so each block can add to the header."""
    records = [_flattened(record, table.unflattened) for record in records]
    names = list(dict.fromkeys(chain(table.header, *records)))
    table.header = names
    return Block(lambda index: [record.get(names[index]) for record in records], lines)


def _read_pandas(frame: pd.DataFrame, table: RawTable) -> None:
    """The named levels of the index are columns too."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels).set_axis(frame.index)
    table.frame = frame
    table.header = frame.columns.tolist()
    lines = range(1, len(frame) + 1)
    if table.is_streamed and len(frame) <= FEW_ROWS:
        cells = frame.to_numpy(object)
        columns = cells.T.tolist()
        nested = []
        if dict in set(map(type, cells.flat)):
            nested = [index for index, column in enumerate(columns) if dict in map(type, column)]
        table.blocks = iter([Block(columns.__getitem__, lines)])
    else:
        objects = [index for index, kind in enumerate(frame.dtypes) if kind == np.dtype(object)]
        nested = [index for index in objects if dict in map(type, frame.iloc[:, index].dropna().head(1))]
        table.blocks = iter([Block(lambda index: cells_of(frame.iloc[:, index]), lines)])
    nested = [index for index in nested if table.header[index] not in table.unflattened]
    if nested:
        inner = pd.DataFrame(map(_flattened, frame.iloc[:, nested].to_dict("records")), index=frame.index)
        outer = frame.drop(columns=frame.columns[nested])
        _read_pandas(pd.concat([outer, inner], axis="columns"), table)


def read_parquet(file: IO[bytes], table: RawTable) -> None:
    from pyarrow import parquet

    # Spark's INT96 times would wrap round in nanoseconds.
    reader = parquet.ParquetFile(
        file, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
    )
    metadata = reader.metadata
    size = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    table.check_size(rows=metadata.num_rows, columns=len(reader.schema_arrow), size=size)
    batches = reader.iter_batches(_PARQUET_CELLS_AT_ONCE // max(metadata.num_columns, 16))
    table.blocks = _arrow_blocks(reader.schema_arrow, batches, table)


def read_feather(file: IO[bytes], table: RawTable) -> None:
    reader = pa.ipc.open_file(file)
    batches = map(reader.get_batch, range(reader.num_record_batches))
    table.blocks = _arrow_blocks(reader.schema, batches, table)


def _arrow_blocks(schema: pa.Schema, batches: Iterable[Any], table: RawTable) -> Iterator[Block]:
    """pandas notes in the schema which columns were categories, and saves an index that has no name."""
    saved = (schema.pandas_metadata or {}).get("columns", [])
    categories = {entry["field_name"] for entry in saved if entry["pandas_type"] == "categorical"}
    schema = _without_structs(schema.empty_table(), table).schema
    places = [index for index, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    table.header = [schema.field(index).name for index in places]

    def column(part: pa.Table, index: int) -> Cells:
        return normalised(part.column(places[index]), is_category=table.header[index] in categories)

    first = 1
    for batch in batches:
        flat = _without_structs(pa.table(batch), table)
        yield Block(partial(column, flat), range(first, first + len(batch)))
        first += len(batch)


def _without_structs(part: pa.Table, table: RawTable) -> pa.Table:
    while any(
        pa.types.is_struct(field.type) and field.name not in table.unflattened for field in part.schema
    ):
        part = part.flatten()
    return part


def read_json(file: TextFile, table: RawTable) -> Iterator[Block]:
    """PyArrow's reader takes no array of records, refuses a word among numbers, and drops time zones."""
    if not _JSON_LINES.match(file.rest):
        text = file.read_all(MAX_UNSTREAMED_BYTES + 1)
        table.check_limit(len(text), MAX_UNSTREAMED_BYTES, "bytes in a JSON array")
        table.unit = "record"
        records = _load_json(text, table.name, 1)
        if isinstance(records, dict):
            records = _records_within(records)
        yield _json_block(records, range(1, len(records) + 1), table)
        return
    first = 1
    while not file.has_ended:
        lines = dict(enumerate(file.read(JSON_BLOCK_BYTES).splitlines()[:-1], first))
        records = {
            number: _load_json(line, table.name, number) for number, line in lines.items() if line.strip()
        }
        yield _json_block(list(records.values()), np.array(list(records)), table)
        first += len(lines)


def _records_within(answer: dict[str, Any]) -> list[Any]:
    """The longest list of records in an object, as a web service answers. Else the object is the record."""
    lists = [value for value in _flattened(answer).values() if isinstance(value, list)]
    of_records = [values for values in lists if values and type(values[0]) is dict]
    return max(of_records, key=len, default=[answer])


def _load_json(text: bytes, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        remedy = "A table is an array of records, or one a line."
        raise InputError(f"Line {line} of {name} is not JSON. {remedy}") from error


def _json_block(records: list[Any], lines: range | np.ndarray, table: RawTable) -> Block:
    are_records = all(isinstance(record, dict) for record in records)
    if are_records and len(records) == 1 and _are_columns(records[0]):
        value_types = set(map(type, records[0].values()))
        are_records = not value_types <= {list, dict}
    if not are_records:
        raise InputError(f"The JSON in {table.name} is not made of records. In pandas, use orient='records'.")
    return _records_block(records, lines, table)


def read_workbook(file: IO[bytes], sheet: str | int | None, table: RawTable) -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        chosen = _choose_sheet(book, sheet, table.name)
    except CalamineError as error:
        remedy = "Save the table again as .xlsx or CSV, without a password."
        raise InputError(f"{table.name} cannot be opened as a workbook ({error}). {remedy}") from error
    table.check_limit(chosen.height * chosen.width, MAX_WORKBOOK_CELLS, "cells in a sheet")
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read the sheet {chosen.name!r}.")
    rows = chosen.to_python()
    first_line = chosen.start[0] + 1 if chosen.start else 1
    lines = np.arange(len(rows)) + first_line
    body, first = find_header(_as_spelt(rows[:HEAD_ROWS]), lines, table, may_be_short=False)
    tail = max(len(rows) - TAIL_ROWS, first)
    end = tail + rows_before_notes(_as_spelt(rows[tail:]), lines[tail:], body, table)
    kept = [row for row in range(first, end) if any(str(cell).strip() for cell in rows[row])]
    if table.is_streamed and kept:  # Among new rows, an empty one is a row of gaps.
        kept = list(range(kept[0], kept[-1] + 1))

    def column(index: int) -> Cells:
        return [None if rows[row][index] == "" else rows[row][index] for row in kept]

    block = Block(column, lines[kept])
    table.has_layout = True
    table.blocks = refusing_second_header(iter([block]), table)


def _as_spelt(rows: list[list[Any]]) -> list[list[str]]:
    return [[(spell(cell) or "").strip(PADDING) for cell in row] for row in rows]


def _choose_sheet(book: Any, wanted: str | int | None, name: str) -> Any:
    """The sheet that is `wanted`, by name or by number from 1, or else the only sheet with a table."""
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): title for number, title in enumerate(names, 1) if str(number) not in names}
        chosen: str = by_number.get(str(wanted), str(wanted))
        require_known("sheet", chosen, names)
        return book.get_sheet_by_name(chosen, load_merged_cells=False)
    shown = [sheet.name for sheet in book.sheets_metadata if str(sheet.visible).endswith(".Visible")]
    sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in shown or names]
    # A cover page or a few notes are no rival to a table.
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        choices = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{name} has tables on several sheets: {choices}. Choose one with --sheet.")
    if tables:
        return tables[0]
    return max(sheets, key=lambda sheet: sheet.height)
