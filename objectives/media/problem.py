"""Labelled clips or images. A subclass finds and decodes them."""

import hashlib
import importlib.util
import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ...algorithms.statistics.splitting import joined_units
from ..contender import Run
from ..errors import InputError, require_extra
from ..families.cnn import CNN
from ..families.finetune import FineTune
from ..findings import Listing
from ..formatting import listed
from ..media_files.folders import Found, digest_of, in_natural_order, read_each
from ..preparation import Preparation
from ..pretrained.allowance import Allowance
from ..pretrained.backbone import Backbone, Unreachable
from ..pretrained.corpus import Corpus
from ..pretrained.embedder import Embedder, bytes_of
from ..settings import path_of
from ..space import Choice, Params, Space
from ..supervised.family import Family
from ..supervised.known_groups import KnownGroups
from ..supervised.member import Member
from ..supervised.problem import PRETRAINED, Supervised
from ..supervised.rows import Features
from ..supervised.settings import NO_BACKBONE
from ..supervised.splits import MIN_ROWS, make_splits
from ..supervised.target import Target
from .cache import FeatureCache
from .encoders import Encoders, Options, beats_plain_features
from .families import PREFIX, is_pretrained, on_vectors, with_network
from .grouping import choose_group, groups_of
from .model import Encoder, MediaModel
from .settings import MediaSettings

