"""Which rows are sealed, and the folds of the rest. A budget never changes them."""

import base64
import hashlib
import itertools
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....algorithms.statistics.splitting import Fold, apart, count_distinct, deal, hold_out, time_cuts
from ...errors import InputError
from .splitters import folds_of, is_count, last_named_folds, runs_forward

MIN_ROWS = 10
MIN_GROUPS = 5
_FOLDS = 5
_TIME_BLOCKS = 20
_MAX_HELD_OUT = 50_000
_SEALED_SHARE = 0.2
_SEALED_BASE = 1000
_SEALED_SHARE_OF_MANY = 0.1
"""Of a large table, the base and this share are sealed."""
_MIN_SEALED_UNITS = 2
_MAX_FORWARD_FOLDS = 4
_FORWARD_FOLD_SHARE = 1 / 8
"""Of the search rows: what each fold in time holds out."""
_MAX_MIXED_SHARE = 0.2
"""Groups are not stratified where more of the rows differ in class from their group's first row."""
_COMPRESSION_LEVEL = 3

# The number of folds falls at each of these sizes. See `_fold_count`.
_ROWS_FOR_TWO_REPEATS = 300
_ROWS_FOR_NO_REPEATS = 1000
_ROWS_FOR_THREE_FOLDS = 6000
_ROWS_FOR_TWO_FOLDS = 9000
_CELLS_FOR_TWO_FOLDS = 500_000
_ROWS_FOR_ONE_FOLD = 50_000
_CELLS_FOR_ONE_FOLD = 1_500_000


class SplitError(InputError):
    """The rows cannot be split in the way that was asked for."""


@dataclass(frozen=True)
class Splits:
    """The numbers of the rows that are searched on, that are sealed, and that are in each fold."""

    search: np.ndarray
    sealed: np.ndarray
    final: np.ndarray
    """What the shipped model is trained on: all rows but those of a test file."""
    folds: list[Fold]
    units: np.ndarray
    """For each row, the unit that it is resampled with."""
    description: str
    times: np.ndarray | None = None
    """Each row's rank in time, but for those of a test file."""
    seals_folds: bool = False
    """The sealed rows are whole folds of the user's."""
    is_grouped: bool = False

    @property
    def is_forward(self) -> bool:
        """Whether each fold is trained on more of the past than the one before."""
        return self.times is not None

    @property
    def seals_the_latest(self) -> bool:
        return self.is_forward and not self.has_test

    @property
    def has_test(self) -> bool:
        """Whether the sealed rows are those of a test file, which nothing is trained on."""
        return self.sealed[0] >= len(self.final)

    @property
    def seals_a_block(self) -> bool:
        """Whether only a fit on the search rows may be scored: any other row could give sealed ones away."""
        return self.is_forward or self.has_test or self.seals_folds

    def packed(self) -> str:
        """The rows of each part, for a study to store. As steps from row to row, they take little room."""
        parts = [self.search, self.sealed, *itertools.chain(*self.folds)]
        numbers = np.concatenate([[len(self.units), len(parts)], list(map(len, parts)), *parts])
        steps = np.diff(numbers, prepend=0).astype("<i4")
        return base64.b64encode(zlib.compress(steps.tobytes(), _COMPRESSION_LEVEL)).decode()

    def as_packed(self, packed: str) -> "Splits":
        """With the stored rows, unless they are those of another table."""
        steps = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i4")
        numbers = np.cumsum(steps, dtype=np.int64)
        rows, count = numbers[:2]
        if rows != len(self.units):
            return self
        sizes = numbers[2 : 2 + count]
        search, sealed, *sides = np.split(numbers[2 + count :], np.cumsum(sizes)[:-1])
        folds = list(zip(sides[::2], sides[1::2], strict=True))
        return replace(self, search=search, sealed=sealed, folds=folds)

    def fingerprint(self) -> str:
        """Equal for two studies that hold out the same rows."""
        parts = [self.sealed, *(held_out for _, held_out in self.folds)]
        return hashlib.sha256(np.concatenate(parts).astype("<i8").tobytes()).hexdigest()


