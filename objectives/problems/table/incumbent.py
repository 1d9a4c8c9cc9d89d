"""Which rows of a table an earlier study's model has not learnt from, and what it predicts for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features.labels import LabelIndex
from ...supervised.incumbent import Incumbent
from .dataset import Dataset
from .inputs import Inputs
from .settings import TableSettings
from .units import row_hashes

_MIN_PROBABILITY = 1e-6
_MIN_TELLING_SHARE = 0.98


@dataclass(frozen=True)
class TrainingRows:
    """What a later study needs to recognise the rows that this one's model has learnt from."""

    features: np.ndarray
    hashes: np.ndarray

    @classmethod
    def of(cls, dataset: Dataset) -> "TrainingRows":
        count, schema = len(dataset.units) - dataset.test_rows, dataset.schema
        matrix, dated = dataset.encoded.values[:count], schema.columns_of("date")
        # A new export may stamp old rows anew, so dates count only where they tell rows apart.
        for ignored in ([*dataset.marks, *dated], dataset.marks):
            features = np.flatnonzero([each.column not in ignored for each in schema.features])
            units = pd.Series(dataset.units[:count]).groupby(row_hashes(matrix, features))
            # Equal rows in different units are equal by chance, as new rows will be.
            is_telling = np.asarray(units.min() == units.max())
            if is_telling.mean() > _MIN_TELLING_SHARE or not dated:
                break
        return cls(features, units.size().index.to_numpy()[is_telling])


def predicted(
    study: str, model: Any, known: TrainingRows, dataset: Dataset, settings: TableSettings, sealed: np.ndarray
) -> Incumbent:
    """The old model's outputs for the new sealed rows, under the new classes. No label is read."""
    classes = LabelIndex(dataset.classes).find_all(model.classes)
    if bool(model.classes) != bool(dataset.classes) or (model.classes and (classes >= 0).sum() < 2):
        raise InputError("it predicts other classes, or another kind of target")
    source, labelled, first = settings.data, dataset.labelled, 0
    if dataset.test_rows:
        source, labelled, first = settings.test, dataset.test_labelled, sealed[0]
    inputs, _ = model.read(source, options=settings.options)
    rows = np.flatnonzero(labelled)
    is_known = np.isin(row_hashes(inputs.matrix, known.features)[rows], known.hashes)
    # A row's copies and its group are as good as known.
    places = np.flatnonzero(~np.isin(dataset.units[sealed], dataset.units[first + np.flatnonzero(is_known)]))
    if not len(places):
        raise InputError("it has learnt from every sealed row")
    unseen = rows[sealed[places] - first]
    outputs = model.outputs(Inputs(inputs.frame.iloc[unseen], inputs.matrix[unseen]))
    if not model.classes:
        return Incumbent(study, None, places, outputs)
    to_new = classes[:, None] == np.arange(len(dataset.classes))
    outputs = np.maximum(outputs @ to_new, _MIN_PROBABILITY)
    class_factors = model.blend.class_factors and (model.blend.class_factors @ to_new).tolist()
    return Incumbent(study, None, places, outputs / outputs.sum(axis=1, keepdims=True), class_factors)
