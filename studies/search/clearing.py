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
    """Clears the folders of a study's trials. It does nothing unless the study has `keep_best`."""

    def __init__(self, job: Job, history: History) -> None:
        self._history = history
        self._count = job.record.spec.get("keep_best")
        self._signs = signs_of(job.record.spec["directions"])
        self._folders = TrialFolders.of(job.address, job.record)
        self._cleared: set[Path] = set()
        self._winner = job.earlier_winner

    def clear(self) -> None:
        """Clear the folders of finished trials. The verdict's winner is kept, as noise may rank it lower."""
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
        """Clear after a verdict: the folders of repeats too, apart from those of the winner."""
        self._winner = winner
        self.clear()
        kept = self._folders.repeats(*winner) if winner else []
        if self._count is None:
            return
        for folder in self._folders.repeats():
            if folder not in kept:
                self._folders.clear(folder)

    def _kept(self) -> Collection[Key | None]:
        """The best trials and the winner; with several aims, the whole Pareto front too."""
        losses: dict[Key, list[float]] = {}
        for name, track in self._history.tracks.items():
            for trial in filter(is_scored, track.own):
                signed = zip(self._signs, trial.values, strict=True)
                losses[name, trial.number] = [sign * value for sign, value in signed]
        ranked = sorted(losses, key=losses.__getitem__)
        kept = {*ranked[: self._count], self._winner}
        if len(self._signs) > 1 and ranked:
            is_on_front = on_front(np.array([losses[key] for key in ranked]))
            kept.update(itertools.compress(ranked, is_on_front))
        return kept
