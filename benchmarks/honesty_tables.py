"""Tables for honesty.py: some whose rows are tied by time or by person, and some whose rows are not."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

TIED = ("amazon_access", "bike_sharing", "metro_traffic")
"""In any order, their rows are tied: by manager, by day and by hour."""


class Case(NamedTuple):
    name: str
    old: pd.DataFrame
    new: pd.DataFrame | None
    target: str
    drop: tuple[str, ...] = ()
    task: str | None = None


def wandering(rng, size, memory, spread=1.0):
    """An autoregression whose standard deviation is `spread`."""
    return lfilter([spread * np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=size))


def daily_demand(rng):
    rows = pd.DataFrame({"day": pd.date_range("2015-01-01", periods=2500), "price": rng.normal(size=2500)})
    return rows.assign(y=100 + wandering(rng, 2500, 0.97, 10) - 3 * rows["price"] + rng.normal(size=2500))


def hourly_pollution(rng):
    """The date comes in parts, and winters are worse."""
    hours = pd.date_range("2013-01-01", periods=16 * 730, freq="h")
    wind = np.exp(wandering(rng, len(hours), 0.9, 0.6))
    level = wandering(rng, len(hours), 0.985, 0.6) + 0.3 * np.cos(hours.dayofyear / 58) - 0.4 * np.log(wind)
    parts = {"year": hours.year, "month": hours.month, "day": hours.day, "hour": hours.hour}
    return pd.DataFrame(parts | {"wind": wind, "y": 70 * np.exp(level + 0.1 * rng.normal(size=len(hours)))})


def changing_fraud(rng):
    """What marks a fraud changes, and nothing but the file's order says when a row came."""
    X = rng.normal(size=(6000, 4))
    weights = 1 + np.column_stack([wandering(rng, 6000, 0.999, 1.2) for _ in range(4)])
    is_fraud = (X * weights).sum(axis=1) + wandering(rng, 6000, 0.999) + rng.logistic(size=6000) > 1.5
    return pd.DataFrame(X).add_prefix("x").assign(y=np.where(is_fraud, "fraud", "honest"))


def weekly_shops(rng):
    week, shop = np.divmod(np.arange(200 * 12), 12)
    offer = rng.random(len(week)) < 0.3
    level = 50 + rng.normal(0, 10, 12)[shop] + np.cumsum(rng.normal(0.1, 1.5, 200))[week]
    rows = pd.DataFrame({"shop": [f"shop {each}" for each in shop], "week": week + 1, "offer": offer})
    return rows.assign(y=level + 8 * offer + rng.normal(0, 3, len(week)))


def visits(rng):
    patient = np.repeat(np.arange(1500), rng.integers(2, 10, 1500))
    rows = pd.DataFrame({"patient": [f"P{each}" for each in patient], "dose": rng.normal(size=len(patient))})
    rows["height"] = rng.normal(170, 9, 1500).round(1)[patient]
    return rows.assign(y=rng.normal(0, 4, 1500)[patient] + 2 * rows["dose"] + rng.normal(size=len(patient)))


def customers(rng):
    """Each has a number, and a habit that no column shows."""
    customer = np.repeat(rng.permutation(9000)[:1200], 6)
    rows = pd.DataFrame({"customer": customer, "age": rng.integers(18, 80, 9000)[customer]})
    rows["discount"] = rng.random(len(rows))
    odds = rng.normal(0, 2, 9000)[customer] + 3 * rows["discount"] - rows["age"] / 30
    return rows.assign(y=(odds + rng.logistic(size=len(rows)) > 0).astype(int))


def later(name, rows, is_old, is_new, target, *drop):
    return Case(name, rows[is_old], rows[is_new & ~is_old], target, drop)


def others(name, rows, person, target, seed, *drop, share=0.7):
    people = rows[person].unique()
    is_old = rows[person].isin(np.random.default_rng(seed).permutation(people)[: int(share * len(people))])
    return Case(name, rows[is_old], rows[~is_old], target, drop)


