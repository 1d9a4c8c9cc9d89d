"""Linear scores for each action: a reward model, and a weighted classifier of the logged action."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, Literal

import numpy as np
from scipy import optimize, sparse, special
from threadpoolctl import ThreadpoolController

from ..learning.design_matrix import DesignMatrix
from .scorers import UNLIMITED, Allowance, Feedback, blocks

_MAX_DEVIATIONS = 6.0
_MAX_CELLS = 20_000_000
_STEPS = 100


def fit_design(contexts: np.ndarray, categorical: np.ndarray) -> DesignMatrix:
    """Unlike a table, a log may have no context at all."""
    if not contexts.shape[1]:
        return DesignMatrix.of_standardised(*np.zeros((4, 0)), reach=_MAX_DEVIATIONS)
    design = DesignMatrix.fit(contexts, categorical.tolist(), squash=False)
    return replace(design, reach=np.full(len(design.source), _MAX_DEVIATIONS))


def _inputs(design: DesignMatrix, contexts: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(contexts)), design(contexts)])


@dataclass(frozen=True)
class Linear:
    design: DesignMatrix
    coefficients: np.ndarray
    """Actions × a constant and the outputs of the design."""
    link: Literal["identity", "logistic"]

    def margins(self, contexts: np.ndarray) -> np.ndarray:
        return np.einsum("nd,kd->nk", _inputs(self.design, contexts), self.coefficients)

    def margins_at(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        found = np.empty(len(contexts))
        for rows in blocks(len(contexts), self.coefficients.shape[1]):
            found[rows] = np.einsum(
                "nd,nd->n", _inputs(self.design, contexts[rows]), self.coefficients[actions[rows]]
            )
        return found

    def scores(self, contexts: np.ndarray) -> np.ndarray:
        return self.linked(self.margins(contexts))

    def scores_at(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return self.linked(self.margins_at(contexts, actions))

    def state(self) -> dict[str, Any]:
        return {"kind": "linear", **asdict(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Linear":
        old = [state["design"].get(name) for name in ("columns", "levels", "centres", "scales")]  # from 0.1.0
        is_old = old[0] is not None
        design = (
            DesignMatrix.of_standardised(*old, reach=_MAX_DEVIATIONS)
            if is_old
            else DesignMatrix(**state["design"])
        )
        return cls(design, state["coefficients"], state["link"])

    def linked(self, margins: np.ndarray) -> np.ndarray:
        return special.expit(margins) if self.link == "logistic" else margins


def fit_linear_rewards(log: Feedback, *, penalty: float = 1.0, allowance: Allowance = UNLIMITED) -> Linear:
    """Logistic regression for clicks and ridge regression otherwise.

    An action's coefficients are its own, plus those that all actions share, plus a linear map of its item
    features, so a rarely shown action borrows from the others.
    """
    design, log, inputs = _prepare(log)
    rows, width = inputs.shape
    places = log.actions[:, None] * width + np.arange(width)
    spread = sparse.csr_array(
        (inputs.ravel(), places.ravel(), np.arange(rows + 1) * width), (rows, log.action_count * width)
    )
    gathered, clicks = spread.T, log.clicks
    if clicks:
        rate = (log.rewards.sum() + 0.5) / (rows + 1)
        offset, scale, curvature = special.logit(rate), 1.0, rate * (1 - rate)
    else:
        offset, scale, curvature = log.rewards.mean(), log.rewards.std() or 1.0, 1.0
    standard = (log.rewards - offset) / scale

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        allowance.check()
        margins = spread @ coefficients.ravel()
        if clicks:
            margins += offset
            slopes = special.expit(margins) - log.rewards
            total = (
                np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins))) - log.rewards * margins
            ).sum()
        else:
            slopes = margins - standard
            total = (slopes**2).sum() / 2
        return total, (gathered @ slopes).reshape(-1, width)

    counts = np.bincount(log.actions, minlength=log.action_count)
    coefficients = scale * _minimise(loss, log.items, counts * curvature, width, penalty)
    coefficients[:, 0] += offset
    return Linear(design, coefficients, "logistic" if clicks else "identity")


def fit_classifier(
    log: Feedback, weights: np.ndarray, *, penalty: float = 1.0, allowance: Allowance = UNLIMITED
) -> Linear:
    """Weighted multinomial regression of the logged action. Its scores are log-odds."""
    if not (weights > 0).any():
        return Linear(
            fit_design(log.contexts[:, :0], log.categorical), np.zeros((log.action_count, 1)), "identity"
        )
    kept = np.flatnonzero(weights > 0)
    design, log, inputs = _prepare(replace(log, rewards=weights).take(kept), log.action_count)
    # Scaled to the effective sample size, so that the penalty counts for what the data are worth.
    weights = log.rewards * log.rewards.sum() / (log.rewards**2).sum()
    chosen = np.arange(len(log)), log.actions

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        allowance.check()
        margins = inputs @ coefficients.T
        margins -= margins.max(axis=1, keepdims=True)
        slopes = np.exp(margins)
        totals = slopes.sum(axis=1)
        slopes *= (weights / totals)[:, None]
        slopes[chosen] -= weights
        return weights @ (np.log(totals) - margins[chosen]), slopes.T @ inputs

    counts = np.bincount(log.actions, weights, minlength=log.action_count)
    return Linear(design, _minimise(loss, log.items, counts / 2, inputs.shape[1], penalty), "identity")


def _prepare(log: Feedback, outputs: int = 1) -> tuple[DesignMatrix, Feedback, np.ndarray]:
    design = fit_design(log.contexts, log.categorical)
    log = log.thinned(_MAX_CELLS // (len(design.source) + 1 + outputs))
    return design, log, _inputs(design, log.contexts)


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    items: np.ndarray,
    curvatures: np.ndarray,
    width: int,
    penalty: float,
) -> np.ndarray:
    """Minimise loss(own + [1, items] @ shared) + ridge, in units where each curvature is about 1."""
    actions = len(items)
    basis = np.column_stack([np.ones(actions), items / np.sqrt(max(items.shape[1], 1))])
    ridge = np.full((actions + basis.shape[1], width), float(penalty))
    # However hard the slopes are shrunk, actions may differ in their overall rate.
    ridge[:, 0] = min(penalty, 4.0)
    with _pools().limit(limits=1, user_api="blas"):
        units = 1 / np.sqrt(np.concatenate([curvatures, curvatures @ basis**2])[:, None] + ridge)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            parts = flat.reshape(units.shape) * units
            total, slope = loss(parts[:actions] + basis @ parts[actions:])
            slopes = np.vstack([slope, basis.T @ slope]) + ridge * parts
            return total + (ridge * parts**2).sum() / 2, (slopes * units).ravel()

        options = {"maxiter": _STEPS, "gtol": 0.02, "ftol": 1e-8}
        found = optimize.minimize(
            objective, np.zeros(units.size), jac=True, method="L-BFGS-B", options=options
        )
        parts = found.x.reshape(units.shape) * units
        return parts[:actions] + basis @ parts[actions:]


@cache
def _pools() -> ThreadpoolController:
    """Sums split over threads round differently, and a fit must not depend on the thread count."""
    return ThreadpoolController()
