"""Whether a random split would flatter: a quick model on later rows or new groups, against random rows.

Every fit learns from half of the rows, so that only the way of holding out differs.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ....algorithms.learning.quick_model import QuickModel
from ....algorithms.statistics.patterns import is_in_runs
from ....algorithms.statistics.splitting import Fold, deal, time_cuts
from ...formatting import number
from .rows import Features
from .target import Target

log = logging.getLogger(__name__)

MIN_ROWS = 100
_MIN_GROUPS = 15
_MIN_TIED_SHARE = 0.2
_MAX_SHARE_OF_ONE = 0.2
_MIN_ROWS_A_SIDE = MIN_ROWS / 10
_MAX_ROWS = 6000
_MIN_ROWS_OF_A_WIDE_TABLE = 1000
_MAX_CELLS = 200_000
_MAX_COLUMNS = 200
_MIN_SAMPLED_GROUPS = 100
_MIN_EXCESS = 0.1
"""Of one mean loss over another. For an RMSE, that is 5%."""
_MIN_ERRORS = 3.0
"""By how many standard errors an excess is clear."""
_DOUBT = 0.4
"""How much of its excess counts, where an order need not be one of time, or groups may be regions."""


@dataclass(frozen=True)
class Tie:
    """Something that may tie rows together."""

    by: Literal["time", "group"]
    keys: np.ndarray
    """Each row's rank in time, or its group."""
    columns: Sequence[str] = ()
    """Where the keys come from. A time without columns is the order of the rows."""
    within: Sequence[str] = ()
    """For the order of the rows: the columns that they are sorted by. It starts anew with each value."""
    own_features: Sequence[int] = ()
    """The features that name the group or give the date, and so tell little of a new one."""
    may_be_shared: bool = False
    """New rows may well share these groups, as they do regions. Then it is fair to learn each by its name."""
    is_doubtful: bool = False
    """No date vouches for this order. The last rows of a file may just be other people."""


class Gap(NamedTuple):
    """The quick model's scores on rows that were held out by `tie`, and on random ones."""

    tie: Tie
    apart: float
    at_random: float
    excess: float


class _Losses(NamedTuple):
    """Each row's loss when it is held out by a tie (NaN if it never is), and when held out at random."""

    apart: np.ndarray
    at_random: np.ndarray


class _Rise(NamedTuple):
    """How far one mean loss lies above another."""

    share: float
    standard_errors: float


def may_be_groups(codes: np.ndarray) -> bool:
    """Whether the codes are many enough to be people rather than regions, and tie enough rows to matter."""
    sizes = np.bincount(codes)
    is_spread = len(sizes) >= _MIN_GROUPS and sizes.max() <= _MAX_SHARE_OF_ONE * len(codes)
    return bool(is_spread and np.mean(sizes[codes] > 1) >= _MIN_TIED_SHARE)


def clearest_gap(ties: Sequence[Tie], features: Features, target: Target, rows: np.ndarray) -> Gap | None:
    """The tie that makes `rows` hardest to predict, if any clearly does. They must hold no copies."""
    if len(rows) < MIN_ROWS or not len(features.plain_columns):
        return None
    check = _Check(features, target, rows)
    measured = [check.measure(tie) for tie in ties]
    gaps = [gap for gap in measured if gap and gap.excess]
    clearest = max(gaps, key=lambda gap: gap.excess, default=None)
    if clearest and clearest.tie.by == "group":
        # Groups that follow one another, as weeks do, are kept apart by time too.
        return next((gap for gap in gaps if _takes_in_turn(gap.tie, clearest.tie)), clearest)
    return clearest


def _takes_in_turn(order: Tie, groups: Tie) -> bool:
    """Whether the groups follow one another in this order.

    A serial number of patients takes itself in turn, which shows nothing.
    """
    if order.by != "time" or order.is_doubtful or order.columns == groups.columns:
        return False
    in_time = groups.keys[np.lexsort((groups.keys, order.keys))]
    return is_in_runs(in_time, np.zeros(len(in_time), int))


