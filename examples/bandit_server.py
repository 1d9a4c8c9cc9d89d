"""A web service that recommends two products. Every worker learns from the clicks of all.

gunicorn --workers 4 --pythonpath examples bandit_server:app
"""

import atexit
import json
import os
import time
from pathlib import Path

from bottle import Bottle, request

from bakeoff.objectives import load_model

SECONDS_BETWEEN_SYNCS = 0.5

app = Bottle()
policy = load_model("policy.bakeoff").sync("experience")  # A new worker first catches up.
last_sync = time.monotonic()
atexit.register(policy.sync, "experience")
Path("log").mkdir(exist_ok=True)


@app.post("/recommend")
def recommend():
    visit = request.json
    return {"shown": policy.decide(available=visit["in_stock"], k=2, key=visit.get("user"))}


@app.post("/clicks")
def clicks():
    """Takes the decisions back, each with its reward. Any worker may get them."""
    rows = request.json["shown"]
    policy.update([row["arm"] for row in rows], [row["reward"] for row in rows])
    with Path(f"log/{os.getpid()}.jsonl").open("a") as log:
        log.writelines(json.dumps(row) + "\n" for row in rows)
    return {}


@app.hook("after_request")
def share():
    global last_sync
    if time.monotonic() - last_sync > SECONDS_BETWEEN_SYNCS:
        last_sync = time.monotonic()
        policy.sync("experience")
