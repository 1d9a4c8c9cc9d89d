"""Run a user's script to its end, with each of its `optimize` calls as a search of ours."""

import atexit
import hashlib
import json
import math
import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import optuna
from optuna.trial import FrozenTrial, TrialState

from ...objectives.errors import MAX_NAME_LENGTH, InputError, require_name
from ...objectives.problems.function.main_module import MainModule, read_script
from ...objectives.problems.function.neighbours import make_importable
from ...objectives.problems.function.own_search import OwnSearch, Takeover
from ...objectives.problems.function.problem import Function
from ...objectives.problems.function.settings import name_of
from ...objectives.sources import fingerprint, is_own
from ...storage import artifacts
from ...storage.address import Address
from ...storage.optuna_adapter import copies, lending
from ...storage.optuna_adapter.studies import ENQUEUED, read_attrs
from ..records.stored import StoredStudy, names, write_once
from ..search.asking import with_labels
from ..search.history import Track
from ..search.outcomes import Escaped
from ..search.repeats import run_again
from ..search.strategy import Strategy
from ..search.users_study import Originals, originals_of
from . import same_objective
from .identity import changes_of_identity
from .launch import launch
from .progress import Progress
from .supervisor import NoResult

_CALLS = "optimize calls"
_ARGUMENTS = "script's arguments"
_Key = optuna.Study | str
"""A study in memory, or the name of one in a database, which a script may load many times."""
_SUFFIX_LENGTH = 5
"""The room that a study's name leaves for a suffix such as -2."""


@dataclass
class _Link:
    """A script's study and ours. It lasts while the script tunes the same objective and adds no results."""

    name: str
    identity: Any
    finished: int
    """How many finished trials the script's study should have."""
    calls: list[list[Any]] = field(default_factory=list)
    """For each `optimize`: its trials, timeout and callbacks; then the finished and all trials after it."""


