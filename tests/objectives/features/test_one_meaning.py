"""A row gives the same features alone, in any batch and order, and from a frame or any file."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.features import TableEncoder
from bakeoff.objectives.reading import delimited, read_sheet, text_file, typed

ROWS = typed.FEW_ROWS + 20


def make_rows(seed):
    rng = np.random.default_rng(seed)
    when = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 25_000_000, ROWS), "min")
    table = pd.DataFrame(
        {
            "number": rng.normal(size=ROWS).round(4),
            "count": pd.array(rng.integers(0, 5000, ROWS), "Int64"),
            "rate": [f"{each:.1f}%" for each in rng.uniform(0, 60, ROWS)],
            "price": [f"${each:,.2f}" for each in rng.uniform(1, 9000, ROWS)],
            "mass": [f"{each} kg" for each in rng.integers(1, 90, ROWS)],
            "born": when.strftime("%d/%m/%y"),
            "seen": when,
            "zoned": when.strftime("%Y-%m-%dT%H:%M+09:00"),
            "clock": when.strftime("%I:%M %p"),
            "wait": [str(pd.Timedelta(minutes=each)) for each in rng.integers(0, 9000, ROWS)],
            "postcode": rng.choice(["02134", "10001", "00501"], ROWS),
            "city": rng.choice(["Köln", "Paris, Texas", 'the "Loop"', "a", "A"], ROWS),
            "member": rng.random(ROWS) < 0.5,
            "comment": [" ".join(rng.choice(["good", "bad", "late", "cheap"], 3)) for _ in range(ROWS)],
        }
    )
    for name in table.columns.drop(["number", "member"]):
        table[name] = table[name].mask(rng.random(ROWS) < 0.1)
    return table


def encoder_of(source):
    sheet = read_sheet(source, types={"comment": "text"})
    encoder = TableEncoder.fit(sheet, sheet.plan)
    return TableEncoder.from_state(json.loads(json.dumps(encoder.state(), allow_nan=False))), sheet


def features(encoder, source):
    return np.vstack([encoder.transform(batch) for batch in encoder.batches(source)])


TABLE, NEW = make_rows(0), make_rows(1)
ENCODER, SHEET = encoder_of(TABLE)
EXPECTED = features(ENCODER, NEW)


def test_every_column_gets_its_kind_and_tuning_rows_read_as_new_ones_do():
    kinds = ["number"] * 5 + ["date"] * 3 + ["number"] * 2 + ["category"] * 3 + ["text"]
    assert [encoder.kind for encoder in ENCODER.encoders] == kinds
    np.testing.assert_array_equal(ENCODER.encode(SHEET).matrix, features(ENCODER, TABLE))


@settings(max_examples=15)
@given(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=20))
def test_any_batch_in_any_order(rows):
    batch = NEW.iloc[rows]
    batch.to_csv("batch.csv", index=False)
    for source in (batch, batch.to_dict("records"), batch.to_dict("list"), "batch.csv"):
        np.testing.assert_array_equal(features(ENCODER, source), EXPECTED[rows])


def test_each_row_alone():
    alone = [features(ENCODER, record) for record in NEW.to_dict("records")]
    np.testing.assert_array_equal(np.vstack(alone), EXPECTED)


def packed(pack, write):
    def save(table, path):
        write(table, path)
        Path(path).write_bytes(pack(Path(path).read_bytes()))

    return save


def zipped(table, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("README.txt", "About the data")
        archive.writestr("__MACOSX/._t.csv", "\0")
        archive.writestr("data/t.csv", table.to_csv(index=False))


FORMATS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "tsv in utf-16": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "json": lambda table, path: table.to_json(path, orient="records", date_format="iso", indent=1),
    "json lines": lambda table, path: table.to_json(path, orient="records", date_format="iso", lines=True),
    "parquet": lambda table, path: table.to_parquet(path, row_group_size=50),
    "feather": lambda table, path: table.to_feather(path, chunksize=50),
    "xlsx": lambda table, path: table.to_excel(path, index=False, engine="openpyxl"),
    "zip": zipped,
}
FORMATS |= {
    "csv.bz2": packed(bz2.compress, FORMATS["csv"]),
    "csv.zst": packed(lambda content: pa.compress(content, "zstd", asbytes=True), FORMATS["csv"]),
    "jsonl.xz": packed(lzma.compress, FORMATS["json lines"]),
    "feather.gz": packed(gzip.compress, FORMATS["feather"]),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_at_tuning_and_for_new_rows(name, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(text_file, "START_BYTES", 1000)
    FORMATS[name](TABLE, Path("tuning.xlsx"))  # The suffix says nothing.
    FORMATS[name](NEW, Path("new.xlsx"))
    np.testing.assert_array_equal(features(ENCODER, "new.xlsx"), EXPECTED)
    np.testing.assert_array_equal(features(encoder_of("tuning.xlsx")[0], NEW), EXPECTED)


def test_arrow_and_polars():
    polars = pytest.importorskip("polars")
    for convert in (pa.table, polars.from_pandas, lambda table: polars.from_pandas(table).lazy()):
        np.testing.assert_array_equal(features(ENCODER, convert(NEW)), EXPECTED)
        np.testing.assert_array_equal(features(encoder_of(convert(TABLE))[0], NEW), EXPECTED)


def test_what_a_frame_knows_is_kept_also_in_its_files():
    table = pd.DataFrame(
        {
            "shop": pd.Categorical([3, 20, 3, 100]),
            "band": pd.cut([10, 50, 80, 20], [0, 18, 65, 100]),
            "wait": pd.to_timedelta([1, 2, 90_000, 4], "s"),
            "at": pd.date_range("2024-03-30", periods=4, tz="Europe/Paris"),
        },
        pd.Index([5.5, 6, 7, 8], name="size"),
    )
    encoder, _ = encoder_of(table)
    expected = features(encoder, table)
    assert expected[:, :4].tolist() == [[5.5, 2, 0, 1], [6, 1, 1, 2], [7, 2, 2, 90_000], [8, 0, 1, 4]]
    table.astype({"band": "interval"}).to_parquet("t.parquet")
    table.to_csv("t.csv")
    for source in ("t.parquet", "t.csv", pa.table(table)):
        np.testing.assert_array_equal(features(encoder, source), expected)
    assert {each.column: each for each in encoder_of("t.parquet")[0].encoders} == {
        each.column: each for each in encoder.encoders
    }


@settings(max_examples=40)
@given(st.sampled_from(list(TABLE)), st.text("0123456789.,-+%$e:/ ", max_size=9))
def test_any_cell_is_read_or_refused_alike_by_itself_and_among_plain_ones(name, cell):
    def outcome(rows):
        try:
            return features(ENCODER, NEW[:rows].assign(**{name: [cell] + [None] * (rows - 1)}))[0]
        except InputError as error:
            return str(error)

    np.testing.assert_array_equal(outcome(1), outcome(ROWS))
