"""Folders, queries, nested records and the files of statistics packages."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import sqlalchemy as sa
from pyarrow import parquet

from bakeoff import objectives, studies
from bakeoff.objectives import InputError, ReadOptions
from bakeoff.objectives.reading import read_table

TABLE = pd.DataFrame(
    {"size": [1.5, np.nan, 3.0, 4.0], "city": list("abab"), "year": [2023, 2023, 2024, 2024]}
)


def assert_is_the_table(source, **options):
    table = read_table(source, ReadOptions(**options))
    pd.testing.assert_frame_equal(table.astype({"city": object}), TABLE.astype({"city": object}))


def test_a_folder_of_partitions_and_a_pattern_of_files():
    TABLE.to_parquet("parts", partition_cols=["year"])
    Path("parts/_SUCCESS").touch()
    assert_is_the_table("parts")
    TABLE[:2].to_csv("1.csv", index=False)
    TABLE[:0].to_csv("2.csv", index=False)
    TABLE[2:].iloc[:, ::-1].to_csv("3.csv", index=False, sep=";")
    assert_is_the_table("*.csv")
    TABLE[["size", "city"]].to_csv("4.csv", index=False)
    with pytest.raises(InputError, match=r"4\.csv and 1\.csv differ in the columns year"):
        read_table("*.csv")


@pytest.fixture
def database():
    with closing(sqlite3.connect("shop.db")) as connection:
        TABLE.to_sql("sales", connection, index=False)


@pytest.mark.parametrize("address", ["shop.db", "sqlite:///shop.db"])
def test_a_query_only_reads(database, address):
    assert_is_the_table(address, query="SELECT * FROM sales WHERE city LIKE '%' AND city <> ':x'")
    before = Path("shop.db").read_bytes()
    for query, cause in [(None, "--query"), ("DROP TABLE sales", "readonly"), ("SELECT * FROM a", "no such")]:
        with pytest.raises(InputError, match=cause):
            read_table(address, ReadOptions(query=query))
    assert Path("shop.db").read_bytes() == before


def test_a_study_of_a_query_resumes(make_table, cli):
    with closing(sqlite3.connect("shop.db")) as connection:
        make_table().to_sql("sales", connection, index=False)
    source = ["sqlite:///shop.db", "--query", "SELECT * FROM sales"]
    cli(
        "tune",
        "table",
        *source,
        "--target",
        "y",
        "--name",
        "s",
        "--models",
        "ridge",
        "--trials",
        1,
        "--workers",
        0,
    )
    cli("resume", "s", "--trials", 2, "--workers", 0)
    assert len(cli("predict", "s", *source).out.splitlines()) == len(make_table()) + 1


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_server_is_only_read_and_its_password_is_not_stored(server, new_database):
    url = new_database(server)
    studies.ask("any", storage=url, space={"x": objectives.Float(0, 1)})  # This creates the database.
    query = " UNION ALL ".join(f"SELECT {at} AS x, {at * at % 7}.50 AS y" for at in range(30))
    problem = objectives.Table(url, "y", models="ridge", options=ReadOptions(query=query))
    study = studies.tune(problem, trials=1, workers=0, progress=False)
    assert f":{sa.make_url(url).password}@" not in json.dumps(study.stored.record.spec)
    with pytest.raises(InputError, match=r"(?i)read.only|near .CREATE"):
        read_table(url, ReadOptions(query="CREATE TABLE made (a INT)"))


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav, pyreadstat.write_xport])
def test_statistics_packages(write):
    write(TABLE, "t")
    assert_is_the_table("t")


def test_a_value_is_read_as_its_label():
    coded = TABLE.assign(city=[1, 2, 1, 2])
    pyreadstat.write_sav(coded, "t.sav", variable_value_labels={"city": {1: "a", 2: "b"}})
    assert_is_the_table("t.sav")
    TABLE.astype({"city": "category"}).to_stata("t.dta", write_index=False)
    assert_is_the_table("t.dta")


def test_arff():
    head = "% Made up\n@RELATION t\n@attribute size real\n@attribute city string\n"
    head += "@attribute year integer\n@data\n"
    Path("t").write_text(head + TABLE.to_csv(index=False, header=False, na_rep="?"))
    assert_is_the_table("t")


def test_nested_records_are_flattened_in_every_form():
    records = [{"n": 1, "who": {"age": 30, "home": {"city": "a"}}}, {"n": 2, "who": None}]
    Path("lines").write_text("\n".join(map(json.dumps, records)))
    Path("answer").write_text(json.dumps({"count": 2, "data": records}, indent=1))
    parquet.write_table(pa.Table.from_pylist(records), "struct")
    for source in "lines", "answer", "struct", records, pd.DataFrame(records):
        table = read_table(source)
        assert table[["n", "who.age", "who.home.city"]].iloc[0].tolist() == [1, 30, "a"]
        assert table["who.age"].isna().tolist() == [False, True]
