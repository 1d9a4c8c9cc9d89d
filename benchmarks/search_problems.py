"""The problems of `search.py`: surrogates of real tuning, real models, and made-up hard surfaces.

Every value is a loss. Each suite has problems to develop on, and others that no default was chosen on.
"""

import json
import math
import warnings
import zlib
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import optuna
import pandas as pd

from bakeoff.objectives.space import Choice, Float, Int, Space

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
EPOCHS = 52
NOISE = 0.2
"""Of the regret's unit, which is what five random trials leave."""


class Problem:
    """`observe` gives what a search sees, and `truth` what its winner is worth."""

    space: Space
    aims = 1

    def truth(self, params):
        raise NotImplementedError

    def observe(self, params, rng):
        return self.truth(params)

    def objective(self, trial, rng):
        return self.observe(self.space.suggest(trial), rng)

    def random_params(self, count):
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        return [self.space.suggest(study.ask()) for _ in range(count)]


def log(low, high):
    return Float(low, high, log=True)


# Surrogates


@cache
def _surrogate(folder):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = DATA / "hpo" / folder
    session = onnxruntime.InferenceSession(path / "model.onnx", options)
    return session, json.loads((path / "encoding.json").read_text())


def _space_of(folder, left_out):
    config = json.loads((DATA / "hpo" / folder / "config_space.json").read_text())
    ranges = {}
    for each in config["hyperparameters"]:
        if each["name"] in left_out:
            continue
        if each["type"] == "categorical":
            ranges[each["name"]] = Choice(each["choices"])
        else:
            kind = Int if each["type"] == "uniform_int" else Float
            ranges[each["name"]] = kind(each["lower"], each["upper"], log=each["log"])
    only_if = {
        each["child"]: (each["parent"], each.get("values") or [each["value"]])
        for each in config["conditions"]
    }
    return Space(ranges, only_if)


class Network(Problem):
    """The error of one of lcbench's networks."""

    INPUTS = ("batch_size", "learning_rate", "momentum", "weight_decay", "num_layers", "max_units")

    def __init__(self, task):
        self.task = task
        self.space = _space_of("lcbench", {"OpenML_task_id", "epoch"})

    def outputs(self, params, epochs):
        session, codes = _surrogate("lcbench")
        settings = [params[name] for name in (*self.INPUTS, "max_dropout")]
        inputs = {
            "x_cat": np.full((len(epochs), 1), codes["OpenML_task_id"][self.task], np.int32),
            "x_cont": np.array([[epoch, *settings] for epoch in epochs], np.float32),
        }
        return session.run(None, inputs)[0].astype(float)

    def truth(self, params):
        return 100 - self.outputs(params, [EPOCHS])[0, 1]


class Booster(Problem):
    """The error of XGBoost, over a conditional space."""

    INPUTS = ("nrounds", "eta", "gamma", "lambda", "alpha", "subsample", "max_depth", "min_child_weight")
    INPUTS += ("colsample_bytree", "colsample_bylevel", "rate_drop", "skip_drop")

    def __init__(self, task):
        self.task = task
        self.space = _space_of("rbv2_xgboost", {"task_id", "trainsize", "repl"})

    def truth(self, params):
        session, codes = _surrogate("rbv2_xgboost")
        choices = params | {"task_id": self.task}
        categories = [
            codes[name][choices[name]] for name in ("task_id", "booster", "num.impute.selected.cpo")
        ]
        numbers = [*(params.get(name, 0) for name in self.INPUTS), 1, 10]
        inputs = {"x_cat": np.array([categories], np.int32), "x_cont": np.array([numbers], np.float32)}
        return 100 - 100 * float(session.run(None, inputs)[0][0, 0])


class Noisy(Problem):
    def __init__(self, problem):
        self.problem = problem
        self.space = problem.space

    @cached_property
    def deviation(self):
        losses = np.array([self.truth(params) for params in self.random_params(2000)])
        unit = losses.reshape(-1, 5).min(axis=1).mean() - losses.min()
        return NOISE * unit

    def truth(self, params):
        return self.problem.truth(params)

    def observe(self, params, rng):
        return self.truth(params) + self.deviation * rng.standard_normal()


