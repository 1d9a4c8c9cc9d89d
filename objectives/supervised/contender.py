"""A family of models as a contender: scored on the folds, with its predictions kept for the verdict."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...algorithms.learning.calibration import fit_temperature
from ..contender import Contender, Evaluation, Run
from ..errors import require_known
from ..problem import CompletedTrial
from ..space import Params
from .family import Family, Predictor
from .member import Member, outputs_of

if TYPE_CHECKING:
    from .problem import Supervised


@contextmanager
def without_convergence_warnings() -> Iterator[None]:
    """A search tries poor settings on purpose, and their scores say so."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*(converge|terminated early|max_iter|unique classes)")
        yield


class CrossValidated(Contender):
    def __init__(self, family: Family, problem: "Supervised") -> None:
        self.name, self.family, self._problem = family.name, family, problem
        self.pruner = family.pruner
        front_space, front_defaults = problem.front_end(family)
        self.space = front_space | family.space(problem.shape)
        starts = family.starts(problem.shape) or [{}]
        self._defaults = self.space.nearest(front_defaults | starts[0])
        self.starts = (
            [self.space.nearest(self._defaults | start) for start in starts] if self._defaults else []
        )
        # With few rivals, there is no reason to hurry any of them.
        self.time_share = max(family.time_share, 0.5 / len(problem.families))

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:  # noqa: B008
        """Sealed rows get predictions here, so that the verdict needs no refit; their labels are not read."""
        for name in params:
            require_known(f"parameter of {self.name} named", name, self.space.ranges)
        problem, params, run = self._problem, self._defaults | params, self._threaded(run)
        features = problem.features(self.family, params, run)
        rows = partial(problem.rows, features)
        folds = features.cached(
            "folds", lambda: [(rows(train), rows(rest)) for train, rest in problem.splits.folds]
        )
        labels = iter(held_out.y for _, held_out in folds)

        def on_fold(scores: np.ndarray) -> None:
            y = next(labels)
            run.report(problem.scorer(y, outputs_of(scores, self._calibration(scores, y))))

        with without_convergence_warnings():
            fit = self.family.cross_fit(folds, params, run, on_fold)
        scores = np.vstack(fit.scores)
        calibration = self._calibration(scores, problem.held_out_labels)
        out_of_fold = outputs_of(scores, calibration)
        sealed_values, started = features.take(problem.splits.sealed), time.perf_counter()
        # In time, the earlier folds are staler than the shipped model will ever be.
        predictors = fit.predictors[-1:] if problem.splits.is_forward else fit.predictors
        sealed = Member(self.name, params, predictors, calibration).outputs(sealed_values, run.threads)
        if len(unlearnt := problem.unlearnt_classes):
            # Each library has its own idea of "never", and a few such rows would decide the standings.
            sealed[:, unlearnt] = 1 / problem.fold_rows
            sealed /= sealed.sum(axis=1, keepdims=True)
        if not (np.isfinite(out_of_fold).all() and np.isfinite(sealed).all()):
            raise FloatingPointError("the model's predictions are not finite")
        details = {
            **fit.learned,
            **({"calibration": calibration} if calibration else {}),
            "fit_seconds": fit.seconds,
            "predict_seconds": (time.perf_counter() - started) / len(predictors) / len(sealed) * 1000,
        }
        if features.seconds:
            details["feature_seconds"] = features.seconds
            details["predict_seconds"] += features.seconds / len(features.values) * 1000
        stored = np.float32 if problem.shape.classes else np.float64
        arrays = {"out_of_fold": out_of_fold.astype(stored), "sealed": sealed.astype(stored)}
        return Evaluation(problem.search_score(arrays["out_of_fold"]), details, arrays)

    def __repr__(self) -> str:
        return f"<Contender {self.name}: {', '.join(self.space.ranges) or 'no parameters'}>"

    def refit(self, candidate: CompletedTrial, rows: np.ndarray, run: Run, seed: int = 0) -> Member:
        """The trial's model, trained on `rows` of the problem."""
        params = self._defaults | candidate.params
        features = self._problem.features(self.family, params)
        features.forget("folds")  # The search is over, and a large table's binned folds fill gigabytes.
        train = features.cached(("rows", len(rows)), lambda: self._problem.rows(features, rows))
        params |= self.learned(candidate) | {"growth": self._growth(len(rows))}
        with without_convergence_warnings():
            predictor: Predictor = self.family.fit(
                self.family.sample(train), params, self._threaded(run), seed
            )
        return Member(
            self.name, params, [predictor], candidate.details.get("calibration"), self.family.takes_columns
        )

    def learned(self, candidate: CompletedTrial) -> Params:
        """What the folds decided or measured, such as the number of rounds."""
        routine = ("calibration", "fit_seconds", "predict_seconds", "feature_seconds")
        return {key: value for key, value in candidate.details.items() if key not in routine}

    def seconds_to_refit(self, candidate: CompletedTrial) -> float:
        growth = self._growth(len(self._problem.splits.final))
        fitting = candidate.details.get("fit_seconds", candidate.seconds) * growth**self.family.cost_power
        return candidate.details.get("feature_seconds", 0.0) + fitting

    def _growth(self, rows: int) -> float:
        """How many times the rows of a fold's fit that is."""
        most = self.family.most_rows(self._problem.shape) or rows
        return min(rows, most) / min(self._problem.fold_rows, most)

    def _threaded(self, run: Run) -> Run:
        return run if self._problem.threads_help else replace(run, threads=1)

    def _calibration(self, scores: np.ndarray, y: np.ndarray) -> dict[str, Any] | None:
        if not (self.family.calibrated and self._problem.shape.classes):
            return None
        scale, offsets = fit_temperature(scores, y)
        return {"scale": scale, "offsets": offsets.tolist()}
