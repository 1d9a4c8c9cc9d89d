"""A family of models as a contender: scored on the folds, with its predictions kept for the verdict."""

import importlib
import itertools
import math
import time
import timeit
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...algorithms.learning.calibration import LINKS, fit_line, fit_temperature
from ..contender import Contender, Evaluation, Run
from ..errors import require_known
from ..predictors.base import Predictor
from ..problem import CompletedTrial
from ..space import Params
from ..timing import ROW_MARGIN
from .cross_validation import CrossValidation
from .family import Family, Fitting, Folds
from .fitting import fitting_on, growth
from .generating import generate
from .member import Member, outputs_of

_SCREEN_EFFORT = 0.4
_SCREEN_ROWS, _MIN_SCREEN_ROWS = 28, 2200
"""Times the root of a fold's training rows: 2,800 of 10,000, and 28,000 of a million."""
_MIN_SCORED_ROWS = 400
_MIN_SAVING = 3.0
"""How many times cheaper than a full trial a screen must be."""
_MAX_ROWS_TO_SHARE = 100_000
"""Up to this many, a screen samples the features that full trials generate. Beyond, it generates its own."""


@dataclass(frozen=True)
class Details:
    """What a trial found besides its score. They are stored as its user attributes."""

    fit_seconds: float = 0.0
    """Of one fold."""
    feature_seconds: float = 0.0
    """What a refit needs before that."""
    predict_seconds: float = 0.0
    """For 1,000 rows."""
    row_seconds: float | None = None
    """For one row alone."""
    rows: int | None = None
    """With `folds` and `effort`, its fidelity."""
    folds: int | None = None
    effort: float = 1.0
    threads: int | None = None
    rounds: int | None = None
    calibration: dict[str, Any] | None = None
    extras: dict[str, Any] = field(default_factory=dict)

    def as_attrs(self) -> dict[str, Any]:
        attrs = asdict(self)
        extras = attrs.pop("extras")
        return extras | {name: value for name, value in attrs.items() if value is not None}

    @classmethod
    def from_attrs(cls, attrs: dict[str, Any]) -> Self:
        extras = dict(attrs)
        known = {each.name: extras.pop(each.name) for each in fields(cls) if each.name in extras}
        return replace(cls(**known), extras=extras)


@dataclass(frozen=True)
class Fits:
    """One setting, fitted on some folds."""

    member: Member
    value: float
    out_of_fold: np.ndarray
    held_out: np.ndarray
    """The row behind each of those."""
    details: Details


