"""Where a table's winner fails: its weak segments and its worst rows, among those that were held out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....algorithms.statistics.segments import MIN_ROWS, weak_segments
from ...features import TableEncoder
from ...features.encoders import Feature
from ...findings import Listing
from ...formatting import cell, number
from ...scoring import segments
from ...supervised.data.rows import Features
from ...supervised.fitted.outcomes import Outcomes

# Weak segments are sought in a sample within these bounds.
_MAX_ROWS = 50_000
_MAX_CELLS = 1_000_000
_MAX_COLUMNS = 500
_MAX_NAMED = 8
_WORST_ROWS = 10


def weak_segments_of(
    encoder: TableEncoder, encoded: Features, rows: np.ndarray, outcomes: Outcomes
) -> list[dict[str, Any]]:
    """The weak segments, in the form of `Verdict.weak_segments`. `outcomes` are those of `rows`."""
    columns = encoded.plain_columns[:_MAX_COLUMNS]
    sample_size = min(_MAX_ROWS, _MAX_CELLS // max(len(columns), 1))
    sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:sample_size])
    outcomes = outcomes.take(sample)
    values = encoded.take(rows[sample])
    features = [encoder.features[index] for index in columns]
    divided = [_segments(feature, values[:, index]) for feature, index in zip(features, columns, strict=True)]
    losses = outcomes.row_losses()
    outputs = outcomes.outputs
    predictions = outputs.max(axis=1) if outputs.shape[1] > 2 else outputs[:, -1]
    weakest = weak_segments([column.codes for column in divided], losses, predictions, outcomes.units)
    described = []
    for weak in weakest[:_MAX_NAMED]:
        codes, labels = divided[weak.column]
        is_in = codes == weak.segment
        described.append(
            {
                "column": features[weak.column].name,
                "segment": labels[weak.segment],
                "rows": int(is_in.sum()),
                "loss": float(losses[is_in].mean()),
                "loss_elsewhere": float(losses[~is_in].mean()) * weak.difficulty,
            }
        )
    return described


def _segments(feature: Feature, values: np.ndarray) -> segments.Segments:
    if feature.levels:
        return segments.of_levels(np.nan_to_num(values, nan=-1).astype(int), feature.levels)
    return segments.of_numbers(values, lambda value: cell(value + feature.offset, 4))


def weak_listing(weak: Sequence[dict[str, Any]], outcomes: Outcomes) -> Listing:
    loss = "mean absolute error" if outcomes.decided is None else "log loss"
    how = f"Each column's levels, or fifths, of {MIN_ROWS} held-out rows or more were tested."
    rows = [
        [
            entry["column"],
            entry["segment"],
            entry["rows"],
            number(entry["loss"]),
            number(entry["loss_elsewhere"]),
        ]
        for entry in weak
    ]
    subject = "These are" if weak else "None is"
    return Listing(
        title="Weak segments",
        note=f"{subject} worse than chance explains. {how}",
        section=segments.SECTION,
        columns=["column", "segment", "rows", loss, "comparable rows"],
        rows=rows,
    )


def worst_rows(places: np.ndarray, outcomes: Outcomes, classes: Sequence[Any]) -> Listing:
    """The rows with the largest losses. `places` are the rows' numbers in the user's data."""
    order = np.argsort(-outcomes.row_losses(), kind="stable")[:_WORST_ROWS]
    worst = outcomes.take(order)
    columns: dict[str, list[Any]] = {"row": [str(place) for place in places[order]]}
    if worst.decided is None:
        columns["actual"] = worst.y.tolist()
        columns["predicted"] = worst.outputs[:, 0].tolist()
    else:
        columns["actual"] = [str(classes[code]) for code in worst.y]
        columns["predicted"] = [str(classes[code]) for code in worst.decided]
        columns["probability of the actual"] = worst.outputs[np.arange(len(worst)), worst.y].tolist()
    return Listing(
        title="The worst rows",
        note="Held out, and counted from 0. Some may have a wrong label. bakeoff explain --row N shows one.",
        section=segments.SECTION,
        raw_rows=True,
        columns=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
    )
