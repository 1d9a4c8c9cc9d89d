"""What bakeoff changes in optuna-dashboard's answers. Each takes the body of an answer and gives another."""

import html
import io
import json
import re
from collections.abc import Collection, Mapping, Sequence

NOTICE_PATH = "/notice.js"
_BAR = """<div id="bakeoff-bar" style="position: fixed; inset: auto 0 0; z-index: 2000; padding: 6px 16px;
background: #1b2733; color: white; font: 14px sans-serif; text-align: right">
<span id="bakeoff-notice" role="alert">{mode}</span>
<a href="/" style="color: inherit; margin-left: 1em">Verdicts and reports</a></div>
<script src="{script}"></script></body>"""
_TRIALS_OF_THE_CONTOUR = re.compile(rb'\.trials(?=:\[\],\w+=\w+\.filter\(\w+=>\{return"Complete"===)')


def with_bar(page: bytes, mode: str) -> bytes:
    """A bar that says whether changes are saved, and leads back to our own page."""
    return page.replace(b"</body>", _BAR.format(mode=html.escape(mode), script=NOTICE_PATH).encode())


def with_true_contour(script: bytes) -> bytes:
    """Version 0.21 puts the i-th completed trial's value at the place of the i-th trial of any state."""
    return _TRIALS_OF_THE_CONTOUR.sub(rb'.trials.filter(t=>"Complete"===t.state)', script)


def with_our_additions(
    study: bytes, names: Sequence[str], notes: Mapping[int, str], killed: Collection[int] = ()
) -> bytes:
    """Add the aims' names, trials' notes, and a value for each pruned trial, without which no plot shows it.

    `killed` are the ids of trials whose worker has died. They are not running, and a resume runs them again.
    """
    content = json.loads(study)
    if names:
        content.setdefault("objective_names", names)
    for trial in content["trials"]:
        if trial["state"] == "Running" and trial["trial_id"] in killed:
            trial["state"] = "Waiting"
        steps = [step["value"] for step in trial["intermediate_values"] if isinstance(step["value"], float)]
        if trial["state"] == "Pruned" and steps:
            trial.setdefault("values", steps[-1:])
        note = notes.get(trial.get("number"))
        if note and note not in trial["note"]["body"]:
            trial["note"]["body"] = f"{note}\n\n{trial['note']['body']}"
    return json.dumps(content).encode()


def without_formulas(table: bytes) -> bytes:
    """The download of trials, written again so that no cell runs in a spreadsheet."""
    import pandas as pd

    from ...objectives.reading import write_table

    trials = pd.read_csv(io.BytesIO(table), dtype=str, na_filter=False)
    safe = io.StringIO()
    write_table(trials, safe)
    return safe.getvalue().encode()
