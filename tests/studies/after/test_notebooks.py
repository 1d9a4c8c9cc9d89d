import ast
import re
from pathlib import Path

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import InputError, keywords

ROOT = Path(__file__).parents[3]
MARKUP = "<img src=x> $a$"


@pytest.fixture
def in_python(monkeypatch):
    monkeypatch.setattr(keywords, "speaks_of_flags", False)


def test_each_result_shows_as_a_table_and_keeps_text_as_text(tuned_on, rows_of):
    table, new = (rows_of("binary", seed=seed).rename(columns={"x": MARKUP}) for seed in range(2))
    study = tuned_on(table=table)
    test = objectives.ab_test(table.assign(arm=table["kind"] + MARKUP), arm="arm", outcome=MARKUP)
    results = [
        study.explain(progress=False),
        study.explain_row(0, progress=False),
        study.score(new, by=MARKUP),
    ]
    for result in study, study.verdict, test, *results:
        assert "<table>" in result._repr_html_() and "<img" not in result._repr_html_()
        assert len(repr(result)) < 500


@pytest.mark.slow
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_every_figure_of_the_report_is_a_plotly_figure(task, tuned_on):
    study = tuned_on(task, models="ridge,lasso", trials=4)
    study.explain(progress=False)
    panels = study._panels()
    assert {"Contenders", "Permutation importance"} <= set(study.plots)
    from bakeoff.studies.report.figures import figure

    assert all(figure(panels, name).data for name in panels)
    assert study.plot("contenders").data[0].x[0] == study.verdict.contenders[0].score
    with pytest.raises(InputError, match="could be any of these"):
        study.plot("search")


def test_messages_name_keywords_in_python_and_flags_in_the_command(in_python, tuned_on, cli):
    with pytest.raises(InputError, match=r"^min_precision= goes with metric=\"recall\""):
        tuned_on(min_precision=0.9, metric="f1")
    words = "tune", "table", "study.csv", "--target", "y", "--min-precision", 0.9, "--metric", "f1"
    assert "--min-precision goes with --metric recall" in cli(*words, status=2).err


@pytest.mark.parametrize(
    "message",
    ["Run: bakeoff resume a --time 5m.", "There is no column '--time'.", "It took --lr and a--time."],
)
def test_a_command_and_a_user_s_own_words_stay(message):
    assert keywords.in_python_terms(message) == message


@pytest.mark.slow
def test_no_error_outside_the_command_line_keeps_a_flag():
    of_the_command_alone = {"--json", "--host", "--port", "--writable", "--yes", "--help", "--output"}
    left = set()
    for file in [*ROOT.glob("objectives/**/*.py"), *ROOT.glob("studies/**/*.py")]:
        calls = (each for each in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(each, ast.Call))
        for call in (each for each in calls if getattr(each.func, "id", "") == "InputError"):
            parts = [each.value for each in ast.walk(call) if isinstance(getattr(each, "value", 0), str)]
            if "cli" not in file.parts and "bakeoff " not in (message := " ".join(parts)):
                left |= set(re.findall(r"(?<!\S)--[a-z][a-z-]+", keywords.in_python_terms(message)))
    assert left <= of_the_command_alone


def test_an_interrupted_call_says_how_to_go_on_in_python(in_python, rows_of, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    rows_of("binary").to_csv("rows.csv", index=False)
    with pytest.raises(KeyboardInterrupt):
        studies.tune(objectives.Table("rows.csv", "y", models="ridge"), trials=3, callbacks=[interrupt])
    assert "studies.load('rows').resume()" in capsys.readouterr().err


@pytest.mark.slow
def test_the_example_notebook_runs_and_its_progress_is_one_line():
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples/after_the_verdict.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert kinds.count("text/html") >= 5 and "application/vnd.plotly.v1+json" in kinds
    assert "Searching" not in "".join(output.get("text", "") for output in outputs)
