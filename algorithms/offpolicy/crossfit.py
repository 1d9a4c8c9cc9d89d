"""The evaluator's own models, chosen by how well they predict and never by a policy's value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .boosted import BoostedClassifier, Trees, boost_classifier, boost_rewards
from .estimators import Predicted
from .linear import Linear, fit_classifier, fit_linear_rewards
from .scorers import UNLIMITED, Allowance, Feedback, RewardModel, Scorer, blocks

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


@dataclass(frozen=True)
class Measured:
    weights: np.ndarray
    predicted: Predicted
    shares: np.ndarray
    """The policy's mean probability of each action."""


def fit_reward_model(log: Feedback, *, allowance: Allowance = UNLIMITED) -> RewardModel:
    """The linear model that predicts held-out rewards best, with trees on top if they help."""
    log = log.thinned(_MAX_ROWS)
    training, held_out = _hold_out(log)
    if training is None or held_out is None:
        return fit_linear_rewards(log, penalty=_PENALTIES[0], allowance=allowance)

    def error(model: RewardModel) -> float:
        return float(np.mean((model.scores_at(held_out.contexts, held_out.actions) - held_out.rewards) ** 2))

    fits = {
        penalty: fit_linear_rewards(training, penalty=penalty, allowance=allowance) for penalty in _PENALTIES
    }
    penalty = min(fits, key=lambda penalty: error(fits[penalty]))
    if log.contexts.shape[1] and np.count_nonzero(log.rewards) >= _MIN_REWARDS_FOR_TREES:
        settings = Trees(trees=40, rate=0.2, leaf_rows=20)
        boosted = boost_rewards(training, fits[penalty], settings, stop_on=held_out, allowance=allowance)
        # Trees are slow to apply to every action, so a trifling gain does not pay.
        if error(boosted) < 0.99 * error(fits[penalty]):
            return boosted
    return fit_linear_rewards(log, penalty=penalty, allowance=allowance)