def make_splits(y: np.ndarray, *, decisions: Mapping[str, Any] | None = None, **how: Any) -> Splits:
    """As the study's `decisions` have them, or else new ones. See `_new_splits` for `how`."""
    splits = _new_splits(y, **how)
    if decisions and "rows" in decisions:
        splits = splits.as_packed(decisions["rows"])
    if splits.times is None or splits.is_grouped or splits.has_test:
        return splits
    # Neighbours in time err alike, so the sealed rows are resampled in stretches.
    times = splits.times[splits.sealed]
    starts = time_cuts(times, np.arange(1, _TIME_BLOCKS) / _TIME_BLOCKS)
    units = splits.units.copy()
    units[splits.sealed] = -1 - np.searchsorted(starts, times, "right")
    return replace(splits, units=units)


def _new_splits(
    y: np.ndarray,
    *,
    classes: int,
    units: np.ndarray,
    seed: int,
    grouped: bool = False,
    times: np.ndarray | None = None,
    test_rows: int = 0,
    features: int = 1,
    max_folds: int | None = None,
    cv: Any = None,
    places: np.ndarray | None = None,
) -> Splits:
    """The last `test_rows` rows, if any, are the sealed ones, and need no `times`.

    `cv` is the user's way to fold the search rows. `places` are the rows' numbers as the user counts them.
    """
    final = np.arange(len(y) - test_rows)
    if times is None and runs_forward(cv, len(final)):
        times = final
    if len(final) < MIN_ROWS:
        raise InputError(
            f"There are {len(final)} labelled rows. Sealing some and folding the rest takes {MIN_ROWS}."
        )
    groups = count_distinct(units[final])
    if groups < MIN_GROUPS:
        raise InputError(f"The rows form only {groups} separate groups. An honest score takes {MIN_GROUPS}.")

    sealing, folding = np.random.default_rng(seed).spawn(2)
    share = max(sealed_rows(len(final)) / len(final), _MIN_SEALED_UNITS / groups)
    is_tied = grouped or test_rows > 0 or times is not None
    is_named = None
    if not is_tied:
        users_numbers = final if places is None else places
        is_named = last_named_folds(cv, users_numbers, share)
    if test_rows:
        search, sealed = apart(final, np.arange(len(final), len(y)), units)
    elif is_named is not None:
        search, sealed = apart(final[~is_named], final[is_named], units)
    elif times is not None:
        is_late = times >= _cuts(times, np.array([1 - share]))[0]
        search, sealed = apart(final[~is_late], final[is_late], units)
    else:
        is_sealed = hold_out(units, _strata(y, classes, units, grouped), share, sealing)
        search, sealed = final[~is_sealed], final[is_sealed]
    if len(search) < MIN_ROWS // 2 or not len(sealed):
        raise SplitError(_why_too_few(len(sealed), grouped, times is not None, test_rows > 0))

    wanted = _fold_count(len(search), features * max(classes - 1, 1))
    if max_folds:
        wanted = min(wanted, max_folds)
    strata = _strata(y[search], classes, units[search], grouped)
    if cv is not None:
        if is_count(cv) and times is None:
            fold_of = deal(units[search], strata, cv, folding)
            folds = [(search[fold_of != fold], search[fold_of == fold]) for fold in range(cv)]
        else:
            given_groups = units if grouped else None
            folds = folds_of(cv, _in_order_of_time(search, times), y, given_groups, places, seed)
            _require_no_leak(folds, given_groups, times)
        description = f"{len(folds)}, as cv says"
    elif times is None:
        is_binary = classes == 2
        folds, description = _random_folds(
            search, units[search], strata, wanted, folding, is_binary=is_binary
        )
    else:
        folds = _forward_folds(search, times[search], units, min(wanted, _MAX_FORWARD_FOLDS))
        description = f"{len(folds)} forward in time"
    seals_folds = is_named is not None
    return Splits(search, sealed, final, folds, units, description, times, seals_folds, grouped)


