"""Several outcomes, guardrails, covariates, caps, segments and looks."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bakeoff.objectives import InputError, ab_test


def counts(size=10_000, **arms):
    """Each arm's successes in y, and then in g."""
    rows = [(name, size, *np.atleast_1d(won)) for name, won in arms.items()]
    return pd.DataFrame(rows, columns=["arm", "visitors", "y", "g"][: len(rows[0])])


def analyse(frame, **options):
    return ab_test(frame, **{"arm": "arm", "outcome": "y"} | options)


BOTH, GUARDED = {"outcome": ["y", "g"]}, {"guardrail": "g:min"}
TOLERANT = GUARDED | {"tolerance": "10%"}


@pytest.mark.parametrize(
    ("arms", "options", "decision", "ship", "winner"),
    [
        ({"a": 1000, "b": 1090}, {}, "ship", "b", "b"),
        ({"a": 1000, "b": 1075}, {}, "keep going", None, None),  # Best with probability 96%.
        ({"a": 1090, "b": 1000}, {}, "do not ship", None, "a"),
        ({"a": 1090, "b": 1000}, {"outcome": "y:min"}, "ship", "b", "b"),
        ({"a": 1000, "b": 1090}, {"sequential": True}, "keep going", None, None),
        ({"a": 1000, "b": 1090, "c": 1000}, {}, "keep going", None, None),
        ({"a": 1000, "b": 1200, "c": 1190}, {}, "ship", "b", None),
        ({"a": 1000, "b": 1100, "c": 1300}, {}, "ship", "c", "c"),
        ({"a": 1000, "b": 800, "c": 990}, {}, "keep going", None, None),
        ({"new": 1200, "old_page": 1000}, {}, "ship", "new", "new"),
        ({"10% off": 1200, "ctrl": 1000}, {}, "ship", "10% off", "10% off"),
        ({"a": 1000, "b": 1200}, {"outcome": "y/visitors"}, "ship", "b", "b"),
        ({"a": (1000, 500), "b": (1090, 500)}, BOTH, "keep going", None, None),
        ({"a": (1000, 500), "b": (1000, 600)}, BOTH, "ship", "b", "b"),
        ({"a": (1000, 600), "b": (1200, 500)}, BOTH, "do not ship", None, None),
        ({"a": (1000, 500), "b": (1090, 520)}, GUARDED, "ship", "b", "b"),
        ({"a": (1000, 500), "b": (1200, 600)}, GUARDED, "do not ship", None, None),
        ({"a": (1000, 600), "b": (1000, 500)}, GUARDED, "keep going", None, None),
        ({"a": (1000, 500), "b": (1400, 700), "c": (1200, 500)}, GUARDED, "ship", "c", None),
        ({"a": (1000, 0), "b": (1200, 0)}, TOLERANT, "ship", "b", "b"),
        ({"a": (1000, 0), "b": (1200, 2)}, TOLERANT, "keep going", None, None),
        ({"a": (1000, 500), "b": (1200, 520)}, TOLERANT, "keep going", None, None),
        ({"a": (1000, 5000), "b": (1200, 5200)}, TOLERANT, "ship", "b", "b"),
        ({"a": (1000, 5000), "b": (1200, 6000)}, TOLERANT, "do not ship", None, None),
    ],
)
def test_decisions(arms, options, decision, ship, winner):
    found = analyse(counts(**arms), **options)
    assert (found.decision, found.ship, found.winner) == (decision, ship, winner)
    assert found.sentence.startswith(decision)
    assert found.sentence.endswith("however often you look" if found.sequential else "for one look only")
    json.dumps(found.summary(), allow_nan=False)


def test_the_sentence_gives_points_and_lift():
    assert analyse(counts(a=(1000, 500), b=(1200, 510)), **GUARDED).sentence == (
        "ship b: the rate of y is 2.0 percentage points higher than in a, a lift of +20% (+11% to +30%); "
        "the guardrail g may be up to 15% higher; this holds for one look only"
    )


def test_other_outcomes_and_looks_leave_the_posteriors_alone():
    table = counts(a=(1000, 500), b=(1090, 500))
    assert analyse(table, **BOTH, sequential=True).arms == analyse(table).arms


def test_a_small_arm_of_skewed_values_is_not_found_worse_for_lacking_the_large_ones():
    values = stats.lognorm(2).ppf((np.arange(2000) + 0.5) / 2000)
    rows = pd.DataFrame({"arm": ["a"] * 2000 + ["b"] * 100, "y": [*values, *values[:1900:19]]})
    found = analyse(rows, split={"a": 20, "b": 1})
    assert found.classical.p_value < 0.001
    assert found.winner is None


@pytest.mark.parametrize("gaps", [0, 0.5])
def test_a_covariate_takes_out_what_it_predicts(gaps):
    rng = np.random.default_rng(0)
    before = rng.normal(size=20_000)
    rows = pd.DataFrame(
        {"arm": np.arange(20_000) % 2, "y": 0.7 * before + 0.51**0.5 * rng.normal(size=20_000)}
    )
    rows["before"] = np.where(rng.random(20_000) < gaps, np.nan, 50 + before)
    plain, adjusted = analyse(rows), analyse(rows, covariate="before")
    errors = [each.outcomes[0].comparisons[0].standard_error for each in (adjusted, plain)]
    assert (errors[0] / errors[1]) ** 2 == pytest.approx(1 - 0.49 * (1 - gaps), abs=0.02)
    assert adjusted.arms[0].observed == pytest.approx(plain.arms[0].observed)


