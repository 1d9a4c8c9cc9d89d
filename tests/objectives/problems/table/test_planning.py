"""A guess about a column may cost time, but never signal."""

import json
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff import studies
from bakeoff.objectives import InputError, ReadOptions, Table, plan_columns
from bakeoff.objectives.features import table_encoder
from bakeoff.objectives.reading import read_sheet

ROWS = 300
COUNT = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=(3, ROWS))
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


def tune(rows, **options):
    problem = Table(rows, "y", models="ridge", **options)
    return studies.tune(problem, trials=1, workers=0, progress=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "meaning"),
    [
        (COUNT + 1, COUNT),
        ([f"{each:04}" for each in 950 + 29 * SHUFFLED], SHUFFLED),
        ([f"{each:02}" for each in COUNT % 90], COUNT % 90),
        ([{0: "<1", 9: "9+"}.get(each, str(each)) for each in COUNT % 10], COUNT % 10),
        (
            ["never" if at % 5 == 0 else "always" if at % 5 == 1 else str(at % 37) for at in COUNT],
            np.select([COUNT % 5 == 0, COUNT % 5 == 1], [-20, 60], COUNT % 37),
        ),
        ([f"{100 + at}/{60 + at % 30}" for at in SHUFFLED], SHUFFLED),
        ([f"u{at}@{'ab'[at % 2]}mail.org" for at in SHUFFLED], SHUFFLED % 2),
        ([f"{2000 + at % 20}-W{at % 50 + 1:02}" for at in COUNT], COUNT % 20),
    ],
    ids=["dose", "one zero", "padded", "bounds", "two words", "pressure", "mail", "weeks"],
)
@pytest.mark.parametrize("name", ["id", "x"])
def test_the_signal_is_kept_under_any_name(cells, meaning, name):
    y = np.asarray(meaning) / np.std(meaning) + NOISE[0] / 20
    assert tune({name: list(cells), "other": NOISE[1], "y": y}, shuffle=True).verdict.score < 0.35


@pytest.mark.parametrize("y", [np.sort(NOISE[0]), np.where(COUNT < 100, "a", "b")])
def test_the_row_numbers_of_a_table_sorted_by_its_target_are_left_out_unless_stated(y):
    rows = pd.DataFrame({"n": COUNT, "other": NOISE[1], "y": y}).iloc[SHUFFLED]
    assert plan_columns(rows, "y").features == ["other"]
    assert plan_columns(rows, "y", types="n=number").features == ["n", "other"]


@pytest.mark.parametrize("noise", [0, 0.2, 0.5, 0.7, 1])
def test_a_dose_that_all_but_settles_the_target_stays(noise):
    assert (
        "dose"
        in plan_columns({"dose": COUNT, "x": NOISE[1], "y": 2 * COUNT + noise * NOISE[0]}, "y").features
    )


def test_years_stay_beside_a_target_that_only_rises():
    assert "year" in plan_columns({"year": 1720 + COUNT, "x": NOISE[1], "y": np.sort(NOISE[0])}, "y").features


def test_a_refit_learns_from_a_column_that_was_constant():
    model = tune({"z": 0 * COUNT, "x": NOISE[0], "y": NOISE[0] + NOISE[1]}).model
    X = pd.DataFrame({"z": NOISE[2], "x": NOISE[0]})
    assert model.fit(X, 10 * X["z"]).score(X, 10 * X["z"]) > 0.9
    assert model.fit(X[["x"]], X["x"]).score(X[["x"]], X["x"]) > 0.9


def test_another_way_to_read_the_dates_is_refused():
    rows = {"day": [f"{at % 12 + 1}/{at % 11 + 1}/2020" for at in COUNT], "y": NOISE[0]}
    tune(rows, options=ReadOptions(day_first=False))
    with pytest.raises(InputError, match=r"the data \(day"):
        tune(rows, options=ReadOptions(day_first=True))


def test_a_files_name_that_holds_its_class_is_left_out():
    y = np.where(NOISE[0] > 0, "cat", "dog")
    rows = {"file": [f"{each}.{at}.jpg" for at, each in enumerate(y)], "other": NOISE[1], "y": y}
    assert plan_columns(rows, "y").features == ["other"]


def test_a_refit_may_lack_a_column_that_was_constant_but_loses_no_word_in_it():
    model = tune({"c": np.full(ROWS, 5), "x": NOISE[0], "y": NOISE[0] + NOISE[1] / 9}).model
    with pytest.raises(InputError, match="'c' holds 'high'"):
        model.fit(pd.DataFrame({"c": ["5", "high", "7"] * 100, "x": NOISE[0]}), NOISE[0])
    model.fit(pd.DataFrame({"x": NOISE[0]}), 2 * NOISE[0])
    assert model.predict({"x": 1.0}) == pytest.approx([2], abs=0.2)


def test_new_rows_may_lack_a_row_number_that_tells_nothing(recwarn):
    model = tune({"n": COUNT, "x": NOISE[0], "y": NOISE[0] + NOISE[1] / 9}).model
    assert model.predict({"x": 1.0}) == pytest.approx([1], abs=0.1) and not recwarn
    assert model.predict({"n": "new-17", "x": 1.0}) == model.predict({"x": 1.0})
    with pytest.raises(InputError, match="lack the column 'n'"):
        model.predictions({"x": 1.0}, keep=["n"])


