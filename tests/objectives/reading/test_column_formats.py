"""Expected values are those that each test writes."""

from pathlib import Path

import pandas as pd
import pytest

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.reading import ReadOptions, read_sheet, read_table, require_columns


def values(*cells):
    return read_sheet({"a": list(cells)}).values("a")


@pytest.mark.parametrize(
    "cell",
    [
        "20240131T143000",
        "31JAN2024:14:30:00",
        "Wed Jan 31 14:30:00 2024",
        "Wed, 31 Jan 2024 09:30:00 -0500",
        "January 31st, 2024 at 2:30 p.m.",
        "2024-01-31 17:30 UTC+03:00",
        "31.01.24 14:30",
    ],
)
def test_an_instant_as_machines_and_people_write_it(cell):
    assert values(cell)[0] == pd.Timestamp("2024-01-31 14:30")


@pytest.mark.parametrize(
    ("short", "years"),
    [("45 68 69 99", 1945), ("95 99 00 24", 1995), ("25 31 40", 2025), ("31 45 60", 1931)],
)
def test_years_of_two_digits_stay_in_one_run(short, years):
    for form in ("03/31/{}", "31-Mar-{}"):
        read = pd.DatetimeIndex(values(*map(form.format, short.split())))
        assert read.is_monotonic_increasing and read[0].year == years


def test_a_full_year_may_contradict_the_short_ones_unless_it_is_a_placeholder():
    assert pd.Timestamp(values("03/30/15", "03/31/22", "01/01/1900")[2]).year == 1900
    with pytest.raises(InputError, match=r"row 3.*four digits"):
        values("03/30/15", "03/31/22", "01/01/1920")


def test_short_years_may_come_first():
    days = pd.date_range("2023-01-01", periods=60, freq="11D")
    assert list(values(*days.strftime("%y-%m-%d"))) == list(days)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["25:00:00", "100:00:30"], [90_000, 360_030]),
        (["1 day, 2:00:00", "-1 days +23:00:00", "45 mins", "2 weeks"], [93_600, -3600, 2700, 1_209_600]),
        (["PT1H30M", "1h30m", "P1D"], [5400, 5400, 86_400]),
        (["59:30", "1:02:10"], [3570, 3730]),
    ],
)
def test_durations(cells, seconds):
    assert values(*cells).tolist() == seconds


@pytest.mark.parametrize(
    "cells", [["1.2.10", "1.3.11"], ["12A", "3B"], ["May 45", "Mon 12"], ["1-2-3", "16:9"]]
)
def test_codes_that_a_date_parser_would_take(cells):
    assert values(*cells).cells == cells


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["$5", "$6", "€7"], "'€7' on row 3.*currencies"),
        (["5 USD", "6 USD", "7 EUR"], "'7 EUR' on row 3.*currencies"),
        (["5%", "6%", "7"], "'7' on row 3.*percentage"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00Z", "2024-01-01 12:00"], "row 3.*zone"),
        (["25/01/2024", "26/01/2024", "01/27/2024"], "row 3.*day first"),
    ],
)
def test_a_column_that_contradicts_itself_is_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        read_table({"a": cells})


def test_codes_are_categories_and_amounts_are_not():
    columns = {"zip": ["02134", "10001"], "version": ["2.1", "2.10"], "n": ["0", "10"], "x": ["0.5", "2.50"]}
    table = read_table(columns)
    assert table.dtypes.astype(str).tolist() == ["category", "category", "int64", "float64"]
    assert table.version.tolist() == ["2.1", "2.10"]


def test_a_guessed_encoding_is_shown_with_its_words():
    Path("t.csv").write_text("city,n\nМосква,1\nКазань,2\n", encoding="cp1251")
    (note,) = read_table("t.csv").attrs["notes"]
    assert "cp1251" in note and "Москва Казань" in note and "--encoding" in note


def test_a_key_may_first_appear_in_a_late_record(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.reading.typed.JSON_BLOCK_BYTES", 20)
    monkeypatch.setattr("bakeoff.objectives.reading.text_file.START_BYTES", 20)
    Path("t.jsonl").write_text('{"a": 1}\n' * 9 + '\n{"a": "n/a", "b": 2}\n')
    frame = read_sheet("t.jsonl").frame
    assert frame.fillna(0).to_numpy().tolist() == [[1, 0]] * 9 + [[0, 2]]
    assert frame.index[-1] == 11


def test_a_name_with_a_comma_can_stand_in_a_list():
    present = ["price, net", "price", "a", "b", "a,b"]
    assert require_columns(present, ["Price", "net", "price", "a", "b"]) == ["price, net", "price", "a", "b"]


def test_numbers_that_may_be_a_spreadsheets_days_are_named():
    table = read_table({"sold": [45_306, 45_400], "n": [1, 45_400]})
    assert table.attrs["notes"][0].endswith("NAME=date: sold.")


def test_a_point_may_set_off_thousands_in_a_file_with_commas():
    Path("t.csv").write_text('a,b\n12.000,"1.234,5"\n')
    assert read_table("t.csv").iloc[0].tolist() == [12_000, 1234.5]
    assert read_table("t.csv", only=["a"]).a[0] == 12
    assert read_table("t.csv", ReadOptions(decimal=","), only=["a"]).a[0] == 12_000