def test_a_covariate_that_the_test_changed_gets_a_warning(make_visits):
    assert "revenue differs" in analyse(make_visits(lift=2), covariate="revenue").warnings[0]


def test_a_cap_is_a_quantile_of_all_arms():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": np.arange(4000) % 2, "g": rng.random(4000) < 0.0005})
    rows["y"] = np.append(1e6, rng.exponential(1 + 0.2 * rows.arm)[1:])
    assert analyse(rows).winner is None
    found = analyse(rows, cap="99.9%", guardrail="g")
    clipped = analyse(rows.assign(y=rows.y.clip(upper=rows.y.quantile(0.999))), guardrail="g")
    assert found.winner == "1"
    for own, other in zip(found.outcomes, clipped.outcomes, strict=True):
        assert own.arms[0].interval == pytest.approx(other.arms[0].interval)


def test_a_rare_guardrail_is_judged_whole(make_visits):
    visits = make_visits(lift=1.5)
    visits["crashes"] = 2 * ((visits.arm == "new") & (visits.index % 200 == 0))
    found = analyse(visits, guardrail="crashes:min", cap="95%")
    assert found.decision == "do not ship"
    assert "crashes is not capped" in found.notes[-1]


def test_a_success_is_a_value_of_the_outcome_that_holds_words(make_visits):
    visits = make_visits().assign(status=lambda rows: rows.y.map({0: "left", 1: "paid"}))
    found = analyse(visits, outcome=["revenue", "status"], success="paid")
    assert found.outcomes[1].arms == analyse(visits).arms


def test_days_of_amounts_are_planned_by_their_people():
    revenue = np.random.default_rng(0).normal(3000, 100, 56)
    days = pd.DataFrame({"arm": ["a", "b"] * 28, "visitors": 400, "revenue": revenue})
    once, often = (
        analyse(days, outcome="revenue", sequential=each).outcomes[0].of("b") for each in (False, True)
    )
    assert 1.5 < np.ptp(often.interval) / np.ptp(once.interval) < 1.7


def test_segments(make_visits):
    phones, desktops = (
        make_visits(4000, lift).query(f"device == '{name}'")
        for lift, name in [(1.6, "phone"), (1, "desktop")]
    )
    visits = pd.concat([phones, desktops])
    found = analyse(visits, by=["device", "before"])
    desktop, phone = sorted(found.outcomes[0].segments[:2], key=lambda each: each.name)
    assert [each.comparisons[0].result for each in (phone, desktop)] == ["better", "unclear"]
    assert (phone.name, phone.differs, phone.n) == ("phone", ["new"], phones.user.nunique())
    alone = analyse(phones).outcomes[0].comparisons[0]
    assert phone.comparisons[0].standard_error == pytest.approx(alone.standard_error)
    assert np.ptp(phone.comparisons[0].interval) > 1.3 * np.ptp(alone.interval)
    assert (found.sentence, found.warnings) == (analyse(visits).sentence, [])
    assert not any(each.differs for each in analyse(make_visits(lift=1.6), by="device").outcomes[0].segments)


def test_a_segment_that_the_test_changed_gets_a_warning(make_visits):
    visits = make_visits(lift=2).eval("spent = revenue > 0")
    assert "spent differs" in analyse(visits, outcome="revenue", by="spent").warnings[0]


def test_each_point_over_time_is_what_that_day_showed(make_visits):
    visits = make_visits(lift=1.3)
    visits.to_csv("visits.csv", index=False)
    history = analyse("visits.csv", sequential=True, covariate="before").outcomes[0].history
    assert [look.date for look in history] == sorted(visits.day.astype(str).unique())
    for look in history[2], history[-1]:
        then = analyse(visits[visits.day <= look.date], sequential=True, covariate="before")
        assert look.comparisons[0].interval == pytest.approx(then.outcomes[0].comparisons[0].interval)


def test_two_columns_of_dates_need_a_choice(make_visits):
    visits = make_visits().assign(joined=pd.Timestamp("2020-01-01"))
    assert "--date" in analyse(visits, sequential=True).notes[-1]
    assert len(analyse(visits, sequential=True, date="day").outcomes[0].history) == 10


def test_the_page_has_all_parts(make_visits, cli):
    make_visits(lift=1.5).rename(columns={"y": "<b>y, or not"}).to_csv("visits.csv", index=False)
    words = ["--outcome", "<b>y, or not", "--outcome", "revenue", "--by", "device", "--sequential"]
    printed = cli("ab", "visits.csv", "--arm", "arm", *words, "-o", "ab.html").out
    page = Path("ab.html").read_text()
    assert "ship new" in printed
    assert all(part in page for part in ("ship new", "Over time", "revenue by device", "user repeats"))
    assert "<b>y" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": []}, "1 to 50"),
        ({"guardrail": "y:min"}, "named twice"),
        ({"tolerance": "2%"}, "--guardrail"),
        ({"covariate": "y"}, "is an outcome"),
        ({"covariate": "device"}, "where a number belongs"),
        ({"covariate": "day"}, "holds dates"),
        ({"cap": 99.9}, "add the sign"),
        ({"cap": "10%"}, "above 50%"),
        ({"date": "day"}, "--sequential"),
        ({"date": "device", "sequential": True}, "no dates"),
        ({"planned": 0, "sequential": True}, "from 10"),
        ({"by": "devise"}, "Did you mean 'device'"),
    ],
)
def test_mistakes(make_visits, options, message):
    with pytest.raises(InputError, match=message):
        analyse(make_visits(200), **options)
