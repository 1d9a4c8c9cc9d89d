"""The split that the data calls for, and that the study then keeps."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from bakeoff import studies
from bakeoff.objectives import InputError, Table
from bakeoff.objectives.problems.table import dataset


def tune(problem, trials=2, **options):
    return studies.tune(problem, **{"name": "s", "trials": trials, "workers": 0, "progress": False} | options)


def rmse(study, rows):
    return np.sqrt(np.mean((study.predict(rows)["prediction"] - rows["y"]) ** 2))


def days(count=1200, seed=0):
    """A level that wanders, so that neighbouring days give each other away."""
    rng = np.random.default_rng(seed)
    level, price = lfilter([2.5], [1, -0.97], rng.normal(size=count)), rng.normal(size=count)
    y = 100 + level - 3 * price + rng.normal(size=count)
    return pd.DataFrame({"day": pd.date_range("2015-01-01", periods=count), "price": price, "y": y})


def visits(people=150, seed=0):
    rng = np.random.default_rng(seed)
    person, dose = np.repeat(np.arange(people), 6), rng.normal(size=6 * people)
    rows = {"who": [f"P{seed}-{each}" for each in person], "height": rng.normal(170, 9, people)[person]}
    y = rng.normal(0, 5, people)[person] + 2 * dose + rng.normal(size=6 * people)
    return pd.DataFrame(rows | {"dose": dose, "y": y})


def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


def in_parts(rows):
    when = rows["day"].dt
    return rows.drop(columns="day").assign(d=when.day, m=when.month, a=when.year)


def shops(rows):
    both = [
        rows.assign(shop=name, y=rows["y"] + at, price=-at * rows["price"]) for at, name in enumerate("AB", 1)
    ]
    return pd.concat(both).assign(day=np.tile(np.arange(len(rows)) + 1, 2))


@pytest.mark.parametrize(
    ("rewrite", "columns"),
    [
        (lambda rows: rows, ["day"]),
        (shuffled, ["day"]),
        (lambda rows: rows[::-1], ["day"]),
        (lambda rows: rows.assign(day=rows["day"].mask(rows.index % 50 == 0)), ["day"]),
        (lambda rows: shuffled(in_parts(rows)), ["a", "m", "d"]),
        (lambda rows: shuffled(rows.assign(day=rows["day"].dt.strftime("%Y%m%d").astype(int))), ["day"]),
        (lambda rows: rows.assign(day=np.arange(len(rows)) * 7 + 100), ["day"]),
        (shops, ["day"]),
        (lambda rows: shuffled(rows.assign(day=rows["day"].mask(rows.index == 7, "1970-01-01"))), ["day"]),
        (lambda rows: rows.assign(day=rows["day"].dt.strftime("week %W of %Y")), []),
    ],
)
def test_the_latest_rows_are_sealed_however_time_is_written(rewrite, columns):
    rows = rewrite(days())
    problem = Table(rows, "y", models="ridge")
    assert problem.split == {"by": "time", "columns": columns, "is_chosen": True}
    assert rows.index[problem.splits.sealed].min() > 900
    assert any("on later rows, against" in note and "--shuffle" in note for note in problem.notes)


def test_a_drift_shows_in_the_order_of_the_file_alone():
    x = np.random.default_rng(0).normal(size=(1500, 2))
    rows = pd.DataFrame({"x": x[:, 0], "y": x[:, 0] * np.linspace(-1, 3, 1500) + x[:, 1]})
    assert Table(rows, "y", models="ridge").splits.sealed.min() == 1200


@pytest.mark.parametrize(
    ("rewrite", "drop", "column"),
    [
        (lambda rows: rows, [], "who"),
        (shuffled, [], "who"),
        (lambda rows: shuffled(rows.drop(columns="height")), [], "who"),
        (lambda rows: rows.assign(who=np.arange(len(rows)) // 6), [], "who"),
        (lambda rows: rows.assign(who=rows["who"].mask(rows.index % 40 == 0)), [], "who"),
        (shuffled, ["who"], "who"),
        (lambda rows: rows.drop(columns="height").sample(frac=0.7, random_state=0), [], "who"),
        (
            lambda rows: shuffled(rows.assign(who=rows.index // 6 + 7, height=rows["height"].round())),
            [],
            "who",
        ),
        (lambda rows: shuffled(rows.drop(columns="who")), [], "height"),
    ],
)
def test_people_are_sealed_whole(rewrite, drop, column):
    rows = rewrite(visits())
    problem = Table(rows, "y", drop=drop, models="ridge")
    assert problem.split == {"by": "group", "columns": [column], "is_chosen": True}
    sealed, search = (
        rows[column].iloc[each].dropna() for each in (problem.splits.sealed, problem.splits.search)
    )
    assert not set(sealed) & set(search)


def shoppers(seed, has_classes=False):
    """Independent rows, with categories that new rows share and a date that means nothing."""
    rng = np.random.default_rng(seed)
    region, store = rng.integers(20, size=1000), rng.integers(40, size=1000)
    rows = pd.DataFrame({"x": rng.normal(size=1000), "age": rng.binomial(80, 0.5, 1000)})
    rows = rows.assign(region=[f"R{each}" for each in region], store=[f"S{each}" for each in store])
    rows["born"] = pd.Timestamp("2024") - pd.to_timedelta(
        365 * rows["age"] + rng.integers(365, size=1000), "D"
    )
    y = 2 * rows["x"] + rng.normal(0, 2, 20)[region] + rng.normal(0, 2, 40)[store] + rng.normal(size=1000)
    rows["inhabitants"] = rng.integers(10**6, size=20)[region]
    rows["y"] = y > 0 if has_classes else y
    return rows


@pytest.mark.parametrize("sort", ["y", "region", "x", "age", ["region", "y"], None])
@pytest.mark.parametrize("has_classes", [False, True])
def test_sorted_rows_and_shared_categories_keep_the_random_split(sort, has_classes):
    rows = shoppers(0, has_classes)
    if sort:
        rows = rows.sort_values(sort, kind="stable")  # The default orders ties differently on each CPU.
    assert Table(rows, "y", models="ridge").split["by"] == "random"


@pytest.mark.slow
def test_the_bad_luck_of_a_quick_fit_seldom_splits_independent_rows():
    """About one such table in a hundred is split by time."""
    splits = [Table(shoppers(seed), "y", models="ridge").split["by"] for seed in range(40)]
    assert splits.count("random") >= 38


@pytest.mark.slow
def test_the_verdict_holds_for_strangers_and_gives_the_figure_for_known_people_too():
    rows = visits()
    study = tune(Table(rows.drop(index=rows.index[::6]), "y", models=["ridge", "extra_trees"]), trials=3)
    verdict, known = study.verdict, study.verdict.known_groups
    with pytest.warns(UserWarning, match="unseen"):
        assert verdict.interval[0] < rmse(study, visits(600, seed=1)) < verdict.interval[1]
    assert known["score"] == pytest.approx(rmse(study, rows[::6]), rel=0.3)
    assert known["score"] < 0.5 * verdict.score
    assert "on rows with a new who" in verdict.sentence and "of the known ones" in verdict.sentence


def test_the_intervals_allow_for_another_period():
    rows = days(2600, seed=1)
    study, later = tune(Table(rows[:2000], "y", models="lightgbm")), rows[2000:]
    low, high = study.verdict.interval
    assert low < rmse(study, later) < high
    assert high - low > np.ptp(study.verdict.contenders[0].interval)
    predicted = study.predict(later, interval=0.9)
    assert later["y"].between(predicted["lower"], predicted["upper"]).mean() > 0.85
    assert "Period by period" in [each["title"] for each in study.stored.findings]


def test_a_study_keeps_its_split_whatever_a_later_check_would_say(cli, monkeypatch):
    days().to_csv("days.csv", index=False)
    words = ["tune", "table", "days.csv", "--target", "y", "--models", "ridge", "--workers", 0, "--json"]

    def split(*more):
        return json.loads(cli(*more).out)["split"]["by"]

    assert split(*words, "--trials", 1) == "time"
    assert "the splits" in cli(*words, "--trials", 2, "--shuffle", status=2).err
    assert split(*words, "--trials", 1, "--shuffle", "--name", "random") == "random"
    assert split(*words, "--trials", 2, "--name", "random") == "random"
    monkeypatch.setattr(dataset, "choose_split", lambda *_: None)
    assert split(*words, "--trials", 2) == "time"
    assert split("resume", "days", "--trials", 3, "--workers", 0, "--json") == "time"


@pytest.mark.parametrize("order_by", ["a,m,d", ["a", "m", "d"]])
def test_several_columns_order_the_rows(order_by):
    rows = shuffled(in_parts(days(200)))
    problem = Table(rows, "y", order_by=order_by, models="ridge")
    assert sorted(rows.index[problem.splits.sealed]) == list(range(160, 200))
    assert problem.settings.order_by == ["a", "m", "d"]


def test_a_few_subjects_with_many_rows_each_are_people_too():
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(30), 60)
    rows = pd.DataFrame({"subject": subject, "x": rng.normal(size=1800)})
    rows["y"] = rows["x"] + rng.normal(0, 3, 30)[subject] + rng.normal(size=1800)
    assert Table(rows, "y", models="ridge").split["by"] == "group"


def test_a_few_months_in_parts_are_ordered_by_month():
    rows = days(150 * 8).assign(day=pd.date_range("2015-01-01", periods=1200, freq="3h"))
    assert Table(shuffled(in_parts(rows)), "y", models="ridge").split["columns"] == ["a", "m", "d"]


def test_a_trait_that_stands_in_for_the_code_gets_no_effects():
    rows = visits().drop(columns="who").assign(height=lambda rows: (1000 * rows["height"]).round())
    study = tune(Table(rows, "y", monotone="height=+", models="lightgbm"))
    assert study.verdict.split["columns"] == ["height"]
    assert np.all(np.diff(study.model.predict(rows.sort_values("height").assign(dose=0))) >= 0)


def test_rows_that_cannot_be_split_as_they_call_for_still_get_a_model():
    rows = days(600).assign(day=np.resize(pd.to_datetime(["2020-01-01", "2021-01-01"]), 600))
    rows["y"] = rows["price"] + 9 * (rows.index % 2)
    study = tune(Table(rows, "y", models="ridge"))
    assert study.verdict.split["by"] == "random" and "cannot be split" in study.verdict.warnings[0]
    assert "cannot be split" in study.problem(rows)._warnings[0]


def test_the_parts_of_a_date_must_come_coarsest_first():
    with pytest.raises(InputError, match="name a first"):
        Table(in_parts(days(400)), "y", order_by="d,m,a")


def test_two_splits_are_refused():
    with pytest.raises(InputError, match="--shuffle and --group ask for different splits"):
        Table(visits(), "y", group="who", shuffle=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target", "drop", "split"),
    [
        ("dependent/wages", "lwage", [], ("group", ["nr"])),
        ("dependent/liver_visits", "status", ["futime"], ("group", ["id"])),
        ("dependent/electricity", "Demand", [], ("time", ["Time"])),
        ("tabular/spambase", "class", [], ("random", [])),
        ("tabular/telco_churn", "Churn", [], ("random", [])),
    ],
)
def test_real_tables(real_data, file, target, drop, split):
    found = Table(real_data / f"{file}.csv.gz", target, drop=drop, models="ridge").split
    assert (found["by"], found["columns"]) == split
