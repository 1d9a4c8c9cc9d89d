"""--keep-best: clear the folders of the trials that are not among the best."""

import itertools
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ...algorithms.search.pareto import on_front
from ...storage.optuna_adapter.studies import FOLDER
from .folders import TrialFolders
from .history import History
from .job import Job
from .results import is_scored, signs_of

Key = tuple[str, int]
"""A trial's contender and number."""


class Clearer:
    def __init__(self, job: Job, history: History) -> None:
        self._history = history
        self._count = job.record.spec.get("keep_best")
        self._signs = signs_of(job.record.spec["directions"])
        self._folders = TrialFolders.of(job.address, job.record)
        self._cleared: set[Path] = set()
        self._winner = job.earlier_winner

    def clear(self) -> None:
        """Of finished trials. The verdict's winner is kept, as noise may rank it lower."""
        if self._count is None:
            return
        kept = self._kept()
        for name, track in self._history.tracks.items():
            for trial in track.own:
                if (name, trial.number) in kept or FOLDER not in trial.system_attrs:
                    continue
                folder = self._folders.base / trial.system_attrs[FOLDER]
                if folder not in self._cleared and trial.datetime_complete:
                    self._folders.clear(folder, trial.datetime_complete.timestamp())
                    self._cleared.add(folder)

    def clear_after(self, winner: Key | None) -> None:
        """After a verdict. Its winner keeps its repeats."""
        self._winner = winner
        self.clear()
        kept = self._folders.repeats(*winner) if winner else []
        for folder in self._folders.repeats() if self._count is not None else ():
            if folder not in kept:
                self._folders.clear(folder)

    def _kept(self) -> Collection[Key | None]:
        """With several aims, the whole Pareto front."""
        losses = {
            (name, trial.number): [
                sign * value for sign, value in zip(self._signs, trial.values, strict=True)
            ]
            for name, track in self._history.tracks.items()
            for trial in track.own
            if is_scored(trial)
        }
        ranked = sorted(losses, key=losses.__getitem__)
        is_first = (
            on_front(np.array([losses[key] for key in ranked])) if len(self._signs) > 1 and ranked else ()
        )
        return {*ranked[: self._count], *itertools.compress(ranked, is_first), self._winner}
