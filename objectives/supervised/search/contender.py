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
from ..data.rows import Rows
from ..family import Family, Fitting
from ..fitted.member import Member, outputs_of
from ..generating import Generated, generate
from .cross_validation import CrossValidation
from .fitting import fitting_on, growth

_MIN_CELLS_TO_SCREEN = 10_000
"""From so many cells on, a family that screens tries most of its settings on the lowest rung."""
_MIN_SAMPLE_RATIO = 4
"""A family that does not screen has a ladder only where its lowest rung has this many times fewer rows."""
_SLOW_FIT = 0.15
"""Seconds. A quicker fit is not stored, but made again."""
_MAX_ROWS_TO_SHARE = 100_000
"""Up to this many, a screen samples the features that full trials generate. Beyond, it generates its own."""
_MAX_GROWTH_OF_A_FULL_TRIAL = 1.01
_MIN_ROWS_TO_TIME_SCORING = 2000
"""Of fewer rows, the time to score says more about overheads than about the rows."""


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
        known = {}
        for known_field in fields(cls):
            if known_field.name in extras:
                known[known_field.name] = extras.pop(known_field.name)
        return replace(cls(**known), extras=extras)


@dataclass(frozen=True)
class Fits:
    """One setting, fitted on some folds."""

    member: Member
    value: float
    out_of_fold: np.ndarray
    held_out: np.ndarray
    """The row behind each out-of-fold prediction."""
    details: Details
    scoring_seconds: float
    """What predicting the held-out rows took."""


@dataclass(frozen=True)
class _ReadyFold:
    """A fold as a family is given it: sampled, and with its generated features."""

    train: Rows
    held_out: Rows
    held_out_indices: np.ndarray
    """Among the problem's rows."""
    generated: Generated


