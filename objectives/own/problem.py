"""A problem whose values come from the user's own code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import optuna

from ..contender import Run
from ..errors import InputError
from ..problem import ContenderTrials, Costs, Direction, Judgement, Problem, checked_directions
from .noise import NoiseJudge, likely_repeats

DEFAULT_TRIALS = 100
_MIN_SECONDS_A_REPEAT = 1e-3
"""Above zero even for copied trials without times, since the repeats must run where the trials did."""


class OwnCode(Problem):
    """A problem that runs a user's function or command. Its settings have `direction` and `repeats`."""

    metric = "value"
    unseen = "fresh runs"
    untuned = "the first trial's settings"
    named_files: list[Path]
    """The files that the code may read. A file that changes between runs may have changed the values."""
    _directions: list[Direction]
    _has_direction: bool
    """False while the direction is only the default."""

    @property
    def directions(self) -> Sequence[Direction]:
        return self._directions

    @property
    def costs(self) -> Costs:
        return Costs(
            default_budget=DEFAULT_TRIALS,
            max_workers=1,  # An objective may hold a GPU or write files, so it runs alone unless asked.
            seconds_to_judge=self._seconds_to_judge,
        )

    def follow(self, source: optuna.Study) -> None:
        """Take the directions of the study that this one goes on from."""
        theirs = [direction.name.lower() for direction in source.directions]
        if self._has_direction and theirs != self._directions:
            raise InputError(
                f"The study {source.study_name!r} aims to {' and '.join(theirs)}, and this one does not."
            )
        self._has_direction = True
        self._set_directions(theirs, [source])

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        assert run.repeats
        sign = 1 if self.direction == "minimize" else -1
        return NoiseJudge(searches, run.repeats, sign, self.settings.repeats).judge(run)

    def judge_as_winner(self, name: str, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        raise InputError(f"The contender {name!r} has no model; bakeoff show gives its best parameters.")

    def _set_directions(
        self, directions: str | Sequence[str], studies: Sequence[optuna.Study | None]
    ) -> None:
        """`studies` may name the values."""
        self._directions = checked_directions(directions)
        self.direction = self._directions[0]
        self.settings = replace(self.settings, direction=self._directions)

    def _seconds_to_judge(self, searches: Sequence[ContenderTrials]) -> float:
        repeats = self.settings.repeats
        if repeats is None:
            repeats = likely_repeats(searches)
        if len(self._directions) > 1 or not repeats:
            return 0.0
        longest = max((search.best.seconds for search in searches), default=0.0)
        return (repeats + 1) * max(longest, _MIN_SECONDS_A_REPEAT)
