import socket
import sys

import pytest


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    """MLflow puts a loaded model's copy of our code on the path."""
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
