"""The dashboard's first page: every study with its state and its leader."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from ...storage.catalogue import Record
from ..report.answers import headline
from ..report.board import board
from ..report.page import render
from ..report.study_data import StudyData

REPORT_PATH = "/report"


def home_page(studies: Sequence[tuple[Record, dict[str, Any]]], *, title: str, mode: str) -> str:
    """From each study's record and summary. Running studies come first, then the newest."""
    ordered = sorted(
        studies, key=lambda each: (each[1]["state"] == "running", each[0].spec.get("created") or "")
    )
    cards = [_card(*each) for each in reversed(ordered)]
    return render("home.html", scripts=["live.js"], title=title, mode=mode, cards=cards, sections=[])


def _card(record: Record, summary: dict[str, Any]) -> dict[str, Any]:
    data = StudyData(summary=summary, spec=record.spec)
    return {
        "study": summary,
        "headline": headline(data),
        "aim": data.aims[0],
        "board": board(data.rows, data.palette, baseline=summary["baseline"]),
        "members": data.members(data.leader) if data.leader else [],
        "links": {name: f"/dashboard/studies/{study_id}" for name, study_id in record.optuna_ids.items()},
        "report": f"{REPORT_PATH}?{urlencode({'study': record.name})}",
    }
