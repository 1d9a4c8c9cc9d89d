"""Early stopping that does not flatter a booster.

Stopping each fold at its own best round fits that fold's held-out rows. Here all folds share one number
of rounds, so it is chosen on the same footing as any other family's setting.
"""

import math
import time
from abc import ABC, abstractmethod

import numpy as np

from ...algorithms.planning.pacing import Course
from ..predictors.base import Predictor
from ..space import Choice, Float, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import CrossFit, Family, Fitting, Folds, OnFold

MAX_ROUNDS = 4000
STRIDE = 4
"""Rounds between looks at the held-out loss."""
_MIN_GAIN = 2e-4
"""The share by which a loss must fall below the lowest so far to count as a gain."""
_MAX_RATE = 0.4
_MIN_TREE_SIZE = 0.35
"""The least factor by which trees shrink on a sample."""
_MAX_PACED_EFFORT = 2.0
_LEAST_SECONDS = 1e-9
_MANY_CELLS = 1e5
_VERY_MANY_CELLS = 2e6


class Booster(ABC):
    """A model in training."""

    @abstractmethod
    def add_round(self) -> None: ...

    @abstractmethod
    def set_rate(self, rate: float) -> None:
        """Set the learning rate of the rounds to come."""

    @abstractmethod
    def held_out_loss(self) -> float: ...

    @abstractmethod
    def predictor(self, rounds: int) -> Predictor:
        """The model of the first `rounds` rounds."""

    @abstractmethod
    def held_out_scores(self) -> np.ndarray:
        """The held-out rows' scores after the latest round. The library has them at hand."""


class _Curve:
    """A booster's held-out loss after every `STRIDE` rounds. `best` is a place in `losses`."""

    def __init__(self, booster: Booster) -> None:
        self.booster = booster
        self.seconds = 0.0
        self.losses: list[float] = []
        self.best = 0
        self.scores_at_best = np.empty(0)

    def extend(self) -> None:
        started = time.perf_counter()
        for _ in range(STRIDE):
            self.booster.add_round()
        self.losses.append(self.booster.held_out_loss())
        lowest = self.losses[self.best]
        if len(self.losses) == 1 or self.losses[-1] < lowest - _MIN_GAIN * abs(lowest):
            self.best = len(self.losses) - 1
            self.scores_at_best = self.booster.held_out_scores()
        self.seconds += time.perf_counter() - started


class EarlyStopping(Family):
    """A family whose number of rounds is found on held-out rows."""

    seed_gain = 0.01
    is_thread_safe = True
    efforts = (0.4, 4.0)
    takes_weights = True
    tries_features = True
    cost_power = 1.4  # More rows also get more rounds.
    screens = True


class Boosting(EarlyStopping):
    """For a library that can add one round at a time."""

    takes_sparse = True
    obeys_monotone = True

    @abstractmethod
    def booster(
        self, train: Rows, held_out: Rows | None, params: Params, threads: int, seed: int
    ) -> Booster: ...

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        if "tweedie" in params.get("objective", "") and train.y.min() < 0:
            # Only a sealed row is negative, so the search could not know. Squared error takes any label.
            params = {name: value for name, value in params.items() if name != "objective"}
        rate = rate_at(params, run)
        booster = self.booster(train, None, params | {"learning_rate": rate}, run.threads, seed)
        if run.finish_by is not None:
            rounds = _keep_pace(booster, course_of(params, run), rate, run)
            return booster.predictor(rounds)
        rounds = rounds_to_refit(run)
        for _ in range(rounds):
            run.check_time()
            booster.add_round()
        return booster.predictor(rounds)

    def cross_fit(self, folds: Folds, params: Params, run: Fitting, on_fold: OnFold) -> CrossFit:
        params = for_sample(params, run) | {"learning_rate": rate_at(params, run)}
        strides_to_wait = patience(params["learning_rate"]) / STRIDE
        max_strides = MAX_ROUNDS * run.effort / STRIDE
        curves: list[_Curve] = []
        for done, (train, held_out) in enumerate(folds):
            curve = _Curve(self.booster(train, held_out, params, run.threads, 0))
            folds_left = len(folds) - done - 1
            while len(curve.losses) < min(curve.best + strides_to_wait, max_strides):
                run.check_time(curve.seconds * folds_left)
                curve.extend()
            on_fold(curve.scores_at_best)
            curves.append(curve)
        best = _shared_best(curves, run)
        rounds = STRIDE * (best + 1)
        predictors = [curve.booster.predictor(rounds) for curve in curves]
        scores = []
        for curve, predictor, (_, held_out) in zip(curves, predictors, folds, strict=True):
            if curve.best == best:
                scores.append(curve.scores_at_best)
            else:
                scores.append(predictor.scores(held_out.values, run.threads))
        seconds_a_stride = np.mean([curve.seconds / len(curve.losses) for curve in curves])
        return CrossFit(predictors, scores, float(seconds_a_stride * (best + 1)), rounds)


