"""Boosted trees that correct a linear model, so that they start from what a sparse log can teach best."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .feedback import UNLIMITED, Allowance, Feedback
from .policies import Scorer, threads_for, tree_inputs

_PATIENCE = 8
"""Boosting stops after this many trees without a gain on the held-out rows."""
_MAX_ROWS = 500_000
_MAX_CLASS_CELLS = 3_000_000


@dataclass(frozen=True)
class Trees:
    trees: int = 60
    leaves: int = 31
    rate: float = 0.1
    leaf_rows: int = 10
    leaf_penalty: float = 2.0


def boost_rewards(base: Scorer, settings: Trees, *logs: Feedback, allowance: Allowance = UNLIMITED) -> Scorer:
    """Trained on the first of `logs`. On a second, if given, it finds the best number of trees."""

    def dataset(log: Feedback) -> dict[str, Any]:
        log = log.thinned(_MAX_ROWS)
        rewards = log.rewards
        if base.link == "logistic":
            # Where nearly all rewards are 0 or 1, the linear model may have seen no other.
            rewards = rewards.clip(0, 1)
        return {
            "data": tree_inputs(log.contexts, log.actions, log.items),
            "label": rewards,
            "init_score": base.linear_margins(log.contexts, log.actions),
            "categorical_feature": [0, *(np.flatnonzero(log.categorical) + 1).tolist()],
        }

    objective = "cross_entropy" if base.link == "logistic" else "regression"
    trees = _train({"objective": objective}, settings, [dataset(log) for log in logs], allowance)
    return replace(base, trees=trees, items=logs[0].items, threads=allowance.threads)


def boost_classifier(
    base: Scorer, settings: Trees, *logs: Feedback, allowance: Allowance = UNLIMITED
) -> Scorer:
    """As `boost_rewards`, for a classifier of the logged action. The rewards are the rows' weights."""
    if not logs[0].contexts.shape[1] or np.count_nonzero(logs[0].rewards) < 2 * settings.leaf_rows:
        return base

    def dataset(log: Feedback) -> dict[str, Any]:
        log = log.take(log.rewards > 0).thinned(_MAX_CLASS_CELLS // log.action_count)
        return {
            "data": log.contexts,
            "label": log.actions,
            "weight": log.rewards / log.rewards.mean(),
            "init_score": base.scores(log.contexts),
            "categorical_feature": np.flatnonzero(log.categorical).tolist(),
        }

    objective = {"objective": "multiclass", "num_class": logs[0].action_count}
    trees = _train(objective, settings, [dataset(log) for log in logs], allowance)
    return replace(base, trees=trees, threads=allowance.threads)


def _train(objective: dict[str, Any], settings: Trees, datasets: list[dict], allowance: Allowance) -> Any:
    import lightgbm

    training, *held_out = (lightgbm.Dataset(**arguments) for arguments in datasets)
    patience = _PATIENCE if held_out else 0
    params = {
        **objective,
        "num_leaves": settings.leaves,
        "learning_rate": settings.rate,
        "min_data_in_leaf": settings.leaf_rows,
        "lambda_l2": settings.leaf_penalty,
        "feature_fraction": 0.8,
        "feature_pre_filter": False,
        "max_bin": 63,
        "min_data_per_group": 20,
        "cat_l2": 1,
        "cat_smooth": 1,
        "early_stopping_round": patience,
        # Together these make the trees the same for any number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads_for(datasets[0]["data"], allowance.threads),
        "seed": 0,
        "verbose": -1,
    }
    return lightgbm.train(params, training, settings.trees, held_out, callbacks=[lambda _: allowance.check()])
