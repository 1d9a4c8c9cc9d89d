import json
import shutil
from pathlib import Path

import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from bakeoff import objectives, studies
from bakeoff.objectives.problems.table.explainer import TableExplainer
from bakeoff.studies.results.explaining import can_explain, stored_explanation

HOSTILE = "<img src=x onerror=alert(1)> [bold]x"


def tuned(problem, name="rows", trials=3):
    return studies.tune(problem, name=name, trials=trials, workers=0, progress=False)


@pytest.fixture
def table(make_table):
    return make_table().rename(columns={"x": HOSTILE})


@pytest.fixture
def study(table):
    table.to_csv("rows.csv", index=False)
    tuned(objectives.Table("rows.csv", "y", models=["ridge"]))
    return studies.load("rows")


def test_an_explanation_is_stored_needs_no_data_again_and_goes_with_its_verdict(study):
    assert can_explain(study.stored)
    assert stored_explanation(study.stored) is None
    first = study.explain()
    Path("rows.csv").rename("moved.csv")
    assert studies.load("rows").explain() == stored_explanation(study.stored) == first
    assert len(study.verdicts) == 1
    with pytest.raises(objectives.InputError, match="is gone"):
        study.explain(time="10m")
    assert study.explain("moved.csv", time="10m").seconds == stored_explanation(study.stored).seconds == 600
    study.resume(data="moved.csv", trials=5, workers=0, progress=False)
    assert stored_explanation(study.stored) is None


def test_an_explanation_overtaken_by_a_new_verdict_is_not_stored(study, monkeypatch):
    overall = TableExplainer.overall

    def overtaken(*given):
        studies.load("rows").resume(trials=5, workers=0, progress=False)
        return overall(*given)

    monkeypatch.setattr(TableExplainer, "overall", overtaken)
    assert study.explain().importances
    assert stored_explanation(study.stored) is None


def test_drop_column_importance_joins_what_is_stored(study):
    assert study.explain().drop_column is None
    found = study.explain(drop_column=True)
    assert found.drop_column[0]["feature"] == HOSTILE
    assert [each["title"] for each in found.findings[:2]] == [
        "Permutation importance",
        "Drop-column importance",
    ]
    assert study.explain(time="10m").drop_column == found.drop_column


def test_changed_data_is_refused_by_name(study, table):
    with pytest.raises(objectives.InputError, match=r"changed: the data \(noise\)"):
        study.explain(table.assign(noise=table["noise"] + 1))


def test_a_users_pipeline_is_explained_from_the_database_and_the_data_frame(make_table):
    table = make_table()
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["x"])), LogisticRegression())
    tuned(
        objectives.Table(
            table, "y", models=[objectives.Estimator(pipeline, {"logisticregression__C": [1, 9]})]
        )
    )
    study = studies.load("rows")
    with pytest.raises(objectives.InputError, match="came from memory"):
        study.explain()
    assert [each["feature"] for each in study.explain(table).importances if each["importance"]] == ["x"]
    assert study.explain_row(rows={"x": 3, "kind": "male", "noise": None}, data=table).shap["x"] > 0.3


def test_the_verb_prints_strict_json_and_keeps_progress_apart(study, table, cli):
    ran = cli("explain", "rows", "--json", "-o", "all.html")
    assert set(json.loads(ran.out)["importances"][0]) == {"feature", "importance", "interval"}
    assert "Shuffling" in ran.err
    again = cli("explain", "rows")
    assert HOSTILE in again.out
    assert not again.err

    table.iloc[::-1, ::-1].to_csv("new.csv", index=False, sep=";")
    own = json.loads(cli("explain", "rows", "--row", 199, "--json").out)
    new = json.loads(cli("explain", "rows", "--rows", "new.csv", "--row", 0, "--json").out)
    assert own["base_value"] + sum(own["shap"].values()) == pytest.approx(own["prediction"])
    assert (new["shap"], new["lime"]) == (own["shap"], own["lime"])
    assert "log odds of y = no" in cli("explain", "rows", "--row", 0, "--class", "no", "-o", "row.html").out
    for page, title in ("all.html", "SHAP summary"), ("row.html", "From the base value"):
        text = Path(page).read_text(encoding="utf-8")
        assert title in text
        assert "<img src=x" not in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--row", 0, "--drop-column"], "not one row"),
        (["--class", "yes"], "Name the row"),
        (["--time", "soon"], "positive duration"),
        (["-o", "rows.csv"], "would destroy"),
        (["--rows", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_the_verb_names_mistakes(study, cli, words, message):
    assert message in cli("explain", "rows", *words, status=2).err


def test_a_function_study_gets_one_message_and_its_file_is_not_imported(cli):
    Path("aim.py").write_text("def aim(trial):\n    return trial.suggest_float('x', 0, 1)\n")
    cli("tune", "function", "aim.py:aim", "--name", "aim", "--trials", 2, "--workers", 0)
    Path("aim.py").write_text("raise SystemExit('imported')\n")
    assert not can_explain(studies.load("aim").stored)
    assert "Explanations are for models of tables" in cli("explain", "aim", status=2).err


@pytest.mark.slow
def test_the_pages_draw_offline(study, cli):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    cli("explain", "rows", "-o", "all.html")
    cli("explain", "rows", "--row", 0, "-o", "row.html")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=chromium).new_page(offline=True), []
        page.on("pageerror", lambda error: errors.append(error))
        for name in ("all.html", "row.html"):
            page.goto(Path(name).absolute().as_uri())
            page.locator(".ytick", has_text="<img src=x").first.wait_for(timeout=60_000)
        assert not errors