class Critic:
    """A reward model and rows that it never saw, on which any number of policies can be measured.

    `among` counts the rows of all critics that work together. If they are many, Σπ·q is averaged over a
    few actions drawn from π, which leaves DR unbiased and needs no rows × actions matrix.
    """

    def __init__(
        self, model: RewardModel, log: Feedback, *, among: int, allowance: Allowance = UNLIMITED
    ) -> None:
        self.log, self._model = log, model
        self._draws = min(max(_EXACT_CELLS // among, 1), _MAX_DRAWS)
        is_exact = among * log.action_count <= _EXACT_CELLS
        self._logged, tables = np.empty(len(log)), []
        for rows in blocks(len(log), log.action_count):
            allowance.check()
            self._logged[rows] = model.scores_at(log.contexts[rows], log.actions[rows])
            tables += [model.scores(log.contexts[rows])] if is_exact else []
        self._table = np.concatenate(tables) if is_exact else None

    def measure(self, probabilities: Callable[[slice], np.ndarray]) -> Measured:
        """`probabilities` gives the policy's rows × actions for a slice of this critic's rows."""
        log, rng = self.log, np.random.default_rng(_DRAWS_SEED)
        chosen, expected, shares = np.empty(len(log)), np.empty(len(log)), np.zeros(log.action_count)
        for rows in blocks(len(log), log.action_count):
            policy = probabilities(rows)
            chosen[rows] = policy[np.arange(len(policy)), log.actions[rows]]
            shares += policy.sum(axis=0)
            if self._table is not None:
                expected[rows] = (policy * self._table[rows]).sum(axis=1)
            else:
                drawn = (draw_actions(policy, rng) for _ in range(self._draws))
                total = sum(self._model.scores_at(log.contexts[rows], actions) for actions in drawn)
                expected[rows] = total / self._draws * policy.sum(axis=1)
        return Measured(chosen / log.propensities, Predicted(self._logged, expected), shares / len(log))


def cross_fit(
    log: Feedback,
    probabilities: Callable[[np.ndarray], np.ndarray],
    *,
    seed: int = 0,
    allowance: Allowance = UNLIMITED,
) -> Predicted:
    """Each row's predictions, by a model that never saw it. `probabilities(rows)` is rows × actions."""
    logged, expected, folds = np.empty(len(log)), np.empty(len(log)), log.folds(FOLDS, seed)
    for fold in np.unique(folds):
        model = fit_reward_model(log.take(_others(folds, fold)), allowance=allowance)
        members = np.flatnonzero(folds == fold)
        critic = Critic(model, log.take(members), among=len(log))
        found = critic.measure(lambda rows, members=members: probabilities(members[rows])).predicted
        logged[members], expected[members] = found.logged, found.expected
    return Predicted(logged, expected)


def draw_actions(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One action for each row."""
    cumulative = probabilities.cumsum(axis=1)
    passed = cumulative <= rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    return np.minimum(passed.sum(axis=1), probabilities.shape[1] - 1)


def imitate(log: Feedback, *, allowance: Allowance = UNLIMITED) -> Linear | BoostedClassifier:
    """A classifier of the logged action, whose softmax stands in for the logging policy."""
    log = log.thinned(_MAX_ROWS_TO_IMITATE)
    training, held_out = _hold_out(log)
    if training is None or held_out is None:
        return fit_classifier(log, np.ones(len(log)), penalty=_PENALTIES[0], allowance=allowance)

    def loss(model: Scorer) -> float:
        return -float(_log_propensities(model, held_out).mean())

    equal = np.ones(len(training))
    fits = {
        penalty: fit_classifier(training, equal, penalty=penalty, allowance=allowance)
        for penalty in (1e5, *_PENALTIES)
    }
    penalty = min(fits, key=lambda penalty: loss(fits[penalty]))
    settings = Trees(trees=max(min(1000 // log.action_count, 60), 5), leaves=15, rate=0.2, leaf_rows=20)
    boosted = boost_classifier(
        training, equal, fits[penalty], settings, stop_on=held_out, allowance=allowance
    )
    if loss(boosted) < 0.99 * loss(fits[penalty]):
        return boosted
    return fit_classifier(log, np.ones(len(log)), penalty=penalty, allowance=allowance)


def estimate_propensities(log: Feedback, *, seed: int = 0, allowance: Allowance = UNLIMITED) -> np.ndarray:
    """Each logged action's probability under an imitation fitted on other rows. Rewards play no part."""
    estimates, folds = np.empty(len(log)), log.folds(FOLDS, seed)
    for fold in np.unique(folds):
        model = imitate(log.take(_others(folds, fold)), allowance=allowance)
        estimates[folds == fold] = np.exp(_log_propensities(model, log.take(np.flatnonzero(folds == fold))))
    # A log cannot tell a rarer choice from one made once.
    return np.maximum(estimates, 1 / len(log))


def _log_propensities(model: Scorer, log: Feedback) -> np.ndarray:
    found = np.empty(len(log))
    for rows in blocks(len(log), log.action_count):
        logarithms = special.log_softmax(model.scores(log.contexts[rows]), axis=1)
        found[rows] = logarithms[np.arange(len(logarithms)), log.actions[rows]]
    return found


def _others(folds: np.ndarray, fold: int) -> np.ndarray:
    """The training rows. A log of one unit has no others, and is called unreliable anyway."""
    rows = np.flatnonzero(folds != fold)
    return rows[:: max(len(rows) // _MAX_ROWS, 1)] if len(rows) else np.arange(len(folds))


def _hold_out(log: Feedback) -> tuple[Feedback, Feedback] | tuple[None, None]:
    held = log.folds(6, seed=0) == 0
    if len(log) < _MIN_ROWS_TO_CHOOSE or held.all():
        return None, None
    return log.take(np.flatnonzero(~held)), log.take(np.flatnonzero(held))
