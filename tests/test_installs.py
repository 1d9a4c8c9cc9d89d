"""The wheel in the environments that `.ci/installs` makes, outside the checkout."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest

from bakeoff import studies

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def run(environment, program, *words):
    if not (folder := os.environ.get("BAKEOFF_TEST_INSTALLS")):
        pytest.skip("BAKEOFF_TEST_INSTALLS names no folder made by .ci/installs")
    command = [Path(folder, environment, "bin", program), *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    assert not re.search(r"\w+Warning|site-packages|\[(Warning|Info)\]|WARNING", done.stdout + done.stderr)
    return done.stdout


def package_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_all_that_is_imported_is_declared_with_a_lower_bound():
    declared = [*PROJECT["dependencies"], *sum(PROJECT["optional-dependencies"].values(), [])]  # noqa: RUF017
    assert [each for each in declared if ">=" not in each] == []
    imported = set()
    for folder in ("algorithms", "objectives", "storage", "studies"):
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    names, providers = set(map(package_name, declared)), metadata.packages_distributions()
    installed = (imported - sys.stdlib_module_names) & providers.keys()
    assert [each for each in installed if names.isdisjoint(map(package_name, providers[each]))] == []


def test_the_default_install_leaves_xgboost_as_it_finds_it():
    assert not {"xgboost", "xgboost-cpu"} & set(map(package_name, PROJECT["dependencies"]))


@pytest.mark.slow
@pytest.mark.parametrize("environment", ["oldest", "newest"])
def test_the_demo_prints_only_our_own_lines(environment):
    assert "expect RMSE" in run(environment, "bakeoff", "demo", "--time", "8s")
    assert "Plotly" in Path("bakeoff-demo/report.html").read_text(encoding="utf-8")
    assert "regret" in run(environment, "bakeoff", "tune", "bandit", "--arms", "0.1,0.5", "--trials", 2)


@pytest.mark.slow
def test_installing_beside_old_packages_upgrades_none():
    program = "from importlib.metadata import *; print(*(f'{d.name}=={d.version}' for d in distributions()))"
    now = run("oldest", "python", "-c", program).lower().replace("_", "-").split()
    before = Path(os.environ["BAKEOFF_TEST_INSTALLS"], "before.txt").read_text().split()
    assert set(before) <= set(now)


@pytest.mark.slow
def test_studies_begun_on_the_oldest_go_on_and_predict_the_same_on_the_newest(make_table):
    make_table(rows=300).to_csv("t.csv", index=False)
    shutil.copy(ROOT / "examples" / "objective.py", ".")
    models = "--models", "lightgbm,xgboost,lasso,ridge,mlp,svm,extra_trees"
    run(
        "oldest", "bakeoff", "tune", "table", "t.csv", "--target", "y", *models, "--trials", 8, "--workers", 0
    )
    run("oldest", "bakeoff", "tune", "function", "objective.py:objective", "--name", "f", "--trials", 2)
    for environment in ("oldest", "newest"):
        run(environment, "bakeoff", "predict", "t", "t.csv", "-o", f"{environment}.csv")
    pd.testing.assert_frame_equal(pd.read_csv("oldest.csv"), pd.read_csv("newest.csv"), atol=1e-6, rtol=0)
    for name, total in (("t", 16), ("f", 4)):
        shown = json.loads(run("newest", "bakeoff", "resume", name, "--trials", total, "--json"))
        assert shown["trials"]["complete"] + shown["trials"]["pruned"] == total


@pytest.mark.slow
def test_the_text_extra_alone_knows_words_that_the_table_lacks(hub):
    praise = ["wonderful", "excellent", "great", "superb", "fantastic", "delightful"]
    blame = ["terrible", "awful", "miserable", "disappointing", "dreadful", "poor"]
    things = ["food", "room", "welcome", "view", "breakfast"]
    rows = [(f"The {thing} was really {word}", word in praise) for thing in things for word in praise + blame]
    pd.DataFrame(rows, columns=["text", "y"]).to_csv("hotel.csv", index=False)
    Path("new.csv").write_text("text\nThe service was marvellous\nThe service was horrible\n")
    options = ["--target", "y", "--text", "text", "--models", "ridge", "--trials", 2]
    run("text", "bakeoff", "tune", "table", "hotel.csv", *options)
    assert studies.load("hotel").model.encoder.embedded
    run("text", "bakeoff", "predict", "hotel", "new.csv", "-o", "predicted.csv")
    assert pd.read_csv("predicted.csv")["prediction"].tolist() == [True, False]


@pytest.mark.slow
def test_a_model_is_served_with_the_few_packages_that_the_manual_lists(cli, make_table):
    (table := make_table()).to_csv("t.csv", index=False)
    models = "--models", "lightgbm,ridge,mlp,svm,extra_trees"
    cli("tune", "table", "t.csv", "--target", "y", *models, "--trials", 6, "--workers", 0)
    cli("export", "t")
    program = (
        "from importlib.util import find_spec\n"
        "from bakeoff import objectives\n"
        "assert not any(map(find_spec, ['optuna', 'sqlalchemy', 'plotly', 'numba', 'shap']))\n"
        f"print(objectives.load_model('t.bakeoff').predict_proba({table.dropna().iloc[0].to_dict()})[0, 1])"
    )
    expected = studies.load("t").model.predict_proba(table.dropna().head(1))[0, 1]
    assert float(run("serving", "python", "-c", program)) == pytest.approx(expected, abs=1e-6)
