"""Time and size of reports on 10,000 trials, beside Optuna's own plots: python benchmarks/report.py"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution
from sklearn.datasets import load_diabetes

from bakeoff import objectives, studies
from bakeoff.storage.optuna_adapter import trials
from bakeoff.studies.search import spaces

OPTUNA_PLOTS = """
import sys, optuna, optuna.visualization as v
study = optuna.load_study(study_name="function/bowl", storage="sqlite:///bakeoff.db")
plots = [v.plot_optimization_history(study), v.plot_param_importances(study),
         v.plot_slice(study, list("abcdef")), v.plot_contour(study, list("ab")),
         v.plot_parallel_coordinate(study, list("abcdef"))]
with open("optuna.html", "w", encoding="utf-8") as page:
    page.writelines(plot.to_html(full_html=False, include_plotlyjs=not at) for at, plot in enumerate(plots))
"""


def bowl(trial):
    return sum(trial.suggest_float(name, 0, 1) ** 2 for name in "abcdefghij")


def two_bowls(trial):
    return bowl(trial), bowl(trial)


def fill(study, total):
    """Add made-up trials with five steps each: running so many real ones would take hours."""
    rng, record, history = np.random.default_rng(0), study.stored.record, study.stored.history()
    tracks = [track for track in history.tracks.values() if track.finished and track.finished[0].params]
    sampler = optuna.samplers.RandomSampler(0)

    def add(connection):
        for count in range(total - history.started):
            track = tracks[count % len(tracks)]
            first, number = track.finished[0], len(track.finished) + count // len(tracks)
            ranges = spaces.from_spec(record.spec, track.name) or first.distributions
            trial = trials.begin(connection, record.optuna_ids[track.name], number, waiting=None)
            shares = [rng.random()]
            for name, values in ranges.items():
                drawn = values.to_internal_repr(sampler.sample_independent(None, trial, name, values))
                trials.add_param(connection, trial._trial_id, name, drawn, values)
                if not isinstance(values, CategoricalDistribution):
                    shares.append((drawn - values.low) / (values.high - values.low))
            trial.values = [value * (1 + np.mean(shares) + 0.05 * rng.random()) for value in first.values]
            trial.intermediate_values = dict(enumerate(rng.random(5).tolist()))
            trial.state, trial.datetime_complete = optuna.trial.TrialState.COMPLETE, datetime.now()
            trials.save(connection, trial)

    study.stored.database.write(add)


def measure(label, command, page):
    before, started = os.times(), time.monotonic()
    subprocess.run([sys.executable, "-c", *command], check=True, capture_output=True)
    seconds, cpu = time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4])
    print(
        f"{label:<28}{seconds:7.1f} s{cpu:7.1f} s of CPU{Path(page).stat().st_size / 1e6:7.1f} MB", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--folder", help="Keep the studies and pages here, and use them again.")
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="Leave out Optuna's page.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(options.folder or scratch)
        problems = {
            "table": objectives.Table(
                load_diabetes(as_frame=True).frame, "target", models=["lightgbm", "ridge", "svm"]
            ),
            "function": objectives.Function(bowl),
            "pareto": objectives.Function(two_bowls, direction=["minimize", "maximize"]),
        }
        for name in problems.keys() - studies.names(storage="bakeoff.db"):
            study = studies.tune(
                problems[name], name=name, storage="bakeoff.db", trials=8, workers=0, progress=False
            )
            if name == "table":
                study.explain(progress=False)
            fill(study, options.trials)
        command = "from bakeoff.studies.cli.main import main; main()"
        for name in problems:
            measure(
                f"bakeoff report {name}", [command, "report", name, "--storage", "bakeoff.db"], f"{name}.html"
            )
        if options.peer:
            measure("Optuna's plots of function", [OPTUNA_PLOTS], "optuna.html")


if __name__ == "__main__":
    main()
