"""The evaluator's own models, chosen by how well they predict and never by a policy's value."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from .boosted import Trees, boost_classifier, boost_rewards
from .estimators import ModelledSample
from .feedback import UNLIMITED, Allowance, Feedback, blocks
from .linear import fit_classifier, fit_rewards
from .policies import Scorer

FOLDS = 3
_MAX_ROWS = 100_000
_MAX_ROWS_TO_IMITATE = 30_000
_MIN_ROWS_TO_CHOOSE = 100
_MIN_REWARDS_FOR_TREES = 100
_EXACT_CELLS = 2_000_000
_MAX_DRAWS = 3
_DRAWS_SEED = [0x0FF, 0xD4A]
"""Apart from any plain seed, with which a simulated log may have drawn its own actions."""
_PENALTIES = (300.0, 10.0, 0.5)
_FLATTENING_PENALTY = 1e5
"""So strong that the context plays next to no part."""
_PARTS_TO_CHOOSE = 6
"""One row in this many is held out to choose a model."""
_MAX_BOOSTED_LOSS = 0.99
"""Of the linear model's loss. Trees are slow to apply to every action, so a trifling gain does not pay."""


def fit_reward_model(log: Feedback, allowance: Allowance = UNLIMITED) -> Scorer:
    """A model of the reward, given the context and the action."""
    log = log.thinned(_MAX_ROWS)
    tries_trees = log.contexts.shape[1] and np.count_nonzero(log.rewards) >= _MIN_REWARDS_FOR_TREES
    settings = Trees(trees=40, rate=0.2, leaf_rows=20)

    def fit(rows: Feedback, penalty: float) -> Scorer:
        return fit_rewards(rows, penalty, allowance)

    def boost(base: Scorer, *logs: Feedback) -> Scorer:
        if not tries_trees:
            return base
        return boost_rewards(base, settings, *logs, allowance=allowance)

    def squared_error(model: Scorer, rows: Feedback) -> np.floating:
        return np.mean((model.scores_at(rows.contexts, rows.actions) - rows.rewards) ** 2)

    return _select(log, _PENALTIES, fit=fit, boost=boost, loss=squared_error)


