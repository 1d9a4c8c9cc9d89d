"""The generated features and the words that a table's model rests on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....algorithms.learning.crosses import Deviations, TargetMeans
from ....algorithms.learning.pairs import OPERATIONS, Pairs
from ....algorithms.learning.text_scores import TextScores
from ...features import TableEncoder
from ...findings import Finding, Listing
from ...predictors.with_features import Generator, WithFeatures
from ...reading.text import hashes, words
from ...supervised.fitted.member import outputs_of
from ...supervised.fitted.model import SupervisedModel

_PROBE_ROWS = 150
_MAX_PROBED = 6
"""The features of each generator that are shuffled. Its screen put the best first."""
_MAX_SHOWN = 10
_MIN_SHARE_OF_TOP_EFFECT = 0.1
_FREQUENCY_POWER = 0.25
"""A word's weight is multiplied by its count to this power, which favours common words."""
_MIN_ROWS_OF_A_WORD = 10
"""A rarer word could point to a person."""


def generated_features(model: SupervisedModel, encoder: TableEncoder, matrix: np.ndarray) -> list[Finding]:
    """The generated features that the screens liked best, by how far shuffling each moves the predictions."""
    effects = _shuffling_effects(model, encoder, matrix)
    least = _MIN_SHARE_OF_TOP_EFFECT * max(effects.values(), default=0)
    ranked = [[label, effect] for label, effect in Counter(effects).most_common(_MAX_SHOWN) if effect > least]
    if not ranked:
        return []
    unit = "a probability" if model.classes else "the prediction"
    note = f"Made from your columns, within each fold. The effect is how far shuffling one moves {unit}."
    title = "Generated features that matter"
    return [Listing(title=title, note=note, columns=["feature", "effect"], rows=ranked)]


def _shuffling_effects(model: SupervisedModel, encoder: TableEncoder, matrix: np.ndarray) -> dict[str, float]:
    """Each generated feature's effect, by its label, summed over the members by their weights."""
    rows = matrix[:: len(matrix) // _PROBE_ROWS + 1]
    names = [feature.name for feature in encoder.features]
    effects: dict[str, float] = defaultdict(float)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    for member, weight in zip(model.members, model.blend.weights, strict=True):
        fit = member.predictors[0]
        if not isinstance(fit, WithFeatures):
            continue
        inputs = fit.inputs(rows)
        first = len(fit.columns)
        usual = outputs_of(fit.predictor.scores(inputs), member.calibration)
        for generator in fit.generators:
            labels = _labels(generator, names)
            width = generator(rows[:1]).shape[1]
            places = np.split(first + np.arange(width), len(labels) or 1)
            for label, columns in zip(labels[:_MAX_PROBED], places, strict=False):
                changed = inputs.copy()
                changed[:, columns] = inputs[shuffled][:, columns]
                moved = outputs_of(fit.predictor.scores(changed), member.calibration) - usual
                effects[label] += weight * float(np.abs(moved).max(axis=1).mean())
            first += width
    return effects


def _labels(generator: Generator, names: Sequence[str]) -> list[str]:
    match generator:
        case Pairs(terms):
            return [f"{names[left]} {list(OPERATIONS)[sign]} {names[right]}" for left, sign, right in terms]
        case Deviations(crosses, numbers=numbers):
            pairs = zip(numbers, crosses, strict=True)
            return [f"{names[number]} − its mean by {names[category]}" for number, (category,) in pairs]
        case TargetMeans(crosses):
            return [
                "the target's mean by " + " and ".join(names[index] for index in cross) for cross in crosses
            ]
    return []


def telling_words(model: SupervisedModel, encoder: TableEncoder, texts: pd.DataFrame) -> list[Finding]:
    """For each text column, the common words that pull hardest towards each outcome."""
    scores = _text_scores(model)
    if scores is None:
        return []
    rows = []
    for span, (first, _) in enumerate(scores.spans):
        feature = encoder.features[first]
        if feature.part_of != "words":
            continue
        counts = Counter(word for cell in texts[feature.column].dropna() for word in set(words(str(cell))))
        common = sorted(word for word, count in counts.items() if count >= _MIN_ROWS_OF_A_WORD)
        pulls = scores.word_weights(span, np.array(hashes(common), np.int64))
        pulls *= np.array([counts[word] for word in common]).reshape(-1, 1) ** _FREQUENCY_POWER
        for outcome, pull in _by_outcome(pulls, model.classes):
            strongest = np.argsort(-pull)[:_MAX_SHOWN]
            best = [common[index] for index in strongest if pull[index] > 0]
            if best:
                rows.append([feature.column, outcome, ", ".join(best)])
    if not rows:
        return []
    note = "The strongest first, by a ridge regression on the text alone, whose score the models are given."
    return [Listing(title="Words that matter", note=note, columns=["column", "towards", "words"], rows=rows)]


def _text_scores(model: SupervisedModel) -> TextScores | None:
    """The first scorer of texts among the members' generators."""
    for member in model.members:
        fit = member.predictors[0]
        if isinstance(fit, WithFeatures):
            for generator in fit.generators:
                if isinstance(generator, TextScores):
                    return generator
    return None


def _by_outcome(pulls: np.ndarray, classes: Sequence[Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each outcome's name, with the words' pulls towards that outcome."""
    if len(classes) <= 2:
        low, high = classes or ["lower", "higher"]
        yield str(low), -pulls[:, -1]
        yield str(high), pulls[:, -1]
    elif len(classes) == pulls.shape[1]:
        yield from zip(map(str, classes), pulls.T, strict=True)
    else:
        yield "a common class", pulls.max(axis=1)
