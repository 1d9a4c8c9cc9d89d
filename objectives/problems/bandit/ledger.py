"""Who has learnt what, so that processes can share their experience and count no reward twice.

Each process publishes the sums of all its own rewards so far. Another adds only what has grown since it
last saw them, so the same text may be merged again, late or out of order.
"""

import hashlib
import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from .contexts import finite

_MAX_SAVES = 20


@dataclass(frozen=True)
class Lesson:
    """What a run of rewards adds to a policy's memory."""

    seen: int = 0
    sums: Mapping[str, np.ndarray] = field(default_factory=dict)
    """As `Memory.sums` has them, for each life of an arm. A reset gives an arm a new life."""
    checksum: float = 0.0

    def then(self, later: Self, kept_after: Callable[[int], float]) -> "Lesson":
        """This lesson followed by `later`, during which this lesson fades."""
        kept = kept_after(later.seen)
        sums = {
            arm: kept * self.sums.get(arm, 0) + later.sums.get(arm, 0) for arm in {**self.sums, **later.sums}
        }
        return Lesson(self.seen + later.seen, sums, self.checksum + later.checksum)  # pyright: ignore[reportArgumentType]

    def since(self, earlier: Self, kept_after: Callable[[int], float]) -> "Lesson":
        """What came after `earlier`, with which this lesson began."""
        seen = self.seen - earlier.seen
        kept = kept_after(seen)
        sums = {arm: total - kept * earlier.sums.get(arm, 0) for arm, total in self.sums.items()}
        return Lesson(seen, sums, self.checksum - earlier.checksum)

    def mark(self) -> str:
        """A hash that is equal for equal lessons."""
        content = b"".join(sums.tobytes() for sums in self.sums.values())
        return hashlib.blake2b(b"%d:%b" % (self.seen, content), digest_size=8).hexdigest()

    def state(self) -> dict[str, Any]:
        sums = {arm: total.tolist() for arm, total in self.sums.items()}
        return {"seen": self.seen, "sums": sums, "checksum": self.checksum}

    @classmethod
    def from_state(cls, state: dict[str, Any], width: int) -> Self:
        wanted = f"{width} sums for an arm"
        sums = {arm: finite(total, (width,), wanted) for arm, total in state["sums"].items()}
        return cls(int(state["seen"]), sums, float(state["checksum"]))


class Ledger:
    """The part of one policy's memory that each process has given it."""

    def __init__(self, known: Lesson, kept_after: Callable[[int], float], others: dict[str, Lesson]) -> None:
        self.name = uuid.uuid4().hex
        self.own = Lesson()
        self.others = others
        self.is_published = False
        self.saves: dict[str, Lesson] = {}
        """`own` whenever the policy was saved before being published, by the mark of all that it knew."""
        self.writing = threading.Lock()
        self.changes_of_arms = 0
        self.written: tuple[int, ...] = ()
        """How many rewards, people and changes of arms there were when `sync` last wrote its file."""
        self.stamps: dict[Path, tuple[int, ...]] = {}
        """Of the files that `sync` has merged."""
        self._kept_after = kept_after
        self._start = known.mark()
        self._settled = known

    def settle(self, known: Lesson) -> None:
        """Book all that has been learnt since the last time as this process's own.

        Working it out afterwards keeps an update as quick as if nothing were shared.
        """
        if known.seen > self._settled.seen:
            learnt = known.since(self._settled, self._kept_after)
            self.own = self.own.then(learnt, self._kept_after)
        self._settled = known

    def skip_to(self, known: Lesson) -> None:
        """Accept a change of the memory without booking it as this process's own rewards."""
        self._settled = known

    def saved(self) -> dict[str, Lesson]:
        """The lessons that a saved policy must know it holds.

        An unpublished lesson is told by its mark instead, so that policies that know the same save the same.
        """
        if self.is_published:
            return self.others | {self.name: self.own}
        if self.own.seen:
            self.saves[self._settled.mark()] = self.own
            if len(self.saves) > _MAX_SAVES:  # The first is the likeliest to have started other processes.
                del self.saves[list(self.saves)[1]]
        return self.others

    def news(self, name: str, lesson: Lesson, saves: Mapping[str, Lesson]) -> Lesson:
        """The part of another process's lesson that this policy lacks."""
        had = self.others.get(name) or saves.get(self._start) or Lesson()
        if name == self.name or lesson.seen <= had.seen:
            return Lesson()
        return lesson.since(had, self._kept_after)

    def fork(self) -> None:
        """In a child, what was its parent's own is another's."""
        if self.own.seen:
            self.others[self.name] = self.own
        self.name = uuid.uuid4().hex
        self.own = Lesson()
        self.is_published = False
        self.saves = {}
        self.writing = threading.Lock()
        self.written = ()
