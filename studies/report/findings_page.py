"""A page of findings that belong to no study's report."""

from collections.abc import Sequence
from typing import Any

from ..plain import plain
from .colours import Palette
from .drawing import sections_of
from .page import render


def findings_page(title: str, summary: str, findings: Sequence[Any], *, rows: bool = False) -> str:
    sections = sections_of(plain(findings), Palette(), rows=rows)
    return render("findings.html", title=title, summary=summary, sections=sections)
