"""How many trials a search needs: bakeoff's default beside Optuna's samplers and SMAC.

    python benchmarks/search.py [--suites surrogates real] [--development] [--seeds 10]

Each run is appended to the results as it ends, and a rerun skips what is there; `--again` names samplers
to run anew. docs/benchmarks/search.md defines the figures.
"""

import argparse
import json
import math
import tempfile
import time
import warnings
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from optuna import pruners, samplers
from scipy import stats
from search_problems import EPOCHS, Choice, Int, suites
from threadpoolctl import threadpool_limits

from bakeoff import studies

TRIALS, WORKERS, RANDOM_RUNS = 100, 8, 40
OURS = "bakeoff"
RIVALS = {
    "surrogates": ["tpe", "gp", "cmaes", "smac"],
    "noisy": ["tpe", "gp", "cmaes"],
    "real": ["tpe", "gp", "cmaes"],
    "hard": ["tpe", "cmaes"],
    "curves": ["tpe+median", "tpe+hyperband"],
    "crossing": ["tpe+median", "tpe+hyperband"],
    "aims": ["tpe", "nsga2"],
    "workers": ["tpe"],
}
SAMPLERS = {
    OURS: lambda seed: studies.GuidedTPESampler(seed=seed),
    "random": lambda seed: samplers.RandomSampler(seed),
    "tpe": lambda seed: samplers.TPESampler(seed=seed),
    "gp": lambda seed: samplers.GPSampler(seed=seed, warn_independent_sampling=False),
    "cmaes": lambda seed: samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False),
    "nsga2": lambda seed: samplers.NSGAIISampler(seed=seed),
}
PRUNERS = {
    OURS: lambda: studies.CurvePruner(),
    "tpe+median": pruners.MedianPruner,
    "tpe+hyperband": lambda: pruners.HyperbandPruner(max_resource=EPOCHS),
}


def optuna_trials(problem, tool, seed, count, workers):
    """With several workers, a trial's result is told when `workers` - 1 later ones have begun."""
    sampler = SAMPLERS[tool.partition("+")[0]](seed)
    pruner = PRUNERS.get(tool, pruners.NopPruner)()
    directions = ["minimize"] * problem.aims
    # Hyperband's brackets depend on the study's name.
    study = optuna.create_study(sampler=sampler, pruner=pruner, directions=directions, study_name=f"s{seed}")
    rng, running = np.random.default_rng(seed), deque()
    for number in range(count):
        trial = study.ask()
        try:
            running.append((trial, problem.objective(trial, rng), None))
        except optuna.TrialPruned:
            running.append((trial, None, optuna.trial.TrialState.PRUNED))
        while len(running) >= (workers if number < count - 1 else 1):
            study.tell(*running.popleft())
    return study.get_trials(deepcopy=False)


def smac_trials(problem, seed, count):
    import ConfigSpace as cs
    from smac import HyperparameterOptimizationFacade, Scenario

    space, rng, trials = cs.ConfigurationSpace(seed=seed), np.random.default_rng(seed), []
    for name, values in problem.space.ranges.items():
        if isinstance(values, Choice):
            space.add(cs.Categorical(name, values.choices))
        else:
            kind = cs.Integer if isinstance(values, Int) else cs.Float
            space.add(kind(name, (values.low, values.high), log=values.log))
    for child, (parent, values) in problem.space.only_if.items():
        space.add(cs.InCondition(space[child], space[parent], values))

    def objective(config, seed):
        params = problem.space.nearest(dict(config))
        ranges = {name: problem.space.ranges[name] for name in params}
        value = problem.observe(params, rng)
        trials.append(optuna.trial.create_trial(params=params, distributions=ranges, value=value))
        return value

    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(
            space, deterministic=True, n_trials=count, seed=seed, output_directory=Path(folder)
        )
        HyperparameterOptimizationFacade(scenario, objective, logging_level=False).optimize()
    return trials


def run(suite, problem, tool, seed):
    """After each trial: the truth about the trial that looks best, or with two aims that trial's values."""
    count = 5 if tool == "random" and problem.aims == 1 else TRIALS
    started = time.process_time()
    if tool == "smac":
        trials = smac_trials(problem, seed, count)
    else:
        trials = optuna_trials(problem, tool, seed, count, WORKERS if suite == "workers" else 1)
    facts = {"seconds": time.process_time() - started}
    facts["epochs"] = [len(trial.intermediate_values) for trial in trials]
    if problem.aims > 1:
        return facts | {"losses": [trial.values for trial in trials]}
    losses, best, truth = [], math.inf, None
    for trial in trials:
        is_usable = trial.state.name == "COMPLETE" and all(each <= 0 for each in trial.constraints.values())
        if is_usable and trial.value < best:
            best, truth = trial.value, problem.truth(trial.params)
        losses.append(truth)
    return facts | {"losses": losses}


def undominated_area(points):
    """After each point, the share of the unit square that the points so far leave undominated."""
    areas = []
    for count in range(1, len(points) + 1):
        x, y = points[np.argsort(points[:count, 0])].clip(0, 1).T
        areas.append(1 - np.sum(np.diff(x, append=1) * (1 - np.minimum.accumulate(y))))
    return areas


