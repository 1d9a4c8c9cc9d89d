"""Fill a template, with its styles and scripts inside it."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from ...objectives import formatting

_OWN = resources.files(__name__.rpartition(".")[0]) / "templates"


def render(template: str, *, scripts: Sequence[str] = ("plotly", "draw.js"), **context: Any) -> str:
    may_fetch = "live.js" in scripts
    sources = [_script(name) for name in scripts]
    return (
        _templates()
        .get_template(template)
        .render(context, scripts=sources, policy=_policy(sources, may_fetch))
    )


@cache
def _script(name: str) -> Markup:
    file = resources.files("plotly") / "package_data" / "plotly.min.js" if name == "plotly" else _OWN / name
    return Markup(file.read_text(encoding="utf-8"))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (_OWN / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters.update(
        cell=formatting.cell,
        duration=formatting.duration,
        counted=formatting.counted,
        number=formatting.number,
        span=formatting.span,
    )
    return templates


def _policy(scripts: Sequence[str], may_fetch: bool) -> str:
    """Only these scripts run, and nothing is fetched from elsewhere, whatever a column's name holds."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * may_fetch
    )
