import csv
import io
import json
import socket
import urllib.request
from pathlib import Path

import optuna
import optuna_dashboard
import plotly.io
import pytest
from optuna_dashboard._custom_plot_data import get_plotly_graph_objects

from bakeoff import objectives, studies
from bakeoff.storage.optuna_adapter import trials
from bakeoff.storage.optuna_adapter.studies import withdraw_trial
from bakeoff.studies.dashboard.corrections import with_our_additions

QUIET = {"workers": 0, "progress": False}
MARKDOWN = "**a** [b](c) <i>d</i> `e` $f$ ~~g~~ &amp; www.example.com | ![h](i)"


def parabola(trial):
    trial.set_user_attr("remark", "=1+1")
    return trial.suggest_float("x", -1, 0) ** 2


def tune_parabola(count=3):
    return studies.tune(objectives.Function(parabola), trials=count, **QUIET)


@pytest.fixture
def table_study(make_table):
    rows = make_table("regression")
    problem = objectives.Table(rows.assign(**{MARKDOWN: rows["y"]}), target="y", models=["ridge", "lasso"])
    return studies.tune(problem, name="t", trials=6, **QUIET)


def test_plain_optuna_dashboard_reads_the_verdict_and_the_comparison(table_study):
    verdict = table_study.verdict
    for contender in "ridge", "lasso", "baseline":
        study = optuna.load_study(study_name=f"t/{contender}", storage="sqlite:///bakeoff.db")
        assert verdict.sentence in optuna_dashboard.get_note(study).replace("\\", "")
        (stored,) = get_plotly_graph_objects(study._storage.get_study_system_attrs(study._study_id)).values()
        (drawn,) = plotly.io.from_json(stored).data
        assert dict(zip(drawn.y, drawn.x, strict=True)) == {row.name: row.score for row in verdict.contenders}


def test_a_new_verdict_replaces_our_note_but_never_a_users():
    study = tune_parabola().optuna["parabola"]
    tune_parabola(4)
    note = optuna_dashboard.get_note(study)
    assert "of 4 trials" in note and "of 3 trials" not in note
    optuna_dashboard.save_note(study, edited := note + " My own thoughts." * 300)
    tune_parabola(5)
    assert optuna_dashboard.get_note(study) == edited
    optuna_dashboard.save_note(study, "")
    tune_parabola(6)
    assert "of 6 trials" in optuna_dashboard.get_note(study)


def test_it_is_read_only_and_on_loopback(serve):
    study, ask = tune_parabola(), serve()
    assert ask.url.startswith("http://127.0.0.1:")
    assert "--writable" in ask("/api/studies/1", "DELETE", status=403)["reason"]
    ask("/api/studies/1/note", "PUT", {"version": 2, "body": "mine"}, status=403)
    ask("/api/studies", "POST", {"study_name": "new", "directions": ["minimize"]}, status=403)
    assert [each["study_name"] for each in ask("/api/studies")["study_summaries"]] == ["parabola/parabola"]
    assert len(ask("/api/studies/1")["trials"]) == len(study.trials) == 3


def test_it_answers_only_under_its_own_names(serve):
    tune_parabola()
    ask = serve()
    for host in "localhost:9000", "LOCALHOST", "[::1]:9000":
        ask("/api/studies", Host=host)
    for host in "elsewhere.example", "localhost.elsewhere.example:80", "":
        ask("/api/studies", Host=host, status=403)


def test_when_writable_it_takes_changes_from_its_own_pages_alone(serve):
    study, ask = tune_parabola(), serve(writable=True)
    note = "/api/studies/1/note", "PUT", {"version": 2, "body": "mine"}
    for origin in "http://elsewhere.example", "http://127.0.0.1:1", "null":
        ask(*note, Origin=origin, status=403)
    ask(*note, Origin=ask.url.rstrip("/"))
    assert optuna_dashboard.get_note(study.optuna["parabola"]) == "mine"


def test_it_follows_a_running_study_past_a_withdrawn_trial(serve):
    study, ask = tune_parabola(), serve()

    def states():  # The download is the one view that the dashboard does not hold for two seconds.
        return [row["State"] for row in csv.DictReader(io.StringIO(ask("/csv/1")))]

    running = study.stored.database.write(lambda connection: trials.begin(connection, 1, 3, waiting=None))
    assert states() == ["COMPLETE"] * 3 + ["RUNNING"]
    study.stored.database.write(lambda connection: withdraw_trial(connection, running._trial_id))
    assert states() == ["COMPLETE"] * 3
    tune_parabola(5)
    assert states() == ["COMPLETE"] * 5


def test_a_deleted_study_leaves_nothing_to_the_next(serve):
    study, ask = tune_parabola(), serve()
    ask("/api/studies/1")
    study.delete()
    studies.tune(
        objectives.Function(lambda trial: trial.suggest_float("z", 0, 1)), name="z", trials=2, **QUIET
    )
    shown = ask("/api/studies/1")
    assert [each["name"] for each in shown["union_search_space"]] == ["z"] and len(shown["trials"]) == 2


def test_its_download_holds_no_formula(serve):
    study = tune_parabola()
    rows = list(csv.DictReader(io.StringIO(serve()("/csv/1"))))
    assert {row["UserAttribute remark"] for row in rows} == {"'=1+1"}
    assert [float(row["Param x"]) for row in rows] == list(study.trials["params_x"])


