"""A bandit's settings, checked, and with the defaults that depend on other settings filled in."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ....algorithms.bandits.lanes import LANES
from ...errors import InputError, require_known
from ...timing import BANDIT_TRIAL_WORK
from .settings import BanditSettings

MAX_FEATURES = 32
MAX_EPISODES = 1_000_000
MAX_WORK = 10**12
"""Steps × episodes × arms in one trial."""
_MIN_EPISODES = 2 * LANES
_MAX_USUAL_EPISODES = 4096
_DEFAULT_STEPS = 1000
_MAX_SPREAD = 1e6  # in noise deviations; float32 would lose the noise beside larger means
_MAX_MEAN = 1e15
_MIN_NOISE = 1e-12
_MAX_NOISE = 1e12
_MAX_DRIFT_OF_RATE = 0.1
_MAX_DRIFT_IN_DEVIATIONS = 100
_MIN_BETA_SHAPE = 0.1
_MAX_BETA_SHAPE = 1e9
_MAX_SEED = 2**63 - 1


def max_arms(features: int) -> int:
    return 100 if features else 1000


def max_steps(features: int) -> int:
    return 1_000_000 if features else 10_000_000  # float32 counts are exact up to 16 million


def _max_lag(features: int) -> int:
    """The longest delay, and the largest batch."""
    return 10_000 if features else 100_000


def checked(given: BanditSettings, *, arms_in_data: int = 0, features_in_data: int = 0) -> BanditSettings:
    """The settings with every default filled in. A value out of range raises `InputError`."""
    features = _whole("features", given.features, 0, MAX_FEATURES) or features_in_data
    default_rewards = "gaussian" if given.features else "bernoulli"
    rewards = given.rewards or default_rewards
    require_known("kind of rewards", rewards, ("bernoulli", "gaussian"))
    binary = rewards == "bernoulli"

    noise = 1.0 if given.noise is None else given.noise
    noise = _real("noise", noise, _MIN_NOISE, _MAX_NOISE)
    if arms_in_data:
        arms = None
        arm_count = arms_in_data
    else:
        arms = _checked_arms(given.arms, binary, noise, max_arms(features))
        arm_count = arms if isinstance(arms, int) else len(arms)
    steps = _DEFAULT_STEPS if given.steps is None else given.steps
    steps = _whole("steps", steps, 1, max_steps(features))
    is_interpreted = not all(isinstance(policy, str) for policy in given.policies or ())
    prior = None
    if isinstance(arms, int):
        prior = _checked_prior(given.prior, binary, noise)
    max_drift = _MAX_DRIFT_OF_RATE if binary else _MAX_DRIFT_IN_DEVIATIONS * noise

    settings = replace(
        given,
        arms=arms,
        rewards=rewards,
        noise=None if binary else noise,
        prior=prior,
        steps=steps,
        episodes=_checked_episodes(given.episodes, steps, arm_count, features, is_interpreted),
        min_probability=checked_min_probability(given.min_probability, arm_count),
        delay=_whole("delay", given.delay, 0, _max_lag(features)),
        batch=_whole("batch", given.batch, 1, _max_lag(features)),
        drift=_real("drift", given.drift, 0, max_drift),
        turnover=_real("turnover", given.turnover, 0, 1),
        seed=_whole("seed", given.seed, 0, _MAX_SEED),
    )
    _require_compatible(given, binary=binary, are_drawn=isinstance(arms, int), features=features)
    _require_a_reward_in_time(settings.delay, settings.batch, steps)
    return settings


def _require_compatible(given: BanditSettings, *, binary: bool, are_drawn: bool, features: int) -> None:
    if binary and given.noise is not None:
        raise InputError("Bernoulli rewards have no noise. Add --rewards gaussian, or leave out --noise.")
    if not are_drawn and (given.prior is not None or given.turnover):
        raise InputError("A prior or turnover needs arms that are drawn at random. Use --random-arms N.")
    if given.features and (binary or not are_drawn):
        raise InputError("Contexts need --random-arms N with Gaussian rewards, --table, or --log --context.")
    if features and (given.drift or given.turnover):
        raise InputError("Arms that depend on a context cannot drift or turn over. Leave those out.")


def _require_a_reward_in_time(delay: int, batch: int, steps: int) -> None:
    first_update = (delay // batch + 1) * batch
    if delay + batch > 1 and first_update >= steps:
        raise InputError(
            f"With a delay of {delay:,} and batches of {batch:,}, no reward is seen within {steps:,} steps. "
            "Raise --steps."
        )


def checked_min_probability(value: Any, arms: int) -> float:
    return _real(f"least probability of each of {arms:,} arms", value, 0, 1 / arms)


def _whole(name: str, value: Any, low: Any, high: Any) -> int:
    is_in_range = isinstance(value, Real) and low <= value <= high
    if not is_in_range or isinstance(value, bool) or value % 1:  # pyright: ignore[reportOperatorIssue]
        raise InputError(f"The {name} must be a whole number from {low} to {high:,}, not {value!r}.")
    return int(value)  # pyright: ignore[reportArgumentType]


def _real(name: str, value: Any, low: Any, high: Any, remedy: str = "") -> float:
    if not (isinstance(value, Real) and low <= value <= high):
        raise InputError(f"The {name} must be a number from {low:g} to {high:g}, not {value!r}.{remedy}")
    return float(value)


def _checked_arms(arms: Any, binary: bool, noise: float, most: int) -> int | list[float] | dict[str, float]:
    """A number of arms to draw, or the arms' means as a list or by name."""
    if not hasattr(arms, "__iter__"):
        return _whole("number of arms", arms, 2, most)
    if hasattr(arms, "items"):
        names = [str(name) for name, _ in arms.items()]
        means = [mean for _, mean in arms.items()]
    else:
        names = []
        means = list(arms)
    if not 2 <= len(means) <= most:
        raise InputError(
            f"A bandit has 2 to {most:,} arms, not {len(means):,}. List their means, as in "
            "--arms 0.1,0.2,0.5, or draw them with --random-arms N."
        )
    if names and len(set(names)) < len(names):
        raise InputError(f"Each arm needs a name of its own, not {', '.join(names)}.")
    if binary:
        remedy = " Write 5% as 0.05, or add --rewards gaussian if these are not rates."
        means = [_real("rate of an arm", mean, 0, 1, remedy) for mean in means]
    means = [_real("mean of an arm", mean, -_MAX_MEAN, _MAX_MEAN) for mean in means]
    spread = np.ptp(means)
    if spread > _MAX_SPREAD * noise:
        raise InputError(f"The means are {spread:g} apart, over a million times the noise. Raise --noise.")
    if names:
        return dict(zip(names, means, strict=True))
    return means


