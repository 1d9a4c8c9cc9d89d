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
    """Without `metrics`, it looks for the last number on standard output."""

    def __init__(self, metrics: Sequence[Metric], trial: optuna.trial.BaseTrial) -> None:
        self._metrics, self._trial = metrics, trial
        self._latest: list[str | None] = [None] * max(len(metrics), 1)
        self._curve = Curve()
        self._reported = -1
        self._stdout, self._stderr = WholeLines(), WholeLines()

    def catch_up(self, log: Path) -> None:
        """With what an interrupted trial had printed."""
        with log.open("rb") as file:
            for block in map(WholeLines().up_to, blocks_of(file)) if self._metrics else ():
                for place, part in enumerate(block.split(RESTART)):
                    if place:
                        self._curve.restart()
                    list(self._curve.add(self._note_values(part)))
        self._curve.restart()

    def take(self, block: Block) -> None:
        """Raises `TrialPruned` if the pruner says so."""
        lines = (self._stdout if block.is_stdout else self._stderr).up_to(block.content)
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
            if (value := number_in(text)) is None:
                raise TrialFailed(f"its value was printed as {text[:40]!r}, which is not a plain number")
            values.append(value)
        return values

    def _is_last(self, step: int) -> bool:
        """Going by the complete trials. To stop a program there would only keep it from saving its model."""
        assert isinstance(self._trial, optuna.Trial)  # No other is ever pruned.
        complete = self._trial.study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        return step == max((each.last_step or 0 for each in complete), default=None)

    def _note_values(self, content: bytes) -> list[str]:
        """The matches that are steps: none with several aims."""
        text = as_text(content)
        found = [metric.found_in(text) for metric in self._metrics]
        self._latest = [
            each[-1] if each else before for each, before in zip(found, self._latest, strict=True)
        ]
        return found[0] if len(found) == 1 else []

    def _report_up_to(self, last: int) -> None:
        """Steps from before a restart wait until it is clear which of them still hold."""
        steps = self._curve.steps
        for step in list(steps) if self._reported < 0 else [last] * (last > self._reported):
            self._trial.report(steps[step], step)
        self._reported = last
