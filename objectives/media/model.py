"""A winner on clips or images, which predicts for files a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..errors import InputError, require_known
from ..features.labels import LabelIndex
from ..media_files.folders import Found, digests_of, short_hashes
from ..model import Predictions
from ..pretrained.embedder import Embedder, joined
from ..read_options import ReadOptions
from ..supervised.fitted.member import Member
from ..supervised.fitted.model import SupervisedModel
from ..supervised.fitted.outcomes import Labelled

_MAX_FILES_ON_ONE_THREAD = 1000


@dataclass(frozen=True)
class Encoder(ABC):
    """How clips or images become plain features, at tuning and at prediction. Its fields are stored."""

    @abstractmethod
    def find(self, source: Any) -> Found: ...

    @abstractmethod
    def find_labelled(self, source: Any) -> Found: ...

    @abstractmethod
    def batches(self, found: Found) -> Iterator[Any]:
        """The decoded items, a batch at a time. Then `found` has notes on any that the model may misjudge."""

    @abstractmethod
    def encode(self, batch: Any, family: str, params: dict[str, Any], check_time: Callable[[], None]) -> Any:
        """The features that a trial of this family, with these settings, learns on."""

    @abstractmethod
    def items(self, found: Found) -> Sequence[Any]:
        """All clips or images, as an `Embedder` takes them."""


@dataclass(frozen=True)
class Batch:
    decoded: Any
    """What `Encoder.encode` takes."""
    items: Sequence[Any] = ()
    """The same clips or images, as an `Embedder` takes them."""
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    """The vectors so far, by the embedder's label, so that members share them."""


@dataclass(eq=False, repr=False)
class MediaModel(SupervisedModel):
    encoder_class: ClassVar[type[Encoder]]
    encoder: Encoder
    embedders: list[Embedder] = field(default_factory=list)
    """The embedders that the members name."""

    def values_for(self, member: Member, inputs: Batch) -> np.ndarray:
        params = member.params
        if member.family == "baseline":
            return np.zeros((len(inputs.decoded), 1))
        if "encoder" not in params:
            return self.encoder.encode(inputs.decoded, member.family, params, lambda: None)
        embedder: Any = next(embedder for embedder in self.embedders if embedder.label == params["encoder"])
        if member.family == "finetune":
            return embedder.pictures(inputs.items)
        if embedder.label not in inputs.vectors:
            inputs.vectors[embedder.label] = embedder.vectors(inputs.items, cpu_count())
        return joined(inputs.vectors[embedder.label], params["layer"], params["pooling"])

    def stream(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Iterator[Predictions]:
        """Predict a batch of files at a time, so that a large folder needs little memory.

        Args:
            source (str, Path or array): As for `predictions`.
            keep (list of str, optional): As for `predictions`.
            options (ReadOptions, optional): As for `predictions`.

        Returns:
            An iterator of `Predictions`, in the order of the files.
        """
        if others := [name for name in keep if name != "file"]:
            raise InputError(f"There is no column {others[0]!r} to keep: only file, which is always kept.")
        found = self.encoder.find(source)
        done = 0
        for outputs in self._answers_by_batch(found):
            end = done + len(outputs)
            names = pd.DataFrame({"file": found.names[done:end]}, pd.RangeIndex(done, end))
            part = self.as_predictions(outputs, names)
            yield Predictions(part.table, found.notes, end / len(found.names))
            done = end

    def labelled(self, source: Any, columns: Sequence[str], options: ReadOptions | None) -> Labelled:
        if columns:
            raise InputError("--by takes a column, which a folder lacks. Use a table with a column of paths.")
        found = self.encoder.find_labelled(source)
        y = LabelIndex(self.classes).find_all(list(found.labels))
        if (y < 0).any():
            unknown = str(found.labels[int(y.argmin())])
            require_known("class of this model named", unknown, list(map(str, self.classes)))
        hashes = short_hashes(digests_of(found))
        learnt = () if self.claim.learnt is None else self.claim.learnt
        is_learnt = np.isin(hashes, learnt)
        answers = np.vstack(list(self._answers_by_batch(found)))
        return Labelled(self.outcomes(y, answers, units=hashes), is_learnt, notes=found.notes)

    def _answers_by_batch(self, found: Found) -> Iterator[np.ndarray]:
        items = self.encoder.items(found) if self.embedders else ()
        threads = 1
        if self.embedders or len(found.names) > _MAX_FILES_ON_ONE_THREAD:
            threads = cpu_count()
        done = 0
        for decoded in self.encoder.batches(found):
            yield self.answers(Batch(decoded, items[done : done + len(decoded)]), threads)
            done += len(decoded)

    def predictions(
        self, source: Any, *, keep: Sequence[str] = (), options: ReadOptions | None = None
    ) -> Predictions:
        """Predict the class of each image or clip.

        Args:
            source (str, Path or array): A file or a folder of them. Images may also be an array, or an .npz
                file with `images`.
            keep (list of str, optional): Only "file" is allowed, and that column is always kept.
            options (ReadOptions, optional): Has no effect here, since it is for tables.

        Returns:
            A `Predictions`, whose `table` has `file`, `prediction` and `probability_LABEL`.
        """
        parts = list(self.stream(source, keep=keep, options=options))
        return Predictions(pd.concat([part.table for part in parts]), parts[-1].notes)

    def state(self) -> dict[str, Any]:
        state = super().state()
        return state.pop("encoder") | state

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        stored = {}
        for encoder_field in fields(cls.encoder_class):
            name = encoder_field.name
            if name in state:
                value = state[name]
                stored[name] = tuple(value) if isinstance(value, list) else value
        return super().from_state(state | {"encoder": cls.encoder_class(**stored)}, trust=trust)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({' + '.join(member.family for member in self.members)})"
