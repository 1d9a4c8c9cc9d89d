"""Facts about the public tables come from their README; other values from the tests' own data."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.features import Labels, TableEncoder, column_fingerprints, fingerprint, label_key
from bakeoff.objectives.features.leakage import leaks
from bakeoff.objectives.reading import ReadOptions, kept_columns, read_sheet, read_table

ROWS = 60
COUNT = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=ROWS)


def encoder_of(source):
    sheet = read_sheet(source)
    return TableEncoder.fit(sheet, sheet.plan)


def infer(**columns):
    """Through JSON, as a stored model's encoder goes."""
    state = encoder_of(pd.DataFrame(columns)).state()
    return TableEncoder.from_state(json.loads(json.dumps(state, allow_nan=False)))


def file(content):
    Path("new.csv").write_text(content, encoding="utf-8")
    return "new.csv"


def encode(encoder, content):
    return encoder.encode(encoder.read(file(content) if isinstance(content, str) else content))


def test_new_rows_may_be_spelt_otherwise():
    encoder = infer(sex=["male", "female"] * 3, doors=["1", "2", "more"] * 2, HasPet=[True, False] * 3)
    encoded = encode(encoder, "extra,has_pet,Doors,sex\n01/02/2024,1,1.0, Male\n,no,2,FEMALE\n")
    assert encoded.matrix.tolist() == [[1, 0, 1, 1], [0, 1, 2, 0]]
    assert encoded.matrix.dtype == np.float32 and encoded.matrix.flags.c_contiguous
    assert not encoded.notes


def test_unseen_categories_are_counted():
    encoded = encode(infer(colour=["red", "blue", None] * 2), "colour\ngreen\nred\nGreen\n?\n")
    np.testing.assert_array_equal(encoded.matrix[:, 0], [np.nan, 1, np.nan, np.nan])
    assert encoded.notes[0].startswith("colour: 2 rows")


def test_rare_categories_share_a_code():
    sheet = read_sheet({"town": [f"town {at}" for at in range(400)] * 2 + ["town 399"]})
    encoder = TableEncoder.fit_context(sheet, ["town"])
    levels = encoder.features[0].levels
    assert len(levels) == 251
    assert [levels[int(code)] for code in encode(encoder, "town\ntown 399\ntown 99\n").matrix[:, 0]] == [
        "town 399",
        "(other)",
    ]


def test_none_is_a_level_beside_real_gaps_and_otherwise_agrees_with_pandas():
    assert infer(a=["None", "mild", None] * 3).features[0].levels == ["mild", "None"]
    encoder, content = infer(a=["None", "mild", "bad"] * 3), "a\nNone\nmild\n"
    from_file = encode(encoder, content)
    np.testing.assert_array_equal(from_file.matrix, encode(encoder, pd.read_csv(io.StringIO(content))).matrix)
    assert not from_file.notes


def test_mistakes_in_new_rows_are_named():
    encoder = infer(age=NOISE, born=pd.date_range("2020", periods=ROWS))
    with pytest.raises(InputError, match="lack the column 'born'"):
        encode(encoder, "age,other\n1,2\n")
    with pytest.raises(InputError, match="'age' holds 'old' on line 4"):
        encode(encoder, "age,born\n1,2020-01-01\n\nold,2020-01-01\n")
    with pytest.raises(InputError, match="'born' holds '2020-02-31' on line 2"):
        encode(encoder, "age,born\n1,2020-02-31\n")


def test_a_stray_word_or_a_unit_leaves_a_column_numeric():
    encoder = infer(age=[*NOISE[1:], "refused"], mass=[f"{at % 9} kg" for at in COUNT])
    assert "'refused' on row 60" in read_sheet({"age": [*NOISE[1:], "refused"]}).table.notes[0]
    encoded = encode(encoder, "age,mass\nrefused,2.5 kg\n3,4\n")
    np.testing.assert_array_equal(encoded.matrix, [[np.nan, 2.5], [3, 4]])
    with pytest.raises(InputError, match="'4 lb'"):
        encode(encoder, "age,mass\n3,4 lb\n")


