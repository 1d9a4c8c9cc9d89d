"""Fitting linear scores for each action: a reward model, and a weighted classifier of the logged action.

An action's coefficients are its own, plus those that all actions share, plus a linear map of its item
features, so a rarely shown action borrows from the others. scikit-learn's classifiers cannot tie classes
together like that, and none of its fits can be cancelled.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import optimize, sparse, special
from threadpoolctl import ThreadpoolController

from ..learning.design_matrix import DesignMatrix
from .feedback import UNLIMITED, Allowance, Feedback
from .policies import MAX_DEVIATIONS, NO_CONTEXT, Scorer, linear_inputs

_MAX_CELLS = 20_000_000
_MAX_INTERCEPT_PENALTY = 4.0
"""However hard the slopes are shrunk, actions may differ in their overall rate."""
_STOPPING = {"maxiter": 100, "gtol": 0.02, "ftol": 1e-8}
_POOLS = ThreadpoolController()


def fit_design(contexts: np.ndarray, categorical: np.ndarray) -> DesignMatrix:
    if not contexts.shape[1]:
        return NO_CONTEXT
    design = DesignMatrix.fit(contexts, categorical.tolist(), squash=False)
    return replace(design, reach=np.full(len(design.source), MAX_DEVIATIONS))


def fit_rewards(log: Feedback, penalty: float, allowance: Allowance = UNLIMITED) -> Scorer:
    """Logistic regression for clicks and ridge regression otherwise."""
    design, log, inputs = _prepare(log, outputs=1)
    rows, width = inputs.shape
    # Each row's inputs stand in the columns of its own action.
    columns = log.actions[:, None] * width + np.arange(width)
    shape = rows, log.action_count * width
    by_action = sparse.csr_array((inputs.ravel(), columns.ravel(), np.arange(rows + 1) * width), shape)
    transposed = by_action.T
    clicks = log.clicks
    if clicks:
        rate = (log.rewards.sum() + 0.5) / (rows + 1)
        offset = special.logit(rate)
        scale = 1.0
        curvature = rate * (1 - rate)
    else:
        offset = log.rewards.mean()
        scale = log.rewards.std() or 1.0
        curvature = 1.0
    standardised = (log.rewards - offset) / scale

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        allowance.check()
        margins = by_action @ coefficients.ravel()
        if clicks:
            margins += offset
            softplus = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
            losses = softplus - log.rewards * margins
            slopes = special.expit(margins) - log.rewards
        else:
            slopes = margins - standardised
            losses = slopes**2 / 2
        return losses.sum(), (transposed @ slopes).reshape(-1, width)

    counts = np.bincount(log.actions, minlength=log.action_count)
    coefficients = scale * _minimise(loss, log.items, counts * curvature, width, penalty)
    coefficients[:, 0] += offset
    link = "logistic" if clicks else "identity"
    return Scorer(design, coefficients, link)


def fit_classifier(log: Feedback, penalty: float, allowance: Allowance = UNLIMITED) -> Scorer:
    """Multinomial regression of the logged action, with the rewards as the rows' weights."""
    if not log.rewards.any():
        return Scorer(NO_CONTEXT, np.zeros((log.action_count, 1)))
    design, log, inputs = _prepare(log.take(log.rewards > 0), outputs=log.action_count)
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
    return Scorer(design, _minimise(loss, log.items, counts / 2, inputs.shape[1], penalty))


def _prepare(log: Feedback, *, outputs: int) -> tuple[DesignMatrix, Feedback, np.ndarray]:
    design = fit_design(log.contexts, log.categorical)
    log = log.thinned(_MAX_CELLS // (len(design.source) + 1 + outputs))
    return design, log, linear_inputs(design, log.contexts)


def _minimise(
    loss: Callable, items: np.ndarray, curvatures: np.ndarray, width: int, penalty: float
) -> np.ndarray:
    """Minimise loss(own + [1, items] @ shared) + ridge, in units where each curvature is about 1."""
    actions = len(items)
    basis = np.column_stack([np.ones(actions), items / np.sqrt(max(items.shape[1], 1))])
    ridge = np.full((actions + basis.shape[1], width), float(penalty))
    ridge[:, 0] = min(penalty, _MAX_INTERCEPT_PENALTY)
    # Sums split over threads round differently, and a fit must not depend on the thread count.
    with _POOLS.limit(limits=1, user_api="blas"):
        units = 1 / np.sqrt(np.concatenate([curvatures, curvatures @ basis**2])[:, None] + ridge)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            parts = flat.reshape(units.shape) * units
            total, slope = loss(parts[:actions] + basis @ parts[actions:])
            slopes = np.vstack([slope, basis.T @ slope]) + ridge * parts
            return total + (ridge * parts**2).sum() / 2, (slopes * units).ravel()

        start = np.zeros(units.size)
        result = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=_STOPPING)
        parts = result.x.reshape(units.shape) * units
        return parts[:actions] + basis @ parts[actions:]
