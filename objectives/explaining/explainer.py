"""What a kind of problem supplies so that its winner can be explained; see `Problem.explainer`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from ..contender import Run
from ..problem import ContenderTrials, Problem
from .result import Explanation, RowExplanation


class Explainer(ABC):
    """Each method sizes its samples to end by `run.deadline`, and tells `say` of each stage."""

    def __init__(self, problem: Any, model: Any, say: Callable[[str], None]) -> None:
        self.problem, self.model, self.say = problem, model, say

    @classmethod
    @abstractmethod
    def read_problem(cls, spec: dict[str, Any], model: Any, data: Any) -> Problem:
        """Like `Problem.from_spec`, but for a model whose contenders need not be at hand."""

    @abstractmethod
    def overall(self, entrants: Sequence[ContenderTrials], run: Run) -> Explanation: ...

    @abstractmethod
    def without_columns(
        self, entrants: Sequence[ContenderTrials], order: Sequence[str], run: Run
    ) -> Explanation:
        """Drop-column importance, as `importances`, for the columns in `order` while time lasts."""

    @abstractmethod
    def row(self, number: int | None, run: Run, *, rows: Any, options: Any, label: Any) -> RowExplanation:
        """Row `number`, counted from 0, of `rows` or else of the problem's own data."""