def real_tables(data, seeds):
    def read(name, folder="tabular"):
        return pd.read_csv(data.parent / folder / f"{name}.csv.gz")

    for seed in seeds:
        yield others("real: wages", read("wages", "dependent"), "nr", "lwage", seed)
        yield others("real: liver visits", read("liver_visits", "dependent"), "id", "status", seed, "futime")
    rows = read("electricity", "dependent")
    for old, new in ("2013", "2014"), ("2013-07", "2014-01"), ("2014", "2015"):
        yield later("real: electricity", rows, rows["Date"] < old, rows["Date"] < new, "Demand")
    rows = read("weekly_returns", "dependent")
    for year in 2002, 2006:
        yield later("real: returns", rows, rows["Year"] < year, rows["Year"] < year + 4, "Direction", "Today")
    rows = read("bike_sharing_hourly").drop(columns=["casual", "registered"])
    for old, new in ("2012", "2012-04"), ("2012-04", "2012-08"), ("2012-09", "2013"):
        yield later("real: bikes", rows, rows["dteday"] < old, rows["dteday"] < new, "cnt")
    rows = read("metro_traffic")
    for old, new in ("2014", "2015"), ("2017", "2018"), ("2018", "2019"):
        yield later("real: traffic", rows, rows["date_time"] < old, rows["date_time"] < new, "traffic_volume")
    rows = read("king_county_houses")
    yield later("real: King County", rows, rows["date"] < "201502", True, "price", "id")
    rows = read("ames_housing")
    yield later("real: Ames", rows, rows["Yr Sold"] < 2009, True, "SalePrice", "Order", "PID")
    rows = read("coffee_reviews")
    yield later("real: coffee", rows, rows["review_date"] < "22", True, "rating")
    rows = read("movie_rating")
    yield later("real: films", rows, rows["release_date"] < "2012", True, "vote_average", "id")
    rows = read("crash_injury")
    yield later(
        "real: crashes", rows, rows["yearacc"] < 2002, True, "injSeverity", "dead", "weight", "caseid"
    )


def dependent_tables(data, seeds):
    """The next period is a third as long as those that are tuned on."""
    yield from real_tables(data, seeds)
    for seed in seeds:
        for make in daily_demand, hourly_pollution, changing_fraud, weekly_shops:
            rows = make(np.random.default_rng(seed))
            yield later(f"made up: {make.__name__}", rows, rows.index < 0.75 * len(rows), True, "y")
        for make, person in (visits, "patient"), (customers, "customer"):
            rows = make(np.random.default_rng(seed)).sample(frac=1, random_state=seed)
            yield others(f"made up: {make.__name__}", rows, person, "y", seed, share=0.3)


def independent_tables(data, seeds):
    """The public tables, shuffled, with a date and a code that mean nothing; and sorted, made-up ones."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        for table in json.loads((data / "manifest.json").read_text()):
            rows = pd.read_csv(data / table["file"], sep=table["sep"], na_values=table["na_values"])
            rows = rows.drop(columns=table["drop"]).sample(frac=1, random_state=seed, ignore_index=True)
            if table["file"].startswith(TIED):
                continue
            rows["entered"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, len(rows)), "D")
            rows["clerk"] = [f"clerk {each}" for each in rng.integers(0, len(rows) // 8, len(rows))]
            yield Case(table["file"], rows, None, table["target"], task=table["task"])
        for size in 300, 3000:
            rows = pd.DataFrame(rng.normal(size=(size, 3)), columns=["a", "b", "c"])
            region = rng.integers(0, 20, size)
            rows = rows.assign(region=[f"region {each}" for each in region], age=rng.integers(18, 70, size))
            y = rows["a"] * 2 + rows["age"] / 10 + rng.normal(0, 2, 20)[region] + rng.normal(size=size)
            for kind, target in ("numbers", y), ("classes", np.where(y > y.median(), "high", "low")):
                for key in "y", "region", "a", ["region", "y"]:
                    yield Case(f"{size} {kind} by {key}", rows.assign(y=target).sort_values(key), None, "y")
