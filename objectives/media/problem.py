"""Labelled clips or images. A subclass finds and decodes them."""

import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...algorithms.learning.blending import Blend
from ...algorithms.statistics.splitting import joined_units
from ..errors import InputError
from ..families.cnn import CNN
from ..families.finetune import FineTune
from ..findings import Listing
from ..formatting import listed
from ..media_files.folders import Found, digest_of, digests_of, in_natural_order, short_hashes
from ..preparation import Preparation
from ..pretrained.allowance import Allowance
from ..pretrained.backbone import Backbone, Unreachable
from ..pretrained.corpus import Corpus
from ..pretrained.embedder import Embedder, bytes_of
from ..settings import path_of
from ..space import Params, Space
from ..supervised.data.rows import Features
from ..supervised.data.splits import MIN_ROWS, make_splits
from ..supervised.data.target import Target
from ..supervised.family import Family
from ..supervised.fitted.member import Member
from ..supervised.problem import PRETRAINED, Supervised
from ..supervised.settings import NO_BACKBONE
from ..supervised.verdict.known_groups import KnownGroups
from .cache import FeatureCache
from .encoders import Encoders, NotWorthIt, Options
from .families import is_pretrained, on_vectors, with_network
from .grouping import choose_group, groups_of
from .lineup import Lineup
from .model import Encoder, MediaModel
from .pilot import beats_plain_features
from .settings import MediaSettings
from .source import MediaFeatures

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


