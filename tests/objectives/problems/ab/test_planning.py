import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives import InputError, ab_test, plan_test


def test_the_command(cli):
    shown = json.loads(cli("plan", "--baseline", "10%", "--lift", "20%", "--per-day", 1000, "--json").out)
    # statsmodels' samplesize_proportions_2indep_onetail gives 3,840.8, with normal quantiles.
    assert (shown["arms"], shown["days"]) == ([3842, 3842], 8)
    assert plan_test(baseline=0.1, lift=0.2, split={"new": 1, "control": 3}).arms[0] > 3842
    assert "2.00 percentage points" in cli("plan", "--baseline", "0.1", "--difference", "2%").out


@pytest.mark.parametrize("options", [{}, {"sequential": True}, {"split": {"a": 4, "b": 1}}])
def test_at_the_planned_size_a_change_that_is_just_as_expected_is_found(options):
    """With 50% power, the expected change stands right on the line."""
    plan = plan_test(baseline=0.2, lift=0.02, power=0.5, **options)
    options = options | ({"planned": plan.size} if "sequential" in options else {})
    winners = []
    for lift in 0.0195, 0.0205:
        won = np.rint(np.multiply(plan.arms, [0.2, 0.2 * (1 + lift)]))
        table = pd.DataFrame({"arm": ["a", "b"], "visitors": plan.arms, "y": won})
        winners.append(ab_test(table, arm="arm", outcome="y", **options).winner)
    assert winners == [None, "b"]


def test_earlier_rows_give_their_baseline_and_pace():
    rows = pd.DataFrame(
        {"day": np.datetime64("2026-01-01") + np.arange(5000) // 500, "y": np.arange(5000) % 10 == 0}
    )
    days = rows.groupby("day").y.agg(y="sum", visitors="size")
    for earlier, options in (rows, {}), (days, {"out_of": "visitors"}), (days, {}):
        for lift in 0.2, 0.4:
            found, stated = (
                plan_test(earlier, outcome="y", lift=lift, **options),
                plan_test(baseline=0.1, lift=lift, per_day=500),
            )
            assert (found.size, found.days) == (pytest.approx(stated.size, rel=0.002), stated.days)


def test_a_row_of_totals_is_no_person(make_visits):
    visits = make_visits(300)[["user", "revenue"]]
    visits.to_csv("visits.csv", index=False)
    with Path("visits.csv").open("a") as file:
        file.write(f",{visits.revenue.sum():.2f}\n")
    plans = [plan_test(each, outcome="revenue", unit="user", lift=0.3) for each in ("visits.csv", visits)]
    assert plans[0].size == plans[1].size


def test_people_who_come_again_are_not_new(make_visits):
    visits = make_visits()
    with pytest.raises(InputError, match=r"'user'.*--unit"):
        plan_test(visits, outcome="y", lift=0.3)
    plan = plan_test(visits, outcome="y", lift=0.3, unit="user")
    days = visits.day.unique()
    assert visits[visits.day < days[plan.days]].user.nunique() >= plan.size
    assert plan.days > plan_test(visits, outcome="y", lift=0.3, per_row=True).days
    assert plan_test(visits, outcome="y", lift=0.3, unit="user", covariate="before").days < plan.days
    assert "at least" in plan_test(visits, outcome="y", lift=0.1, unit="user").sentence


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lift": None}, "--lift"),
        ({"difference": 0.01}, "one of"),
        ({"lift": 5}, "add the sign"),
        ({"lift": 0}, "change of 0"),
        ({"lift": 1e-9}, "too small"),
        ({"lift": "2000%"}, "cannot change"),
        ({"baseline": None}, "--baseline"),
        ({"baseline": 12}, "--sd"),
        ({"baseline": -1, "sd": 1}, "--difference"),
        ({"power": 1}, "--power"),
        ({"arms": 1}, "2 to 50"),
        ({"arms": 3, "split": "1,1"}, "each of 3"),
        ({"per_day": 0}, "--per-day"),
        ({"unit": "user"}, "earlier data"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        plan_test(**{"baseline": 0.1, "lift": 0.1} | options)
