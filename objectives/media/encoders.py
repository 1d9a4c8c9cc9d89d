"""The pretrained encoders of a study of images or clips: which it can afford, and their vectors."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..contender import Run
from ..families.finetune import PASSES_A_FIT
from ..preparation import Preparation
from ..pretrained.allowance import FIRST_SHARE, FURTHER_SHARE, Allowance
from ..pretrained.backbone import Unreachable
from ..pretrained.corpus import Corpus
from ..pretrained.embedder import Embedder, embedders_of, joined
from ..space import Choice, Params, Space
from ..supervised.rows import Rows

Options = Sequence[Sequence[Embedder]]
"""Rows of alternatives, the best first. The first row matters most, and the others add variety."""

_TRIFLING_SHARE = 0.15
"""Of the budget. An encoder that takes more must first show on a sample that it is worth it."""
_LAST_RESORT_SHARE = 0.75
_PILOT_ROWS, _PILOT_ROWS_A_CLASS = 300, 8
_CLEAR_GAIN = 0.75
"""The encoder's errors on the sample, as a part of those of the plain features."""
_FINETUNE_SHARE = 0.25
_MAX_PICTURE_BYTES = 2**30


class Encoders:
    """Until `choose` or `follow` is called, the best of each row is on offer and encodes when first needed."""

    def __init__(self, corpus: Corpus, options: Options) -> None:
        self.corpus = corpus
        self.offer(options)
        self._works: dict[str, float] = {}
        self._pictures: dict[str, np.ndarray] = {}

    def offer(self, options: Options) -> None:
        self._options = options
        self.by_label = {each.label: each for row in options for each in row}
        self.chosen = list(dict.fromkeys(row[0] for row in options))
        self.to_fine_tune = options[-1][-1]

    def decision(self) -> dict[str, Any]:
        return {"chosen": [each.spec() for each in self.chosen], "to fine-tune": self.to_fine_tune.spec()}

    def follow(self, decision: dict[str, Any]) -> None:
        *self.chosen, self.to_fine_tune = embedders_of([*decision["chosen"], decision["to fine-tune"]])
        self.by_label |= {each.label: each for each in [self.to_fine_tune, *self.chosen]}

    def choose(self, allowance: Allowance, is_worth_it: Callable[[Embedder], bool] | None) -> str | None:
        """Encode what the budget allows, or else say why not. Without `is_worth_it`, one is a must."""
        best, *others = self._options
        first = allowance.first_within(FIRST_SHARE, self.corpus, best)
        if is_worth_it:
            first = first or allowance.first_within(_LAST_RESORT_SHARE, self.corpus, best[-1:])
            if not first:
                return f"the time is too short to encode the {self.corpus.word}"
            quickest = [each for each in best if each.backbone is first.backbone][-1]
            if not allowance.first_within(_TRIFLING_SHARE, self.corpus, [first]) and not is_worth_it(
                quickest
            ):
                return "on a sample they did little better than the plain features"
        self.chosen = [first or best[-1]]
        allowance.encode(self.corpus, self.chosen[0])
        for row in others:
            try:
                further = allowance.first_within(FURTHER_SHARE, self.corpus, row)
                if further and further not in self.chosen:
                    allowance.encode(self.corpus, further)
                    self.chosen.append(further)
            except Unreachable:
                continue  # It would only have added variety.
        self.to_fine_tune = [each for each in best if each.backbone is self.chosen[0].backbone][-1]
        return None

    def choose_to_fine_tune(self, allowance: Allowance, rows_a_trial: float) -> bool:
        """The largest size of the first backbone whose default trial suits the budget, if there is one."""
        for each in self._options[0]:
            if each.backbone is not self.chosen[0].backbone:
                continue
            work = rows_a_trial * PASSES_A_FIT * each.work(None)
            is_in_time = allowance.pace(self.corpus, each) * work <= _FINETUNE_SHARE * allowance.budget
            if is_in_time and 3 * each.size**2 * len(self.corpus.items) <= _MAX_PICTURE_BYTES:
                self.to_fine_tune = each
                return True
        return False

    def space(self) -> tuple[Space, Params]:
        """The parameters that pick a family's vectors, and their defaults."""
        choices = {
            "encoder": [each.label for each in self.chosen],
            "layer": ["last", "middle"],
            "pooling": ["mean", "max", "mean_max"],
        }
        space = Space({name: Choice(each) for name, each in choices.items()})
        return space, {name: each[0] for name, each in choices.items()}

    def starts(self) -> list[Params]:
        """The last layer suits what the backbone was trained on, and the middle one what is unlike that."""
        unlike = {"layer": "middle", "pooling": "mean_max"}
        others = [{"encoder": each.label} | more for each in self.chosen[1:2] for more in ({}, unlike)]
        return [unlike, *others]

    def values(self, params: Params, run: Run) -> np.ndarray:
        def check_time(done: int) -> None:
            run.check_time()

        preparation = Preparation(cores=run.threads, bar=lambda *_: nullcontext(check_time))
        vectors = self.corpus.vectors(self.by_label[params["encoder"]], preparation)
        return joined(vectors, params["layer"], params["pooling"])

    def work(self, label: str) -> float:
        """For one item."""
        if label not in self._works:
            self._works[label] = self.corpus.work(self.by_label[label]) / len(self.corpus)
        return self._works[label]

    def pictures(self) -> np.ndarray:
        embedder: Any = self.to_fine_tune
        if embedder.label not in self._pictures:
            self._pictures = {embedder.label: np.ascontiguousarray(embedder.pictures(self.corpus.items))}
        return self._pictures[embedder.label]


def beats_plain_features(
    embedder: Embedder,
    corpus: Corpus,
    search: Rows,
    plain_features: Callable[[np.ndarray], np.ndarray],
    preparation: Preparation,
) -> bool:
    """Whether a kernel machine on a sample errs clearly less with the vectors."""
    from sklearn.svm import SVC

    sample = search.at_most(max(_PILOT_ROWS, _PILOT_ROWS_A_CLASS * search.shape.classes))
    parts = np.random.default_rng(0).permutation(len(sample)) % 4

    def errors(values: np.ndarray) -> int:
        deviation = values.std(axis=0)
        values = (values - values.mean(axis=0)) / (deviation + deviation.mean() + 1e-9)
        count = 0
        for is_held_out in (parts == part for part in range(4)):
            if np.ptp(sample.y[~is_held_out]):
                machine = SVC(C=10).fit(values[~is_held_out], sample.y[~is_held_out])
                count += int(np.sum(machine.predict(values[is_held_out]) != sample.y[is_held_out]))
        return count

    vectors = corpus.part(sample.indices).vectors(embedder, preparation)
    least = min(errors(joined(vectors, layer, "mean")) for layer in ("last", "middle"))
    return least <= _CLEAR_GAIN * errors(plain_features(sample.indices))
