"""Labelled clips or images. A subclass finds and decodes them."""

import hashlib
import importlib.util
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ...algorithms.statistics.splitting import joined_units
from ..contender import Run
from ..errors import InputError, require_extra
from ..families.cnn import CNN
from ..findings import Listing
from ..formatting import listed
from ..settings import path_of
from ..space import Params
from ..supervised.family import Family
from ..supervised.known_groups import KnownGroups
from ..supervised.member import Member
from ..supervised.problem import Supervised
from ..supervised.rows import Features
from ..supervised.splits import MIN_ROWS, make_splits
from ..supervised.target import Target
from .cache import FeatureCache
from .families import with_network
from .folders import Found, in_natural_order, read_each
from .grouping import choose_group, groups_of
from .model import Encoder, MediaModel
from .settings import MediaSettings

_MISTAKES_SHOWN = 12


@dataclass(frozen=True)
class Decoded:
    encoder: Encoder
    inputs: Any
    """What the encoder takes."""
    contents: Sequence[np.ndarray] | np.ndarray
    """By these, one sound or picture is known in any file format."""
    network: CNN
    features: int
    """About how many the other families get."""
    about: str


def has_torch() -> bool:
    """Without importing it, which takes a second or two."""
    with suppress(ImportError):
        return importlib.util.find_spec("torch") is not None
    return False


class Media(Supervised):
    may_screen = False
    stand_in = "ridge"
    model_class: ClassVar[type[MediaModel]]

    def __init__(self, source: Any, settings: MediaSettings, *, usual: Sequence[str]) -> None:
        """Checks what it can before the slow decoding. `usual` are the contenders by default."""
        models = usual if settings.models is None else settings.models
        chosen, word = [models] if isinstance(models, str) else list(models), self.row_word
        if {CNN.name, "all"} & set(chosen) and not has_torch():
            require_extra("torch", "images")
        is_implied = settings.costs is not None or settings.min_precision is not None
        self.settings = settings if settings.metric or is_implied else replace(settings, metric="accuracy")
        path = path_of(source)
        self.name = (path and (path.stem if path.is_file() else path.name).strip()) or self.kind
        found = self.find()
        target, self.names, rows = _target(self.name, found.labels), found.names, len(found.names)
        groups = None if settings.group is None else groups_of(settings.group, found.names)

        self.decoded = decoded = self.decode(found)
        copies = pd.factorize(np.array([_digest(each).hex() for each in decoded.contents], object))[0]
        if (distinct := copies.max() + 1) < MIN_ROWS:
            raise InputError(f"There are only {distinct} different {word}. A study takes {MIN_ROWS}.")
        available = with_network(decoded.network)
        if chosen_group := self._chosen_group(found, target, copies, available["svm"]):
            groups = groups_of(chosen_group["pattern"], found.names)
            self.known = KnownGroups(copies)
        # A network is dear to fit, and all contenders share the folds.
        folds = 5 if rows <= 500 else 3 if rows <= 1200 else 2 if rows <= 2500 else 1
        splits = make_splits(
            target.y,
            classes=len(target.classes),
            units=copies if groups is None else joined_units(copies, groups),
            seed=settings.split_seed,
            grouped=groups is not None,
            test_rows=found.test_files,
            max_folds=folds,
            decisions=settings.decisions,
        )
        super().__init__(target, splits, self.settings, available, chosen, features=decoded.features)
        self._cache, self._digests = FeatureCache(folds=len(splits.folds)), _class_digests(found, target)
        self.unseen = self.unseen if groups is None else f"{word} of new groups"
        self.warnings = self._data_warnings(target, copies)
        self.notes = [f"Task: {len(target.classes)} classes, from {rows:,} {word}; {decoded.about}."]
        self.notes += found.notes
        if distinct < rows:
            self.notes.append(f"Copies, each kept on its original's side of a split: {rows - distinct:,}.")
        self.notes += [chosen_group["note"]] if chosen_group else []
        self.notes += [self.split_note(), *self.warnings]

    def _chosen_group(
        self, found: Found, target: Target, copies: np.ndarray, family: Family
    ) -> dict[str, str] | None:
        """As the study once chose, or as the files now call for. `family` says which features to try."""
        decisions, inputs = self.settings.decisions, self.decoded.inputs

        def encode(rows: np.ndarray) -> np.ndarray:
            some = inputs[rows] if isinstance(inputs, np.ndarray) else [inputs[at] for at in rows]
            return self.decoded.encoder.encode(some, family.name, self.front_end(family)[1], lambda: None)

        if not self.settings.leaves_split_open or found.test_files or found.arrays is not None:
            chosen = None
        elif decisions is None:
            chosen = choose_group(found.names, target, copies, encode)
        else:
            chosen = decisions.get("split")
        self.settings = replace(self.settings, decisions={**(decisions or {}), "split": chosen})
        return chosen

    @abstractmethod
    def find(self) -> Found: ...

    @abstractmethod
    def decode(self, found: Found) -> Decoded: ...

    def model(self, members: list[Member], blend: Blend) -> MediaModel:
        return self.model_class(members, blend, self.target.classes, self.decoded.encoder)

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        if family.name == self.baseline:
            return Features(np.zeros((len(self.names), 1), np.float32), [0])
        key = tuple(params[name] for name in self.front_end(family)[0].ranges)
        encoder, inputs = self.decoded.encoder, self.decoded.inputs
        return self._cache.get(key, lambda: encoder.encode(inputs, family.name, params, run.check_time))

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

    def _data_warnings(self, target: Target, copies: np.ndarray) -> list[str]:
        y, classes = target.y, target.classes
        warnings = []
        first = np.unique(copies, return_index=True)[1][copies]
        if len(conflicts := np.flatnonzero(y[first] != y)):
            original, copy = self.names[int(first[conflicts[0]])], self.names[conflicts[0]]
            warnings.append(
                f"Identical {self.row_word} are in different classes, such as {original!r} and {copy!r}; "
                f"{len(conflicts):,} in all."
            )
        if len(absent := np.setdiff1d(y, y[self.splits.sealed])):
            shown = listed([repr(classes[at]) for at in absent], limit=5)
            warnings.append(f"The sealed {self.row_word} hold none of {shown}, so the score leaves that out.")
        return warnings


def _target(name: str, labels: Sequence[Any]) -> Target:
    classes = sorted(set(labels), key=lambda each: in_natural_order(each) if isinstance(each, str) else each)
    place = {label: at for at, label in enumerate(classes)}
    return Target(name, np.array([place[label] for label in labels]), classes)


def _class_digests(found: Found, target: Target) -> dict[str, str]:
    """Of the files as stored, so that another version of a decoder does not pass for a change of data."""
    digests = read_each(found, _digest) if found.arrays is None else map(_digest, found.arrays)
    hashes = [hashlib.sha256() for _ in target.classes]
    for digest, at in zip(digests, target.y, strict=True):
        hashes[at].update(digest)
    return {f"class {label}": each.hexdigest() for label, each in zip(target.classes, hashes, strict=True)}


def _digest(content: Path | np.ndarray) -> bytes:
    return hashlib.sha256(content.read_bytes() if isinstance(content, Path) else content.tobytes()).digest()
