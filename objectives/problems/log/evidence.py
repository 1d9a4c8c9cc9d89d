"""A log split into search rows and sealed rows, and the fixed evaluator that scores policies on them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ....algorithms.offpolicy.assessment import lower_bound
from ....algorithms.offpolicy.crossfit import FOLDS, Critic, Measured, fit_reward_model
from ....algorithms.offpolicy.estimators import Predicted, doubly_robust_terms, effective_sample_size
from ....algorithms.offpolicy.policies import Policy
from ....algorithms.offpolicy.scorers import Allowance, Feedback
from ...contender import Evaluation, Run

SEALED_SHARE = 0.3
_MAX_SCORED_CELLS = 10_000_000
_MIN_SCORED_CAP = 100_000


def most_scored_rows(actions: int) -> int:
    """Scoring costs rows × actions. Rows beyond these only train."""
    return max(_MAX_SCORED_CELLS // actions, _MIN_SCORED_CAP)


def seal(rows: int, groups: np.ndarray | None, *, actions: int, seed: int) -> np.ndarray:
    """Which rows are sealed. Identical rows are separate visits, so only a group keeps rows together."""
    units = rows if groups is None else int(groups.max()) + 1
    share = min(SEALED_SHARE, most_scored_rows(actions) / rows)
    is_sealed = np.random.default_rng([seed, 0x5EA1]).permutation(units) < max(round(share * units), 2)
    return is_sealed if groups is None else is_sealed[groups]


def allowance_of(run: Run) -> Allowance:
    return Allowance(run.threads, run.check_time)


def measure(policy: Policy, critic: Critic, allowance: Allowance) -> Measured:
    def probabilities(rows: slice) -> np.ndarray:
        allowance.check()
        return policy.probabilities(critic.log.contexts[rows])

    return critic.measure(probabilities)


class SearchRows:
    """All that a contender can reach: the sealed rows are not here."""

    def __init__(self, log: Feedback, seed: int) -> None:
        self.log, self._seed = log, seed
        self._critics: dict[int, Critic] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"log": self.log, "_seed": self._seed, "_critics": {}}

    @cached_property
    def _folds(self) -> np.ndarray:
        return self.log.folds(FOLDS, self._seed)

    @property
    def scored_rows(self) -> int:
        return min(len(self.log), most_scored_rows(self.log.action_count))

    def score(self, fit: Callable[[Feedback, Allowance], Policy], run: Run) -> Evaluation:
        """The lower bound of DR, where neither the policy nor the reward model saw the row that it scores."""
        allowance, parts = allowance_of(run), list[tuple[Feedback, Measured]]()
        for fold in range(FOLDS):
            training = self.log.take(np.flatnonzero(self._folds != fold))
            critic = self._critic(fold, training, allowance)
            measured = measure(fit(training, allowance), critic, allowance)
            parts.append((critic.log, measured))
            run.report(
                lower_bound(
                    critic.log.rewards, measured.weights, measured.predicted, groups=critic.log.groups
                )
            )

        rewards = np.concatenate([log.rewards for log, _ in parts])
        weights = np.concatenate([measured.weights for _, measured in parts])
        predicted = Predicted(
            np.concatenate([measured.predicted.logged for _, measured in parts]),
            np.concatenate([measured.predicted.expected for _, measured in parts]),
        )
        groups = None
        if self.log.groups is not None:
            apart = [
                log.groups * FOLDS + fold for fold, (log, _) in enumerate(parts) if log.groups is not None
            ]
            groups = np.concatenate(apart)
        details = {
            "doubly_robust": float(doubly_robust_terms(rewards, weights, predicted).mean()),
            "effective_sample_size": effective_sample_size(weights),
            "mean_weight": float(weights.mean()),
        }
        return Evaluation(lower_bound(rewards, weights, predicted, groups=groups), details)

    def _critic(self, fold: int, training: Feedback, allowance: Allowance) -> Critic:
        if fold not in self._critics:
            held_out = self.log.take(np.flatnonzero(self._folds == fold))
            held_out = held_out.thinned(most_scored_rows(self.log.action_count) // FOLDS)
            model = fit_reward_model(training, allowance=allowance)
            self._critics[fold] = Critic(model, held_out, among=self.scored_rows, allowance=allowance)
        return self._critics[fold]
