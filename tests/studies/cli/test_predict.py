import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import Table, bundle, load_model, registry
from bakeoff.objectives.reading import delimited, text_file


@pytest.fixture(scope="module")
def exported(make_table, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("predict"), make_table()
    table["y"] = pd.cut(table["x"], [-9, 0, 9])
    problem = Table(table, "y", models="ridge")
    study = studies.tune(problem, trials=1, workers=0, progress=False, storage=folder / "b.db")
    return study.export(folder / "model.bakeoff")


@pytest.fixture
def rows(make_table, monkeypatch):
    """In a file of many blocks."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(text_file, "START_BYTES", 1000)
    table = make_table(seed=1).drop(columns="y").assign(**{"no, long": [f"{row:04}" for row in range(200)]})
    table.to_csv("new.csv", index=False)
    return table


def test_a_file_is_predicted_in_parts_as_its_frame_is(exported, rows, cli):
    model = load_model(exported)
    parts = list(model.stream("new.csv"))
    assert len(parts) > 2 and parts[-1].progress == 1
    expected = model.predictions(rows).table
    pd.testing.assert_frame_equal(model.predictions("new.csv").table, expected)
    assert set(expected["prediction"]) == {pd.Interval(-9, 0), pd.Interval(0, 9)}

    printed = cli("predict", exported, "new.csv", "--keep", "no, long", "--keep", "kind")
    table = pd.read_csv(io.StringIO(printed.out), dtype={"no, long": str})
    assert table.iloc[:, :2].to_numpy().tolist() == rows[["no, long", "kind"]].to_numpy().tolist()
    assert table.iloc[:, -1].tolist() == pytest.approx(expected.iloc[:, -1].tolist())
    assert not printed.err
    assert len(json.loads(cli("predict", exported, "new.csv", "--json").out)) == 200


def test_notes_count_all_parts_and_drift_takes_one_line(exported, rows, cli):
    rows.assign(x=rows["x"] + 3, kind=rows["kind"].mask(rows.index % 50 == 0)).to_csv("new.csv", index=False)
    gaps, drift = cli("predict", exported, "new.csv", "-o", "out.parquet").err.splitlines()
    assert gaps.startswith("kind: 4 rows with a gap")
    assert drift.startswith("Far from the tuning rows") and drift.endswith(": x.")
    assert len(pd.read_parquet("out.parquet")) == 200


def test_a_late_mistake_is_named_and_leaves_the_old_output(exported, rows, cli):
    rows.assign(x=[*rows["x"][:-1], "tall"]).to_csv("new.csv", index=False)
    Path("out.csv").write_text("old")
    assert "'tall' on line 201" in cli("predict", exported, "new.csv", "-o", "out.csv", status=2).err
    assert Path("out.csv").read_text() == "old"


def test_results_can_be_changed_in_place_and_transform_feeds_the_members(exported, rows):
    model = load_model(exported)
    probabilities, matrix = model.predict_proba(rows), model.transform(rows)
    assert model.members[0].outputs(matrix) == pytest.approx(probabilities)
    assert all(each.flags.writeable for each in (probabilities, matrix, model.predict(rows)))
    alone = np.vstack([model.predict_proba(record) for record in rows[:20].to_dict("records")])
    assert alone == pytest.approx(probabilities[:20], abs=1e-9)


def test_damaged_and_foreign_model_files_are_refused(exported, rows, cli):
    whole = exported.read_bytes()
    middle = len(whole) // 2
    state = {"format": 2, "kind": "table", "state": {"members": 7}}
    for content in (
        b"",
        whole[:middle],
        whole[:100] + bytes(9) + whole[109:],
        pickle.dumps({}),
        bundle.pack(state),
        bundle.pack([]),
    ):
        Path("bad.bakeoff").write_bytes(content)
        assert "bad.bakeoff is not a bakeoff model" in cli("predict", "bad.bakeoff", "new.csv", status=2).err


@pytest.mark.slow
def test_predicting_imports_nothing_that_only_tuning_needs(exported, rows):
    entries = [*registry.PREDICTORS.values(), *registry.MODELS.values()]
    script = f"""
import sys
from bakeoff.objectives import registry
from bakeoff.studies.cli.main import run
assert not run(["predict", {str(exported)!r}, "new.csv", "-o", "out.csv"])
[registry.load(entry) for entry in {entries}]
sys.exit(str(sys.modules.keys() & {{"optuna", "sqlalchemy", "plotly", "numba", "shap"}} or "") or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_row_of_gaps_gets_a_prediction_and_an_empty_line_none(exported, cli):
    Path("new.csv").write_text("x,kind,noise,\n1,male,0,\n,,,\n\n2,male,0,\n,,,\n")
    printed = cli("predict", exported, "new.csv")
    assert len(printed.out.splitlines()) == 4
