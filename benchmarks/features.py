"""Do generated features find what they should, and nothing else?

    python benchmarks/features.py ratio      # A target that rests on the ratio of two of 60 columns.
    python benchmarks/features.py codes      # ROC AUC on amazon_access, whose columns are integer codes.
    python benchmarks/features.py shuffled   # Shuffled labels, with text, pairs and target means on.
    python benchmarks/features.py reviews    # Two tables of reviews, cut to 1,000 rows and whole.

BAKEOFF_EARLIER may name the command of an earlier release, which `reviews` then runs too.
Run the first three on one core, as with taskset -c 0.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import media
import numpy as np
import pandas as pd
import pretrained_peers
from race import DATA, outer_split, read_manifest
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from bakeoff import objectives, studies


def ratio_table(rows, seed=0):
    """Heavy-tailed columns with six common factors. x17 and x41 move together, so alone they say little."""
    rng = np.random.default_rng(seed)
    loadings = 0.4 * rng.normal(size=(6, 60))
    logs = rng.standard_t(5, (rows, 6)) @ loadings + 0.5 * rng.normal(size=(rows, 60))
    hidden = rng.normal(size=rows)
    logs[:, 41] = logs[:, 17] - 0.2 * hidden
    failed = rng.random(rows) < 1 / (1 + np.exp(1.5 - 2.5 * hidden - 0.5 * logs[:, 3]))
    return pd.DataFrame(np.exp(logs)).add_prefix("x").assign(failed=failed.astype(int))


def tuned(folder, name, table, target, **budget):
    problem = objectives.Table(table, target)
    return studies.tune(problem, name=name, storage=folder / "studies.db", progress=False, **budget)


def ratio(folder, options):
    table = ratio_table(25_000)
    for name, rows in {"found": table, "given": table.assign(ratio=table.x17 / table.x41)}.items():
        study = tuned(folder, name, rows[:5000], "failed", time=options.seconds)
        loss = log_loss(rows.failed[5000:], study.model.predict_proba(rows[5000:]))
        page = Path(study.report(folder / f"{name}.html")).read_text(encoding="utf-8")
        is_named = "x17 / x41" in page or "x41 / x17" in page
        print(f"Ratio {name}: log loss {loss:.4f}. The report names the pair: {is_named}.")


def codes(folder, options):
    train, test = outer_split(DATA, public("amazon_access"), 0)
    model = tuned(folder, "codes", train, "ACTION", time=options.seconds).model
    print(f"ROC AUC {roc_auc_score(test.ACTION, model.predict_proba(test)[:, 1]):.4f}")


def shuffled(folder, options):
    """A model that had seen its own labels would also show a search score far better than the baseline's."""
    reviews, _ = outer_split(DATA, public("clothing_reviews"), 0)
    target = "Recommended IND"
    for seed in range(options.repeats):
        rows = reviews.sample(1500, random_state=seed)
        rows[target] = np.random.default_rng(seed).permutation(rows[target])
        summary = tuned(folder, f"shuffled-{seed}", rows, target, time=options.seconds).summary()
        scores = {row["name"]: row["search_score"] for row in summary["contenders"] if row["search_score"]}
        print(
            f"Best search score over the baseline's: {min(scores.values()) / scores['baseline']:.3f}.",
            summary["sentence"],
        )


def reviews(folder, options):
    """Default runs of the command, beside a script with the same frozen encoder."""
    for name in "clothing_reviews", "coffee_reviews":
        table = public(name)
        train, test = outer_split(DATA, table, 0)
        target, is_number = table["target"], table["task"] == "regression"
        loss = root_mean_squared_error if is_number else log_loss
        test.to_csv(folder / "test.csv", index=False)
        for rows in train.sample(1000, random_state=0), train:
            rows.to_csv(folder / "train.csv", index=False)
            losses = {}
            for label, command in media.COMMANDS.items():
                study = f"{name}-{len(rows)}-{label}"
                where = ["--storage", f"{label}.db"]
                media.tune(
                    ["table", "train.csv", "--target", target, "--name", study, *where],
                    folder,
                    command=command,
                )
                subprocess.run(
                    [command, "predict", study, "test.csv", "-o", "out.csv", *where],
                    cwd=folder,
                    check=True,
                    capture_output=True,
                )
                predicted = pd.read_csv(folder / "out.csv")["prediction" if is_number else "probability_1"]
                losses[label] = loss(test[target], predicted)
                shutil.rmtree(folder / "vectors", ignore_errors=True)
            if len(rows) == 1000:
                losses["script"] = loss(
                    test[target], pretrained_peers.text(rows, test, table["text"], target, is_number)
                )
            print(
                f"{name}, {len(rows):,} rows:",
                ", ".join(f"{key} {each:.4f}" for key, each in losses.items()),
                flush=True,
            )


def public(name):
    return next(table for table in read_manifest(DATA) if table["name"] == name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["ratio", "codes", "shuffled", "reviews"])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        globals()[options.check](Path(folder), options)


if __name__ == "__main__":
    main()
