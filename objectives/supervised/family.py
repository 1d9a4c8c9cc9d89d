"""What a family of models supplies to become a contender on any labelled data."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
import optuna

from .. import sources
from ..contender import Run
from ..predictors.base import Predictor
from ..space import Params, Space
from .data.rows import Rows, Shape

Folds = Sequence[tuple[Rows, Rows]]
"""For each fold, the rows to train on and the held-out ones."""
OnFold = Callable[[np.ndarray], None]


@dataclass(frozen=True)
class Fitting(Run):
    """What one fit may use, and what the folds have decided for it."""

    rounds: int | None = None
    """`CrossFit.rounds` of the trial that is being fitted again."""
    growth: float = 1.0
    """The fit's rows over those of a fold of the trial: fewer on the lowest rung, more in a refit."""
    effort: float = 1.0
    """Below 1 in a screen; above it in a long final fit. A booster divides its learning rate by it."""
    finish_by: float | None = None
    """For a final fit that may suit its rounds to the clock: when it should end, at or before `deadline`."""


@dataclass(frozen=True)
class CrossFit:
    """One setting, fitted once for each fold."""

    predictors: list[Predictor]
    scores: list[np.ndarray]
    """For each fold's held-out rows."""
    seconds: float
    """What one fit took."""
    rounds: int | None = None
    """Where early stopping ended."""
    extras: dict[str, Any] = field(default_factory=dict)
    """More JSON values to show with the trial."""
    scoring_seconds: float = 0.0
    """What predicting the held-out rows of all folds took."""


class Family(ABC):
    """A kind of model. Supply `name`, `space`, `starts` and `fit`; the rest has defaults.

    Example:
        >>> from bakeoff.objectives.predictors.base import Constant
        >>> from bakeoff.objectives.space import Float, Space
        >>> class Quantile(Family):
        ...     name = "quantile"
        ...     def space(self, shape):
        ...         return Space({"level": Float(0.1, 0.9)})
        ...     def starts(self, shape):
        ...         return [{"level": 0.5}]
        ...     def fit(self, train, params, run, seed=0):
        ...         return Constant([float(np.quantile(train.y, params["level"]))])
    """

    name: str
    library: ClassVar[str | None] = None
    """A module that is imported before any fit is timed."""
    calibrated: bool = False
    """True asks for calibration: a softmax temperature, fitted out of fold, makes its scores log odds."""
    keeps_decisions: ClassVar[bool] = False
    """Whether calibration must leave its numbers, and its likeliest class, as the model gives them."""
    has_users_space: ClassVar[bool] = False
    """See `Contender.has_users_space`."""
    seed_gain: ClassVar[float] = 0.0
    """The share of its loss that averaging many fits takes off. Above 0, such a mean is what ships."""
    efforts: ClassVar[tuple[float, float]] = (1.0, 1.0)
    """The least and the most `Fitting.effort` that it heeds."""
    cost_power: ClassVar[float] = 1.15
    """The time to fit grows as rows to this power."""
    knows_defaults: ClassVar[bool] = False
    """Whether `fit` has its own value for any parameter that it is not given, perhaps outside the space."""
    priority: ClassVar[float] = 1.0
    """Scales its share of the search: low where tuning it seldom improves a blend."""
    screens: ClassVar[bool] = False
    """Whether a sample of the rows ranks its settings well, so that only the best need more."""
    pruner: ClassVar[optuna.pruners.BasePruner | None] = None
    """For a family whose `cross_fit` reports steps of its own, such as epochs, rather than folds."""
    is_thread_safe: ClassVar[bool] = False
    """Whether several of its fits may run in threads at once, with the same results as one by one."""
    stores_trials: ClassVar[bool] = True
    """Whether the fits of its best slow trials are stored, to ship as they are. False where they are huge."""
    tries_features: ClassVar[bool] = False
    """On a table, its trials also choose whether to generate `pairs` and `crosses`."""
    takes_columns: bool = False
    """It wants a table's own columns rather than encoded features."""
    takes_weights: bool = False
    """Whether `fit` heeds `Rows.weights`. If not, it is given rows repeated in proportion to them."""
    takes_sparse: ClassVar[bool] = False
    """Whether `Rows.values` may be a sparse matrix. If not, it is left out of a race on one."""
    obeys_monotone: ClassVar[bool] = False
    """Whether it heeds `Shape.monotone`."""

    @property
    def fingerprint(self) -> str | None:
        """A digest of what a user has set in a family of their own, and must not change within a study."""
        if type(self).__module__.startswith("bakeoff."):
            return None
        return sources.fingerprint(self)

    @property
    def choices_fingerprint(self) -> str | None:
        """A digest of the parameters and the objects in a user's space."""
        return None

    def needs_calibration(self, params: Params) -> bool:
        """Whether a fit with `params` needs a softmax temperature. See `calibrated`."""
        return self.calibrated

    @property
    def own_classes(self) -> Sequence[str]:
        """The user's classes and functions that its fitted models refer to."""
        return ()

    @property
    def is_installed(self) -> bool:
        """Whether the package of `library` can be found."""
        if not self.library:
            return True
        package = self.library.partition(".")[0]
        return bool(find_spec(package))

    def finds_gpu(self, device: str) -> bool | None:
        """Whether its library can train on this CUDA device. None if it never uses one."""
        return None

    @abstractmethod
    def space(self, shape: Shape) -> Space:
        """The parameters to tune.

        Args:
            shape: The size of the data, its classes and the metric.
        """

    @abstractmethod
    def starts(self, shape: Shape) -> Sequence[Params]:
        """A few strong settings. The first is the default, and names every parameter.

        Each of the others names only what it changes in the first. A name that the space lacks is ignored.

        Args:
            shape: The size of the data, its classes and the metric.
        """

    @abstractmethod
    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        """Train one model.

        Args:
            train: The rows to learn from, with their labels.
            params: A value for each parameter of the space.
            run: The threads and the time to use. A long fit calls `run.check_time()` now and then.
            seed: The seed of the fit's random draws.
        """

    def plain_params(self, params: Params, shape: Shape) -> Params:
        """All that the library itself needs to repeat a fit on the encoded features, if it can."""
        return {}

    def max_rows(self, shape: Shape) -> int | None:
        """Beyond this many rows, the family is trained on a sample. None means no limit."""
        return None

    def sample(self, train: Rows) -> Rows:
        """The rows that `fit` is given: within `max_rows`, and resampled if it does not heed weights."""
        if not self.takes_weights:
            train = train.resampled()
        return train.at_most(self.max_rows(train.shape) or len(train))

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        """Fit each fold in turn. `on_fold` takes the held-out scores, and may prune the trial."""
        predictors = []
        scores = []
        fit_seconds = []
        scoring_seconds = 0.0
        for done, (train, held_out) in enumerate(folds):
            seconds_needed = -math.inf
            if fit_seconds:
                seconds_needed = min(fit_seconds) * (len(folds) - done)
            run.check_time(seconds_needed)

            started = time.perf_counter()
            predictor = self.fit(self.sample(train), params, run, done)
            fit_seconds.append(time.perf_counter() - started)
            predictors.append(predictor)

            scores.append(predictor.scores(held_out.values, run.threads))
            scoring_seconds += time.perf_counter() - started - fit_seconds[-1]
            on_fold(scores[-1])
        return CrossFit(predictors, scores, float(np.median(fit_seconds)), scoring_seconds=scoring_seconds)
