"""The dashboard has no login and no read-only mode, so requests are checked before it sees them."""

import json
from collections.abc import Collection, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

READ_ONLY = "This dashboard is read-only. To change things, start it with --writable."
_READING = ("GET", "HEAD")
_LOOPBACK = ("127.0.0.1", "::1")


def guarded(
    application: WSGIApplication, *, hosts: Collection[str] | None, writable: bool
) -> WSGIApplication:
    """The application behind the checks.

    `hosts` are the names under which it may be asked, on any port, as through a tunnel. None allows any.
    """
    known = set()
    if hosts:
        known = {host.lower() for host in (*hosts, *_LOOPBACK)}

    def refusal(environ: WSGIEnvironment) -> str | None:
        host = environ.get("HTTP_HOST", "").lower()
        # A web page can point its own name at 127.0.0.1, and then read what is served there.
        if known and _without_port(host) not in known:
            return "This dashboard answers only as localhost. To serve others, start it with --host."
        if environ["REQUEST_METHOD"] in _READING:
            return None
        if not writable:
            return READ_ONLY
        origin = environ.get("HTTP_ORIGIN")
        if origin is not None and origin.lower().partition("://")[2] != host:
            return "Only the dashboard's own pages may change studies."
        return None

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        reason = refusal(environ)
        if reason is None:
            return application(environ, start_response)
        start_response("403 Forbidden", [("Content-Type", "application/json")])
        return [json.dumps({"reason": reason}).encode()]

    return answer


def _without_port(host: str) -> str:
    if host.startswith("["):  # An IPv6 address.
        return host[1:].partition("]")[0]
    return host.partition(":")[0]
