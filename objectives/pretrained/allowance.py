"""Which embedders a run can afford before its search begins."""

import math
import time
from collections.abc import Sequence

from ..preparation import Preparation
from .backbone import PINNED
from .corpus import Corpus
from .embedder import Embedder

FIRST_SHARE = 0.5
"""The share of the budget within which the first embedder must be done."""
FURTHER_SHARE = 0.3
"""The share of the budget within which any other embedder must be done."""
_USUAL_CORES = 2
_FASTEST_PACE = 0.7
"""No CPU does an embedder's work in much less than this part of the usual time."""


class Allowance:
    """Judges whether an embedder can encode a corpus within a share of the budget.

    Under a time limit, this machine's speed counts, and what is cached costs nothing. Without a limit the
    study must be repeatable, so the allowance is the `usual_budget` on a usual machine.
    """

    def __init__(self, preparation: Preparation, usual_budget: float) -> None:
        self._preparation = preparation
        self._is_timed = math.isfinite(preparation.seconds)
        self.budget = preparation.seconds if self._is_timed else usual_budget
        self._paces: dict[str, float] = {}
        self._work_done = 0.0

    def first_within(self, share: float, corpus: Corpus, embedders: Sequence[Embedder]) -> Embedder | None:
        """The first embedder that would be done within that share of the budget."""
        for embedder in embedders:
            if self._fits(share, corpus, embedder):
                return embedder
        return None

    def encode(self, corpus: Corpus, embedder: Embedder) -> None:
        embedder.load(self._preparation)
        corpus.vectors(embedder, self._preparation)
        self._work_done += corpus.work(embedder)

    def seconds_on_a_core(self, corpus: Corpus, embedder: Embedder, work: float) -> float:
        """The time that `work` takes. A GPU is always timed, since no two are alike."""
        if not self._is_timed and corpus.device == "cpu":
            return work
        return work * self._pace(corpus, embedder)

    def _pace(self, corpus: Corpus, embedder: Embedder) -> float:
        """The seconds that a unit of work takes on one core here. It is timed once for each kind."""
        if embedder.kind not in self._paces:
            embedder.load(self._preparation)
            items = corpus.sample(embedder.batch_size // 2)
            seconds = []
            for _ in range(2):  # The first time includes setting up.
                started = time.perf_counter()
                embedder.vectors(items, device=corpus.device)
                seconds.append(time.perf_counter() - started)
            self._paces[embedder.kind] = min(seconds) / sum(map(embedder.work, items))
        return self._paces[embedder.kind]

    def may_fit(self, share: float, corpus: Corpus, embedder: Embedder) -> bool:
        """Whether the embedder would fit on a fast machine. Unlike timing, this needs no download."""
        if not self._is_timed:
            total_work = self._work_done + corpus.work(embedder)
            return total_work / _USUAL_CORES <= share * self.budget
        work = self._work_a_core(corpus, embedder)
        if corpus.device != "cpu" or not work:
            return True
        return _FASTEST_PACE * work <= self._seconds_left(share)

    def share_of(self, corpus: Corpus, embedder: Embedder) -> float:
        """The part of the budget that encoding the corpus would take."""
        if not self._is_timed:
            return corpus.work(embedder) / _USUAL_CORES / self.budget
        work = self._work_a_core(corpus, embedder)
        if not work:
            return 0.0
        return self._pace(corpus, embedder) * work / self.budget

    def _fits(self, share: float, corpus: Corpus, embedder: Embedder) -> bool:
        if embedder.backbone.name not in PINNED:
            embedder.load(self._preparation)  # Its work goes by its size.
        if not self.may_fit(share, corpus, embedder):
            return False
        if not self._is_timed:
            return True
        needed = self.share_of(corpus, embedder)
        return not needed or needed * self.budget <= self._seconds_left(share)

    def _work_a_core(self, corpus: Corpus, embedder: Embedder) -> float:
        cores = self._preparation.cores if corpus.device == "cpu" else 1
        return corpus.work(embedder) * corpus.share_to_encode(embedder) / cores

    def _seconds_left(self, share: float) -> float:
        return share * self.budget - self._preparation.seconds_used
