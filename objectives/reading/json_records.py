"""JSON records and JSON lines.

PyArrow's reader takes no array of records, refuses a word among numbers, and drops the zones of times.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import InputError
from .frames import from_records
from .limits import MAX_UNSTREAMED_BYTES, check_limit
from .raw import Block, RawTable
from .text_file import TextFile

BLOCK_BYTES = 2**22


def read_json_array(file: TextFile, table: RawTable) -> None:
    text = file.read_all(MAX_UNSTREAMED_BYTES + 1)
    check_limit(table.name, len(text), MAX_UNSTREAMED_BYTES, "bytes in a JSON array")
    records = _load(text, table.name, 1)
    table.unit, table.header = "record", _keys(records, table.name)
    table.blocks = iter([from_records(records, table.header, range(1, len(records) + 1))])


def read_json_lines(file: TextFile, table: RawTable) -> None:
    """A record may lack keys, so the header grows as the blocks are read."""

    def blocks(first: int) -> Iterator[Block]:
        while not file.has_ended:
            lines = dict(enumerate(file.read(BLOCK_BYTES).splitlines()[:-1], first))
            records = {at: _load(line, table.name, at) for at, line in lines.items() if line.strip()}
            table.header = list(dict.fromkeys([*table.header, *_keys(list(records.values()), table.name)]))
            yield from_records(list(records.values()), table.header, np.array(list(records)))
            first += len(lines)

    table.unit, table.blocks = "line", blocks(1)


def _load(text: bytes, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line} of {name} is not JSON. A table is an array of records, or one a line."
        ) from error


def _keys(records: list[Any], name: str) -> list[str]:
    is_flat = all(isinstance(each, dict) for each in records)
    if not is_flat or any(each and {*map(type, each.values())} <= {list, dict} for each in records[:1]):
        raise InputError(f"The JSON in {name} is not made of records. In pandas, use orient='records'.")
    return list(dict.fromkeys(key for record in records for key in record))
