"""Off-policy estimates against known values, on logs made from labelled tables and on simulated ones.

python benchmarks/offpolicy_truth.py [--repeats 200] [--only letter,wine] [--data ../shared/data]
"""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from bakeoff.algorithms.offpolicy.assessment import ESTIMATORS, assess
from bakeoff.algorithms.offpolicy.crossfit import cross_fit, draw_actions, estimate_propensities
from bakeoff.algorithms.offpolicy.feedback import Feedback

DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class World:
    """A finite population of contexts. Logs draw from it with replacement, so true values are exact."""

    contexts: np.ndarray
    means: np.ndarray
    logging: np.ndarray
    target: np.ndarray
    rows: int
    revenue: bool = False
    estimated: bool = False

    def value(self, policy):
        return float((policy * self.means).sum(axis=1).mean())

    def log(self, rng):
        """A log, and which context each of its rows has."""
        who = rng.integers(len(self.contexts), size=self.rows)
        actions = draw_actions(self.logging[who], rng)
        rewards = (rng.random(self.rows) < self.means[who, actions]).astype(float)
        if self.revenue:
            rewards *= rng.lognormal(-0.5, 1, self.rows)
        plain, no_items = np.zeros(self.contexts.shape[1], bool), np.zeros((self.means.shape[1], 0))
        return Feedback(
            self.contexts[who], plain, actions, rewards, self.logging[who, actions], no_items
        ), who


def greedy(scores, epsilon):
    return np.eye(scores.shape[1])[scores.argmax(axis=1)] * (1 - epsilon) + epsilon / scores.shape[1]


def labelled(path, target, rows):
    """The action is a guess at the label and earns 1 if right (Dudík, Langford and Li, 2011)."""
    table = pd.read_csv(path)
    labels = pd.factorize(table.pop(target), sort=True)[0]
    contexts, means = scale(table).astype(np.float32), np.eye(labels.max() + 1)[labels]
    order = np.random.default_rng(0).permutation(len(labels))

    def scores(count):
        model = LogisticRegression(max_iter=300).fit(contexts[order[:count]], labels[order[:count]])
        found = np.full(means.shape, -99.0)
        found[:, model.classes_] = model.decision_function(contexts)
        return found

    return World(contexts, means, greedy(scores(100), 0.5), greedy(scores(3000), 0.1), rows)


def simulated(rate, sharpness, rows, *, signal=1.0, actions=10, **options):
    """Clicks follow a curved function of five features. `sharpness` sets how uneven the logging is."""
    rng = np.random.default_rng(1)
    contexts = rng.standard_normal((20_000, 5)).astype(np.float32)
    taste, bend, habit = (contexts @ rng.standard_normal((5, actions)) / np.sqrt(5) for _ in range(3))
    means = special.expit(special.logit(rate) + signal * (0.8 * taste + 0.5 * np.sin(2 * bend)))
    logging = special.softmax(sharpness * (habit + 0.5 * taste), axis=1)
    return World(contexts, means, logging, special.softmax(2 * taste, axis=1), rows, **options)


def worlds(data):
    letter = labelled(data / "tabular" / "letter.csv.gz", "letter", 3000)
    return {
        "letter": letter,
        "letter, uniform log": replace(letter, logging=np.full_like(letter.logging, 1 / 26)),
        "wine": labelled(data / "tabular" / "wine_quality_white.csv", "quality", 2000),
        "clicks at 20%": simulated(0.2, 0.7, 2000),
        "clicks at 0.5%": simulated(0.005, 0.7, 10_000),
        "clicks at 0.1%": simulated(0.001, 0.7, 5000),
        "heavy weights": simulated(0.2, 2.0, 2000),
        "extreme weights": simulated(0.2, 5.0, 2000),
        "skewed revenue": simulated(0.05, 0.7, 3000, revenue=True),
        "estimated propensities": simulated(0.2, 0.7, 2000, actions=4, estimated=True),
    }


def assessed(world, seed):
    log, who = world.log(np.random.default_rng(seed))
    log = replace(log, propensities=estimate_propensities(log)) if world.estimated else log
    return assess(cross_fit(log, lambda rows: world.target[who[rows]]))


def measure(name, world, repeats):
    truth = world.value(world.target)
    results = [assessed(world, seed) for seed in range(repeats)]
    trusted = [result for result in results if result.diagnostics.reliable]

    def covered(values, wanted):
        return np.mean([low <= wanted <= high for low, high in (value.interval for value in values)])

    row = {"log": name, "rows": world.rows, "truth": truth, "reliable": len(trusted) / repeats}
    for estimator in ("ips", "dr", "dm", "dros"):
        errors = np.array([result.estimates[estimator].value for result in results]) - truth
        if estimator in ("ips", "dr"):
            row[f"{estimator} bias/se"] = errors.mean() / errors.std(ddof=1) * np.sqrt(repeats)
        row[f"{estimator} rmse"] = np.sqrt(np.mean(errors**2))
    if trusted:
        cover = {key: covered([result.estimates[key] for result in trusted], truth) for key in ESTIMATORS}
        row |= {"dr cover": cover["dr"], "least cover": min(cover.values())}
        row["gain cover"] = covered([result.gain for result in trusted], truth - world.value(world.logging))
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--only", default="", help="parts of the logs' names, with commas between")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    rows = [
        measure(name, world, options.repeats)
        for name, world in worlds(options.data).items()
        if any(part in name for part in options.only.split(","))
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format, na_rep="-"))
    print(f"{options.repeats} repeats; cover counts the reliable ones; {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