class CrossValidated(Contender):
    """A contender whose trials fit one family on the folds, or on samples of them."""

    def __init__(self, family: Family, data: CrossValidation) -> None:
        self.name = family.name
        self.family = family
        self._data = data
        self.pruner = family.pruner
        self.priority = family.priority
        self.has_users_space = family.has_users_space
        self.is_users_estimator = hasattr(family, "estimator")
        front_space, front_defaults = data.source.front_end(family, data.shape)
        self.space = front_space | family.space(data.shape)
        self.defaults, self.starts = self._defaults_and_starts(front_defaults)
        self.ladder = self._ladder()
        if self.ladder and not self.starts:  # Without parameters, its one trial still has to climb.
            self.starts = [{}]
        self.screens = bool(self.ladder) and family.screens and data.source.may_screen

    def _defaults_and_starts(self, front_defaults: Params) -> tuple[Params, list[Params]]:
        default, *other_starts = self.family.starts(self._data.shape) or [{}]
        first = self.space.nearest(front_defaults | default)
        changes = [default, *self._data.source.front_end_starts(self.family), *other_starts]
        starts = []
        if first:
            starts = [self.space.nearest(first | change) for change in changes]
        if not self.family.knows_defaults:
            return first, starts
        if not first:
            return front_defaults, []
        return front_defaults, [front_defaults | default]

    def __repr__(self) -> str:
        return f"<Contender {self.name}: {', '.join(self.space.ranges) or 'no parameters'}>"

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        """Sealed rows get predictions here, so that the verdict needs no refit; their labels are not read."""
        for name in params:
            require_known(f"parameter of {self.name} named", name, self.space.ranges)
        data = self._data
        params = self.defaults | params
        run = data.threaded(run)
        rung = None if run.rung is None else self.ladder[run.rung]
        fits = self._fit(params, run, rung, is_lowest=run.rung == 0)
        if run.rung == 0:
            evaluation = Evaluation(fits.value, fits.details.as_attrs())
        else:
            evaluation = self._with_predictions(fits, run)
        is_slow = self.seconds_to_fit(fits.details, len(data.splits.final)) > _SLOW_FIT
        if is_slow and self.family.stores_trials:
            evaluation = replace(evaluation, fits=self._shippable(fits.member).state)
        if rung:
            return self._with_forecast(evaluation, fits)
        return evaluation

    def on_lowest_rung(
        self, trial: CompletedTrial | None, stored: Member | None, run: Run, most_rows: float = math.inf
    ) -> CompletedTrial:
        """The screen `trial`, or else the default's, with the fits and predictions that let it ship."""
        data = self._data
        tuned = trial.params if trial else {}
        params = self.defaults | tuned
        if trial and stored:
            member = stored
            details = Details.from_attrs(trial.details)
        else:
            rung = self._lowest_rung()
            rung = replace(rung, rows=round(min(rung.rows, most_rows)))
            fits = self._fit(params, data.threaded(run), rung, is_lowest=True)
            member = fits.member
            details = fits.details
        member = _with_last_fit(member)
        _, held_out = data.splits.folds[-1]
        arrays = {
            "out_of_fold": self.predict(member, held_out, run),
            "held_out": held_out,
            "sealed": self.predict(member, data.splits.sealed, run),
        }
        value = float(data.fold_scores(arrays["out_of_fold"], [held_out])[0])
        attrs = replace(details, folds=1).as_attrs()
        number = trial.number if trial else 0
        return CompletedTrial(number, params, value, 0, attrs, lambda: arrays, fits=member.state)

    def rows_of(self, details: Details) -> float:
        """The rows of each of a trial's fits. A trial that did not record them was a full one."""
        return details.rows or self._data.fold_rows

    def is_full(self, details: Details) -> bool:
        """Whether a trial had all the rows of its folds, and the usual effort."""
        rows = details.rows or math.inf
        growth_left = growth(self.family, self._data.shape, self._data.fold_rows, rows)
        return growth_left < _MAX_GROWTH_OF_A_FULL_TRIAL and details.effort == 1

    def predict(self, member: Member, rows: np.ndarray, run: Run) -> np.ndarray:
        """The outputs that are scored for these rows, which the member has not seen."""
        features = self._data.source.features(self.family, member.params)
        outputs = member.outputs(features.take(rows), run.threads)
        unlearnt = self._data.unlearnt_classes
        if len(unlearnt):
            # Each library has its own idea of "never", and a few such rows would decide the standings.
            outputs[:, unlearnt] = 1 / self._data.fold_rows
            outputs /= outputs.sum(axis=1, keepdims=True)
        return _finite(outputs)

    def recipe(self, trial: CompletedTrial) -> Member:
        """The trial's member, for `fitting.refit` to train."""
        return self._member(self.defaults | trial.params, Details.from_attrs(trial.details))

    def fit_on_a_fold(self, params: Params) -> Predictor:
        """A fit on the training rows of the last fold."""
        features = self._data.source.features(self.family, params)
        train, _ = self._data.folds(features)[-1]
        generated = generate(train.to_learn(), params, Run())
        predictor = self.family.fit(self.family.sample(generated.train), params, Fitting())
        return generated.wrap(predictor)

    def fit_on_a_sample(self, rows: int) -> Member:
        """A fit of the default setting on at most so many rows."""
        return self._fit(self.defaults, Run(), Rung(rows, 1, 1.0, 1.0), is_lowest=True).member

    def seconds_to_fit(self, details: Details, rows: float, effort: float = 1.0) -> float:
        """The time of one fit on so many rows, from what a trial has measured."""
        trial_rows = self.rows_of(details)
        generating = details.feature_seconds * max(rows / max(trial_rows, _MAX_ROWS_TO_SHARE), 1)
        fitting = details.fit_seconds * self._cost(rows, trial_rows) * effort / details.effort
        return generating + fitting

    def _ladder(self) -> list[Rung]:
        """The rungs below a full trial; none where they would save too little."""
        data = self._data
        family = self.family
        rows = min(data.fold_rows, family.max_rows(data.shape) or math.inf)
        screens = family.screens and data.source.may_screen and data.shape.cells >= _MIN_CELLS_TO_SCREEN
        saves_rows = family.cost_power > 0 and rows >= _MIN_SAMPLE_RATIO * lowest_rows(rows)
        least_effort = family.efforts[0]
        saves_effort = least_effort < 1 and not family.screens
        if not (screens or saves_rows or saves_effort):
            return []
        folds = data.splits.folds
        _, held_out = folds[-1]
        return rungs_below(
            rows, len(folds), len(held_out), least_effort, lambda sample: self._cost(sample, rows)
        )

    def _lowest_rung(self) -> Rung:
        """The ladder's first rung, or one like it where a ladder saves too little to be worth a trial."""
        if self.ladder:
            return self.ladder[0]
        return Rung(lowest_rows(self._data.fold_rows), 1, 1.0, 1.0)

    def _shippable(self, member: Member) -> Member:
        """In time, the earlier folds are staler than the shipped model will ever be."""
        if self._data.splits.is_forward:
            return _with_last_fit(member)
        return member

    def _with_predictions(self, fits: Fits, run: Run) -> Evaluation:
        data = self._data
        member = self._shippable(fits.member)
        features = data.source.features(self.family, member.params, run)
        started = time.perf_counter()
        sealed = self.predict(member, data.splits.sealed, run)
        seconds_a_row = (time.perf_counter() - started) / len(member.predictors) / len(sealed)
        one_fit = _with_last_fit(member)
        one_row = features.take(data.splits.sealed[:1])
        details = replace(
            fits.details,
            row_seconds=min(timeit.repeat(lambda: one_fit.outputs(one_row), number=1, repeat=3)),
            predict_seconds=1000 * (seconds_a_row + features.seconds / features.values.shape[0]),
            encoding_seconds=dict(features.encoding_seconds) or None,
        )
        stored = np.float32 if data.shape.classes and not self.is_users_estimator else np.float64
        arrays = {"out_of_fold": fits.out_of_fold.astype(stored), "sealed": sealed.astype(stored)}
        value = fits.value
        if not self.is_users_estimator:
            value = data.search_score(arrays["out_of_fold"])
        return Evaluation(value, details.as_attrs(), arrays)

    def _with_forecast(self, evaluation: Evaluation, fits: Fits) -> Evaluation:
        """A sample's evaluation, with what the same setting would take as a full trial."""
        data = self._data
        folds = len(data.splits.folds)
        predicted = len(data.held_out) + folds * len(data.splits.sealed)
        scoring = fits.scoring_seconds * (predicted / max(len(fits.held_out), _MIN_ROWS_TO_TIME_SCORING))
        fixed = scoring + fits.details.feature_seconds * (folds - 1)
        fitting = folds * self.seconds_to_fit(replace(fits.details, feature_seconds=0), data.fold_rows)
        return replace(evaluation, seconds_in_full=fixed + fitting, fixed_seconds=fixed)

    def _fit(self, params: Params, given: Run, rung: Rung | None, *, is_lowest: bool) -> Fits:
        """Fit in full, or on `rung`. The lowest is scored on few rows, as it only has to rank settings."""
        data = self._data
        features = data.source.features(self.family, params, given)
        folds = data.folds(features)
        if rung:
            folds = folds[-rung.folds :]
        run = self._with_library_imported(self._fitting(given, rung, is_lowest=is_lowest))
        done = itertools.count()

        def on_fold(scores: np.ndarray) -> None:
            rows = scored[next(done)]
            outputs = outputs_of(scores, self._calibration(scores, rows, params))
            run.report(float(data.fold_scores(outputs, [rows])[0]))

        with fitting_on(run.threads):
            ready = [_ready_fold(fold, params, run, rung, is_lowest=is_lowest) for fold in folds]
            scored = [fold.held_out_indices for fold in ready]
            fit = self.family.cross_fit([(fold.train, fold.held_out) for fold in ready], params, run, on_fold)
        scores = np.vstack(fit.scores)
        calibration = self._calibration(scores, np.concatenate(scored), params)
        outputs = _finite(outputs_of(scores, calibration))
        details = Details(
            fit_seconds=fit.seconds,
            feature_seconds=ready[0].generated.seconds + features.seconds,
            rows=round(np.mean([len(fold.train) for fold in ready])),
            folds=len(folds),
            effort=run.effort,
            threads=run.threads,
            rounds=fit.rounds,
            calibration=calibration,
            extras=fit.extras,
        )
        predictors = [
            fold.generated.wrap(predictor) for fold, predictor in zip(ready, fit.predictors, strict=True)
        ]
        estimators = predictors if self.is_users_estimator else ()
        value = float(data.fold_scores(outputs, scored, estimators).mean())
        member = replace(self._member(params, details), predictors=predictors)
        return Fits(member, value, outputs, np.concatenate(scored), details, fit.scoring_seconds)

    def _fitting(self, given: Run, rung: Rung | None, *, is_lowest: bool) -> Fitting:
        if not rung:
            return Fitting(given.threads, given.deadline, given.report)
        run = Fitting(given.threads, given.deadline, effort=rung.effort)
        if is_lowest:
            return replace(run, growth=min(rung.rows / self._data.fold_rows, 1))
        return run

    def _with_library_imported(self, run: Fitting) -> Fitting:
        """Only the first trial in a process pays for the import, which must not get it cancelled."""
        if not self.family.library:
            return run
        started = time.monotonic()
        importlib.import_module(self.family.library)
        return replace(run, deadline=run.deadline + time.monotonic() - started)

    def _member(self, params: Params, details: Details) -> Member:
        rounds = details.rounds
        if rounds:
            rounds = math.ceil(rounds / details.effort)
        rows = self.rows_of(details)
        return Member(self.name, params, [], details.calibration, self.family.takes_columns, rounds, rows)

    def _cost(self, rows: float, before: float) -> float:
        """The time of a fit on `rows`, as a multiple of the time on `before`."""
        return growth(self.family, self._data.shape, rows, before) ** self.family.cost_power

    def _calibration(self, scores: np.ndarray, rows: np.ndarray, params: Params) -> dict[str, Any] | None:
        """What `outputs_of` needs to turn these rows' scores into the outputs that suit the metric."""
        data = self._data
        link = data.shape.link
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

        def loss(moved: np.ndarray) -> float:
            return data.scorer.sign * data.scorer(y, outputs_of(moved, plain), weights)

        linked = y
        if link:
            to_link, _ = LINKS[link]
            linked = to_link(y)
        spread = float(np.std(linked - scores[:, 0]))
        scale, offset = fit_line(scores, spread, loss)
        return plain | {"scale": scale, "offsets": [offset]}


def _ready_fold(
    fold: tuple[Rows, Rows], params: Params, run: Run, rung: Rung | None, *, is_lowest: bool
) -> _ReadyFold:
    train, held_out = fold
    if rung and len(train) > _MAX_ROWS_TO_SHARE:
        train = train.at_most(rung.rows)
        if is_lowest:
            held_out = held_out.at_most(rung.rows)
    generated = generate(train.to_learn(), params, run)
    sample = generated.train
    if rung:
        sample = sample.at_most(rung.rows)
    return _ReadyFold(sample, generated.rows(held_out.to_learn()), held_out.indices, generated)


def _with_last_fit(member: Member) -> Member:
    return replace(member, predictors=member.predictors[-1:])


def _finite(outputs: np.ndarray) -> np.ndarray:
    if not np.isfinite(outputs).all():
        raise FloatingPointError("the model's predictions are not finite")
    return outputs
