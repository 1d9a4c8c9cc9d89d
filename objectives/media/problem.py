"""Labelled clips or images. A subclass reads them, and says how each family sees them."""

import hashlib
import importlib.util
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.statistics.splitting import joined_units
from ..contender import Run
from ..errors import InputError, require_extra
from ..families.cnn import CNN
from ..findings import Listing
from ..settings import path_of
from ..space import Params
from ..supervised.family import Family
from ..supervised.problem import Supervised
from ..supervised.rows import Features
from ..supervised.splits import MIN_GROUPS, MIN_ROWS, make_splits
from ..supervised.target import Target
from .cache import FeatureCache
from .folders import Found, in_natural_order, read_each
from .settings import MediaSettings

_MISTAKES_SHOWN = 12


@dataclass(frozen=True)
class Labelled:
    names: Sequence[str]
    target: Target
    contents: Sequence[np.ndarray] | np.ndarray
    """As decoded, so that one sound or picture is known in any file format."""
    digests: Sequence[bytes]
    """As stored, so that another version of a decoder does not pass for a change of data."""
    notes: Sequence[str]
    test_rows: int = 0
    """How many, the last ones, were given as a test set."""


def target_of(name: str, labels: Sequence[Any]) -> Target:
    classes = sorted(set(labels), key=lambda each: in_natural_order(each) if isinstance(each, str) else each)
    place = {label: at for at, label in enumerate(classes)}
    return Target(name, np.array([place[label] for label in labels]), classes)