class ByEpochs:
    """Reports each value of `curve`, and stops when the pruner says so."""

    def objective(self, trial, rng):
        for epoch, loss in enumerate(self.curve(self.space.suggest(trial))):
            trial.report(loss, epoch)
            if epoch < EPOCHS - 1 and trial.should_prune():
                raise optuna.TrialPruned
        return loss


class NetworkByEpochs(ByEpochs, Network):
    def curve(self, params):
        return 100 - self.outputs(params, range(1, EPOCHS + 1))[:, 1]


class NetworkAndTime(Network):
    """The error, and the logarithm of the time to train."""

    aims = 2

    def truth(self, params):
        seconds, accuracy = self.outputs(params, [EPOCHS])[0, :2]
        return [100 - accuracy, math.log(max(seconds, 1e-3))]


# Real models


@cache
def _rows(table, sizes):
    """Rows to train on, rows for the search to score on, and rows to score its winner on."""
    manifest = json.loads((DATA / "tabular" / "manifest.json").read_text())
    entry = next(each for each in manifest if each["file"].startswith(table))
    frame = pd.read_csv(DATA / "tabular" / entry["file"], sep=entry["sep"], na_values=entry["na_values"])
    frame = frame.drop(columns=entry["drop"]).sample(frac=1, random_state=0)
    target = frame.pop(entry["target"])
    is_regression = entry["task"] == "regression"
    y = (target - target.mean()) / target.std() if is_regression else pd.factorize(target, sort=True)[0]
    x = frame.apply(lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0])
    x = ((x - x.mean()) / x.std()).fillna(0).to_numpy(np.float32)
    cuts = np.cumsum(sizes)
    parts = zip(np.split(x, cuts)[:3], np.split(np.asarray(y), cuts)[:3], strict=True)
    return *parts, is_regression


class Model(Problem):
    """A model of a public table. `fit` returns its function from rows to numbers or to log odds."""

    sizes = (1000, 1500, 6000)

    def __init__(self, table):
        self.table = table

    def loss(self, params, part):
        train, *others, is_regression = _rows(self.table, self.sizes)
        rows, truth = others[part]
        with warnings.catch_warnings(action="ignore"):
            scores = self.fit(params, *train, is_regression)(rows)
        if is_regression:
            return float(np.sqrt(np.mean((scores - truth) ** 2)))
        return self.class_loss(scores, truth)

    def class_loss(self, scores, truth):
        return float(np.mean(np.logaddexp(0, np.where(truth, -scores, scores))))

    def observe(self, params, rng):
        return self.loss(params, 0)

    def truth(self, params):
        return self.loss(params, 1)


class LightGBM(Model):
    space = Space(
        {
            "learning_rate": log(0.01, 1.0),
            "num_leaves": Int(2, 64, log=True),
            "min_data_in_leaf": Int(2, 200, log=True),
            "feature_fraction": Float(0.2, 1.0),
            "bagging_fraction": Float(0.3, 1.0),
            "lambda_l1": log(1e-4, 30),
            "lambda_l2": log(1e-4, 100),
            "max_bin": Int(8, 128, log=True),
            "extra_trees": Choice([False, True]),
        }
    )

    def train(self, params, x, y, is_regression, rounds):
        import lightgbm

        fixed = {"objective": "l2" if is_regression else "binary", "bagging_freq": 1}
        fixed |= {"num_threads": 1, "verbose": -1, "force_col_wise": True}
        return lightgbm.train(params | fixed, lightgbm.Dataset(x, y), rounds)

    def fit(self, params, x, y, is_regression):
        booster = self.train(params, x, y, is_regression, 50)
        return lambda rows: booster.predict(rows, raw_score=True, num_threads=1)


class LightGBMByRounds(ByEpochs, LightGBM):
    """Its curves cross: a low learning rate starts last and may end first."""

    def curve(self, params):
        train, (rows, truth), _, is_regression = _rows(self.table, self.sizes)
        booster = self.train(params, *train, is_regression, EPOCHS)
        scores = np.zeros(len(truth))
        for start in range(EPOCHS):
            if start < booster.current_iteration():
                one_round = {"start_iteration": start, "num_iteration": 1}
                scores += booster.predict(rows, raw_score=True, num_threads=1, **one_round)
            yield float(np.sqrt(np.mean((scores - truth) ** 2)))

    def truth(self, params):
        return list(self.curve(params))[-1]


