"""Send made-up visitors to bandit_server.py under gunicorn, then check what it learnt and logged."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from bakeoff import objectives, studies

RATES = {"boots": 0.05, "hat": 0.10, "scarf": 0.15, "gloves": 0.20, "coat": 0.35}
COAT_IN_STOCK = 0.5
VISITS, WORKERS = 4000, 4


def post(path, body):
    connection = HTTPConnection(*address, timeout=60)
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    return json.load(connection.getresponse())


def visit(number):
    rng = np.random.default_rng(number)
    in_stock = [name for name in RATES if name != "coat" or rng.random() < COAT_IN_STOCK]
    user = int(rng.integers(VISITS)) if rng.random() < 0.5 else None  # Half are signed in.
    shown = post("/recommend", {"in_stock": in_stock, "user": user})["shown"]
    post("/clicks", {"shown": [row | {"reward": int(rng.random() < RATES[row["arm"]])} for row in shown]})


if Path("log").exists() or Path("experience").exists():
    sys.exit("This writes the folders log and experience. Run it where there are none.")
first = objectives.BanditPolicy("thompson", list(RATES), min_probability=0.05)
Path("policy.bakeoff").write_bytes(first.to_bytes())

with socket.create_server(("127.0.0.1", 0)) as listener:
    address = listener.getsockname()
    options = [f"--workers={WORKERS}", f"--bind=fd://{listener.fileno()}", "--log-level=warning"]
    options.append("--no-control-socket")
    command = [sys.executable, "-m", "gunicorn", *options, f"--pythonpath={Path(__file__).parent}"]
    server = subprocess.Popen([*command, "bandit_server:app"], pass_fds=[listener.fileno()])
    try:
        with ThreadPoolExecutor(WORKERS) as visitors:
            list(visitors.map(visit, range(VISITS)))
    finally:
        server.terminate()
        server.wait()

log = [json.loads(line) for file in Path("log").iterdir() for line in file.read_text().splitlines()]
merged = objectives.load_model("policy.bakeoff").sync("experience")
alone = objectives.load_model("policy.bakeoff")
alone.update([row["arm"] for row in log], [row["reward"] for row in log])
print(f"{len(list(Path('log').iterdir()))} workers served {len(log):,} recommendations.")
print(f"Merged, they know what one process would: {merged.probabilities() == alone.probabilities()}.")

rates = list(RATES.values())
truth = COAT_IN_STOCK * np.mean(rates) + (1 - COAT_IN_STOCK) * np.mean(rates[:-1])
result = studies.evaluate("log", action="arm", reward="reward", propensity="probability", position="position")
print(f"Choosing at random from the stock truly earns {truth:.4f}. From the log, {result.headline}")