def _in_order_of_time(rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    if times is None:
        return rows
    return rows[np.argsort(times[rows], kind="stable")]


def _forward_folds(rows: np.ndarray, times: np.ndarray, units: np.ndarray, count: int) -> list[Fold]:
    """The last `count` stretches of `rows`, each after all earlier rows. `times` are those of `rows`."""
    shares_before = 1 - np.arange(count, 0, -1) * _FORWARD_FOLD_SHARE
    cuts = [*_cuts(times, shares_before), np.inf]
    folds = []
    for start, end in itertools.pairwise(cuts):
        is_held_out = (times >= start) & (times < end)
        folds.append(apart(rows[times < start], rows[is_held_out], units))
    return folds


def _require_no_leak(folds: list[Fold], groups: np.ndarray | None, times: np.ndarray | None) -> None:
    if groups is not None:
        for train, held_out in folds:
            of_other_groups, _ = apart(train, held_out, groups)
            if len(of_other_groups) < len(train):
                raise InputError(
                    "cv parts the rows of a group. Use a splitter of groups, such as GroupKFold."
                )
    if times is not None:
        for train, held_out in folds:
            if len(train) and len(held_out) and times[train].max() > times[held_out].min():
                raise InputError(
                    "cv trains on later rows than it scores. Use TimeSeriesSplit, or no order_by."
                )


def _why_too_few(sealed: int, grouped: bool, ordered: bool, has_test: bool) -> str:
    if not sealed:
        return (
            "Nothing can be sealed: no class occurs in more than two separate rows or groups. "
            "Check that it is the right target, or merge its rare classes."
        )
    if has_test:
        shared = " or group" if grouped else ""
        remedy = ", or leave out --group" if grouped else ""
        return (
            f"Nearly every training row has its copy{shared} in the test file, so too few are left to "
            f"search on. Give a test file of other rows{remedy}."
        )
    if grouped and ordered:
        return (
            "Nearly every group goes on into the latest rows, so too few rows are left to search on. Use "
            "--order-by alone to score the future of these groups, or --group alone to score new groups."
        )
    return (
        "Too few rows are left once the sealed ones are set apart from their groups and their copies. "
        "Give more rows that differ."
    )


def sealed_rows(rows: int) -> float:
    """How many of so many rows are sealed."""
    return min(_SEALED_SHARE * rows, _SEALED_BASE + _SEALED_SHARE_OF_MANY * rows, _MAX_HELD_OUT)


def _fold_count(rows: int, width: int) -> int:
    """Many for small tables, where chance decides most; few for large ones, where a fit is dear."""
    if rows < _ROWS_FOR_TWO_REPEATS:
        return 3 * _FOLDS
    if rows < _ROWS_FOR_NO_REPEATS:
        return 2 * _FOLDS
    cells = rows * width
    if cells > _CELLS_FOR_ONE_FOLD or rows > _ROWS_FOR_ONE_FOLD:
        return 1
    if cells > _CELLS_FOR_TWO_FOLDS or rows > _ROWS_FOR_TWO_FOLDS:
        return 2
    if rows > _ROWS_FOR_THREE_FOLDS:
        return 3
    return _FOLDS


def _strata(y: np.ndarray, classes: int, units: np.ndarray, grouped: bool) -> np.ndarray:
    if not classes:
        return np.zeros(len(y), int)
    if grouped:
        # A group that holds several classes has no stratum of its own.
        _, first_row, unit = np.unique(units, return_index=True, return_inverse=True)
        mixed_share = (y[first_row][unit] != y).mean()
        if mixed_share > _MAX_MIXED_SHARE:
            return np.zeros(len(y), int)
    return y


def _random_folds(
    rows: np.ndarray,
    units: np.ndarray,
    strata: np.ndarray,
    wanted: int,
    rng: np.random.Generator,
    *,
    is_binary: bool,
) -> tuple[list[Fold], str]:
    """The folds and their description. `wanted` may be fewer than the parts, or call for repeats."""
    _, first_rows = np.unique(units, return_index=True)
    sizes = np.bincount(strata[first_rows])
    parts = min(max(_FOLDS, len(rows) // _MAX_HELD_OUT), sizes.sum())
    if is_binary:
        parts = max(min(parts, sizes[sizes > 0].min()), 2)  # Every fold should hold both classes.
    repeats = math.ceil(wanted / _FOLDS)
    dealt = [deal(units, strata, parts, rng) for _ in range(repeats)]
    scored = itertools.islice(itertools.product(dealt, range(parts)), wanted)
    folds = [(rows[part_of != part], rows[part_of == part]) for part_of, part in scored]
    if repeats > 1:
        return folds[: repeats * parts], f"{parts}, repeated {repeats} times"
    if len(folds) == parts:
        return folds, str(parts)
    return folds, f"{len(folds)} of {parts}"


def _cuts(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    cuts = time_cuts(times, shares)
    if not len(cuts):
        raise SplitError("The --order-by column has too few distinct values to tell earlier rows from later.")
    return cuts