def test_one_row_is_read_as_the_tuning_file_was():
    encoder = encoder_of(file("n;when\n1,5;31/01/2024\n2,5;01/03/2024\n"))
    encoder = TableEncoder.from_state(encoder.state())
    for row in ["n;when\n1.234;01/02/2024\n", "n,when\n1234,1 Feb 2024\n", "n,when\n1234,45323\n"]:
        assert encode(encoder, row).matrix[0, :3].tolist() == [1234, 1, 2]
    assert encode(encoder, "n,when\n1.25,13/02/2024\n").matrix[0, :2].tolist() == [1.25, 13]
    with pytest.raises(InputError, match=r"'02/13/2024' on line 2.*--month-first"):
        encode(encoder, "n,when\n1,02/13/2024\n")


def test_a_file_from_another_program_does_not_inherit_the_decimal_mark():
    encoder = encoder_of(file("n,m\n1.5,0\n2.5,1\n"))
    with pytest.raises(InputError, match="--decimal"):
        encode(encoder, "n;m\n7,125;1\n")
    rows = encoder.read(file("n;m\n7,125;TRUE\n"), ReadOptions(decimal=","))
    assert encoder.encode(rows).matrix.tolist() == [[7.125, 1]]


def test_numbers_among_codes_are_codes():
    assert infer(diagnosis=[*map(str, COUNT % 20)] * 2 + ["V45", "E11", "V10"]).features[0].levels


def test_times_of_day_become_hours():
    assert encode(infer(at=["9:15", "23:00:00"]), "at\n2:30 PM\n").matrix.tolist() == [[14.5]]


@given(st.lists(st.text("aB1 0.e-_’É"), min_size=1))
def test_the_quick_keys_equal_the_plain_ones(cells):
    assert Labels.of(pd.Series(cells), merge_alike=True).keys == sorted(
        {label_key(cell) for cell in cells} - {""}
    )


def test_dates_give_the_parts_that_vary():
    encoder = infer(order_date=[20240115, 20240122])
    names = ["order_date (elapsed days)", "order_date (day)", "order_date (day of year)"]
    assert [feature.name for feature in encoder.features] == names


@pytest.mark.parametrize(
    ("tuned", "same", "value", "other", "cause"),
    [
        (["10%", "30%"], "20 %", 0.2, "20", "fraction or a percentage"),
        ([0.1, 0.3], "0.2", 0.2, "20%", "has no unit"),
        (["$10", "$30"], "20", 20, "¥20", r"is in \$"),
        (["1 year", "3 years"], "2 years", 2, "2 months", "is in year"),
        (["1 days 00:00:00", "2h"], "PT1M", 60, "60", "duration"),
        (["2024-01-01 09:00+09:00", "2024-01-02 00:00Z"], "1 Jan 2024 19:00 EST", 1, "2024-01-02", "zone"),
        (["03/30/25", "03/31/38"], "2025-03-31", 1, "1925-03-31", "four digits"),
        (["2024-01-01 00:00", "2024-01-02 00:00"], "3Jan2024", 2, "2024-01-02 00:00Z", "zone"),
    ],
)
def test_a_cell_that_contradicts_its_column_is_refused(tuned, same, value, other, cause):
    encoder = infer(a=tuned)
    assert encode(encoder, f"a\n{same}\n").matrix[0, 0] == pytest.approx(value)
    with pytest.raises(InputError, match=f"line 3 of new.csv.*{cause}"):
        encode(encoder, f"a\n{same}\n{other}\n")


def test_a_first_gap_is_the_usual_value():
    days = pd.to_datetime(["2024-01-01", "2024-01-08", "2024-03-04"])
    encoder = infer(n=[20, 50, 90], kind=["b", "a", "b"], day=days, gappy=[1, 2, None])
    encoded = encode(encoder, {"n": None, "kind": None, "day": None, "gappy": None})
    np.testing.assert_array_equal(encoded.matrix[0, [0, 1, 2, -1]], [50, 1, 7, np.nan])
    assert sorted(note.split(":")[0] for note in encoded.notes) == ["day", "kind", "n"]


