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

_MAX_ROWS, _MAX_CELLS, _MAX_COLUMNS = 50_000, 1_000_000, 500
_MAX_NAMED = 8
_WORST_ROWS = 10


def weak_segments_of(
    encoder: TableEncoder, encoded: Features, rows: np.ndarray, outcomes: Outcomes
) -> list[dict[str, Any]]:
    """As `Verdict.weak_segments`. `outcomes` are those of `rows`."""
    columns = encoded.plain_columns[:_MAX_COLUMNS]
    most = min(_MAX_ROWS, _MAX_CELLS // max(len(columns), 1))
    sample = np.sort(np.random.default_rng(0).permutation(len(rows))[:most])
    outcomes, values = outcomes.take(sample), encoded.take(rows[sample])
    features = [encoder.features[at] for at in columns]
    divided = [_segments(feature, values[:, at]) for feature, at in zip(features, columns, strict=True)]
    losses, outputs = outcomes.row_losses(), outcomes.outputs
    predictions = outputs.max(axis=1) if outputs.shape[1] > 2 else outputs[:, -1]
    found = []
    for weak in weak_segments([each.codes for each in divided], losses, predictions, outcomes.units)[
        :_MAX_NAMED
    ]:
        codes, labels = divided[weak.column]
        is_in = codes == weak.segment
        found.append(
            {
                "column": features[weak.column].name,
                "segment": labels[weak.segment],
                "rows": int(is_in.sum()),
                "loss": float(losses[is_in].mean()),
                "loss_elsewhere": float(losses[~is_in].mean()),
            }
        )
    return found


def _segments(feature: Feature, values: np.ndarray) -> segments.Segments:
    if feature.levels:
        return segments.of_levels(np.nan_to_num(values, nan=-1).astype(int), feature.levels)
    return segments.of_numbers(values, lambda value: cell(value + feature.offset, 4))


def weak_listing(weak: Sequence[dict[str, Any]], outcomes: Outcomes) -> Listing:
    loss = "mean absolute error" if outcomes.decided is None else "log loss"
    how = f"Each column's levels, or fifths, of {MIN_ROWS} held-out rows or more were tested."
    rows = [
        [each["column"], each["segment"], each["rows"], number(each["loss"]), number(each["loss_elsewhere"])]
        for each in weak
    ]
    return Listing(
        title="Weak segments",
        note=f"{'These are' if weak else 'None is'} worse than chance explains. {how}",
        section=segments.SECTION,
        columns=["column", "segment", "rows", loss, "elsewhere"],
        rows=rows,
    )


def worst_rows(places: np.ndarray, outcomes: Outcomes, classes: Sequence[Any]) -> Listing:
    """`places` are the rows' numbers in the user's data."""
    worst = np.argsort(-outcomes.row_losses(), kind="stable")[:_WORST_ROWS]
    own = outcomes.take(worst)
    columns: dict[str, list[Any]] = {"row": [str(place) for place in places[worst]]}
    if own.decided is None:
        columns |= {"actual": own.y.tolist(), "predicted": own.outputs[:, 0].tolist()}
    else:
        columns["actual"] = [str(classes[at]) for at in own.y]
        columns["predicted"] = [str(classes[at]) for at in own.decided]
        columns["probability of the actual"] = own.outputs[np.arange(len(own)), own.y].tolist()
    return Listing(
        title="The worst rows",
        note="Held out, and counted from 0. Some may have a wrong label. bakeoff explain --row N shows one.",
        section=segments.SECTION,
        raw_rows=True,
        columns=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
    )
