"""The policies that race on a log, and the logging policy that they must beat."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import partial

import numpy as np

from ....algorithms.offpolicy.boosted import Trees, boost_classifier, boost_rewards
from ....algorithms.offpolicy.crossfit import imitate
from ....algorithms.offpolicy.feedback import Allowance, Feedback
from ....algorithms.offpolicy.linear import fit_classifier, fit_rewards
from ....algorithms.offpolicy.policies import Policy
from ...contender import Contender, Evaluation, Run
from ...errors import require_known
from ...space import Choice, Float, Int, Params, Space
from .evidence import SearchRows

INCUMBENT = "logging"
POLICIES = (
    "epsilon_greedy_linear",
    "softmax_linear",
    "weighted_classifier",
    "epsilon_greedy_boosted",
    "softmax_boosted",
)
_KINDS = ("epsilon_greedy", "softmax", "linear", "boosted")
_ROWS_FOR_SPREAD = 300

_PENALTY = Space({"penalty": Float(0.01, 3000.0, log=True)})
_TREES = Space(
    {
        "trees": Int(10, 300, log=True),
        "leaves": Int(4, 127, log=True),
        "rate": Float(0.03, 0.3, log=True),
        "leaf_rows": Int(3, 200, log=True),
        "leaf_penalty": Float(0.1, 100.0, log=True),
    }
)
_EXPLORATION = {
    "epsilon_greedy": (Space({"epsilon": Float(0.005, 1.0, log=True)}), {"epsilon": 0.05}),
    "softmax": (Space({"temperature": Float(0.003, 3.0, log=True)}), {"temperature": 0.05}),
}


class PolicyFamily(Contender):
    def __init__(self, name: str, rows: SearchRows) -> None:
        self.name = name
        self.rows = rows

    @abstractmethod
    def fit(self, params: Params, log: Feedback, allowance: Allowance) -> Policy: ...

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        return self.rows.score(partial(self.fit, params), run)


class Incumbent(PolicyFamily):
    """The logging policy. It scores its plain mean, so a challenger's lower bound has to clear what the log
    really earned.
    """

    space = Space()

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        return Evaluation(float(self.rows.log.rewards.mean()))

    def fit(self, params: Params, log: Feedback, allowance: Allowance) -> Policy:
        return Policy(imitate(log, allowance), temperature=1.0)


class OverRewardModel(PolicyFamily):
    """ε-greedy or softmax over predicted rewards."""

    def __init__(self, name: str, rows: SearchRows) -> None:
        super().__init__(name, rows)
        rule, model = name.rsplit("_", 1)
        space, default = _EXPLORATION[rule]
        if model == "boosted":
            space = space | _TREES
            default = default | asdict(Trees())
        self.space = space | _PENALTY
        self.starts = [default | {"penalty": 3.0}]

    def fit(self, params: Params, log: Feedback, allowance: Allowance) -> Policy:
        model = fit_rewards(log, params["penalty"], allowance)
        if "trees" in params:
            settings = Trees(**{field.name: params[field.name] for field in fields(Trees)})
            model = boost_rewards(model, settings, log, allowance=allowance)
        if "epsilon" in params:
            return Policy(model, epsilon=params["epsilon"])
        # The mean gap between a row's best and worst score is a unit that suits any scale of reward.
        scores = model.scores(log.thinned(_ROWS_FOR_SPREAD).contexts)
        spread = float(np.ptp(scores, axis=1).mean())
        return Policy(model, temperature=params["temperature"] * spread)


class WeightedClassifier(PolicyFamily):
    """Learns which action to take without predicting rewards, by imitating the rows that paid.

    A row's weight is (r − b)₊ / p^correction, where b is the `floor` quantile of the rewards, or 0 for
    clicks. With full correction, the most probable class is the action with the greatest expected (r − b)₊
    (Zadrozny, 2003). Less correction leans towards the logging policy, where the evidence is.
    """

    def __init__(self, name: str, rows: SearchRows) -> None:
        super().__init__(name, rows)
        ranges = {
            "temperature": Float(0.02, 2.0, log=True),
            "correction": Float(0.0, 1.0),
            "learner": Choice(["linear", "boosted"]),
            "trees": Int(3, _max_classifier_trees(rows.log.action_count), log=True),
            "leaves": Int(4, 63, log=True),
        }
        default = {"temperature": 0.2, "correction": 1.0, "learner": "linear", "penalty": 1.0}
        if not rows.log.clicks:
            ranges["floor"] = Float(0.0, 0.9)
            default["floor"] = 0.5
        only_if = dict.fromkeys(["trees", "leaves"], ("learner", ["boosted"]))
        self.space = Space(ranges, only_if) | _PENALTY
        self.starts = [default]

    def fit(self, params: Params, log: Feedback, allowance: Allowance) -> Policy:
        floor = 0 if log.clicks else np.quantile(log.rewards, params.get("floor", 0.0))
        weights = np.maximum(log.rewards - floor, 0) / log.propensities ** params["correction"]
        log = replace(log, rewards=weights)
        model = fit_classifier(log, params["penalty"], allowance)
        if params["learner"] == "boosted":
            settings = Trees(trees=params["trees"], leaves=params["leaves"])
            model = boost_classifier(model, settings, log, allowance=allowance)
        return Policy(model, temperature=params["temperature"])


def _max_classifier_trees(actions: int) -> int:
    """200, or with over 15 actions as many as keep trees × actions to 3,000; but at least 5."""
    return min(max(3000 // actions, 5), 200)


def make_contenders(wanted: Sequence[str] | None, rows: SearchRows) -> dict[str, PolicyFamily]:
    """The incumbent always races. A name such as `softmax` or `linear` stands for both of its kind."""
    for name in wanted or ():
        require_known("policy", name, (*POLICIES, *_KINDS, INCUMBENT))
    names = [name for name in POLICIES if not wanted or any(part in name for part in wanted)]
    classes = {INCUMBENT: Incumbent, "weighted_classifier": WeightedClassifier}
    return {name: classes.get(name, OverRewardModel)(name, rows) for name in [INCUMBENT, *names]}