def imitate(log: Feedback, allowance: Allowance = UNLIMITED) -> Scorer:
    """A classifier of the logged action, whose softmax stands in for the logging policy."""
    log = log.thinned(_MAX_ROWS_TO_IMITATE)
    settings = Trees(trees=max(min(1000 // log.action_count, 60), 5), leaves=15, rate=0.2, leaf_rows=20)
    return _select(
        replace(log, rewards=np.ones(len(log))),
        (_FLATTENING_PENALTY, *_PENALTIES),
        fit=lambda rows, penalty: fit_classifier(rows, penalty, allowance),
        boost=lambda base, *logs: boost_classifier(base, settings, *logs, allowance=allowance),
        loss=lambda model, rows: -_log_propensities(model, rows).mean(),
    )


def _select(
    log: Feedback, penalties: tuple[float, ...], *, fit: Callable, boost: Callable, loss: Callable
) -> Scorer:
    """The linear model with the least loss on held-out rows, with trees on top if they help."""
    is_held = log.folds(_PARTS_TO_CHOOSE) == 0
    if len(log) < _MIN_ROWS_TO_CHOOSE or is_held.all():
        return fit(log, _PENALTIES[0])
    training = log.take(~is_held)
    held_out = log.take(is_held)
    fits = {penalty: fit(training, penalty) for penalty in penalties}
    penalty = min(fits, key=lambda penalty: loss(fits[penalty], held_out))
    boosted = boost(fits[penalty], training, held_out)
    if loss(boosted, held_out) < _MAX_BOOSTED_LOSS * loss(fits[penalty], held_out):
        return boosted
    return fit(log, penalty)


class Critic:
    """A reward model fitted on `training`, and the other rows `log`, on which it measures any policy.

    `among` counts the rows of all critics that work together. If they are many, Σπ·q is averaged over a
    few actions drawn from π, which leaves DR unbiased and needs no rows × actions matrix.
    """

    def __init__(self, training: Feedback, log: Feedback, allowance: Allowance, *, among: int) -> None:
        self.log = log
        self._model = fit_reward_model(training, allowance)
        self._draws = min(max(_EXACT_CELLS // among, 1), _MAX_DRAWS)
        is_exact = among * log.action_count <= _EXACT_CELLS
        self._logged = np.empty(len(log))
        self._table = np.empty((len(log), log.action_count)) if is_exact else None
        for rows in blocks(len(log), log.action_count):
            allowance.check()
            self._logged[rows] = self._model.scores_at(log.contexts[rows], log.actions[rows])
            if self._table is not None:
                self._table[rows] = self._model.scores(log.contexts[rows])

    def measure(
        self, policy: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray, allowance: Allowance
    ) -> ModelledSample:
        """`policy` gives rows × actions probabilities for a part of `inputs`, which has one for each row."""
        log = self.log
        rng = np.random.default_rng(_DRAWS_SEED)
        chosen = np.empty(len(log))
        expected = np.empty(len(log))
        shares = np.zeros(log.action_count)
        for rows in blocks(len(log), log.action_count):
            allowance.check()
            probabilities = policy(inputs[rows])
            if log.available:
                probabilities = log.available.take(rows).restrict(probabilities)
            chosen[rows] = at_actions(probabilities, log.actions[rows])
            shares += probabilities.sum(axis=0) / len(log)
            if self._table is not None:
                expected[rows] = (probabilities * self._table[rows]).sum(axis=1)
            else:
                drawn = (draw_actions(probabilities, rng) for _ in range(self._draws))
                total = sum(self._model.scores_at(log.contexts[rows], actions) for actions in drawn)
                expected[rows] = total / self._draws * probabilities.sum(axis=1)
        weights = chosen / log.propensities
        return ModelledSample(
            log.rewards, weights, log.groups, shares, logged=self._logged, expected=expected
        )


def cross_fit(
    log: Feedback, policy: Callable[[np.ndarray], np.ndarray], allowance: Allowance = UNLIMITED
) -> ModelledSample:
    """The rows, fold by fold, each with a model that never saw it. `policy` takes the rows' numbers."""
    parts = []
    for training, rows in _folds(log):
        critic = Critic(training, log.take(rows), allowance, among=len(log))
        parts.append(critic.measure(policy, rows, allowance))
    return ModelledSample.joined(parts)


def estimate_propensities(log: Feedback) -> np.ndarray:
    """Each logged action's probability under an imitation fitted on other rows. Rewards play no part."""
    estimates = np.empty(len(log))
    for training, rows in _folds(log):
        estimates[rows] = np.exp(_log_propensities(imitate(training), log.take(rows)))
    # A log cannot tell a rarer choice from one made once.
    return np.maximum(estimates, 1 / len(log))


def at_actions(table: np.ndarray, actions: np.ndarray) -> np.ndarray:
    return table[np.arange(len(table)), actions]


def draw_actions(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One action for each row."""
    cumulative = probabilities.cumsum(axis=1)
    passed = cumulative <= rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    return np.minimum(passed.sum(axis=1), probabilities.shape[1] - 1)


def _log_propensities(model: Scorer, log: Feedback) -> np.ndarray:
    log_propensities = np.empty(len(log))
    for rows in blocks(len(log), log.action_count):
        scores = model.scores(log.contexts[rows])
        if log.available:
            scores = np.where(log.available.take(rows).mask(), scores, -np.inf)
        logarithms = special.log_softmax(scores, axis=1)
        log_propensities[rows] = at_actions(logarithms, log.actions[rows])
    return log_propensities


def _folds(log: Feedback) -> Iterator[tuple[Feedback, np.ndarray]]:
    """For each fold, the log to train on and the numbers of the fold's own rows."""
    folds = log.folds(FOLDS)
    for fold in np.unique(folds):
        others = np.flatnonzero(folds != fold)
        if len(others):
            stride = max(len(others) // _MAX_ROWS, 1)
            training = log.take(others[::stride])
        else:  # A log of one unit has no others, and is called unreliable anyway.
            training = log
        yield training, np.flatnonzero(folds == fold)