def _checked_prior(prior: Any, binary: bool, noise: float) -> list[float]:
    if prior is None:
        if binary:
            return [1.0, 1.0]
        return [0.0, min(1.0, _MAX_SPREAD * noise)]
    if np.shape(prior) != (2,):
        form = "Beta's two shapes, such as 4,4" if binary else "a mean and a standard deviation, such as 0,1"
        raise InputError(f"The prior is {form}; not {prior!r}.")
    if binary:
        return [_real("prior's shape", shape, _MIN_BETA_SHAPE, _MAX_BETA_SHAPE) for shape in prior]
    deviation = _real("prior's standard deviation", prior[1], noise / _MAX_SPREAD, noise * _MAX_SPREAD)
    mean = _real("prior's mean", prior[0], -_MAX_MEAN, _MAX_MEAN)
    return [mean, deviation]


def _checked_episodes(episodes: Any, steps: int, arms: int, features: int, is_interpreted: bool) -> int:
    work_per_episode = steps * arms * (1 + features**2 // 16)
    if episodes is None and is_interpreted:
        episodes = _MIN_EPISODES
    elif episodes is None:
        affordable = BANDIT_TRIAL_WORK // work_per_episode // _MIN_EPISODES * _MIN_EPISODES
        episodes = min(max(affordable, _MIN_EPISODES), _MAX_USUAL_EPISODES)
    episodes = _whole("episodes", episodes, 1, MAX_EPISODES)
    if work_per_episode * max(episodes, LANES) > MAX_WORK:
        raise InputError(
            f"One trial of {episodes:,} episodes, {steps:,} steps and {arms:,} arms could take an hour or "
            "more. Lower --episodes or --steps."
        )
    return episodes