class CrossValidated(Contender):
    def __init__(self, family: Family, data: CrossValidation, *, rivals: int = 1) -> None:
        self.name, self.family, self._data = family.name, family, data
        self.pruner, self.priority = family.pruner, family.priority
        self.has_users_space = family.has_users_space
        self.is_users_estimator = hasattr(family, "estimator")
        front_space, front_defaults = data.front_end(family)
        self.space = front_space | family.space(data.shape)
        starts = family.starts(data.shape) or [{}]
        first = self.space.nearest(front_defaults | starts[0])
        self.starts = [self.space.nearest(first | each) for each in starts] if first else []
        self.defaults = first
        if family.knows_defaults:
            self.defaults, self.starts = front_defaults, [front_defaults | starts[0]] if first else []
        # With few rivals, there is no reason to hurry any of them.
        self.time_share = max(family.time_share, 1 / rivals)
        self.refit_share = self._cost(len(data.splits.final), data.fold_rows) / len(data.splits.folds)
        rows = min(data.fold_rows, family.max_rows(data.shape) or math.inf)
        self.screen_rows = round(min(rows, max(_SCREEN_ROWS * math.sqrt(rows), _MIN_SCREEN_ROWS)))
        is_large = data.may_screen and data.shape.cells >= family.min_cells_to_screen
        self.screens = is_large and self._saving() >= _MIN_SAVING
        self.has_quick_start = self.screens and family.stops_early
        if self.has_quick_start:
            self.starts = [*self.starts, self.space.nearest(first | {"learning_rate": math.inf})]

    def __repr__(self) -> str:
        return f"<Contender {self.name}: {', '.join(self.space.ranges) or 'no parameters'}>"

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        """Sealed rows get predictions here, so that the verdict needs no refit; their labels are not read."""
        for name in params:
            require_known(f"parameter of {self.name} named", name, self.space.ranges)
        data, params, run = self._data, self.defaults | params, self._data.threaded(run)
        if run.is_screen:
            fits = self._fit_sample(params, run, self.screen_rows, self._screen_folds())
            found = fits.details
            fitting = found.fit_seconds * self._screen_folds() * self._saving()
            seconds = fitting + found.feature_seconds * (len(data.splits.folds) - 1)
            return Evaluation(fits.value, found.as_attrs(), seconds_in_full=seconds)
        features = data.features(self.family, params, run)
        fits = self._fit(data.folds(features), params, Fitting(run.threads, run.deadline, run.report))
        # In time, the earlier folds are staler than the shipped model will ever be.
        predictors = fits.member.predictors[-1:] if data.splits.is_forward else fits.member.predictors
        started = time.perf_counter()
        sealed = self.predict(replace(fits.member, predictors=predictors), data.splits.sealed, run)
        seconds_a_row = (time.perf_counter() - started) / len(predictors) / len(sealed)
        one_fit = replace(fits.member, predictors=predictors[-1:])
        one_row = features.take(data.splits.sealed[:1])
        details = replace(
            fits.details,
            feature_seconds=fits.details.feature_seconds + features.seconds,
            row_seconds=min(timeit.repeat(lambda: one_fit.outputs(one_row), number=1, repeat=3)),
            predict_seconds=1000 * (seconds_a_row + features.seconds / features.values.shape[0]),
        )
        stored = np.float32 if data.shape.classes and not self.is_users_estimator else np.float64
        arrays = {"out_of_fold": fits.out_of_fold.astype(stored), "sealed": sealed.astype(stored)}
        value = fits.value if self.is_users_estimator else data.search_score(arrays["out_of_fold"])
        return Evaluation(value, details.as_attrs(), arrays)

    def sampled(self, rows: int, run: Run) -> tuple["Candidate", Member]:
        """The default, cheaply fitted on a sample. With no time for more, that very fit can ship."""
        fits = self._fit_sample(self.defaults, run, rows, folds=1)
        sealed = self.predict(fits.member, self._data.splits.sealed, run)
        arrays = {"out_of_fold": fits.out_of_fold, "held_out": fits.held_out, "sealed": sealed}
        trial = CompletedTrial(0, self.defaults, fits.value, 0, fits.details.as_attrs(), lambda: arrays)
        return Candidate(self, trial), fits.member

    def predict(self, member: Member, rows: np.ndarray, run: Run) -> np.ndarray:
        """The outputs that are scored for these sealed rows."""
        outputs = member.outputs(self._data.features(self.family, member.params).take(rows), run.threads)
        if len(unlearnt := self._data.unlearnt_classes):
            # Each library has its own idea of "never", and a few such rows would decide the standings.
            outputs[:, unlearnt] = 1 / self._data.fold_rows
            outputs /= outputs.sum(axis=1, keepdims=True)
        return _finite(outputs)

    def recipe(self, trial: CompletedTrial) -> Member:
        """The trial's member, for `fitting.refit` to train."""
        return self._member(self.defaults | trial.params, Details.from_attrs(trial.details))

    def fit_on_a_fold(self, params: Params) -> Predictor:
        train, _ = self._data.folds(self._data.features(self.family, params))[-1]
        generated = generate(train.to_learn(), params, Run())
        return generated.wrap(self.family.fit(self.family.sample(generated.train), params, Fitting()))

    def seconds_to_refit(self, trial: CompletedTrial) -> float:
        """For one fit on all rows."""
        found, data = Details.from_attrs(trial.details), self._data
        return found.feature_seconds + found.fit_seconds * self._cost(len(data.splits.final), data.fold_rows)

    def _fit_sample(self, params: Params, run: Run, rows: int, folds: int) -> Fits:
        """On `rows` of the training rows of the last few folds, with little effort."""
        last = self._data.folds(self._data.features(self.family, params, run))[-folds:]
        fitting = Fitting(run.threads, run.deadline)
        if self.family.stops_early:
            fitting = replace(fitting, effort=_SCREEN_EFFORT, growth=min(rows / self._data.fold_rows, 1))
        return self._fit(last, params, fitting, rows)

    def _fit(self, folds: Folds, params: Params, run: Fitting, rows: int | None = None) -> Fits:
        if self.family.library:
            # Only the first trial in a process pays for the import, which must not get it cancelled.
            started = time.monotonic()
            importlib.import_module(self.family.library)
            run = replace(run, deadline=run.deadline + time.monotonic() - started)
        data, scored, done = self._data, [], itertools.count()

        def on_fold(scores: np.ndarray) -> None:
            rows = scored[next(done)]
            outputs = outputs_of(scores, self._calibration(scores, rows, params))
            run.report(float(data.fold_scores(outputs, [rows])[0]))

        with fitting_on(run.threads):
            generated, ready = [], []
            for train, held_out in folds:
                if rows and len(train) > _MAX_ROWS_TO_SHARE:
                    train, held_out = train.at_most(rows), held_out.at_most(self.screen_rows)
                generated.append(made := generate(train.to_learn(), params, run))
                ready.append((made.train.at_most(rows or len(train)), made.rows(held_out.to_learn())))
                scored.append(held_out.indices)
            fit = self.family.cross_fit(ready, params, run, on_fold)
        scores = np.vstack(fit.scores)
        calibration = self._calibration(scores, np.concatenate(scored), params)
        outputs = _finite(outputs_of(scores, calibration))
        details = Details(
            fit_seconds=fit.seconds,
            feature_seconds=generated[0].seconds,
            rows=round(np.mean([len(train) for train, _ in ready])),
            folds=len(folds),
            effort=run.effort,
            threads=run.threads,
            rounds=fit.rounds,
            calibration=calibration,
            extras=fit.extras,
        )
        predictors = [made.wrap(each) for made, each in zip(generated, fit.predictors, strict=True)]
        value = float(data.fold_scores(outputs, scored, predictors if self.is_users_estimator else ()).mean())
        member = replace(self._member(params, details), predictors=predictors)
        return Fits(member, value, outputs, np.concatenate(scored), details)

    def _member(self, params: Params, found: Details) -> Member:
        rounds = found.rounds and math.ceil(found.rounds / found.effort)
        fold_rows = found.rows or self._data.fold_rows
        return Member(self.name, params, [], found.calibration, self.family.takes_columns, rounds, fold_rows)

    def _cost(self, rows: float, before: float) -> float:
        """Of a fit on `rows`, as a multiple of one on `before`."""
        return growth(self.family, self._data.shape, rows, before) ** self.family.cost_power

    def _screen_folds(self) -> int:
        folds = self._data.splits.folds
        return max(min(math.ceil(_MIN_SCORED_ROWS / len(folds[-1][1])), len(folds) // 3), 1)

    def _saving(self) -> float:
        """A full trial's cost as a multiple of a screen's."""
        folds = len(self._data.splits.folds) / self._screen_folds()
        effort = _SCREEN_EFFORT if self.family.stops_early else 1.0
        return folds * self._cost(self._data.fold_rows, self.screen_rows) / effort

    def _calibration(self, scores: np.ndarray, rows: np.ndarray, params: Params) -> dict[str, Any] | None:
        data, link = self._data, self._data.shape.link
        y, _, weights = data.scored(rows, scores)
        if data.shape.classes and data.settings.calibrate and self.family.needs_calibration(params):
            scale, offsets = fit_temperature(scores, y, weights, with_offsets=not self.family.keeps_decisions)
            return {"scale": scale, "offsets": offsets.tolist()}
        plain = {"scale": 1.0, "offsets": [0.0], "link": link}
        if not data.fits_a_line:
            return plain if link else None
        if data.lowest is not None:
            plain["lowest"] = data.lowest
        if self.family.keeps_decisions:
            return plain
        spread = float(np.std((LINKS[link][0](y) if link else y) - scores[:, 0]))
        scale, offset = fit_line(
            scores, spread, lambda moved: data.scorer.sign * data.scorer(y, outputs_of(moved, plain), weights)
        )
        return plain | {"scale": scale, "offsets": [offset]}


def _finite(outputs: np.ndarray) -> np.ndarray:
    if not np.isfinite(outputs).all():
        raise FloatingPointError("the model's predictions are not finite")
    return outputs


@dataclass(frozen=True)
class Candidate:
    """A complete trial that may become a member of the shipped model."""

    contender: CrossValidated
    trial: CompletedTrial

    @property
    def label(self) -> str:
        return f"{self.contender.name} #{self.trial.number}"

    @cached_property
    def details(self) -> Details:
        return Details.from_attrs(self.trial.details)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        return self.trial.arrays()

    @cached_property
    def seconds_to_refit(self) -> float:
        return self.contender.seconds_to_refit(self.trial)

    @property
    def row_seconds(self) -> float:
        return ROW_MARGIN * (self.details.row_seconds or self.details.predict_seconds)