class XGBoost(Model):
    space = Space(
        {
            "eta": log(0.01, 1.0),
            "grow_policy": Choice(["depthwise", "lossguide"]),
            "max_depth": Int(1, 8),
            "max_leaves": Int(2, 48, log=True),
            "min_child_weight": log(0.1, 100),
            "subsample": Float(0.3, 1.0),
            "colsample_bytree": Float(0.2, 1.0),
            "alpha": log(1e-4, 30),
            "lambda": log(1e-3, 100),
            "gamma": log(1e-4, 10),
        },
        {"max_depth": ("grow_policy", ["depthwise"]), "max_leaves": ("grow_policy", ["lossguide"])},
    )

    def fit(self, params, x, y, is_regression):
        import xgboost

        fixed = {"objective": "reg:squarederror" if is_regression else "binary:logistic"}
        fixed |= {"nthread": 1, "max_bin": 32, "max_depth": 0}
        booster = xgboost.train(fixed | params, xgboost.DMatrix(x, y, nthread=1), 40)
        return lambda rows: booster.inplace_predict(rows, predict_type="margin")


class SVC(Model):
    sizes = (500, 1500, 6000)
    space = Space(
        {
            "C": log(1e-2, 1e3),
            "kernel": Choice(["rbf", "poly", "sigmoid"]),
            "gamma": log(1e-4, 10),
            "degree": Int(2, 4),
            "coef0": Float(-1, 2),
            "class_weight": Choice([None, "balanced"]),
        },
        {"degree": ("kernel", ["poly"]), "coef0": ("kernel", ["poly", "sigmoid"])},
    )

    def fit(self, params, x, y, is_regression):
        from sklearn import svm

        return svm.SVC(max_iter=10_000, **params).fit(x, y).predict

    def class_loss(self, scores, truth):
        return float(np.mean(scores != truth))


class MLP(Model):
    space = Space(
        {
            "learning_rate_init": log(1e-4, 0.3),
            "alpha": log(1e-6, 10),
            "batch_size": Int(64, 512, log=True),
            "width": Int(4, 64, log=True),
            "layers": Int(1, 3),
            "activation": Choice(["relu", "tanh", "logistic"]),
            "beta_1": Float(0.5, 0.99),
        }
    )

    def fit(self, params, x, y, is_regression):
        from sklearn.neural_network import MLPRegressor

        settings = dict(params)
        sizes = [settings.pop("width")] * settings.pop("layers")
        return (
            MLPRegressor(hidden_layer_sizes=sizes, max_iter=12, random_state=0, **settings).fit(x, y).predict
        )


class Policy(Problem):
    """One of bakeoff's bandit policies on drifting arms. Its winner plays other episodes."""

    def __init__(self, policy, arms):
        self.policy = policy
        self.arms = arms

    def contender(self, episodes, seed):
        from bakeoff import objectives

        settings = {"steps": 2000, "drift": 0.002, "episodes": episodes, "seed": seed}
        return objectives.Bandit(self.arms, policies=[self.policy], **settings).contenders[self.policy]

    @cached_property
    def searched(self):
        return self.contender(128, 0)

    @cached_property
    def sealed(self):
        return self.contender(1024, 1)

    @property
    def space(self):
        return self.searched.space

    def observe(self, params, rng):
        return self.searched.evaluate(params).value

    def truth(self, params):
        return self.sealed.evaluate(params).value


# Hard surfaces


class Surface(Problem):
    """A function of the offsets from a hidden optimum in the unit cube."""

    def __init__(self, function, size, instance):
        self.function = function
        self.space = Space({f"x{place}": Float(0, 1) for place in range(size)})
        self.optimum = np.random.default_rng(instance).uniform(0.1, 0.9, size)

    def truth(self, params):
        return float(self.function(np.array([params[name] for name in self.space.ranges]) - self.optimum))


def rastrigin(offsets):
    x = 10 * offsets
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


def jagged(offsets):
    """A gentle bowl under a roughness that no model can learn."""
    return np.mean(offsets**2) + 0.1 * zlib.crc32(offsets.round(2).tobytes()) / 2**32


def plateau(offsets):
    """Flat but for one basin."""
    return min(np.sum(offsets**2), 0.12)


def terraces(offsets):
    return np.sum(np.floor(5 * np.abs(offsets)))


