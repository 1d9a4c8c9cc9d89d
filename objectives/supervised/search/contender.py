"""A family of models as a contender: scored on the folds, with its predictions kept for the verdict."""

import importlib
import itertools
import math
import time
import timeit
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from ....algorithms.learning.calibration import LINKS, fit_line, fit_temperature
from ....algorithms.planning.ladder import Rung, lowest_rows, rungs_below
from ...contender import Contender, Evaluation, Run
from ...errors import require_known
from ...predictors.base import Predictor
from ...problem import CompletedTrial
from ...space import Params
from ..family import Family, Fitting
from ..fitted.member import Member, outputs_of
from ..generating import generate
from .cross_validation import CrossValidation
from .fitting import fitting_on, growth

_MIN_CELLS_TO_SCREEN = 10_000
_MIN_SAMPLE_RATIO = 4
"""A family that does not screen has a ladder only where its lowest rung has this many times fewer rows."""
_SLOW_FIT = 0.15
"""Seconds. A quicker fit is not stored, but made again."""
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
    encoding_seconds: dict[str, float] | None = None
    """See `Features.encoding_seconds`. They come on top, once for all members that share them."""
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
    scoring_seconds: float
    """What predicting those took."""


class CrossValidated(Contender):
    def __init__(self, family: Family, data: CrossValidation) -> None:
        self.name, self.family, self._data = family.name, family, data
        self.pruner, self.priority = family.pruner, family.priority
        self.has_users_space = family.has_users_space
        self.is_users_estimator = hasattr(family, "estimator")
        front_space, front_defaults = data.source.front_end(family, data.shape)
        self.space = front_space | family.space(data.shape)
        starts = family.starts(data.shape) or [{}]
        first = self.space.nearest(front_defaults | starts[0])
        starts = [starts[0], *data.source.front_end_starts(family), *starts[1:]]
        self.starts = [self.space.nearest(first | each) for each in starts] if first else []
        self.defaults = first
        if family.knows_defaults:
            self.defaults, self.starts = front_defaults, [front_defaults | starts[0]] if first else []
        self.ladder = self._ladder()
        if self.ladder and not self.starts:  # Without parameters, its one trial still has to climb.
            self.starts = [{}]
        self.screens = bool(self.ladder) and family.screens and data.source.may_screen

    def __repr__(self) -> str:
        return f"<Contender {self.name}: {', '.join(self.space.ranges) or 'no parameters'}>"

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        """Sealed rows get predictions here, so that the verdict needs no refit; their labels are not read."""
        for name in params:
            require_known(f"parameter of {self.name} named", name, self.space.ranges)
        data, params, run = self._data, self.defaults | params, self._data.threaded(run)
        rung = None if run.rung is None else self.ladder[run.rung]
        fits = self._fit(params, run, rung, is_lowest=run.rung == 0)
        if run.rung == 0:
            evaluation = Evaluation(fits.value, fits.details.as_attrs())
        else:
            evaluation = self._with_predictions(fits, run)
        is_slow = self.seconds_to_fit(fits.details, len(data.splits.final)) > _SLOW_FIT
        if is_slow and self.family.stores_trials:
            evaluation = replace(evaluation, fits=self._shippable(fits.member).state)
        return self._with_forecast(evaluation, fits) if rung else evaluation

    def on_lowest_rung(
        self, trial: CompletedTrial | None, stored: Member | None, run: Run, most_rows: float = math.inf
    ) -> CompletedTrial:
        """That screen, or else the default's, with the fits and predictions that let it ship."""
        data, params = self._data, self.defaults | (trial.params if trial else {})
        if trial and stored:
            member, details = stored, Details.from_attrs(trial.details)
        else:
            rung = self._lowest_rung()
            rung = replace(rung, rows=round(min(rung.rows, most_rows)))
            fits = self._fit(params, data.threaded(run), rung, is_lowest=True)
            member, details = fits.member, fits.details
        member, held_out = replace(member, predictors=member.predictors[-1:]), data.splits.folds[-1][1]
        arrays = {
            "out_of_fold": self.predict(member, held_out, run),
            "held_out": held_out,
            "sealed": self.predict(member, data.splits.sealed, run),
        }
        value = float(data.fold_scores(arrays["out_of_fold"], [held_out])[0])
        attrs = replace(details, folds=1).as_attrs()
        return CompletedTrial(
            trial.number if trial else 0, params, value, 0, attrs, lambda: arrays, fits=member.state
        )

    def rows_of(self, found: Details) -> float:
        """Of each of a trial's fits. One that did not record them was a full trial."""
        return found.rows or self._data.fold_rows

    def is_full(self, found: Details) -> bool:
        has_all_rows = (
            growth(self.family, self._data.shape, self._data.fold_rows, found.rows or math.inf) < 1.01
        )
        return has_all_rows and found.effort == 1

    def predict(self, member: Member, rows: np.ndarray, run: Run) -> np.ndarray:
        """The outputs that are scored for these rows, which it has not seen."""
        outputs = member.outputs(
            self._data.source.features(self.family, member.params).take(rows), run.threads
        )
        if len(unlearnt := self._data.unlearnt_classes):
            # Each library has its own idea of "never", and a few such rows would decide the standings.
            outputs[:, unlearnt] = 1 / self._data.fold_rows
            outputs /= outputs.sum(axis=1, keepdims=True)
        return _finite(outputs)

    def recipe(self, trial: CompletedTrial) -> Member:
        """The trial's member, for `fitting.refit` to train."""
        return self._member(self.defaults | trial.params, Details.from_attrs(trial.details))

    def fit_on_a_fold(self, params: Params) -> Predictor:
        train, _ = self._data.folds(self._data.source.features(self.family, params))[-1]
        generated = generate(train.to_learn(), params, Run())
        return generated.wrap(self.family.fit(self.family.sample(generated.train), params, Fitting()))

    def fit_on_a_sample(self, rows: int) -> Member:
        """Of its default."""
        return self._fit(self.defaults, Run(), Rung(rows, 1, 1.0, 1.0), is_lowest=True).member

    def seconds_to_fit(self, found: Details, rows: float, effort: float = 1.0) -> float:
        """For one fit on so many rows, from what a trial has measured."""
        before = self.rows_of(found)
        generating = found.feature_seconds * max(rows / max(before, _MAX_ROWS_TO_SHARE), 1)
        return generating + found.fit_seconds * self._cost(rows, before) * effort / found.effort

    def _ladder(self) -> list[Rung]:
        data, family = self._data, self.family
        rows = min(data.fold_rows, family.max_rows(data.shape) or math.inf)
        screens = family.screens and data.source.may_screen and data.shape.cells >= _MIN_CELLS_TO_SCREEN
        saves_rows = family.cost_power > 0 and rows >= _MIN_SAMPLE_RATIO * lowest_rows(rows)
        if not (screens or saves_rows or (family.efforts[0] < 1 and not family.screens)):
            return []
        folds = data.splits.folds
        return rungs_below(
            rows, len(folds), len(folds[-1][1]), family.efforts[0], lambda sample: self._cost(sample, rows)
        )

    def _lowest_rung(self) -> Rung:
        """Also where that saves too little to be worth a trial."""
        return self.ladder[0] if self.ladder else Rung(lowest_rows(self._data.fold_rows), 1, 1.0, 1.0)

    def _shippable(self, member: Member) -> Member:
        """In time, the earlier folds are staler than the shipped model will ever be."""
        return replace(member, predictors=member.predictors[-1:]) if self._data.splits.is_forward else member

    def _with_predictions(self, fits: Fits, run: Run) -> Evaluation:
        data, member = self._data, self._shippable(fits.member)
        features = data.source.features(self.family, member.params, run)
        started = time.perf_counter()
        sealed = self.predict(member, data.splits.sealed, run)
        seconds_a_row = (time.perf_counter() - started) / len(member.predictors) / len(sealed)
        one_fit = replace(member, predictors=member.predictors[-1:])
        one_row = features.take(data.splits.sealed[:1])
        details = replace(
            fits.details,
            row_seconds=min(timeit.repeat(lambda: one_fit.outputs(one_row), number=1, repeat=3)),
            predict_seconds=1000 * (seconds_a_row + features.seconds / features.values.shape[0]),
            encoding_seconds=dict(features.encoding_seconds) or None,
        )
        stored = np.float32 if data.shape.classes and not self.is_users_estimator else np.float64
        arrays = {"out_of_fold": fits.out_of_fold.astype(stored), "sealed": sealed.astype(stored)}
        value = fits.value if self.is_users_estimator else data.search_score(arrays["out_of_fold"])
        return Evaluation(value, details.as_attrs(), arrays)

    def _with_forecast(self, evaluation: Evaluation, fits: Fits) -> Evaluation:
        data, found, folds = self._data, fits.details, len(self._data.splits.folds)
        predicted = len(data.held_out) + folds * len(data.splits.sealed)
        # Of few rows, the time to score says more about overheads than about the rows.
        scoring = fits.scoring_seconds * (predicted / max(len(fits.held_out), 2000))
        fixed = scoring + found.feature_seconds * (folds - 1)
        fitting = folds * self.seconds_to_fit(replace(found, feature_seconds=0), data.fold_rows)
        return replace(evaluation, seconds_in_full=fixed + fitting, fixed_seconds=fixed)

    def _fit(self, params: Params, given: Run, rung: Rung | None, *, is_lowest: bool) -> Fits:
        """In full, or on that rung. The lowest is scored on few rows, as it only has to rank settings."""
        data, features = self._data, self._data.source.features(self.family, params, given)
        folds, run = data.folds(features), Fitting(given.threads, given.deadline, given.report)
        if rung:
            folds, run = folds[-rung.folds :], Fitting(given.threads, given.deadline, effort=rung.effort)
        if rung and is_lowest:
            run = replace(run, growth=min(rung.rows / data.fold_rows, 1))
        if self.family.library:
            # Only the first trial in a process pays for the import, which must not get it cancelled.
            started = time.monotonic()
            importlib.import_module(self.family.library)
            run = replace(run, deadline=run.deadline + time.monotonic() - started)
        scored, done = [], itertools.count()

        def on_fold(scores: np.ndarray) -> None:
            rows = scored[next(done)]
            outputs = outputs_of(scores, self._calibration(scores, rows, params))
            run.report(float(data.fold_scores(outputs, [rows])[0]))

        with fitting_on(run.threads):
            generated, ready = [], []
            for train, held_out in folds:
                if rung and len(train) > _MAX_ROWS_TO_SHARE:
                    train = train.at_most(rung.rows)
                    held_out = held_out.at_most(rung.rows) if is_lowest else held_out
                generated.append(made := generate(train.to_learn(), params, run))
                sample = made.train.at_most(rung.rows) if rung else made.train
                ready.append((sample, made.rows(held_out.to_learn())))
                scored.append(held_out.indices)
            fit = self.family.cross_fit(ready, params, run, on_fold)
        scores = np.vstack(fit.scores)
        calibration = self._calibration(scores, np.concatenate(scored), params)
        outputs = _finite(outputs_of(scores, calibration))
        details = Details(
            fit_seconds=fit.seconds,
            feature_seconds=generated[0].seconds + features.seconds,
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
        return Fits(member, value, outputs, np.concatenate(scored), details, fit.scoring_seconds)

    def _member(self, params: Params, found: Details) -> Member:
        rounds = found.rounds and math.ceil(found.rounds / found.effort)
        fold_rows = self.rows_of(found)
        return Member(self.name, params, [], found.calibration, self.family.takes_columns, rounds, fold_rows)

    def _cost(self, rows: float, before: float) -> float:
        """Of a fit on `rows`, as a multiple of one on `before`."""
        return growth(self.family, self._data.shape, rows, before) ** self.family.cost_power

    def _calibration(self, scores: np.ndarray, rows: np.ndarray, params: Params) -> dict[str, Any] | None:
        data, link = self._data, self._data.shape.link
        y, _, weights = data.scored(rows, scores)
        if data.shape.classes and data.calibrates and self.family.needs_calibration(params):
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
