"""Carry out the final fits: on this machine's cores, or dealt out to the workers of a cluster."""

import importlib
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from ....algorithms.planning.final_fits import FinalRung, speed_up
from ... import bundle
from ...contender import OutOfTime, Run
from ..data.rows import Rows
from ..data.splits import Splits
from ..fitted.member import Member
from ..search.contender import CrossValidated
from ..search.cross_validation import CrossValidation
from ..search.fitting import fitting_on, refit
from .final_rungs import Fit, rows_to_sample

Contenders = Mapping[str, CrossValidated]

_LEAST_OF_FORECAST = 0.7
"""A fit that cannot keep pace does not start with less time than this."""
_SHARE_TO_FIT = 0.95
"""Of a paced fit's time. The rest stores its trees."""


@dataclass(frozen=True)
class Task:
    """One fit of one member."""

    place: int
    """The member's place in its blend."""
    member: Member
    rung: FinalRung
    fit: Fit
    seed: int
    runs_alone: bool
    grace: float = 0.0
    """The seconds by which it may overrun."""
    is_paced: bool = False
    """Whether it suits its rounds to its share of the time."""
    scoring_seconds: float = 0.0
    """The forecast for predicting the sealed rows after it."""


class Trained(NamedTuple):
    member: Member
    outputs: np.ndarray | None
    """For the sealed rows that the fit has not seen."""


def train(
    data: CrossValidation, contenders: Contenders, tasks: Sequence[Task], run: Run
) -> list[Trained | None]:
    """Each task's fit, or None if the clock cancelled it. `data` has the labels of all rows."""
    for task in tasks:
        family = contenders[task.member.family].family
        # The search is over, and a large table's binned folds fill gigabytes.
        data.source.features(family, task.member.params).forget("folds")
        if family.library:
            importlib.import_module(family.library)  # Imports in several threads at once can fail.

    waiting = dict(enumerate(tasks))

    def carry_out(number: int, rows: Rows, jobs: int) -> Trained | None:
        task = waiting.pop(number)
        contender = contenders[task.member.family]
        allowed = data.threaded(Run(run.threads // jobs, run.deadline + task.grace))
        if task.is_paced:
            finish_by = _finish_by(task, list(waiting.values()), run)
            seconds_needed = 0.0
        else:
            finish_by = None
            seconds_needed = _LEAST_OF_FORECAST * task.rung.seconds
        with suppress(OutOfTime):
            allowed.check_time(seconds_needed)
            member = refit(contender.family, task.member, rows, allowed, task.seed, finish_by)
            unseen = data.splits.sealed[task.fit.without]
            if not len(unseen):
                return Trained(member, None)
            return Trained(member, contender.predict(member, unseen, allowed))
        return None

    trained: dict[int, Trained | None] = {}
    for runs_alone in dict.fromkeys(task.runs_alone for task in tasks):
        batch = {number: task for number, task in enumerate(tasks) if task.runs_alone == runs_alone}
        jobs = 1 if runs_alone else min(run.threads, len(batch))
        ready = zip(batch, _rows_of(data, contenders, list(batch.values())), strict=True)
        with fitting_on(run.threads // jobs):
            at_once = Parallel(jobs, backend="threading")
            outcomes: Any = at_once(delayed(carry_out)(number, rows, jobs) for number, rows in ready)
        trained.update(zip(batch, outcomes, strict=True))
    return [trained[number] for number in range(len(tasks))]


def _finish_by(task: Task, waiting: Sequence[Task], run: Run) -> float:
    """The time that is left is shared with the fits still to start, in proportion to their forecasts."""

    def machine_seconds(pending: Task) -> float:
        if pending.runs_alone:
            return pending.rung.seconds
        return pending.rung.seconds / speed_up(run.threads)

    ahead = machine_seconds(task) + sum(map(machine_seconds, waiting))
    share = min(task.rung.seconds / max(ahead, 1e-9), 1)
    return time.monotonic() + share * _SHARE_TO_FIT * run.seconds_left - task.scoring_seconds


def train_on_helpers(
    data: CrossValidation, contenders: Contenders, tasks: Sequence[Task], run: Run
) -> list[Trained | None]:
    """As `train`, on the workers of a cluster. A lost helper's tasks are done here."""
    shares = _shares_of_helpers(tasks, run)

    def ask(helper: Any, share: list[int]) -> bytes | None:
        if not share:
            return None
        return helper.do(partial(_train_there, [tasks[number] for number in share]))

    with ThreadPoolExecutor(len(shares)) as waiting:
        answers = list(waiting.map(ask, run.helpers, shares))
    trained: dict[int, Trained | None] = {}
    for share, answer in zip(shares, answers, strict=True):
        if not answer:
            continue
        for number, stored in zip(share, bundle.unpack(answer), strict=False):
            trust = contenders[tasks[number].member.family].family.own_classes
            trained[number] = _from_stored(stored, trust)
    lost = [number for number in range(len(tasks)) if number not in trained]
    trained_here = train(data, contenders, [tasks[number] for number in lost], run)
    trained.update(zip(lost, trained_here, strict=True))
    return [trained[number] for number in range(len(tasks))]


def _shares_of_helpers(tasks: Sequence[Task], run: Run) -> list[list[int]]:
    """The numbers of each helper's tasks. Each task goes to the helper with the least work so far."""
    shares: list[list[int]] = [[] for _ in run.helpers]
    loads = np.zeros(len(run.helpers))
    for number, task in enumerate(tasks):
        idlest = int(loads.argmin())
        shares[idlest].append(number)
        fits_at_once = 1 if task.runs_alone else run.helpers[idlest].cores
        loads[idlest] += task.rung.seconds / fits_at_once
    return shares


def _train_there(tasks: Sequence[Task], problem: Any, run: Run) -> bytes:
    outcomes = train(problem.opened(), problem.contenders, tasks, run)
    return bundle.pack([_to_stored(trained) for trained in outcomes], compress=False)


def _to_stored(trained: Trained | None) -> list[Any] | None:
    if trained is None:
        return None
    return [trained.member.state(), trained.outputs]


def _from_stored(stored: list[Any] | None, trust: Sequence[str]) -> Trained | None:
    if stored is None:
        return None
    state, outputs = stored
    return Trained(Member.from_state(state, trust=trust), outputs)


def _rows_of(data: CrossValidation, contenders: Contenders, tasks: Sequence[Task]) -> Iterator[Rows]:
    """Each task's rows. Fits of one round share theirs, and so what is binned and generated from them."""
    for _, one_round in itertools.groupby(tasks, lambda task: task.seed):
        shared: dict[tuple[int, bytes, int | None], Rows] = {}
        for task in one_round:
            features = data.source.features(contenders[task.member.family].family, task.member.params)
            key = (id(features), task.fit.without.tobytes(), task.rung.rows)
            if key not in shared:
                rows = _rows_allowed(data.splits, task)
                shared[key] = data.rows(features, rows).at_most(task.rung.rows or len(rows))
            yield shared[key]


def _rows_allowed(splits: Splits, task: Task) -> np.ndarray:
    if task.rung.rows:
        return rows_to_sample(splits)
    if splits.seals_a_block and not task.fit.ships:
        return splits.search
    left_out = splits.sealed[task.fit.without]
    return splits.final[~np.isin(splits.final, left_out)]
