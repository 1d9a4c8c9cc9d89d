"""The pretrained encoders of a study of images or clips: which it can afford, and their vectors."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from ..contender import Run
from ..families.finetune import PASSES_A_FIT, FineTune
from ..preparation import Preparation
from ..pretrained.allowance import FIRST_SHARE, FURTHER_SHARE, Allowance
from ..pretrained.backbone import Unreachable
from ..pretrained.corpus import Corpus
from ..pretrained.embedder import Embedder, embedders_of, joined
from ..space import Choice, Params, Space
from ..supervised.fitted.member import Member
from ..supervised.settings import NO_BACKBONE

Options = Sequence[Sequence[Embedder]]
"""Rows of alternatives, the best first. The first row matters most, and the others add variety."""

_TRIFLING_SHARE = 0.25
"""An encoder that takes more of the budget than this must first show on a sample that it is worth it."""
_LAST_RESORT_SHARE = 0.75
_FINETUNE_SHARE = 0.25
_MAX_PICTURE_BYTES = 2**30


class NotWorthIt(Exception):
    """Why no encoder races."""


class Encoders:
    """A study's embedders, and the vectors that they give.

    Before `choose` or `follow`, the best of each row of options is on offer, and encodes when first needed.
    """

    def __init__(self, corpus: Corpus, options: Options) -> None:
        self.corpus = corpus
        self.chosen = list(dict.fromkeys(row[0] for row in options))
        self._options = options
        self.to_fine_tune = self._sizes_of(self.chosen[0])[-1]
        self._by_label = {embedder.label: embedder for row in options for embedder in row}
        self._works: dict[str, float] = {}
        self._pictures: dict[str, np.ndarray] = {}

    def decision(self) -> dict[str, Any]:
        """The choice, as a study stores it."""
        chosen = [embedder.spec() for embedder in self.chosen]
        return {"chosen": chosen, "to fine-tune": self.to_fine_tune.spec()}

    def follow(self, decision: dict[str, Any]) -> None:
        """Take the embedders of a stored `decision`."""
        *self.chosen, self.to_fine_tune = embedders_of([*decision["chosen"], decision["to fine-tune"]])
        self._by_label |= {embedder.label: embedder for embedder in [self.to_fine_tune, *self.chosen]}

    def make_ready(self, given: str | None, device: str, preparation: Preparation) -> None:
        """Load the embedders of a study that goes on, and encode. `given` is this run's --backbone."""
        if given != NO_BACKBONE:
            self.chosen[0].backbone.require_to_be(given)
        for embedder in self.chosen:
            embedder.load(preparation)
            self.use_device(device)
            self.corpus.vectors(embedder, preparation)

    def use_device(self, asked: str) -> None:
        from ..pretrained.networks import device_for, has_gpu

        device = device_for(asked)
        # A GPU that is asked for and not there is refused later, in the words that every family shares.
        self.corpus.device = device if has_gpu(device) else "cpu"

    def choose(self, allowance: Allowance, is_worth_it: Callable[[Embedder], bool] | None) -> None:
        """Encode by the best that the budget allows. Without `is_worth_it`, one encoder is a must."""
        best = self._options[0]
        first = allowance.first_within(FIRST_SHARE, self.corpus, best)
        if is_worth_it:
            first = self._worthwhile(first, allowance, is_worth_it)
        self.chosen = [first or best[-1]]
        allowance.encode(self.corpus, self.chosen[0])
        self.to_fine_tune = self._sizes_of(self.chosen[0])[-1]

    def _worthwhile(
        self, first: Embedder | None, allowance: Allowance, is_worth_it: Callable[[Embedder], bool]
    ) -> Embedder:
        """`first` if it is cheap or worth its time, and else a cheaper embedder. May raise `NotWorthIt`."""
        best = self._options[0]
        first = first or allowance.first_within(_LAST_RESORT_SHARE, self.corpus, best[-1:])
        if not first:
            raise NotWorthIt(f"To encode these {self.corpus.word}, give the same command more --time.")
        is_dear = allowance.share_of(self.corpus, first) > _TRIFLING_SHARE
        if not is_dear or is_worth_it(self._sizes_of(first)[-1]):
            return first
        for embedder in best:
            if allowance.share_of(self.corpus, embedder) <= _TRIFLING_SHARE:
                return embedder
        raise NotWorthIt("On a sample they gained too little. To race them, give more --time.")

    def add_variety(self, allowance: Allowance) -> None:
        """Encode by an embedder of each further row of options, where the budget allows."""
        for row in self._options[1:]:
            with suppress(Unreachable):  # It would only have added variety.
                further = allowance.first_within(FURTHER_SHARE, self.corpus, row)
                if further and further not in self.chosen:
                    allowance.encode(self.corpus, further)
                    self.chosen.append(further)

    def choose_to_fine_tune(self, allowance: Allowance, rows_a_trial: float) -> bool:
        """Pick the first backbone's largest size whose default trial suits the budget; False if none does."""
        for embedder in self._sizes_of(self.chosen[0]):
            work = rows_a_trial * PASSES_A_FIT * embedder.work(None)
            seconds = allowance.seconds_on_a_core(self.corpus, embedder, work)
            is_in_time = seconds <= _FINETUNE_SHARE * allowance.budget
            if is_in_time and 3 * embedder.size**2 * len(self.corpus.items) <= _MAX_PICTURE_BYTES:
                self.to_fine_tune = embedder
                return True
        return False

    def named_by(self, members: Sequence[Member]) -> list[Embedder]:
        """The embedders that a model of these members needs."""
        frozen = [member.params.get("encoder") for member in members if member.family != FineTune.name]
        embedders = [embedder for label, embedder in self._by_label.items() if label in frozen]
        if len(frozen) < len(members) and self.to_fine_tune.label not in frozen:
            embedders.append(self.to_fine_tune.without_weights())  # A fine-tuned fit holds its own.
        return embedders

    def _sizes_of(self, embedder: Embedder) -> list[Embedder]:
        """The alternatives on the embedder's backbone, the largest first."""
        return [option for option in self._options[0] if option.backbone is embedder.backbone]

    def space(self) -> tuple[Space, Params]:
        """The parameters that pick a family's vectors, and their defaults."""
        choices = {
            "encoder": [embedder.label for embedder in self.chosen],
            "layer": ["last", "middle"],
            "pooling": ["mean", "max", "mean_max"],
        }
        space = Space({name: Choice(values) for name, values in choices.items()})
        return space, {name: values[0] for name, values in choices.items()}

    def starts(self) -> list[Params]:
        """The last layer suits what the backbone was trained on, and the middle one what is unlike that."""
        unlike = {"layer": "middle", "pooling": "mean_max"}
        starts: list[Params] = [unlike]
        if len(self.chosen) > 1:
            second = {"encoder": self.chosen[1].label}
            starts += [second, second | unlike]
        return starts

    def values(self, params: Params, run: Run) -> np.ndarray:
        """The vectors that `params` pick, a row for each item."""

        def check_time(done: int) -> None:
            run.check_time()

        preparation = Preparation(cores=run.threads, bar=lambda *_: nullcontext(check_time))
        vectors = self.corpus.vectors(self._by_label[params["encoder"]], preparation)
        return joined(vectors, params["layer"], params["pooling"])

    def work(self, label: str) -> float:
        """The work that the embedder with this label does on one item."""
        if label not in self._works:
            self._works[label] = self.corpus.work_an_item(self._by_label[label])
        return self._works[label]

    def pictures(self) -> np.ndarray:
        """All items as the network to fine-tune takes them. Only the latest embedder's are kept."""
        embedder: Any = self.to_fine_tune
        if embedder.label not in self._pictures:
            self._pictures = {embedder.label: np.ascontiguousarray(embedder.pictures(self.corpus.items))}
        return self._pictures[embedder.label]
