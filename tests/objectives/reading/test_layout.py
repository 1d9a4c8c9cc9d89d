"""Finding the table inside a file. The files are made up, in the shapes that their publishers use."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.reading import read_batches, read_sheet, read_table

ROWS = "".join(f"R{at},{at % 7}.5,{at * at % 11}\n" for at in range(30))
NAMES = "region,rate,count\n"
ABOVE = {
    "long comment": '# Method, in brief: "see below\n' * 1500 + "#\n" + NAMES,
    "comment as wide as the table": "# made by us, in May, by hand\n" + NAMES,
    "details": "Source,Office\n\nUpdated,2024-03-28\n\n" + NAMES,
    "details as wide as the table": "Source,Office,Annual\n\n" + NAMES,
    "long preamble": "".join(f"Remark number {at}\n" for at in range(300)) + NAMES,
    "questions": NAMES + 'Where?,rate,How many?\n"{""id"":1}","{""id"":2}","{""id"":3}"\n',
    "series codes": NAMES + "CDID,ABMI,YBHA\nUnit,m,m\nReleased,28-03-2024,28-03-2024\n",
    "blank line below the names": NAMES + "\n",
}
BELOW = {
    "source": "Source: the office\n",
    "padded notes": ",,\nNotes,,\n1. Figures are rounded,,\n",
    "notes with commas": '\nFlags:\n":",not available\nOne, two\n',
    "note over two lines": '\nFootnotes:\n1,"See\nthe annex"\n',
    "rule and copyright": "__________\n© The office, 2024\n",
    "totals in another language": f"Yhteensä,{sum(at % 7 + 0.5 for at in range(30))},\n",
    "totals and notes": f",,{sum(at * at % 11 for at in range(30))}\n\nSource: the office\n",
}
TABLE = pd.read_csv(io.StringIO(NAMES + ROWS))


def saved(text, form):
    if form == "csv":
        Path("t").write_text(text, encoding="utf-8")
    else:
        rows = pd.DataFrame(list(csv.reader(io.StringIO(text.replace('"see', "see")))))
        rows.to_excel("t.xlsx", index=False, header=False)
        Path("t.xlsx").rename("t")
    return "t"


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("way", [*ABOVE, *BELOW])
def test_what_stands_round_the_table_is_skipped(way, form):
    text = ABOVE.get(way, NAMES) + ROWS + BELOW.get(way, "")
    table = read_table(saved(text if form == "csv" else text[-9000:], form))
    pd.testing.assert_frame_equal(table, TABLE, check_dtype=False)


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_years_may_name_the_columns(form):
    text = "Data Source,Indicators,\n\nUpdated,2024-03-28,\n\nregion,2019,2020,\n" + ROWS.replace("\n", ",\n")
    assert list(read_table(saved(text, form))) == ["region", "2019", "2020"]


def test_a_series_may_have_many_rows_about_itself():
    about = "Title,Output\nCode,ABMI\nUnit,m\nReleased,28-03-2024\nNotes,\n"
    rows = "".join(f"{year} Q{quarter},{year}\n" for year in (1998, 1999, 2000) for quarter in range(1, 5))
    table = read_table(saved(about + rows, "csv"))
    assert (len(table), table["Title"][1]) == (12, pd.Timestamp("1998-04-01"))


def test_a_question_may_span_its_choices():
    text = "id,Which do you own?,,Age\n,Car,Bike,Response\n" + "".join(
        f"{at},1,0,{at % 9}\n" for at in range(30)
    )
    table = read_table(saved(text, "csv"))
    assert (len(table), table.shape[1]) == (30, 4) and table.dtypes.eq("int64").all()


@pytest.mark.parametrize("separator", [" ", ",", "\t", ";"])
def test_r_leaves_its_row_names_without_a_name(separator):
    lines = ['"rate" "count"', *(f'"{at + 1}" {at}.5 {at % 3}' for at in range(9))]
    table = read_table(saved("\n".join(lines).replace(" ", separator), "csv"))
    assert table["rate"].tolist() == [at + 0.5 for at in range(9)]


def test_numbers_may_be_set_apart_by_spaces_and_named_in_a_comment():
    assert read_table(saved("# a   b  c\n1.5 2  3\n 4  5  6\n", "csv")).to_dict("list")["c"] == [3, 6]


@pytest.mark.parametrize("last", ["total,135.0,136", "R99,,", ",,3"])
def test_no_new_row_is_dropped(last):
    plan = read_sheet(saved(NAMES + ROWS, "csv")).plan
    new = saved(f"{NAMES},,\n{ROWS}{last}\n", "csv")
    assert sum(map(len, read_batches(new, plan, plan.features))) == 32


def test_only_the_header_rows_of_the_tuning_file_are_skipped_among_new_rows():
    units = ",a day,people\n"
    plan = read_sheet(saved(NAMES + units + ROWS, "csv")).plan
    for first, count in (units, 30), ("R99,tbd,tbd\n", 31):
        assert len(next(read_batches(saved(NAMES + first + ROWS, "csv"), plan, plan.features))) == count


def test_a_sum_by_chance_is_no_total():
    assert len(read_table(saved("name,age,kids\nA,30,1\nB,41,0\nC,25,1\nD,33,1\nE,52,3\n", "csv"))) == 5


def test_each_file_of_a_folder_may_end_in_totals():
    Path("months").mkdir()
    for name in "metadata_1.csv", "metadata_2.csv":
        Path("months", name).write_text(NAMES + ROWS + BELOW["totals in another language"], encoding="utf-8")
    assert read_table("months")["rate"].tolist() == 2 * TABLE["rate"].tolist()


def test_names_in_two_rows_are_joined():
    text = "Region,2022,,2023,\n,men,women,men,women\n" + "".join(f"R{at},1,2,3,{at}\n" for at in range(9))
    assert list(read_table(saved(text, "xlsx"))) == [
        "Region",
        "2022 men",
        "2022 women",
        "2023 men",
        "2023 women",
    ]


def test_a_new_first_row_with_one_wrong_word_is_refused():
    plan = read_sheet(saved(NAMES + ROWS, "csv")).plan
    with pytest.raises(InputError, match="'high' on line 2"):
        next(read_batches(saved(f"{NAMES},high,\n{ROWS}", "csv"), plan, ["rate"])).values("rate")


@pytest.mark.parametrize(
    ("word", "encoding"), [("başvuru", "cp1254"), ("Plzeň", "cp1250"), ("Oui à", "cp1252")]
)
def test_a_doubtful_encoding_is_read_rightly_or_asked_for(word, encoding):
    Path("t.csv").write_text(f"a,b\n{word},1\n", encoding=encoding)
    try:
        assert read_table("t.csv").a[0] == word
    except InputError as error:
        assert "--encoding" in str(error)
