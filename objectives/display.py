"""How a result shows in a notebook."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .findings import Listing
from .formatting import cell
from .keywords import in_python_terms


def as_html(
    sentence: str, listings: Sequence[Listing] = (), notes: Sequence[str] = (), *, with_titles: bool = False
) -> str:
    """The sentence, then tables, then notes. Users' text stays text."""
    parts = [f"<p>{_tagged('b', [in_python_terms(sentence)])}</p>"]
    for listing in listings:
        body = "".join(f"<tr>{_tagged('td', row)}</tr>" for row in listing.rows)
        caption = _tagged("caption", [listing.title]) if with_titles else ""
        head = f"<thead><tr>{_tagged('th', listing.columns)}</tr></thead>"
        parts.append(f"<table>{caption}{head}<tbody>{body}</tbody></table>")
    if notes:
        parts.append(f"<ul>{_tagged('li', map(in_python_terms, notes))}</ul>")
    # Without these classes, a notebook would typeset whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def listing_of(title: str, columns: Mapping[str, Sequence[Any]]) -> Listing:
    """A listing of the cells under each heading. Columns that are empty are left out."""
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    return Listing(title=title, columns=list(shown), rows=list(zip(*shown.values(), strict=True)))


def _tagged(tag: str, cells: Iterable[Any]) -> str:
    return "".join(f"<{tag}>{html.escape(cell(value))}</{tag}>" for value in cells)
