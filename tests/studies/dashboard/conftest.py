import json
import threading
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from bakeoff.storage.address import locate
from bakeoff.studies.dashboard.server import open_dashboard


@pytest.fixture
def serve():
    """`serve()` starts a dashboard on this test's database, and gives a function that asks it."""
    with ExitStack() as stack:

        def start(**options):
            server = stack.enter_context(open_dashboard(locate(), port=0, **options))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)

            def ask(path, method="GET", body=None, status=200, **headers):
                connection = HTTPConnection(server.server_name, server.server_port)
                connection.request(
                    method, path, body and json.dumps(body), {"Content-Type": "application/json"} | headers
                )
                response = connection.getresponse()
                content = response.read().decode()
                connection.close()
                assert response.status == status, content
                return json.loads(content) if content.startswith("{") else content

            ask.url = server.url
            return ask

        yield start
