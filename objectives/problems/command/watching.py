"""What one trial's program has printed so far: its latest values, and its steps for the pruner."""

from collections.abc import Sequence
from pathlib import Path

import optuna

from ...contender import TrialFailed
from ...trial_folder import as_text
from .blocks import WholeLines, blocks_of
from .curve import Curve
from .metrics import Metric, last_number, number_in
from .program import Block

RESTART = b"--- bakeoff starts this trial again ---\n"


class Watcher:
    """Follows a program's output. Without `metrics`, it looks for the last number on standard output."""

    def __init__(self, metrics: Sequence[Metric], trial: optuna.trial.BaseTrial) -> None:
        self._metrics = metrics
        self._trial = trial
        self._latest: list[str | None] = [None] * max(len(metrics), 1)
        self._curve = Curve()
        self._reported = -1
        self._stdout = WholeLines()
        self._stderr = WholeLines()

    def catch_up(self, log: Path) -> None:
        """Take in what an interrupted trial had printed."""
        with log.open("rb") as file:
            if self._metrics:
                whole_lines = WholeLines()
                for block in blocks_of(file):
                    self._replay(whole_lines.up_to(block))
        self._curve.restart()

    def _replay(self, lines: bytes) -> None:
        """Add the steps in a piece of the log to the curve, without reporting them."""
        for place, part in enumerate(lines.split(RESTART)):
            if place:
                self._curve.restart()
            for _ in self._curve.add(self._note_values(part)):
                pass

    def take(self, block: Block) -> None:
        """Take in new output. Raises `TrialPruned` if the pruner says so."""
        stream = self._stdout if block.is_stdout else self._stderr
        lines = stream.up_to(block.content)
        if self._metrics:
            for step in self._curve.add(self._note_values(lines)):
                self._report_up_to(step)
                if self._trial.should_prune() and not self._is_last(step):
                    raise optuna.TrialPruned
        elif block.is_stdout:
            self._latest = [last_number(as_text(lines)) or self._latest[0]]

    def report_all(self) -> None:
        self._report_up_to(max(self._curve.steps, default=-1))

    def values(self) -> list[float]:
        self.report_all()
        values = []
        for place, text in enumerate(self._latest):
            if text is None and self._metrics:
                raise TrialFailed(f"nothing in its output matches the metric {self._metrics[place].given}")
            if text is None:
                raise TrialFailed("it printed no number on standard output; name the value with --metric")
            value = number_in(text)
            if value is None:
                raise TrialFailed(f"its value was printed as {text[:40]!r}, which is not a plain number")
            values.append(value)
        return values

    def _is_last(self, step: int) -> bool:
        """Whether complete trials end at this step. Stopping there would only leave the model unsaved."""
        assert isinstance(self._trial, optuna.Trial)  # No other is ever pruned.
        complete = self._trial.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        return step == max((trial.last_step or 0 for trial in complete), default=None)

    def _note_values(self, content: bytes) -> list[str]:
        """Note each metric's latest value, and return the matches that are steps: none with several aims."""
        text = as_text(content)
        matches_by_metric = [metric.found_in(text) for metric in self._metrics]
        for place, matches in enumerate(matches_by_metric):
            if matches:
                self._latest[place] = matches[-1]
        return matches_by_metric[0] if len(matches_by_metric) == 1 else []

    def _report_up_to(self, last: int) -> None:
        """Steps from before a restart wait until it is clear which of them still hold."""
        steps = self._curve.steps
        if self._reported < 0:
            for step, value in steps.items():
                self._trial.report(value, step)
        elif last > self._reported:
            self._trial.report(steps[last], last)
        self._reported = last
