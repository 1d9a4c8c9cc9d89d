"""Learn each family's starting points on the development tables, and report them on the held-out ones.

    python benchmarks/learn_starts.py

It screens random changes to each family's default on every development table. For small and for large
tables it then picks, one by one, the change that gains the most per second over those picked so far, and
writes them to the package. Measurements are kept in --results, and a rerun skips what is there.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from features import ratio_table
from race import DATA, HERE, outer_split, read_manifest, read_results

from bakeoff import objectives
from bakeoff.objectives.contender import Run
from bakeoff.objectives.families import learned_starts
from bakeoff.objectives.space import Space

CANDIDATES = {"lightgbm": 30, "kernel_ridge": 12, "catboost": 8, "mlp": 8, "xgboost": 8, "svm": 8}
SWITCHES = [{"pairs": True}, {"crosses": True}, {"pairs": True, "crosses": True}]
LEFT_TO_THE_FAMILY = ("learning_rate", "epochs", "objective", "target_scale", "rsm")
"""These follow a table's size, width or target, which a list of fixed values cannot."""
MAX_STARTS, MIN_GAIN = 4, 0.001
MAX_GAIN = 0.1  # So that no single table decides.
MAX_ROWS, MAX_CLASSES = 10_000, 8


def problems(data, held_out):
    tables = [table for table in read_manifest(data) if table["held_out"] == held_out]
    for table in tables:
        train, _ = outer_split(data, table, 0)
        if table["task"] == "regression" or train[table["target"]].nunique() <= MAX_CLASSES:
            yield (
                table["name"],
                objectives.Table(train[:MAX_ROWS], table["target"], task=table["task"], models="all"),
            )
    if not held_out:
        yield "ratio", objectives.Table(ratio_table(5000, seed=1), "failed", models="all")


def candidates(space, count):
    """The default, its switches for features, and changes to about two thirds of its settings."""
    study, rng = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)), np.random.default_rng(0)
    free = Space({name: each for name, each in space.ranges.items() if name not in LEFT_TO_THE_FAMILY})
    drawn = [free.suggest(study.ask()) for _ in range(count)]
    changes = [
        {
            name: float(f"{value:.2g}") if isinstance(value, float) else value
            for name, value in params.items()
            if rng.random() < 2 / 3
        }
        for params in drawn
    ]
    return [{}, *(SWITCHES if "pairs" in space.ranges else []), *changes]


def measure(tables, changes, results):
    """One row for each table, family and change. `changes` gives those for a family and a table's size."""
    done = set(read_results(results).reindex(columns=["table", "family", "change"]).itertuples(False, None))
    names = []
    for table, problem in tables:
        names.append(table)
        size = learned_starts.size_of(problem.shape)
        for family, change in ((name, each) for name in CANDIDATES for each in changes(name, size)):
            if (table, family, json.dumps(change)) in done:
                continue
            contender, started = problem.contenders[family], time.process_time()
            params = contender.space.nearest(contender.defaults | change)
            loss = contender.evaluate(params, Run(is_screen=True)).value
            row = {"table": table, "size": size, "family": family, "change": json.dumps(change)}
            with results.open("a", encoding="utf-8") as file:
                print(json.dumps(row | {"loss": loss, "seconds": time.process_time() - started}), file=file)
    return read_results(results).query("table in @names")


def over_default(runs, column):
    """Tables by changes."""
    values = runs.pivot_table(index="table", columns="change", values=column)
    return values.div(values["{}"], axis=0)


def pick(runs):
    gains = (-np.log(over_default(runs, "loss"))).clip(upper=MAX_GAIN)
    costs = over_default(runs, "seconds").median().clip(lower=1)
    picked, best = [], gains["{}"]
    while len(picked) < MAX_STARTS:
        added = gains.sub(best, axis=0).clip(lower=0).mean()
        if not (added > MIN_GAIN).any():
            break
        picked.append((added / costs)[added > MIN_GAIN].idxmax())
        best = np.maximum(best, gains[picked[-1]])
    return [json.loads(change) for change in picked]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--results", type=Path, default=HERE / "results" / "starts.jsonl")
    options = parser.parse_args()
    options.results.parent.mkdir(exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    mixed = objectives.Table(ratio_table(5000).assign(kind=list("abcd") * 1250), "x0", models="all")
    tried = {
        family: candidates(mixed.contenders[family].space, count) for family, count in CANDIDATES.items()
    }
    runs = measure(problems(options.data, False), lambda family, _: tried[family], options.results)
    learned = defaultdict(dict)
    for (family, size), each in runs.groupby(["family", "size"]):
        learned[family][size] = pick(each)
    learned_starts.FILE.write_text(json.dumps(learned, indent=1) + "\n", encoding="utf-8")

    def picked_and_random(family, size):
        return [{}, *learned[family][size], *tried[family][-len(learned[family][size]) :]]

    rows = []
    held_out = measure(problems(options.data, True), picked_and_random, options.results)
    for (family, size), each in held_out.groupby(["family", "size"]):
        losses, (default, *changes) = (
            over_default(each, "loss"),
            map(json.dumps, picked_and_random(family, size)),
        )
        for kind, part in zip(["learned", "random"], np.array_split(changes, 2), strict=True):
            rows += [(family, kind, loss) for loss in losses[[default, *part]].min(axis=1)]
    print("Held-out tables: the best loss among learned starts, or as many random ones, over the default's")
    summary = pd.DataFrame(rows, columns=["family", "starts", "loss"]).groupby(["family", "starts"]).loss
    print(
        summary.agg(geometric_mean=lambda each: np.exp(np.log(each).mean()), median="median")
        .unstack()
        .round(3)
    )


if __name__ == "__main__":
    main()
