"""Which of a table's columns a pretrained encoder reads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, require_known
from ...features.file_cells import MEDIA
from ...media_files.folders import Found, read_each
from ...media_files.images import depth_of_files, read_header, read_image
from ...media_files.pixels import PixelFormat
from ...preparation import Preparation
from ...pretrained import text
from ...pretrained.allowance import FIRST_SHARE, Allowance
from ...pretrained.backbone import Backbone, Unreachable
from ...pretrained.corpus import Corpus
from ...pretrained.embedder import Embedder, embedder_class, embedders_of
from ...pretrained.images import image_embedders
from ...pretrained.sound import sound_embedders
from ...supervised.data.generators import vectors_tell_more
from ...supervised.data.rows import Rows
from ...supervised.metric.costs import pairs_in
from ...supervised.settings import NO_BACKBONE
from .cells import Cells

_PILOT_ROWS = 1500
_LATENCY_SHARE = 0.8
"""The part of the latency limit that encoders may take. The rest is for the model."""
_SAMPLE = 200
_SAMPLE_SIZE = (64, 64)
_SOUND_RATE = 16_000


def backbones_by_kind(given: str | None, columns: Sequence[Cells]) -> dict[str, str]:
    """From --backbone: such as image=NAME,text=none, or a NAME for the files if any, and else the text."""
    kinds = list(dict.fromkeys(cells.kind for cells in columns))
    if not given:
        return {}
    if given == NO_BACKBONE:
        return dict.fromkeys(kinds, NO_BACKBONE)
    if "=" in given and not Path(given).is_dir():
        pairs = pairs_in(given, "--backbone")
        for kind in pairs:
            require_known("column in this table of the type", kind, kinds)
        return {kind: _absolute_if_folder(name) for kind, name in pairs.items()}
    if not kinds:
        raise InputError(
            "--backbone is for free text and for paths of images or clips, and no column has those."
        )
    if set(MEDIA) <= set(kinds):
        raise InputError("This table has images and clips. Say which is meant, as in --backbone image=NAME.")
    return {kinds[0]: given}


def _absolute_if_folder(name: str) -> str:
    return str(Path(name).absolute()) if Path(name).is_dir() else name


def stored_embedders(decision: Mapping[str, Any], given: Mapping[str, str]) -> dict[str, Embedder]:
    """The embedders that a study began with, by column. `given` must not ask for other backbones."""
    embedders = dict(zip(decision, embedders_of(list(decision.values())), strict=True))
    for kind, name in given.items():
        backbones = [embedder.backbone for embedder in embedders.values() if embedder.kind == kind]
        if not backbones and name != NO_BACKBONE:
            raise InputError(f"This study began without the backbone {name}. Start a new one with --name.")
        for backbone in backbones:
            backbone.require_to_be(name)
    return embedders


class EncoderChoice:
    """Chooses the embedders of a new study. `notes` say why a column has none."""

    def __init__(
        self,
        search: Rows,
        given: dict[str, str],
        preparation: Preparation,
        usual_budget: float,
        latency: float,
    ) -> None:
        """`latency` is the seconds that encoding a row may take."""
        self._latency = latency
        self._search = search
        self._given = given
        self._preparation = preparation
        self._allowance = Allowance(preparation, usual_budget)
        self._backbones: dict[str, Backbone] = {}
        self.embedders: dict[str, Embedder] = {}
        self.notes: list[str] = []

    def add_all(self, columns: Sequence[Cells]) -> None:
        """Choose for the files, and then for the texts: the longest first, as likeliest to tell the most."""
        files = [cells for cells in columns if cells.kind in MEDIA]
        texts = [cells for cells in columns if cells.kind not in MEDIA]
        for done, cells in enumerate(files):
            self._add(cells, files_to_come=len(files) - done)
        for cells in sorted(texts, key=_total_length, reverse=True):
            self._add(cells, files_to_come=0)

    def _add(self, cells: Cells, files_to_come: int) -> None:
        """`files_to_come` counts the columns of files that still need their share of time, this one too."""
        given = self._given.get(cells.kind)
        if given == NO_BACKBONE or not any(cells.contents):
            return
        if given or cells.kind in MEDIA:
            embedder_class(cells.kind).require_libraries()
        elif not text.TextEmbedder.is_installed():
            return
        try:
            named = None
            if given:
                named = self._shared(Backbone.named(given, self._preparation))
            if cells.kind in MEDIA:
                embedder = self._for_files(cells, named, files_to_come)
            else:
                embedder = self._for_text(cells, named)
            if embedder:
                self._allowance.encode(cells.corpus, embedder)
                self.embedders[cells.column] = embedder
        except Unreachable as error:
            if given:
                raise
            self.notes.append(f"No pretrained encoder reads {cells.column}: {error}")

    def _for_files(self, cells: Cells, named: Backbone | None, files_to_come: int) -> Embedder:
        corpus = cells.corpus
        if cells.kind == "sound":
            best, *_ = sound_embedders(corpus.sample(_SAMPLE), named, _SOUND_RATE)
        else:
            best, *_ = image_embedders(named, **_form_of(corpus))
        options = [replace(option, backbone=self._shared(option.backbone)) for option in best]
        if named:
            options[0].load(self._preparation)  # Its work goes by its size.
        latency = _LATENCY_SHARE * self._latency / files_to_come
        options = [option for option in options if corpus.work_an_item(option) <= latency] or options[-1:]
        chosen = self._allowance.first_within(FIRST_SHARE / files_to_come, corpus, options) or options[-1]
        self._latency -= corpus.work_an_item(chosen)
        return chosen

    def _for_text(self, cells: Cells, named: Backbone | None) -> Embedder | None:
        if named:
            return text.TextEmbedder(named, text.MAX_TOKENS)
        embedder = text.TextEmbedder(Backbone.pinned(text.ENGLISH), text.MAX_TOKENS)
        if self._allowance.may_fit(FIRST_SHARE, cells.corpus, embedder):
            backbone = text.backbone_for(cells.corpus.sample(_SAMPLE), self._preparation)
            embedder = replace(embedder, backbone=self._shared(backbone))
            if self._allowance.first_within(FIRST_SHARE, cells.corpus, [embedder]):
                return embedder if self._tells_more(cells, embedder) else None
        self.notes.append(f"The time is too short for a pretrained encoder to read {cells.column}.")
        return None

    def _tells_more(self, cells: Cells, embedder: Embedder) -> bool:
        """Whether the vectors add to the other features. If not, they only make the model slow and large."""
        sample = self._search.at_most(_PILOT_ROWS)
        sampled_cells = cells.take(sample.indices)
        if all(item is None for item in sampled_cells.contents):
            return False
        _, vectors = sampled_cells.embedded(embedder, self._preparation)
        tells_more = vectors_tell_more(sample, vectors)
        if not tells_more:
            self.notes.append(
                f"On a sample, a pretrained encoder found no more in {cells.column} than its words."
            )
        return tells_more

    def _shared(self, backbone: Backbone) -> Backbone:
        return self._backbones.setdefault(backbone.revision, backbone)


def _total_length(cells: Cells) -> int:
    return sum(len(item) for item in cells.contents if item)


def _as_found(paths: Any) -> Found:
    return Found([str(path) for path in paths], paths)


def _form_of(corpus: Corpus) -> dict[str, Any]:
    """The fields of an `ImageEmbedder`. Reading the headers also finds the files that are no images."""
    headers = list(read_each(_as_found(corpus.items), read_header))
    span, bits = depth_of_files(headers)
    if bits == 8:
        return {}
    sample = corpus.sample(_SAMPLE)
    form = PixelFormat(_SAMPLE_SIZE, span, bits)
    pictures = np.array(list(read_each(_as_found(sample), lambda path: read_image(path, form))))
    return {"span": span, "bits": bits, "levels": (float(pictures.min()), float(pictures.max()))}