class Media(Supervised):
    row_word: ClassVar[str]
    """What messages call the rows."""
    stand_in = "ridge"
    model_class: ClassVar[type[MediaModel]]
    embedder_class: ClassVar[type[Embedder]]

    def __init__(self, source: Any, settings: MediaSettings, *, usual: Sequence[str]) -> None:
        """Checks what it can before the slow decoding. `usual` are the contenders by default."""
        self._lineup = Lineup.of(settings, usual, self.embedder_class)
        word = self.row_word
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
        digests = digests_of(found)
        self._plain = with_network(decoded.network)
        self.encoders = self._encoders(Corpus(self.items(found), digests, word))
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
        wanted = self._lineup.contenders(self._plain, rows)
        self._source = MediaFeatures(
            row_word=word,
            encoder=decoded.encoder,
            inputs=decoded.inputs,
            plain_front_end=self.plain_front_end,
            import_libraries=self.import_libraries,
            pretrained=self.encoders,
            cache=FeatureCache(folds=len(splits.folds)),
        )
        super().__init__(
            self._source, target, splits, self.settings, self._families(), wanted, features=decoded.features
        )
        self._hashes = short_hashes(digests)
        self._digests = _class_digests(digests, target)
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

    def _encoders(self, corpus: Corpus) -> Encoders:
        given, decision = self.settings.backbone, (self.settings.decisions or {}).get(PRETRAINED)
        is_named = given not in (None, NO_BACKBONE) and not decision
        encoders = Encoders(
            corpus, self.embedders(Backbone.named(str(given), Preparation()) if is_named else None)
        )
        if decision:
            encoders.follow(decision)
        return encoders

    def _families(self) -> dict[str, Family]:
        return {**self._plain, **on_vectors()}

    def prepare(self, preparation: Preparation) -> None:
        """A study keeps the encoders that it first raced, since its trials name them."""
        encoders, notes = self.encoders, list(self._lineup.notes)
        contenders = self._lineup.contenders(self._plain, len(self.names))
        decision = (preparation.decided or {}).get(PRETRAINED)
        if decision:
            encoders.follow(decision)
            encoders.make_ready(self.settings.backbone, self.settings.device, preparation)
        elif any(map(is_pretrained, contenders)):
            try:
                contenders = self._choose_encoders(contenders, preparation)
                decision = encoders.decision()
            except (Unreachable, NotWorthIt) as obstacle:
                if self._lineup.insists_on_encoder:
                    raise
                contenders = [each for each in contenders if not is_pretrained(each)]
                notes.append(f"Pretrained encoders are left out. {obstacle}")
        if decision:
            notes.append(f"Pretrained encoders: {', '.join(each.label for each in encoders.chosen)}.")
            self._source.backbone_bytes = bytes_of(encoders.chosen)
            self.stand_in = "pretrained_ridge"
        if preparation.decided is not None and not preparation.decided.get(PRETRAINED):
            for note in notes:
                preparation.say(note)  # A study that goes on does not print its notes again.
        self.notes = [*self._notes_on_data, *notes]
        self._decide_encoders(decision)
        self._available = self._families()
        self._set_contenders(contenders)
        if FineTune.name in self.families:
            encoders.pictures()  # Here, so that the workers share them.

    def _choose_encoders(self, contenders: list[Any], preparation: Preparation) -> list[Any]:
        """Returns the contenders, with fine-tuning where there is time for it."""
        encoders = self.encoders
        encoders.use_device(self.settings.device)
        allowance = Allowance(preparation, float(self.costs.default_budget or 0))
        search = self.validation.rows(Features(None, [], units=self.splits.units), self.splits.search)

        def is_worth_it(embedder: Embedder) -> bool:
            return beats_plain_features(embedder, encoders.corpus, search, self._plain_features, preparation)

        encoders.choose(allowance, None if self._lineup.insists_on_encoder else is_worth_it)
        if any(is_pretrained(each) and each != FineTune.name for each in contenders):
            encoders.add_variety(allowance)
        is_named = FineTune.name in contenders
        may_join = self._lineup.is_default and FineTune.name in self._available
        has_time = (is_named or may_join) and encoders.choose_to_fine_tune(
            allowance, rows_a_trial=self.validation.fold_rows * len(self.splits.folds)
        )
        if is_named or not has_time:
            return contenders
        frozen = sum(map(is_pretrained, contenders))
        return [*contenders[:frozen], FineTune.name, *contenders[frozen:]]

    @abstractmethod
    def items(self, found: Found) -> Sequence[Any]:
        """What an embedder takes for each row."""

    @abstractmethod
    def embedders(self, named: Backbone | None) -> Options: ...

    @abstractmethod
    def plain_front_end(self, family: str) -> tuple[Space, Params]:
        """The parameters of the features of a family that uses no pretrained encoder, and their defaults."""

    def import_libraries(self) -> None:
        """Import what the plain features need, before their making is timed."""

    @abstractmethod
    def find(self) -> Found: ...

    @abstractmethod
    def decode(self, found: Found) -> Decoded: ...

    def model(self, members: list[Member], blend: Blend) -> MediaModel:
        embedders = self.encoders.named_by(members)
        return self.model_class(members, blend, self.target.classes, self.decoded.encoder, embedders)

    def places(self) -> dict[str, Any]:
        return {"files": self.names, "learnt": self._hashes[self.splits.final]}

    def worst_mistakes(self, target: Target, sealed_outputs: np.ndarray) -> np.ndarray:
        """Places among the sealed rows, those whose own class got the least probability first."""
        y = target.y[self.splits.sealed]
        order = np.argsort(sealed_outputs[np.arange(len(y)), y], kind="stable")
        return order[(sealed_outputs.argmax(axis=1) != y)[order]][:_MISTAKES_SHOWN]

    def mistakes(self, target: Target, sealed_outputs: np.ndarray) -> Listing:
        worst = self.worst_mistakes(target, sealed_outputs)
        classes = target.classes
        return Listing(
            title=f"Sealed {self.row_word} that the winner got most wrong",
            note="Some may be in the wrong class." if len(worst) else "It got none wrong.",
            section="The worst mistakes",
            raw_rows=True,
            columns=["file", "class", "predicted", "with probability"],
            rows=[
                [self.names[row], str(classes[target.y[row]]), str(classes[each.argmax()]), each.max()]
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
