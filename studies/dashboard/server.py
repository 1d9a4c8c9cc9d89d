"""Listen for the dashboard's requests."""

import errno
import ipaddress
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from ...objectives.errors import InputError
from ...storage.address import Address
from ...storage.schema import open_database
from .application import Application
from .guard import guarded


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # There it would let two servers share a port.
    request_queue_size = 64

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _QuietHandler)

    def server_bind(self) -> None:
        """Without HTTPServer's reverse lookup of the host, which can take many seconds."""
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # Browsers drop connections all the time.
            super().handle_error(request, client_address)

    @property
    def is_local(self) -> bool:
        return ipaddress.ip_address(self.server_name).is_loopback

    @property
    def url(self) -> str:
        host = f"[{self.server_name}]" if ":" in self.server_name else self.server_name
        return f"http://{host}:{self.server_port}/"


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def open_dashboard(
    address: Address,
    *,
    host: str = "127.0.0.1",
    port: int = 8080,
    writable: bool = False,
    artifact_dir: Path | None = None,
) -> Iterator[Server]:
    """A server that is listening already, and answers once `serve_forever` is called."""
    if artifact_dir and not artifact_dir.is_dir():
        raise InputError(f"There is no folder {artifact_dir}. Name that of your FileSystemArtifactStore.")
    database = open_database(address)
    if database is None:
        raise InputError(
            f"{address} holds no studies. Start one with bakeoff tune, or name another with --storage."
        )
    with closing(database), _listening(host, port) as server:
        names = ["localhost", host, server.server_name] if server.is_local else None
        application = Application(database, writable=writable, artifact_dir=artifact_dir)
        server.set_app(guarded(application, hosts=names, writable=writable))
        yield server


def _listening(host: str, port: int) -> Server:
    if not host:
        raise InputError("--host is empty. Give an address of this machine, such as 127.0.0.1.")
    try:
        return Server(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Give another with --port, or --port 0 for any."
            ) from None
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from None
