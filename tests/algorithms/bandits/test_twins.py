"""Each policy's NumPy rule against its compiled stage, in every kind of environment."""

from dataclasses import replace

import numpy as np
import pytest

from bakeoff.algorithms.bandits.environment import Environment
from bakeoff.algorithms.bandits.experience import Experience
from bakeoff.algorithms.bandits.greedy import EpsilonGreedy, EvenSplit
from bakeoff.algorithms.bandits.linear import LinearThompson, LinUCB
from bakeoff.algorithms.bandits.policy import Policy
from bakeoff.algorithms.bandits.simulator import interpret, simulate
from bakeoff.algorithms.bandits.softmax import EpsilonSoftmax, Softmax
from bakeoff.algorithms.bandits.thompson import BetaThompson, GaussianThompson
from bakeoff.algorithms.bandits.ucb import UCB
from bakeoff.algorithms.bandits.workspace import Workspace

BERNOULLI = Environment(arms=3, steps=40, means=np.array([0.2, 0.5, 0.7]))
GAUSSIAN = Environment(arms=3, steps=40, binary=False, prior=(0, 1))
LINEAR = replace(GAUSSIAN, features=2)
_CONTEXTS = np.random.default_rng(0).normal(size=(200, 3))
TABLE = Environment(
    arms=3, steps=40, features=3, table=np.column_stack([_CONTEXTS.argmax(axis=1), _CONTEXTS])
)
_ARMS, _CLICKS = np.arange(30) % 3, (_CONTEXTS[:30, 0] > 0.5) * 1.0
LOGGED = Environment(arms=3, steps=40, experience=Experience.of(3, _ARMS, _CLICKS, None, np.empty((30, 0))))
LOGGED_ROWS = replace(TABLE, experience=Experience.of(3, _ARMS, _CLICKS, None, _CONTEXTS[:30]))

CASES = [
    (EpsilonGreedy(0.9, half_life=10), LOGGED, 0),
    (UCB(0.1), replace(LOGGED, min_probability=0.1), 0),
    (LinUCB(0.2), LOGGED_ROWS, 0),
    (EvenSplit(), BERNOULLI, 0),
    (EpsilonGreedy(0.6, half_life=10), BERNOULLI, 0),
    (EpsilonGreedy(0.1), replace(GAUSSIAN, drift=0.2), 0.2),
    (Softmax(0.2), replace(BERNOULLI, batch=7), 0),
    (Softmax(0.005), GAUSSIAN, 0),
    (Softmax(0.1), Environment(arms=3, steps=40, turnover=0.2), 0),
    (EpsilonSoftmax(0.5, 0.3), GAUSSIAN, 0),
    (UCB(0.5), replace(BERNOULLI, delay=5), 0),
    (UCB(0.3), Environment(arms=3, steps=40, turnover=0.2, delay=3), 0),
    (BetaThompson(0.5, 2, sharpness=2), BERNOULLI, 0),
    (GaussianThompson(2, sharpness=0.5), GAUSSIAN, 0),
    (LinUCB(0.7, ridge=2), replace(LINEAR, delay=2, batch=3), 0),
    (LinearThompson(0.3, ridge=0.5), TABLE, 0),
]


class Player:
    def __init__(self, policy, environment, forgetting, rng):
        self.policy, self.rng = policy, rng
        self.known = policy.new_memory(environment.arms, environment.features, forgetting)
        if environment.experience:
            self.known = self.known.including(environment.experience)

    def choose(self, context=None):
        return self.policy.choose(self.known, self.rng, context)

    def update(self, arm, reward, context=None):
        self.known.update(arm, reward, context)

    def reset(self, arm):
        self.known.pulls[arm] = self.known.totals[arm] = self.known.means[arm] = 0


def test_every_policy_has_a_case():
    def playable(family):
        return {family} if hasattr(family, "stage") else set().union(*map(playable, family.__subclasses__()))

    assert playable(Policy) == {type(policy) for policy, _, _ in CASES}


@pytest.mark.parametrize(("policy", "environment", "forgetting"), CASES, ids=lambda case: type(case).__name__)
def test_numpy_rule_has_the_compiled_regret(policy, environment, forgetting):
    episodes = range(384)
    slow = interpret(environment, lambda rng: Player(policy, environment, forgetting, rng), episodes)
    gaps = slow.regrets - simulate(environment, policy, episodes, forgetting=forgetting).regrets
    assert abs(gaps.mean()) <= 3.5 * gaps.std() / np.sqrt(len(gaps))


@pytest.mark.parametrize(
    ("policy", "environment", "forgetting"),
    [case for case in CASES if not (case[1].features or case[1].experience)],
    ids=lambda case: type(case).__name__,
)
def test_compiled_choices_follow_the_stated_probabilities(policy, environment, forgetting):
    known = policy.new_memory(3, 0, 0)
    for arm, reward in zip([0, 0, 0, 1, 1, 1, 2, 2, 2, 2], [1, 1, 0, 0, 1, 1, 1, 0, 0, 0], strict=True):
        known.update(arm, reward, None)
    frozen = replace(environment, steps=1000, delay=1000, turnover=0)
    workspace = Workspace(frozen, policy, range(64))
    workspace.play(1)
    workspace.rows["pulls"][:], workspace.rows["totals"][:] = known.pulls[:, None], known.totals[:, None]
    workspace.game.seen = known.seen
    counts = np.zeros(3)
    for _ in range(1000):
        workspace.play(1)
        counts += np.bincount(workspace.rows["choice"][0].astype(int), minlength=3)
    assert counts / counts.sum() == pytest.approx(policy.probabilities(known), abs=0.007)


def test_lane_regressions_are_the_ridge_solution():
    policy, environment = LinUCB(1, ridge=0.01), replace(LINEAR, steps=20_001)
    workspace = Workspace(environment, policy, range(64))
    known = policy.new_memory(3, 2, 0)
    workspace.play(1)
    rows = []
    for _ in range(20_000):
        workspace.play(1)
        rows.append(workspace.rows["queue"][:, 5].astype(float))
    arms, rewards, _, _, *context = np.transpose(rows)
    known = known.including(Experience.of(3, arms.astype(int), rewards, None, np.transpose(context)))
    exact = np.linalg.solve(known.grams, known.moments[..., None])
    assert workspace.rows["coefficients"][:, 5] == pytest.approx(exact.ravel(), abs=1e-3)


def test_contexts_pay():
    long = replace(TABLE, steps=500)
    aware, blind = (simulate(long, policy, range(64)).regrets.mean() for policy in (LinUCB(0.3), UCB()))
    assert aware < blind / 4


def test_feedback_arrives_when_due():
    class Counting:
        def __init__(self, rng):
            self.seen = 0

        def choose(self):
            seen_at_choice.append(self.seen)
            return 0

        def update(self, arm, reward):
            self.seen += 1

    seen_at_choice = []
    interpret(replace(BERNOULLI, steps=10, delay=2, batch=3), Counting, range(1))
    assert seen_at_choice == [0, 0, 0, 1, 1, 1, 4, 4, 4, 7]


@pytest.mark.parametrize("make", [lambda: EpsilonGreedy(1.5), lambda: Softmax(-1), lambda: UCB(np.nan)])
def test_bad_settings(make):
    with pytest.raises(ValueError, match="must be between"):
        make()
