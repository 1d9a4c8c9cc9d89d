"""Fitted models: a score for each action, and the policy that turns those scores into probabilities."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from scipy import special

from ..learning.design_matrix import DesignMatrix
from .feedback import blocks

if TYPE_CHECKING:
    import lightgbm

MAX_DEVIATIONS = 6.0
"""Where inputs are clipped. A linear model would give one wild value too much say."""
NO_CONTEXT = DesignMatrix(*np.zeros((2, 0), np.int32), *np.zeros((5, 0), np.float32))
_MIN_ROWS_FOR_THREADS = 30_000


@dataclass(frozen=True)
class Scorer:
    """A linear model, perhaps corrected by trees. It scores rewards, or the log-odds of each action."""

    design: DesignMatrix
    coefficients: np.ndarray
    """Actions × a constant and the outputs of the design."""
    link: Literal["identity", "logistic"] = "identity"
    trees: "lightgbm.Booster | None" = None
    items: np.ndarray | None = None
    """Set where one set of trees serves all actions, with the action and these features of it as inputs."""
    threads: int = 1

    def scores(self, contexts: np.ndarray) -> np.ndarray:
        """Rows × actions."""
        margins = np.einsum("nd,kd->nk", linear_inputs(self.design, contexts), self.coefficients)
        if self.items is None:
            return self._linked(margins + self._corrections(contexts))
        for action in range(len(self.items)):
            margins[:, action] += self._corrections(contexts, np.full(len(contexts), action))
        return self._linked(margins)

    def scores_at(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The predicted reward of one action in each row."""
        return self._linked(self.linear_margins(contexts, actions) + self._corrections(contexts, actions))

    def linear_margins(self, contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
        margins = np.empty(len(contexts))
        for rows in blocks(len(contexts), self.coefficients.shape[1]):
            inputs = linear_inputs(self.design, contexts[rows])
            margins[rows] = np.einsum("nd,nd->n", inputs, self.coefficients[actions[rows]])
        return margins

    def _corrections(self, contexts: np.ndarray, actions: Any = None) -> Any:
        if self.trees is None:
            return 0.0
        inputs = contexts
        if self.items is not None:
            inputs = tree_inputs(contexts, actions, self.items)
        return self.trees.predict(inputs, raw_score=True, num_threads=threads_for(inputs, self.threads))

    def _linked(self, margins: np.ndarray) -> np.ndarray:
        return special.expit(margins) if self.link == "logistic" else margins

    def state(self) -> dict[str, Any]:
        linear = {"design": asdict(self.design), "coefficients": self.coefficients, "link": self.link}
        trees = self.trees.model_to_string() if self.trees else None
        return {"base": linear, "trees": trees, "items": self.items}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        linear = state.get("base", state)
        design = DesignMatrix(**linear["design"])
        trees = None
        if state.get("trees"):
            import lightgbm

            trees = lightgbm.Booster(model_str=state["trees"])
        return cls(design, linear["coefficients"], linear["link"], trees, state.get("items"))


@dataclass(frozen=True)
class Policy:
    """(1 − ε)·softmax(scores / temperature) + ε / actions. At temperature 0 the best share equally."""

    scorer: Scorer
    epsilon: float = 0.0
    temperature: float = 0.0

    def probabilities(self, contexts: np.ndarray) -> np.ndarray:
        scores = self.scorer.scores(contexts)
        if self.temperature > 0:
            chosen = special.softmax(scores / self.temperature, axis=1)
        else:
            best = scores == scores.max(axis=1, keepdims=True)
            chosen = best / best.sum(axis=1, keepdims=True)
        return (1 - self.epsilon) * chosen + self.epsilon / scores.shape[1]

    def state(self) -> dict[str, Any]:
        return vars(self) | {"scorer": self.scorer.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Scorer.from_state(state["scorer"]), state["epsilon"], state["temperature"])


def linear_inputs(design: DesignMatrix, contexts: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(contexts)), design(contexts)])


def tree_inputs(contexts: np.ndarray, actions: np.ndarray, items: np.ndarray) -> np.ndarray:
    return np.concatenate([actions[:, None], contexts, items[actions]], axis=1, dtype=np.float32)


def threads_for(inputs: np.ndarray, allowed: int) -> int:
    """On small inputs threads gain nothing, and on a busy machine they wait for each other at every split."""
    return allowed if len(inputs) >= _MIN_ROWS_FOR_THREADS else 1
