"""A policy that several processes serve, each of which learns from what the others have seen."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ...errors import InputError
from ...output import write_file
from .cohorts import Cohort, digest
from .contexts import Contexts
from .ledger import Lesson
from .serving import LivePolicy

_FORMAT = 1
_SUFFIX = ".experience"


class _Status(NamedTuple):
    """The status of one arm in one process. The later of two statuses sorts last."""

    changes: int
    is_retired: bool


@dataclass(frozen=True)
class _Published:
    """One process's experience, as read from its text."""

    time: float
    source: str
    lesson: Lesson
    saves: dict[str, Lesson]
    cohorts: list[Cohort]
    arms: list[Any]
    changes: dict[str, int]
    """As `LivePolicy._changes`. Those that are not among `arms` are retired."""


class SharedPolicy(LivePolicy):
    """The part of `BanditPolicy` by which processes share what they learn."""

    def experience(self) -> str:
        """Give what this process has learnt from its own rewards and keys, for another process to `merge`.

        Returns:
            JSON text. It covers all since the policy was made, loaded or forked, so a later text includes the
            earlier ones.

        Example:
            >>> from bakeoff.objectives import BanditPolicy
            >>> first, second = BanditPolicy("ucb", ["old", "new"]), BanditPolicy("ucb", ["old", "new"])
            >>> first.update("old", 0)
            >>> second.update("new", 1)
            >>> first.merge(second.experience()).choose()
            'new'
        """
        with self._lock:
            ledger = self._ledger
            ledger.settle(self._known())
            ledger.is_published = True
            published = {
                "experience": _FORMAT,
                "policy": self._signature(),
                "time": time.time(),
                "source": ledger.name,
                "arms": list(self.arms),
                "changes": dict(self._changes),
                "lesson": ledger.own.state(),
                "saves": {mark: lesson.state() for mark, lesson in ledger.saves.items()},
                "cohorts": [cohort.state() for cohort in self._cohorts.by_name.values() if cohort.is_own],
            }
        return json.dumps(published, default=lambda number: number.item())

    def merge(self, *experiences: str | bytes) -> Self:
        """Learn what other processes have learnt, as if their rewards had come here.

        Arms that they added, retired or reset change here too. Nothing counts twice, however often or late it
        is merged. If any text is refused, nothing changes.

        Args:
            *experiences (str or bytes): What `experience` returned in each of the other processes.

        Returns:
            This policy.
        """
        self._merge([self._read(text) for text in experiences])
        return self

    def sync(self, folder: str | os.PathLike[str]) -> Self:
        """Save this process's experience in a folder, and merge what other processes have saved there.

        Args:
            folder (str or Path): The same for all processes that serve this policy. It is made if missing.

        Returns:
            This policy.
        """
        folder = Path(folder).expanduser()
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the processes' experience.")
        folder.mkdir(parents=True, exist_ok=True)
        own_file = folder / f"{self._ledger.name}{_SUFFIX}"
        with self._ledger.writing:  # Or a slow thread might replace the file by an earlier text.
            self._publish(own_file)

        stamps = {}
        experiences = []
        for file in folder.glob(f"*{_SUFFIX}"):
            status = file.stat()
            stamps[file] = (status.st_ino, status.st_mtime_ns, status.st_size)
            if file != own_file and stamps[file] != self._ledger.stamps.get(file):
                experiences.append(self._read(file.read_bytes(), file.name))
        self._merge(experiences)
        self._ledger.stamps = stamps
        return self

    def _publish(self, file: Path) -> None:
        """A process with nothing new writes nothing, so that the others need not read it again."""
        with self._lock:
            self._ledger.settle(self._known())
            people = sum(len(cohort.contexts) for cohort in self._cohorts.by_name.values() if cohort.is_own)
            progress = (self._ledger.own.seen, people, self._ledger.changes_of_arms)
        if not any(progress):
            return
        if progress == self._ledger.written and file.exists():
            return
        write_file(file, self.experience().encode())
        self._ledger.written = progress

    def _merge(self, experiences: list[_Published]) -> None:
        with self._lock:
            self._take_arms(experiences)
            ledger = self._ledger
            known = self._known()
            lives = list(known.sums)
            ledger.settle(known)
            # What is forgotten first comes first.
            for other in sorted(experiences, key=lambda other: other.time):
                news = ledger.news(other.source, other.lesson, other.saves)
                if news.seen:
                    known = known.then(news, self._memory.kept_after)
                    ledger.others[other.source] = other.lesson
                self._cohorts.merge(other.cohorts)
            sums = np.array([known.sums[life] for life in lives])
            self._memory = self._memory.with_sums(sums, known.seen)
            self._checksums.served = known.checksum
            ledger.skip_to(self._known())

    def _take_arms(self, experiences: list[_Published]) -> None:
        """Follow the latest change of each arm. An arm that was reset here and retired there goes."""
        own = self._statuses(self.arms, dict.fromkeys(self._retired, 0) | self._changes)
        latest = dict(own)
        spelt = {str(arm): arm for arm in self.arms}
        for other in experiences:
            theirs = self._statuses(other.arms, other.changes)
            if own.keys().isdisjoint(theirs):
                raise InputError("This is the experience of a policy with other arms.")
            for name, status in theirs.items():
                latest[name] = max(latest.get(name, status), status)
            for arm in other.arms:
                spelt.setdefault(str(arm), arm)
        if latest == own:
            return
        arms = [arm for name, arm in spelt.items() if not latest[name].is_retired]
        unchanged = [arm for arm in arms if latest[str(arm)] == own.get(str(arm))]
        changes = {name: status.changes for name, status in latest.items() if status.changes}
        self._change_arms(arms, keep=unchanged, changes=changes)
        self._retired = {name for name, status in latest.items() if status.is_retired}

    @staticmethod
    def _statuses(arms: list[Any], changes: dict[str, int]) -> dict[str, _Status]:
        playing = {str(arm): _Status(changes.get(str(arm), 0), is_retired=False) for arm in arms}
        changed = {name: _Status(count, is_retired=True) for name, count in changes.items()}
        return changed | playing

    def _read(self, text: str | bytes, what: str = "This") -> _Published:
        width = self._new_memory(1).sums().size
        try:
            given = json.loads(text)
            if given["experience"] > _FORMAT:
                raise InputError(f"{what} was saved by a newer bakeoff. Upgrade bakeoff to merge it.")
            if given["policy"] != self._signature():
                raise InputError(
                    f"{what} is the experience of a policy with another rule, settings or context."
                )
            return _Published(
                time=float(given["time"]),
                source=str(given["source"]),
                lesson=Lesson.from_state(given["lesson"], width),
                saves={mark: Lesson.from_state(saved, width) for mark, saved in given["saves"].items()},
                cohorts=[Cohort.from_state(saved, self._new_memory) for saved in given["cohorts"]],
                arms=list(given["arms"]),
                changes={arm: int(count) for arm, count in given["changes"].items()},
            )
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{what} is not what a policy's experience() gave, or it is cut short."
            ) from error

    def _signature(self) -> str:
        """A hash of all that gives the sums their meaning."""
        axes = self._contexts.projection.tolist() if isinstance(self._contexts, Contexts) else None
        params = []
        for name in sorted(self.params):
            value = self.params[name]
            if not isinstance(value, str):
                value = float(value)
            params.append((name, value))
        numbers = [float(value) for value in (self.binary, self.origin, self.scale, self.features)]
        return digest(repr([self.name, self.salt, params, numbers, axes]))

    def _shared_state(self) -> dict[str, Any]:
        """What a saved policy needs, to go on merging and to keep people in their arms."""
        self._ledger.settle(self._known())
        state = {
            "salt": self.salt,
            "changes": dict(self._changes),
            "merged": {name: lesson.state() for name, lesson in self._ledger.saved().items()},
            "cohorts": [cohort.state() for cohort in self._cohorts.by_name.values()],
        }
        return {key: value for key, value in state.items() if value}

    def _restore_shared(self, state: dict[str, Any]) -> None:
        self.salt = state.get("salt", "")
        self._changes = dict(state.get("changes", {}))
        width = self._new_memory(1).sums().size
        merged = {name: Lesson.from_state(saved, width) for name, saved in state.get("merged", {}).items()}
        self._open_ledger(merged)
        self._cohorts.merge(Cohort.from_state(saved, self._new_memory) for saved in state.get("cohorts", ()))
