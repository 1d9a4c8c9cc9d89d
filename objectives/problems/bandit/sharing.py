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
    """Of one arm in one process. The later of two sorts last."""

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
        """All that this process has learnt from its own rewards and keys, as text for another's `merge`.

        It counts from when the policy was made, loaded, fitted or forked: a later text holds the earlier.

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
                "cohorts": [each.state() for each in self._cohorts.by_name.values() if each.is_own],
            }
        return json.dumps(published, default=lambda number: number.item())

    def merge(self, *experiences: str | bytes) -> Self:
        """Learn what other processes have learnt, as if their rewards had come here.

        Arms that they added, retired or reset are so here too. Nothing counts twice, however often or
        late it is merged. One bad text changes nothing.

        Args:
            experiences: What `experience()` returned in each of them.

        Returns:
            This policy.
        """
        self._merge([self._read(text) for text in experiences])
        return self

    def sync(self, folder: str | os.PathLike[str]) -> Self:
        """Save this process's experience in a folder, and merge that of the others that are saved there.

        Args:
            folder: The same for all processes that serve this policy. It is made if it is missing.

        Returns:
            This policy.
        """
        folder = Path(folder).expanduser()
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the processes' experience.")
        folder.mkdir(parents=True, exist_ok=True)
        own = folder / f"{self._ledger.name}{_SUFFIX}"
        with self._ledger.writing:  # Or a slow thread might replace the file by an earlier text.
            self._publish(own)

        stamps, found = {}, []
        for file in folder.glob(f"*{_SUFFIX}"):
            about = file.stat()
            stamps[file] = about.st_ino, about.st_mtime_ns, about.st_size
            if file != own and stamps[file] != self._ledger.stamps.get(file):
                found.append(self._read(file.read_bytes(), file.name))
        self._merge(found)
        self._ledger.stamps = stamps
        return self

    def _publish(self, file: Path) -> None:
        """A process with nothing new writes nothing, so that the others need not read it again."""
        with self._lock:
            self._ledger.settle(self._known())
            people = sum(len(each.contexts) for each in self._cohorts.by_name.values() if each.is_own)
            progress = self._ledger.own.seen, people, self._ledger.changes_of_arms
        if any(progress) and not (progress == self._ledger.written and file.exists()):
            write_file(file, self.experience().encode())
            self._ledger.written = progress

    def _merge(self, found: list[_Published]) -> None:
        with self._lock:
            self._take_arms(found)
            ledger, known = self._ledger, self._known()
            lives = list(known.sums)
            ledger.settle(known)
            for each in sorted(found, key=lambda each: each.time):  # What is forgotten first comes first.
                news = ledger.news(each.source, each.lesson, each.saves)
                if news.seen:
                    known = known.then(news, self._memory.kept_after)
                    ledger.others[each.source] = each.lesson
                self._cohorts.merge(each.cohorts)
            sums = np.array([known.sums[life] for life in lives])
            self._memory = self._memory.with_sums(sums, known.seen)
            self._checksums.served = known.checksum
            ledger.skip_to(self._known())

    def _take_arms(self, found: list[_Published]) -> None:
        """Follow the latest change of each arm. One that was reset here and retired there goes."""
        own = self._statuses(self.arms, dict.fromkeys(self._retired, 0) | self._changes)
        latest = dict(own)
        spelt = {str(arm): arm for arm in self.arms}
        for each in found:
            theirs = self._statuses(each.arms, each.changes)
            if own.keys().isdisjoint(theirs):
                raise InputError("This is the experience of a policy with other arms.")
            for name, status in theirs.items():
                latest[name] = max(latest.get(name, status), status)
            for arm in each.arms:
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
        return {name: _Status(count, is_retired=True) for name, count in changes.items()} | playing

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
                saves={mark: Lesson.from_state(each, width) for mark, each in given["saves"].items()},
                cohorts=[Cohort.from_state(each, self._new_memory) for each in given["cohorts"]],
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
        """Of all that gives the sums their meaning."""
        axes = self._contexts.projection.tolist() if isinstance(self._contexts, Contexts) else None
        params = sorted(
            (name, value if isinstance(value, str) else float(value)) for name, value in self.params.items()
        )
        numbers = [float(each) for each in (self.binary, self.origin, self.scale, self.features)]
        return digest(repr([self.name, self.salt, params, numbers, axes]))

    def _shared_state(self) -> dict[str, Any]:
        """What a saved policy needs, to go on merging and to keep people in their arms."""
        self._ledger.settle(self._known())
        state = {
            "salt": self.salt,
            "changes": dict(self._changes),
            "merged": {name: lesson.state() for name, lesson in self._ledger.saved().items()},
            "cohorts": [each.state() for each in self._cohorts.by_name.values()],
        }
        return {key: value for key, value in state.items() if value}

    def _restore_shared(self, state: dict[str, Any]) -> None:
        self.salt = state.get("salt", "")
        self._changes = dict(state.get("changes", {}))
        width = self._new_memory(1).sums().size
        self._open_ledger(
            {name: Lesson.from_state(each, width) for name, each in state.get("merged", {}).items()}
        )
        self._cohorts.merge(Cohort.from_state(each, self._new_memory) for each in state.get("cohorts", ()))
