"""The one way to train a member again: for shipping, for `clone(model).fit` and for explanations."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from ...contender import Run
from ...predictors.estimator import Fitted
from ..data.rows import Rows, Shape
from ..family import Family, Fitting
from ..fitted.member import Member
from ..generating import generate


@contextmanager
def fitting_on(threads: int) -> Iterator[None]:
    """Holds matrix products to `threads` too: small ones crawl when their threads must wait for a core."""
    if threading.current_thread() is not threading.main_thread():
        # These settings are the whole process's, and looking for thread pools can hang beside an import.
        yield
        return
    with _thread_pools(len(sys.modules)).limit(limits=threads, user_api="blas"), warnings.catch_warnings():
        # A search tries poor settings on purpose, and their scores say so.
        warnings.filterwarnings("ignore", message=".*(converge|terminated early|max_iter|unique classes)")
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only when the count of `modules` changes."""
    return ThreadpoolController()


def growth(family: Family, shape: Shape, rows: float, before: float) -> float:
    """How many times more a fit learns from on `rows` than on `before`, given that it may take a sample."""
    most = family.max_rows(shape) or max(rows, before)
    return min(rows, most) / min(before, most)


def refit(
    family: Family, member: Member, train: Rows, run: Run, seed: int = 0, finish_by: float | None = None
) -> Member:
    """`member` with one predictor, trained on `train`. Raises `OutOfTime` at `run.deadline`."""
    row_growth = growth(family, train.shape, len(train), member.fold_rows or len(train))
    fitting = Fitting(
        run.threads,
        run.deadline,
        rounds=member.rounds,
        growth=row_growth,
        effort=member.effort,
        finish_by=finish_by,
    )
    with fitting_on(run.threads):
        generated = generate(train.to_learn(), member.params, run)
        predictor = family.fit(family.sample(generated.train), member.params, fitting, seed)
    if isinstance(predictor, Fitted) and member.calibration and not family.needs_calibration(member.params):
        predictor = replace(predictor, is_as_given=False)  # The trial found a temperature for it.
    return replace(member, predictors=[generated.wrap(predictor)], group_effects=None)
