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
from ..supervised.search.roster import Roster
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

_FOLDS_BY_ROWS = {500: 5, 1200: 3, 2500: 2}
"""Up to so many rows, a study has at most so many folds."""
_MISTAKES_SHOWN = 12
_ABSENT_CLASSES_SHOWN = 5


@dataclass(frozen=True)
class Decoded:
    encoder: Encoder
    inputs: Any
    """What the encoder takes."""
    contents: Sequence[np.ndarray] | np.ndarray
    """Each row's samples or pixels, by which a copy is known in any file format."""
    network: CNN
    features: int
    """About how many features the families other than `network` get."""
    about: str


class Media(Supervised):
    row_word: ClassVar[str]
    """What messages call the rows."""
    _stand_in = "ridge"
    model_class: ClassVar[type[MediaModel]]
    embedder_class: ClassVar[type[Embedder]]

    def __init__(self, source: Any, settings: MediaSettings, *, usual: Sequence[str]) -> None:
        """Checks what it can before the slow decoding. `usual` are the contenders by default."""
        self._lineup = Lineup.of(settings, usual, self.embedder_class)
        word = self.row_word
        is_metric_implied = settings.costs is not None or settings.min_precision is not None
        if not settings.metric and not is_metric_implied:
            settings = replace(settings, metric="accuracy")
        self.settings = settings
        self.name = _name_of(source) or self.kind
        found = self.find()
        target = _target(self.name, found.labels)
        self.names = found.names
        rows = len(found.names)
        groups = None
        if settings.group is not None:
            groups = groups_of(settings.group, found.names)

        decoded = self.decode(found)
        self.decoded = decoded
        content_digests = [digest_of(content).hex() for content in decoded.contents]
        copies, _ = pd.factorize(np.array(content_digests, object))
        distinct = copies.max() + 1
        if distinct < MIN_ROWS:
            raise InputError(f"There are only {distinct} different {word}. A study takes {MIN_ROWS}.")
        digests = digests_of(found)
        self._plain = with_network(decoded.network)
        self.encoders = self._encoders(Corpus(self.items(found), digests, word))
        chosen_group = self._chosen_group(found, target, copies)
        if chosen_group:
            groups = groups_of(chosen_group["pattern"], found.names)
            self._known_groups = KnownGroups(copies)
        units = copies if groups is None else joined_units(copies, groups)
        splits = make_splits(
            target.y,
            classes=len(target.classes),
            units=units,
            seed=settings.split_seed,
            grouped=groups is not None,
            test_rows=found.test_files,
            max_folds=_max_folds(rows),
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
        if groups is not None:
            self.unseen = f"{word} of new groups"
        self._warnings = self._data_warnings(target, copies)
        self.notes = [f"Task: {len(target.classes)} classes, from {rows:,} {word}; {decoded.about}."]
        self.notes += found.notes
        if distinct < rows:
            self.notes.append(f"Copies, each kept on its original's side of a split: {rows - distinct:,}.")
        if chosen_group:
            self.notes.append(chosen_group["note"])
        self.notes += [self._split_note(), *self._warnings]
        self._notes_on_data = self.notes

    def _chosen_group(self, found: Found, target: Target, copies: np.ndarray) -> dict[str, str] | None:
        """The grouping by file names that the study once chose, or that the files now call for."""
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
        sample = inputs[rows] if isinstance(inputs, np.ndarray) else [inputs[row] for row in rows]
        _, defaults = self.plain_front_end("svm")
        return self.decoded.encoder.encode(sample, "svm", defaults, lambda: None)

    def _encoders(self, corpus: Corpus) -> Encoders:
        given = self.settings.backbone
        decision = (self.settings.decisions or {}).get(PRETRAINED)
        named = None
        if given not in (None, NO_BACKBONE) and not decision:
            named = Backbone.named(str(given), Preparation())
        encoders = Encoders(corpus, self.embedders(named))
        if decision:
            encoders.follow(decision)
        return encoders

    def _families(self) -> dict[str, Family]:
        return {**self._plain, **on_vectors()}

    def prepare(self, preparation: Preparation) -> None:
        """Run the pretrained encoders. A study keeps those it first raced, since its trials name them."""
        encoders = self.encoders
        notes = list(self._lineup.notes)
        contenders = self._lineup.contenders(self._plain, len(self.names))
        decision = (preparation.decided or {}).get(PRETRAINED)
        wants_encoders = any(map(is_pretrained, contenders))
        if decision or wants_encoders:
            self.roster.require_gpu(has_encoders=True)  # Before the CPU spends minutes on encoding.
        if decision:
            encoders.follow(decision)
            encoders.make_ready(self.settings.backbone, self.settings.device, preparation)
        elif wants_encoders:
            try:
                contenders = self._choose_encoders(contenders, preparation)
                decision = encoders.decision()
            except (Unreachable, NotWorthIt) as obstacle:
                if self._lineup.insists_on_encoder:
                    raise
                contenders = [contender for contender in contenders if not is_pretrained(contender)]
                notes.append(f"Pretrained encoders are left out. {obstacle}")
        if decision:
            labels = ", ".join(embedder.label for embedder in encoders.chosen)
            notes.append(f"Pretrained encoders: {labels}.")
            self._source.backbone_bytes = bytes_of(encoders.chosen)
            self._stand_in = "pretrained_ridge"
        if preparation.decided is not None and not preparation.decided.get(PRETRAINED):
            for note in notes:
                preparation.say(note)  # A study that goes on does not print its notes again.
        self.notes = [*self._notes_on_data, *notes]
        self._decide_encoders(decision)
        self._enter(Roster(self.validation, self._families(), contenders))
        if FineTune.name in self.roster.families:
            encoders.pictures()  # Here, so that the workers share them.

    def validate(self) -> None:
        self.roster.validate(has_encoders=any(map(is_pretrained, self.roster.families)))

    def _choose_encoders(self, contenders: list[Any], preparation: Preparation) -> list[Any]:
        """Choose and run the encoders. Returns the contenders, with fine-tuning if there is time for it."""
        encoders = self.encoders
        encoders.use_device(self.settings.device)
        allowance = Allowance(preparation, float(self.costs.default_budget or 0))
        search = self.validation.rows(Features(None, [], units=self.splits.units), self.splits.search)

        def is_worth_it(embedder: Embedder) -> bool:
            return beats_plain_features(embedder, encoders.corpus, search, self._plain_features, preparation)

        pilot = None if self._lineup.insists_on_encoder else is_worth_it
        encoders.choose(allowance, pilot)
        if any(is_pretrained(contender) and contender != FineTune.name for contender in contenders):
            encoders.add_variety(allowance)
        is_named = FineTune.name in contenders
        may_join = self._lineup.is_default and FineTune.name in self.roster.available
        if not (is_named or may_join):
            return contenders
        rows_a_trial = self.validation.fold_rows * len(self.splits.folds)
        has_time = encoders.choose_to_fine_tune(allowance, rows_a_trial=rows_a_trial)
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

    def _places(self) -> dict[str, Any]:
        return {"files": self.names, "learnt": self._hashes[self.splits.final]}

    def worst_mistakes(self, target: Target, sealed_outputs: np.ndarray) -> np.ndarray:
        """Places among the sealed rows, those whose own class got the least probability first."""
        y = target.y[self.splits.sealed]
        order = np.argsort(sealed_outputs[np.arange(len(y)), y], kind="stable")
        is_wrong = sealed_outputs.argmax(axis=1) != y
        return order[is_wrong[order]][:_MISTAKES_SHOWN]

    def mistakes(self, target: Target, sealed_outputs: np.ndarray) -> Listing:
        worst = self.worst_mistakes(target, sealed_outputs)
        classes = target.classes
        rows = []
        for row, probabilities in zip(self.splits.sealed[worst], sealed_outputs[worst], strict=True):
            actual = classes[target.y[row]]
            predicted = classes[probabilities.argmax()]
            rows.append([self.names[row], str(actual), str(predicted), probabilities.max()])
        note = "Some may be in the wrong class." if rows else "It got none wrong."
        return Listing(
            title=f"Sealed {self.row_word} that the winner got most wrong",
            note=note,
            section="The worst mistakes",
            raw_rows=True,
            columns=["file", "class", "predicted", "with probability"],
            rows=rows,
        )

    def fingerprints(self) -> dict[str, Any]:
        return {"data": self._digests} | super().fingerprints()

    def _data_warnings(self, target: Target, copies: np.ndarray) -> list[str]:
        y = target.y
        warnings = []
        _, first_rows = np.unique(copies, return_index=True)
        originals = first_rows[copies]
        conflicts = np.flatnonzero(y[originals] != y)
        if len(conflicts):
            original = self.names[int(originals[conflicts[0]])]
            copy = self.names[conflicts[0]]
            warnings.append(
                f"Identical {self.row_word} are in different classes, such as {original!r} and {copy!r}; "
                f"{len(conflicts):,} in all."
            )
        absent = np.setdiff1d(y, y[self.splits.sealed])
        if len(absent):
            shown = listed([repr(target.classes[code]) for code in absent], limit=_ABSENT_CLASSES_SHOWN)
            warnings.append(f"The sealed {self.row_word} hold none of {shown}, so the score leaves that out.")
        return warnings


def _name_of(source: Any) -> str:
    """The name of the folder, or of the file without its suffix; empty for arrays."""
    path = path_of(source)
    if not path:
        return ""
    name = path.stem if path.is_file() else path.name
    return name.strip()


def _max_folds(rows: int) -> int:
    """Fewer folds for more rows: a network is dear to fit, and all contenders share the folds."""
    for most_rows, folds in _FOLDS_BY_ROWS.items():
        if rows <= most_rows:
            return folds
    return 1


def _sort_key(label: Any) -> Any:
    return in_natural_order(label) if isinstance(label, str) else label


def _target(name: str, labels: Sequence[Any]) -> Target:
    classes = sorted(set(labels), key=_sort_key)
    codes = {label: code for code, label in enumerate(classes)}
    return Target(name, np.array([codes[label] for label in labels]), classes)


def _class_digests(digests: Sequence[bytes], target: Target) -> dict[str, str]:
    """A digest of each class's files as stored, so that a new decoder does not pass for a change of data."""
    hashers = [hashlib.sha256() for _ in target.classes]
    for digest, code in zip(digests, target.y, strict=True):
        hashers[code].update(digest)
    return {
        f"class {label}": hasher.hexdigest() for label, hasher in zip(target.classes, hashers, strict=True)
    }
