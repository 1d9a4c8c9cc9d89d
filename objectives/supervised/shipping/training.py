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
    """The member's, in its blend."""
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
    """For the sealed rows that it has not seen."""


def train(
    data: CrossValidation, contenders: Contenders, tasks: Sequence[Task], run: Run
) -> list[Trained | None]:
    """None for a task that the clock cancelled. `data` has the labels of all rows."""
    for task in tasks:
        family = contenders[task.member.family].family
        # The search is over, and a large table's binned folds fill gigabytes.
        data.source.features(family, task.member.params).forget("folds")
        if family.library:
            importlib.import_module(family.library)  # Imports in several threads at once can fail.

    def carry_out(at: int, rows: Rows, jobs: int) -> Trained | None:
        task = waiting.pop(at)
        contender = contenders[task.member.family]
        allowed = data.threaded(Run(run.threads // jobs, run.deadline + task.grace))
        finish_by = _finish_by(task, list(waiting.values()), run) if task.is_paced else None
        with suppress(OutOfTime):
            allowed.check_time(0.0 if task.is_paced else _LEAST_OF_FORECAST * task.rung.seconds)
            member = refit(contender.family, task.member, rows, allowed, task.seed, finish_by)
            unseen = data.splits.sealed[task.fit.without]
            return Trained(member, contender.predict(member, unseen, allowed) if len(unseen) else None)
        return None

    waiting = dict(enumerate(tasks))
    trained: dict[int, Trained | None] = {}
    for runs_alone in dict.fromkeys(task.runs_alone for task in tasks):
        batch = {at: task for at, task in enumerate(tasks) if task.runs_alone == runs_alone}
        jobs = 1 if runs_alone else min(run.threads, len(batch))
        ready = zip(batch, _rows_of(data, contenders, list(batch.values())), strict=True)
        with fitting_on(run.threads // jobs):
            at_once = Parallel(jobs, backend="threading")
            outcomes: Any = at_once(delayed(carry_out)(at, rows, jobs) for at, rows in ready)
        trained.update(zip(batch, outcomes, strict=True))
    return [trained[at] for at in range(len(tasks))]


def _finish_by(task: Task, waiting: Sequence[Task], run: Run) -> float:
    """The time that is left is shared with the fits still to start, in proportion to their forecasts."""

    def machine_seconds(each: Task) -> float:
        return each.rung.seconds / (1 if each.runs_alone else speed_up(run.threads))

    ahead = machine_seconds(task) + sum(map(machine_seconds, waiting))
    share = min(task.rung.seconds / max(ahead, 1e-9), 1)
    return time.monotonic() + share * _SHARE_TO_FIT * run.seconds_left - task.scoring_seconds


def train_on_helpers(
    data: CrossValidation, contenders: Contenders, tasks: Sequence[Task], run: Run
) -> list[Trained | None]:
    """Each task goes to the helper with the least work so far. A lost helper's tasks are done here."""
    shares: list[list[int]] = [[] for _ in run.helpers]
    loads = np.zeros(len(run.helpers))
    for at, task in enumerate(tasks):
        least = int(loads.argmin())
        shares[least].append(at)
        loads[least] += task.rung.seconds / (1 if task.runs_alone else run.helpers[least].cores)

    def ask(helper: Any, share: list[int]) -> bytes | None:
        return helper.do(partial(_train_there, [tasks[at] for at in share])) if share else None

    with ThreadPoolExecutor(len(shares)) as waiting:
        answers = list(waiting.map(ask, run.helpers, shares))
    trained: dict[int, Trained | None] = {}
    for share, answer in zip(shares, answers, strict=True):
        for at, stored in zip(share, bundle.unpack(answer) if answer else (), strict=False):
            trust = contenders[tasks[at].member.family].family.own_classes
            trained[at] = stored and Trained(Member.from_state(stored[0], trust=trust), stored[1])
    lost = [at for at in range(len(tasks)) if at not in trained]
    trained.update(zip(lost, train(data, contenders, [tasks[at] for at in lost], run), strict=True))
    return [trained[at] for at in range(len(tasks))]


def _train_there(tasks: Sequence[Task], problem: Any, run: Run) -> bytes:
    trained = train(problem.opened(), problem.contenders, tasks, run)
    return bundle.pack([each and [each.member.state(), each.outputs] for each in trained], compress=False)


def _rows_of(data: CrossValidation, contenders: Contenders, tasks: Sequence[Task]) -> Iterator[Rows]:
    """Fits of one round share their rows, and so what is binned and generated from them."""
    splits = data.splits
    for _, one_round in itertools.groupby(tasks, lambda task: task.seed):
        shared: dict[tuple[int, bytes, int | None], Rows] = {}
        for task in one_round:
            features = data.source.features(contenders[task.member.family].family, task.member.params)
            if (key := (id(features), task.fit.without.tobytes(), task.rung.rows)) not in shared:
                if task.rung.rows:
                    rows = rows_to_sample(splits)
                elif splits.seals_a_block and not task.fit.ships:
                    rows = splits.search
                else:
                    rows = splits.final[~np.isin(splits.final, splits.sealed[task.fit.without])]
                shared[key] = data.rows(features, rows).at_most(task.rung.rows or len(rows))
            yield shared[key]
