"""What every contender plays against: checked settings and arms, and the same in the simulator's units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ....algorithms.bandits.environment import Environment
from ....algorithms.bandits.experience import Experience
from .checks import checked
from .contexts import Contexts
from .settings import BanditSettings

if TYPE_CHECKING:
    from ...decisions.records import Records  # It loads pandas.


@dataclass(kw_only=True)
class Simulation:
    """Policies see (reward − origin) / noise, so that their settings do not depend on the units."""

    settings: BanditSettings
    names: list[Any]
    level: float
    """What the average arm pays."""
    about: str
    notes: Sequence[str] = ()
    means: np.ndarray | None = None
    """Where they are known. The fields below are for arms from a labelled table or a log."""
    contexts: Contexts | None = None
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """Each row's context, which may have no columns."""
    table: np.ndarray | None = None
    """Some rows' arms and then their contexts, as the simulator takes them."""
    log: "Records | None" = None
    too_thin: str | None = None
    fingerprint: str | None = None

    def __post_init__(self) -> None:
        settings = self.settings
        assert settings.steps and settings.episodes
        self.steps = settings.steps
        self.episodes = settings.episodes
        self.binary = settings.rewards == "bernoulli"
        self.noise = settings.noise or 1.0
        self.origin = 0.0 if self.binary else self.level
        self.features = self.vectors.shape[1] or settings.features
        self.is_labelled = self.table is not None and not self.log

    @classmethod
    def of(cls, given: BanditSettings) -> Self:
        """For arms whose means, or whose prior, the settings state."""
        settings = checked(given)
        arms = settings.arms
        if isinstance(arms, int):
            prior = settings.prior
            if settings.rewards == "bernoulli":
                level = prior[0] / sum(prior)
                family = "Beta"
            else:
                level = prior[0]
                family = "Normal"
            about = f"drawn anew for each episode from {family}({prior[0]:g}, {prior[1]:g})"
            if settings.features:
                about = f"linear in {settings.features} features, drawn anew for each episode"
            return cls(settings=settings, names=list(range(arms)), level=level, about=about)
        named = arms if isinstance(arms, dict) else dict(enumerate(arms))
        means = np.array(list(named.values()))
        about = f"with means from {means.min():g} to {means.max():g}"
        return cls(settings=settings, names=list(named), level=float(means.mean()), about=about, means=means)

    @cached_property
    def environment(self) -> Environment:
        settings = self.settings
        log = self.log
        experience = None
        if log:
            rewards = (log.rewards - self.origin) / self.noise
            experience = Experience.of(
                len(self.names), log.actions.codes, rewards, log.propensities, self.vectors
            )
        means = None
        if self.means is not None:
            means = (self.means - self.origin) / self.noise
        first, second = settings.prior or (1.0, 1.0)
        prior = (first, second) if self.binary else (0.0, second / self.noise)
        return Environment(
            arms=len(self.names),
            steps=self.steps,
            binary=self.binary,
            means=means,
            prior=prior,
            features=self.features,
            table=self.table,
            experience=experience,
            min_probability=settings.min_probability,
            delay=settings.delay,
            batch=settings.batch,
            drift=settings.drift / self.noise,
            turnover=settings.turnover,
        )

    def describe(self) -> str:
        more = ""
        for name in ("delay", "batch", "drift", "turnover", "noise", "min_probability"):
            value = getattr(self.settings, name)
            if value != getattr(BanditSettings, name):
                more += f", {name.replace('_', ' ')} {value:g}"
        kind = "Bernoulli" if self.binary else "Gaussian"
        return (
            f"{len(self.names):,} {kind} arms {self.about}; {self.steps:,} steps{more}. "
            f"A trial plays {self.episodes:,} episodes."
        )
