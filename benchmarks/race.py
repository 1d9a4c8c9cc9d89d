"""The best model per second: bakeoff against five peers on every public table, on one core each.

    python benchmarks/race.py

The peers' results are stored in race_peers.jsonl, so this runs bakeoff alone and then compares.
Each result is appended as it arrives, and a rerun skips what is there.
To run a peer again, delete its lines and name it: --tools autogluon --peer-python PEERS/bin/python
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data" / "tabular"
PEER_RESULTS = HERE / "race_peers.jsonl"
OURS = "bakeoff"
RELEASES = ["0.1.0", "0.2.0"]
PEERS = [*RELEASES, "autogluon", "catboost", "flaml", "optuna_script"]
BOOSTERS = ("lightgbm", "xgboost", "catboost")
KEY = ["table", "split", "budget", "tool"]
BLOCKS = 20


def read_manifest(data):
    """Every third table is held out: it is reported, and no default is ever chosen on it."""
    tables = json.loads((data / "manifest.json").read_text())
    return [
        table | {"name": table["file"].split(".")[0], "held_out": index % 3 == 2}
        for index, table in enumerate(tables)
    ]


def outer_split(data, table, split):
    rows = pd.read_csv(data / table["file"], sep=table["sep"], na_values=table["na_values"])
    rows = rows.drop(columns=table["drop"])
    labels = None
    if table["task"] != "regression":
        labels = rows[table["target"]] = rows[table["target"]].astype(str).str.strip()
    return train_test_split(rows, test_size=0.25, random_state=split, stratify=labels)


def outer_loss(truth, predictions, task):
    if task == "regression":
        return float(np.sqrt(np.mean((truth.to_numpy() - predictions["prediction"].to_numpy()) ** 2)))
    given = [predictions.at[row, f"probability_{label}"] for row, label in enumerate(truth)]
    return float(-np.log(np.clip(given, 1e-15, 1)).mean())


def block_losses(truth, predictions, task):
    """The mean squared error or log loss of each twentieth of the rows, to pair two tools by."""
    power = 2 if task == "regression" else 1
    blocks = (slice(start, None, BLOCKS) for start in range(BLOCKS))
    losses = (outer_loss(truth[rows], predictions[rows].reset_index(), task) ** power for rows in blocks)
    return [float(f"{loss:.5g}") for loss in losses]


def run_tool(tool, table, split, budget, options):
    train, test = outer_split(options.data, table, split)
    truth, task = test.pop(table["target"]), table["task"]
    core = ",".join(map(str, sorted(os.sched_getaffinity(0))[: options.cores]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)

        def call(*words):
            done = subprocess.run(["taskset", "-c", core, *words], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{tool} failed on {table['name']}:\n{done.stderr[-2000:]}")
            return done.stdout

        if tool in (OURS, *RELEASES):
            python = options.release_python if tool in RELEASES else Path(sys.executable)
            command = python.absolute().with_name("bakeoff")
            settings = ["--target", table["target"], "--task", task, "--time", f"{budget}s", "--json"]
            settings += ["--shuffle"] if tool == OURS else []  # The outer rows are random ones.
            started = time.monotonic()
            verdict = json.loads(call(command, "tune", "table", "train.csv", *settings))
            facts = {
                "seconds": time.monotonic() - started,
                "claimed": verdict["score"],
                "interval": verdict["interval"],
                "winner": verdict["winner"],
                "trials": {row["name"]: row["trials"] for row in verdict["contenders"] if row["trials"]},
            }
            call(command, "predict", "train", "test.csv", "-o", "predictions.csv")
        else:
            script = HERE / "race_peers.py"
            call(options.peer_python.absolute(), script, tool, json.dumps(table), str(budget))
            facts = json.loads((folder / "facts.json").read_text())
            if not (folder / "predictions.csv").exists():
                return {"loss": None, **facts}
        predictions = pd.read_csv(folder / "predictions.csv")
    blocks = block_losses(truth, predictions, task)
    if tool == OURS:  # Its claim is for rows that it has not met.
        is_new = ~pd.concat([train[test.columns], test]).duplicated().to_numpy()[len(train) :]
        if is_new.mean() > 0.5:  # Otherwise rows are equal by chance, as they are in the sealed ones.
            unmet = truth[is_new], predictions[is_new].reset_index(), task
            facts |= {"loss_on_unmet": outer_loss(*unmet), "blocks_of_unmet": block_losses(*unmet)}
    return {"loss": outer_loss(truth, predictions, task), **facts, "blocks": blocks}


def noise(runs, task):
    """Two standard errors of our loss over the best peer's, from the blocks of rows that they share."""
    paired = runs.dropna(subset="blocks").sort_values("loss")
    ours, peers = paired[paired.tool == OURS], paired[paired.tool != OURS]
    if ours.empty or peers.empty:
        return np.nan
    first, second = (np.array(each.blocks.iloc[0]) for each in (ours, peers))
    error = np.std(first / first.mean() - second / second.mean(), ddof=1) / np.sqrt(BLOCKS)
    return error if task == "regression" else 2 * error  # A root halves a relative error.


