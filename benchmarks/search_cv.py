"""`BakeoffSearchCV` beside `RandomizedSearchCV`: the score after so many candidates, and the cost of each.

python benchmarks/search_cv.py scores
python benchmarks/search_cv.py overhead
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.stats import loguniform, randint, uniform
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from bakeoff.studies import BakeoffSearchCV

OURS, THEIRS = 20, 60


def tasks():
    """A name, an estimator, its space, the scoring, X and y."""
    digits = tuple(each[:600] for each in load_digits(return_X_y=True))
    cancer, diabetes = load_breast_cancer(return_X_y=True), load_diabetes(return_X_y=True)
    curved = make_friedman1(400, noise=1, random_state=0)
    space = {"C": loguniform(1e-2, 1e4), "gamma": loguniform(1e-6, 1)}
    yield "SVC", SVC(), space, "accuracy", *digits
    space = {"svr__C": np.logspace(-2, 4, 25), "svr__gamma": np.logspace(-4, 1, 21), "svr__epsilon": [0.1, 1]}
    yield "SVR, from lists", make_pipeline(StandardScaler(), SVR()), space, "r2", *curved
    space = {"alpha": loguniform(1e-6, 100), "gamma": loguniform(1e-4, 10), "kernel": ["rbf", "laplacian"]}
    yield "kernel ridge", KernelRidge(), space, "r2", *curved
    yield "elastic net", ElasticNet(), {"alpha": loguniform(1e-4, 10), "l1_ratio": uniform()}, "r2", *diabetes
    space = {
        "max_depth": randint(1, 20),
        "min_samples_leaf": randint(1, 60),
        "max_features": uniform(0.1, 0.9),
    }
    yield "tree", DecisionTreeClassifier(random_state=0), space, "roc_auc", *cancer
    space = {
        "learning_rate": loguniform(0.005, 1),
        "max_depth": randint(1, 8),
        "subsample": uniform(0.3, 0.7),
    }
    yield "boosting", GradientBoostingRegressor(n_estimators=40, random_state=0), space, "r2", *curved
    space = {
        "learning_rate": loguniform(0.005, 1),
        "num_leaves": randint(2, 64),
        "min_child_samples": randint(2, 100),
        "colsample_bytree": uniform(0.2, 0.8),
        "reg_lambda": loguniform(1e-3, 100),
    }
    yield "LightGBM", LGBMRegressor(n_estimators=60, verbose=-1, n_jobs=1), space, "r2", *curved


def scores(options):
    """Both get the same rows and folds, so ours seals none."""
    rows = []
    for name, estimator, space, scoring, X, y in tasks():
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            shared = {
                "scoring": scoring,
                "cv": KFold(3, shuffle=True, random_state=seed),
                "random_state": seed,
            }
            ours = BakeoffSearchCV(estimator, space, n_iter=OURS, seal=False, **shared).fit(X, y)
            theirs = RandomizedSearchCV(estimator, space, n_iter=THEIRS, **shared).fit(X, y)
            early = theirs.cv_results_["mean_test_score"][:OURS].max()
            rows.append((name, ours.best_score_, early, theirs.best_score_))
    results = pd.DataFrame(rows, columns=["task", f"ours, {OURS}", f"random, {OURS}", f"random, {THEIRS}"])
    results["as good"] = results.iloc[:, 1] >= results.iloc[:, 3] - 1e-9
    print(results.groupby("task", sort=False).mean().round(4))
    print(f"As good in {results['as good'].sum()} of {len(results)}.")


def overhead(options):
    X, y = load_diabetes(return_X_y=True)
    space = {"alpha": loguniform(1e-3, 10), "tol": loguniform(1e-6, 1e-2), "fit_intercept": [True, False]}

    def seconds(kind, count, stored=False):
        with tempfile.TemporaryDirectory() as folder:
            more = {"storage": Path(folder, "db")} if stored else {}
            started = time.perf_counter()
            kind(Ridge(), space, n_iter=count, **more).fit(X, y)
            return time.perf_counter() - started

    seconds(BakeoffSearchCV, 12)  # The imports.
    for count in 20, 60, 200, 1000:
        theirs = min(seconds(RandomizedSearchCV, count) for _ in range(3))
        own = [min(seconds(BakeoffSearchCV, count, stored) for _ in range(3)) - theirs for stored in (0, 1)]
        in_memory, in_a_file = (1000 * each / count for each in own)
        print(f"{count} candidates: {in_memory:.1f} ms more for each in memory, {in_a_file:.1f} ms in a file")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["scores", "overhead"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    {"scores": scores, "overhead": overhead}[given.job](given)
