"""The values that a program prints, as the steps of a learning curve, across its restarts."""

from collections.abc import Iterator, Sequence

from .metrics import number_in

_ALL_STEPS = 1024
"""Beyond so many, steps are kept ever further apart: half as many for each doubling."""


class Curve:
    def __init__(self) -> None:
        self.steps: dict[int, float] = {}
        self._count = 0
        self._has_restarted = False

    def restart(self) -> None:
        self._has_restarted = bool(self.steps)

    def add(self, matches: Sequence[str]) -> Iterator[int]:
        """Take matches of the metric, and yield each new step in turn."""
        for text in matches:
            if self._has_restarted:
                value = number_in(text)
                if value is not None:
                    self._rewind(self._place_of(value))
            step = self._count
            self._count += 1
            stride = 1 << (step // _ALL_STEPS).bit_length()
            if step % stride:
                continue
            value = number_in(text)
            if value is not None:
                self.steps[step] = value
                yield step

    def _place_of(self, value: float) -> int:
        """The step of the first value after a restart.

        A program that starts again may go on from a checkpoint, repeat some steps, or begin anew.
        """
        repeated = [step for step, earlier in self.steps.items() if earlier == value]
        if repeated:
            return 0 if repeated[0] == 0 else repeated[-1]
        first = self.steps[min(self.steps)]
        last = self.steps[max(self.steps)]
        has_begun_anew = abs(value - first) < abs(value - last)
        return 0 if has_begun_anew else self._count

    def _rewind(self, step: int) -> None:
        self.steps = {earlier: value for earlier, value in self.steps.items() if earlier < step}
        self._count = step
        self._has_restarted = False