def test_what_cannot_tell_anything_is_left_out_with_its_reason():
    rows = pd.DataFrame({"key": [f"K{at}" for at in COUNT], "same": 1, "none": np.nan, "x": NOISE[0]})
    rows.to_csv("t.csv")
    reasons = plan_columns("t.csv").to_frame().query("role == 'ignored'")["reason"]
    assert [each.split(",")[0] for each in reasons] == ["a saved index", "identifiers", "constant", "empty"]


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("1998 Q2", "1998-04-01"),
        ("Q4/1998", "1998-10-01"),
        ("2002 Jan", "2002-01-01"),
        ("2002M11", "2002-11-01"),
        ("2021-W05", "2021-02-01"),
        ("2020-S2", "2020-07-01"),
    ],
)
def test_a_period_is_its_first_day(cell, day):
    assert read_sheet({"a": [cell]}).values("a")[0] == np.datetime64(day)


def test_a_typed_value_among_text_is_not_read_as_text():
    columns = {
        "n": ["1.234,5", 1.25, Decimal("2.500")],
        "d": ["31.01.2024", date(2024, 2, 3), datetime(2024, 3, 4)],
    }
    sheet = read_sheet(columns)
    assert sheet.values("n").tolist() == [1234.5, 1.25, 2.5]
    assert pd.DatetimeIndex(sheet.values("d")).month.tolist() == [1, 2, 3]


def test_types_overrule_the_guesses_and_are_stored(cli):
    rows = {"zip": 10_000 + COUNT % 5, "sold": 45_000 + SHUFFLED, "code": ["01", "02"] * 150, "y": COUNT % 40}
    pd.DataFrame(rows | {"z": NOISE[0]}).to_csv("t.csv", index=False)
    types = "Zip=category,sold=date,code=number,z=ignore,y=category"
    words = ["tune", "table", "t.csv", "--target", "y", "--models", "ridge", "--trials", 1, "--workers", 0]
    assert "multiclass" in cli(*words, "--types", types).err
    plan = json.loads(cli("columns", "t", "--json").out)
    assert plan == json.loads(cli("columns", "t.csv", "--target", "y", "--types", types, "--json").out)
    assert [each["type"] for each in plan[:3]] == ["category", "date", "number"] and plan[4][
        "role"
    ] == "ignored"
    assert "--types" in cli(*words, "--types", types.replace("sold=date,", ""), status=2).err


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ("x=numbr", "Did you mean 'number'"),
        ("w=text", "no column 'w'"),
        ("k=number", "'a' on row 1"),
        ("x", "NAME="),
    ],
)
def test_types_that_cannot_hold_are_refused(types, cause):
    with pytest.raises(InputError, match=cause):
        plan_columns({"x": [1, 2], "k": ["a", "b"]}, types=types)


def test_an_estimator_takes_its_columns_as_they_are():
    X = pd.DataFrame({"row": COUNT, "day": 20240101 + COUNT % 28, "copy": NOISE[0]})
    plan = studies.BakeoffRegressor(trials=1, models="ridge").fit(X, NOISE[0]).study_.column_plan
    assert plan.features == list(X) and {plan.columns[name].type for name in X} == {"number"}


def mixed_table(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "number": rng.normal(size=80).round(3),
            "years": rng.choice(["<1", "2", "3", "7", ">9"], 80),
            "price": [f"${each:,.2f}" for each in rng.uniform(1, 9000, 80)],
            "postcode": rng.choice(["02134", "10001", "00501"], 80),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, 80), "D"),
            "quarter": rng.choice(["2020 Q1", "2021 Q3"], 80),
            "city": rng.choice(["Köln", "Paris, Texas", "None"], 80),
            "review": [
                " ".join(rng.choice([f"w{a}{b}" for a in "abcde" for b in "xyz"], 4)) for _ in range(80)
            ],
        }
    )
    return rows.mask(rng.random(rows.shape) < 0.05).assign(y=rng.normal(size=80).round(3))


SAVERS = {
    "frame": lambda rows: rows,
    "records": lambda rows: rows.to_dict("records"),
    "csv": lambda rows: rows.to_csv("t", index=False) or "t",
    "german": lambda rows: rows.to_csv("t", index=False, sep=";", decimal=",", encoding="utf-16") or "t",
    "parquet": lambda rows: rows.to_parquet("t", row_group_size=7) or "t",
    "json": lambda rows: rows.to_json("t", orient="records", date_format="iso", lines=True) or "t",
}


@pytest.mark.slow
@settings(max_examples=12, deadline=None)
@given(st.integers(0, 99), st.sampled_from(list(SAVERS)), st.permutations(range(80)), st.integers(1, 90))
def test_one_table_gives_one_matrix_at_tuning_prediction_and_refit(seed, form, order, batch):
    rows = mixed_table(seed)
    expected = Table(rows, "y", models="ridge", shuffle=True).dataset.encoded.values[order]
    source = SAVERS[form](rows.iloc[order])
    problem = Table(source, "y", models="ridge", shuffle=True)
    np.testing.assert_array_equal(problem.dataset.encoded.values, expected)
    encoder = problem.encoder
    batches = table_encoder.read_batches(source, encoder.plan, encoder.columns, rows=batch)
    np.testing.assert_array_equal(np.vstack(list(map(encoder.transform, batches))), expected)
    refitted = encoder.fit(sheet := encoder.read(source), encoder.plan)
    np.testing.assert_array_equal(refitted.transform(sheet), expected)
