import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bakeoff.objectives import InputError, ab_test


def rows(**arms):
    return pd.DataFrame(
        [(name, value) for name, values in arms.items() for value in values], columns=["arm", "y"]
    )


def binary(**arms):
    return rows(**{name: [1] * won + [0] * (size - won) for name, (won, size) in arms.items()})


def analyse(frame, **options):
    return ab_test(frame, **{"arm": "arm", "outcome": "y"} | options)


MILLER = binary(a=(100, 1000), b=(120, 1000))


def test_evan_millers_example():
    # "Formulas for Bayesian A/B testing", uniform priors.
    result = analyse(MILLER)
    a, b = result.arms
    assert b.probability_best == pytest.approx(0.92318343897, abs=1e-9)
    assert (a.n, a.observed, a.mean) == (1000, 0.1, pytest.approx(101 / 1002))
    assert a.interval == pytest.approx(stats.beta(101, 901).interval(0.95))
    assert a.expected_loss - b.expected_loss == pytest.approx(b.difference)
    assert result.winner is None
    assert result.sentence.startswith("keep going: no clear winner; in b")
    json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize(
    ("outcome", "chance", "winner"), [("retention_7", 0.99922, "gate_30"), ("retention_1", 0.96279, None)]
)
def test_cookie_cats(real_data, outcome, chance, winner):
    # Recomputed by quadrature with SciPy, from uniform priors.
    result = ab_test(real_data / "ab" / "cookie_cats.csv.gz", arm="version", outcome=outcome)
    assert (result.winner, result.unit) == (winner, None)
    assert result.arms[0].probability_best == pytest.approx(chance, abs=1e-5)


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        (("no", "Yes"), {}),
        ((False, True), {}),
        (("left", "bought"), {"success": "Bought"}),
        ((1, 2), {"success": 2}),
    ],
)
def test_spellings_of_a_binary_outcome(spelling, options):
    assert analyse(MILLER.assign(y=[spelling[y] for y in MILLER.y]), **options).arms == analyse(MILLER).arms


def test_counts_equal_rows():
    counts = pd.DataFrame({"arm": ["a", "b", "a"], "y": [60, 120, 40], "n": [500, 1000, 500]})
    assert analyse(counts, out_of="n").summary() == analyse(MILLER).summary()


def test_continuous_outcome():
    rng = np.random.default_rng(0)
    a, b = rng.normal(10, 1, 400), rng.normal(10.5, 3, 400)
    result, welch = analyse(rows(a=a, b=b)), stats.ttest_ind(b, a, equal_var=False)
    assert result.classical.p_value == pytest.approx(welch.pvalue)
    assert result.arms[0].interval == pytest.approx(tuple(stats.ttest_1samp(a, 0).confidence_interval()))
    assert result.arms[1].difference_interval == pytest.approx(tuple(welch.confidence_interval()), abs=1e-3)
    assert (result.winner, analyse(rows(a=a, b=b), direction="minimize").winner) == ("b", "a")


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(1, 10**6)), min_size=2, max_size=5))
def test_any_counts_give_a_coherent_answer(arms):
    counts = pd.DataFrame(
        [(f"v{i}", won, won + lost) for i, (won, lost) in enumerate(arms)], columns=["arm", "y", "n"]
    )
    result = analyse(counts, out_of="n")
    assert sum(arm.probability_best for arm in result.arms) == pytest.approx(1)
    # Mean plus expected loss is the expected maximum, whichever arm it is worked out from.
    assert np.ptp([arm.mean + arm.expected_loss for arm in result.arms]) < 1e-7
    assert result.sentence and result.findings()


def test_uneven_assignment_voids_the_winner_unless_planned():
    lopsided = binary(a=(90, 900), b=(40, 100))
    assert analyse(lopsided).winner is None
    assert "uneven" in analyse(lopsided).warnings[0]
    assert analyse(lopsided, split={"b": 10, "a": 90}).winner == "b"


def test_the_prior_alone_wins_nothing():
    result = analyse(binary(a=(5, 5000), b=(0, 5)), split={"a": 1000, "b": 1})
    assert result.arms[1].probability_best > 0.95
    assert result.winner is None


def test_gaps_and_outliers_are_reported():
    result = analyse(rows(a=[*range(50), 1e6, None], Control=range(50)))
    assert (result.control, [arm.n for arm in result.arms]) == ("Control", [51, 50])
    assert "1 in a" in result.notes[0]
    assert "One value in a" in result.warnings[0]


def shop(column):
    """More buy in a, so it earns 5 a visitor to b's 3, but those who buy in b spend more."""
    rng, arm = np.random.default_rng(0), np.repeat(["a", "b"], 3000)
    buys = rng.random(6000) < np.where(arm == "a", 0.1, 0.05)
    return pd.DataFrame({"arm": arm, column: np.where(buys, rng.normal(50 + 10 * (arm == "b"), 9), np.nan)})


