"""The characters that begin a formula are those of OWASP's page on CSV injection."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from bakeoff.objectives.errors import InputError
from bakeoff.objectives.reading import read_table, write_table


def test_formulas_become_text_and_numbers_stay():
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "x\r=1", "-1", "+", "a=b", None]
    stream = io.StringIO()
    write_table(pd.DataFrame({"=head": pd.Categorical(cells), "n": -1.5}), stream)
    rows = list(csv.reader(io.StringIO(stream.getvalue())))
    expected = ["'=head", "'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "' =1", "x\n=1", "-1", "+", "a=b", ""]
    assert [row[0] for row in rows] == expected
    assert rows[1][1] == "-1.5"


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.parquet"])
def test_round_trip(name):
    frame = pd.DataFrame({"a": ["é", "b,c"], "n": [0.1, 1 / 3]})
    write_table([frame[:1], frame[1:]], name)
    pd.testing.assert_frame_equal(read_table(name), frame, check_dtype=False)


def test_a_failed_write_keeps_the_old_file():
    def fill_the_disk():
        yield pd.DataFrame({"a": [1]})
        raise OSError(28, "No space left on device")

    Path("t.csv").write_text("old")
    with pytest.raises(InputError, match="No space"):
        write_table(fill_the_disk(), "t.csv")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"t.csv": "old"}
