"""The verdict as a note and a plot on each contender's Optuna study, where any optuna-dashboard shows it.

The dashboard's own `save_note` and `save_plotly_graph_object` cannot join the verdict's transaction and
take a second to import, so their attributes are written here. Tests read them back with its readers.
"""

import hashlib
import json
import re
from typing import Any

import sqlalchemy as sa

from ...objectives.formatting import number, with_interval
from ...storage.catalogue import Record
from ...storage.optuna_adapter.studies import read_attrs, set_attrs
from ..plain import plain
from ..report.colours import Palette
from ..report.figure import Figure, axis, category_axis, figure, text
from ..verdict.record import Standing, Verdict

_NOTE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
_PLOT = "dashboard:plot_data:bakeoff-verdict:"
_OUR_NOTE = "bakeoff:note_digest"
_PIECE = 2045


def annotate(connection: sa.Connection, record: Record, verdict: Verdict) -> None:
    """A note that a user wrote or edited stays as it is."""
    note, plot = _note(record.name, verdict), _comparison(record, verdict)
    drawn = _in_pieces(_PLOT, json.dumps(plain(plot))) if plot else {}
    for study_id in record.optuna_ids.values():
        stored = read_attrs(connection, study_id, "system")
        new: dict[str, Any] = dict(drawn)
        old = [key for key in stored if key.startswith(_PLOT)]
        pieces = [key for key in stored if key.startswith(_NOTE)]
        before = "".join(stored.get(f"{_NOTE}{place}", "") for place in range(len(pieces)))
        if not before or _digest(before) == stored.get(_OUR_NOTE):
            version = stored.get(_NOTE_VERSION, 0) + 1
            new |= _in_pieces(_NOTE, note) | {_NOTE_VERSION: version, _OUR_NOTE: _digest(note)}
            old += pieces
        set_attrs(connection, study_id, "system", new, remove=old)


def _in_pieces(prefix: str, whole: str) -> dict[str, str]:
    starts = range(0, len(whole), _PIECE)
    return {f"{prefix}{place}": whole[start : start + _PIECE] for place, start in enumerate(starts)}


def _digest(note: str) -> str:
    return hashlib.sha256(note.encode(errors="replace")).hexdigest()


def _literal(words: str) -> str:
    """Markdown for exactly these words. An invisible joiner keeps an address from becoming a link."""
    unlinked = re.sub(r"(?i)(?<=www)(?=\.)|(?<=:)(?=//)|(?=@)", "\u2060", " ".join(words.split()))
    return re.sub(r"[\\`*_\[\]<>|~$&#!]|^[-+]|(?<=\d)[.)](?= )", lambda found: "\\" + found[0], unlinked)


def _note(name: str, verdict: Verdict) -> str:
    lines = [f"### Verdict on {_literal(name)}", "", f"**{_literal(verdict.sentence)}.**", ""]
    if verdict.score is not None:
        score = f"{_literal(verdict.metric_label)} (95% interval)"
        lines += [_line("contender", "standing", score, "search", "trials"), "|:--|:--|--:|--:|--:|"]
        lines += [*map(_table_row, verdict.contenders), ""]
        lines += [
            f"Scored on {_literal(verdict.evidence)}. The dashboard's other plots show search scores.",
            "",
        ]
    return "\n".join([*lines, *(f"- Warning: {_literal(warning)}" for warning in verdict.warnings)]).strip()


def _table_row(row: Standing) -> str:
    scores = with_interval(row.score, row.interval), number(row.search_score, row.interval)
    cells = _literal(row.name), row.standing or "no result", *scores, f"{row.trials:,}" if row.trials else ""
    return _line(*cells)


def _line(*cells: str) -> str:
    return f"| {' | &emsp;'.join(cells)} |"  # The dashboard leaves no room between cells.


def _comparison(record: Record, verdict: Verdict) -> Figure | None:
    rows = [row for row in verdict.contenders if row.score is not None]
    if not rows:
        return None
    palette = Palette(record.spec["contenders"], baseline=verdict.baseline, rows=[row.name for row in rows])
    traces = []
    for row in rows:
        assert row.score is not None
        low, high = row.interval or (row.score, row.score)
        colour = palette.colour(row.name)
        traces.append(
            {
                "x": [row.score],
                "y": [text(row.name)],
                "mode": "markers",
                "marker": {"color": colour, "size": 12, "line": {"color": "white", "width": 1}},
                "error_x": {"array": [high - row.score], "arrayminus": [row.score - low], "color": colour},
                "hovertemplate": f"{with_interval(row.score, row.interval)}, {row.standing}<extra></extra>",
            }
        )
    better = "lower" if verdict.direction == "minimize" else "higher"
    return figure(
        traces,
        axis(f"{verdict.metric_label} ({better} is better)", zeroline=False),
        category_axis("", [row.name for row in rows], autorange="reversed", automargin=True),
        title={"text": text(f"{record.name}: sealed scores with 95% intervals")},
        showlegend=False,
    )
