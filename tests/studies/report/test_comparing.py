from pathlib import Path

import numpy as np
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.formatting import with_interval


@pytest.fixture
def compare(make_table, cli, read_page):
    """Tune `a` as it comes and `b` with changes; give the comparison's words, or the error."""

    def run(*, status=0, rows=None, **changes):
        table = make_table("regression")
        for name, data, options in ("a", table, {}), ("b", table if rows is None else rows, changes):
            problem = objectives.Table(data, **{"target": "y", "models": ["ridge"]} | options)
            studies.tune(problem, name=name, trials=2, workers=0, progress=False)
        printed = cli("report", "b", "a", status=status)
        return printed.err if status else read_page(Path("b-vs-a.html")).text

    return run


def test_a_small_lead_is_not_called_a_win(compare):
    text = compare(models=["lasso"])
    assert "is more than chance: use it" not in text and "on the same evidence" in text
    assert "contenders lasso, baseline ridge, baseline" in text
    assert "different evidence" not in text


def test_a_dropped_column_is_named_and_its_cost_shown(compare):
    text = compare(drop=["x"])
    assert "a has the best RMSE" in text and "its lead over b is more than chance" in text
    assert "only one has x" in text


def test_another_split_is_warned_of(compare):
    assert "Conclude nothing from a lead" in compare(split_seed=1)


def test_other_problems_are_refused(compare, make_table):
    assert "differ in the data" in compare(rows=make_table("regression", seed=1), status=2)
    assert not list(Path().glob("*.html"))


def test_another_target_is_refused(compare):
    assert "differ in the --target (x, y)" in compare(target="x", status=2)


def test_other_metrics_are_refused(compare):
    assert "differ in the metric (mae, rmse)" in compare(metric="mae", status=2)


@pytest.mark.parametrize(("aims", "words"), [(1, "follows with"), (2, "no one study is best")])
def test_functions_are_compared_by_their_search(aims, words, read_page):
    def objective(trial):
        return [trial.suggest_float("x", 0, 1)] * aims

    for seed in 0, 1:
        problem = objectives.Function(objective, direction=["maximize"] * aims)
        studies.tune(problem, name=f"seed{seed}", seed=seed, trials=3, progress=False)
    page = read_page(studies.load("seed0").report("both.html", against=[studies.load("seed1")]))
    assert words in page.text and len(page.plots) == 2 * aims


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_studies_with_one_test_file_are_compared_row_by_row(make_table, read_page, metric):
    """The intervals overlap widely, but leaving out a column costs a little on every row."""
    rows, test = make_table("regression", 300), make_table("regression", 400, seed=1)
    rows.y, test.y = (each.y + np.random.default_rng(5).normal(size=len(each)) for each in (rows, test))
    for name, data, drop in ("full", rows, []), ("less", rows[:250], ["kind"]):
        problem = objectives.Table(data, "y", test=test, drop=drop, metric=metric, models="ridge")
        studies.tune(problem, name=name, trials=1, workers=0, progress=False)
    full, less = (studies.load(name).verdict for name in ("full", "less"))
    assert max(full.interval[0], less.interval[0]) < min(full.interval[1], less.interval[1])
    text = read_page(studies.load("less").report("both.html", against=["full"])).text
    assert with_interval(full.score, full.interval) + ", and its lead over less is more than chance" in text
    assert "different evidence" not in text


def test_bandits_are_compared_episode_by_episode(read_page):
    for name in "ucb", "thompson":
        problem = objectives.Bandit([0.1, 0.3], steps=100, episodes=64, policies=[name])
        studies.tune(problem, name=name, trials=2, progress=False)
    assert "on the same evidence" in read_page(studies.load("ucb").report("b.html", against="thompson")).text


def test_other_rows_with_the_same_labels_are_not_paired(make_table, read_page):
    for seed in 1, 2:
        test = make_table(rows=400, seed=seed).sort_values("y").groupby("y").head(100)
        problem = objectives.Table(make_table(), "y", test=test, models="ridge")
        studies.tune(problem, name=f"s{seed}", trials=1, workers=0, progress=False)
    text = read_page(studies.load("s1").report("both.html", against="s2")).text
    assert "different evidence" in text and "on the same evidence" not in text
