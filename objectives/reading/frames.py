"""Tables that know their types: data frames, records, Parquet and Feather."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from .cells import TEXT, Cells, spell
from .raw import Block, RawTable

FEW_ROWS = 100
"""Up to here, Python values are quicker than a library call for each column."""
_COLUMNS = (list, tuple, range, dict, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


def from_memory(source: Any, *, few_as_lists: bool) -> RawTable:
    """A pandas frame, one record or a list of them, a dict of columns, or any frame that Narwhals knows."""
    table = RawTable("the DataFrame")
    if isinstance(source, Mapping) and any(isinstance(each, _COLUMNS) for each in source.values()):
        source = pd.DataFrame(source)
    if isinstance(source, Mapping | pd.Series):
        source = [source if isinstance(source, Mapping) else source.to_dict()]
    if isinstance(source, list) and all(isinstance(each, Mapping) for each in source):
        names = list(dict.fromkeys(name for record in source for name in record))
        table.header, table.blocks = names, iter([from_records(source, names, range(1, len(source) + 1))])
    elif isinstance(source, pd.DataFrame):
        _from_pandas(source, table, as_lists=few_as_lists and len(source) <= FEW_ROWS)
    else:
        import narwhals

        frame: Any = narwhals.from_native(source, pass_through=True)
        if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
            raise InputError(f"A table is a file's path or a data frame, not a {type(source).__name__}.")
        arrow = (frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame).to_arrow()
        _from_arrow(arrow.schema, [arrow], table)
    return table


def from_records(records: list[Any], names: list[Any], lines: range | np.ndarray) -> Block:
    return Block(lambda at: [record.get(names[at]) for record in records], lines)


def _from_pandas(frame: pd.DataFrame, table: RawTable, *, as_lists: bool) -> None:
    """The named levels of the index are columns too."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels).set_axis(frame.index) if levels else frame
    table.frame, table.header = frame, frame.columns.tolist()
    columns = frame.to_numpy(object).T.tolist() if as_lists else None
    column = columns.__getitem__ if columns else lambda at: cells_of(frame.iloc[:, at])
    table.blocks = iter([Block(column, range(1, len(frame) + 1))])


def cells_of(column: Any) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = pa.array([spell(each) for each in column.cat.categories], TEXT)
        codes = column.cat.codes.to_numpy()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)])
    column = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column.infer_objects()
    if column.dtype.kind in "biufmM" or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        cells = pa.array(column)
        return _usual(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))
    return column.tolist()


def _usual(cells: pa.ChunkedArray, *, is_category: bool = False) -> Cells:
    """One type for text, one for dates, and Python values for what is rare."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        decoded = pa.chunked_array([each.dictionary_decode() for each in cells.chunks], kind.value_type)
        return _usual(decoded, is_category=True)
    if is_category:
        return cells_of(cells.to_pandas().astype("category"))
    if kind in (pa.string(), TEXT, pa.string_view(), pa.null()):
        return cells.cast(TEXT)
    if types.is_date(kind):
        return cells.cast(pa.timestamp("us"))
    is_usual = types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
    is_time = types.is_timestamp(kind) or types.is_duration(kind)
    return cells if is_usual or is_time else cells.to_pandas().tolist()


def read_parquet(file: IO[bytes], table: RawTable) -> None:
    from pyarrow import parquet

    # Spark's INT96 times would wrap round in nanoseconds.
    reader = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us")
    about = reader.metadata
    table.rows = about.num_rows
    table.size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    _from_arrow(reader.schema_arrow, reader.iter_batches(2**22 // max(about.num_columns, 16)), table)


def read_feather(file: IO[bytes], table: RawTable) -> None:
    reader = pa.ipc.open_file(file)
    _from_arrow(reader.schema, map(reader.get_batch, range(reader.num_record_batches)), table)


def _from_arrow(schema: pa.Schema, batches: Iterable[Any], table: RawTable) -> None:
    """pandas notes in the schema which columns were categories, and saves an index that has no name."""
    saved = (schema.pandas_metadata or {}).get("columns", [])
    categories = {each["field_name"] for each in saved if each["pandas_type"] == "categorical"}
    places = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    table.header = [schema.names[at] for at in places]
    table.blocks = _arrow_blocks((pa.table(batch).select(places) for batch in batches), categories)


def _arrow_blocks(parts: Iterable[pa.Table], categories: Collection[str]) -> Iterator[Block]:
    first = 1
    for part in parts:
        yield Block(
            lambda at, part=part: _usual(part.column(at), is_category=part.field(at).name in categories),
            range(first, first := first + len(part)),
        )
