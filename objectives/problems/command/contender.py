"""A program as a contender: each trial runs it once, in a folder of its own."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import optuna

from ...contender import Contender, Evaluation, Run, TrialFailed
from ...exits import SIGNAL_DELAY, cause_of_exit
from ...space import Params, Space
from ...space_files.ranges import stored_choice
from ...trial_folder import LOG
from . import template
from .config import Config
from .metrics import Metric, read_result
from .program import FOLDER_VARIABLE, Program, deferring_sigterm
from .watching import RESTART, Watcher

_OUTCOME = ".bakeoff-outcome"
"""Spares a second run to a trial that was interrupted after its program had ended."""
_OUR_VARIABLES = ("BAKEOFF_STORAGE",)
"""Hidden from the program. They may hold a password, and a program may print its environment to its log."""
_LONG_RUN_SECONDS = 50.0


class CommandLine(Contender):
    reports_curves = True
    has_users_space = True

    def __init__(
        self,
        name: str,
        words: Sequence[str],
        space: Space,
        *,
        metrics: Sequence[str],
        result: str | None,
        config: Config | None,
        working_dir: Path,
    ) -> None:
        self.name = name
        self.space = space.in_order()
        self._words = words
        self._config = config
        self._working_dir = working_dir
        self._result = result
        self._keys = metrics
        self.metrics = [] if result else [Metric.of(metric) for metric in metrics]
        in_config = config.values_of(list(space.ranges)) if config else {}
        start = self.space.point_among({name: stored_choice(value) for name, value in in_config.items()})
        self.starts = [start] if start else []

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        return self.attempt(optuna.trial.FixedTrial(params), run)

    def attempt(self, trial: Any, run: Run) -> Evaluation:
        params = self.space.suggest(trial)
        folder = run.folder()
        watcher = Watcher(self.metrics, trial)
        if (folder / LOG).exists():
            watcher.catch_up(folder / LOG)
        outcome = folder / _OUTCOME
        if outcome.exists():
            watcher.report_all()
            values, details = json.loads(outcome.read_bytes())
        else:
            values, details = self._run(params, trial.number, folder, watcher)
            draft = outcome.with_suffix(".part")
            draft.write_text(json.dumps([values, details]), encoding="utf-8")
            draft.replace(outcome)
        value: Any = values[0] if len(values) == 1 else values
        return Evaluation(value, details)

    def _run(
        self, params: Params, number: int, folder: Path, watcher: Watcher
    ) -> tuple[list[float], dict[str, Any]]:
        own: dict[str, Any] = {template.TRIAL_DIR: folder, template.SEED: params.get(template.SEED, number)}
        if self._config:
            own[template.CONFIG] = self._config.write(self.space.as_written(params), folder, own)
        words = template.filled(self._words, self.space, params, own)
        if not self._result:
            self._run_to_its_end(words, folder, watcher)
            return watcher.values(), {}
        file = self._working_dir / template.filled_word(self._result, {**own, **params})
        is_in_trial_folder = file.is_relative_to(folder)
        before = None if is_in_trial_folder else _written_at(file)
        self._run_to_its_end(words, folder, None)
        if _written_at(file) in (None, before):
            raise TrialFailed(f"it did not write {self._result}")
        if not is_in_trial_folder and not (folder / file.name).exists():
            shutil.copyfile(file, folder / file.name)  # The next trial may write over it.
        return read_result(file, self._keys)

    def _run_to_its_end(self, words: Sequence[str], folder: Path, watcher: Watcher | None) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in _OUR_VARIABLES}
        environment |= {FOLDER_VARIABLE: str(folder), "PYTHONUNBUFFERED": "1"}
        with deferring_sigterm() as is_interrupted, _appending_to(folder / LOG) as log:
            if log.tell():
                log.write(RESTART)
            started = time.monotonic()
            program = Program(words, self._working_dir, environment, log)
            try:
                for block in program.output(is_interrupted):
                    if watcher:
                        watcher.take(block)
            finally:
                program.stop()
            # A preempted program may save and exit as if it were done, just before our own signal comes.
            if "SLURM_JOB_ID" in environment or time.monotonic() - started > _LONG_RUN_SECONDS:
                is_interrupted.wait(SIGNAL_DELAY)
            if is_interrupted.is_set():
                return
            status = program.status
            if status:
                raise TrialFailed(f"{self.name} {cause_of_exit(status)}")


@contextmanager
def _appending_to(file: Path) -> Iterator[IO[bytes]]:
    with file.open("a+b") as log:
        try:
            yield log
        finally:
            if not file.exists():  # Some programs begin by emptying their output folder.
                file.parent.mkdir(exist_ok=True)
                log.seek(0)
                with file.open("wb") as again:
                    shutil.copyfileobj(log, again)


def _written_at(file: Path) -> tuple[int, int] | None:
    """A stamp that changes when the file is written or replaced; None if there is no file."""
    if not file.is_file():
        return None
    status = file.stat()
    return status.st_mtime_ns, status.st_ino