def is_consistent(run, task, loss, blocks):
    """Whether the claim's interval, widened by the outer loss's own standard error, holds that loss."""
    if not run.interval or np.isnan(loss):
        return np.nan
    error = np.std(blocks, ddof=1) / np.sqrt(BLOCKS)
    error /= 2 * loss if task == "regression" else 1
    end = run.interval[int(loss > run.claimed)]
    return float(abs(loss - run.claimed) <= np.hypot(end - run.claimed, 1.96 * error))


def compare(ours, peers, tasks):
    """For each table and split, our loss over each peer's, and what else we recorded."""
    rows = {}
    for run in ours.itertuples():
        rivals = peers[(peers.table == run.table) & (peers.split == run.split)].dropna(subset="loss")
        both = pd.concat([ours.loc[[run.Index]], rivals])
        rows[run.table, run.split] = {
            **dict(zip(rivals.tool, run.loss / rivals.loss, strict=True)),
            "best peer": run.loss / rivals.loss.min(),
            "noise": noise(both, tasks[run.table]),
            "claimed/outer": run.claimed / run.loss,
            "covered": float(run.interval[0] <= run.loss <= run.interval[1]) if run.interval else np.nan,
            "consistent": is_consistent(run, tasks[run.table], run.loss, run.blocks),
            "on unmet rows": is_consistent(run, tasks[run.table], run.loss_on_unmet, run.blocks_of_unmet),
            "trials": sum(run.trials.values()),
            "boosters'": sum(run.trials.get(name, 0) for name in BOOSTERS),
            "seconds": run.seconds,
        }
    columns = [peer for peer in PEERS if peer in set(peers.tool)]
    frame = pd.DataFrame.from_dict(rows, orient="index")
    return frame.reindex(columns=[*columns, *frame.columns.difference(columns, sort=False)])


def summarise(results, tables, peer_budget):
    tasks = {table["name"]: table["task"] for table in tables}
    held_out = [table["name"] for table in tables if table["held_out"]]
    results = results[results.table.isin(tasks)]
    peers = results[(results.tool != OURS) & (results.budget == peer_budget)]
    for budget, ours in results[results.tool == OURS].groupby("budget"):
        frame = compare(ours, peers, tasks)
        is_held_out = frame.index.get_level_values(0).isin(held_out)
        print(f"\nOur loss at {budget} s over each peer's at {peer_budget} s")
        for title, rows in (("Development", frame[~is_held_out]), ("Held-out", frame[is_held_out])):
            print(f"\n{title} tables\n{rows.round(3).to_string()}" if len(rows) else "", end="")
        ratios = frame[[*frame.columns.intersection(PEERS), "best peer", "claimed/outer"]]
        for title, rows in (
            ("all", ratios),
            ("development", ratios[~is_held_out]),
            ("held out", ratios[is_held_out]),
        ):
            summary = {
                "geometric mean": np.exp(np.log(rows).mean()),
                "median": rows.median(),
                "races": rows.count(),
            }
            print(f"\n\n{pd.DataFrame(summary).T.round(3).rename_axis(columns=title).to_string()}", end="")
        behind = frame[frame["best peer"] > 1.02 + frame["noise"].fillna(0)].index.get_level_values(0)
        print(f"\n\nOver 2% behind the best peer, beyond the noise: {', '.join(behind.unique()) or 'none'}")


def read_results(*paths):
    lines = [line for path in paths if path.exists() for line in path.read_text().splitlines()]
    return pd.DataFrame(map(json.loads, lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument(
        "--tools", nargs="*", default=[OURS], choices=[OURS, *PEERS], help="none: only compare"
    )
    parser.add_argument("--tables", nargs="+", default=[""], help="the starts of their names")
    parser.add_argument("--only", choices=["development", "held-out"])
    parser.add_argument("--splits", nargs="+", type=int, default=[0])
    parser.add_argument("--seconds", nargs="+", type=int, default=[30])
    parser.add_argument("--cores", type=int, default=1, help="give other --results for each number")
    parser.add_argument("--peer-seconds", type=int, default=30, help="the peers' budget to compare with")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "race.jsonl")
    parser.add_argument("--peer-results", type=Path, default=PEER_RESULTS)
    parser.add_argument("--peer-python", type=Path, default=Path("peers/bin/python"))
    parser.add_argument("--release-python", type=Path, default=Path("release/bin/python"))
    options = parser.parse_args()

    tables = [
        table
        for table in read_manifest(options.data)
        if table["name"].startswith(tuple(options.tables))
        and options.only in (None, "held-out" if table["held_out"] else "development")
    ]
    options.results.parent.mkdir(exist_ok=True)
    files = options.results, options.peer_results
    done = set(read_results(*files).reindex(columns=KEY).itertuples(index=False, name=None))
    for split, table, budget, tool in itertools.product(
        options.splits, tables, options.seconds, options.tools
    ):
        key = (table["name"], split, budget, tool)
        if key not in done:
            outcome = run_tool(tool, table, split, budget, options)
            with (options.results if tool == OURS else options.peer_results).open("a") as file:
                print(json.dumps(dict(zip(KEY, key, strict=True)) | outcome), file=file)
            print(*key, f"loss {outcome['loss']} in {outcome['seconds']:.0f} s", file=sys.stderr)
    summarise(read_results(*files), tables, options.peer_seconds)


if __name__ == "__main__":
    main()