def test_its_own_page_names_each_leader_and_links_on(table_study, serve):
    tune_parabola()
    ask = serve()
    home = ask("/")
    assert home.index("<b>parabola</b>") < home.index("<b>t</b>") and "is read-only" in home
    assert all(f">{row.name}<" in home for row in table_study.verdict.contenders)
    study_id = table_study.stored.record.optuna_ids["ridge"]
    assert f'<a href="/dashboard/studies/{study_id}">ridge</a>' in home
    assert ask(f"/api/studies/{study_id}")["objective_names"] == ["RMSE"]
    assert 'href="/report?study=t"' in home and "How good will it be?" in ask("/report?study=t")
    assert "There is no study 'u'" in ask("/report?study=u", status=404)
    assert "is read-only" in ask("/dashboard") and "are saved" in serve(writable=True)("/dashboard")


def test_a_pruned_trial_without_a_value_gets_its_last_report():
    steps = [{"step": 0, "value": 2.0}, {"step": 1, "value": 1.5}, {"step": 2, "value": "nan"}]
    stored = {"trials": [{"state": state, "intermediate_values": steps} for state in ("Pruned", "Fail")]}
    shown = json.loads(with_our_additions(json.dumps(stored).encode(), ["loss"], {}))
    assert [trial.get("values") for trial in shown["trials"]] == [[1.5], None]


def test_a_missing_database_or_a_busy_port_gets_one_error(cli):
    assert "holds no studies" in cli("dashboard", status=2).err
    assert not Path("bakeoff.db").exists()
    tune_parabola()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in cli("dashboard", "--port", port, status=2).err
    assert "65535" in cli("dashboard", "--port", 70000, status=2).err


@pytest.mark.slow
def test_its_pages_work_read_only_and_the_note_stays_text(table_study, serve, browse):
    url = serve().url
    for contender in "baseline", "ridge":
        page = browse(url)
        page.click("summary b")
        page.get_by_role("link", name=contender).first.click()
        page.wait_for_selector(".js-plotly-plot:has-text('sealed scores')")
        for view, sign in ("analytics", "text=Slice"), ("trials", "text=Trial 0"):
            page.click(f"a[href$='/{view}']")
            page.wait_for_selector(sign)
    page.click("a[href$='/note']")
    warning = page.wait_for_selector("li:has-text('Warning')")
    assert MARKDOWN in warning.inner_text().replace("\u2060", "")
    assert not warning.query_selector("*")
    assert page.locator("table tbody tr").count() == len(table_study.verdict.contenders)


@pytest.mark.slow
def test_its_own_page_fits_and_follows_a_study(table_study, serve, browse, check_layout):
    page = browse(serve().url)
    check_layout(page)
    tune_parabola()
    page.wait_for_selector(".study:has-text('parabola')")
    page.get_by_role("link", name="Report").first.click()
    assert page.inner_text("h1").startswith("Use x = ")


@pytest.mark.slow
def test_optunas_contour_is_true_and_a_refusal_gives_its_reason(serve, browse):
    def objective(trial):
        x, y = trial.suggest_float("x", 1, 2), trial.suggest_float("y", 1, 2)
        if trial.number % 3 == 0:
            raise optuna.TrialPruned
        return x + 10 * y

    studies.tune(objectives.Function(objective), name="s", trials=12, **QUIET)
    page = browse(serve().url + "dashboard/studies/1/analytics", expected=["403", "read-only"])
    page.wait_for_selector(".contourlayer g", state="attached")
    drawn = page.eval_on_selector(".js-plotly-plot:has(.contourlayer g)", "plot => plot.data[0]")
    errors = [
        z - x - 10 * y
        for y, row in zip(drawn["y"], drawn["z"], strict=True)
        for x, z in zip(drawn["x"], row, strict=True)
        if z is not None
    ]
    assert errors == pytest.approx([0] * 8)
    page.click("a[href$='/note']")
    page.get_by_test_id("EditIcon").click()
    page.locator("textarea").first.fill("mine")
    page.get_by_role("button", name="Save").click()
    page.wait_for_selector("#bakeoff-notice:has-text('Not saved. This dashboard is read-only')")


def test_a_trials_note_leads_to_its_files_and_output_and_its_artifacts_are_served(serve, tmp_path):
    (store := tmp_path / "store").mkdir()

    def objective(trial):
        page = objectives.trial_dir(trial) / "<b>page.html"
        page.write_text("<script>alert(1)</script>")
        print("<i>printed</i>")
        artifacts = optuna.artifacts.FileSystemArtifactStore(store)
        optuna.artifacts.upload_artifact(artifact_store=artifacts, file_path=str(page), study_or_trial=trial)
        return trial.suggest_float("x", 0, 1)

    studies.tune(objectives.Function(objective), name="a & (b)", trials=1, **QUIET)
    ask = serve(artifact_dir=store)
    (trial,) = ask("/api/studies/1")["trials"]
    shown = ask(trial["note"]["body"].partition("](")[2].strip().removesuffix(")"))
    assert "&lt;i&gt;printed" in shown and "&lt;b&gt;page.html" in shown
    path = f"artifacts/1/{trial['trial_id']}/{trial['artifacts'][0]['artifact_id']}"
    with urllib.request.urlopen(ask.url + path) as answer:
        assert (
            answer.read().startswith(b"<script>") and answer.headers["Content-Security-Policy"] == "sandbox"
        )
        assert "Access-Control-Allow-Origin" not in answer.headers
    ask("/trial?study=nobody&number=0", status=404)