def _shared_best(curves: list[_Curve], run: Fitting) -> int:
    """The place of the lowest mean loss. Folds that stopped before the folds' median best go on to it."""
    horizon = math.ceil(np.median([curve.best + 1 for curve in curves]))
    for curve in curves:
        while len(curve.losses) < horizon:
            run.check_time()
            curve.extend()
    if len(curves) == 1:
        return curves[0].best
    shared = min(len(curve.losses) for curve in curves)
    mean_losses = np.mean([curve.losses[:shared] for curve in curves], axis=0)
    return int(np.argmin(mean_losses))


def _keep_pace(booster: Booster, course: Course, rate: float, run: Fitting) -> int:
    """Add rounds until the course or the time ends, and count them."""
    assert run.finish_by is not None
    started = time.monotonic()
    covered = 0.0
    rounds = 0
    while covered < course.distance:
        booster.add_round()
        covered += rate
        rounds += 1
        now = time.monotonic()
        rounds_left = (run.finish_by - now) * rounds / max(now - started, _LEAST_SECONDS)
        if rounds_left < 1 and course.may_stop(covered):
            break
        run.check_time()
        if rounds % STRIDE == 0:
            rate = course.rate(covered, rounds_left)
            booster.set_rate(rate)
    return rounds


def course_of(params: Params, run: Fitting) -> Course:
    """How far a final fit should go, as its rate times its rounds, and the rates that it may take."""
    assert run.rounds
    rate = params["learning_rate"]
    return Course(
        distance=rate * run.rounds * math.sqrt(run.growth),
        trial_distance=rate * run.rounds,
        lowest_rate=rate / max(run.effort, _MAX_PACED_EFFORT),
        highest_rate=max(rate, _MAX_RATE),
    )


def patience(rate: float) -> int:
    """How many rounds without a gain end a fit."""
    return math.ceil(8 + 2 / rate)


def rate_at(params: Params, run: Fitting) -> float:
    """The learning rate at the run's effort: more effort takes smaller steps."""
    rate = params["learning_rate"]
    return min(rate / run.effort, max(rate, _MAX_RATE))


def for_sample(params: Params, run: Fitting) -> Params:
    """On a sample, trees are smaller by the root of its share. Else screens would favour small ones."""
    size = max(math.sqrt(run.growth), _MIN_TREE_SIZE)
    if size >= 1:
        return params
    depths = params.keys() & {"depth", "max_depth"}
    smaller = {name: max(params[name] + round(math.log2(size)), 1) for name in depths}
    if "num_leaves" in params:
        smaller["num_leaves"] = max(round(params["num_leaves"] * size), 2)
    return params | smaller


def rounds_to_refit(run: Fitting) -> int:
    """More rows bear more rounds, and a lower rate needs more. A very low effort ends early."""
    assert run.rounds
    return math.ceil(run.rounds * math.sqrt(run.growth) * run.effort)


def aims_at_quantile(shape: Shape) -> bool:
    """For quantiles, the median too, the libraries set each leaf anew, which would break monotony."""
    return shape.metric == "pinball" and not shape.monotone


def objective_space(
    shape: Shape, *, squared: str, absolute: str, tweedie: str, quantile: str, poisson: str
) -> Space:
    """The losses worth trying for a regression, under the library's own names; the likeliest first."""
    if aims_at_quantile(shape):
        return Space({"objective": Choice([quantile])})
    if shape.metric == "poisson":
        return Space({"objective": Choice([poisson])})
    losses = [squared]
    if shape.metric == "mae" and not shape.monotone:
        losses.append(absolute)
    if shape.is_skewed:
        losses.insert(0, tweedie)
    if shape.classes or len(losses) == 1:
        return Space()
    return Space({"objective": Choice(losses)})


def starting_rate(shape: Shape) -> float:
    """Higher where a round is dear. The final fit lowers it, given time."""
    if shape.cells > _VERY_MANY_CELLS:
        return 0.12
    if shape.cells > _MANY_CELLS:
        return 0.08
    return 0.05


def rate_space(shape: Shape, times: float = 1.0) -> Float:
    """A low rate always scores a little better, so a search would sink to the bottom of a wide range."""
    lowest = 0.6 * times * starting_rate(shape)
    highest = min(0.3 * times, _MAX_RATE)
    return Float(lowest, highest, log=True)
