"""The verdict as a note and a plot on each contender's Optuna study, where any optuna-dashboard shows it.

The dashboard's own `save_note` and `save_plotly_graph_object` cannot join the verdict's transaction and
take a second to import, so their attributes are written here. Tests read them back with its readers.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from ...objectives.formatting import plot_text, with_interval
from ...storage.catalogue import Record
from ...storage.optuna_adapter.studies import read_attrs, set_attrs
from ..plain import plain
from .record import Verdict, leaderboard_columns

_NOTE = "dashboard:note_str:"
_NOTE_VERSION = "dashboard:note_ver"
_PLOT = "dashboard:plot_data:bakeoff-verdict:"
_OUR_NOTE = "bakeoff:note_digest"
_PIECE = 2045
"""The dashboard stores a long text in attributes of so many characters."""
_INSIDE_AN_ADDRESS = re.compile(r"(?i)(?<=www)(?=\.)|(?<=:)(?=//)|(?=@)")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~$&#!]|^[-+]|(?<=\d)[.)](?= )")


def annotate(connection: sa.Connection, record: Record, verdict: Verdict) -> None:
    """Write the note and the plot on each study. A note that a user wrote or edited stays as it is."""
    note = _note(record.name, verdict)
    plot = _comparison(record.name, verdict)
    drawn = _in_pieces(_PLOT, json.dumps(plot)) if plot else {}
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
    one_line = " ".join(words.split())
    unlinked = _INSIDE_AN_ADDRESS.sub("\u2060", one_line)
    return _MARKDOWN_SYNTAX.sub(lambda match: "\\" + match[0], unlinked)


def _note(name: str, verdict: Verdict) -> str:
    lines = [f"### Verdict on {_literal(name)}", "", f"**{_literal(verdict.sentence)}.**", ""]
    if verdict.score is not None:
        columns = {name: cells for name, cells in leaderboard_columns(plain(verdict)).items() if any(cells)}
        lines += [_line(columns), "|:--|:--|" + "--:|" * (len(columns) - 2)]
        lines += map(_line, zip(*columns.values(), strict=True))
        evidence = _literal(verdict.evidence)
        lines += ["", f"Scored on {evidence}. The dashboard's other plots show search scores.", ""]
    lines += [f"- Warning: {_literal(warning)}" for warning in verdict.warnings]
    return "\n".join(lines).strip()


def _line(cells: Iterable[str]) -> str:
    return f"| {' | &emsp;'.join(map(_literal, cells))} |"  # The dashboard leaves no room between cells.


def _comparison(name: str, verdict: Verdict) -> dict[str, Any] | None:
    """A Plotly figure of the sealed scores; None if no contender has a finite interval."""
    rows = [row for row in plain(verdict.contenders) if row["interval"] and None not in row["interval"]]
    if not rows:
        return None
    standings = {row["name"]: row["standing"] for row in rows} | dict.fromkeys(verdict.undecided, "undecided")
    scores = {
        "x": [row["score"] for row in rows],
        "y": [plot_text(row["name"]) for row in rows],
        "error_x": {
            "array": [row["interval"][1] - row["score"] for row in rows],
            "arrayminus": [row["score"] - row["interval"][0] for row in rows],
        },
        "hovertext": [
            f"{with_interval(row['score'], row['interval'])}, {standings[row['name']]}" for row in rows
        ],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {"size": 12},
    }
    better = "lower" if verdict.direction == "minimize" else "higher"
    layout = {
        "title": {"text": plot_text(f"{name}: sealed scores with 95% intervals")},
        "xaxis": {"title": {"text": plot_text(f"{verdict.metric_label} ({better} is better)")}},
        "yaxis": {"type": "category", "autorange": "reversed", "automargin": True},
    }
    return {"data": [scores], "layout": layout}
