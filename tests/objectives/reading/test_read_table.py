"""Expected values are those that each test writes into its file."""

import csv
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.reading import (
    ReadOptions,
    delimited,
    kept_columns,
    raw,
    read_batches,
    read_sheet,
    read_table,
    require_numbers,
    text_file,
)

CLEAN = """city,sold,area,visits
Zürich,2024-01-15,1234.5,12000
"Paris, Texas",2024-02-03,-3.25,5
Köln,2024-03-20,,7
"""
TABLE = pd.DataFrame(
    {
        "city": pd.array(["Zürich", "Paris, Texas", "Köln"], pd.StringDtype(na_value=np.nan)),
        "sold": pd.to_datetime(["2024-01-15", "2024-02-03", "2024-03-20"]).as_unit("us"),
        "area": [1234.5, -3.25, np.nan],
        "visits": [12000, 5, 7],
    }
)
GERMAN = """city;sold;area;visits
Zürich;15.01.2024;1.234,5;12.000
Paris, Texas;03.02.2024;-3,25;5
Köln;20.03.2024;;7
"""
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.rstrip(),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "lines of spaces and commas": CLEAN.replace("\n", "\n  \n,,,\n"),
    "german": GERMAN,
    "separator hint": "sep=;\n" + GERMAN,
    "tabs": GERMAN.replace(";", "\t"),
    "spaces": CLEAN.replace(",", " , ").replace("s ,  T", "s, T").replace('\n"', '\n "'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "export details": "# Exported: today\nSource,shop\n" + CLEAN,
    "group names": "Where,,Size,\n" + CLEAN,
    "units": f"{HEADER}\n,,m2,-\n{BODY}",
    "totals": CLEAN + "Total,,1231.25,12012\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "question mark": CLEAN.replace(",,", ", ?,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("-3.25", "($3.25)").replace("12000", '"12,000"'),
    "typography": CLEAN.replace("1234.5", "１\u00a0２３４.５").replace("-3.25", "−3.25"),
    "whole with point": CLEAN.replace("12000", "1.2e4").replace(",5\n", ",5.0\n"),
}


@pytest.fixture(params=[16, 2**23])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(text_file, "START_BYTES", max(request.param, 64))


def read(content, *, text=(), **options):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table("t.csv", ReadOptions(**options), text=text)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_to_save_gives_the_same_table(way, any_block_size):
    pd.testing.assert_frame_equal(read(SAVED[way]), TABLE)


def test_parquet_excel_and_frames_give_the_same_table():
    TABLE.iloc[[0, 1, 2]].set_axis([7, 3, 5]).to_parquet("t.parquet")
    TABLE.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
    frames = [pd.read_csv(io.StringIO(CLEAN)), TABLE.astype(object), TABLE.convert_dtypes()]
    frames += [TABLE.convert_dtypes(dtype_backend="pyarrow")]
    for source in ["t.parquet", "t.xlsx", *frames]:
        pd.testing.assert_frame_equal(read_table(source), TABLE)


def test_a_workbook_may_mix_true_numbers_with_german_text():
    pd.DataFrame({"a": [1.234], "b": ["1.234"], "c": ["1.234,5"]}).to_excel("t.xlsx", index=False)
    assert read_table("t.xlsx").iloc[0].tolist() == [1.234, 1234, 1234.5]


def test_sheets_are_chosen_and_never_guessed():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="cover", index=False)
        TABLE.to_excel(book, sheet_name="old", index=False)
        TABLE.head(2).to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match=r"'old', 'new'.*--sheet"):
        read_table("t.xlsx")
    with pytest.raises(InputError, match="Did you mean 'new'"):
        read_table("t.xlsx", ReadOptions(sheet="neww"))
    assert [len(read_table("t.xlsx", ReadOptions(sheet=sheet))) for sheet in ("new", "2")] == [2, 3]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("東京", "cp932"),
        ("男 女", "cp932"),
        ("Москва", "cp1251"),
        ("北京", "gbk"),
        *((word, "cp1252") for word in ("São Paulo", "it’s", "°C", "José", "£5 off")),
    ],
)
def test_one_word_shows_a_legacy_encoding(word, encoding, any_block_size):
    assert read(f"a,b\n{word},1\n".encode(encoding)).a[0] == word


