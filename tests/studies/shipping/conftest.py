import socket
import sys

import pytest


@pytest.fixture(autouse=True)
def quiet_mlflow(monkeypatch):
    """MLflow reports its use to its makers, and puts a loaded model's copy of our code on the path."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
