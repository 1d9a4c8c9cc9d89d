"""A problem with labelled rows. A subclass says where the features come from and builds the model."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ...algorithms.learning.blending import Blend
from ..contender import Run
from ..errors import InputError, require_known
from ..families.baseline import Baseline
from ..findings import Finding
from ..problem import ContenderTrials, Costs, Judgement, Problem
from ..space import Params, Space
from . import judging
from .contender import CrossValidated
from .family import Family
from .member import Member
from .model import SupervisedModel
from .rows import Features, Rows, Shape
from .splits import Splits
from .target import Target

_RESERVED_NAMES = ("ensemble", "stack")


class Supervised(Problem):
    baseline = Baseline.name
    contenders: Mapping[str, CrossValidated]
    row_word = "rows"
    warnings: Sequence[str] = ()
    """About the data; they go into every verdict."""

    def __init__(
        self,
        target: Target,
        splits: Splits,
        *,
        available: Mapping[str, Family],
        chosen: Sequence[str | Family],
        metric: str | None,
        features: int,
        has_categories: bool = False,
        ensemble: bool = True,
        device: str = "cpu",
    ) -> None:
        """`chosen` holds names from `available`, "all", or the user's own families."""
        self.target, self.scorer, self.ensemble = target, target.metric(metric), ensemble
        self.metric, self.metric_label = self.scorer.name, self.scorer.label
        self.direction = "minimize" if self.scorer.sign == 1 else "maximize"
        self.splits = replace(splits, folds=self._scorable(splits))
        y = target.y[splits.search]
        if target.classes:
            counts = np.bincount(y, minlength=len(target.classes))
            counts[self.unlearnt_classes] = counts.max()  # New is not rare: it gets no favour.
            self.scorer = self.scorer.for_class_counts(counts)
        origin, unit = target.frame_of_reference(splits.search)
        is_skewed = (
            not (target.classes or origin) and y.min() >= 0 and y.mean() - np.median(y) > 0.1 * y.std()
        )
        self.shape = Shape(
            len(y),
            features,
            len(target.classes),
            self.metric,
            has_categories,
            bool(is_skewed),
            device,
            origin,
            unit,
        )
        cells = len(y) * features * max(len(target.classes) - 1, 1)
        self.threads_help = cells > 100_000
        self._available = {**available, Baseline.name: Baseline()}
        self._enlist(chosen)

    @abstractmethod
    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:  # noqa: B008
        """The same object for the same front end, since folds and binned data are cached on it.

        Where they are slow to make, it raises `OutOfTime` at `run.deadline`.
        """

    @abstractmethod
    def model(self, members: list[Member], blend: Blend) -> SupervisedModel: ...

    def front_end(self, family: Family) -> tuple[Space, Params]:
        """The parameters of the features themselves, and their defaults."""
        return Space(), {}

    def findings(self, sealed_outputs: np.ndarray, model: SupervisedModel) -> Sequence[Finding]:
        """Beyond the usual diagnostics. `sealed_outputs` are the winner's, from fits on search rows."""
        return ()

    def judge(self, entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
        return judging.judge(self, entrants, run)

    def fingerprints(self) -> dict[str, Any]:
        self.own_classes()  # Refuses, before any trial, a contender whose model could not be opened again.
        own = {f"settings of {name}": each.fingerprint for name, each in self.families.items()}
        return {"splits": self.splits.fingerprint()} | {name: each for name, each in own.items() if each}

    @property
    def costs(self) -> Costs:
        return Costs(
            threads_scale=self.shape.rows * self.shape.features > 5_000_000,
            seconds_to_judge=partial(judging.seconds_to_judge, self),
        )

    def including(self, contenders: Sequence[str]) -> Self:
        wider = copy.copy(self)
        wider._enlist(self._named_again(contenders))
        return wider

    def own_classes(self) -> Sequence[str]:
        return [name for family in self.families.values() for name in family.own_classes]

    def rows(self, features: Features, indices: np.ndarray) -> Rows:
        return Rows(features, indices, self.target.y[indices], self.shape)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The row behind each out-of-fold prediction, fold after fold."""
        return np.concatenate([held_out for _, held_out in self.splits.folds])

    @cached_property
    def held_out_labels(self) -> np.ndarray:
        return self.target.y[self.held_out]

    @cached_property
    def fold_rows(self) -> float:
        return float(np.mean([len(train) for train, _ in self.splits.folds]))

    @cached_property
    def unlearnt_classes(self) -> np.ndarray:
        """Those that no fold is trained on, such as a class that first appears late in time."""
        if not (classes := len(self.target.classes)):
            return np.empty(0, int)
        counts = [np.bincount(self.target.y[train], minlength=classes) for train, _ in self.splits.folds]
        return np.flatnonzero(np.sum(counts, axis=0) == 0)

    def fold_scores(self, out_of_fold: np.ndarray) -> np.ndarray:
        ends = np.cumsum([len(held_out) for _, held_out in self.splits.folds])[:-1]
        parts = zip(np.split(self.held_out_labels, ends), np.split(out_of_fold, ends), strict=True)
        return np.array([self.scorer(y, outputs) for y, outputs in parts])

    def search_score(self, out_of_fold: np.ndarray) -> float:
        return float(self.fold_scores(out_of_fold).mean())

    def split_note(self) -> str:
        sizes = (
            f"{len(self.splits.sealed):,} {self.row_word} are sealed and {len(self.splits.search):,} searched"
        )
        return f"{sizes}; folds: {self.splits.description}; metric: {self.metric_label}."

    def _named_again(self, names: Sequence[str]) -> list[str | Family]:
        if missing := [name for name in names if name not in self._available | self.families]:
            raise InputError(
                f"The contender {missing[0]!r} was given in Python. Call tune() with it again to go on."
            )
        return [name if name in self._available else self.families[name] for name in names]

    def _enlist(self, chosen: Sequence[str | Family]) -> None:
        self.families: dict[str, Family] = {}
        if not chosen:
            raise InputError(f"No model is named. Choose from: {', '.join(self._available)}, or all.")
        for each in [*chosen, Baseline.name]:
            if isinstance(each, str):
                require_known("model", each, [*self._available, "all"])
                self.families |= self._available if each == "all" else {each: self._available[each]}
            elif each.name in (*self._available, *self.families, *_RESERVED_NAMES):
                raise InputError(f"The name {each.name!r} is taken. Give your contender another.")
            else:
                self.families[each.name] = each
        self.families[Baseline.name] = self.families.pop(Baseline.name)
        contenders = {name: CrossValidated(family, self) for name, family in self.families.items()}
        self.contenders = contenders  # pyright: ignore[reportIncompatibleVariableOverride]

    def _scorable(self, splits: Splits) -> list[tuple[np.ndarray, np.ndarray]]:
        """The folds that have something to learn from, and on which the metric is defined."""
        y, width = self.target.y, max(len(self.target.classes), 1)
        folds = splits.folds
        if self.target.classes:
            # A row whose class the training rows lack says nothing about any setting.
            folds = [(train, held_out[np.isin(y[held_out], y[train])]) for train, held_out in folds]
        folds = [
            (train, held_out)
            for train, held_out in folds
            if len(np.unique(y[train])) > 1
            and len(held_out)
            and np.isfinite(self.scorer(y[held_out], np.full((len(held_out), width), 1 / width)))
        ]
        if not folds:
            raise InputError(
                f"No fold can be both trained and scored by {self.metric_label}: too few rows of "
                f"{self.target.name!r} differ from the rest. Give more of those, or split another way."
            )
        return folds