def in_words(gap: Gap, target: Target, held_out: str) -> str:
    """Both scores of a gap, as a clause. `held_out` is such as "later rows"."""
    metric = "log loss" if target.classes else "RMSE"
    apart = number(gap.apart, digits=3)
    at_random = number(gap.at_random, digits=3)
    return f"a quick model has {metric} {apart} on {held_out}, against {at_random} on random ones"


class _Check:
    def __init__(self, features: Features, target: Target, rows: np.ndarray) -> None:
        self._features = features
        self._target = target
        self._rows = rows
        plain = features.plain_columns
        stride = math.ceil(len(plain) / _MAX_COLUMNS)
        self._columns = plain[::stride]
        self._levels = [features.levels[column] for column in self._columns]
        self._size = int(np.clip(_MAX_CELLS // len(self._columns), _MIN_ROWS_OF_A_WIDE_TABLE, _MAX_ROWS))
        self._at_random: dict[tuple[object, ...], np.ndarray] = {}

    def measure(self, tie: Tie) -> Gap | None:
        """The gap that a tie makes, or None where it leaves too few rows on one side."""
        rows = self._sample(tie)
        folds = _folds_apart(tie, rows, seed=0)
        if not folds or min(len(side) for fold in folds for side in fold) < _MIN_ROWS_A_SIDE:
            return None
        matrix = self._features.take(rows)[:, self._columns]
        model = QuickModel(matrix, self._levels, self._target.y[rows], has_classes=bool(self._target.classes))
        losses = self._losses(model, tie, rows, folds, seed=0)
        excess = _excess(losses, tie)
        if excess and not self._is_confirmed(losses, model, tie, rows):
            excess = 0.0

        apart, at_random = losses
        is_held_out = ~np.isnan(apart)
        # Where later rows are easier than the rest, it takes the same rows to show the gap.
        compared = min(at_random, at_random[is_held_out], key=np.mean)
        return Gap(tie, model.score(apart[is_held_out]), model.score(compared), excess)

    def _is_confirmed(self, first: _Losses, model: QuickModel, tie: Tie, rows: np.ndarray) -> bool:
        """Whether a gap stays clear when it is averaged with that of a second draw of the halves.

        A fit's luck is shared by all the rows that it predicts, so their standard error cannot show it.
        These fits do not read the date either: trees give every later row the noise of the last few days.
        """
        dates = self._own_columns(tie) if tie.by == "time" else []
        folds = _folds_apart(tie, rows, seed=1)
        second = self._losses(model, tie, rows, folds, seed=1, without=dates)
        mean = _Losses((first.apart + second.apart) / 2, (first.at_random + second.at_random) / 2)
        return _excess(mean, tie) > 0

    def _losses(
        self,
        model: QuickModel,
        tie: Tie,
        rows: np.ndarray,
        folds: Sequence[Fold],
        *,
        seed: int,
        without: Sequence[int] = (),
    ) -> _Losses:
        """`folds` are the tie's, and skip the columns `without`. `seed` draws the random halves."""
        naming = self._own_columns(tie) if tie.by == "group" else []
        # A new group's name tells nothing, but a number may be a quantity all the same.
        unread = [column for column in naming if self._levels[column] or tie.may_be_shared]
        outputs = model.outputs(folds, without=[*unread, *without])

        hidden = unread if tie.may_be_shared else []
        at_random = self._losses_at_random(model, rows, hidden, seed)
        if tie.by == "group" and tie.own_features and not tie.may_be_shared:
            knowing_groups = model.losses(model.knowing_groups(outputs, tie.keys[rows]))
            at_random = min(at_random, knowing_groups, key=np.mean)
        return _Losses(model.losses(outputs), at_random)

    def _losses_at_random(
        self, model: QuickModel, rows: np.ndarray, hidden: list[int], seed: int
    ) -> np.ndarray:
        """Each row's loss when random halves are held out. Ties with the same sample share the result."""
        key = (rows.tobytes(), seed, *hidden)
        if key not in self._at_random:
            folds = _halves(np.arange(len(rows)), seed)
            self._at_random[key] = model.losses(model.outputs(folds, without=hidden))
        return self._at_random[key]

    def _own_columns(self, tie: Tie) -> list[int]:
        """Where the tie's own features stand among the quick model's columns."""
        return np.flatnonzero(np.isin(self._columns, tie.own_features)).tolist()

    def _sample(self, tie: Tie) -> np.ndarray:
        """Small groups are taken whole, since a row alone would not show its tie."""
        rows = self._rows
        rng = np.random.default_rng(0)
        if tie.by == "group" and len(rows) > self._size:
            _, group = np.unique(tie.keys[rows], return_inverse=True)
            count = group.max() + 1
            kept = max(count * self._size / len(rows), _MIN_SAMPLED_GROUPS)
            rows = rows[rng.permutation(count)[group] < kept]
        return np.sort(rng.permutation(rows)[: self._size])


def _folds_apart(tie: Tie, rows: np.ndarray, seed: int) -> list[Fold]:
    keys = tie.keys[rows]
    return _forward(keys, seed) if tie.by == "time" else _halves(keys, seed)


def _halves(units: np.ndarray, seed: int) -> list[Fold]:
    half = deal(units, np.zeros(len(units), int), 2, np.random.default_rng(seed))
    first = np.flatnonzero(half == 0)
    second = np.flatnonzero(half == 1)
    return [(first, second), (second, first)]


def _forward(times: np.ndarray, seed: int) -> list[Fold]:
    """The third quarter and the fourth, each predicted from rows before it."""
    window_of = np.searchsorted(time_cuts(times, np.array([0.5, 0.75])), times, "right")
    folds = []
    for window in range(1, window_of.max() + 1):
        earlier = np.random.default_rng(seed).permutation(np.flatnonzero(window_of < window))
        train = np.sort(earlier[: len(times) // 2])
        folds.append((train, np.flatnonzero(window_of == window)))
    return folds


def _excess(compared: _Losses, tie: Tie) -> float:
    """By what share the losses apart exceed those at random; 0 unless it is clear.

    The same rows may fare worse when they are held out apart, or later rows may be harder for any model.
    Standard errors are those of independent rows, since that is what is tested.
    """
    apart, at_random = compared
    is_scored = ~np.isnan(apart)
    losses = apart[is_scored]
    same_rows = at_random[is_scored]
    paired = _rise(losses, same_rows, (losses - same_rows).std() / np.sqrt(len(losses)))
    rises = [paired]
    earlier = at_random[~is_scored]
    if len(earlier):
        error = np.sqrt(losses.var() / len(losses) + earlier.var() / len(earlier))
        over_all = _rise(losses, at_random, error)
        over_earlier = _rise(losses, earlier, error)
        rises.append(_Rise(over_all.share, over_earlier.standard_errors))
    log.info("By %s %s: excess and standard errors %s.", tie.by, tie.columns, np.round(rises, 2).tolist())

    weight = _DOUBT if tie.is_doubtful or tie.may_be_shared else 1
    clear = [share for share, errors in rises if share * weight >= _MIN_EXCESS and errors >= _MIN_ERRORS]
    if tie.by == "time" and paired.share >= _MIN_EXCESS / 2 and paired.standard_errors >= 2 * _MIN_ERRORS:
        clear.append(paired.share)  # A drift that is small so far will go on.
    return weight * max(clear, default=0.0)


def _rise(losses: np.ndarray, others: np.ndarray, error: float) -> _Rise:
    gap = float(losses.mean() - others.mean())
    return _Rise(gap / max(float(others.mean()), 1e-12), gap / max(error, 1e-12))
