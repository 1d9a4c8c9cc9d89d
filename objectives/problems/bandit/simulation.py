"""What every contender plays against: checked settings, turned into the simulator's units."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ....algorithms.bandits.environment import Environment
from ....algorithms.bandits.experience import Experience
from .settings import BanditSettings

if TYPE_CHECKING:
    from .data import ArmData  # It loads pandas.


class Simulation:
    """Policies see (reward − origin) / noise, so that their settings do not depend on the units."""

    def __init__(self, settings: BanditSettings, data: "ArmData | None") -> None:
        assert settings.steps and settings.episodes
        self.settings, self.data, self.log = settings, data, data.log if data else None
        self.steps, self.episodes = settings.steps, settings.episodes
        self.binary, self.noise = settings.rewards == "bernoulli", settings.noise or 1.0
        self.features = data.vectors.shape[1] if data else settings.features
        self.means: np.ndarray | None = None
        self.names: list[Any]
        arms, prior = settings.arms, settings.prior
        if data:
            self.names, self.level = data.names, data.level
        elif isinstance(arms, int):
            self.names, self.level = list(range(arms)), prior[0] / sum(prior) if self.binary else prior[0]
        else:
            named = arms if isinstance(arms, dict) else dict(enumerate(arms))
            self.names, self.means = list(named), np.array(list(named.values()))
            self.level = float(self.means.mean())
        self.origin = 0.0 if self.binary else self.level

    @cached_property
    def environment(self) -> Environment:
        settings, experience = self.settings, None
        if self.data and (log := self.log):
            rewards, vectors = (log.rewards - self.origin) / self.noise, self.data.vectors
            experience = Experience.of(len(self.names), log.actions.codes, rewards, log.propensities, vectors)
        first, second = settings.prior or (1.0, 1.0)
        return Environment(
            arms=len(self.names),
            steps=self.steps,
            binary=self.binary,
            means=None if self.means is None else (self.means - self.origin) / self.noise,
            prior=(first, second) if self.binary else (0.0, second / self.noise),
            features=self.features,
            table=self.data.table if self.data else None,
            experience=experience,
            min_probability=settings.min_probability,
            delay=settings.delay,
            batch=settings.batch,
            drift=settings.drift / self.noise,
            turnover=settings.turnover,
        )

    def describe(self) -> str:
        if self.data:
            arms = self.data.description
        elif self.features:
            arms = f"linear in {self.features} features, drawn anew for each episode"
        elif self.means is None:
            family = "Beta" if self.binary else "Normal"
            arms = "drawn anew for each episode from {}({:g}, {:g})".format(family, *self.settings.prior)
        else:
            arms = f"with means from {self.means.min():g} to {self.means.max():g}"
        more = "".join(
            f", {name.replace('_', ' ')} {value:g}"
            for name in ("delay", "batch", "drift", "turnover", "noise", "min_probability")
            if (value := getattr(self.settings, name)) != getattr(BanditSettings, name)
        )
        kind = "Bernoulli" if self.binary else "Gaussian"
        return (
            f"{len(self.names):,} {kind} arms {arms}; {self.steps:,} steps{more}. "
            f"A trial plays {self.episodes:,} episodes."
        )
