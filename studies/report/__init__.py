"""Reports: single HTML files that open offline, drawn from plain data."""

from .findings import findings_page

__all__ = ["findings_page"]