def deceptive(offsets):
    """On each axis, a wide valley lies away from the narrow, deeper one."""
    distance = np.abs(offsets)
    return np.sum(np.minimum(8 * distance, 0.4 + np.abs(distance - 0.45)))


def ellipsoid(offsets):
    return np.sum(np.geomspace(1, 0.01, len(offsets)) * offsets**2)


def rosenbrock(offsets):
    x = 1 + 4 * offsets
    return np.log1p(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


class Choices(Problem):
    """Ten choices of five, each with an effect of its own and one with its neighbour."""

    def __init__(self, instance):
        self.space = Space({f"c{place}": Choice(list("abcde")) for place in range(10)})
        rng = np.random.default_rng(instance)
        self.own = rng.normal(size=(10, 5))
        self.paired = 0.5 * rng.normal(size=(9, 5, 5))

    def truth(self, params):
        codes = np.array(["abcde".index(params[name]) for name in self.space.ranges])
        return float(self.own[range(10), codes].sum() + self.paired[range(9), codes[:-1], codes[1:]].sum())


class Failing(Surface):
    """Trials fail in nearly half of the space, which ends close to the optimum."""

    def objective(self, trial, rng):
        params = self.space.suggest(trial)
        beyond = params["x0"] + params["x1"] - self.optimum[:2].sum()
        return math.nan if beyond > 0.05 else self.truth(params)


class Constrained(Surface):
    """The optimum breaks the constraint."""

    def objective(self, trial, rng):
        params = self.space.suggest(trial)
        trial.set_constraint("sum", self.optimum[:3].sum() + 0.4 - params["x0"] - params["x1"] - params["x2"])
        return self.truth(params)


def _hard(instance):
    return {
        "rugged": Surface(rastrigin, 5, instance),
        "jagged": Surface(jagged, 6, instance),
        "flat": Surface(plateau, 4, instance),
        "terraces": Surface(terraces, 8, instance),
        "deceptive": Surface(deceptive, 4, instance),
        "valley": Surface(rosenbrock, 4, instance),
        "2 parameters": Surface(rastrigin, 2, instance),
        "30 parameters": Surface(ellipsoid, 30, instance),
        "50 parameters": Surface(ellipsoid, 50, instance),
        "all choices": Choices(instance),
        "failures": Failing(ellipsoid, 6, instance),
        "constraint": Constrained(ellipsoid, 6, instance),
    }


def _real(models, policies):
    problems = {f"{model.__name__} {table}": model(table) for model, table in models}
    return problems | {f"bandit {policy}": Policy(policy, arms) for policy, arms in policies}


@cache
def suites(held_out):
    """Each suite's problems by name."""
    if held_out:
        networks = ["126026", "167152", "167190", "168910"]
        boosters = ["1486", "40975", "1068", "28"]
        models = [(LightGBM, "adult"), (LightGBM, "diamonds"), (XGBoost, "credit"), (XGBoost, "protein")]
        models += [(SVC, "letter"), (SVC, "magic"), (MLP, "california")]
        real = _real(models, [("thompson", [0.1, 0.12, 0.15, 0.2, 0.22])])
        by_rounds = LightGBMByRounds("protein")
    else:
        networks = ["7593", "146212", "167104", "167181", "167200", "168868", "189354", "189865"]
        boosters = ["40984", "1461", "54", "41143", "1489", "6", "4538", "23"]
        models = [(LightGBM, "magic"), (LightGBM, "california"), (XGBoost, "pole"), (XGBoost, "spambase")]
        models += [(SVC, "dry_bean"), (SVC, "phoneme"), (MLP, "protein")]
        real = _real(models, [("epsilon_greedy", [0.3, 0.4, 0.45, 0.5])])
        by_rounds = LightGBMByRounds("california")
    surrogates = {f"lcbench {task}": Network(task) for task in networks}
    surrogates |= {f"xgboost {task}": Booster(task) for task in boosters}
    return {
        "surrogates": surrogates,
        "noisy": {name: Noisy(problem) for name, problem in surrogates.items()},
        "real": real,
        "hard": _hard(instance=2 if held_out else 1),
        "curves": {f"lcbench {task}": NetworkByEpochs(task) for task in networks},
        "crossing": {f"LightGBM {by_rounds.table}": by_rounds},
        "aims": {f"lcbench {task}": NetworkAndTime(task) for task in networks},
        "workers": surrogates,
    }
