import os
import signal
from pathlib import Path

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.formatting import with_interval

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True),
]
QUIET = {"workers": 0, "progress": False}
STALLS = """
import time

def f(trial):
    x = trial.suggest_float("x", 0, 1)
    if trial.number == 4:
        time.sleep(600)
    return x - trial.number
"""


def tune_function(name, trials=2):
    problem = objectives.Function(lambda trial: trial.suggest_float("x", 0, 1))
    return studies.tune(problem, name=name, trials=trials, **QUIET)


def test_a_second_run_is_followed_and_once_killed_it_is_stopped(cli, spawn, serve, browse):
    Path("f.py").write_text(STALLS)
    cli("tune", "function", "f.py:f", "--name", "s", "--trials", 2, "--workers", 0)
    url = serve().url
    page = browse(url)
    page.click("summary b")
    assert page.inner_text(".state") == "finished"
    run = spawn("resume", "s", "--trials", 9, "--workers", 1)
    page.wait_for_selector(".state:has-text('running, 5 trials left')")
    page.wait_for_selector("figure:has-text('The search so far') .score:has-text('-2.')")
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    page.wait_for_selector(".state:has-text('stopped')")
    assert "Resume for a new one" in page.inner_text(".study")
    page.goto(url + "dashboard/studies/1/trials")
    page.wait_for_selector("text=Waiting")
    assert "Running" not in page.inner_text("body")


def test_it_shows_the_warnings_and_the_verdicts_own_score(make_table, serve, browse, cli):
    rows = make_table("regression")
    problem = objectives.Table(rows.assign(leak=rows["y"]), target="y", models="ridge")
    verdict = studies.tune(problem, name="t", trials=2, **QUIET).verdict
    page, score = browse(serve().url), with_interval(verdict.score, verdict.interval)
    assert "leak" in page.inner_text(".study") and verdict.warnings
    assert page.inner_text("summary .score") == f"RMSE {score}" and score in cli("show", "t").out
    page.get_by_role("link", name="Report").click()
    assert "predicts y" in page.inner_text("header")
    assert page.locator(".large").first.inner_text() == f"RMSE {score.split()[0]}"


def test_the_filter_and_the_selection_outlast_a_refresh_and_an_empty_list_says_so(serve, browse):
    made = [tune_function("apples"), tune_function("pears")]
    page = browse(serve().url)
    page.fill(".filter", "pea")
    assert page.locator(".study:visible summary b").all_inner_texts() == ["pears"]
    page.locator("[data-name=pears] a").first.focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('[data-name=pears] b'))")
    focus = page.evaluate_handle("document.activeElement")
    made.append(tune_function("peaches"))
    page.wait_for_selector("[data-name=peaches] .state:has-text('finished')")
    assert page.locator(".study:visible summary b").all_inner_texts() == ["peaches", "pears"]
    assert page.evaluate("getSelection().toString()") == "pears"
    assert focus.evaluate("element => element === document.activeElement")
    page.fill(".filter", "plums")
    assert page.is_visible("#no-match")
    for study in made:
        study.delete()
    page.wait_for_selector("text=There are no studies here yet")


def test_a_rename_and_a_delete_work_and_say_so(serve, browse):
    tune_function("kept")
    tune_function("other")
    url = serve(writable=True).url
    page = browse(url + "dashboard")
    page.locator("[aria-label='rename study']").first.click()
    page.locator("[role=dialog] input").press_sequentially("renamed")
    page.wait_for_timeout(1500)  # Optuna's field takes up its text after a pause.
    page.get_by_role("button", name="Rename").last.click()
    page.wait_for_selector(".MuiCard-root:has-text('renamed')")
    page.locator("[aria-label='delete study']").last.click()
    page.get_by_role("button", name="Yes").click()
    page.wait_for_function("() => document.querySelectorAll('[aria-label=\"delete study\"]').length === 1")
    assert "Failed" not in page.inner_text("body")
    page.goto(url)
    assert {"kept", "other"} <= set(page.locator("summary b").all_inner_texts())
