"""Does the reported score hold? Tune on a few rows, and take many others as the truth.

python benchmarks/honesty.py churn      # 200 Telco rows, beside the usual Optuna script
python benchmarks/honesty.py coverage   # regression under light and heavy tails, and many classes
python benchmarks/honesty.py dependent    # tuned on earlier rows or some people, met with the next or others
python benchmarks/honesty.py independent  # how often the check keeps the random split, and what it takes
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import optuna
import pandas as pd
from honesty_tables import dependent_tables, independent_tables
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bakeoff import objectives, studies

ROWS, ROWS_FOR_COVERAGE = 200, 1300
DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "tabular"


def run_bakeoff(sample, trials, seed):
    with tempfile.TemporaryDirectory() as folder:
        problem = objectives.Table(sample, "Churn", metric="roc_auc")
        study = studies.tune(
            problem, trials=trials, seed=seed, workers=0, progress=False, storage=Path(folder) / "db"
        )
        return study.verdict, study.model


def run_optuna(x, y, trials, seed):
    """The usual script: TPE over LightGBM on five folds, reporting `best_value`."""

    def build(trial):
        return lightgbm.LGBMClassifier(
            n_estimators=trial.suggest_int("trees", 20, 200, log=True),
            learning_rate=trial.suggest_float("rate", 0.01, 0.3, log=True),
            num_leaves=trial.suggest_int("leaves", 2, 32, log=True),
            min_child_samples=trial.suggest_int("leaf_rows", 2, 50, log=True),
            colsample_bytree=trial.suggest_float("columns", 0.2, 1),
            n_jobs=1,
            verbose=-1,
        )

    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: cross_val_score(build(trial), x, y, cv=folds, scoring="roc_auc").mean(), trials
    )
    return study.best_value, build(optuna.trial.FixedTrial(study.best_params)).fit(x, y)


def repeat(table, encoded, trials, seed):
    drawn = np.random.default_rng(seed).permutation(len(table))
    sample, rest, y = drawn[:ROWS], drawn[ROWS:], (table["Churn"] == "Yes").to_numpy()

    def truth(model, rows):
        return roc_auc_score(y[rest], model.predict_proba(rows)[:, 1])

    verdict, model = run_bakeoff(table.iloc[sample], trials, seed)
    ours = truth(model, table.iloc[rest])
    claimed, peer = run_optuna(encoded[sample], y[sample], trials, seed)
    lasso = make_pipeline(StandardScaler(), LogisticRegression(C=0.2, l1_ratio=1, solver="liblinear"))
    return {
        "bakeoff: claim − truth": verdict.score - ours,
        "Optuna: claim − truth": claimed - truth(peer, encoded[rest]),
        "bakeoff: interval covers the truth": verdict.interval[0] <= ours <= verdict.interval[1],
        "bakeoff: true AUC": ours,
        "Optuna: true AUC": truth(peer, encoded[rest]),
        "fixed Lasso: true AUC": truth(lasso.fit(encoded[sample], y[sample]), encoded[rest]),
    }


def churn(options):
    table = pd.read_csv(options.data / "telco_churn.csv.gz", na_values=" ").drop(columns="customerID")
    encoded = pd.get_dummies(table.drop(columns="Churn").fillna(0), drop_first=True).to_numpy(float)

    results = pd.DataFrame([repeat(table, encoded, options.trials, seed) for seed in range(options.repeats)])
    print(results.astype(float).agg(["mean", "sem"]).T.round(4), flush=True)
    honest = 0
    for seed in range(options.noise_repeats):
        sample = table.sample(ROWS, random_state=seed)
        noise = sample.assign(Churn=np.random.default_rng(seed).permutation(sample["Churn"]))
        honest += "nothing beat the baseline" in run_bakeoff(noise, options.trials, seed)[0].sentence
    print(f'\nshuffled labels: "nothing beat the baseline" in {honest} of {options.noise_repeats}')


def populations(data):
    """Features and a target."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30_000, 4))).add_prefix("x")
    signal = 3 * X["x0"] + X["x1"] * X["x2"]
    yield "normal noise", X, signal + rng.normal(size=len(X))
    yield "lognormal noise", X, signal + rng.lognormal(size=len(X))
    houses = pd.read_csv(data / "king_county_houses.csv.gz")
    yield "house prices", houses[["sqft_living", "grade", "lat", "long", "view", "yr_built"]], houses["price"]
    beans = pd.read_csv(data / "dry_bean.csv.gz")
    yield "seven classes", beans.iloc[:, :-1:3], beans.iloc[:, -1]


