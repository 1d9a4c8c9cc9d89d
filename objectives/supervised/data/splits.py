"""Which rows are sealed, and the folds of the rest. A budget never changes them."""

import base64
import hashlib
import itertools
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


class SplitError(InputError):
    """The rows cannot be split in the way that was asked for."""


@dataclass(frozen=True)
class Splits:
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
        return base64.b64encode(zlib.compress(steps.tobytes(), 3)).decode()

    def as_packed(self, packed: str) -> "Splits":
        """With the stored rows, unless they are those of another table."""
        numbers = np.cumsum(np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i4"), dtype=np.int64)
        rows, count = numbers[:2]
        if rows != len(self.units):
            return self
        sizes = numbers[2 : 2 + count]
        search, sealed, *sides = np.split(numbers[2 + count :], np.cumsum(sizes)[:-1])
        return replace(
            self, search=search, sealed=sealed, folds=list(zip(sides[::2], sides[1::2], strict=True))
        )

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
    if (count := count_distinct(units[final])) < MIN_GROUPS:
        raise InputError(f"The rows form only {count} separate groups. An honest score takes {MIN_GROUPS}.")
    sealing, folding = np.random.default_rng(seed).spawn(2)
    share = max(sealed_rows(len(final)) / len(final), 2 / count)
    is_tied = grouped or test_rows > 0 or times is not None
    is_named = None if is_tied else last_named_folds(cv, final if places is None else places, share)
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
    wanted = min(wanted, max_folds or wanted)
    is_forward = times is not None
    strata = _strata(y[search], classes, units[search], grouped)
    if cv is not None:
        rows = search if times is None else search[np.argsort(times[search], kind="stable")]
        if is_count(cv) and not is_forward:
            part = deal(units[search], strata, cv, folding)
            folds = [(search[part != each], search[part == each]) for each in range(cv)]
        else:
            folds = folds_of(cv, rows, y, units if grouped else None, places, seed)
            _require_no_leak(folds, units if grouped else None, times)
        words = f"{len(folds)}, as cv says"
        return Splits(search, sealed, final, folds, units, words, times, is_named is not None, grouped)
    if times is None:
        folds, words = _random_folds(search, units[search], strata, wanted, folding, is_binary=classes == 2)
        return Splits(search, sealed, final, folds, units, words, is_grouped=grouped)
    cuts = [*_cuts(times[search], 1 - np.arange(min(wanted, 4), 0, -1) / 8), np.inf]
    folds = [
        apart(search[times[search] < start], search[(times[search] >= start) & (times[search] < end)], units)
        for start, end in itertools.pairwise(cuts)
    ]
    return Splits(
        search, sealed, final, folds, units, f"{len(folds)} forward in time", times, is_grouped=grouped
    )


def _require_no_leak(folds: list[Fold], groups: np.ndarray | None, times: np.ndarray | None) -> None:
    if groups is not None and any(len(apart(*fold, groups)[0]) < len(fold[0]) for fold in folds):
        raise InputError("cv parts the rows of a group. Use a splitter of groups, such as GroupKFold.")
    if times is not None and any(times[a].max() > times[b].min() for a, b in folds if len(a) and len(b)):
        raise InputError("cv trains on later rows than it scores. Use TimeSeriesSplit, or no order_by.")


def _why_too_few(sealed: int, grouped: bool, ordered: bool, has_test: bool) -> str:
    if not sealed:
        return (
            "Nothing can be sealed: no class occurs in more than two separate rows or groups. "
            "Check that it is the right target, or merge its rare classes."
        )
    if has_test:
        shared, remedy = (" or group", ", or leave out --group") if grouped else ("", "")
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
    return min(0.2 * rows, 1000 + 0.1 * rows, _MAX_HELD_OUT)


def _fold_count(rows: int, width: int) -> int:
    """Many for small tables, where chance decides most; few for large ones, where a fit is dear."""
    if rows < 1000:
        return 3 * _FOLDS if rows < 300 else 2 * _FOLDS
    if rows * width > 1_500_000 or rows > 50_000:
        return 1
    return 2 if rows > 9000 or rows * width > 500_000 else 3 if rows > 6000 else _FOLDS


def _strata(y: np.ndarray, classes: int, units: np.ndarray, grouped: bool) -> np.ndarray:
    if classes and grouped:
        # A group that holds several classes has no stratum of its own.
        _, first, unit = np.unique(units, return_index=True, return_inverse=True)
        return np.zeros(len(y), int) if (y[first][unit] != y).mean() > 0.2 else y
    return y if classes else np.zeros(len(y), int)


def _random_folds(
    rows: np.ndarray,
    units: np.ndarray,
    strata: np.ndarray,
    wanted: int,
    rng: np.random.Generator,
    *,
    is_binary: bool,
) -> tuple[list[Fold], str]:
    sizes = np.bincount(strata[np.unique(units, return_index=True)[1]])
    parts = min(max(_FOLDS, len(rows) // _MAX_HELD_OUT), sizes.sum())
    if is_binary:
        parts = max(min(parts, sizes[sizes > 0].min()), 2)  # Every fold should hold both classes.
    repeats = -(-wanted // _FOLDS)
    dealt = [deal(units, strata, parts, rng) for _ in range(repeats)]
    scored = itertools.islice(itertools.product(dealt, range(parts)), wanted)
    folds = [(rows[part != each], rows[part == each]) for part, each in scored]
    if repeats > 1:
        return folds[: repeats * parts], f"{parts}, repeated {repeats} times"
    return folds, str(parts) if len(folds) == parts else f"{len(folds)} of {parts}"


def _cuts(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    if not len(cuts := time_cuts(times, shares)):
        raise SplitError("The --order-by column has too few distinct values to tell earlier rows from later.")
    return cuts
