"""The built-in policies by name, likeliest winners first. Studies and exported files store these names."""

from collections.abc import Mapping
from typing import Any

from ....algorithms.bandits.greedy import EpsilonGreedy, EvenSplit
from ....algorithms.bandits.linear import LinearThompson, LinUCB
from ....algorithms.bandits.policy import Policy
from ....algorithms.bandits.softmax import EpsilonSoftmax, Softmax
from ....algorithms.bandits.thompson import BetaThompson, GaussianThompson
from ....algorithms.bandits.ucb import UCB

BASELINE = "ab_test"
CONTEXTUAL: dict[str, type[Policy]] = {"linucb": LinUCB, "linear_thompson": LinearThompson}
PLAIN: dict[str, type[Policy]] = {
    "thompson": BetaThompson,
    "ucb": UCB,
    "epsilon_greedy": EpsilonGreedy,
    "softmax": Softmax,
    "epsilon_softmax": EpsilonSoftmax,
    BASELINE: EvenSplit,
}
RULES = CONTEXTUAL | PLAIN


def build(name: str, params: Mapping[str, Any], *, binary: bool) -> tuple[Policy, float]:
    """The policy, and the rate at which its memory forgets."""
    settings = {key: value for key, value in params.items() if key not in ("schedule", "forgets")}
    forgetting = settings.pop("forgetting", 0.0)
    if not 0 <= forgetting < 1:
        raise ValueError(f"forgetting must be at least 0 and below 1, not {forgetting!r}.")
    if name == "thompson" and not binary:
        return GaussianThompson(**settings), forgetting
    return RULES[name](**settings), forgetting
