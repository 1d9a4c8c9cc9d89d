"""A page: panels in sections, filled into a template with its styles and scripts inside it."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, Literal

import jinja2

from ...objectives.formatting import cell, counted, duration, number, span

_FOLDER = Path(__file__).with_name("templates")
_PLOTLY = resources.files("plotly") / "package_data" / "plotly.min.js"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
_TEMPLATES.filters.update(cell=cell, counted=counted, duration=duration, number=number, span=span)


@dataclass
class Panel:
    """`content` goes to the macro named `view` in templates/panels.html."""

    title: str
    view: Literal["plot", "picture", "ranked", "listing", "points", "text"] = "text"
    content: Any = None
    note: str = ""
    size: Literal["small", "third", "half", "full"] = "half"
    colour: str | None = None
    key: dict[str, str] = field(default_factory=dict)
    """Names with their colours. The page draws it, as Plotly's legend would crowd a plot off a phone."""
    dashed: Sequence[str] = ()
    """The names in the key that are drawn as dashed lines."""


@dataclass
class Section:
    title: str
    panels: list[Panel]
    note: str = ""
    colour: str | None = None


def render(template: str, sections: Sequence[Section], *, is_live: bool = False, **context: Any) -> str:
    """Empty sections are left out. A live page has no plots, and fetches itself again and again."""
    files = [_FOLDER / "live.js"] if is_live else [_PLOTLY, _FOLDER / "draw.js"]
    scripts = [file.read_text(encoding="utf-8") for file in files]
    policy = _security_policy(scripts, is_live=is_live)
    context["sections"] = [section for section in sections if section.panels]
    return _TEMPLATES.get_template(template).render(context, scripts=scripts, policy=policy)


def _security_policy(scripts: Sequence[str], *, is_live: bool) -> str:
    """Only these scripts run, and nothing is fetched from elsewhere, whatever a column's name holds."""
    digests = [hashlib.sha256(script.encode()).digest() for script in scripts]
    allowed = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    policy = (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )
    if is_live:
        policy += "; connect-src 'self'"
    return policy
