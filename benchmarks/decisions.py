"""Decisions and prediction intervals on outer rows, beside scikit-learn's and MAPIE's round LightGBM.

python benchmarks/decisions.py costs
python benchmarks/decisions.py intervals
"""

import argparse
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from mapie.regression import CrossConformalRegressor
from race import DATA, outer_split, read_manifest
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, TunedThresholdClassifierCV

from bakeoff import studies

COST_TABLES = ("caravan_insurance", "credit_default")
FALSE_ALARM, MISS, LEVEL = 1, 50, 0.9
MAX_OUTER_ROWS = 5000


def split(options, table, seed):
    train, test = outer_split(options.data, table, seed)
    train = train.head(options.rows)
    return train, train.pop(table["target"]), test, test.pop(table["target"])


def for_peers(train, test):
    """Text becomes the codes of the training rows' categories."""
    types = {name: train[name].astype("category").dtype for name in train.select_dtypes(exclude="number")}
    codes = [
        rows.assign(**{name: rows[name].astype(kind).cat.codes for name, kind in types.items()})
        for rows in (train, test)
    ]
    return [rows.to_numpy(float) for rows in codes]


def mean_cost(truth, flagged):
    return np.mean(FALSE_ALARM * (flagged > truth) + MISS * (flagged < truth))


def costs(options, table, seed):
    X, y, new, truth = split(options, table, seed)
    rarer = y.value_counts().idxmin()
    y, truth = (y == rarer).to_numpy(int), (truth == rarer).to_numpy(int)
    ours = studies.BakeoffClassifier(costs={"fp": FALSE_ALARM, "fn": MISS}, **budget(options, seed)).fit(X, y)
    scorer, (rows, new_rows) = make_scorer(mean_cost, greater_is_better=False), for_peers(X, new)
    trees = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1)
    peer = TunedThresholdClassifierCV(trees, scoring=scorer, random_state=seed).fit(rows, y)
    return {
        "bakeoff": mean_cost(truth, ours.predict(new)),
        "claimed": ours.study_.verdict.score,
        "threshold": ours.study_.verdict.threshold,
        "scikit-learn": mean_cost(truth, peer.predict(new_rows)),
        "flag everything": mean_cost(truth, 1),
    }


def intervals(options, table, seed):
    X, y, new, truth = split(options, table, seed)
    new, truth = new.head(MAX_OUTER_ROWS), truth.head(MAX_OUTER_ROWS)
    study = studies.BakeoffRegressor(**budget(options, seed)).fit(X, y).study_
    ours, (rows, new_rows) = study.predict(new, interval=LEVEL), for_peers(X, new)
    trees, folds = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1), KFold(5, shuffle=True, random_state=seed)
    peer = CrossConformalRegressor(trees, LEVEL, method="base", cv=folds).fit_conformalize(rows, y)
    lower, upper = peer.predict_interval(new_rows, aggregate_predictions=None)[1][:, :, 0].T
    return {
        "covered": truth.between(ours["lower"], ours["upper"]).mean(),
        "claimed": study.verdict.interval_coverage,
        "MAPIE covered": truth.between(lower, upper).mean(),
        "width / MAPIE's": (ours["upper"] - ours["lower"]).mean() / (upper - lower).mean(),
    }


def budget(options, seed):
    return {"trials": options.trials, "models": options.models, "random_state": seed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["costs", "intervals"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--models", default="lightgbm,ridge")
    parser.add_argument("--rows", type=int, default=10**9, help="Train on no more than this many.")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    job, results = costs if options.job == "costs" else intervals, []
    for table in read_manifest(options.data):
        if table["name"] in COST_TABLES if job is costs else table["task"] == "regression":
            for seed in range(options.splits):
                results.append({"table": table["name"], **job(options, table, seed)})
                print(results[-1], flush=True)
    means = pd.DataFrame(results).groupby("table").mean()
    print(means.round(3), means.mean().round(3), sep="\n")


if __name__ == "__main__":
    main()
