"""Default explanations for adult: their time, and their agreement with scikit-learn and shap.

python benchmarks/explain.py [--models a,b | --storage DATABASE] [--only time|peers]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ADULT = Path(__file__).parents[2] / "shared" / "data" / "tabular" / "adult.csv.gz"
BAKEOFF = str(Path(sys.executable).with_name("bakeoff"))


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def command(*words):
    words = [BAKEOFF, *map(str, words), "--json"]
    return timed(lambda: json.loads(subprocess.run(words, capture_output=True, check=True).stdout))


def times(storage, data):
    common = ("explain", "adult", "--storage", storage, "--data", data)
    found, seconds = command(*common)
    print(f"bakeoff explain: {seconds:.1f} s; SHAP {found['shap_method']}. {found['method']}")
    print(f"explain again, from the database: {command(*common)[1]:.1f} s")
    row, seconds = command(*common, "--row", 0)
    print(f"explain --row 0: {seconds:.1f} s; standard errors up to {row['shap_error']:.4f}")


def peers(storage, data):
    from sklearn.inspection import permutation_importance

    from bakeoff import studies
    from bakeoff.objectives.reading import read_table

    study = studies.load("adult", storage=storage)
    model, table = study.model, read_table(data)
    rows, y = table[model.columns], table["income"]
    problem = study.problem(data)
    found, seconds = timed(lambda: study.explain(data, progress=False))
    print(f"study.explain(): {seconds:.1f} s")
    ours = {each["feature"]: each["importance"] for each in found.importances}
    search, held_out = problem.splits.folds[-1]
    unseen, fitting = timed(lambda: model.__sklearn_clone__().fit(rows.iloc[search], y.iloc[search]))
    theirs, seconds = timed(
        lambda: permutation_importance(
            unseen, rows.iloc[held_out], y.iloc[held_out], scoring="neg_log_loss", n_repeats=3, random_state=0
        )
    )
    print(f"scikit-learn's permutation_importance: {fitting:.1f} s to fit and {seconds:.1f} s to shuffle")
    agreement([ours[name] for name in rows], theirs.importances_mean)

    found = study.explain_row(0, data=data, progress=False)
    values, seconds = timed(lambda: by_shap(model, model.read(rows)[0].matrix, found.scale))
    print(f"shap's PermutationExplainer, row 0, {found.scale}: {seconds:.1f} s with its import")
    agreement([found.shap[feature.column] for feature in model.encoder.features], values)


def by_shap(model, matrix, scale):
    import shap

    from bakeoff.objectives.problems.table.inputs import Inputs

    def predict(rows):
        chance = model.outputs(Inputs(None, rows.astype(np.float32)))[:, 1]
        return np.log(chance / (1 - chance)) if scale.startswith("log odds") else chance

    background = shap.maskers.Independent(matrix, max_samples=1000)
    explainer = shap.PermutationExplainer(predict, background, seed=0)
    return explainer(matrix[:1], max_evals=4 * (2 * matrix.shape[1] + 1), silent=True).values[0]


def agreement(ours, theirs):
    correlation, gap = np.corrcoef(ours, theirs)[0, 1], np.abs(np.subtract(ours, theirs)).max()
    print(f"  correlation {correlation:.4f}; largest gap {gap:.4f}; largest value {np.abs(theirs).max():.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ADULT)
    parser.add_argument("--storage", help="holds a study named adult, with no explanation yet")
    parser.add_argument("--models", help="the families to tune, if not the usual ones")
    parser.add_argument("--only", choices=["time", "peers"])
    given = parser.parse_args()
    from bakeoff import studies

    with tempfile.TemporaryDirectory() as folder:
        storage = Path(folder) / "adult.db"
        if given.storage:
            studies.load("adult", storage=given.storage).copy_to(storage)
        else:
            options = ["--time", "30s", "--storage", storage] + ["--models", given.models] * bool(
                given.models
            )
            command("tune", "table", given.data, "--target", "income", *options)
        print(studies.load("adult", storage=storage).model)
        for name, part in ("time", times), ("peers", peers):
            if given.only in (None, name):
                studies.load("adult", storage=storage).copy_to(fresh := Path(folder) / f"{name}.db")
                part(fresh, given.data)


if __name__ == "__main__":
    main()
