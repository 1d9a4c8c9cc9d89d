from pathlib import Path

import pytest

from bakeoff import objectives, studies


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
    assert "may be chance: use whichever is simpler" in text
    assert "contenders lasso, baseline ridge, baseline" in text
    assert "different evidence" not in text


def test_a_dropped_column_is_named_and_its_cost_shown(compare):
    text = compare(drop=["x"])
    assert "a has the best RMSE" in text and "no other study's interval reaches" in text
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