@pytest.mark.parametrize(
    "cell",
    [
        "31/01/2024 14:30",
        "1/31/24 2:30 PM",
        "31 Jan 2024 14:30",
        '"January 31, 2024 14:30:00"',
        "31-Jan-24 14:30",
        "2024/1/31 14:30",
        "2024年1月31日 14:30",
        "2024-01-31T20:00:00+05:30",
        "2024-01-31 14:30:00 UTC",
    ],
)
def test_spellings_of_one_instant(cell):
    assert read(f"a,b\n{cell},1\n,2\n").a.tolist() == [pd.Timestamp("2024-01-31 14:30"), pd.NaT]


def test_doubt_is_refused_until_an_option_or_another_column_settles_it(any_block_size):
    with pytest.raises(InputError, match=r"'01/02/2024' on line 3.*--day-first"):
        read("a,b\n01/01/2024,1\n01/02/2024,2\n")
    assert read("a\n01/02/2024\n", day_first=True).a[0].month == 2
    assert read("a,b\n01/02/2024,12/31/2024\n").a[0].month == 1
    with pytest.raises(InputError, match=r"'1\.234' on line 2.*--decimal"):
        read("a;b\n1.234;1\n")
    assert read("a;b\n1.234;1\n", decimal=",").a[0] == 1234
    assert read("a;b\n1.234;0.5\n").a[0] == 1.234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "Line 4 .* 3 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "Line 4 .* 2 cells"),
        ("a,b\n1,5,2\n3,5,4\n", "Line 2 .* 3 cells"),
        ('a,b\n1,"x\ny"\n2,"open\n3,z\n', "quote .* line 4"),
        ("a,b\n1,2\na,b\n3,4\n", "names come again on line 3"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "orient='records'"),
        ('{"a": 1}\n{"a": \n', "Line 2 .* not JSON"),
        ("<html><table>", "markup"),
        pytest.param(np.random.default_rng(0).bytes(5000), "not a table", id="junk"),
        pytest.param(bytes(5000), "not a table", id="zeros"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], "cut short", id="gzip"),
        (b"PAR1\x15\x00junk", "damaged"),
        (b"PK\x03\x04junk", "damaged"),
    ],
)
def test_bad_files_get_a_message(content, message, any_block_size):
    with pytest.raises(InputError, match=message):
        read(content)


def test_what_is_no_table_file():
    Path("empty").mkdir()
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
        archive.writestr("u.csv", CLEAN)
    for source, message in [
        ("no.csv", "does not exist"),
        ("empty", "folder"),
        ("t.zip", "t.csv and u.csv.*--sheet"),
        ([1], "list"),
        ({"a": [1, 2], "b": [1]}, "same length"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(raw, limit, 2)
    with pytest.raises(InputError, match="past the limit of 2 "):
        read(SAVED["gzip"])


def test_a_packed_endless_line_is_refused():
    with pytest.raises(InputError, match="bytes in a line"):
        read(gzip.compress(b"a" * 2**23, 1) * 1000)


@pytest.mark.parametrize("option", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "zip"}])
def test_bad_options(option):
    with pytest.raises(InputError, match=next(iter(option.values()))):
        ReadOptions(**option)


def test_words_that_may_be_labels(any_block_size):
    table = read("region,disorder,answer,size\nNA,None,yes,NA\nEU,Apnea,NA,None\nAPAC,?,no,3\n")
    assert table.region.tolist() == ["NA", "EU", "APAC"]
    assert table.disorder.fillna("gap").tolist() == ["None", "Apnea", "gap"]
    assert table.answer.isna().tolist() == [False, True, False]
    assert table["size"].fillna(0).tolist() == [0, 0, 3]


def test_identifiers_keep_every_digit(any_block_size):
    table = read("a,b,c\n00123,9007199254740993,9007199254740993\n7,1,\n", text=["a"])
    assert table.iloc[0].tolist() == ["00123", 9007199254740993, "9007199254740993"]


def test_names_are_unique_and_agree_with_pandas():
    content = ",a,a,b,,c\n0,1,2,3,4,5\n1,1,2,3,4,5\n"
    assert list(read(content)) == list(pd.read_csv(io.StringIO(content)))
    assert list(read("Pixels\n0,1,label\n5,6,x\n7,8,y\n")) == ["0", "1", "label"]


def test_a_row_of_words_is_no_header_when_one_name_is_blank():
    assert list(read("a,,c\nx,y,z\np,q,r\n")) == ["a", "Unnamed: 1", "c"]


def test_accents_in_codes_are_not_taken_for_noise():
    assert read(("a,b\n" + "é0,1\n" * 300).encode("cp1252")).a[0] == "é0"