@pytest.mark.parametrize("column", ["revenue", "Order value", "amountSpent"])
def test_blank_revenue_is_nothing(column):
    result = analyse(shop(column), outcome=column)
    assert result.arms == analyse(shop(column).fillna(0), outcome=column).arms
    assert result.winner == "a"


def test_blanks_that_decide_the_test_need_a_meaning():
    with pytest.raises(InputError, match="--blank zero"):
        analyse(shop("y"))
    assert [analyse(shop("y"), blank=blank).winner for blank in ("zero", "missing")] == ["a", "b"]
    assert analyse(MILLER.replace({"y": {0: None}})).arms == analyse(MILLER).arms


def days(outcome="y", visitors="visitors"):
    """b converts more of its fewer visitors."""
    rng, arm = np.random.default_rng(0), np.repeat(["a", "b"], 14)
    counts = rng.poisson(np.where(arm == "a", 900, 100))
    won = rng.binomial(counts, np.where(arm == "a", 0.05, 0.09))
    return pd.DataFrame({"arm": arm, "day": [*range(14)] * 2, visitors: counts, outcome: won})


@pytest.mark.parametrize("visitors", ["visitors", "Unique Users", "n", "sessions", "emails_sent"])
def test_rows_of_counts_are_read_as_counts(visitors):
    days(visitors=visitors).to_csv("days.csv", index=False)
    result = analyse("days.csv", split={"a": 9, "b": 1})
    assert result.arms == analyse(days(), out_of="visitors").arms
    assert result.winner == "b"


def test_daily_revenue_is_compared_per_visitor():
    table = days("revenue").eval("revenue = revenue * 19.99")
    result = analyse(table, outcome="revenue", split={"a": 9, "b": 1})
    sums = table.groupby("arm").sum()
    assert [arm.mean for arm in result.arms] == pytest.approx(list(sums.revenue / sums.visitors))
    assert np.ptp(result.arms[0].interval) == pytest.approx(4.3 * 19.99 * np.sqrt(0.0475 / 12_600), rel=0.35)
    assert result.winner == "b"


def test_a_table_of_frequencies_is_its_rows():
    assert analyse(MILLER.value_counts().reset_index()).arms == analyse(MILLER).arms


@pytest.mark.parametrize("table", [days(visitors="Besucher"), days().drop(columns="visitors")])
def test_rows_that_may_be_counts_name_no_winner_unasked(table):
    with pytest.raises(InputError, match="--out-of"):
        analyse(table)
    assert analyse(table, per_row=True).arms[0].n == 14


def test_a_persons_traits_are_not_taken_for_counts():
    rng = np.random.default_rng(0)
    people = rows(a=rng.poisson(3, 200), b=rng.poisson(4, 200))
    traits = people.assign(user_id=range(1000, 1400), age=rng.integers(20, 70, 400), sessions=people.y + 2)
    assert analyse(traits).summary() == analyse(people).summary()


@pytest.mark.parametrize("names", [("a", "A"), ("2.1", "2.10")])
def test_arms_that_are_spelt_alike_stay_apart(names):
    result = analyse(MILLER.replace(dict(zip("ab", names, strict=True))))
    assert {arm.name: arm.observed for arm in result.arms} == dict(zip(names, [0.1, 0.12], strict=True))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (binary(a=(1, 5)), {}, "at least two arms"),
        (rows(**{f"u{i}": [1] for i in range(51)}), {}, "at most 50"),
        (MILLER, {"outcome": "z"}, "no column 'z'. Choose from: arm, y"),
        (MILLER, {"outcome": "arm"}, "a column each"),
        (MILLER, {"control": "c"}, "no arm 'c'"),
        (MILLER, {"prior": (0, 1)}, "two shapes"),
        (MILLER, {"split": {"a": 1}}, "each arm"),
        (MILLER, {"success": "won"}, "'won'"),
        (rows(a=["won", "lost"], b=["won"]), {}, "--success"),
        (rows(a=[1, 2, "many"], b=[1, 2, 3]), {}, "'many' on row 3"),
        (rows(a=[1, 2, np.inf], b=[1, 2, 3]), {}, "'inf'"),
        (rows(a=[1, 0], b=[None]), {}, "'b' has no"),
        (rows(a=[100], b=[120]), {}, "--out-of"),
        (rows(a=[2, 2, 2], b=[1, 2, 3]), {}, "cannot be estimated"),
        (rows(a=[100], b=[120]).assign(n=110), {"out_of": "n"}, "'120'.*from 0 to n"),
    ],
)
def test_mistakes(frame, options, message):
    with pytest.raises(InputError, match=message):
        analyse(frame, **options)