def test_float32_loses_neither_seconds_nor_finiteness():
    frame = pd.DataFrame({"at": 1_700_000_000 + COUNT, "wild": [np.inf, 1e300, *NOISE[2:]]})
    matrix = encode(infer(**frame), frame).matrix
    assert np.all(np.diff(matrix[:, 0]) == 1)
    assert np.isnan(matrix[0, 1]) and np.isfinite(matrix[1:]).all()


def test_kept_columns_stay_verbatim_and_still_serve_as_features():
    encoder = infer(n=NOISE)
    rows = encoder.read(file("id;n\n00123;1.50\nNA;2\n"), more=["id", "n"])
    assert kept_columns(rows, ["id", "n"]).to_numpy().tolist() == [["00123", "1.50"], ["NA", "2"]]
    assert encoder.encode(rows).matrix[:, 0].tolist() == [1.5, 2]
    rows = encoder.read(pd.DataFrame({"id": [7], "n": [1]}, index=[3]), more=["id"])
    assert kept_columns(rows, ["id"]).id.to_dict() == {3: 7}


@given(st.permutations(range(6)), st.sampled_from([str.upper, str.title, " {} ".format]))
def test_codes_depend_on_neither_row_order_nor_spelling(order, respell):
    labels = pd.Series(["b", "a", "c c", "a", "1", "b"])
    assert Labels.of(labels[order].map(respell)).codes.tolist() == Labels.of(labels).codes[order].tolist()


def test_fingerprints_follow_content_and_not_format():
    frame = pd.DataFrame({"x": NOISE, "on": COUNT % 2 == 0, "day": pd.date_range("2020", periods=ROWS)})
    frame.to_csv("t.csv")
    frame.to_excel("t.xlsx", index=False)
    frame.iloc[:, ::-1].to_parquet("t.parquet")
    sources = [frame, "t.csv", "t.xlsx", "t.parquet", pd.read_csv("t.csv")]
    assert len({fingerprint(read_table(source)) for source in sources}) == 1
    before = column_fingerprints(read_table(frame))
    frame.loc[3, "x"] += 1e-5
    after = column_fingerprints(read_table(frame))
    assert [name for name in before if before[name] != after[name]] == ["x"]


def test_the_fingerprint_that_stored_studies_hold_does_not_change():
    assert fingerprint(read_table(file("n,word,day\n1.5,a,2024-01-01\n,B,\n"))) == "b93e140f1b93ec07"


def test_no_model_library_is_imported():
    check = "import sys, bakeoff.objectives.features.leakage; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.slow
def test_public_tables_need_no_options(real_data):
    left_out = {"telco": {"customerID"}}
    for entry in json.loads((real_data / "tabular/manifest.json").read_text()):
        path, name = real_data / "tabular" / entry["file"], entry["file"].split(".")[0].split("_")[0]
        table, by_pandas = read_table(path), pd.read_csv(path, sep=entry["sep"])
        assert fingerprint(table) == fingerprint(read_table(by_pandas))
        y = table.pop(entry["target"])
        sheet = read_sheet(path, only=list(table))
        encoder = TableEncoder.fit(sheet, sheet.plan)
        unused = set(table) - set(encoder.columns)
        assert left_out.get(name, set()) <= unused
        amounts = {each for each in table.select_dtypes("number") if table[each].nunique() > 1}
        assert unused & amounts <= {*left_out.get(name, ()), *entry["drop"]}, name
        matrix = encoder.transform(sheet)
        np.testing.assert_array_equal(matrix, encode(encoder, by_pandas).matrix)
        classes = entry["task"] != "regression"
        warnings = leaks(
            matrix, encoder.features, Labels.of(y).codes if classes else y.to_numpy(), classes=classes
        )
        assert any("'casual' and 'registered'" in each for each in warnings) == (name == "bike")
        assert all(any(repr(leak) in each for leak in entry["drop"]) for each in warnings), warnings
        if name == "telco":
            assert table.TotalCharges.dtype == float and table.TotalCharges.isna().sum() == 11
