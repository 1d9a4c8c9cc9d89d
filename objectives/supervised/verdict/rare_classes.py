"""Classes that the shipped decision passes over, each with a threshold at which it is found."""

import numpy as np

from ....algorithms.statistics import thresholds
from ....algorithms.statistics.jackknife import Scored, System
from ....algorithms.statistics.metrics import METRICS
from ...formatting import cell, counted, listed
from ..data.target import Target

_MAX_SHARE_FOUND = 0.05
_MAX_SHARE_FLAGGED = 0.6
_MAX_DESCRIBED = 3


def missed_classes(shipped: System, sealed: Scored, target: Target) -> list[str]:
    """A warning for each such class. Thresholds give the best F1 out of fold, so sealed rows test them."""
    assert shipped.elsewhere
    decided = shipped.metric.decide(sealed.outputs)
    counts = np.bincount(sealed.y, minlength=len(target.classes))
    flagged = np.bincount(decided, minlength=len(counts))
    is_missed = flagged <= _MAX_SHARE_FOUND * counts
    is_missed &= np.isin(np.arange(len(counts)), shipped.elsewhere.y)
    missed = sorted(np.flatnonzero(is_missed & (counts > 0)).tolist(), key=lambda place: -counts[place])
    warnings = []
    for place in missed[:_MAX_DESCRIBED]:
        few = "no sealed row"
        if flagged[place]:
            few = f"only {counted(int(flagged[place]), 'sealed row')}"
        fact = f"The model flags {few} as {target.classes[place]}, though the class has {counts[place]:,}."
        warnings.append(f"{fact} {_remedy(place, shipped.elsewhere, sealed, target)}")
    others = [str(target.classes[place]) for place in missed[_MAX_DESCRIBED:]]
    if others:
        warnings.append(
            f"It passes over {listed(others)} too. --metric balanced_accuracy weighs all classes alike."
        )
    return warnings


def _remedy(place: int, out_of_fold: Scored, sealed: Scored, target: Target) -> str:
    """What a threshold would do for the class at `place`, in a sentence or two."""
    chances = sealed.outputs[:, place]
    fold_chances = out_of_fold.outputs[:, place]
    against_the_rest = np.column_stack([1 - fold_chances, fold_chances])
    is_of_class = (out_of_fold.y == place).astype(int)
    rule = thresholds.tuned(METRICS["f1"], is_of_class, against_the_rest, out_of_fold.weights)
    # The fits on the folds may be surer than the model that ships.
    threshold = min(rule.threshold, np.quantile(chances, 1 - np.mean(is_of_class) / 2))
    threshold = _rounded_down(float(threshold))
    is_flagged = chances > threshold
    if is_flagged.mean() > _MAX_SHARE_FLAGGED:
        return "Its probabilities hardly tell that class from the others, so no threshold helps."
    found = int(np.sum(is_flagged & (sealed.y == place)))
    metric = "f1" if len(target.classes) == 2 else "balanced_accuracy"
    return (
        f"A threshold of {cell(threshold, 2)} on probability_{target.classes[place]} flags "
        f"{counted(int(is_flagged.sum()), 'row')} and finds {found:,} of those. To ship such a decision, "
        f"tune with --metric {metric}, or with --costs in which a miss weighs more."
    )


def _rounded_down(value: float) -> float:
    """To two digits, so that the printed threshold is the one that was counted."""
    step = 10 ** (np.floor(np.log10(max(value, 1e-12))) - 1)
    return float(np.floor(value * (1 - 1e-9) / step) * step)