def file_digests(found: Found) -> list[bytes]:
    def digest(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return list(read_each(found, digest))


def array_digests(arrays: Iterable[np.ndarray]) -> list[bytes]:
    return [hashlib.sha256(each.tobytes()).digest() for each in arrays]


def has_torch() -> bool:
    """Without importing it, which takes a second or two."""
    with suppress(ImportError):
        return importlib.util.find_spec("torch") is not None
    return False


class Media(Supervised):
    may_screen = False

    settings: MediaSettings

    def __init__(self, data: Any, settings: MediaSettings, *, usual: Sequence[str]) -> None:
        """Checks what it can before the slow reading. `usual` are the contenders by default."""
        models = usual if settings.models is None else settings.models
        self._chosen = [models] if isinstance(models, str) else list(models)
        is_implied = settings.costs is not None or settings.min_precision is not None
        self.settings = settings if settings.metric or is_implied else replace(settings, metric="accuracy")
        self._path = path = path_of(data)
        self.name = (path and (path.stem if path.is_file() else path.name).strip()) or self.kind
        self._pattern = None if settings.group is None else re.compile(settings.group)
        if {CNN.name, "all"} & set(self._chosen) and not has_torch():
            require_extra("torch", "images")

    def _set_up(self, data: Labelled, available: Mapping[str, Family], *, features: int, about: str) -> None:
        target, settings, word = data.target, self.settings, self.row_word
        self.names, rows = data.names, len(target.y)
        copies = pd.factorize(np.array([each.hex() for each in array_digests(data.contents)], object))[0]
        units = copies if self._pattern is None else joined_units(copies, self._groups(self._pattern))
        if (distinct := copies.max() + 1) < MIN_ROWS:
            raise InputError(
                f"There are only {distinct} different {word}. Sealing some and folding the rest takes "
                f"{MIN_ROWS}."
            )
        # A network is dear to fit, and all contenders share the folds.
        folds = 5 if rows <= 500 else 3 if rows <= 1200 else 2 if rows <= 2500 else 1
        splits = make_splits(
            target.y,
            classes=len(target.classes),
            units=units,
            seed=settings.split_seed,
            grouped=self._pattern is not None,
            test_rows=data.test_rows,
            most_folds=folds,
        )
        super().__init__(
            target,
            splits,
            available=available,
            chosen=self._chosen,
            settings=settings,
            features=features,
        )
        self._cache = FeatureCache(folds=len(self.splits.folds))
        self._digests = {
            f"class {label}": hashlib.sha256(
                b"".join(data.digests[row] for row in np.flatnonzero(target.y == at).tolist())
            ).hexdigest()
            for at, label in enumerate(target.classes)
        }
        self.unseen = f"new {word}" if self._pattern is None else f"{word} of new groups"
        self.warnings = self._doubts(target, copies)
        self.notes = [f"Task: {len(target.classes)} classes, from {rows:,} {word}; {about}.", *data.notes]
        if distinct < rows:
            self.notes.append(f"Copies, each kept on its original's side of a split: {rows - distinct:,}.")
        self.notes += [self.split_note(), *self.warnings]

    @abstractmethod
    def view(self, family: Family, params: Params) -> tuple[Any, Callable[[Run], np.ndarray]]:
        """A key for the features that these settings ask for, and the way to make them."""

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:  # noqa: B008
        if family.name == self.baseline:
            return Features(np.zeros((len(self.names), 1), np.float32), [0])
        key, make = self.view(family, params)
        return self._cache.get(key, lambda: make(run))

    def worst_mistakes(self, sealed_outputs: np.ndarray) -> np.ndarray:
        """Places among the sealed rows, those whose own class got the least probability first."""
        y = self.target.y[self.splits.sealed]
        order = np.argsort(sealed_outputs[np.arange(len(y)), y], kind="stable")
        return order[(sealed_outputs.argmax(axis=1) != y)[order]][:_MISTAKES_SHOWN]

    def mistakes(self, sealed_outputs: np.ndarray) -> Listing:
        worst, classes = self.worst_mistakes(sealed_outputs), self.target.classes
        return Listing(
            title=f"Sealed {self.row_word} that the winner got most wrong",
            note="Some may be in the wrong class." if len(worst) else "It got none wrong.",
            section="The worst mistakes",
            raw_rows=True,
            columns=["file", "class", "predicted", "with probability"],
            rows=[
                [self.names[row], str(classes[self.target.y[row]]), str(classes[each.argmax()]), each.max()]
                for row, each in zip(self.splits.sealed[worst], sealed_outputs[worst], strict=True)
            ],
        )

    def fingerprints(self) -> dict[str, Any]:
        return {"data": self._digests} | super().fingerprints()

    def _enlist(self, chosen: Sequence[str | Family]) -> None:
        super()._enlist(chosen)
        for contender in self.contenders.values():
            # A trial's share of the time has to cover its features too.
            contender.time_share = max(contender.time_share, CNN.time_share)

    def _groups(self, pattern: re.Pattern[str]) -> np.ndarray:
        groups = []
        for name in self.names:
            match = pattern.search(name.rpartition("/")[2])
            if not match or not (group := match[min(pattern.groups, 1)]):
                raise InputError(
                    f"--group '{pattern.pattern}' finds no group in the name of {name!r}. "
                    "For names such as 7_voice3_12.wav, '_(voice[0-9])_' finds voice3."
                )
            groups.append(group)
        codes, distinct = pd.factorize(np.array(groups, object))
        if len(distinct) < MIN_GROUPS:
            raise InputError(
                f"--group '{pattern.pattern}' finds only {', '.join(map(repr, distinct))}. "
                f"An honest score takes {MIN_GROUPS} groups."
            )
        return codes

    def _doubts(self, target: Target, copies: np.ndarray) -> list[str]:
        y, classes = target.y, target.classes
        doubts = []
        first = np.unique(copies, return_index=True)[1][copies]
        if len(torn := np.flatnonzero(y[first] != y)):
            doubts.append(
                f"Identical {self.row_word} are in different classes, such as "
                f"{self.names[int(first[torn[0]])]!r} and {self.names[torn[0]]!r}; {len(torn):,} in all."
            )
        if len(absent := np.setdiff1d(y, y[self.splits.sealed])):
            shown = ", ".join(repr(classes[at]) for at in absent[:5]) + (", ..." if len(absent) > 5 else "")
            doubts.append(f"The sealed {self.row_word} hold none of {shown}, so the score leaves that out.")
        return doubts
