"""A log split into search rows and sealed rows, and the fixed evaluator that scores policies on them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ....algorithms.offpolicy.assessment import lower_bound
from ....algorithms.offpolicy.crossfit import FOLDS, Critic
from ....algorithms.offpolicy.estimators import ModelledSample
from ....algorithms.offpolicy.feedback import Allowance, Feedback
from ....algorithms.offpolicy.policies import Policy
from ...contender import Evaluation, Run

SEALED_SHARE = 0.3
_MAX_SCORED_CELLS = 10_000_000
_MIN_SCORED_CAP = 100_000
_MIN_SEALED_UNITS = 2
_SEALING_STREAM = 0x5EA1


def max_scored_rows(actions: int) -> int:
    """Scoring costs rows × actions. Rows beyond these only train."""
    return max(_MAX_SCORED_CELLS // actions, _MIN_SCORED_CAP)


def seal(rows: int, groups: np.ndarray | None, *, actions: int, seed: int) -> np.ndarray:
    """Which rows are sealed. Identical rows are separate visits, so only a group keeps rows together."""
    units = rows if groups is None else int(groups.max()) + 1
    share = min(SEALED_SHARE, max_scored_rows(actions) / rows)
    sealed_units = max(round(share * units), _MIN_SEALED_UNITS)
    is_sealed = np.random.default_rng([seed, _SEALING_STREAM]).permutation(units) < sealed_units
    return is_sealed if groups is None else is_sealed[groups]


class SearchRows:
    """All that a contender can reach: the sealed rows are not here."""

    def __init__(self, log: Feedback, seed: int) -> None:
        self.log = log
        self._seed = seed
        self.scored_rows = min(len(log), max_scored_rows(log.action_count))
        self._critics: dict[int, Critic] = {}

    @cached_property
    def _folds(self) -> np.ndarray:
        return self.log.folds(FOLDS, self._seed)

    def score(self, fit: Callable[[Feedback, Allowance], Policy], run: Run) -> Evaluation:
        """The lower bound of DR, where neither the policy nor the reward model saw the row that it scores."""
        allowance = Allowance(run.threads, run.check_time)
        parts = []
        for fold in range(FOLDS):
            training = self.log.take(self._folds != fold)
            if fold not in self._critics:
                held_out = self.log.take(self._folds == fold)
                held_out = held_out.thinned(max_scored_rows(self.log.action_count) // FOLDS)
                self._critics[fold] = Critic(training, held_out, allowance, among=self.scored_rows)
            critic = self._critics[fold]
            policy = fit(training, allowance)
            parts.append(critic.measure(policy.probabilities, critic.log.contexts, allowance))
            run.report(lower_bound(parts[-1]))
        sample = ModelledSample.joined(parts)
        details = {
            "doubly_robust": float(sample.terms.mean()),
            "effective_sample_size": sample.effective_size,
            "mean_weight": float(sample.weights.mean()),
        }
        return Evaluation(lower_bound(sample), details)