class WholeScript:
    """One run of a script. `words` are its file and its arguments, and `options` are those of `tune`."""

    def __init__(
        self,
        words: Sequence[str],
        address: Address,
        *,
        name: str | None,
        repeats: int,
        options: Mapping[str, Any],
    ) -> None:
        self._file, source = read_script(words[0])
        self._main = MainModule(self._file, source, words)
        self._arguments = list(words[1:])
        self._address = address
        self._name = name
        self._repeats = repeats
        self._options = options
        if name is not None:
            require_name("study", name)
        self._process = os.getpid()
        self._naming = threading.Lock()
        self._locks: dict[_Key, threading.Lock] = {}
        self._links: dict[_Key, _Link] = {}
        self._progress = Progress(shown=True)
        self.studies: list[str] = []
        """The names of our studies that the script has used."""

    def run(self) -> None:
        """Run the script and wait for its threads. Raises whatever the script raises."""
        make_importable(self._file.parent, {})
        # As Python does on leaving, which closes the files that the script has left open.
        atexit.register(self._main.names.clear)
        takeover = Takeover(self._optimize, self._check_ask, finds_duplicates=True)
        with self._main.entered(), takeover.installed():
            self._main.execute()
            for thread in threading.enumerate():  # Python waits for them too.
                if not thread.daemon and thread.name.startswith("Thread-"):
                    thread.join()

    def _check_ask(self, search: OwnSearch) -> None:
        if search.has_database:
            raise InputError(
                f"{self._file.name} asks a study in a database for trials. bakeoff run takes over optimize "
                "alone and never writes there, so they would be lost. Run it with python."
            )

    def _optimize(self, search: OwnSearch) -> None:
        if os.getpid() != self._process:
            raise InputError(
                f"{self._file.name} calls optimize in processes of its own. Call it once, and give --workers."
            )
        assert search.study
        if any(limit is not None and limit <= 0 for limit in (search.trials, search.timeout)):
            return
        key = search.study.study_name if search.has_database else search.study
        if search.has_database and not self._links:
            self._progress.say(f"The script's own database is only read. New trials go to {self._address}.")
        with self._locks.setdefault(key, threading.Lock()):
            problem = self._problem_of(search)
            with self._naming:
                link = self._link(key, search.study, problem)
            with joblib.parallel_config("loky"):  # The objective's own parallel work may use processes.
                self._search(search, problem, link)

    def _problem_of(self, search: OwnSearch) -> Function:
        objective = search.objective
        problem = Function({name_of(objective): search}, repeats=self._repeats)
        facts = {_ARGUMENTS: self._digest_of_arguments(search)}
        for kind in "sampler", "pruner":
            tool = getattr(search, kind)
            facts[kind] = fingerprint([type(tool), copies.settings_of(tool)])
        of_code = {}
        if not is_own(type(objective)):  # A library's object, as of a tuner, would count only by name.
            of_code["objective's data or code"] = fingerprint(getattr(objective, "__dict__", None))
        problem.add_facts(facts, of_code)
        return problem

    def _digest_of_arguments(self, search: OwnSearch) -> str:
        """A hash of the script's arguments without the first search's budget, which a later run may raise."""
        if not self._links:
            budget = re.compile(rf"(^|=){search.trials}$")
            matches = [word for word in self._arguments if budget.search(word)]
            if len(matches) == 1:
                self._arguments = [budget.sub(r"\1N", word) for word in self._arguments]
        return hashlib.sha256(json.dumps(self._arguments).encode()).hexdigest()

    def _link(self, key: _Key, study: optuna.Study, problem: Function) -> _Link:
        """The link of the script's study, or a new link if the earlier one no longer holds."""
        link = self._links.get(key)
        finished = _count_started(study)
        if (
            link
            and link.finished == finished
            and link.identity == problem.fingerprints()
            and _begins_with(self._track(link.name), study)
        ):
            return link
        link = _Link(self._free_name(study, problem), problem.fingerprints(), finished)
        self._links[key] = link
        self.studies.append(link.name)
        return link

    def _free_name(self, study: optuna.Study, problem: Function) -> str:
        """The first of NAME, NAME-2 and so on that is new, or that this same search has begun."""
        stem = self._stem(study)
        taken = set(names(storage=self._address))
        name = stem
        count = 1
        note = None
        while name in taken or name in self.studies:
            if name not in self.studies:
                ours = StoredStudy(name, self._address)
                changes = self._changes(
                    ours, study, problem, is_vouched_for=bool(self._options.get("same_objective"))
                )
                if not changes:
                    return name
                note = f"This does not go on with {name}, because this changed: {'; '.join(changes)}."
                if not self._changes(ours, study, problem, is_vouched_for=True):
                    note += f" If it still computes the same values, give --name {name} --same-objective."
            count += 1
            name = f"{stem}-{count}"
        if note:
            self._progress.say(note)
        return name

    def _stem(self, study: optuna.Study) -> str:
        if self._name:
            stem = self._name
        elif study.study_name.startswith("no-name-"):  # Optuna made this name up.
            stem = self._file.stem
        else:
            stem = study.study_name
        return stem.replace("/", "-").strip()[: MAX_NAME_LENGTH - _SUFFIX_LENGTH]

    def _changes(
        self, ours: StoredStudy, study: optuna.Study, problem: Function, *, is_vouched_for: bool
    ) -> list[str]:
        """What keeps the script's search from going on with our stored study; empty if nothing does."""
        record = ours.record
        if _ARGUMENTS not in record.spec.get("identity", {}):
            return ["the command"]
        track = self._track(ours.name)
        if changes := changes_of_identity(problem, record, same_objective=is_vouched_for):
            if all(trial.state == TrialState.FAIL for trial in track.finished):
                return []  # A study that holds only failures begins afresh.
            return changes
        if not _begins_with(track, study):
            return ["the trials that the script enqueues or adds"]
        if is_vouched_for:
            return []
        return same_objective.changed_inputs(problem, record, ours.database)

    def _track(self, name: str) -> Track:
        (track,) = StoredStudy(name, self._address).history().tracks.values()
        return track

    def _search(self, search: OwnSearch, problem: Function, link: _Link) -> None:
        """Answer a call of `optimize`: with stored trials if an earlier run made the same call."""
        assert search.study
        request = [search.trials, search.timeout, fingerprint(search.callbacks)]
        earlier_call = self._next_stored_call(link)
        if earlier_call[: len(request)] != request:
            self._run_trials(search, problem, link, request)
            return
        if not link.calls:
            self._progress.say(f"Taking the stored trials of {link.name}; another --name makes new ones.")
        finished, known = earlier_call[len(request) :]
        self._hand_over(search.study, problem, link, finished, known)
        link.calls.append(earlier_call)

    def _run_trials(self, search: OwnSearch, problem: Function, link: _Link, request: list[Any]) -> None:
        """Search, give the script's study the trials, and store the call for later runs."""
        assert search.study
        total = None if search.trials is None else link.finished + search.trials
        options = dict(self._options, trials=total, timeout=search.timeout)
        options["progress"] = not link.calls
        # Two studies of one objective must not draw the same points.
        options["seed"] = (self._options.get("seed") or 0) + self.studies.index(link.name)

        escaped = None
        try:
            launch(problem, link.name, self._address, options, call=search)
        except NoResult as error:
            self._progress.say(str(error))
        except Escaped as error:
            escaped = error.__cause__
        finally:
            if link.name in names(storage=self._address):
                self._hand_over(search.study, problem, link, total)
        if escaped:
            link.calls.append([])  # The next run tries this call again.
            raise escaped

        known = len(lending.trials_of(search.study))
        link.calls.append([*request, link.finished, known])
        ours = StoredStudy(link.name, self._address)
        write_once(ours.database, artifacts.put, ours.record.id, _CALLS, json.dumps(link.calls).encode())

    def _next_stored_call(self, link: _Link) -> list[Any]:
        """The call that an earlier run made next, if its calls so far were this run's; or else empty."""
        if link.name not in names(storage=self._address):
            return []
        stored = json.loads(StoredStudy(link.name, self._address).artifact(_CALLS) or "[]")
        made = len(link.calls)
        if len(stored) > made and stored[:made] == link.calls:
            return stored[made]
        return []

    def _hand_over(
        self,
        study: optuna.Study,
        problem: Function,
        link: _Link,
        finished: int | None,
        known: int | None = None,
    ) -> None:
        """Give the script's study our first trials: at most `known`, and at most `finished` ended."""
        ours = StoredStudy(link.name, self._address)
        originals = originals_of(study)
        track = self._track(link.name)
        trials = _trials_in(track)[:known]
        if finished is not None and len(track.finished) > finished:
            first_too_many = track.finished[finished]
            trials = trials[: first_too_many.number]

        self._recover_objects(ours, problem, track, trials, originals)
        lending.fill(study, [originals.restored(trial) for trial in trials])
        attrs = ours.read(read_attrs, ours.record.optuna_ids[track.name], "user")
        for key, value in (attrs | originals.study_attrs).items():
            study.set_user_attr(key, value)
        link.finished = _count_started(study)

    def _recover_objects(
        self,
        ours: StoredStudy,
        problem: Function,
        track: Track,
        trials: Sequence[FrozenTrial],
        originals: Originals,
    ) -> None:
        """Run the best of `trials` again if it had objects that the database could not hold."""
        best = next((trial for trial in track.ranked if trial.number < len(trials)), None)
        if best and not originals.are_known_for(trials[best.number]):
            self._progress.say(
                f"Running trial {best.number} again, for its objects that no database can hold."
            )
            contender = problem.contenders[track.name]
            run_again(best.number, contender, track, Strategy(), ours.record, ours.database)


def _count_started(study: optuna.Study) -> int:
    return sum(trial.state != TrialState.WAITING for trial in lending.trials_of(study))


def _trials_in(track: Track) -> list[FrozenTrial]:
    return sorted([*track.finished, *track.unfinished], key=lambda trial: trial.number)


def _begins_with(track: Track, study: optuna.Study) -> bool:
    """Whether our trials have the results and the enqueued settings of the script's, as far as both go."""
    for ours, theirs in zip(_trials_in(track), lending.trials_of(study), strict=False):
        if theirs.state == TrialState.WAITING:
            if ours.system_attrs.get(ENQUEUED) != with_labels(theirs).system_attrs.get(ENQUEUED):
                return False
        elif theirs.values and all(map(math.isfinite, theirs.values)) and ours.values != theirs.values:
            return False
    return True
