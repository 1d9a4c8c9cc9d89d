from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import studies
from bakeoff.objectives import Choice, Float, InputError, Int, Table
from bakeoff.studies.search.budget import seconds_in, spell
from bakeoff.studies.search.spaces import read_changes


@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59), st.sampled_from(["", " "]))
def test_durations_add_up_and_spell_back(hours, minutes, seconds, gap):
    total = 3600 * hours + 60 * minutes + seconds
    assert seconds_in(f"{hours}h{gap}{minutes}{gap}min{gap}{seconds}S") == total
    assert seconds_in(spell(total)) == total


@given(st.text("0123456789.-smhe x", max_size=8))
def test_any_text_is_a_positive_duration_or_a_clear_error(text):
    with suppress(InputError):
        assert seconds_in(text) > 0


@pytest.mark.parametrize("text", ["", "0s", "-5m", "5ms", "1h30", "soon", "nan", "1,5h"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InputError, match="such as 90s"):
        seconds_in(text)


@pytest.fixture(scope="module")
def problem(make_table):
    return Table(make_table(), "y", models=["lightgbm", "svm"])


def changes(problem, text):
    Path("space.toml").write_text(text, encoding="utf-8-sig")
    return read_changes("space.toml", problem)


def test_ranges_choices_and_fixed_values(problem):
    text = "[lightgbm]\r\nnum_leaves = {high = 8}\r\nextra_trees = true\r\nlambda_l2 = [0, 1, 10]\r\n"
    assert changes(problem, text)["lightgbm"].ranges == {
        "num_leaves": Int(3, 8, log=True),
        "extra_trees": Choice([True]),
        "lambda_l2": Choice([0, 1, 10]),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[svn]\nC = 1", "Did you mean 'svm'"),
        ("[svm]\ngama = 1", "Did you mean 'gamma'"),
        ("[svm]\nC = [1, 10]", "could be a range or choices"),
        ("[svm]\nC = {low = 9, high = 1}", "svm.C"),
        ("[svm]\nC = {min = 1}", "for min and for max"),
        ("[svm]\nC = {low = 1, top = 2}", "no top"),
        ("[svm]\nC = 'big'", "finite numbers"),
        ("[lightgbm]\nnum_leaves = 2.5", "whole numbers"),
        ("[svm", "line|end of document"),
    ],
)
def test_a_wrong_space_names_its_fault(problem, text, message):
    with pytest.raises(InputError, match=message):
        changes(problem, text)


leaves = st.one_of(st.integers(-9, 99), st.floats(), st.booleans(), st.text(max_size=2))
keys = st.sampled_from(["low", "high", "log", "step", "choices"])


@pytest.mark.filterwarnings("ignore:The distribution is specified")
@given(
    st.sampled_from(["num_leaves", "learning_rate", "extra_trees"]),
    st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=4
    ),
)
def test_any_space_is_read_or_refused(problem, parameter, written):
    with suppress(InputError):
        read = read_changes({"lightgbm": {parameter: written}}, problem)
        assert isinstance(read["lightgbm"].ranges[parameter], Choice | Float | Int)


def test_a_familys_parameter_can_be_given_a_condition_which_its_study_keeps(make_table):
    problem, quiet = Table(make_table(), "y", models=["lightgbm"], cv=2), {"workers": 0, "progress": False}
    Path("space.yml").write_text("lightgbm:\n  lambda_l2: {min: 1e-2, max: 1, only_if: {extra_trees: true}}")
    trials = studies.tune(problem, trials=5, space="space.yml", **quiet).resume(trials=9, **quiet).trials
    trials = trials[trials["contender"] == "lightgbm"]
    assert set(trials["params_extra_trees"]) == {True, False}
    assert trials["params_lambda_l2"].notna().tolist() == trials["params_extra_trees"].tolist()


@pytest.mark.slow
def test_a_space_holds_on_resume_and_may_only_widen(make_table):
    problem, quiet = Table(make_table(), "y", models=["svm"]), {"workers": 0, "progress": False}
    study = studies.tune(problem, trials=4, space={"svm": {"C": {"low": 20, "high": 30}}}, **quiet)
    assert study.resume(trials=7, **quiet).trials["params_C"].dropna().between(20, 30).all()
    with pytest.raises(InputError, match=r"svm\.C changed"):
        study.resume(trials=9, space={"svm": {"C": {"low": 25, "high": 30}}}, **quiet)
    assert len(study.resume(trials=9, space={"svm": {"C": {"low": 1, "high": 30}}}, **quiet).trials) == 9
