"""Boosted trees that correct a linear model, so that they start from what a sparse log can teach best."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .linear import Linear
from .scorers import UNLIMITED, Allowance, Feedback

if TYPE_CHECKING:
    import lightgbm

_PATIENCE = 8
_MAX_ROWS = 500_000
_MIN_ROWS_FOR_THREADS = 30_000
_MAX_CLASS_CELLS = 3_000_000


@dataclass(frozen=True)
class Trees:
    trees: int = 60
    leaves: int = 31
    rate: float = 0.1
    leaf_rows: int = 10
    leaf_penalty: float = 2.0


@dataclass(frozen=True)
class BoostedRewards:
    """One set of trees for all actions; the action and its item features are inputs."""

    base: Linear
    booster: "lightgbm.Booster"
    items: np.ndarray
    threads: int = 1

    def scores(self, contexts: np.ndarray) -> np.ndarray:
        margins = self.base.margins(contexts)
        for action in range(len(self.items)):
            margins[:, action] += self._corrections(contexts, np.full(len(contexts), action))
        return self.base.linked(margins)

    def scores_at(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return self.base.linked(
            self.base.margins_at(contexts, actions) + self._corrections(contexts, actions)
        )

    def state(self) -> dict[str, Any]:
        text = self.booster.model_to_string()
        return {"kind": "boosted_rewards", "base": self.base.state(), "trees": text, "items": self.items}

    def _corrections(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return _raw(self.booster, _inputs(contexts, actions, self.items), self.threads)


@dataclass(frozen=True)
class BoostedClassifier:
    base: Linear
    booster: "lightgbm.Booster"
    threads: int = 1

    def scores(self, contexts: np.ndarray) -> np.ndarray:
        return self.base.margins(contexts) + _raw(self.booster, contexts, self.threads)

    def state(self) -> dict[str, Any]:
        return {
            "kind": "boosted_classifier",
            "base": self.base.state(),
            "trees": self.booster.model_to_string(),
        }


def scorer_from_state(state: dict[str, Any]) -> Linear | BoostedRewards | BoostedClassifier:
    if state["kind"] == "linear":
        return Linear.from_state(state)
    import lightgbm

    base, booster = Linear.from_state(state["base"]), lightgbm.Booster(model_str=state["trees"])
    if state["kind"] == "boosted_rewards":
        return BoostedRewards(base, booster, state["items"])
    return BoostedClassifier(base, booster)


def boost_rewards(
    log: Feedback,
    base: Linear,
    settings: Trees,
    *,
    stop_on: Feedback | None = None,
    allowance: Allowance = UNLIMITED,
) -> BoostedRewards:
    """`stop_on` holds other rows, on which to find the best number of trees."""

    def dataset(part: Feedback) -> dict[str, Any]:
        part = part.thinned(_MAX_ROWS)
        return {
            "data": _inputs(part.contexts, part.actions, part.items),
            "label": part.rewards,
            "init_score": base.margins_at(part.contexts, part.actions),
            "categorical_feature": [0, *(np.flatnonzero(log.categorical) + 1).tolist()],
        }

    objective = {"objective": "cross_entropy" if base.link == "logistic" else "regression"}
    booster = _train(objective, settings, dataset(log), dataset(stop_on) if stop_on else None, allowance)
    return BoostedRewards(base, booster, log.items, allowance.threads)


def boost_classifier(
    log: Feedback,
    weights: np.ndarray,
    base: Linear,
    settings: Trees,
    *,
    stop_on: Feedback | None = None,
    allowance: Allowance = UNLIMITED,
) -> Linear | BoostedClassifier:
    if not log.contexts.shape[1] or np.count_nonzero(weights) < 2 * settings.leaf_rows:
        return base

    def dataset(part: Feedback, weights: np.ndarray) -> dict[str, Any]:
        part = replace(part, rewards=weights).take(np.flatnonzero(weights))
        part = part.thinned(_MAX_CLASS_CELLS // log.action_count)
        return {
            "data": part.contexts,
            "label": part.actions,
            "weight": part.rewards / part.rewards.mean(),
            "init_score": base.margins(part.contexts),
            "categorical_feature": np.flatnonzero(log.categorical).tolist(),
        }

    objective = {"objective": "multiclass", "num_class": log.action_count}
    held_out = dataset(stop_on, np.ones(len(stop_on))) if stop_on else None
    booster = _train(objective, settings, dataset(log, weights), held_out, allowance)
    return BoostedClassifier(base, booster, allowance.threads)


def _train(
    objective: dict[str, Any],
    settings: Trees,
    training: dict[str, Any],
    held_out: dict[str, Any] | None,
    allowance: Allowance,
) -> "lightgbm.Booster":
    import lightgbm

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
        "early_stopping_round": _PATIENCE if held_out else 0,
        # Together these make the trees the same for any number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": _threads(training["data"], allowance.threads),
        "seed": 0,
        "verbose": -1,
    }
    data = lightgbm.Dataset(**training)
    valid = [lightgbm.Dataset(**held_out, reference=data)] if held_out else None
    return lightgbm.train(params, data, settings.trees, valid, callbacks=[lambda _: allowance.check()])


def _inputs(contexts: np.ndarray, actions: np.ndarray, items: np.ndarray) -> np.ndarray:
    return np.concatenate([actions[:, None], contexts, items[actions]], axis=1, dtype=np.float32)


def _raw(booster: "lightgbm.Booster", inputs: np.ndarray, threads: int) -> np.ndarray:
    return np.asarray(booster.predict(inputs, raw_score=True, num_threads=_threads(inputs, threads)))


def _threads(inputs: np.ndarray, allowed: int) -> int:
    """On small inputs threads gain nothing, and on a busy machine they wait for each other at every split."""
    return allowed if len(inputs) >= _MIN_ROWS_FOR_THREADS else 1