def regrets(runs):
    """For each tool, seeds by trials. Five random trials leave 1, and the best that any run found 0."""
    losses = {tool: np.array([each["losses"] for each in own], float) for tool, own in runs.items()}
    if losses["random"].ndim == 3:
        ideal = np.min([each.min(axis=(0, 1)) for each in losses.values()], axis=0)
        nadir = np.quantile(losses["random"], 0.9, axis=(0, 1))
        for tool, own in losses.items():
            losses[tool] = np.array([undominated_area((points - ideal) / (nadir - ideal)) for points in own])
    random = losses.pop("random")
    best = min(np.nanmin(each) for each in losses.values())
    unit = np.nanmean(random[:, 4]) - best
    worst = np.nanmax(random)
    return {tool: (np.nan_to_num(each, nan=worst) - best) / unit for tool, each in losses.items()}


def by_epochs(curves, runs):
    """The regret after each epoch. A run that has ended keeps its last."""
    budgets = np.arange(1, TRIALS * EPOCHS + 1)
    done = [np.searchsorted(np.cumsum(each["epochs"]), budgets, side="right") for each in runs]
    return np.array([np.r_[np.inf, curve][count] for curve, count in zip(curves, done, strict=True)])


def needed(curve, level):
    reached = np.flatnonzero(curve <= level)
    return str(reached[0] + 1) if len(reached) else "never"


def summarise(suite, by_problem, each_problem):
    curves = {name: regrets(runs) for name, runs in by_problem.items()}
    tools = [tool for tool in [OURS, *RIVALS[suite]] if all(tool in each for each in curves.values())]
    means = {tool: np.mean([each[tool].mean(axis=0) for each in curves.values()], axis=0) for tool in tools}
    rival = min(RIVALS[suite], key=lambda tool: means[tool][-1]) if "+" in RIVALS[suite][0] else "tpe"
    rows = {}
    for tool in tools:
        runs = [run for each in by_problem.values() for run in each[tool]]
        row = {f"at {count}": means[tool][count - 1] for count in (10, 25, 30, 50, 100)}
        row["seeds"] = len(runs) // len(by_problem)
        row[f"trials to {rival}'s 100"] = needed(means[tool], means[rival][-1])
        if "+" in rival:
            spent = [
                by_epochs(curves[name][tool], each[tool]).mean(axis=0) for name, each in by_problem.items()
            ]
            row["epochs in 100"] = round(np.mean([sum(run["epochs"]) for run in runs]))
            row["epochs to it"] = needed(np.mean(spent, axis=0), means[rival][-1] + 1e-9)
        row["ms a trial"] = round(1000 * np.mean([run["seconds"] for run in runs]) / TRIALS, 1)
        rows[tool] = row
    print(f"\n{suite}\n{pd.DataFrame(rows).T.infer_objects().round(3).to_string()}")
    if each_problem and OURS in tools:
        rows = {name: _against(each[OURS], each[rival]) for name, each in curves.items()}
        print(pd.DataFrame(rows).T.infer_objects().round(3).to_string())


def _against(ours, theirs):
    return {
        "ours at 50": ours[:, 49].mean(),
        "ours at 100": ours[:, -1].mean(),
        "rival at 100": theirs[:, -1].mean(),
        "trials to it": needed(ours.mean(axis=0), theirs[:, -1].mean()),
        "p that ours is worse": stats.mannwhitneyu(ours[:, -1], theirs[:, -1], alternative="greater").pvalue,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", default=list(RIVALS), choices=list(RIVALS))
    parser.add_argument("--tools", nargs="*", help="to run, if not all; none only compares")
    parser.add_argument("--again", nargs="+", default=[], help="tools whose stored runs are dropped")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--development", action="store_true", help="the problems that defaults were chosen on"
    )
    parser.add_argument("--each", action="store_true", help="also print every problem")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    options.results.mkdir(exist_ok=True)

    for suite in options.suites:
        problems = suites(held_out=not options.development)[suite]
        by_problem = {name: defaultdict(list) for name in problems}
        for tool in ["random", OURS, *RIVALS[suite]]:
            file = options.results / f"search-{'development' if options.development else 'held-out'}"
            file = file.with_name(f"{file.name}-{suite}-{tool}.jsonl")
            if tool in options.again:
                file.unlink(missing_ok=True)
            lines = file.read_text().splitlines() if file.exists() else []
            stored = {(each["problem"], each["seed"]): each for each in map(json.loads, lines)}
            is_wanted = options.tools is None or tool in ("random", *options.tools, *options.again)
            seeds = range(RANDOM_RUNS if tool == "random" else options.seeds) if is_wanted else []
            for name, seed in [(name, seed) for seed in seeds for name in problems]:
                if (name, seed) not in stored:
                    stored[name, seed] = {"problem": name, "seed": seed} | run(
                        suite, problems[name], tool, seed
                    )
                    with file.open("a") as results:
                        print(json.dumps(stored[name, seed]), file=results)
            for (name, _), each in stored.items():
                by_problem[name][tool].append(each)
        summarise(suite, by_problem, options.each)


if __name__ == "__main__":
    main()