def test_a_row_that_only_resembles_the_header_is_data():
    assert len(read("x,y\nAnn,Bob\nMax,Mary\n")) == 2
    assert len(read("0,1\n0.25,0.75\n0.50,0.31\n0,1\n")) == 3
    with pytest.raises(InputError, match="names come again on line 3"):
        read("\ufeffx,y\n1,2\n\ufeffx, y\n3,4\n")


def test_a_first_row_of_dashes_is_no_row_of_units():
    assert read("a,b\n-,-\n1,2\n3,4\n").a.isna().tolist() == [True, False, False]


def test_big_endian_numbers():
    assert read_table(pd.DataFrame({"a": np.array([1.5, 2], ">f8")})).a.tolist() == [1.5, 2]


def test_a_total_that_is_data_stays():
    assert len(read("kind,n\nPart,1\nNone,2\nTotal,7\n")) == 3


def test_one_column_keeps_its_gaps():
    assert read('a\n1\n""\n12\n').a.fillna(-1).tolist() == [1, -1, 12]


def test_surprises_late_in_a_large_file():
    rows = "".join(f"{at},{at:05},{at}\n" for at in range(100_000))
    Path("t.csv").write_text(f"Title\na,b,c\n{rows}\n0.5,many,?\n")
    table = read_sheet("t.csv").frame
    assert table.a.iloc[[7, -1]].tolist() == [7, 0.5]
    assert table.b.iloc[[7, -1]].tolist() == ["00007", "many"]
    assert table.c.isna().sum() == 1
    assert (table.index.name, table.index[7]) == ("line of t.csv", 10)
    with pytest.raises(InputError, match="'many' on line 100004"):
        require_numbers(table.iloc[5:], "b")


def test_yes_and_no_count_as_numbers_when_asked():
    assert require_numbers(read("a\nTRUE\nno\n1\n"), "a").tolist() == [1, 0, 1]


def test_a_frame_of_odd_types_is_read_and_left_alone():
    def make():
        return pd.DataFrame(
            {
                0: [1.5, np.inf],
                (1, 2): [True, False],
                "mixed": [[1], b"x"],
                "wait": pd.to_timedelta([1, None], unit="min"),
                "zoned": pd.to_datetime(["2024-01-01 01:00", None]).tz_localize("Europe/Paris"),
                "sparse": pd.arrays.SparseArray([0, 3]),
                "huge": np.array([2**64 - 1, 1], np.uint64),
                "nothing": [None, pd.NA],
            },
            index=["x", "x"],
        )

    frame = make()
    table = read_table(frame)
    first = [1.5, "True", "[1]", 60, pd.Timestamp("2024-01-01"), 0, str(2**64 - 1)]
    assert table.iloc[0].tolist()[:-1] == first
    table.iloc[0, 0] = 9.0
    pd.testing.assert_frame_equal(frame, make())
    assert not frame.attrs


@given(
    rows=st.lists(
        st.tuples(st.text('ab ,;"\n\té東'), st.floats(allow_nan=False), st.integers(-(2**53), 2**53)),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_is_written_is_read_back(rows, separator, encoding, quoting):
    rows = [(f"x{word}x", number, whole) for word, number, whole in rows]
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([("word", "number", "whole"), *rows])
    table = read(stream.getvalue().encode(encoding), decimal=".")
    assert list(table.itertuples(index=False, name=None)) == rows


@given(st.binary(max_size=60) | st.text('a1,;."\n\r -/%(e', max_size=60))
def test_anything_gives_a_table_or_a_message(content):
    try:
        table = read(content)
    except InputError:
        return
    assert len(table) and table.columns.is_unique


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_a_lone_surrogate_is_one_error_that_shows_its_text(rows, dtype):
    cells = ["caf\udce9"] * rows
    frame = pd.DataFrame({"shop": pd.Series(cells, dtype=dtype)})
    records = [{"shop": cell} for cell in cells]
    named = pd.DataFrame([[1]], columns=pd.Index(cells[:1], dtype=object))
    written = read_sheet({"shop": ["bar", "inn"]}).plan
    readings = [
        lambda: read_table(frame),
        lambda: read_table(records),
        lambda: next(read_batches(frame, written, ("shop",))).frame_of(["shop"]),
    ]
    if pd.get_option("future.infer_string"):  # Before pandas 3, names and kept text never pass through Arrow.
        readings.append(lambda: read_table(named))
        readings.append(lambda: kept_columns(next(read_batches(records, written, ["shop"])), ["shop"]))
    for read in readings:
        with pytest.raises(InputError, match=r"'caf\\udce9' is not valid Unicode"):
            read()
