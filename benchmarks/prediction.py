"""How quickly a shipped model predicts: one row, a wide row, a million rows, and the command's start.

Run: python benchmarks/prediction.py [row wide million start] [--seconds 30] [--peers PYTHON] [--keep FOLDER]

`--peers` names a Python that has AutoGluon. Fitted models are kept in `--keep`, and used again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "tabular"
TARGETS = {"adult": "income", "ames_housing": "SalePrice"}
COMMAND = Path(sys.executable).with_name("bakeoff")


def read(name):
    table = pd.read_csv(DATA / f"{name}.csv.gz", na_values=["?", " ?"])
    return table.drop(columns=[TARGETS[name], "Order", "PID"], errors="ignore"), table[TARGETS[name]]


def milliseconds(function, rows, count=100):
    """The median over different rows, after a first call."""
    times = []
    for row in rows[: count + 1]:
        start = time.perf_counter()
        function(row)
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times[1:])


def single_rows(x):
    return [x.iloc[[at]].copy() for at in range(101)]


def scorer(model):
    return getattr(model, "predict_proba", model.predict)


def tuned(given, name, make_table, models=None):
    """The default race for `--seconds`, or one family's defaults."""
    from bakeoff import objectives, studies

    path = given.keep / f"{name}-{models or 'default'}.bakeoff"
    if not path.exists():
        x, y = make_table()
        problem = objectives.Table(x.assign(label=y), "label", models=models)
        budget = {"trials": 1} if models else {"time": given.seconds}
        storage = given.keep / "studies.db"
        studies.tune(problem, name=path.stem, storage=storage, workers=0, progress=False, **budget).export(
            path
        )
    return objectives.load_model(path), path


def row(given):
    from lightgbm import LGBMClassifier, LGBMRegressor

    for name in TARGETS:
        x, y = read(name)
        typed = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
        peer = (LGBMRegressor if y.dtype.kind in "if" else LGBMClassifier)(verbosity=-1, n_jobs=1).fit(
            typed, y
        )
        models = [tuned(given, name, lambda name=name: read(name), each)[0] for each in ("lightgbm", None)]
        theirs = milliseconds(scorer(peer), single_rows(typed))
        print(f"{name}: {type(peer).__name__} {theirs:.2f} ms")
        for model in models:
            frame = milliseconds(scorer(model), single_rows(x))
            record = milliseconds(scorer(model), x[:101].to_dict("records"))
            fits = sum(len(member.predictors) for member in model.members)
            print(
                f"  {model!r}, {fits} fits: frame {frame:.2f} ms ({frame / theirs:.2f}), dict {record:.2f} ms"
            )
        if given.peers:
            options = ["--seconds", str(given.seconds), "--keep", given.keep, "--table", name]
            subprocess.run([given.peers, __file__, "autogluon", *options], check=True)


def autogluon(given):
    """Runs in the peers' Python, at AutoGluon's default preset, with its models held in memory."""
    from autogluon.tabular import TabularPredictor

    (x, y), path = read(given.table), given.keep / f"autogluon-{given.table}"
    if not path.exists():
        predictor = TabularPredictor("label", path=str(path), verbosity=0)
        predictor.fit(x.assign(label=y), time_limit=given.seconds, num_cpus=1)
    model = TabularPredictor.load(str(path))
    model.persist()
    predict = model.predict if model.problem_type == "regression" else model.predict_proba
    print(f"  AutoGluon, {model.model_best}: {milliseconds(predict, single_rows(x), 30):.1f} ms")


def wide(given):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 5000))).add_prefix("x")
    for family in ("lightgbm", "ridge"):
        model, _ = tuned(given, "wide", lambda: (x, x["x0"] + x["x1"]), family)
        frame, record = (
            milliseconds(model.predict, rows, 20) for rows in (single_rows(x), x.to_dict("records"))
        )
        print(f"5,000 columns, {model!r}: frame {frame:.1f} ms, dict {record:.1f} ms")


def run(*command):
    """Wall seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def million(given):
    (x, _), (model, path) = read("adult"), tuned(given, "adult", lambda: read("adult"), "lightgbm")
    rows, text = x.sample(1_000_000, replace=True, random_state=0), x[:25_000].to_csv(index=False)
    matrix = model.transform(rows)
    for title, function in {
        "members alone": lambda: [member.outputs(matrix) for member in model.members],
        "predict_proba": lambda: model.predict_proba(rows),
    }.items():
        start = time.perf_counter()
        function()
        print(f"1,000,000 rows, {title}: {time.perf_counter() - start:.1f} s")
    for count in (250_000, 1_000_000):
        header, body = text.split("\n", 1)
        (file := given.keep / "rows.csv").write_text(
            f"{header}\n{body * (count // 25_000)}", encoding="utf-8"
        )
        probe = [sys.executable, __file__, "command", "--table", f"{path}", "--keep", given.keep]
        print(f"{count:,} rows, bakeoff predict: {subprocess.check_output(probe, text=True)}", end="")
        file.unlink()


def command(given):
    """From a small process, since a child's peak starts at its parent's memory."""
    seconds, peak = run(
        COMMAND, "predict", given.table, given.keep / "rows.csv", "-o", given.keep / "out.csv"
    )
    print(f"{seconds:.1f} s, {peak:.0f} MB")


def start(given):
    read("adult")[0][:10].to_csv(file := given.keep / "ten.csv", index=False)
    paths = [tuned(given, "adult", lambda: read("adult"), each)[1] for each in ("lightgbm", None)]
    commands = {"import lightgbm, pandas": [sys.executable, "-c", "import lightgbm, pandas"]}
    commands |= {f"predict {path.name}": [COMMAND, "predict", path, file] for path in paths}
    commands["predict by the study's name"] = [
        COMMAND,
        "predict",
        paths[0].stem,
        file,
        "--storage",
        given.keep / "studies.db",
    ]
    times = np.median([[run(*each)[0] for each in commands.values()] for _ in range(3)], axis=0)
    for title, seconds in zip(commands, times, strict=True):
        print(f"{title}: {seconds:.2f} s ({seconds / times[0]:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["row", "wide", "million", "start"])
    parser.add_argument("--seconds", type=float, default=30, help="for each race and each fit of AutoGluon")
    parser.add_argument("--peers")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--table", help=argparse.SUPPRESS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        given.keep = given.keep or Path(folder)
        given.keep.mkdir(exist_ok=True)
        for case in given.cases:
            globals()[case](given)


if __name__ == "__main__":
    main()
