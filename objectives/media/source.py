"""The features that clips or images give each family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..contender import Run
from ..families.finetune import FineTune
from ..space import Choice, Params, Space
from ..supervised.data.rows import Features, Shape
from ..supervised.family import Family
from ..supervised.search.source import BASELINE, FeatureSource
from .cache import FeatureCache
from .encoders import Encoders
from .families import PREFIX, is_pretrained
from .model import Encoder

_LUCKY_ROWS = 2.5
"""The rows that each merit counts for in `lucky_rows`."""


@dataclass(kw_only=True, eq=False, repr=False)
class MediaFeatures(FeatureSource):
    may_screen = False

    row_word: str = "rows"
    encoder: Encoder
    """Makes the plain features, such as spectrograms or flattened pixels."""
    inputs: Any
    """What `encoder` takes: an item for each row."""
    plain_front_end: Callable[[str], tuple[Space, Params]]
    """For a family's name, the parameters of its plain features and their defaults."""
    import_libraries: Callable[[], Any]
    """Imports what `encoder` needs, which is no part of what the features cost."""
    pretrained: Encoders
    cache: FeatureCache

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:
        if family.name == BASELINE:
            return Features(np.zeros((len(self.inputs), 1), np.float32), [0])
        if family.name == FineTune.name:
            return self.cache.get(family.name, self.pretrained.pictures)
        space, _ = self._front_end(family.name)
        key = tuple(params[name] for name in space.ranges)
        if is_pretrained(family.name):
            features = self.cache.get(key, lambda: self.pretrained.values(params, run))
            features.encoding_seconds = {params["encoder"]: self.pretrained.work(params["encoder"])}
            return features
        self.import_libraries()
        return self.cache.get(
            key, lambda: self.encoder.encode(self.inputs, family.name, params, run.check_time)
        )

    def front_end(self, family: Family, shape: Shape) -> tuple[Space, Params]:
        return self._front_end(family.name)

    def front_end_starts(self, family: Family) -> Sequence[Params]:
        if family.name.startswith(PREFIX):
            return self.pretrained.starts()
        return ()

    def lucky_rows(self, members: Sequence[tuple[str, float]]) -> float:
        """The best of many trials is right on a few more rows by luck, and then does worse on new ones.

        Within that luck, two things hold better: a blend, which is chosen by its log loss, and a pretrained
        encoder, which has met more speakers and cameras than the folds have.
        """
        total = sum(abs(weight) for _, weight in members)
        pretrained = sum(abs(weight) for name, weight in members if is_pretrained(name))
        merits = 2 * pretrained / total
        if len(members) > 1:  # A blend.
            merits += 1
        return merits * _LUCKY_ROWS

    def _front_end(self, family: str) -> tuple[Space, Params]:
        if family == BASELINE:
            return Space(), {}
        if family == FineTune.name:
            label = self.pretrained.to_fine_tune.label
            return Space({"encoder": Choice([label])}), {"encoder": label}
        if is_pretrained(family):
            return self.pretrained.space()
        return self.plain_front_end(family)