_MISTAKES_SHOWN = 12
_LUCKY_ROWS = 2.5
_MIN_ROWS_FOR_MLP = 3000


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
    embedder_class: ClassVar[type[Embedder]]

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
        copies = pd.factorize(np.array([digest_of(each).hex() for each in decoded.contents], object))[0]
        if (distinct := copies.max() + 1) < MIN_ROWS:
            raise InputError(f"There are only {distinct} different {word}. A study takes {MIN_ROWS}.")
        file_digests = list(
            read_each(found, digest_of) if found.arrays is None else map(digest_of, found.arrays)
        )
        self._found = found
        self.encoders = Encoders(Corpus(self.items(), file_digests, word), self.embedders(None, None))
        self._plain = with_network(decoded.network)
        self._is_encoder_optional = not (settings.backbone or any(map(is_pretrained, chosen)))
        self._wanted = self._with_pretrained(chosen, settings, rows)
        if chosen_group := self._chosen_group(found, target, copies):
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
        super().__init__(
            target, splits, self.settings, self._families(), self._wanted, features=decoded.features
        )
        if self.shape.scores_labels and self.scorer.scale == "share":
            # The best of many trials is right on a few more rows by luck. A blend is chosen by its log loss.
            self.blend_bonus = _LUCKY_ROWS / len(np.unique(self.held_out))
        self._cache = FeatureCache(folds=len(splits.folds))
        self._digests = _class_digests(file_digests, target)
        self.unseen = self.unseen if groups is None else f"{word} of new groups"
        self.warnings = self._data_warnings(target, copies)
        self.notes = [f"Task: {len(target.classes)} classes, from {rows:,} {word}; {decoded.about}."]
        self.notes += found.notes
        if distinct < rows:
            self.notes.append(f"Copies, each kept on its original's side of a split: {rows - distinct:,}.")
        self.notes += [chosen_group["note"]] if chosen_group else []
        self.notes += [self.split_note(), *self.warnings]
        self._notes_on_data = self.notes

    def _chosen_group(self, found: Found, target: Target, copies: np.ndarray) -> dict[str, str] | None:
        """As the study once chose, or as the files now call for."""
        decisions = self.settings.decisions
        if not self.settings.leaves_split_open or found.test_files or found.arrays is not None:
            chosen = None
        elif decisions is None:
            chosen = choose_group(found.names, target, copies, self._plain_features)
        else:
            chosen = decisions.get("split")
        self.settings = replace(self.settings, decisions={**(decisions or {}), "split": chosen})
        return chosen

    def _plain_features(self, rows: np.ndarray) -> np.ndarray:
        inputs = self.decoded.inputs
        some = inputs[rows] if isinstance(inputs, np.ndarray) else [inputs[at] for at in rows]
        return self.decoded.encoder.encode(some, "svm", self.plain_front_end("svm")[1], lambda: None)

    def _with_pretrained(self, chosen: list[Any], settings: MediaSettings, rows: int) -> list[Any]:
        """The contenders that are wanted, before the budget and the network have their say."""
        named = [each for each in chosen if is_pretrained(each)]
        if settings.backbone == NO_BACKBONE and named:
            raise InputError(f"{named[0]} needs an encoder, so leave out --backbone none.")
        is_open = settings.models is None or "all" in chosen
        plain = [name for name, family in self._plain.items() if family.is_installed]
        chosen = [name for each in chosen for name in (plain if each == "all" else [each])]
        if named or settings.backbone not in (None, NO_BACKBONE):
            self.embedder_class.require_libraries()
        elif settings.backbone or not (is_open and self.embedder_class.is_installed()):
            return chosen
        if is_open:
            usual = ["ridge", "svm", *(["mlp"] if rows > _MIN_ROWS_FOR_MLP else [])]
            return [*(PREFIX + name for name in usual), *chosen]
        # With --backbone, the families that are named are meant to learn from it.
        twins = on_vectors()
        return chosen if named else [PREFIX + each if f"{PREFIX}{each}" in twins else each for each in chosen]

    def _families(self) -> dict[str, Family]:
        return {**self._plain, **on_vectors()}

    def prepare(self, preparation: Preparation) -> None:
        contenders, notes = self._wanted, []
        decision = (preparation.decided or {}).get(PRETRAINED)
        if decision:
            self._follow(decision, preparation)
        elif any(map(is_pretrained, contenders)):
            contenders, notes = self._choose_encoders(preparation)
            decision = self.encoders.decision() if any(map(is_pretrained, contenders)) else None
        elif self.settings.models is None and not self.settings.backbone:
            install = f'pip install ".[{self.embedder_class.extra}]"'
            notes = [
                f"Pretrained encoders are left out for want of their libraries. To add them, run: {install}"
            ]
        self._decide_encoders(decision)
        self.backbone_bytes = bytes_of(self.encoders.chosen) if decision else 0
        self.notes = [*self._notes_on_data, *notes]
        for note in notes if preparation.decided is not None else ():
            preparation.say(note)  # A resumed run does not repeat the other notes.
        self._available = self._families()
        self._set_contenders(contenders)
        if FineTune.name in self.families:
            self.encoders.to_fine_tune.load(preparation)
            self.encoders.pictures()

    def _follow(self, decision: dict[str, Any], preparation: Preparation) -> None:
        self.encoders.follow(decision)
        if self.settings.backbone != NO_BACKBONE:
            self.encoders.chosen[0].backbone.require_to_be(self.settings.backbone)
        for embedder in self.encoders.chosen:
            embedder.load(preparation)
            self.encoders.corpus.vectors(embedder, preparation)

    def _choose_encoders(self, preparation: Preparation) -> tuple[list[Any], list[str]]:
        """The contenders that can race, and a note on their encoders."""
        encoders, given = self.encoders, self.settings.backbone
        if given:
            encoders.offer(self.embedders(Backbone.named(given, preparation), preparation))
        encoders.corpus.device = self._device()
        allowance = Allowance(preparation, float(self.costs.default_budget or 0))
        search = self.rows(Features(None, []), self.splits.search)

        def is_worth_it(embedder: Embedder) -> bool:
            return beats_plain_features(embedder, encoders.corpus, search, self._plain_features, preparation)

        try:
            obstacle = encoders.choose(allowance, is_worth_it if self._is_encoder_optional else None)
        except Unreachable as error:
            if not self._is_encoder_optional:
                raise
            obstacle = str(error).rstrip(".")
        if obstacle:
            plain = [each for each in self._wanted if not is_pretrained(each)]
            return plain, [f"Pretrained encoders are left out: {obstacle}."]
        contenders = list(self._wanted)
        rows_a_trial = self.fold_rows * len(self.splits.folds)
        may_fine_tune = FineTune.name in self._families() and (
            self.settings.models is None or FineTune.name in contenders
        )
        if may_fine_tune and (math.isfinite(preparation.seconds) or encoders.corpus.device != "cpu"):
            if encoders.choose_to_fine_tune(allowance, rows_a_trial) and FineTune.name not in contenders:
                contenders.insert(sum(map(is_pretrained, contenders)), FineTune.name)
        return contenders, [f"Pretrained encoders: {', '.join(each.label for each in encoders.chosen)}."]

    def _device(self) -> str:
        from ..pretrained.networks import device_for

        if self.settings.device.startswith("cuda") and not self.decoded.network.finds_gpu(
            self.settings.device
        ):
            return "cpu"  # `validate` refuses it.
        return device_for(self.settings.device)

    @abstractmethod
    def items(self) -> Sequence[Any]:
        """What an embedder takes for each row."""

    @abstractmethod
    def embedders(self, named: Backbone | None, preparation: Preparation | None) -> Options: ...

    @abstractmethod
    def plain_front_end(self, family: str) -> tuple[Space, Params]:
        """As `front_end`, for a family that uses no pretrained encoder."""

    @abstractmethod
    def find(self) -> Found: ...

    @abstractmethod
    def decode(self, found: Found) -> Decoded: ...

    def model(self, members: list[Member], blend: Blend) -> MediaModel:
        frozen = [each.params.get("encoder") for each in members if each.family != FineTune.name]
        embedders = [each for label, each in self.encoders.by_label.items() if label in frozen]
        if any(each.family == FineTune.name for each in members):
            # The fit holds its own weights, and needs the embedder only to read the images.
            reader = self.encoders.to_fine_tune
            embedders += [] if reader.label in frozen else [reader.without_weights()]
        return self.model_class(members, blend, self.target.classes, self.decoded.encoder, embedders)

    def front_end(self, family: Family) -> tuple[Space, Params]:
        if family.name == self.baseline:
            return super().front_end(family)
        if family.name == FineTune.name:
            label = self.encoders.to_fine_tune.label
            return Space({"encoder": Choice([label])}), {"encoder": label}
        return self.encoders.space() if is_pretrained(family.name) else self.plain_front_end(family.name)

    def front_end_starts(self, family: Family) -> Sequence[Params]:
        return self.encoders.starts() if family.name.startswith(PREFIX) else ()

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        if family.name == self.baseline:
            return Features(np.zeros((len(self.names), 1), np.float32), [0])
        if family.name == FineTune.name:
            return self._cache.get(family.name, self.encoders.pictures)
        key = tuple(params[name] for name in self.front_end(family)[0].ranges)
        if is_pretrained(family.name):
            features = self._cache.get(key, lambda: self.encoders.values(params, run))
            features.encoding_seconds = {params["encoder"]: self.encoders.work(params["encoder"])}
            return features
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


def _class_digests(digests: Sequence[bytes], target: Target) -> dict[str, str]:
    """Of the files as stored, so that another version of a decoder does not pass for a change of data."""
    hashes = [hashlib.sha256() for _ in target.classes]
    for digest, at in zip(digests, target.y, strict=True):
        hashes[at].update(digest)
    return {f"class {label}": each.hexdigest() for label, each in zip(target.classes, hashes, strict=True)}
