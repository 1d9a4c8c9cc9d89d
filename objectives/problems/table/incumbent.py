"""Which rows of a table an earlier study's model has not learnt from, and what it predicts for them."""

from typing import Any

import numpy as np

from ...errors import InputError
from ...features.labels import LabelIndex
from ...supervised.verdict.incumbent import Incumbent
from .dataset import Dataset
from .settings import TableSettings
from .training_rows import TrainingRows

_MIN_PROBABILITY = 1e-6


def predicted(
    study: str, model: Any, known: TrainingRows, dataset: Dataset, settings: TableSettings, sealed: np.ndarray
) -> Incumbent:
    """The old model's outputs for the new sealed rows, under the new classes. No label is read."""
    classes = LabelIndex(dataset.classes).find_all(model.classes)
    if bool(model.classes) != bool(dataset.classes) or (model.classes and (classes >= 0).sum() < 2):
        raise InputError("it predicts other classes, or another kind of target")
    # The sealed rows are those of the test file, if there is one.
    if dataset.test_rows:
        source = settings.test
        lines = dataset.test_lines
        first = sealed[0]
    else:
        source = settings.data
        lines = dataset.lines
        first = 0
    inputs, _ = model.read(source, options=settings.options)
    rows = np.searchsorted(inputs.sheet.lines, lines)
    in_dataset = first + np.arange(len(rows))
    is_known = known.recognise(inputs.matrix[rows], dataset.target, in_dataset)
    if dataset.group:
        is_known |= known.holds_groups(dataset.group, dataset.group_cells.iloc[in_dataset], inputs.matrix)
    if dataset.encoded.times is not None and not dataset.test_rows:
        is_known |= _are_before_its_latest(model, known, dataset, inputs.matrix[rows], is_known)
    # A row's copies and its group are as good as known.
    known_units = dataset.units[in_dataset[is_known]]
    places = np.flatnonzero(~np.isin(dataset.units[sealed], known_units))
    if not len(places):
        raise InputError("it may have learnt from every sealed row, or from its group or period")
    unseen = rows[sealed[places] - first]
    outputs = model.outputs(inputs.take(unseen))
    exposure = dataset.target.exposure
    if exposure is not None:
        outputs = outputs / exposure[sealed[places], None]
    if not model.classes:
        return Incumbent(study, None, places, outputs)
    to_new = classes[:, None] == np.arange(len(dataset.classes))
    outputs = np.maximum(outputs @ to_new, _MIN_PROBABILITY)
    class_factors = model.blend.class_factors
    if class_factors:
        class_factors = (class_factors @ to_new).tolist()
    return Incumbent(study, None, places, outputs / outputs.sum(axis=1, keepdims=True), class_factors)


def _are_before_its_latest(
    model: Any, known: TrainingRows, dataset: Dataset, matrix: np.ndarray, is_known: np.ndarray
) -> np.ndarray:
    """A model that has seen what came after a row does not predict it as it would the future."""
    times = np.asarray(dataset.encoded.times)
    is_before = times <= times[is_known].max(initial=-1)
    if dataset.order_by and dataset.order_by[0] in known.latest:
        name = dataset.order_by[0]
        names = [feature.column for feature in model.encoder.features]
        is_before |= matrix[:, names.index(name)] < known.latest[name]
    return is_before
