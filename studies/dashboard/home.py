"""The dashboard's first page: a line for each study, which opens to its leaderboard."""

import time
from typing import Any

import sqlalchemy as sa

from ...objectives.formatting import counted, duration, number, with_interval
from ...storage.catalogue import Record
from ...storage.database import Database
from ..records import listing
from ..report.answers import headline
from ..report.page import render
from ..report.study_data import StudyData
from ..report.tables import Leaderboard
from ..verdict.record import blend_members


def home_page(database: Database, mode: str) -> str:
    """Running studies come first, and then the newest."""
    lines = database.read(_lines)
    lines.sort(key=lambda line: (line["study"]["state"] == "running", line["created"]), reverse=True)
    title = str(database.address).partition("?")[0]
    return render("home.html", [], is_live=True, title=title, mode=mode, lines=lines)


def _lines(connection: sa.Connection) -> list[dict[str, Any]]:
    return [_line(connection, record) for record in listing.records(connection)]


def _line(connection: sa.Connection, record: Record) -> dict[str, Any]:
    """What home.html shows of one study."""
    summary = listing.summary(connection, record, is_brief=True)
    study = StudyData(summary=summary, spec=record.spec)
    has_one_aim = len(study.aims) == 1
    is_under_way = summary["state"] != "finished"
    boards = {}
    if has_one_aim and is_under_way:
        boards["The search so far"] = listing.search_so_far(connection, record)
    if has_one_aim and (summary["winner"] or not is_under_way):
        heading = "The last verdict" if is_under_way else "Contenders"
        boards[heading] = summary["contenders"]
    members = []
    if leader := study.leader:
        members = blend_members(leader["name"], leader["params"], record.optuna_ids)
    return {
        "study": summary,
        "created": record.spec.get("created") or "",
        "target": study.target,
        "state": _state(summary, record),
        "score": _score(study),
        "headline": headline(study),
        "aim": study.aims[0],
        "boards": {title: Leaderboard(rows, study.palette, study.baseline) for title, rows in boards.items()},
        "members": members,
        "links": {name: f"/dashboard/studies/{study_id}" for name, study_id in record.optuna_ids.items()},
    }


def _state(summary: dict[str, Any], record: Record) -> str:
    if summary["state"] != "running":
        return summary["state"]
    seconds = (record.spec.get(listing.ENDS_AT) or 0) - time.time()
    if seconds > 0:
        return f"running, {duration(max(seconds, 1))} left"
    done = sum(summary["trials"].values()) - summary["trials"]["running"]
    left = (record.spec["budget"]["trials"] or 0) - done
    if left > 0:
        return f"running, {counted(left, 'trial')} left"
    return "running"


def _score(study: StudyData) -> str:
    """The verdict's own score, as `bakeoff list` and the report give it."""
    summary = study.summary
    label = study.aims[0].label
    if summary["pareto"] is not None:
        return f"{counted(len(summary['pareto']), 'trial')} on the front"
    if summary["score"] is not None:
        return f"{label} {with_interval(summary['score'], summary['interval'])}"
    if leader := study.leader:
        return f"best search {label} {number(leader['search_score'])}"
    return ""
