"""A bandit in the user's own terms: checked, described, and turned into the simulator's units."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....algorithms.bandits.environment import Environment
from ...errors import InputError, require_known

MAX_ARMS = 1000
MAX_FEATURES = 32
MAX_ARMS_WITH_CONTEXTS = 100
MAX_STEPS = 10_000_000  # float32 counts are exact up to 16 million
MAX_STEPS_WITH_CONTEXTS = 1_000_000
MAX_LAG = 100_000
MAX_LAG_WITH_CONTEXTS = 10_000
_WIDEST = 1e6  # in noise deviations; float32 would lose the noise beside larger means

Arms = int | Iterable[float] | Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """Plain JSON values. The fields are the options of `Bandit`, and studies store them."""

    arms: int | list[float] | dict[str, float]
    rewards: str = "bernoulli"
    noise: float = 1.0
    prior: list[float]
    features: int = 0
    steps: int = 1000
    delay: int = 0
    batch: int = 1
    drift: float = 0.0
    turnover: float = 0.0

    @classmethod
    def checked(cls, arms: Any, given: Mapping[str, Any], *, from_table: bool = False) -> "Setting":
        for option in given:
            require_known("option", option, [name for name in cls.__annotations__ if name != "arms"])
        given = {option: value for option, value in given.items() if value is not None}
        features = whole("features", given.get("features", 0), 0, MAX_FEATURES)
        rewards = given.get("rewards", "gaussian" if features and not from_table else "bernoulli")
        require_known("kind of rewards", rewards, ("bernoulli", "gaussian"))
        binary = rewards == "bernoulli"
        steps = whole(
            "steps", given.get("steps", 1000), 1, MAX_STEPS_WITH_CONTEXTS if features else MAX_STEPS
        )
        lag = MAX_LAG_WITH_CONTEXTS if features else MAX_LAG
        noise = _real("noise", given.get("noise", 1.0), 1e-12, 1e12)
        setting = cls(
            arms=_checked_arms(arms, binary, MAX_ARMS_WITH_CONTEXTS if features else MAX_ARMS),
            rewards=rewards,
            noise=noise,
            prior=_checked_prior(given.get("prior"), binary, noise),
            features=features,
            steps=steps,
            delay=whole("delay", given.get("delay", 0), 0, lag),
            batch=whole("batch", given.get("batch", 1), 1, lag),
            drift=_real("drift", given.get("drift", 0.0), 0, 0.1 if binary else 100 * noise),
            turnover=_real("turnover", given.get("turnover", 0.0), 0, 1),
        )
        setting._refuse_conflicts(given, from_table)
        return setting

    def _refuse_conflicts(self, given: Mapping[str, Any], from_table: bool) -> None:
        drawn, changes = self.means is None and not from_table, self.drift or self.turnover
        spread = 0 if self.means is None else np.ptp(self.means)
        conflicts = {
            "Bernoulli rewards have no noise setting. Add --rewards gaussian, or leave out --noise.": (
                self.binary and "noise" in given
            ),
            "A prior or turnover needs arms that are drawn at random. Use --random-arms N.": (
                not drawn and ("prior" in given or self.turnover)
            ),
            "Contexts need --random-arms N with Gaussian rewards, or else a labelled --table.": (
                self.features and not from_table and (self.binary or not drawn)
            ),
            "Arms that depend on a context cannot drift or turn over. Leave those out.": self.features
            and changes,
            f"With a delay of {self.delay:,} and batches of {self.batch:,}, no reward is seen within "
            f"{self.steps:,} steps. Raise --steps.": (
                self.delay + self.batch > 1 and (self.delay // self.batch + 1) * self.batch >= self.steps
            ),
            f"The means are {spread:g} apart, over a million times the noise. Raise --noise.": (
                spread > _WIDEST * self.noise
            ),
        }
        for message, applies in conflicts.items():
            if applies:
                raise InputError(message)

    @property
    def binary(self) -> bool:
        return self.rewards == "bernoulli"

    @property
    def names(self) -> list[Any]:
        if isinstance(self.arms, dict):
            return list(self.arms)
        return list(range(self.arms if isinstance(self.arms, int) else len(self.arms)))

    @property
    def means(self) -> np.ndarray | None:
        if isinstance(self.arms, int):
            return None
        return np.array(list(self.arms.values()) if isinstance(self.arms, dict) else self.arms)

    @property
    def level(self) -> float:
        """What the average arm pays."""
        if self.means is not None:
            return float(self.means.mean())
        return self.prior[0] / sum(self.prior) if self.binary else self.prior[0]

    @property
    def origin(self) -> float:
        """Policies see (reward − origin) / noise, so that their settings do not depend on the units."""
        return 0.0 if self.binary else self.level

    def environment(self, table: np.ndarray | None = None) -> Environment:
        first, second = self.prior
        return Environment(
            arms=len(self.names),
            steps=self.steps,
            binary=self.binary,
            means=None if self.means is None else (self.means - self.origin) / self.noise,
            prior=(first, second) if self.binary else (0.0, second / self.noise),
            features=self.features,
            table=table,
            delay=self.delay,
            batch=self.batch,
            drift=self.drift / self.noise,
            turnover=self.turnover,
        )

    def describe(self, source: str | None = None) -> str:
        if source:
            arms = source
        elif self.features:
            arms = f"linear in {self.features} features, drawn anew for each episode"
        elif self.means is None:
            family = "Beta" if self.binary else "Normal"
            arms = f"drawn anew for each episode from {family}({self.prior[0]:g}, {self.prior[1]:g})"
        else:
            arms = f"with means from {self.means.min():g} to {self.means.max():g}"
        named = {
            "delay": 0,
            "batch": 1,
            "drift": 0,
            "turnover": 0,
            **({} if self.binary else {"noise": None}),
        }
        more = "".join(
            f", {key} {vars(self)[key]:g}" for key, usual in named.items() if vars(self)[key] != usual
        )
        return f"{len(self.names):,} {self.rewards.title()} arms {arms}; {self.steps:,} steps{more}"


def whole(name: str, value: Any, least: int, most: int) -> int:
    if not _is_between(value, least, most) or isinstance(value, bool) or value % 1:
        raise InputError(f"The {name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def _real(name: str, value: Any, least: float, most: float, remedy: str = "") -> float:
    if not _is_between(value, least, most):
        raise InputError(f"The {name} must be a number from {least:g} to {most:g}, not {value!r}.{remedy}")
    return float(value)


def _is_between(value: Any, least: Any, most: Any) -> bool:
    return isinstance(value, numbers.Real) and least <= value <= most


def _checked_arms(arms: Any, binary: bool, most: int) -> int | list[float] | dict[str, float]:
    if isinstance(arms, str) or not isinstance(arms, Iterable):
        return whole("number of arms", arms, 2, most)
    named: Any = arms
    names = [str(name) for name in named.keys()] if hasattr(arms, "keys") else None  # noqa: SIM118
    means = [mean for _, mean in named.items()] if names else list(arms)
    if not 2 <= len(means) <= most:
        raise InputError(
            f"A bandit has 2 to {most:,} arms, not {len(means):,}. List their means, as in "
            "--arms 0.1,0.2,0.5, or draw them with --random-arms N."
        )
    if names and len(set(names)) < len(names):
        raise InputError(f"Each arm needs a name of its own, not {', '.join(names)}.")
    remedy = " Write 5% as 0.05, or add --rewards gaussian if these are not rates."
    limits = ("rate of an arm", 0, 1, remedy) if binary else ("mean of an arm", -1e15, 1e15, "")
    means = [_real(limits[0], mean, *limits[1:]) for mean in means]
    return dict(zip(names, means, strict=True)) if names else means


def _checked_prior(prior: Any, binary: bool, noise: float) -> list[float]:
    if prior is None:
        return [1.0, 1.0] if binary else [0.0, min(1.0, _WIDEST * noise)]
    if np.shape(prior) != (2,):
        form = "Beta's two shapes, such as 4,4" if binary else "a mean and a standard deviation, such as 0,1"
        raise InputError(f"The prior is {form}; not {prior!r}.")
    if binary:
        return [_real("prior's shape", shape, 0.1, 1e9) for shape in prior]
    deviation = _real("prior's standard deviation", prior[1], noise / _WIDEST, noise * _WIDEST)
    return [_real("prior's mean", prior[0], -1e15, 1e15), deviation]
