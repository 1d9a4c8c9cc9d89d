"""People, not rows, are the units."""

import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives import InputError, ab_test
from bakeoff.objectives.problems.ab import codes, identifiers


def analyse(frame, **options):
    return ab_test(frame, **{"arm": "arm", "outcome": "y"} | options)


def error_of(result):
    return result.outcomes[0].comparisons[0].standard_error


def test_ten_equal_rows_are_one_person():
    user = np.repeat(np.arange(200), 10)
    rows = pd.DataFrame({"user": user, "arm": user // 100, "y": np.where(user < 100, user < 30, user < 136)})
    found = analyse(rows.sample(frac=1, random_state=0))
    assert found.arms == analyse(rows.drop_duplicates()).arms
    assert (found.unit, found.winner, [arm.n for arm in found.arms]) == ("user", None, [100, 100])
    assert "user repeats" in found.notes[0]
    assert analyse(rows, per_row=True).winner == "1"


@pytest.mark.parametrize(
    "spell",
    [
        lambda user: user * 10**9 + 7,
        lambda user: user.astype(float),
        lambda user: "1234567890.170000" + user.astype(str),
        lambda user: user.astype("uint64") + 2**63,
        lambda user: user.astype("category"),
        lambda user: "00" + user.astype(str),
        lambda user: user.map("{:x}@example.org".format).where(
            user.index % 2 == 0, user.map("{:x}@example.org ".format)
        ),
        lambda user: user.astype(str) + "1234567890123456789",
    ],
)
@pytest.mark.parametrize("is_file", [False, True])
def test_spellings_of_the_identifier(make_visits, spell, is_file, monkeypatch):
    monkeypatch.setattr(codes, "_MANY_ROWS", 1000 if is_file else 10**6)
    visits = make_visits(500)
    spelt = visits.assign(user=spell(visits.user))
    spelt.to_csv("visits.csv", index=False)
    found = analyse("visits.csv" if is_file else spelt)
    assert found.unit == "user"
    assert error_of(found) == pytest.approx(error_of(analyse(visits, unit="user")))


def test_the_person_is_found_in_a_sample_among_sessions_and_traits(make_visits, monkeypatch):
    monkeypatch.setattr(identifiers, "_SAMPLE_ROWS", 2000)
    visits = make_visits()
    visits.insert(0, "session", visits.user * 10 + visits.index % 3)
    visits.insert(0, "postcode", np.random.default_rng(0).integers(20_000, size=3000)[visits.user])
    visits.insert(0, "row", visits.index)
    assert analyse(visits).unit == "user"


def test_columns_that_name_nobody_are_not_taken(make_visits):
    rows = make_visits().drop_duplicates("user").reset_index(drop=True)
    rng, is_new = np.random.default_rng(0), rows.arm == "new"
    rows["town"] = rng.integers(300, size=len(rows))
    rows["milliseconds"] = rng.normal(np.where(is_new, 200, 500), 30).astype(int)
    rows["price_shown"] = np.where(is_new, 9, 12)
    assert analyse(rows).summary() == analyse(rows[["arm", "y"]]).summary()


@pytest.mark.parametrize("other", ["banner", "zip", "points"])
def test_what_an_arm_shows_or_a_person_has_is_not_the_person(make_visits, other):
    visits, rng = make_visits(), np.random.default_rng(1)
    columns = {
        "banner": visits.arm + rng.integers(60, size=len(visits)).astype(str),
        "zip": rng.integers(3000, size=3000)[visits.user],
        "points": (rng.integers(10**5, size=3000) * (rng.random(3000) < 0.4))[visits.user],
    }
    visits.insert(0, other, columns[other])
    assert analyse(visits).unit == "user"


def test_the_person_is_found_by_any_outcome_after_many_blanks_and_among_segments(make_visits, monkeypatch):
    monkeypatch.setattr(identifiers, "_SAMPLE_ROWS", 4000)
    visits = make_visits().assign(noise=lambda rows: np.random.default_rng(0).random(len(rows)))
    visits["user"] = (visits.user + 10**4 * (visits.arm == "new")).where(visits.index > 4500)
    assert analyse(visits, outcome=["noise", "y"], by="user").unit == "user"


def test_a_large_table_of_cells_keeps_its_participants():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(
        {"arm": ["a", "b"] * 600, "cell": np.arange(1200) // 2, "sessions": [330, 270] * 600}
    )
    cells["y"] = rng.binomial(cells.sessions, rng.beta(2, 18, 600)[cells.cell])
    found = analyse(cells, out_of="sessions")
    assert (found.arms[0].n, found.assignment.uneven) == (198_000, True)


def test_a_few_stores_that_lie_in_one_arm_each_get_a_warning(make_visits):
    rows = make_visits().drop_duplicates("user")
    rows["store"] = rows.arm + (rows.user % 5).astype(str)
    assert "store" in analyse(rows).warnings[0]
    assert [arm.n for arm in analyse(rows, unit="store").arms] == [5, 5]


def test_people_in_two_arms_are_left_out_counted_and_named(make_visits):
    visits = make_visits()
    strays = visits[visits.user.isin([1003, 1010])].drop_duplicates("user")
    strays["arm"] = strays.arm.map({"old": "new", "new": "old"})
    found = analyse(pd.concat([visits, strays]))
    assert (found.in_two_arms, found.some_in_two_arms) == (2, ["1003", "1010"])
    assert "1003 and 1010" in found.warnings[0]
    assert found.arms == analyse(visits[~visits.user.isin([1003, 1010])]).arms


def test_rows_without_a_person_stand_alone(make_visits):
    visits = make_visits(500)
    is_guest = visits.index % 5 == 0
    named = visits.assign(user=visits.user.where(~is_guest, -visits.index))
    found = analyse(visits.assign(user=visits.user.where(~is_guest)))
    assert error_of(found) == pytest.approx(error_of(analyse(named)))
    assert "no user" in " ".join(found.notes)


def test_a_ratio_of_sums_is_the_mean_row(make_visits):
    visits = make_visits()
    people = visits.groupby(["user", "arm"]).agg(
        y=("y", "sum"), revenue=("revenue", "sum"), seen=("y", "size")
    )
    for outcome in "y", "revenue":
        by_visit = analyse(visits, outcome=outcome)
        assert error_of(by_visit) > 1.1 * error_of(analyse(visits, outcome=outcome, per_row=True))
        for summed in (
            analyse(people, outcome=f"{outcome}/seen"),
            analyse(people, outcome=outcome, out_of="seen"),
        ):
            assert error_of(summed) == pytest.approx(error_of(by_visit))
            assert summed.arms[0].interval == pytest.approx(by_visit.arms[0].interval)


def test_an_order_value_ignores_those_who_ordered_nothing(make_visits):
    visits = make_visits()
    found = analyse(visits.replace({"revenue": {0: None}}), outcome="revenue/y")
    assert found.arms[0].mean == pytest.approx(visits.query("arm == 'new' and y == 1").revenue.mean())
    assert analyse(visits.rename(columns={"y": "a/b"}), outcome="a/b").arms == analyse(visits).arms


def test_per_person(make_visits):
    visits = make_visits()
    people = visits.groupby(["user", "arm"]).agg(y=("y", "max"), revenue=("revenue", "sum"))
    found, summed = (analyse(each, outcome=["y", "revenue"], per_person=True) for each in (visits, people))
    assert found.arms == summed.arms
    assert found.outcomes[1].arms[0].interval == pytest.approx(summed.outcomes[1].arms[0].interval)


def test_an_arm_that_changes_the_visits_gets_a_warning(make_visits):
    visits = make_visits()
    more = pd.concat([visits, visits.query("arm == 'new'")[::3]])
    assert "--per-person" in analyse(more).warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "device"}, "in several arms"),
        ({"unit": "usr"}, "Did you mean 'user'"),
        ({"unit": "arm"}, "cannot be the unit"),
        ({"outcome": "revenue/visits"}, "no column 'visits'"),
        ({"outcome": "y/y"}, "two different"),
    ],
)
def test_mistakes(make_visits, options, message):
    with pytest.raises(InputError, match=message):
        analyse(make_visits(200), **options)
