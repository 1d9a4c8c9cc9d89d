"""Our own pages beside optuna-dashboard's, as one WSGI application."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIEnvironment

from ...objectives.errors import InputError
from ...storage import leases
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.optuna_adapter import studies as optuna_studies
from ...storage.schema import optuna_storage
from ..records import listing
from ..records.stored import StoredStudy
from ..report.study_data import aims_of
from ..report.study_page import study_page
from ..results.reporting import read_study_data
from . import corrections, trial_page
from .guard import READ_ONLY
from .home import home_page


class _Page(NamedTuple):
    content_type: str
    text: str


class Application:
    def __init__(self, database: Database, *, writable: bool, artifact_dir: Path | None = None) -> None:
        self._artifact_dir = artifact_dir
        self._database = database
        self._mode = "Changes made here are saved." if writable else READ_ONLY
        self._records: dict[str, Record] = {}

    @cached_property
    def _dashboard(self) -> Any:
        """It takes a second to import, which our own page need not wait for."""
        import optuna_dashboard
        from optuna.artifacts import FileSystemArtifactStore

        store = FileSystemArtifactStore(self._artifact_dir) if self._artifact_dir else None
        # Without Optuna's cache, since the id of an interrupted trial is used again.
        return optuna_dashboard.wsgi(optuna_storage(self._database), store)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            page = self._own_page(environ["PATH_INFO"], parse_qs(environ.get("QUERY_STRING", "")))
            if page is None:
                return self._optunas_page(environ, start_response)
            status = "200 OK"
        except (InputError, StorageError) as error:
            status = "404 Not Found" if isinstance(error, InputError) else "503 Service Unavailable"
            page = _Page("text/plain", str(error))
        headers = [("Content-Type", f"{page.content_type}; charset=utf-8"), ("Cache-Control", "no-store")]
        start_response(status, headers)
        return [page.text.encode(errors="replace")]

    def _own_page(self, path: str, query: dict[str, list[str]]) -> _Page | None:
        """None for a path that is optuna-dashboard's."""
        if path == "/":
            return _Page("text/html", home_page(self._database, self._mode))
        if path == "/report":
            study = StoredStudy(query.get("study", [""])[0], self._database.address)
            return _Page("text/html", study_page(read_study_data(study)))
        if path == trial_page.PATH:
            asked = {key: query.get(key, [""])[0] for key in ("study", "contender", "number")}
            return _Page("text/html", trial_page.page(self._database.address, **asked))
        if path == corrections.NOTICE_PATH:
            script = resources.files(__package__ or "") / "notice.js"
            return _Page("text/javascript", script.read_text("utf-8"))
        return None

    def _optunas_page(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"].startswith("/api/"):
            self._refresh_records()
        # Whole and uncompressed answers. The dashboard also fails if no encoding is named.
        environ["HTTP_ACCEPT_ENCODING"] = "identity"
        environ.pop("HTTP_RANGE", None)
        if environ["PATH_INFO"].startswith("/artifacts/"):
            return self._dashboard(environ, partial(_in_a_sandbox, start_response))
        if environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return self._change(environ, start_response)
        correct = self._correction(environ["PATH_INFO"])
        if correct is None:
            return self._dashboard(environ, start_response)
        status, headers, body = self._answer(environ)
        # A browser must not keep what another server on this port said, nor the bar of another mode.
        dropped = "content-length", "last-modified", "etag"
        start_response(status, [header for header in headers if header[0].lower() not in dropped])
        if status.startswith("200") and body:
            body = correct(body)
        return [body]

    def _refresh_records(self) -> None:
        records = {record.id or record.name: record for record in self._database.read(listing.records)}
        if self._records.keys() - records.keys():
            # A study was deleted. The dashboard caches by id, and SQLite gives that id out again.
            vars(self).pop("_dashboard", None)
        self._records = records

    def _change(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Optuna's pages read every answer as JSON, so they take one with no content for a failure."""
        status, headers, body = self._answer(environ)
        if status.startswith("204"):
            status = "200 OK"
            headers = [("Content-Type", "application/json")]
            body = b"{}"
        start_response(status, headers)
        return [body]

    def _answer(self, environ: WSGIEnvironment) -> tuple[str, list[tuple[str, str]], bytes]:
        """The status, the headers and the whole body of optuna-dashboard's answer."""
        opening: list[Any] = []
        body = b"".join(self._dashboard(environ, lambda *given: opening.extend(given)))
        return opening[0], opening[1], body

    def _correction(self, path: str) -> Callable[[bytes], bytes] | None:
        """The function that corrects the body of the answer to this path, if any does."""
        if path.startswith("/dashboard"):
            return partial(corrections.with_bar, mode=self._mode)
        if study := re.fullmatch(r"/api/studies/(\d+)/?", path):
            return self._additions(int(study[1]))
        if path.startswith("/csv/"):
            return corrections.without_formulas
        if path == "/static/bundle.js":
            return corrections.with_true_contour
        return None

    def _additions(self, study_id: int) -> Callable[[bytes], bytes]:
        owners = [record for record in self._records.values() if study_id in record.optuna_ids.values()]
        if not owners:
            return partial(corrections.with_our_additions, names=[], notes={})
        record = owners[0]
        names = [aim.label for aim in aims_of(record.spec)]
        notes = self._notes(record, study_id)
        killed = self._database.read(leases.interrupted_trials, record.id)
        return partial(corrections.with_our_additions, names=names, notes=notes, killed=killed)

    def _notes(self, record: Record, study_id: int) -> dict[int, str]:
        """For each trial that has a folder, a link to the folder's page."""
        contender = next(name for name, id_ in record.optuna_ids.items() if id_ == study_id)
        numbers = self._database.read(optuna_studies.folders, study_id)
        return {number: trial_page.link(record.name, contender, number) for number in numbers}


def _in_a_sandbox(
    start_response: StartResponse, status: str, headers: list[tuple[str, str]], *more: Any
) -> Any:
    """An artifact may be a page with scripts, and optuna-dashboard lets any site read it."""
    kept = [header for header in headers if header[0].lower() != "access-control-allow-origin"]
    return start_response(status, [*kept, ("Content-Security-Policy", "sandbox")], *more)