def covers(X, y, seed):
    drawn = np.random.default_rng(seed).permutation(len(X))
    sample, rest, has_classes = drawn[:ROWS_FOR_COVERAGE], drawn[ROWS_FOR_COVERAGE:], y.dtype.kind not in "if"
    kind = studies.BakeoffClassifier if has_classes else studies.BakeoffRegressor
    fitted = kind(trials=2, models="lightgbm,ridge", cv=2, random_state=seed).fit(
        X.iloc[sample], y.iloc[sample]
    )
    if has_classes:
        truth = log_loss(y.iloc[rest], fitted.predict_proba(X.iloc[rest]))
    else:
        truth = root_mean_squared_error(y.iloc[rest], fitted.predict(X.iloc[rest]))
    verdict = fitted.study_.verdict
    low, high = verdict.interval
    return {
        "covers": low <= truth <= high,
        "width / truth": (high - low) / truth,
        "claim / truth": verdict.score / truth,
        "warns of the tail": any("tail" in warning for warning in verdict.warnings),
    }


def coverage(options):
    for name, X, y in list(populations(options.data))[options.first : options.first + options.count]:
        results = pd.DataFrame([covers(X, y, seed) for seed in range(options.repeats)]).astype(float)
        print(name, results.agg(["mean", "median"]).round(3), sep="\n", flush=True)


def meet_new_rows(case, options):
    """With default settings, unless the options name a smaller race."""
    with tempfile.TemporaryDirectory() as folder:
        problem = objectives.Table(case.old, case.target, drop=case.drop, models=options.models)
        budget = {"trials": options.trials} if options.models else {"time": options.seconds}
        study = studies.tune(problem, workers=0, progress=False, storage=Path(folder) / "db", **budget)
        verdict, y = study.verdict, case.new[case.target].to_numpy()
        if problem.target.classes:
            truth, covered = (
                log_loss(y, study.model.predict_proba(case.new), labels=study.model.classes_),
                np.nan,
            )
        else:
            predicted = study.predict(case.new, interval=0.9)
            truth = root_mean_squared_error(y, predicted["prediction"])
            covered = np.mean((predicted["lower"] <= y) & (y <= predicted["upper"]))
    low, high = verdict.interval
    return {
        "table": case.name,
        "split": verdict.split["by"],
        "claim": verdict.score,
        "low": low,
        "high": high,
        "outcome": truth,
        "holds": low <= truth <= high,
        "high / low": high / low,
        "covered": covered,
    }


def dependent(options):
    cases = [
        each for each in dependent_tables(options.data, options.seeds) if each.name.startswith(options.tables)
    ]
    results = pd.DataFrame([meet_new_rows(case, options) for case in cases])
    print(results.to_string(float_format="{:.3f}".format))
    covered = results["covered"].dropna()
    print(f"\nThe 95% interval holds the outcome in {results['holds'].sum()} of {len(results)}.")
    print(f"Its high end over its low one has a median of {results['high / low'].median():.2f}.")
    print(f"90% prediction intervals cover {covered.mean():.1%} on average,", end=" ")
    print(f"and at least 85% in {np.sum(covered >= 0.85)} of {len(covered)}.")


def independent(options):
    """The check's time is what reading the table takes beyond that with `shuffle`."""
    rows = []
    for case in independent_tables(options.data, options.seeds):
        seconds = []
        for shuffle in True, False:
            started = time.process_time()
            problem = objectives.Table(case.old, case.target, task=case.task, shuffle=shuffle, models="ridge")
            seconds.append(time.process_time() - started)
        rows.append({"table": case.name, **problem.split, "seconds": seconds[1] - seconds[0]})
    results = pd.DataFrame(rows)
    print(results[results["is_chosen"]].to_string())
    print(f"\nThe split stays random in {np.sum(~results['is_chosen'])} of {len(results)}.")
    print(
        f"The check takes {results['seconds'].median():.2f} s, and at most {results['seconds'].max():.2f} s."
    )


def main():
    jobs = churn, coverage, dependent, independent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=[job.__name__ for job in jobs], help="By default all.")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--first", type=int, default=0, help="With --count, which populations to cover.")
    parser.add_argument("--count", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--noise-repeats", type=int, default=20)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3], help="Of the made-up tables.")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument(
        "--models", help="Race only these, for --trials, in place of the defaults for --seconds."
    )
    parser.add_argument("--tables", default="", help="The start of their names.")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    for job in jobs:
        if options.job in (None, job.__name__):
            job(options)


if __name__ == "__main__":
    main()
