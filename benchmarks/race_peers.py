"""One peer's run in the race: fit on train.csv within the budget, predict test.csv, write predictions.csv.

Started by race.py, possibly in an environment of its own, so it imports nothing from bakeoff.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

CATBOOST_OVERRUN = 2  # It has no budget of its own, and is stopped at this many times the others'.


def flaml(train, labels, task, seconds):
    from flaml import AutoML

    model = AutoML()
    regression = task == "regression"
    yield
    model.fit(
        train,
        labels,
        task="regression" if regression else "classification",
        metric="rmse" if regression else "log_loss",
        time_budget=seconds,
        n_jobs=1,
        verbose=0,
    )
    yield model.predict if regression else model.predict_proba


def autogluon(train, labels, task, seconds):
    for library in ("catboost", "lightgbm", "torch", "fastai.tabular.all"):
        importlib.import_module(library)  # It would import them within its budget.
    from autogluon.tabular import TabularPredictor

    regression = task == "regression"
    model = TabularPredictor(
        "label",
        problem_type=task,
        eval_metric="root_mean_squared_error" if regression else "log_loss",
        verbosity=0,
    )
    yield
    model.fit(
        train.assign(label=labels),
        presets="best_v150",
        time_limit=seconds,
        num_cpus=1,
        raise_on_no_models_fitted=False,
    )
    yield model.model_names() and (model.predict if regression else model.predict_proba)


def catboost(train, labels, task, seconds):
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostRegressor if task == "regression" else CatBoostClassifier)(thread_count=1, verbose=0)
    yield
    end = time.monotonic() + CATBOOST_OVERRUN * seconds
    model.fit(
        train,
        labels,
        cat_features=list(train.select_dtypes("category")),
        text_features=list(train.select_dtypes("object")) or None,
        callbacks=[SimpleNamespace(after_iteration=lambda _: time.monotonic() < end)],
    )
    yield model.predict if task == "regression" else model.predict_proba


def optuna_script(train, labels, task, seconds):
    """What a practised user writes: TPE over two boosters, three folds, early stopping, one refit."""
    import lightgbm
    import optuna
    import xgboost
    from sklearn.metrics import log_loss, root_mean_squared_error
    from sklearn.model_selection import KFold, StratifiedKFold

    regression = task == "regression"
    splitter = (KFold if regression else StratifiedKFold)(3, shuffle=True, random_state=0)

    def build(trial, rounds, patience):
        shared = {
            "n_estimators": rounds,
            "n_jobs": 1,
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            "subsample": trial.suggest_float("subsample", 0.6, 1),
            "colsample_bytree": trial.suggest_float("colsample", 0.4, 1),
            "reg_lambda": trial.suggest_float("l2", 1e-3, 10, log=True),
        }
        if trial.suggest_categorical("family", ["lightgbm", "xgboost"]) == "lightgbm":
            return (lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier)(
                num_leaves=trial.suggest_int("leaves", 4, 128, log=True),
                min_child_samples=trial.suggest_int("leaf_rows", 2, 64, log=True),
                subsample_freq=1,
                early_stopping_round=patience,
                verbose=-1,
                **shared,
            )
        return (xgboost.XGBRegressor if regression else xgboost.XGBClassifier)(
            max_depth=trial.suggest_int("depth", 3, 10),
            min_child_weight=trial.suggest_float("child_weight", 0.01, 10, log=True),
            early_stopping_rounds=patience,
            enable_categorical=True,
            **shared,
        )

    def objective(trial):
        losses, rounds = [], []
        for fit, held in splitter.split(train, labels):
            model = build(trial, 1000, 30)
            is_xgboost = isinstance(model, xgboost.XGBModel)
            rows, truth = train.iloc[held], labels[held]
            quiet = {"verbose": False} if is_xgboost else {}
            model.fit(train.iloc[fit], labels[fit], eval_set=[(rows, truth)], **quiet)
            rounds.append(model.best_iteration + 1 if is_xgboost else model.best_iteration_)
            if regression:
                losses.append(root_mean_squared_error(truth, model.predict(rows)))
            else:
                losses.append(log_loss(truth, model.predict_proba(rows), labels=model.classes_))
        trial.set_user_attr("rounds", int(np.mean(rounds) * 1.1) + 1)
        return np.mean(losses)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    yield
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, timeout=seconds)
    best = study.best_trial
    model = build(optuna.trial.FixedTrial(best.params), best.user_attrs["rounds"], None).fit(train, labels)
    yield model.predict if regression else model.predict_proba


def prepared(rows, text, peer, train_rows):
    """Each column in the best form that the peer takes. The time for this is not held against it."""
    if peer == "autogluon":
        return rows  # It finds dates, categories and text itself.
    columns = []
    for name, values in rows.items():
        if values.dtype != object:
            columns.append(values.astype(float))
        elif name in text and peer == "catboost":
            columns.append(values.fillna(""))
        elif name in text:
            columns += topics(values.fillna(""), train_rows)
        elif values.dropna().astype(str).str.match(r"\d{4}-?\d\d-?\d\d").all():
            when = pd.to_datetime(values, format="ISO8601").dt
            elapsed = (when.normalize() - pd.Timestamp(0)).dt.days
            columns += [elapsed, when.year, when.month, when.day, when.day_of_week, when.hour]
        else:
            columns.append(pd.Series(pd.factorize(values)[0] + 1, dtype="category"))
    return pd.DataFrame({f"column{index}": values for index, values in enumerate(columns)})


def topics(texts, train_rows):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), TruncatedSVD(30, random_state=0))
    return list(model.fit(texts[:train_rows]).transform(texts).T)


def main(peer, table, seconds):
    table = json.loads(table)
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    labels = train.pop(table["target"])
    rows = pd.concat([train, test[train.columns]], ignore_index=True)
    rows = prepared(rows, table.get("text", []), peer, len(train))
    columns = ["prediction"]
    if table["task"] != "regression":
        labels, classes = pd.factorize(labels, sort=True)
        columns = [f"probability_{label}" for label in classes]

    # Each peer pauses once after its imports, which are not held against it.
    steps = globals()[peer](rows[: len(train)], np.asarray(labels), table["task"], float(seconds))
    next(steps)
    started = time.monotonic()
    predict = next(steps)
    Path("facts.json").write_text(json.dumps({"seconds": round(time.monotonic() - started, 1)}))
    if not predict:
        return  # It had no model when the time was up.
    predictions = np.asarray(predict(rows[len(train) :])).reshape(len(test), -1)
    pd.DataFrame(predictions, columns=columns).to_csv("predictions.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
